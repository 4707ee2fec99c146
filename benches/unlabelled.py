"""Measures `holseg train --unlabeled` on sets that are mostly clean, and on many images.

python benches/unlabelled.py --holseg BIN clean SET    # a set with rare foreground, such as cracks
python benches/unlabelled.py --holseg BIN many SET     # a set with an `unlabeled` folder, such as horses32
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

SIDE = 80
Pair = tuple[np.ndarray, np.ndarray]


def pairs(part: Path) -> list[Pair]:
    def mask(image: Path) -> np.ndarray:
        return np.asarray(Image.open(part / "masks" / f"{image.stem}.png").convert("L"))

    return [(np.asarray(Image.open(image)), mask(image)) for image in sorted((part / "images").iterdir())]


def crops(whole: list[Pair]) -> list[Pair]:
    return [
        (image[y : y + SIDE, x : x + SIDE], mask[y : y + SIDE, x : x + SIDE])
        for image, mask in whole
        for y in range(0, mask.shape[0] - SIDE + 1, SIDE)
        for x in range(0, mask.shape[1] - SIDE + 1, SIDE)
    ]


def write(folder: Path, arrays: list[np.ndarray]) -> Path:
    folder.mkdir(parents=True)
    for index, array in enumerate(arrays):
        Image.fromarray(array).save(folder / f"{index}.png")
    return folder


def labelled(folder: Path, examples: list[Pair]) -> list[str | Path]:
    images, masks = (write(folder / name, [pair[side] for pair in examples]) for side, name in enumerate("im"))
    return ["--images", images, "--masks", masks]


def clean(holseg: str, data: Path, scratch: Path) -> None:
    def run(*arguments: str | Path) -> dict:
        return json.loads(subprocess.run([holseg, *arguments, "--json"], check=True, capture_output=True).stdout)

    train, test = pairs(data / "train"), [pair for pair in crops(pairs(data / "test")) if not pair[1].any()]
    _, images, _, masks = labelled(scratch / "test", test)
    print(f"false positives on {len(test)} clean test crops\nseed  labels alone  with unlabelled  kept round")
    for seed in range(5):
        rng, folder = np.random.default_rng(seed), scratch / str(seed)
        drawn = [train[index] for index in rng.permutation(len(train))]
        rest = crops(drawn[5:])
        rest = [rest[index] for index in rng.permutation(len(rest))]
        empty, full = ([image for image, mask in rest if mask.any() == wanted] for wanted in (False, True))
        flags = [*labelled(folder, drawn[:5]), "--seed", str(seed), "--out", folder / "model", "--overwrite"]
        counts = []
        for more in ([], ["--unlabeled", str(write(folder / "unlabeled", empty[:270] + full[:30]))]):
            trained = run("train", *flags, *more)
            run("predict", "--model", folder / "model", "--out", folder / "found", images)
            scored = run("eval", "--predictions", folder / "found", "--masks", masks)
            counts.append(sum(image["false_positives"] for image in scored["per_image"]))
        print(f"{seed:>4}{counts[0]:>14}{counts[1]:>17}{trained['kept_round']:>12}", flush=True)


def many(holseg: str, data: Path, scratch: Path) -> None:
    rng, flags = np.random.default_rng(0), labelled(scratch, pairs(data / "train")[:10])
    originals = [np.asarray(Image.open(path)) for path in sorted((data / "unlabeled").iterdir())]
    print("images  seconds  peak GB")
    for count in (500, 5000):
        # Copies would be counted once, so each is shifted and gets noise of its own.
        shifted = (np.roll(originals[i % len(originals)], rng.integers(-2, 3, 2), (0, 1)) for i in range(count))
        images = [np.clip(image + rng.normal(0, 4, image.shape), 0, 255).astype(np.uint8) for image in shifted]
        more = ["--unlabeled", str(write(scratch / str(count), images)), "--out", str(scratch / f"{count}.model")]
        started = time.perf_counter()
        with subprocess.Popen([holseg, "train", *flags, *more], stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise SystemExit("training failed")
        print(f"{count:>6}{time.perf_counter() - started:>9.1f}{usage.ru_maxrss * 1024 / 1e9:>9.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--holseg", default="holseg")
    parser.add_argument("work", choices=["clean", "many"])
    parser.add_argument("set", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        {"clean": clean, "many": many}[arguments.work](arguments.holseg, arguments.set, Path(scratch))


if __name__ == "__main__":
    main()
