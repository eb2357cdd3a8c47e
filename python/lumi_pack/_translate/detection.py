"""Runs Python steps on a picture together with its boxes, polygons and keypoints, or its mask."""

import contextlib
import functools
import importlib
import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import PIL.Image

from .. import _arrays
from .._core import Schema, UsageError
from .._labels import mask_label, mask_of
from ..transforms._step import torchvision_name
from .from_torchvision import is_v2

Label = dict[str, Any]

_CONTAINERS = {"Compose", "RandomApply", "RandomChoice", "RandomOrder"}
# Keys of a label that no step changes, but for dropping objects.
_NUMBERS = ("polygon_parts", "annotation_ids", "iscrowd", "difficult", "truncated", "image_id")
_FLIPS = {"RandomHorizontalFlip", "RandomVerticalFlip"}
# torchvision's v1 steps that leave every pixel where it is.
_STILL = {
    "ColorJitter",
    "ConvertImageDtype",
    "GaussianBlur",
    "Grayscale",
    "Normalize",
    "PILToTensor",
    "RandomAdjustSharpness",
    "RandomAutocontrast",
    "RandomEqualize",
    "RandomErasing",
    "RandomGrayscale",
    "RandomInvert",
    "RandomPosterize",
    "RandomSolarize",
    "ToPILImage",
    "ToTensor",
}
# The v2 steps that do not move boxes with the picture.
_BLIND = {"AugMix", "AutoAugment", "FiveCrop", "Lambda", "RandAugment", "TenCrop", "TrivialAugmentWide"}


def describe(step: Any) -> str:
    return str(getattr(step, "__name__", type(step).__name__))


def tv_tensors() -> Any:
    try:
        return importlib.import_module("torchvision.tv_tensors")
    except ModuleNotFoundError as error:
        raise UsageError("torchvision's v2 steps need torchvision 0.16 or newer here") from error


def on_picture(step: Callable[[Any], Any]) -> Callable[[Any, Any], tuple[Any, Any]]:
    return lambda image, label: (step(image), label)


def stage(step: Any, schema: Schema) -> Callable[[Any, Label], tuple[Any, Label]]:
    """Wraps `step` to take a picture and its label, or refuses it."""
    parts = list(_parts(step))
    if all(is_v2(part) and torchvision_name(part) not in _BLIND for part in parts):
        if schema.masks:
            return functools.partial(_run_v2_on_mask, step)
        _check_points(parts, schema)
        if torchvision_name(step) in _FLIPS:
            return functools.partial(_run_flip, type(step)(1), step.p, schema.flip_idx)
        return functools.partial(_run_v2, step)
    if all(torchvision_name(part) in _STILL | _CONTAINERS for part in parts):
        return on_picture(step)
    if torchvision_name(step) is None and _takes_label(step):
        return functools.partial(_run_joint_on_mask if schema.masks else _run_joint, step)
    what = "mask" if schema.masks else "boxes"
    raise UsageError(
        f"{describe(step)} may move the picture and not its {what}. Use a step from lumi_pack.transforms or "
        f"torchvision.transforms.v2 that moves the {what}, or a function (image, label) -> (image, label)"
    )


def holds_flip(step: Any) -> bool:
    return torchvision_name(step) in _CONTAINERS and any(
        torchvision_name(part) in _FLIPS for part in _parts(step)
    )


def _parts(step: Any) -> Iterator[Any]:
    yield step
    if torchvision_name(step) in _CONTAINERS:
        for part in step.transforms:
            yield from _parts(part)


def _takes_label(step: Any) -> bool:
    """Whether it has a second parameter that is required, or is named as a label is."""
    try:
        _, second, *_ = inspect.signature(getattr(step, "forward", step)).parameters.values()
    except (TypeError, ValueError):
        return False
    required = second.kind <= second.POSITIONAL_OR_KEYWORD and second.default is second.empty
    return required or second.name in ("label", "target")


def _check_points(parts: list[Any], schema: Schema) -> None:
    names = {torchvision_name(part) for part in parts}
    has_points = schema.polygons or schema.keypoint_count
    if has_points and not hasattr(tv_tensors(), "KeyPoints") and not names <= _STILL | {"ToDtype", "ToImage"}:
        raise UsageError(
            f"{describe(parts[0])} needs torchvision 0.23 or newer to move polygons and keypoints"
        )


def _run_joint(step: Any, image: Any, label: Label) -> tuple[Any, Label]:
    def as_boxes(picture: Any) -> Any:
        if label.keys() & {"polygons", "keypoints"}:
            raise UsageError(
                f"{describe(step)} hands the label to a step of torchvision's v2, which would leave its "
                "polygons or keypoints behind. Put that step in the transform itself"
            )
        return tv_tensors().BoundingBoxes(boxes, format="XYXY", canvas_size=_canvas(picture))

    boxes = label["boxes"]
    with _marked_for_v2(boxes, as_boxes):
        result = step(image, label)
    if not (isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], dict)):
        raise UsageError(f"{describe(step)} must return the picture and its label")
    return result[0], result[1]


def _run_joint_on_mask(step: Any, image: Any, label: Label) -> tuple[Any, Label]:
    mask = mask_of(label)
    with _marked_for_v2(mask, lambda _: _tv_mask(label)) as marked:
        result = step(image, mask)
    if not (isinstance(result, tuple | list) and len(result) == 2):
        raise UsageError(f"{describe(step)} must return the picture and its mask")
    return result[0], _after_v2(label, result[1]) if marked else mask_label(result[1])


