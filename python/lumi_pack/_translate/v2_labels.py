"""Hands a sample's labels to torchvision's v2 steps, which know masks and boxes only by their types."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import PIL.Image

from .. import _arrays
from .._arrays import tv_tensors
from .._core import UsageError
from .._kinds import Kind, Objects, height_axis, in_form_of, size_of
from ..transforms._step import describe, torchvision_name
from . import areas
from .from_torchvision import is_v2

Label = dict[str, Any]

FLIPS = {"RandomHorizontalFlip", "RandomVerticalFlip"}
# These neither cut nor turn an object.
_KEEP_SHAPES = {
    *("Pad", "RandomResize", "RandomShortestSize", "RandomZoomOut", "Resize"),
    *("SanitizeBoundingBoxes", "ScaleJitter"),
}
# These keys of a label, and its field's `object_keys`, are kept from the steps.
_NUMBERS = ("polygon_parts", "image_id", "area")


class Planes:
    """A mask, picture or array as v2's Mask, which has the height and width last."""

    def __init__(self, value: Any, picture: Any) -> None:
        self._value, self._array = value, np.asarray(value)
        axis = height_axis(self._array.shape, size_of(picture))
        self._axes = (-2, -1) if axis is None else (axis, axis + 1)
        self.mask = tv_tensors().Mask(np.moveaxis(self._array, self._axes, (-2, -1)).copy())

    def restored(self, moved: Any) -> Any:
        """If v2 has only moved it, it gets its old form back."""
        same_type = _arrays.is_tensor(moved) and _arrays.dtype_name(moved.dtype) == self._array.dtype.name
        if not same_type or moved.ndim != self._array.ndim:
            return moved
        return in_form_of(self._value, np.ascontiguousarray(np.moveaxis(moved.numpy(), (-2, -1), self._axes)))


def unused_fill(parts: list[Any]) -> int | None:
    """A level with which none of these steps pads. None if none pads, or one has its own fill for masks."""
    fills = [getattr(part, "fill", 0) for part in parts if _pads(part)]
    if not fills or any(isinstance(fill, dict) for fill in fills):
        return None
    used = {level for fill in fills for level in np.ravel(fill)}
    return next(level for level in range(1, 256) if level not in used)


def _pads(step: Any) -> bool:
    return hasattr(step, "fill") or torchvision_name(step) == "CenterCrop"


def run(
    step: Any, kinds: list[Kind], unused: int | None, image: Any, values: list[Any]
) -> tuple[Any, list[Any]]:
    """Runs a v2 step on a picture and the values that follow it.

    v2 would pad those with the picture's fill, which may be a class. So beside each goes a plane of the level
    `unused`, which afterwards shows where the padding is.
    """
    values = list(values)
    places = [place for place, kind in enumerate(kinds) if kind.follows(values[place], size_of(image))]
    objects = next((place for place in places if isinstance(kinds[place], Objects)), None)
    # This step moves nothing, and would take the rows of a mask for objects.
    moves = torchvision_name(step) != "SanitizeBoundingBoxes"
    planes = {place: Planes(values[place], image) for place in places if place != objects and moves}
    masks = [each.mask for each in planes.values()]
    has_instances = objects is not None and "masks" in values[objects]
    if unused is not None:
        sizes = [mask.shape[-2:] for mask in masks] + [canvas(image)] * has_instances
        masks += [tv_tensors().Mask(np.full(size, unused, np.float32)) for size in sizes]
    if objects is not None and torchvision_name(step) in FLIPS:
        image, values[objects], masks = _flipped(step, kinds[objects].field, image, values[objects], masks)
    elif objects is not None:
        image, values[objects], masks = _with_objects(
            step, kinds[objects].field, image, values[objects], masks
        )
    else:
        image, *masks = step(image, *masks) if masks else [step(image)]
    padded = [(each != each.new_tensor(unused)).numpy() for each in masks[len(planes) :]]
    for number, (place, each) in enumerate(planes.items()):
        mask = _filled(masks[number], padded[number], kinds[place].fill) if padded else masks[number]
        values[place] = each.restored(mask)
    if objects is not None and has_instances and padded:
        values[objects]["masks"] = _filled(values[objects]["masks"], padded[-1], 0)
    return image, values


def _filled(planes: Any, where: Any, fill: int) -> Any:
    """Through NumPy, since torch cannot fill uint16. A type that cannot hold `fill` gets 0."""
    planes = planes.clone()
    array = planes.numpy()
    array[..., where] = fill if np.can_cast(np.min_scalar_type(fill), array.dtype) else 0
    return planes


@contextlib.contextmanager
def marked(part: Any, mark: Callable[[Any], Any]) -> Iterator[None]:
    """While a user's step runs, a v2 step that gets `part` of a label beside a picture gets `mark(picture)`.

    It would take a Pillow mask for a photo, and leave plain boxes where they are.
    """

    def before_call(module: Any, inputs: tuple[Any, ...]) -> Any:
        if not is_v2(module):
            return None
        leaves = _arrays.leaves_of(inputs)
        pictures = [leaf for leaf in leaves if leaf is not part and _is_picture(leaf)]
        if not pictures or not any(leaf is part for leaf in leaves):
            return None
        typed = mark(pictures[0])
        return _arrays.map_leaves(lambda leaf: typed if leaf is part else leaf, inputs)

    if "torchvision.transforms.v2" not in sys.modules or isinstance(part, tv_tensors().TVTensor):
        yield
        return
    with sys.modules["torch.nn.modules.module"].register_module_forward_pre_hook(before_call):
        yield


def _is_picture(leaf: Any) -> bool:
    return isinstance(leaf, PIL.Image.Image) or (_arrays.is_tensor(leaf) and leaf.ndim == 3)


