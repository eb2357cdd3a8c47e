"""Steps that move the picture. Boxes, polygons and keypoints follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._arguments import choice, whole
from ._numbers import Numbers, Range, around, colour, filter_of, height_and_width, pair, spread
from ._step import Step


def _padding_mode(name: str) -> _core.PaddingMode:
    return choice("padding_mode", name, _core.PaddingMode.__members__)


def _center(point: Sequence[float] | None) -> list[float]:
    return [] if point is None else pair("center", point)


@dataclass
class Resize(Step):
    """One number is the shorter side. Two are the height and width."""

    size: Numbers
    interpolation: Any = "bilinear"
    max_size: int | None = None
    antialias: bool = True

    def _native(self) -> _core.Step:
        size, width = height_and_width(self.size)
        return _core.step(
            "Resize",
            size,
            width if np.size(self.size) == 2 else 0,
            filter_of(self.interpolation, self.antialias),
            whole("max_size", self.max_size or 0),
        )


@dataclass
class CenterCrop(Step):
    size: Numbers

    def _native(self) -> _core.Step:
        return _core.step("CenterCrop", *height_and_width(self.size))


@dataclass
class RandomCrop(Step):
    size: Numbers
    padding: Numbers | None = None
    pad_if_needed: bool = False
    fill: Numbers = 0
    padding_mode: str = "constant"

    def _native(self) -> _core.Step:
        return _core.step(
            "RandomCrop",
            *height_and_width(self.size),
            spread("padding", 0 if self.padding is None else self.padding, (1, 2, 4)),
            bool(self.pad_if_needed),
            colour(self.fill),
            _padding_mode(self.padding_mode),
        )


@dataclass
class RandomResizedCrop(Step):
    size: Numbers
    scale: Sequence[float] = (0.08, 1.0)
    ratio: Sequence[float] = (3 / 4, 4 / 3)
    interpolation: Any = "bilinear"
    antialias: bool = True

    def _native(self) -> _core.Step:
        return _core.step(
            "RandomResizedCrop",
            *height_and_width(self.size),
            pair("scale", self.scale),
            pair("ratio", self.ratio),
            filter_of(self.interpolation, self.antialias),
        )


@dataclass
class Letterbox(Step):
    """Scales the picture to fit, keeping its proportions, and pads it evenly on both sides, as YOLO does."""

    size: Numbers
    fill: Numbers = 114
    scale_up: bool = True
    interpolation: Any = "bilinear"

    def _native(self) -> _core.Step:
        fill = colour(self.fill)
        return _core.step(
            "Letterbox",
            *height_and_width(self.size),
            fill,
            bool(self.scale_up),
            filter_of(self.interpolation),
        )


@dataclass
class RandomHorizontalFlip(Step):
    p: float = 0.5

    def _native(self) -> _core.Step:
        return _core.step("RandomHorizontalFlip", float(self.p))


@dataclass
class RandomVerticalFlip(Step):
    p: float = 0.5

    def _native(self) -> _core.Step:
        return _core.step("RandomVerticalFlip", float(self.p))


@dataclass
class RandomRotate90(Step):
    """Turns the picture anticlockwise by 0, 1, 2 or 3 quarter turns, with even odds."""

    p: float = 1

    def _native(self) -> _core.Step:
        return _core.step("RandomRotate90", float(self.p))


@dataclass
class Transpose(Step):
    """Exchanges rows and columns."""

    p: float = 0.5

    def _native(self) -> _core.Step:
        return _core.step("Transpose", float(self.p))


@dataclass
class Pad(Step):
    """`padding` is one number; (left and right, top and bottom); or (left, top, right, bottom)."""

    padding: Numbers
    fill: Numbers = 0
    padding_mode: str = "constant"

    def _native(self) -> _core.Step:
        return _core.step(
            "Pad",
            spread("padding", self.padding, (1, 2, 4)),
            colour(self.fill),
            _padding_mode(self.padding_mode),
        )


@dataclass
class RandomRotation(Step):
    degrees: Range
    interpolation: Any = "nearest"
    expand: bool = False
    center: Sequence[float] | None = None
    fill: Numbers = 0

    def _native(self) -> _core.Step:
        return _core.step(
            "RandomRotation",
            around("degrees", self.degrees),
            filter_of(self.interpolation),
            bool(self.expand),
            _center(self.center),
            colour(self.fill),
        )


@dataclass
class RandomAffine(Step):
    degrees: Range
    translate: Sequence[float] | None = None
    scale: Sequence[float] | None = None
    shear: Range | None = None
    interpolation: Any = "nearest"
    fill: Numbers = 0
    center: Sequence[float] | None = None

    def _native(self) -> _core.Step:
        shear: Any = self.shear
        return _core.step(
            "RandomAffine",
            around("degrees", self.degrees),
            [0, 0] if self.translate is None else pair("translate", self.translate),
            [1, 1] if self.scale is None else pair("scale", self.scale),
            list(map(float, shear)) if np.shape(shear) == (4,) else [*around("shear", shear), 0, 0],
            filter_of(self.interpolation),
            colour(self.fill),
            _center(self.center),
        )


@dataclass
class RandomPerspective(Step):
    distortion_scale: float = 0.5
    p: float = 0.5
    interpolation: Any = "bilinear"
    fill: Numbers = 0

    def _native(self) -> _core.Step:
        return _core.step(
            "RandomPerspective",
            float(self.distortion_scale),
            float(self.p),
            filter_of(self.interpolation),
            colour(self.fill),
        )
