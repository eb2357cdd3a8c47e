"""The forms that the values of each kind of field have in Python.

A *column* is an array or a list with an item for each sample, as the extension gives it. A *value* is what
a user gets for one sample. A *batch* is what a Loader gives for several.
"""

import functools
import io
import json
import re
from collections.abc import Callable, Sequence
from numbers import Number
from typing import Any

import numpy as np
import PIL.Image

from . import _arrays, _core

Size = tuple[int, int]  # Height and width.


POLYGON_KEYS = ("polygons", "polygon_parts")
# Such as DETR's orig_size, which has an item for each object whenever there are two.
_OF_THE_PICTURE = re.compile("image_id|.*(size|shape)")
_MOVED_KEYS = ("boxes", "area", "keypoints", *POLYGON_KEYS)


class Kind:
    """Numbers and vectors, and the user's own targets. The other kinds say how they differ."""

    moves = False  # Whether a value may follow the picture's geometry.
    always_moves = False
    noun = "label"

    def __init__(self, field: Any) -> None:
        self.field = field

    def column(self, native: Any) -> Any:
        dtype, shape = self._layout
        return np.asarray(native, dtype).reshape(shape)

    @functools.cached_property
    def _layout(self) -> tuple[np.dtype[Any], tuple[int, ...]]:
        dtype = np.dtype("int64" if self.field.type == "class" else self.field.type)
        return dtype, (-1, self.field.length) if self.field.length else (-1,)

    def value(self, item: Any, use_torch: bool) -> Any:
        """A number is a Python number. Nothing is shared with the column, so a step may edit it."""
        if isinstance(item, np.ndarray):
            return _arrays.to_output(item.copy(), use_torch)
        return item.item() if isinstance(item, np.generic) else item

    def batch(self, column: Any, ragged: bool, use_torch: bool) -> Any:
        """Numbers and arrays of one shape become one tensor, and anything else stays a list."""
        if isinstance(column, list):
            shapes = {item.shape if isinstance(item, np.ndarray) else None for item in column}
            if len(shapes) != 1 or None in shapes:
                return [_arrays.to_tensor(item) for item in column] if use_torch else column
            column = np.stack(column)
        return _arrays.to_output(column, use_torch)

    def collate(self, values: list[Any], ragged: bool, use_torch: bool) -> Any:
        """The batch of values that Python steps have returned."""
        if all(isinstance(value, Number) for value in values):
            return _arrays.to_output(np.array(values), use_torch)
        shapes = {getattr(value, "shape", None) for value in values}
        if len(shapes) > 1 or (ragged and self.moves) or any(value is None for value in values):
            return _arrays.to_output(values, use_torch)
        return values if all(isinstance(value, str) for value in values) else collated(values, use_torch)

    def widens(self, values: list[Any] | None) -> bool:
        """Whether the batch, of the column or else of these values, must yet be cast to int64."""
        return False

    # The rest is for the kinds that move.

    @property
    def fill(self) -> int:
        """What a value has where its picture is padded."""
        return 0

    def follows(self, value: Any, size: Size | None) -> bool:
        """Whether this value moves with a picture of that size."""
        return self.always_moves

    def is_plain(self, value: Any) -> bool:
        """Whether it is still as the pack gives it, so that native steps can stand in for others."""
        return True

    def to_native(self, value: Any, step: Any) -> Any:
        """As `_core.transformed` takes it for `step`."""
        raise NotImplementedError

    def from_native(self, old: Any, item: Any, use_torch: bool) -> Any:
        """The value that follows `old`, from the item that this gives back."""
        raise NotImplementedError


class Texts(Kind):
    """Text, JSON and bytes."""

    def column(self, native: Any) -> Any:
        readers: dict[str, Callable[[bytes], Any]] = {
            "text": lambda content: content.decode(errors="replace"),
            "json": json.loads,
        }
        return _read_each(self.field, readers.get(self.field.type, bytes), native)

    def value(self, item: Any, use_torch: bool) -> Any:
        return _arrays.map_leaves(lambda leaf: leaf, item)

    def collate(self, values: list[Any], ragged: bool, use_torch: bool) -> Any:
        is_json = self.field.type == "json" and not any(map(_arrays.is_tensor, _arrays.leaves_of(values)))
        return values if is_json else super().collate(values, ragged, use_torch)


class LeftBehind(list[Any]):
    """Polygons whose boxes a user's step has moved without them. No box may be worked out from these."""


