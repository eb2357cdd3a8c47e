"""Divides a transform into what runs natively, what runs in Python, and what runs on the device."""

import functools
import itertools
import random
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import _arrays, _core, transforms
from .._fields import Fields
from .._kinds import Masks, Objects
from ..transforms import _step
from ..transforms._containers import flatten
from ..transforms._step import Conversion, Step, is_native
from . import from_open_clip, from_timm, from_torchvision, with_labels
from .choices import alternatives
from .from_torchvision import Form
from .v2_labels import describe, tv_tensors
from .with_labels import Stage


@dataclass
class Branch:
    """One chain of steps."""

    native: list[Step] = field(default_factory=list)
    form: Form = field(default_factory=Form)  # What `native` leaves, and so what `rest` receives.
    rest: list[Any] = field(default_factory=list)  # From the first step that has no native counterpart.
    deferred: list[Step] = field(default_factory=list)  # Left to the device.
    tail: list[Any] = field(default_factory=list)  # The end of `rest` that `deferred` replaces.


@dataclass
class Division:
    shared: list[Step]  # The native steps before Views.
    branches: list[Branch]
    views: bool

    @property
    def python_steps(self) -> list[Any]:
        return [step for branch in self.branches for step in branch.rest]

    @functools.cached_property
    def moved_by(self) -> str | None:
        """A Python step that may move the picture."""
        return next(
            (describe(step) for step in self.python_steps if not with_labels.keeps_places(step)), None
        )

    def native_options(self) -> dict[str, Any]:
        """The options of the C++ loader that hold the native steps."""
        chains = [_step.native(branch.native) for branch in self.branches]
        if self.views:
            return {"transform": _step.native(self.shared), "views": chains}
        return {"transform": chains[0], "views": []}


def first_form(fields: Fields, gives_batches: bool = False) -> Form:
    """If one picture is deep, all come as tensors. With `gives_batches`, no function sees a lone label."""
    form = Form("tensor", deep=True) if fields.deep else Form()
    dense = [kind for kind in fields.kinds if kind.moves and not isinstance(kind, Objects)]
    if not dense:
        return form._replace(beside="nothing")
    if all(isinstance(kind, Masks) and not kind.field.wide for kind in dense):
        return form._replace(beside="batched masks" if gives_batches else "masks")
    return form


def split(steps: list[Any], form: Form | None = None, translating: bool = True) -> Branch:
    """Takes the leading steps that are native, or with `translating` have a native counterpart."""
    branch = Branch(form=form or Form())
    for position, step in enumerate(steps):
        found = _translated(step, branch.form, translating)
        if found is None:
            _require_corners(steps, position)
            start = next(
                filter(lambda earlier: from_torchvision.must_be_last(steps[earlier]), range(position)),
                position,
            )
            if start < position:
                branch = split(steps[:start], form, translating)
            branch.rest = steps[start:]
            break
        branch.native += found[0]
        branch.form = found[1]._replace(beside=branch.form.beside)
    return branch


def _require_corners(steps: list[Any], first_in_python: int) -> None:
    """In Python a step cannot tell that our step has converted the boxes."""
    is_converted = False
    for position, step in enumerate(steps):
        reads_boxes = from_torchvision.is_v2(step) or (
            isinstance(step, Step) and not isinstance(step, Conversion)
        )
        if is_converted and reads_boxes and position >= first_in_python:
            raise _core.UsageError(
                f"{describe(step)} takes boxes as corners; put ConvertBoundingBoxFormat after it"
            )
        if isinstance(step, transforms.ConvertBoundingBoxFormat):
            is_converted = not step._gives_corners


def _translated(step: Any, form: Form, translating: bool) -> tuple[list[Step], Form] | None:
    if isinstance(step, transforms.On):
        inner = split(flatten(step.transforms), form)
        if inner.rest:
            raise _core.UsageError(
                f"On takes steps that run natively, and here {describe(inner.rest[0])} does not; "
                "do its work in a sample_transform"
            )
        return [transforms.On(step.fields, inner.native)], inner.form
    if is_native(step):
        return [step], _form_after(step, form)
    if not translating:
        return None
    if (choice := alternatives(step)) is None:
        return (
            from_torchvision.translate(step, form)
            or from_timm.translate(step, form)
            or from_open_clip.translate(step, form)
        )
    branches = [split(steps, form) for steps in choice[0]]
    # What a choice gives must have one type and one number of channels.
    steps = [step for branch in branches for step in branch.native]
    if any(branch.rest or branch.form != form for branch in branches) or any(
        isinstance(step, Conversion | transforms.RGB | transforms.ConvertBoundingBoxFormat)
        or step == transforms.Grayscale(1)
        for step in steps
    ):
        return None
    try:
        return [transforms.RandomChoice([branch.native for branch in branches], choice[1])], form
    except _core.UsageError:
        return None


