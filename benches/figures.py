"""Measures the accuracy figures of the docs, and prints them as Markdown tables.

    python benches/figures.py DATA [TABLE...] [--holseg BINARY] [--seeds 0 1 2] [--only SET...] [--validate]

DATA holds the sets of docs/results.md. With --validate no test image is read: models are scored on training images
that they were not given. Choose settings that way.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import distance_transform_edt

VOC = {"voc/aeroplane": "1", "voc/car": "7", "voc/cow": "10", "voc/dog": "12"}
# The foreground of the sets that have several values: buildings, the road, and every nucleus.
CLASSES = {**VOC, "aerial": "1", "streets": "3", "nuclei": "nonzero"}
ALL_SETS = ["horses", "cracks", "retina", *VOC, "horses32", "nuclei", "aerial", "streets"]
DINOV2 = "--features dinov2-small"
# A trimap leaves the pixels within this distance of the outline unknown.
BAND = 5.5
# Strokes are this wide and at most this long, and cover this share of the pixels.
STROKE_WIDTH = 3
STROKE_LENGTH = 40
STROKE_SHARE = 0.02


@dataclass(frozen=True)
class Case:
    set: str
    options: str = ""
    labels: str = "masks"
    # How many training images are drawn, if not all.
    images: int | None = None
    # Whether the set's `unlabeled` folder, or else the training images that were not drawn, are used without labels.
    unlabelled: bool = False
    # Whether all classes of the set are learned, and not just its foreground.
    classes: bool = False

    def describe(self) -> str:
        parts = [f"{self.images} images" * bool(self.images), "and the unlabelled" * self.unlabelled]
        return " ".join(filter(None, [*parts, self.labels * (self.labels != "masks"), self.options]))


TABLES = {
    "masks": [Case(name) for name in ALL_SETS],
    "five": [Case(name, images=5) for name in ALL_SETS if name != "retina"],
    "losses": [Case("cracks", f"--loss {loss}") for loss in ("hamming", "log", "log --tune-for iou")],
    "trimaps": [Case("horses", options, "trimaps") for options in ("", "--loss hamming")],
    "unlabelled": [Case(name, images=5, unlabelled=True) for name in ("horses", "horses32", "cracks")],
    "pretrained": [Case(name, DINOV2) for name in ("horses", "retina", "cracks", *VOC)],
    "boxes": [Case(name, DINOV2, "boxes") for name in VOC],
    "classes": [Case("aerial", classes=True), Case("streets", DINOV2, classes=True)],
    "class-losses": [
        Case(name, f"{features} --loss {loss}".strip(), classes=True)
        for name, features in (("aerial", ""), ("streets", DINOV2))
        for loss in ("hamming", "log")
    ],
    "strokes": [Case("aerial", labels="strokes", classes=True)],
}

Pair = tuple[Path, Path]


def pairs(part: Path) -> list[Pair]:
    masks = {path.stem: path for path in (part / "masks").iterdir()}
    return [(image, masks[image.stem]) for image in sorted((part / "images").iterdir())]


def linked(folder: Path, files: list[Path]) -> Path:
    folder.mkdir()
    for file in files:
        (folder / file.name).symlink_to(file.resolve())
    return folder


def trimaps(folder: Path, masks: list[Path]) -> Path:
    folder.mkdir()
    for path in masks:
        mask = np.asarray(Image.open(path).convert("L")) > 0
        trimap = np.full(mask.shape, 128, np.uint8)
        trimap[distance_transform_edt(mask) > BAND] = 255
        trimap[distance_transform_edt(~mask) > BAND] = 0
        Image.fromarray(trimap).save(folder / path.name)
    return folder


def strokes(folder: Path, masks: list[Path], seed: int) -> Path:
    """Straight strokes for each class in turn, which keep clear of its outline. All else is 255."""
    folder.mkdir()
    rng = np.random.default_rng(seed)
    for path in masks:
        mask = np.asarray(Image.open(path))
        drawn = np.full(mask.shape, 255, np.uint8)
        insides = {value: distance_transform_edt(mask == value) > 2 for value in np.unique(mask) if value != 255}
        starts = {value: np.argwhere(inside) for value, inside in insides.items() if inside.any()}
        # A rare class runs out of room, so the number of strokes has a limit too.
        for value in list(starts) * (mask.size // 1000):
            if np.mean(drawn != 255) >= STROKE_SHARE:
                break
            (y, x), angle = rng.choice(starts[value]), rng.uniform(0, np.pi)
            right, down = STROKE_LENGTH / 2 * np.cos(angle), STROKE_LENGTH / 2 * np.sin(angle)
            stroke = Image.new("1", mask.shape[::-1])
            ImageDraw.Draw(stroke).line([x - right, y - down, x + right, y + down], 1, STROKE_WIDTH)
            drawn[np.asarray(stroke) & insides[value]] = value
        Image.fromarray(drawn).save(folder / path.name)
    return folder


def divide(case: Case, folder: Path, seed: int, validate: bool) -> tuple[list[Pair], list[Pair], list[Pair]]:
    """The pairs to train on, those that are left over, and those to score."""
    train = pairs(folder / "train")
    test = [] if validate else pairs(folder / "test")
    if case.labels == "boxes":
        return [], [], train + test
    random.Random(seed).shuffle(train)
    count = case.images or (len(train) * 3 // 4 if validate else len(train))
    return train[:count], train[count:], test or train[count:]


def measure(case: Case, seed: int, arguments: argparse.Namespace) -> dict:
    """What `train` reports, and under "iou" the pooled IoU of its model, or the mean of its classes'."""

    def run(*words: str | Path) -> dict:
        threads = {"RAYON_NUM_THREADS": str(max(1, (os.cpu_count() or 1) // arguments.jobs))}
        command = [arguments.holseg, *words, "--json"]
        done = subprocess.run(command, check=False, capture_output=True, env=threads | dict(os.environ))
        if done.returncode:
            raise SystemExit(done.stderr.decode())
        return json.loads(done.stdout)

    folder = arguments.data / case.set
    train, rest, test = divide(case, folder, seed, arguments.validate)
    foreground = ["--class", CLASSES[case.set]] if case.set in CLASSES else []
    foreground = ["--classes", "all"] if case.classes else foreground
    with tempfile.TemporaryDirectory() as name:
        scratch, masks = Path(name), [mask for _, mask in train]
        flags: list[str | Path] = ["--images", linked(scratch / "images", [image for image, _ in train])]
        if case.labels == "boxes":
            flags = ["--images", folder / "boxed/images", "--boxes", folder / "boxed/boxes", "--class", folder.name]
        elif case.labels == "trimaps":
            flags += ["--trimaps", trimaps(scratch / "trimaps", masks)]
        elif case.labels == "strokes":
            flags += ["--trimaps", strokes(scratch / "strokes", masks, seed), *foreground]
        else:
            flags += ["--masks", linked(scratch / "masks", masks), *foreground]
        if case.unlabelled:
            own = folder / "unlabeled"
            flags += ["--unlabeled", own if own.is_dir() else linked(scratch / "rest", [image for image, _ in rest])]
        trained = run("train", *flags, *case.options.split(), "--seed", str(seed), "--out", scratch / "model")
        run("predict", "--model", scratch / "model", "--out", scratch / "found", *(image for image, _ in test))
        truth = linked(scratch / "truth", [mask for _, mask in test])
        scores = run("eval", "--predictions", scratch / "found", "--masks", truth, *foreground)
        return trained | {"iou": scores.get("mean_class_iou", scores["iou"])}


def row(case: Case, results: list[dict]) -> str:
    ious = [result["iou"] for result in results]
    cells = [f"`{case.set}`", case.describe(), ", ".join(f"{iou:.3f}" for iou in ious), f"{mean(ious):.3f}"]
    if tested := [(result["iou"], *result["held_out_interval"]) for result in results if result["held_out_interval"]]:
        inside = sum(low <= iou <= high for iou, low, high in tested)
        cells += [f"{inside} of {len(tested)}", f"{mean(high - low for _, low, high in tested):.2f}"]
    else:
        cells += ["", ""]
    return "| " + " | ".join([*cells, f"{mean(result['seconds'] for result in results):.1f}"]) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"of {', '.join(TABLES)}; all by default")
    parser.add_argument("--holseg", default="holseg")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="of the draws and of training")
    parser.add_argument("--only", nargs="+", metavar="SET", default=ALL_SETS)
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("--jobs", type=int, default=1, help="the runs at one time, which share the cores")
    arguments = parser.parse_args()
    tables = {
        name: [case for case in TABLES[name] if case.set in arguments.only] for name in arguments.tables or TABLES
    }
    with ThreadPoolExecutor(arguments.jobs) as pool:
        runs = {
            case: [pool.submit(measure, case, seed, arguments) for seed in arguments.seeds]
            for cases in tables.values()
            for case in cases
        }
        for name, cases in tables.items():
            print(f"\n{name}\n\n| set | training | IoU | mean | in the interval | its width | train s |\n{'|---' * 7}|")
            for case in cases:
                print(row(case, [run.result() for run in runs[case]]), flush=True)


if __name__ == "__main__":
    main()
