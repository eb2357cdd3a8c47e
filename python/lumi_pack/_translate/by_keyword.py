"""Runs a part of Albumentations in Python, with a sample's fields as its keywords."""

import copy
import random
import sys
from typing import Any

import numpy as np
import PIL.Image

from .. import _arrays
from .._core import UsageError
from .._fields import Fields
from .._kinds import (
    POLYGON_KEYS,
    Kind,
    Masks,
    Objects,
    Pictures,
    Size,
    height_axis,
    in_form_of,
    is_deep,
    size_of,
)
from ..transforms._step import draw_seed
from . import areas, parts
from .parts import Part, theirs

_LEAST_SIDE = 0.01  # In pixels. Albumentations raises for a box without area.
_LEAST_AREA = 1e-5  # It keeps a box that a crop has left out as a line, which a rotation makes a box again.
_JUST_INSIDE = 1 - 1e-6  # It also raises for a point on the right or lower edge.
_PARAMS = {"bboxes": ("Bbox", "pascal_voc"), "keypoints": ("Keypoint", "xy")}
_PLAIN_MIRRORS = ("HorizontalFlip", "Transpose", "VerticalFlip")


class ByKeyword:
    """A Stage. If the sample has several pictures, it takes and returns a list of them."""

    def __init__(self, part: Part, fields: Fields, use_torch: bool) -> None:
        self._part, self._fields, self._use_torch = part, fields, use_torch
        self._picture_keys, self._keys = parts.keywords(part, fields)
        self._targets = parts.targets_of(part)
        self._moves = not parts.leaves_places(part.step, trusting=True)
        self._transposes = parts.transposes_masks(part.step)
        objects = [place for place in fields.moving if isinstance(fields.kinds[place], Objects)]
        if len(objects) > 1:
            raise UsageError(f"{part.__name__} moves only one field of objects")
        self._objects = objects[0] if objects else None
        step = part.step
        # Left and right keypoints change places in a mirror, so it must be known whether that has run.
        self._mirror_chance = None
        if parts.swaps_sides(fields) and (mirrors := parts.mirrors_in(step)):
            if parts.name_of(step) not in _PLAIN_MIRRORS:
                raise UsageError(
                    f"{type(mirrors[0]).__name__} would mirror the picture here, and leave left keypoints "
                    "on the right. Use a HorizontalFlip or VerticalFlip, directly in a Compose with p=1"
                )
            self._mirror_chance, step = step.p, copy.copy(step)
            step.p = 1
        choices: list[tuple[str, ...]] = [("bboxes",), ("bboxes", "keypoints")] if objects else [()]
        self._composes = {keys: _compose_for(step, part, keys) for keys in choices}

    def __call__(self, image: Any, values: list[Any]) -> tuple[Any, list[Any]]:
        kinds, several = self._fields.kinds, len(self._picture_keys) > 1
        pictures = list(map(_as_array, image if several else [image]))
        size, values = pictures[0].shape[:2], list(values)
        data = dict(zip(self._picture_keys, pictures, strict=True))
        dense = {}
        for place in self._fields.moving:
            if place != self._objects and kinds[place].follows(values[place], size):
                if place not in self._keys:
                    raise parts.no_keyword(kinds[place].field.name, "mask")
                dense[place] = _Dense(kinds[place], values[place], size, self._transposes)
                data[self._keys[place]] = dense[place].array
        if self._objects is not None:
            data |= _objects_in(values[self._objects], size)
        compose = self._composes[tuple(key for key in _PARAMS if key in data)]

        # Its own generators would repeat their draws in every worker and epoch. Old versions have none.
        seed = draw_seed(self._use_torch)
        generator = random.Random(seed)
        if hasattr(compose, "set_random_state"):
            compose.set_random_state(np.random.default_rng(seed), generator)
        if self._mirror_chance is None or generator.random() < self._mirror_chance:
            data = compose(**data)
            swapped = self._mirror_chance is not None
        else:
            swapped = False

        pictures = [data[key] for key in self._picture_keys]
        size = size_of(pictures[0]) or size
        for place, each in dense.items():
            key = self._keys[place]
            is_image = self._targets.get(key) == "image"
            values[place] = each.restored(data[key], size, is_image, self._part.keeps_masks, self._use_torch)
        if self._objects is not None:
            label = _objects_out(kinds[self._objects].field, values[self._objects], data, size, self._moves)
            if swapped and "keypoints" in label:
                label["keypoints"] = label["keypoints"][:, kinds[self._objects].field.flip_idx]
            values[self._objects] = _arrays.to_output(label, self._use_torch)
        return pictures if several else pictures[0], values


