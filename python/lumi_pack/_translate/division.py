"""Divides a transform into what runs on the loader's threads, in worker processes, and on the device."""

import functools
import itertools
from dataclasses import dataclass, field
from typing import Any

from .. import _core, transforms
from .._fields import Fields
from ..transforms import _step
from ..transforms._containers import flatten, is_views
from ..transforms._step import Conversion, Step, describe
from . import from_torchvision, no_data, with_labels
from .form import Form, first_form
from .parts import Part, opened
from .plan import Planned, plan


@dataclass
class Branch:
    """One chain of steps."""

    plan: list[Planned]  # Of all of them.
    native: list[Step]  # For the leading steps, which run as the picture is decoded.
    form: Form  # What `native` leaves, and so what `rest` receives.
    rest: list[Planned]  # From the first step that runs in Python.
    deferred: list[Step] = field(default_factory=list)  # Left to the device.
    tail: int = 0  # How many steps at the end of `rest` they replace.


@dataclass
class Division:
    head: Branch | None  # With Views, the steps before it, which are all native.
    branches: list[Branch]
    arguments: dict[str, Any]  # Those of `divide`, apart from the fields.

    @property
    def views(self) -> bool:
        return self.head is not None

    @property
    def rests(self) -> list[Planned]:
        """The steps that the workers run."""
        return [planned for branch in self.branches for planned in branch.rest]

    @functools.cached_property
    def moved_by(self) -> str | None:
        """A step in the workers that may move the picture."""
        moving = (planned.step for planned in self.rests if not with_labels.keeps_places(planned.step))
        return next(map(describe, moving), None)

    def native_options(self) -> dict[str, Any]:
        """The options of the C++ loader that hold the native steps."""
        chains = [_step.native(branch.native) for branch in self.branches]
        if self.head is not None:
            return {"transform": _step.native(self.head.native), "views": chains}
        return {"transform": chains[0], "views": []}


def split(steps: list[Any], form: Form, translating: bool = True) -> Branch:
    """Takes the leading steps that are native, or with `translating` have a native counterpart."""
    whole = list(plan(steps, form, translating))
    lead = list(itertools.takewhile(lambda planned: planned.native is not None, whole))
    rest = whole[len(lead) :]
    _require_corners(steps, len(lead))
    form = rest[0].before if rest else lead[-1].after if lead else form
    return Branch(whole, [step for planned in lead for step in planned.native or []], form, rest)


def _require_corners(steps: list[Any], first_in_python: int) -> None:
    """In Python a step cannot tell that our step has converted the boxes."""
    is_converted = False
    for position, step in enumerate(steps):
        reads_boxes = from_torchvision.is_v2(step) or (
            isinstance(step, Step | Part) and not isinstance(step, Conversion)
        )
        if is_converted and reads_boxes and position >= first_in_python:
            raise _core.UsageError(
                f"{describe(step)} takes boxes as corners; put ConvertBoundingBoxFormat after it"
            )
        if isinstance(step, transforms.ConvertBoundingBoxFormat):
            is_converted = not step._gives_corners


def divide(
    transform: Any, fields: Fields | None = None, on_device: bool = False, batches_labels: bool = True
) -> Division:
    """How a Loader runs `transform`. With `on_device`, the last conversions wait until the batch is there."""

    def branch_of(steps: Any, form: Form) -> Branch:
        steps = flatten(steps)
        return split(opened(steps, fields, True, batches_labels) if fields else steps, form)

    arguments = {"transform": transform, "on_device": on_device, "batches_labels": batches_labels}
    head = branch_of(transform, first_form(fields, batches_labels) if fields else Form())
    # The C++ loader would make the random choices before Views anew for each view, and they are shared.
    certain = not any(step._native().random for step in head.native)
    if certain and head.rest and is_views(views := head.rest[0].step):
        head.plan, head.rest = head.plan[:-1], []
        result = Division(head, [branch_of(view, head.form) for view in views.transforms], arguments)
    else:
        result = Division(None, [head], arguments)
    chains = [head.plan + branch.plan for branch in result.branches] if result.views else [head.plan]
    head.native[:0] = no_data.guard(chains)
    if on_device and not (result.views and head.form.floating):
        for branch in result.branches:
            _defer(branch)
    return result


def converts(step: Step) -> bool:
    return (
        all(map(converts, flatten(step.transforms)))
        if isinstance(step, transforms.On)
        else isinstance(step, Conversion)
    )


def _without_conversions(step: Step) -> Step:
    """An empty On stays, so that its names are checked and the later steps draw as they would."""
    return transforms.On(step.fields, []) if isinstance(step, transforms.On) and converts(step) else step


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
        ending = itertools.dropwhile(lambda step: not converts(step), branch.native)
        if all(
            converts(step) or step._native().effect in ("mirrors", "labels") for step in ending
        ):  # These commute.
            branch.deferred = list(filter(converts, branch.native))
            branch.native = [
                _without_conversions(step) for step in branch.native if not isinstance(step, Conversion)
            ]
            branch.form = branch.form.of(Form("tensor", deep=True) if branch.form.deep else Form())
        return
    for start in reversed(range(len(branch.rest))):
        planned = branch.rest[start]
        if planned.native is None or not all(isinstance(step, Conversion) for step in planned.native):
            break
        if not planned.before.floating and planned.before.container != "other":
            branch.tail = len(branch.rest) - start
            branch.deferred = [step for each in branch.rest[start:] for step in each.native or []]
