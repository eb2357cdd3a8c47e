"""Decides for each step of a transform whether it runs natively."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .. import _arrays, _core, transforms
from ..transforms._containers import flatten
from ..transforms._step import Conversion, Step, describe, is_native, torchvision_name
from . import from_albumentations, from_open_clip, from_timm, from_torchvision
from .choices import alternatives
from .form import OTHER, Form
from .parts import Part

Translation = tuple[list[Step], Form]


@dataclass
class Planned:
    step: Any
    before: Form
    after: Form  # After a Python step this is only what is likely.
    native: list[Step] | None  # What runs in its place, or None if it runs in Python.
    reason: str = ""  # Why it does, if its translator has said.


def plan(steps: list[Any], form: Form, translating: bool = True) -> Iterator[Planned]:
    """Without `translating`, only lumi-pack's own steps are native."""
    for position, step in enumerate(steps):
        if isinstance(step, Part) and form.container != "other":
            form = form._replace(container="array")
        found = _translated(step, form, translating)
        must_be_last = from_torchvision.must_be_last(step)
        if isinstance(found, tuple):
            after = form.of(found[1])
            if not must_be_last or natives_of(steps[position + 1 :], after, translating):
                yield Planned(step, form, form := after, found[0])
                continue
        stays_photo = form.alone and not (form.floating or form.deep or must_be_last)
        reason = found if isinstance(found, str) else ""
        yield Planned(step, form, form := form if stays_photo else form.of(OTHER), None, reason)


def natives_of(steps: list[Any], form: Form, translating: bool = True) -> Translation | None:
    """If all of them run natively."""
    natives: list[Step] = []
    for planned in plan(steps, form, translating):
        if planned.native is None:
            return None
        natives, form = natives + planned.native, planned.after
    return natives, form


def _translated(step: Any, form: Form, translating: bool) -> Translation | str | None:
    if isinstance(step, transforms.On) and form.container != "other":
        return _on(step, form)
    if is_native(step):
        return [step], _form_after(step, form)
    if not translating or form.container == "other":
        return None
    if isinstance(step, Part):
        return step.hindrance or from_albumentations.translate(step.step, form, step.compose)
    if form.container == "array":
        return _from_array(step, form)
    if choice := alternatives(step):
        return _choice(*choice, form)
    return (
        from_torchvision.translate(step, form)
        or from_timm.translate(step, form)
        or from_open_clip.translate(step, form)
    )


def _on(step: transforms.On, form: Form) -> Translation:
    steps = flatten(step.transforms)
    if inner := natives_of(steps, form):
        return [transforms.On(step.fields, inner[0])], inner[1]
    other = next(planned.step for planned in plan(steps, form) if planned.native is None)
    raise _core.UsageError(
        f"On takes steps that run natively, and here {describe(other)} does not; "
        "do its work in a sample_transform"
    )


def _from_array(step: Any, form: Form) -> Translation | None:
    """torchvision's steps take an array only to make it something else."""
    name = torchvision_name(step)
    if form.floating or form.deep or name not in ("ToImage", "ToPILImage", "ToTensor"):
        return None
    return from_torchvision.translate(
        step, form._replace(container="tensor" if name == "ToPILImage" else "pillow")
    )


def _choice(lists: list[list[Any]], weights: list[float], form: Form) -> Translation | None:
    branches = []
    for steps in lists:
        found = natives_of(steps, form)
        # What a choice gives must have one type and one number of channels.
        if found is None or found[1] != form or any(map(_changes_type, found[0])):
            return None
        branches.append(found[0])
    try:
        return [transforms.RandomChoice(branches, weights)], form
    except _core.UsageError:
        return None


def _changes_type(step: Step) -> bool:
    kinds = Conversion | transforms.RGB | transforms.ConvertBoundingBoxFormat
    return isinstance(step, kinds) or step == transforms.Grayscale(1)


def _form_after(step: Step, form: Form) -> Form:
    container = "tensor" if form.is_interleaved else form.container
    if isinstance(step, transforms.PercentileScale | transforms.FillNoData):
        return form._replace(container=container, deep=True)
    if not isinstance(step, Conversion):
        return form
    floating = _arrays.dtype_name(getattr(step, "dtype", "float32")) != "uint8"
    return form._replace(container=container, floating=floating)
