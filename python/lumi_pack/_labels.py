"""Labels that are fields, masks or the user's own targets."""

import io
import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import PIL.Image

from . import _arrays, _core

_READERS: dict[str, Callable[[bytes], Any]] = {
    "text": lambda content: content.decode(errors="replace"),
    "json": json.loads,
    "npy": lambda content: np.load(io.BytesIO(content)) if content else None,
    "bytes": bytes,
}


def values_of(column: "_core._Column") -> Any:
    """An array for numbers and vectors, and a list for the rest."""
    name, kind, length, values = column
    if kind not in _READERS:
        return np.asarray(values).astype(kind, copy=False).reshape((-1, length) if length else -1)
    try:
        return [_READERS[kind](value) for value in values]
    except (ValueError, EOFError, RecursionError) as error:
        raise _core.DataError(f"the field {name!r} has a value that is no {kind}: {error}") from None


def field_names(label_field: Any, targets: Any) -> str | list[str] | None:
    """Checks `label_field`. With targets it is an empty list, since no label of the pack's is wanted."""
    if targets is not None and label_field is not None:
        raise _core.UsageError("give either label_field= or targets=, not both")
    if label_field is None or isinstance(label_field, str):
        return label_field if targets is None else []
    if not (
        isinstance(label_field, list | tuple)
        and label_field
        and all(isinstance(name, str) for name in label_field)
    ):
        raise _core.UsageError(f"label_field must be a field's name or a list of names, not {label_field!r}")
    return list(label_field)


def as_targets(targets: Any, count: int) -> Any:
    """A copy of the user's labels: an array if they are numbers or equally long vectors, and else a list."""
    if isinstance(targets, str | bytes | dict) or not hasattr(targets, "__len__"):
        raise _core.UsageError(f"targets must be a list or an array, not {type(targets).__name__}")
    if len(targets) != count:
        raise _core.UsageError(f"targets has {len(targets)} labels, but there are {count} samples")
    try:
        array = np.array(targets.detach().cpu().numpy() if _arrays.is_tensor(targets) else targets)
    except ValueError:
        return list(targets)
    if array.dtype.kind in "iu" and array.ndim == 1:
        return array.astype(np.int64)  # What a loss wants of class numbers.
    return array if array.dtype.kind in "biuf" else list(targets)


def one(values: Any, index: int, use_torch: bool) -> Any:
    """A sample's value. A number is a Python number, and a vector a tensor or an array of its own."""
    value = values[index]
    if isinstance(value, np.ndarray):
        return _arrays.to_output(value.copy(), use_torch)
    return value.item() if isinstance(value, np.generic) else value


def named(names: str | Sequence[str] | None, values: list[Any]) -> Any:
    """The one value, or a dict of them if `label_field` was a list."""
    return values[0] if names is None or isinstance(names, str) else dict(zip(names, values, strict=True))


# A mask travels as {"mask": values}. If a Python step has made it anything but a Pillow image, the key
# "as_is" is set too, and it then reaches the user just as the step returned it.


def mask_label(mask: Any) -> dict[str, Any]:
    if isinstance(mask, PIL.Image.Image):
        return {"mask": np.array(mask)}
    return {"mask": mask, "as_is": True}


def mask_of(label: dict[str, Any]) -> Any:
    """What a user's function gets."""
    return label["mask"] if "as_is" in label else PIL.Image.fromarray(np.asarray(label["mask"]))


def mask_bytes(label: dict[str, Any], step: Any) -> Any:
    """For a native step, which takes one byte a pixel."""
    values = np.asarray(label["mask"])
    narrow = np.ascontiguousarray(values, np.uint8)
    if values.ndim < 2 or values.size != values.shape[-2] * values.shape[-1] or (narrow != values).any():
        raise _core.UsageError(
            f"{step} takes a mask of one plane of whole numbers from 0 to 255; put it before the step that "
            "made the mask something else"
        )
    return narrow.reshape(values.shape[-2:])


def with_moved_mask(label: dict[str, Any], moved: Any) -> dict[str, Any]:
    """The result of a native step, in the type and dimensions that the mask had before."""
    old = np.asarray(label["mask"])
    new = moved.astype(old.dtype, copy=False).reshape(old.shape[:-2] + moved.shape)
    return {**label, "mask": _arrays.to_output(new, _arrays.is_tensor(label["mask"]))}
