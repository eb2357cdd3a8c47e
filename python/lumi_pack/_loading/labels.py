"""A batch's labels, in the form that the user gets them."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _arrays, _labels
from .._dataset import Dataset
from .._native_batches import HostBatch, Taken
from .._translate.division import moves_label
from .seeds import digest, seeded

Change = Callable[[Any], Any] | None


def follow_views(dataset: Dataset) -> bool:
    """Whether `of_batch` gives a list with the labels of each view."""
    return moves_label(dataset._schema)


def of_batch(
    dataset: Dataset, host: HostBatch, change: Change, ragged: bool, use_torch: bool
) -> tuple[Any, bool]:
    """The labels after `change`, and whether they are masks that must yet be widened to int64.

    Masks stay bytes until they are on the device, since those cross the bus quicker.
    """
    with contextlib.nullcontext() if change is None else seeded(digest(host.taken.seeds.tolist())):
        if dataset._schema.masks:
            widens = change is None and all(
                _is_class_numbers(label) for view in host.objects for label in view
            )
            return [_masks(view, change, ragged, use_torch) for view in host.objects], widens
        if dataset._schema.detection:
            views = _arrays.to_output(host.objects, use_torch)
            return views if change is None else [list(map(change, view)) for view in views], False
        return _still_labels(dataset, host.taken, change, use_torch), False


def _is_class_numbers(label: dict[str, Any]) -> bool:
    return "as_is" not in label and np.asarray(label["mask"]).dtype.kind != "f"


def _masks(labels: list[Any], change: Change, ragged: bool, use_torch: bool) -> Any:
    if change is not None:
        masks = [change(_labels.mask_of(label)) for label in labels]
        return masks if ragged else _collated(masks, use_torch)
    masks = [label["mask"] for label in labels]
    if ragged:
        return _arrays.to_output(masks, True) if use_torch else list(map(np.asarray, masks))
    if any("as_is" in label for label in labels):
        return _collated(_arrays.to_output(masks, use_torch), use_torch)
    return _arrays.to_output(np.stack(masks), use_torch)


def _still_labels(dataset: Dataset, taken: Taken, change: Change, use_torch: bool) -> Any:
    """Classes, fields or the user's own targets."""
    names = dataset._label_field if taken.fields else None
    columns = [_labels.values_of(field) for field in taken.fields] or [taken.labels]
    if (targets := dataset._own_targets) is not None:
        columns = [
            targets[taken.ids] if isinstance(targets, np.ndarray) else [targets[id] for id in taken.ids]
        ]
    if change is None:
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
