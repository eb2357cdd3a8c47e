"""Packs samples that come from Python. This turns their values into the forms that the C++ Writer takes."""

import inspect
import io
import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Set
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from . import _arrays, _core, _pack
from ._arguments import AnyPath, choice, expanded

# What a user may ask for, and the Writer's type for it.
_KINDS = {
    "class": "class",
    "number": "bool",  # The narrowest, which any number widens.
    "text": "text",
    "json": "json",
    "bytes": "bytes",
    "array": "npy",
    "picture": "picture",
    "mask": "mask",
    "objects": "objects",
}
_DEEP_MODES = ("I", "F")  # How Pillow's modes of more than 8 bits begin.
_BOXES = {"boxes", "bboxes", "bbox"}
_TELLING_KEYS = _BOXES | {"image", "mask"}
_PLAIN_TYPES = {int, str, bytes}  # Under any other key these need no closer look.
_VISIBLE = 2  # Of a keypoint, as in COCO.

_Form = tuple[str, Any]
_Values = list[tuple[str, str, Any]]


def write(
    dest: AnyPath,
    splits: Mapping[str, Iterable[Any]],
    *,
    kinds: Mapping[str, str] | None = None,
    resume: bool = False,
    **options: Any,
) -> _pack.PackResult:
    """Packs an iterable for each split, of pairs (image, label) or of dicts, with `pack`'s options.

    "image" is a picture: a file's bytes or path, a Pillow image, or a uint8 array (H, W, C) or tensor
    (C, H, W). "label" is a class (an int or a name), a number or vector, a mask (a Pillow image), or a dict
    of "boxes" and "labels". Of other keys, a Pillow image is a picture, or a mask if the key is "mask" or
    ends in "_mask"; an array is an array, and a string is text. `kinds={"label": "text"}` overrides.
    `label_field` gives "label" another key, and `classes` may be a list.

    With `distributed=True` or `task=(index, count)`, each task gives its own samples. None waits for another:
    the last to finish publishes the pack. After a kill, `resume=True` says that the samples are the same as
    before, and keeps the tasks that had finished. Without it, a task that finds such work raises.
    """
    if not isinstance(splits, Mapping):
        raise _core.UsageError('write takes a dict of splits, such as {"train": samples}')
    for split, samples in splits.items():
        if not isinstance(split, str) or isinstance(samples, Mapping | str):
            raise _core.UsageError(f"the split {split!r} needs a name, and an iterable of samples")
    kinds = dict(kinds or {})
    types = {name: choice("a kind", kind, _KINDS) for name, kind in kinds.items()}
    is_file = isinstance(options.get("classes"), str | os.PathLike | None)
    classes = [] if is_file else _class_names(options.pop("classes"))
    label = options.get("label_field") or "label"
    given = inspect.signature(_pack.pack).bind("", dest, **options)
    given.apply_defaults()
    native = _pack.native_options(given.arguments)
    progress = bool(given.arguments["progress"])
    is_alone = native["task"] is None or native["task"][1] == 1
    writer = _core.Writer(expanded(dest), native, classes, types, resume)
    try:
        for split, values in _samples(splits, kinds, label, is_alone):
            if not writer.add(split, values, progress):
                break
        return _pack.to_result(writer.finish(progress), progress)
    finally:
        del writer  # A traceback would keep its files.


def _samples(
    splits: Mapping[str, Iterable[Any]], kinds: Mapping[str, str], label: str, is_alone: bool
) -> Iterator[tuple[str, _Values]]:
    for split, samples in splits.items():
        number = -1
        for number, sample in enumerate(samples):
            try:
                values = _values(sample, kinds, label)
            except (TypeError, ValueError, OverflowError, OSError) as error:
                raise _core.UsageError(f"sample {number} of {split}: {error}") from error
            yield split, values
        if number < 0 and is_alone:
            raise _core.UsageError(f"the split {split} has no sample; is its generator used up?")


