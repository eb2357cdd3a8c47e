"""Recognises Albumentations, and opens a Compose of it into parts that each run natively or in Python."""

import inspect
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._core import UsageError
from .._fields import Fields
from .._kinds import Objects
from ..transforms._step import library_name

_MIRRORS = {"D4", "Flip", "HorizontalFlip", "SquareSymmetry", "Transpose", "VerticalFlip"}
_STILL = {"NoOp", "ToTensorV2"}  # Beside those that are only for images.


@dataclass
class Part:
    step: Any  # An item of `compose`, or all of it.
    compose: Any  # None for a step that the user has put in no Compose.
    hindrance: str = ""  # Why it stays in Python, whatever it is.
    keeps_masks: bool = False  # Whether the user gets masks just as it returns them.
    is_first: bool = True  # Of the items of `compose`.

    @property
    def __name__(self) -> str:
        return type(self.step).__name__


def theirs(name: str) -> Any:
    """A class of Albumentations, which the user has imported."""
    return getattr(sys.modules["albumentations"], name)


def name_of(step: Any) -> str | None:
    return library_name(step, "albumentations")


def is_albumentations(step: Any) -> bool:
    """A subclass that takes the picture by position is an ordinary step."""
    core = sys.modules.get("albumentations.core.composition")
    if core is None or not isinstance(step, core.BaseCompose | core.BasicTransform):
        return False
    return bool(inspect.unwrap(type(step).__call__).__code__.co_flags & inspect.CO_VARKEYWORDS)


def steps_in(step: Any) -> Iterator[Any]:
    """`step` and all that it holds."""
    yield step
    for inner in step.transforms if isinstance(step, theirs("BaseCompose")) else ():
        yield from steps_in(inner)


def leaves_places(step: Any, trusting: bool = False) -> bool:
    """Whether it moves no pixel. With `trusting`, the base class of a user's step is taken at its word."""
    return all(
        name_of(each) in _STILL
        or (
            isinstance(each, theirs("BaseCompose") | theirs("ImageOnlyTransform"))
            and (trusting or name_of(each))
        )
        for each in steps_in(step)
    )


def mirrors_in(step: Any) -> list[Any]:
    return list(filter(_may_mirror, steps_in(step)))


def _may_mirror(step: Any) -> bool:
    if isinstance(step, theirs("Affine")):
        return any(min(factors) < 0 for factors in step.scale.values())
    return not _MIRRORS.isdisjoint(kind.__name__ for kind in type(step).__mro__)


def transposes_masks(step: Any) -> bool:
    return any(name_of(each) == "ToTensorV2" and each.transpose_mask for each in steps_in(step))


def swaps_sides(fields: Fields) -> bool:
    return any(isinstance(kind, Objects) and kind.field.flip_idx for kind in fields.kinds)


def keywords(part: Part, fields: Fields) -> tuple[list[str], dict[int, str]]:
    """The keyword of each picture, and by its place that of each mask, picture or array among the values.

    A field takes the additional target of its own name, and else the next free keyword for its kind.
    """
    targets = {"image": "image", "mask": "mask"} | targets_of(part)
    dense = [place for place in fields.moving if not isinstance(fields.kinds[place], Objects)]
    dense.sort(key=lambda place: fields.kinds[place].noun != "mask")
    names = {*fields.picture_names[1:], *(fields.kinds[place].field.name for place in dense)} - {"image"}
    free = [key for key in targets if key not in names]

    def take(name: str, roles: list[str], needed: bool = True) -> str | None:
        if name in names and targets.get(name) in ("image", "mask"):
            return name
        key = next((key for role in roles for key in free if targets[key] == role), None)
        if key is not None:
            free.remove(key)
        elif needed:
            raise no_keyword(name, roles[0])
        return key

    free.remove("image")
    pictures = ["image", *(str(take(name, ["image"])) for name in fields.picture_names[1:])]
    values = {}
    for place in dense:
        kind = fields.kinds[place]
        # A picture among the labels is a measurement, unless the Compose has room for one more image.
        if key := take(
            kind.field.name, ["image", "mask"] if kind.noun == "picture" else ["mask"], kind.always_moves
        ):
            values[place] = key
    return pictures, values


def targets_of(part: Part) -> dict[str, str]:
    held = vars(part.step if part.compose is None else part.compose)
    return dict(held.get("_additional_targets", held.get("additional_targets", {})))  # The second is 1.3's.


def no_keyword(name: str, role: str) -> UsageError:
    key = f"{name}2" if name == role else name
    return UsageError(
        f"Albumentations has no keyword left for the field {name!r}; give the Compose "
        f"additional_targets={{{key!r}: {role!r}}}"
    )


def opened(steps: list[Any], fields: Fields, translating: bool, batches_labels: bool) -> list[Any]:
    """With parts in the place of everything of Albumentations."""
    result: list[Any] = []
    for step in steps:
        result += _parts(step, fields, translating) if is_albumentations(step) else [step]
    has_arrays = any(fields.kinds[place].noun == "array" for place in fields.moving)
    for part in result:
        if has_arrays and isinstance(part, Part) and transposes_masks(part.step):
            part.hindrance = part.hindrance or "it puts the channels of an array first"
    has_dense_labels = any(not isinstance(fields.kinds[place], Objects) for place in fields.moving)
    if result and isinstance(result[-1], Part) and has_dense_labels and not batches_labels:
        result[-1].keeps_masks = True
        result[-1].hindrance = result[-1].hindrance or "a function of yours gets the mask as it returns it"
    return result


def _parts(step: Any, fields: Fields, translating: bool) -> list[Part]:
    whole = Part(step, step if isinstance(step, theirs("Compose")) else None)
    if not fields.pictures:
        return [whole]
    if not translating:
        whole.hindrance = "nothing is translated"
    pictures, values = keywords(whole, fields)
    targets = targets_of(whole)
    if any(targets.get(key) == "mask" for key in pictures):
        whole.hindrance = "an image field goes in as a mask"
    if any(targets.get(key) == "image" for key in values.values()):
        whole.hindrance = "a label goes in as an image"
    if whole.compose is None:
        return [whole]
    has_objects = any(isinstance(kind, Objects) for kind in fields.kinds)
    if has_objects and not all(each.params.check_each_transform for each in step.processors.values()):
        whole.hindrance = "it has check_each_transform=False"
        return [whole]
    # After ToTensorV2 a step would get a tensor, which a Compose does not take.
    has_tensors = any(
        name_of(each) == "ToTensorV2" for item in step.transforms[:-1] for each in steps_in(item)
    )
    can_open = name_of(step) == "Compose" and step.p >= 1 and step.transforms and not has_tensors
    if not (can_open and (translating or swaps_sides(fields))):
        return [whole]
    return [
        Part(item, step, whole.hindrance, is_first=not place) for place, item in enumerate(step.transforms)
    ]