class Objects(Kind):
    moves = always_moves = True
    noun = "boxes"

    def column(self, native: Any) -> Any:
        return native

    def value(self, item: Any, use_torch: bool) -> Any:
        copy = _arrays.map_leaves(lambda leaf: leaf.copy() if isinstance(leaf, np.ndarray) else leaf, item)
        return _arrays.to_output(copy, use_torch)

    def batch(self, column: Any, ragged: bool, use_torch: bool) -> Any:
        return _arrays.to_output(column, use_torch)

    def collate(self, values: list[Any], ragged: bool, use_torch: bool) -> Any:
        return _arrays.to_output(values, use_torch)

    @property
    def _keys(self) -> set[str]:
        """Those with an item for each object."""
        return {"labels", *_MOVED_KEYS, *self.field.object_keys}

    @staticmethod
    def has_corners(value: Any) -> bool:
        return getattr(getattr(value["boxes"], "format", None), "name", "XYXY") == "XYXY"

    @staticmethod
    def require_corners(value: Any, step: Any) -> None:
        if not Objects.has_corners(value):
            raise _core.UsageError(f"{step} takes boxes as corners; put ConvertBoundingBoxFormat after it")

    def is_plain(self, value: Any) -> bool:
        keys = value.keys() - {"image_id"}
        if not {"boxes", "labels"} <= keys <= self._keys | {"masks"} or not self.has_corners(value):
            return False
        has_classes = _arrays.dtype_name(getattr(value["labels"], "dtype", None)) == "int64"
        return has_classes and value["labels"].ndim == 1 and len({len(value[key]) for key in keys}) == 1

    def to_native(self, value: Any, step: Any) -> Any:
        self.require_corners(value, step)
        value = self.in_step(value)
        lists = {key: value[key] for key in _MOVED_KEYS if key in value}
        masks = {"masks": np.asarray(value["masks"]).astype(np.uint8)} if "masks" in value else {}
        # Numbers in place of the labels tell afterwards which objects were kept.
        places = {"labels": list(range(len(value["labels"])))}
        return _arrays.map_leaves(lambda leaf: np.asarray(leaf).tolist(), lists) | masks | places

    def from_native(self, old: Any, item: Any, use_torch: bool) -> Any:
        old = self.in_step(old)
        moved = {key: item[key] for key in (*_MOVED_KEYS, "masks") if key in old and key in item}
        others = {key: value for key, value in old.items() if key not in moved}
        label = self.only(self.field, others, item["labels"].tolist(), len(old["labels"]))
        label |= _arrays.to_output(moved, use_torch)
        return {key: label[key] for key in old}

    @staticmethod
    def in_step(label: dict[str, Any]) -> dict[str, Any]:
        """Without polygons that were left behind."""
        lost = POLYGON_KEYS if isinstance(label.get("polygons"), LeftBehind) else ()
        return {key: value for key, value in label.items() if key not in lost}

    @staticmethod
    def only(field: _core.Field, label: dict[str, Any], kept: list[int], count: int) -> dict[str, Any]:
        """With the objects at these places, in whatever has an item for each of all `count`."""
        result = dict(label)
        for key, value in label.items():
            if _OF_THE_PICTURE.fullmatch(str(key)) and key not in field.object_keys:
                continue
            if isinstance(value, list) and len(value) == count:
                result[key] = type(value)(value[index] for index in kept)
            elif getattr(value, "shape", ())[:1] == (count,):
                result[key] = value[kept]
        return result


class Arrays(Kind):
    """One moves if two neighbouring axes of it have the picture's size."""

    moves = True
    noun = "array"

    def column(self, native: Any) -> Any:
        if isinstance(native, np.ndarray):
            return native
        return _read_each(
            self.field, lambda content: np.load(io.BytesIO(content)) if content else None, native
        )

    def follows(self, value: Any, size: Size | None) -> bool:
        return self.always_moves or height_axis(getattr(value, "shape", ()), size) is not None

    def to_native(self, value: Any, step: Any) -> Any:
        content = io.BytesIO()
        np.save(content, np.asarray(value))
        return content.getvalue()

    def from_native(self, old: Any, item: Any, use_torch: bool) -> Any:
        return in_form_of(old, item)


