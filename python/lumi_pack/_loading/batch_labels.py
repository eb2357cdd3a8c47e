"""A batch's labels, in the form that the user gets them."""

from typing import Any

import numpy as np

from .. import _arrays, _labels
from .._dataset import Dataset
from .host_batches import Taken


def moved_labels(dataset: Dataset, labels: list[Any], ragged: bool, use_torch: bool) -> Any:
    """The objects or masks of one view. Masks stay bytes here, which cross the bus quicker than int64."""
    change = dataset.target_transform
    if not dataset._schema.masks:
        labels = _arrays.to_output(labels, use_torch)
        return labels if change is None else [change(label) for label in labels]
    masks = [label["mask"] for label in labels]
    if change is None:
        return _arrays.to_output(masks if ragged else np.stack(masks), use_torch)
    changed = [change(_labels.mask_image(mask)) for mask in masks]
    return changed if ragged else _collated(changed, use_torch)


def still_labels(dataset: Dataset, taken: Taken, use_torch: bool) -> Any:
    """Classes, fields or the user's own targets."""
    names = dataset._label_field if taken.fields else None
    columns = [_labels.values_of(field) for field in taken.fields] or [taken.labels]
    if (targets := dataset._own_targets) is not None:
        columns = [
            targets[taken.ids] if isinstance(targets, np.ndarray) else [targets[id] for id in taken.ids]
        ]
    if (change := dataset.target_transform) is None:
        return _labels.named(names, [_batched(values, use_torch) for values in columns])
    labels = (
        _labels.named(names, [_labels.one(values, place, use_torch) for values in columns])
        for place in range(len(taken.ids))
    )
    return _collated([change(label) for label in labels], use_torch)


def _batched(values: Any, use_torch: bool) -> Any:
    """Numbers and arrays of one shape become one tensor, and anything else stays a list."""
    if isinstance(values, list):
        shapes = {value.shape if isinstance(value, np.ndarray) else None for value in values}
        if len(shapes) != 1 or None in shapes:
            return [_arrays.to_tensor(value) for value in values] if use_torch else values
        values = np.stack(values)
    return _arrays.to_output(values, use_torch)


def _collated(labels: list[Any], use_torch: bool) -> Any:
    if not use_torch:
        return np.array(labels)
    from torch.utils.data import default_collate

    return default_collate(labels)
