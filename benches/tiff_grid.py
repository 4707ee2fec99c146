"""Checks holseg's TIFF reader against tifffile and GDAL, over a grid of the options that change how pixels are stored.

    cargo build --release --example dump_pixels
    python benches/tiff_grid.py target/release/examples/dump_pixels

It needs tifffile, imagecodecs, rasterio and Pillow. The status is 1 if any file is misread.
"""

import collections
import itertools
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import tifffile
from PIL import Image

HEIGHT, WIDTH = 45, 70
RANDOM = np.random.default_rng(0)
# A file's name, the pixels of each of its images, and how far they may be off.
Case = tuple[str, list[np.ndarray], float]


def numbers(kind: str, shape: tuple[int, ...], bits: int = 0) -> np.ndarray:
    if kind[0] == "f":
        return RANDOM.normal(0, 50, shape).astype(kind)
    limits = np.iinfo(kind)
    high = 2**bits - 1 if bits else min(limits.max, 2**24)
    return RANDOM.integers(max(limits.min, -(2**24)), high, shape, endpoint=True).astype(kind)


def as_read(stored: np.ndarray, bits: int = 0) -> np.ndarray:
    """Height x width x channels, with unsigned numbers of up to 16 bits as shares of their white."""
    is_scaled = stored.dtype.kind in "ub" and stored.itemsize <= 2
    white = 2 ** (bits or 8 * stored.itemsize) - 1 if is_scaled else 1
    return np.atleast_3d(stored.astype("f8") / white)


def read_back(path: Path) -> np.ndarray:
    with tifffile.TiffFile(path) as file:
        series = file.series[0]
        pixels: np.ndarray = series.asarray()
        return np.moveaxis(pixels, 0, -1) if series.axes == "SYX" else pixels


def storage(folder: Path) -> Iterator[Case]:
    """Every type of number under every lossless codec, predictor, layout and byte order."""
    kinds = ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]
    codecs = [(None, False), ("packbits", False), ("lerc", False), ("lzma", False)]
    codecs += list(itertools.product(["lzw", "zlib", "zstd"], [False, True]))
    layouts = [(1, None), (3, "contig"), (3, "separate"), (5, "contig"), (5, "separate")]
    grid = itertools.product(kinds, codecs, layouts, [None, (32, 48)], ["<", ">"])
    for index, (kind, (codec, predictor), (channels, planar), tile, order) in enumerate(grid):
        name = f"{kind}-{codec}-{predictor}-{channels}{planar}-{bool(tile)}-{order == '<'}"
        shapes = {None: (HEIGHT, WIDTH), "contig": (HEIGHT, WIDTH, channels), "separate": (channels, HEIGHT, WIDTH)}
        options: dict[str, Any] = {"compression": codec, "predictor": predictor, "tile": tile, "rowsperstrip": 8}
        options |= {"planarconfig": planar, "byteorder": order, "bigtiff": index % 3 == 0}
        path, stored = folder / f"{name}.tif", numbers(kind, shapes[planar])
        try:
            tifffile.imwrite(path, stored, photometric="rgb" if channels == 3 else "minisblack", **options)
        except (ValueError, RuntimeError):
            path.unlink()
            continue
        yield name, [as_read(read_back(path))], 0


def with_gdal(path: Path, bands: np.ndarray, **options: object) -> None:
    count, height, width = bands.shape
    shape = {"count": count, "height": height, "width": width, "dtype": bands.dtype}
    mask, scales = options.pop("mask", None), options.pop("scales", None)
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.open(path, "w", **shape, **options) as file:
        file.write(bands)
        if mask is not None:
            file.write_mask(mask)
        if isinstance(scales, (tuple, list)):
            file.scales, file.offsets = scales


def by_gdal(path: Path, bits: int = 0) -> np.ndarray:
    with rasterio.open(path) as file:
        pixels = np.moveaxis(file.read(), 0, -1)
        is_scaled = set(file.scales) != {1} or set(file.offsets) != {0}
        pixels = pixels * np.array(file.scales) + file.offsets if is_scaled else as_read(pixels, bits)
        pixels[file.dataset_mask() == 0] = np.nan
        return np.asarray(pixels)


def depths(folder: Path) -> Iterator[Case]:
    """1 to 16 bits, and the reversed order of bits."""
    for bits, channels, layout, tiled in itertools.product(range(1, 17), [1, 3], ["pixel", "band"], [False, True]):
        name = f"bits{bits}-{channels}{layout}-{tiled}"
        bands = numbers("u1" if bits <= 8 else "u2", (channels, HEIGHT, WIDTH), bits)
        blocks = {"tiled": tiled, "blockxsize": 32, "blockysize": 16}
        with_gdal(folder / f"{name}.tif", bands, driver="GTiff", nbits=bits, interleave=layout, **blocks)
        yield name, [as_read(np.moveaxis(bands, 0, -1), bits)], 0
    codecs = ["raw", "packbits", "tiff_lzw", "group4", "group3", "tiff_ccitt"]
    for codec, order in itertools.product(codecs, [1, 2]):
        name = f"bilevel-{codec}-{order}"
        Image.fromarray(numbers("u1", (HEIGHT, WIDTH)) > 99).save(
            folder / f"{name}.tif", compression=codec, tiffinfo={266: order}
        )
        yield name, [by_gdal(folder / f"{name}.tif", 1)[..., :1]], 0


