"""Steps that change 8-bit pixels and leave them in place."""

from collections.abc import Sequence
from dataclasses import dataclass

from .. import _core
from .._arguments import whole
from ._numbers import Numbers, Range, around, pair, span, spread
from ._step import Step


@dataclass
class Grayscale(Step):
    num_output_channels: int = 1

    def _native(self) -> _core.Step:
        return _core.step("Grayscale", whole("num_output_channels", self.num_output_channels))


@dataclass
class RandomGrayscale(Step):
    p: float = 0.1

    def _native(self) -> _core.Step:
        return _core.step("RandomGrayscale", float(self.p))


@dataclass
class ColorJitter(Step):
    brightness: Range | None = 0
    contrast: Range | None = 0
    saturation: Range | None = 0
    hue: Range | None = 0

    def _native(self) -> _core.Step:
        factors = [
            around(name, getattr(self, name), 1, 0) for name in ("brightness", "contrast", "saturation")
        ]
        return _core.step("ColorJitter", *factors, around("hue", self.hue))


@dataclass
class GaussianBlur(Step):
    """torchvision's blur. `kernel_size` is one number, or a width and a height."""

    kernel_size: Numbers
    sigma: Range = (0.1, 2.0)

    def _native(self) -> _core.Step:
        return _core.step(
            "GaussianBlur", spread("kernel_size", self.kernel_size, (1, 2)), span("sigma", self.sigma)
        )


@dataclass
class PillowBlur(Step):
    """Pillow's `ImageFilter.GaussianBlur`, which DINO, MoCo and DeiT III use."""

    radius: Range = (0.1, 2.0)

    def _native(self) -> _core.Step:
        return _core.step("PillowBlur", span("radius", self.radius))


@dataclass
class RandomSolarize(Step):
    threshold: float
    p: float = 0.5

    def _native(self) -> _core.Step:
        return _core.step("RandomSolarize", float(self.threshold), float(self.p))


@dataclass
class RandomPosterize(Step):
    bits: int
    p: float = 0.5

    def _native(self) -> _core.Step:
        return _core.step("RandomPosterize", whole("bits", self.bits), float(self.p))


@dataclass
class RandomInvert(Step):
    p: float = 0.5

    def _native(self) -> _core.Step:
        return _core.step("RandomInvert", float(self.p))


@dataclass
class RandomAutocontrast(Step):
    p: float = 0.5

    def _native(self) -> _core.Step:
        return _core.step("RandomAutocontrast", float(self.p))


@dataclass
class RandomEqualize(Step):
    p: float = 0.5

    def _native(self) -> _core.Step:
        return _core.step("RandomEqualize", float(self.p))


@dataclass
class RandomAdjustSharpness(Step):
    sharpness_factor: float
    p: float = 0.5

    def _native(self) -> _core.Step:
        return _core.step("RandomAdjustSharpness", float(self.sharpness_factor), float(self.p))


@dataclass
class RandomPhotometricDistort(Step):
    """SSD's colour changes. Each of them, and a shuffle of the channels, happens with the chance `p`."""

    brightness: Sequence[float] = (0.875, 1.125)
    contrast: Sequence[float] = (0.5, 1.5)
    saturation: Sequence[float] = (0.5, 1.5)
    hue: Sequence[float] = (-0.05, 0.05)
    p: float = 0.5

    def _native(self) -> _core.Step:
        ranges = (pair(name, getattr(self, name)) for name in ("brightness", "contrast", "saturation", "hue"))
        return _core.step("RandomPhotometricDistort", *ranges, float(self.p))


@dataclass
class RGB(Step):
    """Gives a grey picture three channels."""

    def _native(self) -> _core.Step:
        return _core.step("RGB")
