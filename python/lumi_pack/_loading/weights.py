"""The `weights` of a Loader, as the C++ loader takes them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _arrays, _core
from .._dataset import Dataset


def weight_options(weights: Any, data: Dataset, subset: NDArray[np.int64] | None) -> dict[str, Any]:
    if not isinstance(weights, str):
        return {"weights": None if weights is None else _numbers(weights), "balanced": False}
    if weights != "balanced":
        raise _core.UsageError(f'weights must be "balanced" or a number for each sample, not {weights!r}')
    kinds = data._fields.labels
    if any(kind.field and kind.field.own for kind in kinds):
        return {"weights": None, "balanced": True}
    labels = data._own_targets
    if labels is None and len(kinds) == 1 and not kinds[0].moves:
        labels = data._column(kinds[0])
    return {"weights": _balanced(labels, subset), "balanced": False}


def _numbers(weights: Any) -> NDArray[np.float64]:
    try:
        array = np.asarray(weights.detach().cpu().double().numpy() if _arrays.is_tensor(weights) else weights)
    except ValueError:
        array = np.array(None)
    if array.ndim != 1 or array.dtype.kind not in "biuf":
        raise _core.UsageError(
            'weights must be "balanced", or a flat list or array with a number for each sample'
        )
    return _arrays.kept(array, np.float64)


def _balanced(labels: Any, subset: NDArray[np.int64] | None) -> NDArray[np.float64]:
    """For labels that are not the pack's class numbers."""
    try:
        array = np.asarray(labels)
    except ValueError:
        array = np.array(None)
    if array.ndim != 1 or array.dtype.kind not in "biuU":
        raise _core.UsageError(
            "balanced weights need one whole number or text as each sample's label; "
            "give a weight for each sample instead"
        )
    _, classes, sizes = np.unique(
        array if subset is None else array[subset], return_inverse=True, return_counts=True
    )
    weights: NDArray[np.float64] = 1 / sizes[classes]
    return weights
