"""Steps that convert values, and erasing, which may come after them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _arrays, _core
from .._arguments import choice
from .._arrays import cast, dtype_name
from ._numbers import pair
from ._step import Conversion, Step, draw_seed, native


@dataclass
class ToTensor(Conversion):
    """float32, with whole numbers divided by their type's largest."""

    def _native(self) -> _core.Step:
        return _core.step("ToTensor")


@dataclass
class ToDtype(Conversion):
    """`dtype` is torch's, NumPy's or a name. With `scale`, whole numbers are divided by the largest.

    It gives uint8, float32, float16 or bfloat16.
    """

    dtype: Any
    scale: bool = False

    def _native(self) -> _core.Step:
        return _core.step(
            "ToDtype", choice("dtype", dtype_name(self.dtype), _core.DType.__members__), bool(self.scale)
        )


@dataclass
class Normalize(Conversion):
    """One value, or one for each channel. On uint8 pictures it implies ToTensor.

    On other types it works on the stored values. After ToTensor on 16 bits, a `std` above 2 is refused, since
    it must be meant for the stored values.
    """

    mean: float | Sequence[float]
    std: float | Sequence[float]

    def _native(self) -> _core.Step:
        return _core.step("Normalize", np.ravel(self.mean).tolist(), np.ravel(self.std).tolist())


@dataclass
class PercentileScale(Step):
    """float32, in which these percentiles of each band become 0 and 1.

    No-data values do not count, and become 0 unless they are NaN. If your files name such a value, put this
    step before any step that runs in Python. A transform with this step or `FillNoData` treats photos as deep
    too, so use `On` to keep it from fields that get colour steps.
    """

    low: float = 1
    high: float = 99
    clip: bool = False

    def _native(self) -> _core.Step:
        return _core.step("PercentileScale", float(self.low), float(self.high), bool(self.clip))


@dataclass
class FillNoData(Step):
    """Replaces NaN, a GeoTIFF's no-data value, and `nodata`. Later filters still pass over those pixels.

    If the picture's type cannot hold `value`, it gives float32.
    """

    value: float = 0
    nodata: float | None = None

    def _native(self) -> _core.Step:
        return _core.step(
            "FillNoData", float(self.value), [] if self.nodata is None else [float(self.nodata)]
        )


@dataclass
class RandomErasing(Step):
    """`value` is a number, one for each channel, or "random". The picture that is given is never changed."""

    p: float = 0.5
    scale: Sequence[float] = (0.02, 0.33)
    ratio: Sequence[float] = (0.3, 3.3)
    value: float | Sequence[float] | str = 0
    inplace: bool = False

    def _native(self) -> _core.Step:
        noisy = isinstance(self.value, str) and choice("value", self.value, {"random": True})
        return self._with([0] if noisy else np.ravel(self.value).tolist(), int(noisy), (1, 1))

    def _with(self, values: list[float], noise: int, count: tuple[int, int]) -> _core.Step:
        return _core.step(
            "RandomErasing",
            float(self.p),
            pair("scale", self.scale),
            pair("ratio", self.ratio),
            values,
            noise,
            count,
        )

    def _on_floats(self, image: Any, use_torch: bool) -> Any:
        # The C++ step starts from 8-bit pixels, so it erases a blank picture of a value that no other has.
        blank = 2.0**100
        channels, height, width = image.shape
        steps = native([ToDtype("float32"), Normalize(-blank, 1), self])
        [(memory, shape, dtype)], _ = _core.transformed(
            steps, np.zeros((height, width, channels), np.uint8), draw_seed(use_torch), [], True
        )
        patches = _arrays.to_planar(_arrays.typed(memory, shape, dtype, _arrays.is_tensor(image)))
        erased = cast(image, dtype_name(image.dtype), copy=True)
        erased[patches != blank] = cast(patches[patches != blank], dtype_name(image.dtype))
        return erased


@dataclass
class TimmErasing(RandomErasing):
    """What timm's RandomErasing is translated to."""

    mode: str = "const"
    count: tuple[int, int] = (1, 1)

    def _native(self) -> _core.Step:
        return self._with([0], choice("mode", self.mode, {"const": 0, "pixel": 1, "rand": 2}), self.count)