def _class_names(classes: Any) -> list[str]:
    if isinstance(classes, Mapping | Set) or not isinstance(classes, Iterable):
        raise _core.UsageError("classes must be a file, or a list of names in the order of their numbers")
    names = _plain("classes", list(classes))
    if any(isinstance(name, int | float) and name != number for number, name in enumerate(names)):
        raise _core.UsageError(
            "classes lists numbers, but an integer label keeps its own; to number them anew, give classes "
            "and labels as strings"
        )
    return list(map(str, names))


def _values(sample: Any, kinds: Mapping[str, str], label: str) -> _Values:
    if type(sample) is not dict and isinstance(sample, tuple | list) and len(sample) == 2:
        sample = {"image": sample[0], "label": sample[1]}
    if type(sample) is not dict and not isinstance(sample, Mapping):
        raise TypeError(f"expected a pair (image, label) or a dict, not {type(sample).__name__}")
    named = {str(key): value for key, value in sample.items()}
    return [(key, *_form(key, value, kinds.get(key), key == label)) for key, value in named.items()]


def _form(key: str, value: Any, kind: str | None, is_label: bool) -> _Form:
    """By the value's type. The Writer says what a string or a picture means under its key."""
    if value is None:
        return "none", None
    if kind is None and key not in _TELLING_KEYS and type(value) in _PLAIN_TYPES:
        return _plain_form(key, value)
    if kind is None and key == "image" and type(value) is bytes:
        return "picture", value
    is_pillow = isinstance(value, PIL.Image.Image)
    if kind is None and key in _BOXES:
        raise TypeError(
            f'{key} would not follow the picture; give "objects": {{"boxes": ..., "labels": ...}}, or keep '
            f'them as they are with kinds={{"{key}": "array"}}'
        )
    if kind == "mask" or (kind is None and key == "mask" and _holds_mask(value)):
        return "mask", _file(value, _mask_image)
    if kind == "picture" or (kind is None and (key == "image" or is_pillow)):
        return "picture", _file(value, _picture_image)
    if kind == "json":
        return _json(key, value)
    is_array = is_pillow or _arrays.is_tensor(value) or isinstance(value, np.ndarray | np.generic)
    if kind == "array" or is_array:
        array = _numpy(value)
        if array.dtype.kind in "OSU":
            return _form(key, array.tolist(), None if kind == "array" else kind, is_label)
        if kind == "array" or array.ndim > 1 or (array.ndim == 1 and not is_label and kind != "number"):
            return "npy", _npy(array)
        return _vector(array) if array.ndim == 1 else _form(key, array.item(), kind, is_label)
    if isinstance(value, Mapping) and _BOXES & set(value):
        return "objects", _objects(key, value)
    return ("none", None) if is_label and value != value else _plain_form(key, value)  # That is a NaN.


def _holds_mask(value: Any) -> bool:
    """Whether it is a file, or a plane of whole numbers."""
    if not (_arrays.is_tensor(value) or isinstance(value, np.ndarray)):
        return isinstance(value, str | bytes | os.PathLike)
    return bool(value.ndim > 1 and _numpy(value).dtype.kind in "biu")


def _plain_form(key: str, value: Any) -> _Form:
    if isinstance(value, bool):
        return "bool", value
    if isinstance(value, int):
        if not -(2**63) <= value < 2**63:
            raise OverflowError(f"{key} is too large for 64 bits")
        return "int", int(value)
    if isinstance(value, float):
        return "float", value
    if isinstance(value, str):
        return "text", value.encode(errors="surrogateescape")
    if isinstance(value, bytes | bytearray | memoryview):
        return "bytes", bytes(value)
    if isinstance(value, list | tuple) and all(isinstance(item, int | float | np.number) for item in value):
        array = np.array(value)
        with np.errstate(over="ignore"):
            is_float32 = array.dtype.kind == "f" and np.array_equal(
                array, array.astype(np.float32), equal_nan=True
            )
        if array.dtype.kind in "bif":
            return _vector(array.astype(np.float32) if is_float32 else array)
    return _json(key, value)