def seeded_here(step: Any) -> list[Any]:
    """The generators that ByKeyword replaces for each sample, so that nobody else need seed them."""
    if not isinstance(step, Part):
        return []
    held = parts.steps_in(step.step if step.compose is None else step.compose)
    return [
        generator
        for each in held
        if hasattr(each, "set_random_state")
        for generator in (each.random_generator.bit_generator, each.py_random)
    ]


def _compose_for(step: Any, part: Part, keys: tuple[str, ...]) -> Any:
    """A Compose that runs only `step`. Under `keys` it takes corners and points, by the user's rules."""
    if part.compose is None:
        compose = theirs("Compose")([], additional_targets=parts.targets_of(part))
    else:
        compose = copy.copy(part.compose)
        compose.main_compose = True  # Albumentations clears this once it is put in another Compose.
        compose.is_check_shapes = part.is_first and getattr(compose, "is_check_shapes", False)
    if step is not part.compose:
        compose.transforms = [step]
    if not keys:
        compose.processors = {}
        return compose
    core, given = sys.modules["albumentations.core.composition"], compose.processors
    compose.processors = {}
    for key in keys:
        kind, form = _PARAMS[key]
        params = copy.copy(given[key].params) if key in given else theirs(f"{kind}Params")(form)
        params.format, params.label_fields = form, None
        if key == "bboxes":
            params.min_area = max(params.min_area, _LEAST_AREA)
        compose.processors[key] = (core.BboxProcessor if key == "bboxes" else core.KeypointsProcessor)(params)
    checks = tuple(each for each in compose.processors.values() if each.params.check_each_transform)
    compose._available_keys = {*getattr(compose, "_available_keys", ()), *compose.processors}
    return _with_checks(compose, checks)


def _with_checks(step: Any, checks: tuple[Any, ...]) -> Any:
    """A copy in which whatever holds steps filters boxes and keypoints by these processors."""
    if not isinstance(step, theirs("BaseCompose")):
        return step
    step = copy.copy(step)
    step.check_each_transform = step._check_each_transform = checks  # In versions 2.0 and 1.4.
    step.transforms = [_with_checks(each, checks) for each in step.transforms]
    return step


def _as_array(picture: Any) -> Any:
    """(H, W, C), or (H, W) if it is grey."""
    if type(picture) is np.ndarray:
        return picture
    if isinstance(picture, PIL.Image.Image):
        return np.array(picture)
    return _arrays.without_lone_channel(np.ascontiguousarray(_arrays.to_interleaved(picture)))


class _Dense:
    """A mask, picture or array with its height and width first, and at most one more axis."""

    def __init__(self, kind: Kind, value: Any, size: Size, transposes: bool) -> None:
        """With `transposes`, the user has asked ToTensorV2 to put the channels of masks first."""
        self._kind, self._value, self._transposes = kind, value, transposes
        # A mask that an earlier step has made an array goes on as it would in one Compose.
        self._is_remade = isinstance(kind, Masks) and type(value) is np.ndarray
        if self._is_remade:
            self.array = value
            return
        array = np.asarray(value).copy()
        axis = 0 if isinstance(value, PIL.Image.Image) else height_axis(array.shape, size)
        self._axes = (-2, -1) if axis is None else (axis, axis + 1)
        array = np.moveaxis(array, self._axes, (0, 1))
        self._others = array.shape[2:]
        self.array = np.ascontiguousarray(_arrays.without_lone_channel(array.reshape(*array.shape[:2], -1)))

    def restored(self, result: Any, size: Size, is_image: bool, keeps: bool, use_torch: bool) -> Any:
        """In the form that it had, if it was only moved. With `keeps`, it becomes no Pillow image again."""
        if self._is_remade:
            return result
        array = np.asarray(result)
        if _arrays.is_tensor(result) and array.ndim == 3 and (is_image or array.shape[:2] != size):
            array = array.transpose(1, 2, 0)  # ToTensorV2 has put the channels first.
        has_shape = array.shape[2:] == self.array.shape[2:] or array.shape[2:] == self._others
        only_moved = has_shape and array.dtype == self.array.dtype
        if isinstance(self._kind, Masks):
            if keeps or not only_moved:
                return result
        elif isinstance(self._kind, Pictures) and (keeps or not only_moved or is_deep(self._kind.field)):
            return _arrays.to_output(np.atleast_3d(array).transpose(2, 0, 1).copy(), use_torch)
        elif not has_shape:
            return result
        is_transposed = self._transposes and _arrays.is_tensor(result) and self._kind.noun == "array"
        axes = (-2, -1) if is_transposed else self._axes
        array = np.moveaxis(array.reshape(*array.shape[:2], *self._others), (0, 1), axes)
        return in_form_of(self._value, np.ascontiguousarray(array))


