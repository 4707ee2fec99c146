"""Runs a built holseg and its peers one after another, and prints each time beside their ratio.

It needs Linux or macOS and Python with NumPy, and neither Rust nor a network.
--torch needs PyTorch; --set needs scikit-image and scikit-learn.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

PEERS = Path(__file__).parent / "peers"
NUMPY_RUNS = 3


@dataclass
class Run:
    output: Any
    seconds: float
    peak_gb: float


@dataclass
class Row:
    work: str
    pixels: int | None
    holseg: float
    peer: str
    theirs: float


def run(*command: object) -> Run:
    """Runs a command that prints JSON."""
    start = time.perf_counter()
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE) as child:
        assert child.stdout is not None
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Run(json.loads(output), time.perf_counter() - start, usage.ru_maxrss * unit / 1e9)


def compare_messages(holseg: list[str], args: argparse.Namespace, scratch: Path) -> list[Row]:
    rows = []
    for pixels in args.pixels:
        for kind in args.input:
            report = run(*holseg, "bench", "messages", "--pixels", pixels, "--input", kind, "--save-inputs", scratch)
            ours = report.output["rows"][0]["median_s"]
            incoming, truth = (scratch / f"{kind}-{pixels}-{part}.npy" for part in ("incoming", "truth"))
            run(*holseg, "messages", "pascal", "--incoming", incoming, "--truth", truth, "--out", scratch / "ours.npy")
            for peer in ["numpy", "torch"] if args.torch else ["numpy"]:
                command = (sys.executable, PEERS / f"pascal_{peer}.py", incoming, truth, scratch / "theirs.npy")
                if peer == "numpy":
                    seconds = statistics.median(run(*command).output for _ in range(NUMPY_RUNS))
                    rows.append(Row(f"{kind} messages, s", pixels, ours, peer, seconds))
                else:
                    torch = run(*command).output
                    name = f"torch on {torch['device']}"
                    rows.append(Row(f"{kind} messages, s", pixels, ours, name, torch["messages_s"]))
                error = np.abs(np.load(scratch / "ours.npy") - np.load(scratch / "theirs.npy")).max()
                if not error * np.load(truth).sum() <= 0.001:
                    sys.exit(f"holseg and {peer} disagree on the {kind} messages of {pixels} pixels")
        if args.torch:
            ours = run(*holseg, "bench", "sort", "--pixels", pixels).output["rows"][0]["median_s"]
            rows.append(Row("sort, s", pixels, ours, name, torch["sort_s"]))
    return rows


def compare_segmenters(holseg: list[str], folder: Path, scratch: Path) -> list[Row]:
    train, test, model, masks = folder / "train", folder / "test", scratch / "model", scratch / "masks"
    trained = run(*holseg, "train", "--images", train / "images", "--masks", train / "masks", "--out", model)
    predicted = run(*holseg, "predict", "--model", model, "--out", masks, test / "images")
    scored = run(*holseg, "eval", "--predictions", masks, "--masks", test / "masks")
    forest = run(sys.executable, PEERS / "forest.py", folder)
    figures = [
        ("train, s", trained.seconds, forest.output["train_s"]),
        ("predict, s", predicted.seconds, forest.output["predict_s"]),
        ("train, peak GB", trained.peak_gb, forest.peak_gb),
        ("predict, peak GB", predicted.peak_gb, forest.peak_gb),
        ("pooled test IoU", scored.output["iou"], forest.output["tuned"]["iou"]),
    ]
    return [Row(work, None, ours, "forest", theirs) for work, ours, theirs in figures]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--holseg", default="holseg", help="the binary")
    parser.add_argument("--backend", default="auto", choices=["auto", "gpu", "cpu"])
    parser.add_argument("--pixels", type=int, nargs="*", default=[10_000_000], help="sizes of the messages, or none")
    parser.add_argument("--input", nargs="+", default=["dense", "gaussian", "two-mode"])
    parser.add_argument("--torch", action="store_true", help="also compare with PyTorch, on CUDA if it has it")
    parser.add_argument("--set", type=Path, help="also train and predict on SET/{train,test}/{images,masks}")
    parser.add_argument("--save", type=Path, help="write the rows as JSON, for plot.py")
    args = parser.parse_args()

    holseg = [args.holseg, "--backend", args.backend, "--json"]
    if run(*holseg, "bench", "scan", "--pixels", 1).output["software_adapter"]:
        sys.exit("the adapter is an emulation on the CPU, so its times compare with nothing")
    with tempfile.TemporaryDirectory() as scratch:
        # First, while this process is small: a child's peak memory starts at its parent's.
        rows = compare_segmenters(holseg, args.set, Path(scratch)) if args.set else []
        rows += compare_messages(holseg, args, Path(scratch))
    print(f"{'':28}{'pixels':>10}{'holseg':>12}{'peer':>12}{'peer/holseg':>13}")
    for row in rows:
        ratio = row.theirs / row.holseg
        print(f"{row.work:28}{row.pixels or '':>10}{row.holseg:>12.4g}{row.theirs:>12.4g}{ratio:>13.2f}  {row.peer}")
    if args.save:
        args.save.write_text(json.dumps([asdict(row) for row in rows]), encoding="utf-8")


if __name__ == "__main__":
    main()
