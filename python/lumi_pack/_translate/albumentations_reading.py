"""Reads the attributes that several of Albumentations' steps have, whatever a release calls them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..transforms._step import Step
from .form import Form

Release = tuple[int, ...]
CHECKED = V1_4_10, V1_4_24, V2_0_8 = (1, 4, 10), (1, 4, 24), (2, 0, 8)

NEAREST = 0  # These numbers are OpenCV's.
_FILTERS = range(5)
_BORDERS = {0: "constant", 1: "edge", 2: "symmetric", 4: "reflect"}
MIRRORING_BORDERS = (2, 4)


class Unlike(Exception):
    """Says why a step stays in Python."""


def require(holds: Any, reason: str) -> None:
    if not holds:
        raise Unlike(reason)


def padding_number(name: str) -> int:
    return list(_core.PaddingMode.__members__).index(name)


class Reading(NamedTuple):
    step: Any
    release: Release  # One of CHECKED.
    form: Form  # Of what it gets.

    def first(self, *names: str) -> Any:
        """The first of these attributes that the step has."""
        return getattr(self.step, next((name for name in names if hasattr(self.step, name)), names[0]))

    def only(self, **usual: Any) -> None:
        """Requires these attributes to have these values, if the step has them."""
        for name, value in usual.items():
            found = getattr(self.step, name, value)
            require(found == value, f"it has {name}={found!r}")

    def interpolation(self) -> dict[str, Any]:
        if self.form.beside != "nothing":
            self.only(mask_interpolation=NEAREST)
        require(self.step.interpolation in _FILTERS, f"it has interpolation={self.step.interpolation}")
        return {"interpolation": self.step.interpolation}

    def border(self, spreads: bool = True) -> dict[str, Any]:
        """OpenCV gives a lone fill to the first channel only, unless the step `spreads` a float."""
        mode = self.first("border_mode", "mode")
        require(mode in _BORDERS, f"it has border_mode={mode}")
        require(
            not (self.form.objects and mode in MIRRORING_BORDERS),
            "its mirrored border makes copies of the boxes",
        )
        border = {"border": padding_number(_BORDERS[mode]), "fill": [0] * 3, "fill_mask": 0}
        if _BORDERS[mode] != "constant":
            return border
        fill = self.first("fill", "cval", "value")
        if spreads and self.release > V1_4_10 and isinstance(fill, float):
            fill = [fill] * 3
        else:
            fill = [*np.ravel(0 if fill is None else fill).tolist(), 0, 0][:3]
            require(
                not (self.form.deep and np.any(self.first("fill", "cval", "value"))),
                "its fill differs between bands",
            )
        require(all(level >= 0 and level == int(level) for level in fill), f"it has the fill {fill[0]}")
        return border | {
            "fill": fill,
            "fill_mask": self.mask_fill(self.first("fill_mask", "cval_mask", "mask_value")),
        }

    def mask_fill(self, fill: Any) -> int:
        if self.form.beside == "nothing" or fill is None:
            return 0
        first, *others = np.ravel(fill).tolist()
        is_plain = first == 0 or (self.form.beside != "more" and first in range(256))
        require(is_plain and all(other == first for other in others), f"it fills masks with {fill}")
        return int(first)


Translator = Callable[[Reading], list[Step]]
