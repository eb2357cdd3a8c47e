"""Runs steps on a sample that is in memory, as a list of runs.

A *run* is one Python step, or a row of native steps that take one call into C++. Only a Python step's result
tells whether the next steps can be native, so each run is planned for the form that the sample really has.
"""

import functools
import itertools
import random
import time
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from .. import _arrays, _core
from .._fields import Fields
from .._kinds import Objects
from ..transforms import _step
from ..transforms._containers import Choice, flatten, is_views
from ..transforms._step import Conversion, describe, is_native, is_ours
from . import with_labels
from .by_keyword import ByKeyword
from .choices import alternatives
from .form import OTHER, Form, form_of, from_memory, wants_tensors
from .parts import Part, is_albumentations, opened
from .plan import Planned, plan
from .with_labels import Stage


class Use(NamedTuple):
    """What a chain's results are for."""

    fields: Fields
    use_torch: bool
    translating: bool
    batched: bool  # Whether the pictures go straight into a batch.


class Run(NamedTuple):
    stage: Stage
    end: int  # The position of the next step.
    is_native: bool


class Chain:
    def __init__(self, planned: list[Planned], use: Use, tail: int = 0) -> None:
        """Refuses at once a step that would leave fields behind. The last `tail` steps may be left undone."""
        self._planned, self._use = planned, use
        self._steps = [each.step for each in planned]
        self._tail = len(planned) - tail
        self._runs: dict[tuple[int, Form], Run] = {}
        self._tensors = use.use_torch or wants_tensors(self._steps)
        self.seconds: dict[int, float] = defaultdict(float)  # In each Python step, by its position.
        for step in self._steps if not use.fields.is_one_picture else []:
            if not (isinstance(step, Part) and use.fields.pictures):
                raise _core.UsageError(
                    f"{describe(step)} would run in Python, where a step takes one picture, and "
                    "image_field names other fields; do its work in a sample_transform"
                )
        self._python = {
            position: _python_stage(each, use) for position, each in enumerate(planned) if each.native is None
        }
        others = [step for step in self._steps if not is_native(step)]
        self._ends_in_array = use.batched and bool(others) and isinstance(others[-1], Part)

    def __call__(self, image: Any, values: list[Any]) -> tuple[Any, list[Any]]:
        [image], values, _ = self.run([image], values)
        return image, values

    def run(self, pictures: list[Any], values: list[Any]) -> tuple[list[Any], list[Any], bool]:
        """Also says whether the tail is left undone. A lone picture leaves the list, to be freed early."""
        is_lone = len(pictures) == 1
        image, position, undone = pictures.pop() if is_lone else pictures, 0, False
        while position < len(self._steps):
            form = self._form(position, image, values)
            undone = position == self._tail and form == self._planned[position].before
            if undone:
                break
            if (position, form) not in self._runs:
                self._runs[position, form] = self._run_from(position, form)
            run, started = self._runs[position, form], time.perf_counter()
            image, values = run.stage(image, values)
            if not run.is_native:
                self.seconds[position] += time.perf_counter() - started
            position = run.end
        if undone or self._ends_in_array:
            image = _arrays.map_leaves(functools.partial(_channels_first, self._use.fields.bands), image)
        return [image] if is_lone else image, values, undone

    def _form(self, position: int, image: Any, values: list[Any]) -> Form:
        form, kinds = self._planned[position].before, self._use.fields.kinds
        if position == 0 and self._planned[0].native is None:
            return form
        has_plain_labels = all(kinds[place].is_plain(values[place]) for place in self._use.fields.moving)
        return form.of(form_of(image) if form.alone and has_plain_labels else OTHER)

    def _run_from(self, position: int, form: Form) -> Run:
        planned = plan(self._steps[position:], form, self._use.translating)
        first = next(planned)
        if first.native is None:
            stage = self._python.get(position) or _python_stage(first, self._use)
            return Run(stage, position + 1, False)
        end = self._tail if position < self._tail else len(self._steps)
        row = [first, *itertools.islice(itertools.takewhile(_goes_on, planned), end - position - 1)]
        steps = [step for each in row for step in each.native or []]
        kinds, use_torch = self._use.fields.kinds, self._use.use_torch
        if form.container == "other":
            return Run(
                functools.partial(_step.apply, steps, kinds=kinds, use_torch=use_torch),
                position + len(row),
                True,
            )
        natives, after = _step.native(steps), row[-1].after
        only_converts = all(isinstance(step, Conversion) for step in steps)

        def natively(image: Any, values: list[Any]) -> tuple[Any, list[Any]]:
            seed = 0 if only_converts else _step.draw_seed(use_torch)
            moving = [] if only_converts else kinds
            (memory, shape, dtype), values = _step.run(
                natives, first.step, image, values, moving, seed, use_torch, after.is_interleaved
            )
            tensors = self._tensors or _arrays.is_tensor(image)
            return from_memory(memory, shape, dtype, after, after.is_interleaved, tensors), values

        return Run(natively, position + len(row), True)


