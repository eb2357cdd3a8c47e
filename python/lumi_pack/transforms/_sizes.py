"""Steps whose result has a size that is drawn for each picture, or that its batch gives it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._arguments import whole
from ._numbers import Numbers, colour, filter_of, pair, spread
from ._step import Step


@dataclass
class BucketCrop(Step):
    """Scales the picture to cover its batch's bucket, and crops it to that: in the middle, or at `random`."""

    random: bool = False
    interpolation: Any = "bilinear"

    def _native(self) -> _core.Step:
        return _core.step("BucketCrop", bool(self.random), filter_of(self.interpolation))


@dataclass
class RandomShortestSize(Step):
    """Scales the shorter side to one of `min_size`, or to less if the longer would pass `max_size`."""

    min_size: Numbers
    max_size: int | None = None
    interpolation: Any = "bilinear"
    antialias: bool = True

    def _native(self) -> _core.Step:
        return _core.step(
            "RandomShortestSize",
            [whole("min_size", size, 1) for size in np.ravel(self.min_size).tolist()],
            whole("max_size", self.max_size or 0),
            filter_of(self.interpolation, self.antialias),
        )


@dataclass
class RandomResize(Step):
    """Scales the shorter side to a size in `range(min_size, max_size)`."""

    min_size: int
    max_size: int
    interpolation: Any = "bilinear"
    antialias: bool = True

    def _native(self) -> _core.Step:
        return _core.step(
            "RandomResize",
            whole("min_size", self.min_size, 1),
            whole("max_size", self.max_size, 1),
            filter_of(self.interpolation, self.antialias),
        )


@dataclass
class ScaleJitter(Step):
    """Scales the picture to fit `target_size` (width, height), and then by a factor in `scale_range`."""

    target_size: Numbers
    scale_range: Sequence[float] = (0.1, 2.0)
    interpolation: Any = "bilinear"
    antialias: bool = True

    def _native(self) -> _core.Step:
        return _core.step(
            "ScaleJitter",
            spread("target_size", self.target_size, (1, 2), least=1),
            pair("scale_range", self.scale_range),
            filter_of(self.interpolation, self.antialias),
        )


@dataclass
class RandomSizeCrop(Step):
    """DETR's crop. Each side is drawn from `min_size` to `max_size`, and is at most the picture's own."""

    min_size: int
    max_size: int

    def _native(self) -> _core.Step:
        return _core.step(
            "RandomSizeCrop", whole("min_size", self.min_size, 1), whole("max_size", self.max_size, 1)
        )


@dataclass
class RandomZoomOut(Step):
    fill: Numbers = 0
    side_range: Sequence[float] = (1.0, 4.0)
    p: float = 0.5

    def _native(self) -> _core.Step:
        return _core.step(
            "RandomZoomOut", colour(self.fill), pair("side_range", self.side_range), float(self.p)
        )