def _objects_in(label: dict[str, Any], size: Size) -> dict[str, Any]:
    """Each row ends in its own number, which tells afterwards what was kept."""
    height, width = size
    Objects.require_corners(label, "Albumentations")
    boxes = np.asarray(label["boxes"]).clip(0, [width, height, width, height])
    rows = np.column_stack([boxes, np.asarray(label["labels"]), np.arange(len(boxes))])
    data = {"bboxes": rows[(boxes[:, 2:] - boxes[:, :2] >= _LEAST_SIDE).all(axis=1)].tolist()}
    if "keypoints" in label:
        points = np.asarray(label["keypoints"]).reshape(-1, 3)
        places = np.minimum(points[:, :2], [width * _JUST_INSIDE, height * _JUST_INSIDE])
        rows = np.column_stack([places, np.arange(len(points))])
        data["keypoints"] = rows[(points[:, 2] > 0) & _inside(points, size)].tolist()
    if len(label.get("masks", ())):
        # The last one is empty, so whatever it holds afterwards is a fill.
        data["masks"] = [*np.asarray(label["masks"]), np.zeros(size, np.uint8)]
    return data


def _objects_out(
    field: Any, label: dict[str, Any], data: dict[str, Any], size: Size, moved: bool
) -> dict[str, Any]:
    """Albumentations cannot move polygons, so they are left out if the picture has moved."""
    before, count = np.asarray(label["boxes"]), len(label["boxes"])
    rows = np.array(data["bboxes"], np.float32).reshape(-1, 6)
    kept = rows[:, 5].round().astype(np.int64)
    result = {key: value for key, value in label.items() if not (moved and key in POLYGON_KEYS)}
    if "keypoints" in label:
        old = np.asarray(label["keypoints"])
        points = np.array(data["keypoints"], np.float32).reshape(-1, 3)
        points = points[_inside(points, size)]
        numbers = points[:, 2].round().astype(np.int64)
        _require_no_copies(numbers, "keypoints")
        _require_no_copies(kept, "keypoints")
        new = np.zeros((old.size // 3, 3), old.dtype)
        new[numbers] = np.column_stack([points[:, :2], old.reshape(-1, 3)[numbers, 2]])
        result["keypoints"] = new.reshape(old.shape)
    if "masks" in label:
        _require_no_copies(kept, "masks")
        planes = list(map(np.asarray, data.get("masks", [])))
        is_real = planes.pop() == 0 if planes else None
        result["masks"] = np.stack(planes) * is_real if planes else np.zeros((0, *size), np.uint8)
    result = Objects.only(field, result, kept.tolist(), count)
    result["boxes"] = np.ascontiguousarray(rows[:, :4])
    if "area" in result:
        shares = _areas(result["boxes"]) / _areas(before[kept])
        if moved and "masks" in label:
            shares = areas.by_masks(np.asarray(label["masks"])[kept], result["masks"], shares)
        result["area"] = np.asarray(result["area"]) * shares
    return result


def _require_no_copies(numbers: Any, what: str) -> None:
    if len(set(numbers.tolist())) < len(numbers):
        raise UsageError(
            f"a mirrored border has made copies of an object, whose {what} cannot be told apart; give the "
            "steps border_mode=cv2.BORDER_CONSTANT"
        )


def _inside(points: Any, size: Size) -> Any:
    return ((points[:, :2] >= 0) & (points[:, :2] <= size[::-1])).all(axis=1)


def _areas(boxes: Any) -> Any:
    return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