def _vector(array: Any) -> _Form:
    if array.dtype.kind == "b":
        return "bool[]", array.tolist()
    if array.dtype.kind in "iu":
        np.int64(int(array.max(initial=0)))  # It raises if a number is too large.
        return "int64[]", array
    if array.dtype.kind != "f":
        raise TypeError(f"a vector needs real numbers, not {array.dtype}")
    return ("float64[]" if array.itemsize > 4 else "float32[]"), array


def _numpy(value: Any) -> Any:
    if not _arrays.is_tensor(value):
        return np.asarray(value)
    # NumPy has no bfloat16, and float32 holds each of its values.
    return (value.float() if _arrays.dtype_name(value.dtype) == "bfloat16" else value).detach().cpu().numpy()


def _npy(array: Any) -> bytes:
    content = io.BytesIO()
    np.save(content, array.astype(array.dtype.newbyteorder("="), order="C", copy=False), allow_pickle=False)
    return content.getvalue()


def _objects(name: str, label: Mapping[str, Any]) -> tuple[dict[str, Any], list[str], list[str] | None]:
    """The lists, the keys of those with further integers, and the classes' names if it has those."""
    rest = dict(label)
    if "boxes" not in rest or not rest.keys() & {"labels", "label"}:
        raise TypeError(
            f'objects need "boxes", as corners, and "labels"; kinds={{"{name}": "json"}} keeps any dict'
        )
    classes = _plain(name, rest.pop("labels" if "labels" in rest else "label"))
    names = classes if isinstance(classes, list) and any(isinstance(each, str) for each in classes) else None
    lists: dict[str, Any] = {"boxes": _corners(rest.pop("boxes"))}
    if "masks" in rest and len(masks := _numpy(rest.pop("masks"))):
        if masks.ndim != 3 or not np.array_equal(masks, masks.astype(bool) * masks.max()):
            raise TypeError("the objects' masks must be (N, H, W), with 0 and 1")
        lists["masks"] = (masks != 0).astype(np.uint8)
    if "keypoints" in rest and (points := _numpy(rest.pop("keypoints")).astype(float)).size:
        if points.ndim != 3 or points.shape[2] not in (2, 3):
            raise TypeError("each object's keypoints must be rows of x, y or of x, y, visibility")
        visibility = np.full((*points.shape[:2], 3 - points.shape[2]), _VISIBLE)
        lists["keypoints"] = np.dstack([points, visibility]).tolist()
    rest = _plain(name, rest)
    lists["polygons"] = [np.array(each, float).reshape(-1, 2).tolist() for each in rest.pop("polygons", [])]
    lists["polygon_parts"] = [list(map(int, each)) for each in rest.pop("polygon_parts", [])]
    lists["area"] = list(map(float, rest.pop("area", [])))
    if (image_id := rest.pop("image_id", None)) is not None:
        [image_id] = image_id if isinstance(image_id, list) else [image_id]
        lists["image_id"] = image_id if isinstance(image_id, str) else int(np.int64(image_id))
    for key, values in [*rest.items(), ("labels", [] if names else classes)]:
        if not isinstance(values, list) or any(
            not isinstance(each, int | float) or each % 1 for each in values
        ):
            raise TypeError(
                f"the objects' {key} must be a whole number each; give it a key of the sample instead"
            )
        lists[key] = np.array(list(map(int, values)), np.int64).tolist()
    return lists, list(rest), names


def _corners(boxes: Any) -> Any:
    """torchvision's BoundingBoxes say if they are something else."""
    form = getattr(getattr(boxes, "format", None), "name", "XYXY")
    rows = np.array(_plain("boxes", boxes), float)
    if rows.size and (rows.shape[1:] != (4,) or form not in ("XYXY", "XYWH", "CXCYWH")):
        raise TypeError("each box must be x1, y1, x2, y2")
    rows = rows.reshape(-1, 4)
    if form == "CXCYWH":
        rows[:, :2] -= rows[:, 2:] / 2
    if form != "XYXY":
        rows[:, 2:] += rows[:, :2]
    return rows.tolist()


