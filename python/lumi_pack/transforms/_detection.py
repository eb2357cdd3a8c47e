"""The augmentation that YOLO models are trained with."""

from dataclasses import dataclass

from .. import _core
from .._arguments import whole
from ._numbers import Numbers, Range, around, colour
from ._step import Step


@dataclass
class Mosaic(Step):
    """Lays the picture and three of its neighbours in the Loader's order on a square of twice `size`.

    It must be the first step. With the chance `mixup`, a second mosaic is blended in.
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
    """Turns, scales, shears and moves the picture into a square of `size`, and drops what little is left of.

    `scale` is how far the factor may lie from 1, or its range.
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
