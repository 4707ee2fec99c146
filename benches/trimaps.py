"""Writes a trimap for each mask, with every pixel within a distance of the outline unknown.

python benches/trimaps.py SET/train/masks OUT [--reach 5.5]
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import distance_transform_edt


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("masks", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--reach", type=float, default=5.5)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for path in sorted(arguments.masks.glob("*.png")):
        mask = np.asarray(Image.open(path).convert("L")) > 0
        trimap = np.full(mask.shape, 128, np.uint8)
        trimap[distance_transform_edt(mask) > arguments.reach] = 255
        trimap[distance_transform_edt(~mask) > arguments.reach] = 0
        Image.fromarray(trimap).save(arguments.out / path.name)


if __name__ == "__main__":
    main()
