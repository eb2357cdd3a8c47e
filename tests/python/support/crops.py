"""Checks that a crop that is decoded alone is that part of the whole picture."""

from pathlib import Path

import numpy as np
from PIL import Image

import lumi_pack as lp
from lumi_pack import transforms as T


def whole_pictures(pack, mode="RGB"):
    """By the stem of each sample's name."""
    data = lp.Dataset(pack, mode=mode)
    return {Path(data.name(index)).stem: np.array(data[index][0]) for index in range(len(data))}


def check_crops(pack, expected, size, epochs=3):
    """Every random crop must be the one that the same seed cuts from bare pixels of `expected`."""
    source = pack.parent / f"{pack.name}-expected"
    data = lp.Dataset(pack)
    for index in range(len(data)):
        path = source / data.name(index)
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(expected[path.stem]).save(path, "PPM")
    bare = pack.parent / f"{pack.name}-bare"
    lp.pack(source, bare, layout="folders", encode="raw", progress=False)
    loaders = [
        lp.Loader(lp.Dataset(path, mode="RGB"), 1, transform=[T.RandomCrop(size)], shuffle=False, seed=0)
        for path in (pack, bare)
    ]
    for _ in range(epochs):
        for index, ((ours, _), (theirs, _)) in enumerate(zip(*loaders, strict=True)):
            assert np.array_equal(ours, theirs), data.name(index)
