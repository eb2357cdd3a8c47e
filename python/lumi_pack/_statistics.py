"""What a dataset's bands hold, for Normalize."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core, transforms
from ._arguments import whole
from ._loading.loader import Loader
from ._subset import Subset, resolve


class Statistics(NamedTuple):
    """Each has a number for each band, as Normalize takes them: uint8 levels count from 0 to 1."""

    mean: NDArray[np.float64]
    std: NDArray[np.float64]
    min: NDArray[np.float64]
    max: NDArray[np.float64]
    pixels: NDArray[np.int64]  # How many have a value.


class _Sums:
    """Joins each picture's own mean and spread, which loses no digits where the mean is large."""

    def __init__(self, bands: int) -> None:
        self._count = np.zeros(bands, np.int64)
        self._mean, self._squares = np.zeros(bands), np.zeros(bands)
        self._min, self._max = np.full(bands, np.nan), np.full(bands, np.nan)

    def add(self, picture: NDArray[np.float32]) -> None:
        values = picture.reshape(len(picture), -1).astype(np.float64)
        missing = ~np.isfinite(values)
        values[missing] = np.nan
        self._min = np.fmin(self._min, np.fmin.reduce(values, 1))
        self._max = np.fmax(self._max, np.fmax.reduce(values, 1))
        values[missing] = 0
        count = values.shape[1] - missing.sum(1)
        mean = values.sum(1) / np.maximum(count, 1)
        values -= mean[:, None]
        values[missing] = 0
        shift, share = mean - self._mean, count / np.maximum(self._count + count, 1)
        self._squares += np.einsum("ij,ij->i", values, values) + shift**2 * self._count * share
        self._mean += shift * share
        self._count += count

    def result(self, unit: float) -> Statistics:
        count = np.where(self._count > 0, self._count, np.nan)
        mean, std = np.where(self._count > 0, self._mean, np.nan), np.sqrt(self._squares / count)
        return Statistics(mean / unit, std / unit, self._min / unit, self._max / unit, self._count)


def statistics(data: Any, samples: int | None = None, nodata: float | None = None) -> Any:
    """The Statistics of a dataset's pictures before any transform, or a dict of them for several fields.

    It reads all samples, or so many that are drawn at random, the same on every rank. NaN, a GeoTIFF's
    no-data value and `nodata` do not count.
    """
    dataset, ids = resolve(data)
    fields = [field for field in dataset._native.image_fields() if field.type == "picture"]
    if not fields:
        raise _core.UsageError("statistics are of pictures, and no image field of this dataset is one")
    if samples is not None:
        ids = np.arange(len(dataset)) if ids is None else ids
        ids = np.sort(np.random.default_rng(0).permutation(ids)[: whole("samples", samples, 1)])
    bare = dataset._bare()
    bare._own_targets = None if bare._own_targets is None else np.zeros(len(bare))
    steps = [transforms.FillNoData(math.nan, nodata)]
    sums = {field.name: _Sums(field.bands) for field in fields}
    chosen = bare if ids is None else Subset(bare, ids.tolist())
    for images, _ in Loader(
        chosen, 4, transform=steps, shuffle=False, ragged=True, output="numpy", rank=0, world_size=1, seed=0
    ):
        for name, own in sums.items():
            for picture in images[name] if isinstance(images, dict) else images:
                own.add(picture)
    results = {field.name: sums[field.name].result(255 if field.dtype == "uint8" else 1) for field in fields}
    return results if isinstance(dataset._image_field, list) else results[fields[0].name]
