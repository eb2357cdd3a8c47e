"""Steps that run natively, with the arguments and meaning that torchvision gives them on Pillow images.

Boxes, polygons and keypoints follow every step that moves the picture. Steps can also be called.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core
from ._arguments import choice, whole
from ._arrays import cast, dtype_name, rounded_like
from ._translate.native_steps import Conversion, Step

__all__ = [
    "CenterCrop",
    "Compose",
    "Grayscale",
    "Letterbox",
    "Normalize",
    "RandomCrop",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomVerticalFlip",
    "Resize",
    "ToDtype",
    "ToTensor",
    "Views",
]

_Numbers = int | Sequence[int]


def _spread(name: str, value: _Numbers, lengths: tuple[int, ...], least: int = 0) -> list[int]:
    """Repeats one of the allowed `lengths` of numbers up to the last of them."""
    numbers = [whole(name, number, least) for number in np.ravel(value).tolist()]
    if len(numbers) not in lengths:
        raise _core.UsageError(f"{name} must be {' or '.join(map(str, lengths))} numbers, not {value!r}")
    return numbers * (lengths[-1] // len(numbers))


def _size(value: _Numbers) -> tuple[int, int]:
    height, width = _spread("size", value, (1, 2), least=1)
    return height, width


def _range(name: str, value: Sequence[float]) -> Sequence[float]:
    if np.shape(value) != (2,):
        raise _core.UsageError(f"{name} must be a pair (least, most), not {value!r}")
    return [float(end) for end in value]


def _filter(value: Any, antialias: bool = True) -> _core.Interpolation:
    """Takes a name, torchvision's InterpolationMode or Pillow's Resampling."""
    if not antialias:
        raise _core.UsageError("antialias cannot be turned off; resizing is antialiased, as in Pillow")
    name = getattr(value, "value", value)
    name = {2: "bilinear", 3: "bicubic"}.get(name, name)
    return choice("interpolation", name, _core.Interpolation.__members__)


@dataclass
class Resize(Step):
    """One number is the shorter side. Two are the height and width."""

    size: _Numbers
    interpolation: Any = "bilinear"
    max_size: int | None = None
    antialias: bool = True

    def _native(self) -> _core.Step:
        size, width = _size(self.size)
        return _core.step(
            "Resize",
            size,
            width if np.size(self.size) == 2 else 0,
            _filter(self.interpolation, self.antialias),
            whole("max_size", self.max_size or 0),
        )


@dataclass
class CenterCrop(Step):
    size: _Numbers

    def _native(self) -> _core.Step:
        return _core.step("CenterCrop", *_size(self.size))


@dataclass
class RandomCrop(Step):
    size: _Numbers
    padding: _Numbers | None = None
    pad_if_needed: bool = False
    fill: _Numbers = 0
    padding_mode: str = "constant"

    def _native(self) -> _core.Step:
        return _core.step(
            "RandomCrop",
            *_size(self.size),
            _spread("padding", 0 if self.padding is None else self.padding, (1, 2, 4)),
            bool(self.pad_if_needed),
            _spread("fill", self.fill, (1, 3)),
            choice("padding_mode", self.padding_mode, _core.PaddingMode.__members__),
        )


@dataclass
class RandomResizedCrop(Step):
    size: _Numbers
    scale: Sequence[float] = (0.08, 1.0)
    ratio: Sequence[float] = (3 / 4, 4 / 3)
    interpolation: Any = "bilinear"
    antialias: bool = True

    def _native(self) -> _core.Step:
        return _core.step(
            "RandomResizedCrop",
            *_size(self.size),
            _range("scale", self.scale),
            _range("ratio", self.ratio),
            _filter(self.interpolation, self.antialias),
        )


@dataclass
class Letterbox(Step):
    """Scales the picture to fit, keeping its proportions, and pads it evenly on both sides, as YOLO does."""

    size: _Numbers
    fill: _Numbers = 114
    scale_up: bool = True
    interpolation: Any = "bilinear"

    def _native(self) -> _core.Step:
        fill = _spread("fill", self.fill, (1, 3))
        return _core.step(
            "Letterbox", *_size(self.size), fill, bool(self.scale_up), _filter(self.interpolation)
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
class Grayscale(Step):
    num_output_channels: int = 1

    def _native(self) -> _core.Step:
        return _core.step("Grayscale", whole("num_output_channels", self.num_output_channels))


@dataclass
class ToTensor(Conversion):
    """float32 from 0 to 1."""

    def _native(self) -> _core.Step:
        return _core.step("ToTensor")

    def _convert(self, images: Any) -> Any:
        return cast(images, "float32") / 255 if dtype_name(images.dtype) == "uint8" else images


@dataclass
class ToDtype(Conversion):
    """`dtype` is torch's, NumPy's or a name. With `scale`, uint8 values are divided by 255."""

    dtype: Any
    scale: bool = False

    def _native(self) -> _core.Step:
        return _core.step(
            "ToDtype", choice("dtype", dtype_name(self.dtype), _core.DType.__members__), bool(self.scale)
        )

    def _convert(self, images: Any) -> Any:
        found, wanted = dtype_name(images.dtype), dtype_name(self.dtype)
        if self.scale and found == "uint8" != wanted:
            images = cast(images, "float32") * (1 / 255)
        elif self.scale and wanted == "uint8" != found:
            images = images * 255.999
        return cast(images, wanted)


@dataclass
class Normalize(Conversion):
    """One value, or one for each channel. On uint8 pictures it implies ToTensor."""

    mean: float | Sequence[float]
    std: float | Sequence[float]

    def _native(self) -> _core.Step:
        return _core.step("Normalize", np.ravel(self.mean).tolist(), np.ravel(self.std).tolist())

    def _convert(self, images: Any) -> Any:
        channels = images.shape[-3]
        if not {np.size(self.mean), np.size(self.std)} <= {1, channels}:
            raise _core.UsageError(f"{self} does not fit a picture with {channels} channels")
        dtype = dtype_name(images.dtype)
        values = ToTensor()._convert(images) if dtype == "uint8" else cast(images, dtype, copy=True)
        # Plain numbers, since copying a tensor of them to a GPU would make the host wait.
        means, stds = (
            rounded_like(values, np.resize(np.ravel(each), channels)) for each in (self.mean, self.std)
        )
        for channel, (mean, std) in enumerate(zip(means, stds, strict=True)):
            plane = values[..., channel, :, :]
            plane -= mean
            plane /= std
        return values


@dataclass
class Compose:
    """Steps in order. Wherever a transform is expected, a list does as well."""

    transforms: Sequence[Callable[..., Any]]

    def __call__(self, image: Any) -> Any:
        for step in self.transforms:
            image = step(image)
        return image


class Views:
    """Gives a list of pictures, one for each of `transforms`, from one read."""

    def __init__(self, *transforms: Callable[..., Any] | Sequence[Callable[..., Any]]) -> None:
        if not transforms:
            raise _core.UsageError("Views needs a transform for each view")
        self.transforms = [view if callable(view) else Compose(view) for view in transforms]

    def __call__(self, image: Any) -> list[Any]:
        return [view(image) for view in self.transforms]

    def __repr__(self) -> str:
        return f"Views({', '.join(map(repr, self.transforms))})"
