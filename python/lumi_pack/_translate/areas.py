"""What a step in Python has done to objects' areas. A box tells that poorly: it grows when it is turned."""

from typing import Any

import numpy as np

from .. import _arrays, _core
from .._kinds import POLYGON_KEYS, Size

_LEAST_AREA = 1e-6


def by_masks(before: Any, after: Any, otherwise: Any) -> Any:
    """By how much each object has grown. `otherwise` stands where its masks do not tell."""
    return grown(_pixel_counts(before), _pixel_counts(after), otherwise)


def _pixel_counts(masks: Any) -> Any:
    return np.array([np.count_nonzero(plane) for plane in np.asarray(masks)])  # Quicker than with `axis`.


def grown(before: Any, after: Any, otherwise: Any) -> Any:
    is_known = (before > _LEAST_AREA) & (after > _LEAST_AREA)
    return np.divide(after, before, out=np.array(otherwise, np.float32), where=is_known)


def outlines_within(label: dict[str, Any], size: Size) -> dict[str, Any]:
    """The label's polygons as a picture of this size cuts them, and their "area"."""
    given = {key: label[key] for key in POLYGON_KEYS if key in label}
    lists = _arrays.map_leaves(lambda leaf: np.asarray(leaf).tolist(), given)
    cut = _core.cut_outlines(lists, *size)
    return {key: cut[key] for key in (*given, "area")}
