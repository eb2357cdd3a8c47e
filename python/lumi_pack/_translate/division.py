"""Divides a transform into what runs natively, what runs in Python, and what runs on the device."""

import functools
import itertools
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .. import _arrays, _core, transforms
from ..transforms import _step
from ..transforms._containers import flatten
from ..transforms._step import Conversion, Step, is_native
from . import detection, from_timm, from_torchvision
from .choices import alternatives
from .from_torchvision import Form

# Takes and returns a picture and its objects, which are None unless the dataset is for detection.
Stage = Callable[[Any, Any], tuple[Any, Any]]


@dataclass
class Branch:
    """One chain of steps."""

    native: list[Step] = field(default_factory=list)
    form: Form = field(default_factory=Form)  # What `native` leaves, and so what `rest` receives.
    rest: list[Any] = field(default_factory=list)  # From the first step that has no native counterpart.
    deferred: list[Conversion] = field(default_factory=list)  # Left to the device.
    tail: list[Any] = field(default_factory=list)  # The end of `rest` that `deferred` replaces.


@dataclass
class Division:
    shared: list[Step]  # The native steps before Views.
    branches: list[Branch]
    views: bool

    @property
    def python_steps(self) -> list[Any]:
        return [step for branch in self.branches for step in branch.rest]

    def native_options(self) -> dict[str, Any]:
        """The options of the C++ loader that hold the native steps."""
        chains = [_step.native(branch.native) for branch in self.branches]
        if self.views:
            return {"transform": _step.native(self.shared), "views": chains}
        return {"transform": chains[0], "views": []}


def split(steps: list[Any], form: Form | None = None, translating: bool = True) -> Branch:
    """Takes the leading steps that are native, or with `translating` have a native counterpart."""
    branch = Branch(form=form or Form())
    for position, step in enumerate(steps):
        found = _translated(step, branch.form, translating)
        if found is None:
            branch.rest = steps[position:]
            break
        branch.native += found[0]
        branch.form = found[1]
    return branch


def _translated(step: Any, form: Form, translating: bool) -> tuple[list[Step], Form] | None:
    if is_native(step):
        return [step], _form_after(step, form)
    if not translating:
        return None
    if (choice := alternatives(step)) is None:
        return from_torchvision.translate(step, form) or from_timm.translate(step, form)
    branches = [split(steps, form) for steps in choice[0]]
    # What a choice gives must have one type and one number of channels.
    steps = [step for branch in branches for step in branch.native]
    if any(branch.rest or branch.form != form for branch in branches) or any(
        isinstance(step, Conversion) or step == transforms.Grayscale(1) for step in steps
    ):
        return None
    try:
        return [transforms.RandomChoice([branch.native for branch in branches], choice[1])], form
    except _core.UsageError:
        return None


def _form_after(step: Step, form: Form) -> Form:
    if not isinstance(step, Conversion):
        return form
    floating = _arrays.dtype_name(getattr(step, "dtype", "float32")) != "uint8"
    return Form("tensor" if form.container == "pillow" else form.container, floating)


def divide(transform: Any, on_device: bool) -> Division:
    """How a Loader runs `transform`. With `on_device`, the last conversions wait until the batch is there."""
    head = split(flatten(transform))
    # The C++ loader would make the random choices before Views anew for each view, and they are shared.
    certain = not any(step._native().random for step in head.native)
    if certain and head.rest and type(head.rest[0]) is transforms.Views:
        result = Division(
            head.native, [split(flatten(view), head.form) for view in head.rest[0].transforms], True
        )
    else:
        result = Division([], [head], False)
    if on_device and not (result.views and head.form.floating):
        for branch in result.branches:
            _defer(branch)
    return result


def _defer(branch: Branch) -> None:
    if not branch.rest:
        ending = itertools.dropwhile(lambda step: not isinstance(step, Conversion), branch.native)
        if all(step._native().effect in ("converts", "mirrors") for step in ending):  # These commute.
            branch.deferred = [step for step in branch.native if isinstance(step, Conversion)]
            branch.native = [step for step in branch.native if not isinstance(step, Conversion)]
            branch.form = Form()
        return
    for start in range(1, len(branch.rest)):
        ending_branch = split(branch.rest[start:])
        conversions = [step for step in ending_branch.native if isinstance(step, Conversion)]
        if not ending_branch.rest and len(conversions) == len(ending_branch.native):
            branch.rest, branch.tail, branch.deferred = branch.rest[:start], branch.rest[start:], conversions
            return


def in_form(interleaved: Any, form: Form) -> Any:
    """A native result of shape (H, W, C) as the next step expects it. Pillow needs an array."""
    if form.container == "pillow":
        return _arrays.to_pillow(interleaved)
    planar = _arrays.to_planar(interleaved)
    return detection.tv_tensors().Image(planar) if form.container == "tv_tensor" else planar


def moves_label(schema: _core.Schema) -> bool:
    """Whether the label follows the picture. It then travels as a dict: of objects, or with only "mask"."""
    return schema.detection or schema.masks


def chain(steps: list[Any], schema: _core.Schema, use_torch: bool) -> Stage:
    """Runs `steps` on one sample. Refuses at once a step that would leave the sample's objects behind."""
    stages: list[Stage] = []
    apply = functools.partial(
        _step.apply, schema=schema if moves_label(schema) else None, use_torch=use_torch
    )
    for natively, group in itertools.groupby(steps, is_native):
        if natively:
            stages.append(functools.partial(apply, list(group)))
        elif moves_label(schema):
            stages += [_detection_stage(step, schema, use_torch) for step in group]
        else:
            stages += [detection.on_picture(step) for step in group]

    def run(image: Any, label: Any) -> tuple[Any, Any]:
        for stage in stages:
            image, label = stage(image, label)
        return image, label

    return run


def _detection_stage(step: Any, schema: _core.Schema, use_torch: bool) -> Stage:
    """A choice is made here if we must know whether it flips, or if it holds steps of any kind."""
    if not (isinstance(step, Step) or detection.holds_flip(step)):
        return detection.stage(step, schema)
    choice = alternatives(step)
    stages = [
        chain(steps, schema, use_torch) for steps in (choice[0] if choice else map(flatten, step.transforms))
    ]

    def run(image: Any, label: Any) -> tuple[Any, Any]:
        if choice:
            return _step.draw_one(stages, choice[1])(image, label)
        for stage in random.sample(stages, len(stages)):  # RandomOrder.
            image, label = stage(image, label)
        return image, label

    return run
