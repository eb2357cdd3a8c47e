"""Shapes for batches of pictures with many aspects."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from ._arguments import whole
from ._core import UsageError


def aspect_buckets(size: int, step: int = 64, max_ratio: float = 4) -> list[tuple[int, int]]:
    """Heights and widths of at most `size` x `size` pixels, in multiples of `step`, from tall to wide."""
    size, step = whole("size", size, 1, bits=16), whole("step", step, 1)
    if step > size:
        raise UsageError(f"step must be at most the size, {size}, not {step}")
    if not isinstance(max_ratio, Real) or not float(max_ratio) >= 1:
        raise UsageError(f"max_ratio must be a number from 1 up, not {max_ratio!r}")
    shapes = {(size // step * step,) * 2}
    for short in range(step, size + 1, step):
        long = size * size // short // step * step
        if long <= short * max_ratio:
            shapes |= {(short, long), (long, short)}
    return sorted(((height, width) for height, width in shapes), key=lambda shape: shape[1] / shape[0])


def checked_buckets(buckets: Sequence[Any] | None) -> list[list[int]]:
    if buckets is None:
        return []
    if not hasattr(buckets, "__len__") or not len(buckets) or any(np.shape(each) != (2,) for each in buckets):
        raise UsageError("buckets must be a list of (height, width), such as lumi_pack.aspect_buckets(1024)")
    return [[whole("a bucket's side", side, 1, bits=16) for side in np.asarray(each)] for each in buckets]
