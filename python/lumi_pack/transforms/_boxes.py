"""Steps that look at the boxes of a picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .. import _core
from .._arguments import choice, whole
from ._step import Step

_FORMATS = {"XYXY": 0, "XYWH": 1, "CXCYWH": 2}  # As in the C++ enum.


@dataclass
class RandomIoUCrop(Step):
    """SSD's crop. It drops the objects whose middle it leaves out."""

    min_scale: float = 0.3
    max_scale: float = 1.0
    min_aspect_ratio: float = 0.5
    max_aspect_ratio: float = 2.0
    sampler_options: Sequence[float] | None = None
    trials: int = 40

    def _native(self) -> _core.Step:
        options = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1) if self.sampler_options is None else self.sampler_options
        return _core.step(
            "RandomIoUCrop",
            float(self.min_scale),
            float(self.max_scale),
            float(self.min_aspect_ratio),
            float(self.max_aspect_ratio),
            list(map(float, options)),
            whole("trials", self.trials, 1),
        )


@dataclass
class SanitizeBoundingBoxes(Step):
    """Drops the objects whose box is smaller than this, or reaches out of the picture."""

    min_size: float = 1.0
    min_area: float = 1.0

    def _native(self) -> _core.Step:
        return _core.step("SanitizeBoundingBoxes", float(self.min_size), float(self.min_area))


@dataclass
class ConvertBoundingBoxFormat(Step):
    """Gives the boxes as "XYXY", "XYWH" or "CXCYWH"."""

    format: Any

    @property
    def _gives_corners(self) -> bool:
        return self._number() == _FORMATS["XYXY"]

    def _number(self) -> int:
        return choice("format", str(getattr(self.format, "name", self.format)).upper(), _FORMATS)

    def _native(self) -> _core.Step:
        return _core.step("ConvertBoundingBoxFormat", self._number())
