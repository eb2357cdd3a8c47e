"""Sees what a user's step has done to a picture's objects."""

from typing import Any

import numpy as np

from .. import _arrays
from .._kinds import LeftBehind, Size
from .v2_labels import Label, unfilled


class OwnStep:
    """Made before the step, which may change the label in place."""

    def __init__(self, label: Label, size: Size | None) -> None:
        self._masks, self._marked_masks = label.get("masks"), False
        self._was_behind = isinstance(label.get("polygons"), LeftBehind)
        self._polygons = _contents(label.get("polygons", []))
        self._boxes = _rows(label["boxes"]) if self._polygons else set()
        if self._boxes and size is not None:  # A box that is only cut to the picture has not moved.
            self._boxes |= _rows(np.array([box[:4] for box in self._boxes]).clip(0, size[::-1] * 2))

    def as_masks(self, _picture: Any) -> Any:
        """The instance masks, for a step of v2 that the user's step calls."""
        self._marked_masks = True
        return _arrays.tv_tensors().Mask(self._masks)

    def checked(self, label: Label) -> Label:
        """What the step has returned, without v2's fill in its masks, and with stale polygons marked."""
        if self._marked_masks and _arrays.is_tensor(label.get("masks")):
            label = label | {"masks": unfilled(label["masks"], self._masks)}
        has_old_polygons = "polygons" in label and _contents(label["polygons"]) <= self._polygons
        if not (self._polygons and has_old_polygons):
            return label
        if self._was_behind or not _rows(label.get("boxes", [])) <= self._boxes:
            return label | {"polygons": LeftBehind(label["polygons"])}
        return label


def _rows(boxes: Any) -> set[tuple[float, ...]]:
    return {tuple(map(float, box)) for box in (boxes.tolist() if hasattr(boxes, "tolist") else boxes)}


def _contents(polygons: Any) -> set[bytes]:
    return {b"".join(np.asarray(leaf).tobytes() for leaf in _arrays.leaves_of(each)) for each in polygons}
