"""Peer: scikit-image's trainable segmentation (multiscale features + random forest), the ilastik recipe.

usage: forest.py SET [--class N]      SET holds train/ and test/, each with images/ and masks/
needs: pip install scikit-image scikit-learn
Prints one JSON line. "tuned" uses the threshold that maximises out-of-bag IoU: the bar to beat.
"""

import argparse
import json
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

SAMPLES = 200_000


def pairs(folder: Path, index: int | None) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    for image, mask in zip(sorted((folder / "images").iterdir()), sorted((folder / "masks").iterdir())):
        values = np.asarray(Image.open(mask)).ravel()
        truth, known = (values > 0, np.ones(values.size, bool)) if index is None else (values == index, values != 255)
        pixels = np.asarray(Image.open(image).convert("RGB"))
        features = multiscale_basic_features(pixels, sigma_min=1, sigma_max=16, channel_axis=-1)
        yield features.reshape(values.size, -1), truth, known


def iou(predicted: np.ndarray, truth: np.ndarray) -> float:
    union = (predicted | truth).sum()
    return float((predicted & truth).sum() / union) if union else 1.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("--class", dest="index", type=int)
    args = parser.parse_args()
    rng = np.random.default_rng(0)

    start = time.perf_counter()
    per_image = SAMPLES // len(list((args.set / "train/images").iterdir()))
    xs, ys = [], []
    for features, truth, known in pairs(args.set / "train", args.index):
        chosen = rng.permutation(np.flatnonzero(known))[:per_image]
        xs.append(features[chosen])
        ys.append(truth[chosen])
    y = np.concatenate(ys)
    forest = RandomForestClassifier(
        100, min_samples_leaf=3, max_samples=0.25, oob_score=True, n_jobs=-1, random_state=0
    )
    forest.fit(np.concatenate(xs), y)
    threshold = max(np.arange(0.05, 0.95, 0.025), key=lambda t: iou(forest.oob_decision_function_[:, 1] > t, y))
    trained = time.perf_counter()

    results = [
        (forest.predict_proba(f)[known, 1], truth[known]) for f, truth, known in pairs(args.set / "test", args.index)
    ]
    report: dict[str, object] = {
        "train_s": round(trained - start, 1),
        "predict_s": round(time.perf_counter() - trained, 1),
    }
    probability, truth = (np.concatenate(part) for part in zip(*results))
    for name, t in (("plain", 0.5), ("tuned", threshold)):
        report[name] = {
            "iou": round(iou(probability > t, truth), 4),
            "mean_iou": round(float(np.mean([iou(p > t, m) for p, m in results])), 4),
            "pixel_accuracy": round(float(((probability > t) == truth).mean()), 4),
        }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