def _goes_on(planned: Planned) -> bool:
    """Whether it can join the native steps before it. One that needs 8 bits cannot follow a conversion."""
    if planned.native is None:
        return False
    is_converted = planned.before.floating and planned.before.container != "other"
    return not is_converted or all(step._native().takes in ("anything", "values") for step in planned.native)


def _channels_first(bands: int, picture: Any) -> Any:
    """An array of Albumentations as a batch has its pictures, unless the user's step has seen to that."""
    if type(picture) is not np.ndarray or picture.ndim not in (2, 3):
        return picture
    if picture.ndim == 3 and picture.shape[0] in (1, 3, bands) and picture.shape[2] not in (1, 3, bands):
        return picture.view(_arrays.Planar)
    return np.atleast_3d(picture).transpose(2, 0, 1).view(_arrays.Planar)


def holds_albumentations(step: Any) -> bool:
    lists = map(flatten, step.transforms) if is_views(step) else (alternatives(step) or ([], []))[0]
    return is_albumentations(step) or any(holds_albumentations(each) for steps in lists for each in steps)


def _python_stage(planned: Planned, use: Use) -> Stage:
    step, fields = planned.step, use.fields

    def chain(steps: list[Any], use: Use) -> Chain:
        return Chain(
            list(plan(opened(steps, fields, use.translating, True), planned.before, use.translating)), use
        )

    if isinstance(step, Part):
        return ByKeyword(step, fields, use.use_torch)
    if is_views(step) and not fields.moving and (use.translating or holds_albumentations(step)):
        views = [chain(flatten(view), use) for view in step.transforms]
        return lambda image, values: ([view(image, values)[0] for view in views], values)
    if holds_albumentations(step) and not is_views(step):
        raise _core.UsageError(
            f"{describe(step)} holds a step of Albumentations; use its own OneOf or Sequential in its place"
        )
    # A choice is made here if we must know whether it flips, or if the steps in it take a label.
    hides_flip = any(isinstance(kind, Objects) for kind in fields.kinds) and with_labels.holds_flip(step)
    holds_steps = (
        isinstance(step, Choice) and is_ours(step) and (fields.moving or with_labels.needs_label(step))
    )
    if not (hides_flip or holds_steps):
        return with_labels.stage(step, fields)
    choice = alternatives(step)
    lists = choice[0] if choice else map(flatten, step.transforms)
    stages = [chain(steps, use._replace(batched=False)) for steps in lists]

    def run(image: Any, values: list[Any]) -> tuple[Any, list[Any]]:
        if choice:
            return _step.draw_one(stages, choice[1])(image, values)
        for stage in random.sample(stages, len(stages)):  # RandomOrder.
            image, values = stage(image, values)
        return image, values

    return run
