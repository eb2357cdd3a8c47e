"""What `pad_to` needs in Python. The C++ loader pads only the pictures that it has made itself."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _arrays
from .._core import UsageError
from .._fields import Fields
from .._kinds import Objects, height_axis


def sizes_of(pictures: Any, interleaved: bool) -> Any:
    """(N, 2), of a stack or a list. None if it holds anything but pictures."""
    if hasattr(pictures, "shape"):
        shapes = [pictures.shape[1:]] * len(pictures) if pictures.ndim else [()]
    else:
        shapes = [getattr(picture, "shape", ()) for picture in pictures]
    if any(len(shape) != 3 for shape in shapes):
        return None
    return np.array([shape[:2] if interleaved else shape[1:] for shape in shapes])


def padded_pictures(pictures: list[Any], sizes: Any, multiple: int, channels_last: bool) -> Any:
    stack = pictures if sizes is None else _padded(pictures, sizes, multiple, 0)
    if isinstance(stack, list):
        raise UsageError("pad_to needs a transform that gives pictures, all with equally many channels")
    if channels_last and _arrays.is_tensor(stack):
        return stack.movedim(1, -1).contiguous().movedim(-1, 1)
    return stack


def pad_labels(batches: list[Any], fields: Fields, sizes: NDArray[Any], multiple: int) -> None:
    """`batches` has a list for each kind that moves. Those that have their pictures' sizes become stacks."""
    for place in fields.moving:
        kind = fields.kinds[place]
        if isinstance(kind, Objects) or not isinstance(batches[place], list):
            continue
        batches[place] = _padded(batches[place], sizes[:, :2], multiple, kind.fill)


def clear_padding(stack: Any, sizes: NDArray[Any]) -> None:
    """After conversions on the device, which have changed the zeros too."""
    for picture, (height, width) in zip(stack, sizes[:, :2].tolist(), strict=True):
        picture[:, height:] = 0
        picture[:, :height, width:] = 0


def _padded(items: Sequence[Any], sizes: NDArray[Any], multiple: int, fill: int) -> Any:
    shapes = [tuple(getattr(item, "shape", ())) for item in items]
    axes = {height_axis(shape, (height, width)) for shape, (height, width) in zip(shapes, sizes, strict=True)}
    if None in axes:
        return items
    axis = min(axis for axis in axes if axis is not None)
    if len({shape[:axis] + shape[axis + 2 :] for shape in shapes}) > 1:
        return items
    room = -(-sizes.max(axis=0) // multiple) * multiple
    whole = (len(items), *shapes[0][:axis], *room.tolist(), *shapes[0][axis + 2 :])
    first = items[0]
    stack = first.new_full(whole, fill) if _arrays.is_tensor(first) else np.full(whole, fill, first.dtype)
    for slot, item, shape in zip(stack, items, shapes, strict=True):
        slot[tuple(map(slice, shape))] = item
    return stack