def conventions(folder: Path) -> Iterator[Case]:
    """Lossy codecs, missing data, masks, blocks that are left out, scales and overviews, as GDAL writes them."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    smooth = np.stack([3 * x, 5 * y, 2 * (x + y)]).astype("u1")
    has_data = (x >= 32) | (y >= 16)
    tiles = {"tiled": True, "blockxsize": 16, "blockysize": 16}
    files: dict[str, tuple[np.ndarray, dict[str, Any]]] = {
        "jpeg-rgb": (smooth, {"compress": "jpeg"}),
        "jpeg-grey": (smooth[:1], {"compress": "jpeg", "blockysize": 16}),
        "jpeg-planes": (smooth, {"compress": "jpeg", "interleave": "band"}),
        "jpeg-ycbcr": (smooth, {"compress": "jpeg", "photometric": "ycbcr", "blockysize": 16}),
        "jpeg-masked": (smooth, {"compress": "jpeg", "photometric": "ycbcr", "mask": has_data, **tiles}),
        "webp": (smooth, {"compress": "webp", **tiles}),
        "webp-lossless": (smooth, {"compress": "webp", "webp_lossless": True}),
        "alpha": (np.concatenate([smooth, 255 * has_data[None].astype("u1")]), {"photometric": "rgb", "alpha": "yes"}),
        "scaled": (smooth.astype("u2"), {"scales": ([0.5, 2, 1], [-3, 0, 7])}),
        "cog": (np.tile(smooth, (1, 9, 9)), {"driver": "COG", "blocksize": 128, "nodata": 0}),
    }
    for kind, missing in [("u1", 0), ("u1", 255), ("u2", 65535), ("i2", -9999), ("f4", np.nan), ("f8", -1.797e308)]:
        bands = np.where(has_data, smooth, np.array(missing, kind))
        for sparse in [False, True]:
            files[f"nodata-{kind}{missing:.0e}-{sparse}"] = (bands, {"nodata": missing, "sparse_ok": sparse, **tiles})
    for name, (bands, options) in files.items():
        with_gdal(folder / f"{name}.tif", bands, **{"driver": "GTiff", **options})
        is_lossy = name.startswith("jpeg") or name == "webp"
        yield name, [by_gdal(folder / f"{name}.tif")[..., :3]], 0.04 if is_lossy else 0


def axes(folder: Path) -> Iterator[Case]:
    """Channels, slices and times in every order that each description allows."""
    lengths = {"C": 2, "Z": 3, "T": 2}
    orders = ["".join(order) for count in [1, 2, 3] for order in itertools.permutations("CZT", count)]
    for kind, order in itertools.product(["ome", "shaped", "imagej"], orders):
        if kind == "imagej" and order != "".join(letter for letter in "TZC" if letter in order):
            continue
        name, stack = f"{kind}-{order}", numbers("u2", (*(lengths[letter] for letter in order), HEIGHT, WIDTH))
        options: dict[str, Any] = {"ome": kind == "ome", "imagej": kind == "imagej", "photometric": "minisblack"}
        tifffile.imwrite(folder / f"{name}.tif", stack, metadata={"axes": f"{order}YX"}, **options)
        planes = np.moveaxis(stack, order.index("C"), -1) if "C" in order else stack[..., None]
        yield name, [as_read(plane) for plane in planes.reshape(-1, *planes.shape[-3:])], 0
    series = [numbers("u1", (2, HEIGHT, WIDTH)), numbers("u1", (3, 30, 31))]
    with tifffile.TiffWriter(folder / "ome-series.tif", ome=True) as file:
        for stack in series:
            file.write(stack, photometric="minisblack", metadata={"axes": "CYX"}, subifds=1)
            file.write(stack[:, ::2, ::2], photometric="minisblack", subfiletype=1)
    yield "ome-series", [as_read(np.moveaxis(stack, 0, -1)) for stack in series], 0
    tifffile.imwrite(folder / "two-descriptions.tif", series[0][0], description="mine")
    yield "two-descriptions", [as_read(series[0][0])], 0


def verdict(out: Path, case: Case) -> str:
    name, images, tolerance = case
    stems = [name] if len(images) == 1 else [f"{name}_p{page + 1}" for page in range(len(images))]
    for stem, expected in zip(stems, images, strict=True):
        if (out / f"{stem}.txt").exists():
            return "refused: " + (out / f"{stem}.txt").read_text().split("as an image: ")[-1].split(";")[0]
        found = np.load(out / f"{stem}.npy") if (out / f"{stem}.npy").exists() else np.zeros(0)
        if found.shape != expected.shape or not np.allclose(found, expected, 1e-6, tolerance, equal_nan=True):
            return "MISREAD"
    return "the same pixels"


def main() -> None:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        folder, out = Path(scratch, "files"), Path(scratch, "out")
        folder.mkdir()
        cases = [case for family in [storage, depths, conventions, axes] for case in family(folder)]
        subprocess.run([sys.argv[1], folder, out], check=True)
        verdicts = collections.defaultdict(list)
        for case in cases:
            verdicts[verdict(out, case)].append(case[0])
    for result, names in sorted(verdicts.items()):
        print(f"{len(names):5} {result}, such as {', '.join(names[:: -(-len(names) // 6)])}")
    sys.exit("MISREAD" in verdicts)


if __name__ == "__main__":
    main()