@contextlib.contextmanager
def _marked_for_v2(part: Any, mark: Callable[[Any], Any]) -> Iterator[list[Any]]:
    """While a user's step runs, a v2 step that gets `part` of a label beside a picture gets `mark(picture)`.

    v2 knows masks and boxes only by their types. It would take a Pillow mask for a photo, and leave plain
    boxes where they are. The list tells whether that happened.
    """
    marked: list[Any] = []

    def before_call(module: Any, inputs: tuple[Any, ...]) -> Any:
        if not is_v2(module):
            return None
        leaves = _arrays.leaves_of(inputs)
        pictures = [leaf for leaf in leaves if leaf is not part and _is_picture(leaf)]
        if not pictures or not any(leaf is part for leaf in leaves):
            return None
        marked.append(mark(pictures[0]))
        return _arrays.map_leaves(lambda leaf: marked[-1] if leaf is part else leaf, inputs)

    if "torchvision.transforms.v2" not in sys.modules or isinstance(part, tv_tensors().TVTensor):
        yield marked
        return
    with sys.modules["torch.nn.modules.module"].register_module_forward_pre_hook(before_call):
        yield marked


def _is_picture(leaf: Any) -> bool:
    return isinstance(leaf, PIL.Image.Image) or (_arrays.is_tensor(leaf) and leaf.ndim == 3)


def _run_v2_on_mask(step: Any, image: Any, label: Label) -> tuple[Any, Label]:
    image, mask = step(image, _tv_mask(label))
    return image, _after_v2(label, mask)


def _tv_mask(label: Label) -> Any:
    return tv_tensors().Mask(np.array(np.asarray(label["mask"])))


def _after_v2(before: Label, mask: Any) -> Label:
    """A mask that v2 has only moved is still the pack's own."""
    old = np.asarray(before["mask"])
    if _arrays.is_tensor(mask) and mask.ndim == old.ndim and _arrays.dtype_name(mask.dtype) == old.dtype.name:
        return {**before, "mask": mask}
    return mask_label(mask)


def _canvas(image: Any) -> tuple[int, int]:
    if isinstance(image, PIL.Image.Image):
        return image.height, image.width
    return image.shape[-2], image.shape[-1]


def _run_v2(step: Any, image: Any, label: Label) -> tuple[Any, Label]:
    import torch

    types = tv_tensors()
    given = _arrays.to_output(label, use_torch=True)
    if not isinstance(given["boxes"], types.BoundingBoxes):
        given["boxes"] = types.BoundingBoxes(given["boxes"], format="XYXY", canvas_size=_canvas(image))
    polygons, keypoints = given.pop("polygons", None), given.pop("keypoints", None)
    aside = {key: given.pop(key) for key in _NUMBERS if key in given}

    # All points travel as one tv_tensor, which is far quicker than one for each outline.
    points = [*(polygons or []), *([] if keypoints is None else [keypoints[..., :2].reshape(-1, 2)])]
    counts = [len(part) for part in points]
    # torchvision flips points as pixel numbers, and boxes as the edges of pixels, which is what these are.
    shift = 0.5 if torchvision_name(step) in _FLIPS else 0
    if sum(counts) and hasattr(types, "KeyPoints"):
        given["points"] = types.KeyPoints(torch.cat(points) - shift, canvas_size=_canvas(image))
    # This step drops boxes and labels only, so numbers in place of the labels tell which it kept.
    labels = given["labels"]
    if drops := torchvision_name(step) == "SanitizeBoundingBoxes":
        given["labels"] = torch.arange(len(labels))

    image, moved = step(image, given)

    kept = moved["labels"].tolist() if drops else list(range(len(labels)))
    if drops:
        moved["labels"] = labels[kept]
    if (points or aside) and len(moved["boxes"]) != len(kept):
        raise UsageError(f"{describe(step)} dropped boxes, and not the rest of their objects")
    for key, values in aside.items():
        moved[key] = (
            [values[index] for index in kept]
            if key == "polygon_parts"
            else values
            if key == "image_id"
            else values[kept]
        )
    if "points" in moved:
        points = list((moved.pop("points").as_subclass(torch.Tensor) + shift).split(counts))
    if polygons is not None:
        moved["polygons"] = [points[index] for index in kept]
    if keypoints is not None:
        moved["keypoints"] = _placed(keypoints, points[-1], _canvas(image))[kept]
    return image, moved


def _run_flip(flip: Any, p: float, flip_idx: list[int], image: Any, label: Label) -> tuple[Any, Label]:
    """Either mirror turns a left hand into a right one, which torchvision does not know."""
    import torch

    if torch.rand(1) >= p:
        return image, label
    image, label = _run_v2(flip, image, label)
    if flip_idx and "keypoints" in label:
        label["keypoints"] = label["keypoints"][:, flip_idx]
    return image, label


def _placed(keypoints: Any, places: Any, canvas: tuple[int, int]) -> Any:
    """The keypoints at their new places. One that was absent, or has left the picture, is all zeros."""
    result = keypoints.clone()
    result[..., :2] = places.reshape(*keypoints.shape[:2], 2)
    x, y, visibility = result.unbind(-1)
    result[(visibility == 0) | (x < 0) | (y < 0) | (x > canvas[1]) | (y > canvas[0])] = 0
    return result