def _form_after(step: Step, form: Form) -> Form:
    if isinstance(step, transforms.PercentileScale | transforms.FillNoData):
        return Form("tensor" if form.container == "pillow" else form.container, form.floating, deep=True)
    if not isinstance(step, Conversion):
        return form
    floating = _arrays.dtype_name(getattr(step, "dtype", "float32")) != "uint8"
    return Form("tensor" if form.container == "pillow" else form.container, floating, form.deep)


def divide(transform: Any, on_device: bool, form: Form | None = None) -> Division:
    """How a Loader runs `transform`. With `on_device`, the last conversions wait until the batch is there."""
    head = split(flatten(transform), form)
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


def _converts(step: Step) -> bool:
    return (
        all(map(_converts, flatten(step.transforms)))
        if isinstance(step, transforms.On)
        else isinstance(step, Conversion)
    )


def _without_conversions(step: Step) -> Step:
    """An empty On stays, so that its names are checked and the later steps draw as they would."""
    return transforms.On(step.fields, []) if isinstance(step, transforms.On) and _converts(step) else step


def conversions_for(name: str, steps: list[Step]) -> list[Conversion]:
    """Those among a branch's `deferred` that are for this image field."""
    own: list[Conversion] = []
    for step in steps:
        if isinstance(step, Conversion):
            own.append(step)
        elif isinstance(step, transforms.On) and name in step._names():
            own += conversions_for(name, flatten(step.transforms))
    return own


def _defer(branch: Branch) -> None:
    if not branch.rest:
        ending = itertools.dropwhile(lambda step: not _converts(step), branch.native)
        if all(
            _converts(step) or step._native().effect in ("mirrors", "labels") for step in ending
        ):  # These commute.
            branch.deferred = list(filter(_converts, branch.native))
            branch.native = [
                _without_conversions(step) for step in branch.native if not isinstance(step, Conversion)
            ]
            branch.form = Form("tensor", deep=True) if branch.form.deep else Form()
        return
    for start in range(1, len(branch.rest)):
        ending_branch = split(branch.rest[start:])
        conversions = [step for step in ending_branch.native if isinstance(step, Conversion)]
        if not ending_branch.rest and len(conversions) == len(ending_branch.native):
            branch.rest, branch.tail, branch.deferred = (
                branch.rest[:start],
                branch.rest[start:],
                list(conversions),
            )
            return


def in_form(interleaved: Any, form: Form) -> Any:
    """A native result of shape (H, W, C) as the next step expects it. Pillow needs an array."""
    if form.container == "pillow":
        return _arrays.to_pillow(interleaved)
    planar = _arrays.to_planar(interleaved)
    return tv_tensors().Image(planar) if form.container == "tv_tensor" else planar


def in_form_of(branch: Branch, planar: Any) -> Any:
    """The same for a result of shape (C, H, W)."""
    interleaved = planar.swapaxes(0, 1).swapaxes(1, 2)
    return in_form(np.asarray(interleaved) if branch.form.container == "pillow" else interleaved, branch.form)


def chain(steps: list[Any], fields: Fields, use_torch: bool) -> Stage:
    """Runs `steps` on one sample. Refuses at once a step that would leave some of its fields behind."""
    if steps and not fields.is_one_picture:
        raise _core.UsageError(
            f"{describe(steps[0])} would run in Python, where a step takes one picture, and "
            "image_field names other fields; do its work in a sample_transform"
        )
    stages: list[Stage] = []
    for natively, group in itertools.groupby(steps, is_native):
        if natively:
            stages.append(
                functools.partial(_step.apply, list(group), kinds=fields.kinds, use_torch=use_torch)
            )
        else:
            stages += [_python_stage(step, fields, use_torch) for step in group]

    def run(image: Any, values: list[Any]) -> tuple[Any, list[Any]]:
        for stage in stages:
            image, values = stage(image, values)
        return image, values

    return run


def _python_stage(step: Any, fields: Fields, use_torch: bool) -> Stage:
    """A choice is made here if we must know whether it flips, or if the steps in it take a label."""
    hides_flip = any(isinstance(kind, Objects) for kind in fields.kinds) and with_labels.holds_flip(step)
    holds_steps = isinstance(step, Step) and (fields.moving or with_labels.needs_label(step))
    if not (hides_flip or holds_steps):
        return with_labels.stage(step, fields)
    choice = alternatives(step)
    stages = [
        chain(steps, fields, use_torch) for steps in (choice[0] if choice else map(flatten, step.transforms))
    ]

    def run(image: Any, values: list[Any]) -> tuple[Any, list[Any]]:
        if choice:
            return _step.draw_one(stages, choice[1])(image, values)
        for stage in random.sample(stages, len(stages)):  # RandomOrder.
            image, values = stage(image, values)
        return image, values

    return run
