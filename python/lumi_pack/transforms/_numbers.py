"""The forms in which torchvision takes a step's numbers."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from .. import _core
from .._arguments import choice, whole

Numbers = int | Sequence[int]
Range = float | Sequence[float]


def spread(name: str, value: Numbers, lengths: tuple[int, ...], least: int = 0) -> list[int]:
    """Repeats one of the allowed `lengths` of numbers up to the last of them."""
    numbers = [whole(name, number, least) for number in np.ravel(value).tolist()]
    if len(numbers) not in lengths:
        raise _core.UsageError(f"{name} must be {' or '.join(map(str, lengths))} numbers, not {value!r}")
    return numbers * (lengths[-1] // len(numbers))


def height_and_width(value: Numbers) -> tuple[int, int]:
    height, width = spread("size", value, (1, 2), least=1)
    return height, width


def fill_for(fills: Mapping[Any, Any], *names: str) -> Any:
    """From a dict as torchvision takes it, whose keys are types or "others". `names` are the types' own."""
    by_name = {getattr(key, "__name__", key): fill for key, fill in fills.items()}
    return next((by_name[name] for name in (*names, "others") if name in by_name), None)


def colour(fill: Any) -> list[int]:
    if isinstance(fill, Mapping):
        if not np.array_equal(np.ravel(fill_for({**fill, "others": 255}, "Mask")), [255]):
            raise _core.UsageError("a native step fills a mask with 255, and takes no other fill for it")
        fill = fill_for(fill, "Image", "Tensor")
    levels = np.ravel(0 if fill is None else fill).tolist()
    return spread(
        "fill",
        [int(level) if isinstance(level, float) and level.is_integer() else level for level in levels],
        (1, 3),
    )


def pair(name: str, value: Any) -> list[float]:
    if np.shape(value) != (2,):
        raise _core.UsageError(f"{name} must be a pair of numbers, not {value!r}")
    return [float(end) for end in value]


def span(name: str, value: Range) -> list[float]:
    """A pair, or one number for both ends."""
    return pair(name, [value, value] if isinstance(value, Real) else value)


def around(name: str, value: Any, middle: float = 0, least: float = -np.inf) -> list[float]:
    """A pair, or how far the range reaches from `middle` on both sides."""
    if value is None:
        return [middle, middle]
    if not isinstance(value, Real):
        return pair(name, value)
    if not float(value) >= 0:
        raise _core.UsageError(f"{name} must be a pair, or one number that is not negative, not {value!r}")
    return [max(middle - float(value), least), middle + float(value)]


def filter_name(value: Any) -> Any:
    """Of a name, torchvision's InterpolationMode or Pillow's Resampling."""
    name = getattr(value, "value", value)
    return {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}.get(name, name)


def filter_of(value: Any, antialias: bool = True) -> _core.Interpolation:
    name = "nearest" if filter_name(value) == "nearest-exact" else filter_name(value)
    if not antialias and name != "nearest":
        raise _core.UsageError("antialias cannot be turned off; resizing is antialiased, as in Pillow")
    return choice("interpolation", name, _core.Interpolation.__members__)