def _json(key: str, value: Any) -> _Form:
    return "json", json.dumps(_plain(key, value), allow_nan=False).encode()


def _plain(key: str, value: Any) -> Any:
    """As JSON can hold it, with NaN as null."""
    if _arrays.is_tensor(value) or isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {name: _plain(key, item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(key, item) for item in value]
    if not isinstance(value, str | int | float | None):
        raise TypeError(f"{key} holds {type(value).__name__}, which cannot be stored")
    return None if isinstance(value, float) and math.isnan(value) else value


def _file(value: Any, to_pillow: Any) -> bytes:
    """A file's own bytes, or else a PNG, or a TIFF where `to_pillow` gives an array."""
    if isinstance(value, Mapping):  # As Hugging Face's datasets hold a picture that is not decoded.
        value = value.get("bytes") or value.get("path")
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if isinstance(value, str | os.PathLike):
        return Path(value).read_bytes()
    picture = to_pillow(value)
    if isinstance(picture, np.ndarray):
        return _core.as_tiff(picture)
    content = io.BytesIO()
    picture.save(content, "PNG", compress_level=1)
    return content.getvalue()


def _picture_image(image: Any) -> PIL.Image.Image | np.ndarray[Any, Any]:
    if isinstance(image, PIL.Image.Image) and image.mode.startswith(_DEEP_MODES):
        image = np.asarray(image)
    if _arrays.is_tensor(image) or isinstance(image, np.ndarray):
        pixels = _arrays.to_interleaved(image if image.ndim == 3 else np.asarray(image))
        if pixels.ndim != 3 or pixels.shape[2] > 1024 or pixels.dtype.kind not in "iuf":
            raise TypeError(
                "an image is numbers of shape (H, W) or (H, W, C) with up to 1,024 bands, not "
                f'{pixels.dtype} of {pixels.shape}; kinds= can keep them as an "array"'
            )
        if pixels.dtype != np.uint8 or pixels.shape[2] not in (1, 3, 4):
            stored: np.ndarray[Any, Any] = pixels.astype(
                pixels.dtype.name if pixels.dtype.name in ("uint8", "uint16", "int16") else "float32"
            )
            if pixels.dtype.kind != "f" and not np.array_equal(stored, pixels):
                raise TypeError(
                    'a picture keeps whole numbers up to 2**24; kinds= can call it a "mask" or an "array"'
                )
            return stored
        return _arrays.to_pillow(pixels)
    if not isinstance(image, PIL.Image.Image):
        raise TypeError(f"{type(image).__name__} is no image")
    return image.convert("RGB") if image.mode in ("CMYK", "YCbCr") else image


def _mask_image(mask: Any) -> PIL.Image.Image | np.ndarray[Any, Any]:
    if isinstance(mask, PIL.Image.Image) and mask.mode in ("L", "P", "RGB"):
        return mask
    numbers = _numpy(mask)
    if numbers.ndim == 3 and 1 in (numbers.shape[0], numbers.shape[2]):
        numbers = numbers[0] if numbers.shape[0] == 1 else numbers[..., 0]
    # Pillow's True is 255.
    with np.errstate(invalid="ignore"):
        whole: np.ndarray[Any, Any] = (numbers != 0 if numbers.dtype == bool else numbers).astype(np.int32)
    if numbers.ndim != 2 or not np.array_equal(whole, numbers):
        raise TypeError("a mask is (H, W) whole numbers of up to 32 bits; kinds= can call it an 'array'")
    small = whole.astype(np.uint8)
    if not np.array_equal(small, whole):
        return whole
    return PIL.Image.fromarray(small)
