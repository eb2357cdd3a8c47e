"""The augmentation that YOLO models are trained with."""

from dataclasses import dataclass

from .. import _core
from .._arguments import whole
from ._numbers import Numbers, Range, around, colour
from ._step import Step


@dataclass
class Mosaic(Step):
    """Lays the picture and three others on a square of twice `size`, with their corners at a random point.

    It must be the first step of a Loader, on a dataset of objects. The others are drawn from the last 128
    samples of this rank, or from as few as 16 large ones. So they cost no read, and never come from outside a
    Subset. Put `RandomWarp` straight after it, with the same `fill`: only what stays visible is then decoded.

    Args:
        size: The longer side of each picture.
        p: The chance of a mosaic. Otherwise the picture lies alone in the middle.
        mixup: The chance that a second mosaic is blended in. The objects of both are kept.
        cut_polygons: With `False`, here and in `RandomWarp`, polygons stay whole and only their boxes end at
            the border. An oriented box then keeps its four corners.
    """

    size: int
    p: float = 1.0
    mixup: float = 0.0
    fill: Numbers = 114
    cut_polygons: bool = True

    def _native(self) -> _core.Step:
        return _core.step(
            "Mosaic",
            whole("size", self.size, 1),
            float(self.p),
            float(self.mixup),
            colour(self.fill),
            bool(self.cut_polygons),
        )


@dataclass
class RandomWarp(Step):
    """Tilts, turns, scales, shears and moves the picture into a square of `size`.

    Each number is the most in either direction: `translate` as a part of `size`, and `shear` in degrees.
    `scale` is how far the factor may lie from 1, or its range. An object is dropped if its box ends up 2
    pixels or less wide or high, is 100 times as long as wide, or keeps under 10% of its area (1% if it has a
    polygon).
    """

    size: int
    degrees: float = 0.0
    translate: float = 0.1
    scale: Range = 0.5
    shear: float = 0.0
    perspective: float = 0.0
    fill: Numbers = 114
    cut_polygons: bool = True

    def _native(self) -> _core.Step:
        return _core.step(
            "RandomWarp",
            whole("size", self.size, 1),
            float(self.degrees),
            float(self.translate),
            around("scale", self.scale, middle=1),
            float(self.shear),
            float(self.perspective),
            colour(self.fill),
            bool(self.cut_polygons),
        )


@dataclass
class RandomHSV(Step):
    """Turns the hue by up to `hue` turns, and changes saturation and value by up to those parts."""

    hue: float = 0.015
    saturation: float = 0.7
    value: float = 0.4

    def _native(self) -> _core.Step:
        return _core.step("RandomHSV", float(self.hue), float(self.saturation), float(self.value))
