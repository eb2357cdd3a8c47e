"""The table of a transform's steps that `print(loader)` shows."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterator

from .._log import printable
from ..transforms._step import describe, is_native
from .advice import why_python
from .division import Branch, Division, converts
from .parts import Part
from .plan import Planned

Row = tuple[str, str, str]  # A step, where it runs, and why.


def step_names(division: Division) -> dict[int, str]:
    """By the id of each planned step in the workers. Different steps of one name get numbers."""
    counts: Counter[str] = Counter()
    given: dict[int, str] = {}  # By the user's own object, which several views may share.
    names = {}
    # Those that are sure to run in Python come first, so that they have the plain names.
    for planned in sorted(division.rests, key=lambda planned: planned.native is not None):
        step = planned.step.step if isinstance(planned.step, Part) else planned.step
        if id(step) not in given:
            counts[name := describe(step)] += 1
            given[id(step)] = (
                name if counts[name] == 1 or planned.native is not None else f"{name} {counts[name]}"
            )
        names[id(planned)] = given[id(step)]
    return names


def listing(division: Division, ran_in_python: Collection[str], others: list[Row]) -> str:
    """`ran_in_python` has the names of the steps that have done so, and `others` the rows that follow."""
    names = step_names(division)
    foreseen = {names[id(planned)] for planned in division.rests if planned.native is None}
    surprises = set(ran_in_python) - foreseen
    rows: list[Row] = [("Step", "Runs", "Why"), ("decoding", "in C++", "")]
    views = [list(_rows(branch, names, surprises)) for branch in division.branches]
    if division.head is None:
        rows += views[0]
    else:
        rows += _rows(division.head, names, surprises)
        for own, alike in itertools.groupby(enumerate(views, 1), lambda view: view[1]):
            first, *more = (number for number, _ in alike)
            rows.append((f"views {first} to {more[-1]}:" if more else f"view {first}:", "", ""))
            rows += [(f"  {name}", place, why) for name, place, why in own]
    rows += others
    widths = [max(len(row[column]) for row in rows) for column in (0, 1)]
    lines = (f"  {name:{widths[0]}}  {place:{widths[1]}}  {why}".rstrip() for name, place, why in rows)
    return "\n".join(map(printable, lines))


def _rows(branch: Branch, names: dict[int, str], surprises: set[str]) -> Iterator[Row]:
    on_device = False
    for position, planned in enumerate(branch.plan):
        name = names.get(id(planned)) or describe(planned.step)
        if branch.rest:
            on_device = position >= len(branch.plan) - branch.tail and bool(branch.deferred)
        elif planned.native:
            on_device = bool(branch.deferred) and all(map(converts, planned.native))
        if planned.reason:
            yield name, "in Python", planned.reason
        elif planned.native is None:
            why, subject = why_python(planned), f"{describe(planned.step)} is"
            yield name, "in Python", f"it is{why.removeprefix(subject)}" if why.startswith(subject) else why
        elif id(planned) in names and name in surprises:
            yield name, "in Python", "the Python step before it has left no 8-bit photo with plain labels"
        elif on_device:
            yield name, "on the device", "so that fewer bytes cross the bus"
        else:
            yield name, "in C++", _why_native(planned, id(planned) in names)


def _why_native(planned: Planned, in_workers: bool) -> str:
    if in_workers and not is_native(planned.step):
        return "it has a native counterpart, if it gets an 8-bit photo"
    if in_workers:
        return "it is native, and the workers call it"
    return "it is native" if is_native(planned.step) else "it has a native counterpart"
