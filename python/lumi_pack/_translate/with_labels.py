"""Runs a Python step on a picture together with the values that follow it, or refuses it."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from .._arrays import tv_tensors
from .._core import UsageError
from .._fields import Fields
from .._kinds import Kind, Objects, size_of
from ..transforms._containers import Choice, is_views
from ..transforms._step import Step, describe, is_native, torchvision_name
from . import v2_labels
from .from_torchvision import is_v2
from .own_step import OwnStep
from .parts import Part, is_albumentations, leaves_places
from .v2_labels import Planes

# Takes and returns a picture, and a value for each of the sample's kinds.
Stage = Callable[[Any, list[Any]], tuple[Any, list[Any]]]

_CONTAINERS = {"Compose", "RandomApply", "RandomChoice", "RandomOrder"}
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
_STILL_IN_V2 = {
    *("ConvertBoundingBoxFormat", "GaussianNoise", "JPEG", "RandomChannelPermutation"),
    *("RandomPhotometricDistort", "RGB", "SanitizeBoundingBoxes", "ToDtype", "ToImage", "ToPureTensor"),
}
# The v2 steps that do not move boxes with the picture.
_BLIND = {"AugMix", "AutoAugment", "FiveCrop", "Lambda", "RandAugment", "TenCrop", "TrivialAugmentWide"}


def stage(step: Any, fields: Fields) -> Stage:
    """Whether an array follows the picture shows only in its shape, so for arrays it refuses later."""
    if needs_label(step):
        return functools.partial(_run_joint, step, fields)
    parts = list(_parts(step))
    if fields.moving and all(is_v2(part) and torchvision_name(part) not in _BLIND for part in parts):
        _check_objects(parts, fields.kinds)
        return functools.partial(v2_labels.run, step, fields.kinds, v2_labels.unused_fill(parts))
    is_still = all(torchvision_name(part) in _STILL | _CONTAINERS for part in parts)
    moving = [] if is_still else fields.moving

    def refuse(kind: Kind) -> UsageError:
        if is_views(step):
            return UsageError(
                f"Views moves the {kind.noun} only in a Loader, after steps that are native and not random; "
                "put the others into each view"
            )
        return UsageError(
            f"{describe(step)} may move the picture and not its {kind.noun}. Use a step from "
            f"lumi_pack.transforms or torchvision.transforms.v2 that moves the {kind.noun}, or a function "
            "(image, label) -> (image, label)"
        )

    def run(image: Any, values: list[Any]) -> tuple[Any, list[Any]]:
        for place in moving:
            if fields.kinds[place].follows(values[place], size_of(image)):
                raise refuse(fields.kinds[place])
        return step(image), values

    if certain := [fields.kinds[place] for place in moving if fields.kinds[place].always_moves]:
        raise refuse(certain[0])
    return run


def keeps_places(step: Any) -> bool:
    """Whether it is sure to leave every pixel where it is."""
    if isinstance(step, Part) or is_albumentations(step):
        return leaves_places(step.step if isinstance(step, Part) else step)
    if is_native(step):
        return step._native().effect in ("converts", "colours", "labels")
    return all(torchvision_name(part) in _STILL | _STILL_IN_V2 | _CONTAINERS for part in _parts(step))


def holds_flip(step: Any) -> bool:
    return torchvision_name(step) in _CONTAINERS and any(
        torchvision_name(part) in v2_labels.FLIPS for part in _parts(step)
    )


def _parts(step: Any) -> Iterator[Any]:
    yield step
    if torchvision_name(step) in _CONTAINERS:
        for part in step.transforms:
            yield from _parts(part)


def needs_label(step: Any) -> bool:
    """Whether its second parameter is required or is as `label=None`, or it is a choice among such steps."""
    return any(
        second.kind <= second.POSITIONAL_OR_KEYWORD
        and (
            second.default is second.empty or (second.default is None and second.name in ("label", "target"))
        )
        for second in _second_parameters(step)
    )


def leaves_label_behind(step: Any) -> bool:
    """Whether it may move the picture, and does not see a label that the library cannot move."""
    if isinstance(step, Choice):
        return any(leaves_label_behind(inner) for branch in step._branches()[0] for inner in branch)
    return not (needs_label(step) or keeps_places(step))


def _second_parameters(step: Any) -> Iterator[inspect.Parameter]:
    if isinstance(step, Choice):
        for branch in step._branches()[0]:
            for inner in branch:
                yield from _second_parameters(inner)
    elif not (isinstance(step, Step | Part) or torchvision_name(step)):
        with contextlib.suppress(TypeError, ValueError):
            yield from list(inspect.signature(getattr(step, "forward", step)).parameters.values())[1:2]


def _check_objects(parts: list[Any], kinds: list[Kind]) -> None:
    objects = [kind.field for kind in kinds if isinstance(kind, Objects)]
    if {torchvision_name(part) for part in parts} <= _STILL | {"ToDtype", "ToImage"}:
        return
    if len(objects) > 1:
        raise UsageError(f"{describe(parts[0])} moves only one field of objects")
    if objects and objects[0].has_points and not hasattr(tv_tensors(), "KeyPoints"):
        raise UsageError(
            f"{describe(parts[0])} needs torchvision 0.23 or newer to move polygons and keypoints"
        )


def _run_joint(step: Any, fields: Fields, image: Any, values: list[Any]) -> tuple[Any, list[Any]]:
    planes: dict[int, Planes] = {}  # Of the values that the step has handed to v2.
    objects: dict[int, OwnStep] = {}

    def as_mask(place: int, picture: Any) -> Any:
        planes[place] = Planes(values[place], picture)
        return planes[place].mask

    def as_boxes(place: int, picture: Any) -> Any:
        if values[place].keys() & {"polygons", "keypoints"}:
            raise UsageError(
                f"{describe(step)} hands the label to a step of torchvision's v2, which would leave its "
                "polygons or keypoints behind. Put that step in the transform itself"
            )
        canvas = v2_labels.canvas(picture)
        return tv_tensors().BoundingBoxes(values[place]["boxes"], format="XYXY", canvas_size=canvas)

    moving = [place for place in fields.moving if fields.kinds[place].follows(values[place], size_of(image))]
    with contextlib.ExitStack() as marks:
        for place in moving:
            if isinstance(fields.kinds[place], Objects):
                label = values[place]
                objects[place] = OwnStep(label, size_of(image))
                marks.enter_context(v2_labels.marked(label["boxes"], functools.partial(as_boxes, place)))
                if "masks" in label:
                    marks.enter_context(v2_labels.marked(label["masks"], objects[place].as_masks))
            else:
                marks.enter_context(v2_labels.marked(values[place], functools.partial(as_mask, place)))
        result = step(image, fields.label(values))
    is_optional = all(second.default is None for second in _second_parameters(step))
    if is_optional and size_of(result) and not moving:
        return result, values
    changed = fields.label_items(result[1]) if isinstance(result, tuple | list) and len(result) == 2 else None
    if changed is None or any(
        isinstance(kind, Objects) and not isinstance(value, dict)
        for kind, value in zip(fields.labels, changed, strict=True)
    ):
        noun = "mask" if [kind.noun for kind in fields.labels] == ["mask"] else "label"
        raise UsageError(
            f"{describe(step)} must return the picture and its {noun}, with the fields that it got"
        )
    for place, each in planes.items():
        changed[place] = each.restored(changed[place])
    for place, before in objects.items():
        changed[place] = before.checked(changed[place])
    return result[0], changed
