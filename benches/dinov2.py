"""Compares holseg's DINOv2-small patch features with those of transformers, and times both on the CPU.

    cargo build --release --example patch_features
    python benches/dinov2.py target/release/examples/patch_features IMAGE...

It needs NumPy, Pillow, PyTorch and transformers. It fails if any patch has a cosine below 0.999.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import Dinov2Model

LEAST_COSINE = 0.999
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
# The first pass in a process also pays for its memory.
PASSES = 3


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path, help="the built patch_features example")
    parser.add_argument("images", type=Path, nargs="+", help="the sizes take these in turn")
    parser.add_argument("--sizes", nargs="+", default=["224x224", "336x252", "322x448", "518x518"], metavar="WxH")
    parser.add_argument("--backends", nargs="+", default=["cpu", "gpu"], choices=["cpu", "gpu"])
    parser.add_argument("--rounds", type=int, default=5, help="how often the two sides take turns at being timed")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads(), help="for both sides")
    parser.add_argument("--weights", type=Path, help="a folder to use instead of the Hub")
    return parser.parse_args()


def ours(options: argparse.Namespace, backend: str, pixels: np.ndarray, passes: int) -> tuple[np.ndarray, float]:
    """The features of each patch, and the seconds of the fastest pass."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "pixels.npy"), Path(folder, "features.npy")
        np.save(source, pixels)
        command = [options.program, backend, source, target, str(passes), *filter(None, [options.weights])]
        seconds = subprocess.check_output(command, env=os.environ | {"RAYON_NUM_THREADS": str(options.threads)})
        features = np.load(target)
    return features.reshape(-1, features.shape[-1]), float(seconds)


def theirs(model: Dinov2Model, pixels: np.ndarray, passes: int) -> tuple[np.ndarray, float]:
    """The same from transformers."""
    batch = torch.from_numpy((pixels - MEAN) / DEVIATION).permute(2, 0, 1)[None].contiguous()
    times = []
    with torch.inference_mode():
        for _ in range(passes):
            start = time.perf_counter()
            state = model(pixel_values=batch).last_hidden_state
            times.append(time.perf_counter() - start)
    return state[0, 1:].numpy(), min(times)


def least_cosine(found: np.ndarray, expected: np.ndarray) -> float:
    a, b = found.astype(np.float64), expected.astype(np.float64)
    return float(np.min((a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)))


def main() -> None:
    options = parse()
    torch.set_num_threads(options.threads)
    model = Dinov2Model.from_pretrained(options.weights or "facebook/dinov2-small").eval()
    print(f"PyTorch {torch.__version__}, threads: {options.threads}\n")
    headings = ["size", *(f"1 − least cosine, {backend}" for backend in options.backends), "holseg", "PyTorch", "ratio"]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    agree = True
    for index, size in enumerate(options.sizes):
        width, height = map(int, size.split("x"))
        image = Image.open(options.images[index % len(options.images)]).convert("RGB").resize((width, height))
        pixels = np.asarray(image, np.float32) / 255
        expected = theirs(model, pixels, 1)[0]
        cosines = [least_cosine(ours(options, backend, pixels, 1)[0], expected) for backend in options.backends]
        agree &= all(cosine >= LEAST_COSINE for cosine in cosines)
        turns = [
            (ours(options, "cpu", pixels, PASSES)[1], theirs(model, pixels, PASSES)[1]) for _ in range(options.rounds)
        ]
        holseg, pytorch = np.min(turns, axis=0)
        cells = [f"{width}×{height}", *(f"{1 - cosine:.1e}" for cosine in cosines)]
        cells += [f"{1000 * holseg:.0f} ms", f"{1000 * pytorch:.0f} ms", f"{holseg / pytorch:.2f}"]
        print(f"| {' | '.join(cells)} |", flush=True)
    if not agree:
        sys.exit(f"a patch has a cosine below {LEAST_COSINE}")


if __name__ == "__main__":
    main()
