"""Deep pictures for tests: values of any type with any number of bands."""

import io

import numpy as np
import tifffile

import lumi_pack as lp


def values(dtype, bands, height=37, width=53, seed=0):
    """(C, H, W), smooth with some noise, and with the type's extremes or a NaN in it."""
    random = np.random.default_rng([seed, bands])
    wave = np.sin(np.arange(height)[:, None] / 5 + np.arange(width) / 7 + np.arange(bands)[:, None, None])
    if np.dtype(dtype).kind == "f":
        return (wave * 1000 + random.normal(0, 30, wave.shape)).astype(dtype)
    limits = np.iinfo(dtype)
    low, high = max(limits.min, -30000), min(limits.max, 60000)
    array = ((wave + 1.1) / 2.3 * (high - low) + low + random.integers(0, 9, wave.shape)).astype(dtype)
    array[:, 0, 0], array[:, -1, -1] = max(limits.min, -(2**24)), min(limits.max, 2**24)
    return array


def tiff(array, layout="contig", nodata=None, **options):
    """`layout` is "contig", "separate" or "pages"."""
    file = io.BytesIO()
    planar = None if layout == "pages" or len(array) == 1 else layout
    stored = array[0] if len(array) == 1 else np.moveaxis(array, 0, -1) if planar == "contig" else array
    tags = [] if nodata is None else [(42113, "s", 0, str(nodata), True)]
    tifffile.imwrite(file, stored, photometric="minisblack", planarconfig=planar, extratags=tags, **options)
    return file.getvalue()


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def save(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


def packed(root, files, **options):
    """Of files in one class, unless a description says otherwise."""
    if "match" not in options:
        files = {f"train/all/{name}": content for name, content in files.items()}
        options["layout"] = "folders"
    lp.pack(save(root / "source", files), root / "pack", progress=False, threads=1, **options)
    return root / "pack"


def delivered(array):
    """As a Dataset gives such values."""
    kept = {"uint8": "uint8", "uint16": "uint16", "int16": "int16", "int8": "int16"}
    return array.astype(kept.get(array.dtype.name, "float32"))


def batches(data, transform=None, size=4, **options):
    return lp.Loader(data, size, transform=transform, threads=1, **{"seed": 0, "shuffle": False, **options})


def same(found, expected):
    found = np.asarray(found)
    return found.dtype == expected.dtype and np.array_equal(found, expected, equal_nan=True)