def canvas(image: Any) -> tuple[int, int]:
    if isinstance(image, PIL.Image.Image):
        return image.height, image.width
    return image.shape[-2], image.shape[-1]


def _with_objects(
    step: Any, field: Any, image: Any, label: Label, masks: list[Any]
) -> tuple[Any, Label, Any]:
    import torch

    types = tv_tensors()
    label, size = Objects.in_step(label), canvas(image)
    given = _arrays.to_output(label, use_torch=True)
    if not isinstance(given["boxes"], types.BoundingBoxes):
        given["boxes"] = types.BoundingBoxes(given["boxes"], format="XYXY", canvas_size=canvas(image))
    polygons, keypoints = given.pop("polygons", None), given.pop("keypoints", None)
    aside = {key: given.pop(key) for key in (*_NUMBERS, *field.object_keys) if key in given}

    if "masks" in given:
        given["masks"] = types.Mask(given["masks"])
    before = _box_areas(given["boxes"])

    # All points travel as one tv_tensor, which is far quicker than one for each outline.
    points = [*(polygons or []), *([] if keypoints is None else [keypoints[..., :2].reshape(-1, 2)])]
    counts = [len(part) for part in points]
    # torchvision flips points as pixel numbers, and boxes as the edges of pixels, which is what these are.
    shift = 0.5 if torchvision_name(step) in FLIPS else 0
    if sum(counts) and hasattr(types, "KeyPoints"):
        given["points"] = types.KeyPoints(torch.cat(points) - shift, canvas_size=canvas(image))
    # This step drops boxes and labels only, so numbers in place of the labels tell which it kept.
    labels = given["labels"]
    if drops := torchvision_name(step) == "SanitizeBoundingBoxes":
        given["labels"] = torch.arange(len(labels))
        if "masks" in given:
            aside["masks"] = given.pop("masks")

    image, moved, *masks = step(image, given, *masks)

    kept = moved["labels"].tolist() if drops else list(range(len(labels)))
    if drops:
        moved["labels"] = labels[kept]
    if len(moved["boxes"]) != len(kept):
        raise UsageError(f"{describe(step)} dropped boxes, and not the rest of their objects")
    if "area" in aside and len(aside["area"]) != len(labels):  # A step of the user's has not minded it.
        aside["area"] = before

    def of_kept(values: Any) -> Any:
        """If a step of the user's has dropped objects and left these, nobody knows which they belong to."""
        if len(values) != len(labels):
            return values
        return [values[index] for index in kept] if isinstance(values, list) else values[kept]

    for key, values in aside.items():
        moved[key] = values if key == "image_id" else of_kept(values)
    if "points" in moved:
        points = list((moved.pop("points").as_subclass(torch.Tensor) + shift).split(counts))
    if polygons is not None:
        moved["polygons"] = of_kept(points[: len(polygons)])
    if keypoints is not None:
        moved["keypoints"] = of_kept(_placed(keypoints, points[-1], canvas(image)))
    if "masks" in moved:
        moved["masks"] = unfilled(moved["masks"].as_subclass(torch.Tensor), label["masks"])
    after = _box_areas(moved["boxes"])
    shares = (after / before[kept]).numpy()
    if not (torchvision_name(step) in _KEEP_SHAPES or torch.equal(after, before)):
        if len(moved.get("polygons", ())) == len(moved.get("polygon_parts", labels)) == len(labels) > 0:
            cut = areas.outlines_within(moved, canvas(image))
            shares = areas.grown(areas.outlines_within(label, size)["area"], cut.pop("area"), shares)
            moved |= _arrays.to_output(cut, use_torch=True)
        elif len(moved.get("masks", ())) == len(labels) > 0:
            shares = areas.by_masks(label["masks"], moved["masks"], shares)
    if "area" in moved:
        moved["area"] = moved["area"] * torch.from_numpy(shares)
    if not (after > 0).all():
        boxes = moved["boxes"]
        moved = Objects.only(field, moved, after.nonzero()[:, 0].tolist(), len(after))
        moved["boxes"] = types.wrap(moved["boxes"], like=boxes)
    return image, moved, masks


def unfilled(masks: Any, before: Any) -> Any:
    """v2 gives instance masks the picture's fill, which would count as a part of every object."""
    return masks.masked_fill(masks > max(before.max().item(), 1), 0) if len(before) else masks


def _box_areas(boxes: Any) -> Any:
    import torch

    plain = boxes.as_subclass(torch.Tensor)
    sides = plain[:, 2:] - plain[:, :2] if boxes.format.name == "XYXY" else plain[:, 2:]
    return sides.clamp(min=0).prod(dim=1)


def _flipped(step: Any, field: Any, image: Any, label: Label, masks: list[Any]) -> tuple[Any, Label, Any]:
    """Either mirror turns a left hand into a right one, which torchvision does not know."""
    import torch

    if torch.rand(1) >= step.p:
        return image, label, masks
    image, label, masks = _with_objects(type(step)(1), field, image, label, masks)
    if field.flip_idx and "keypoints" in label:
        label["keypoints"] = label["keypoints"][:, field.flip_idx]
    return image, label, masks


def _placed(keypoints: Any, places: Any, size: tuple[int, int]) -> Any:
    """The keypoints at their new places. One that was absent, or has left the picture, is all zeros."""
    result = keypoints.clone()
    result[..., :2] = places.reshape(*keypoints.shape[:2], 2)
    x, y, visibility = result.unbind(-1)
    result[(visibility == 0) | (x < 0) | (y < 0) | (x > size[1]) | (y > size[0])] = 0
    return result