class Pictures(Arrays):
    """A value is a Pillow image or, if it is deep, a tensor (C, H, W). A batch is NCHW."""

    always_moves = True
    noun = "picture"

    def column(self, native: Any) -> Any:
        return native

    def value(self, item: Any, use_torch: bool) -> Any:
        if is_deep(self.field):
            return _arrays.to_output(item.transpose(2, 0, 1).copy(), use_torch)
        return _arrays.to_pillow(item.copy())

    def batch(self, column: Any, ragged: bool, use_torch: bool) -> Any:
        items = [self._in_batch(np.atleast_3d(item)) for item in column]
        return _arrays.to_output(items, use_torch) if ragged else super().batch(items, ragged, use_torch)

    def _in_batch(self, interleaved: Any) -> Any:
        return np.ascontiguousarray(interleaved.transpose(2, 0, 1))

    def collate(self, values: list[Any], ragged: bool, use_torch: bool) -> Any:
        if all(isinstance(value, PIL.Image.Image) for value in values):
            return self.batch([np.array(value) for value in values], ragged, use_torch)
        return super().collate(values, ragged, use_torch)

    def is_plain(self, value: Any) -> bool:
        if is_deep(self.field):
            return bool(
                _arrays.dtype_name(getattr(value, "dtype", None)) == self.field.dtype and value.ndim == 3
            )
        return _arrays.is_plain_picture(value)

    def to_native(self, value: Any, step: Any) -> Any:
        if is_deep(self.field) and getattr(value, "ndim", 0) == 3:
            return np.asarray(value).transpose(1, 2, 0)
        if not _arrays.is_plain_picture(value):
            raise _core.UsageError(f"{step} takes {self.field.name} as an RGB or L image")
        return np.asarray(value)

    def from_native(self, old: Any, item: Any, use_torch: bool) -> Any:
        return self.value(item, use_torch)


class Masks(Pictures):
    """A batch stays bytes until it is on the device, since those cross the bus quicker.

    If a Python step makes a mask anything but a Pillow image, it reaches the user as the step returned it.
    """

    noun = "mask"

    @property
    def fill(self) -> int:
        return -1 if self.field.wide else 255

    def _in_batch(self, interleaved: Any) -> Any:
        return interleaved[..., 0] if interleaved.shape[2] == 1 else interleaved

    def widens(self, values: list[Any] | None) -> bool:
        return all(isinstance(value, PIL.Image.Image) and value.mode != "F" for value in values or [])

    def is_plain(self, value: Any) -> bool:
        return isinstance(value, PIL.Image.Image) and value.mode == ("I" if self.field.wide else "L")

    def to_native(self, value: Any, step: Any) -> Any:
        values = np.asarray(value)
        narrow = np.ascontiguousarray(values, np.int32 if self.field.wide else np.uint8)
        if values.ndim < 2 or values.size != values.shape[-2] * values.shape[-1] or (narrow != values).any():
            raise _core.UsageError(
                f"{step} takes a mask of one plane of whole numbers from 0 to 255; put it before the step "
                "that made the mask something else"
            )
        return narrow.reshape(values.shape[-2:])

    def from_native(self, old: Any, item: Any, use_torch: bool) -> Any:
        before = np.asarray(old)
        return in_form_of(
            old, item.astype(before.dtype, copy=False).reshape(before.shape[:-2] + item.shape[:2])
        )


_KINDS: dict[str, type[Kind]] = {
    "text": Texts,
    "json": Texts,
    "bytes": Texts,
    "npy": Arrays,
    "picture": Pictures,
    "mask": Masks,
    "objects": Objects,
}


def is_deep(field: _core.Field) -> bool:
    """Whether it is a picture that is more than an 8-bit photo."""
    return field.type == "picture" and (field.dtype != "uint8" or field.bands not in (1, 3))


def kind_of(field: _core.Field) -> Kind:
    return _KINDS.get(field.type, Kind)(field)


def collated(values: list[Any], use_torch: bool) -> Any:
    """As a DataLoader would."""
    if not use_torch:
        return np.array(values)
    from torch.utils.data import default_collate

    return default_collate(values)


def size_of(image: Any) -> Size | None:
    """None if a step has made the picture something else."""
    if isinstance(image, PIL.Image.Image):
        return image.height, image.width
    if _arrays.is_tensor(image) or isinstance(image, _arrays.Planar):
        return (image.shape[-2], image.shape[-1]) if image.ndim > 1 else None
    return (image.shape[0], image.shape[1]) if isinstance(image, np.ndarray) and image.ndim > 1 else None


def height_axis(shape: Sequence[int], size: Size | None) -> int | None:
    """The axis that is the picture's height, with its width next. Of several, the last."""
    return next((axis for axis in reversed(range(len(shape))) if tuple(shape[axis : axis + 2]) == size), None)


def in_form_of(old: Any, array: Any) -> Any:
    """As a Pillow image, tensor or array, whichever `old` is."""
    if isinstance(old, PIL.Image.Image):
        return PIL.Image.fromarray(array)
    return _arrays.to_output(array, _arrays.is_tensor(old))


def _read_each(field: _core.Field, read: Callable[[bytes], Any], contents: list[bytes]) -> list[Any]:
    try:
        return list(map(read, contents))
    except (ValueError, EOFError, RecursionError) as error:
        raise _core.DataError(
            f"the field {field.name!r} has a value that is no {field.type}: {error}"
        ) from None
