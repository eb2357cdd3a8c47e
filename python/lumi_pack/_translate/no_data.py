"""Keeps a file's no-data value from being taken for a measurement.

A step in Python forgets which value a file names as no data, and Albumentations blends it with others. So a
later step that needs to know it would be wrong, though only for the files that name one.
"""

import math
from collections.abc import Iterator
from typing import Any

from ..transforms import FillNoData, On, PercentileScale
from ..transforms._containers import flatten, is_views
from ..transforms._step import Internal, Step, describe
from .choices import alternatives
from .parts import Part
from .plan import Planned


def guard(chains: list[list[Planned]]) -> list[Step]:
    """The step that refuses such files, if one of these chains needs it. It goes before all others."""
    message = next(filter(None, map(_refusal, chains)), None)
    return [Internal("RefuseNoData", (message,))] if message else []


def _refusal(chain: list[Planned]) -> str | None:
    forgetting = None
    for planned in chain:
        if forgetting is None and (planned.native is None or isinstance(planned.step, Part)):
            forgetting = planned.step
        if forgetting is None:
            if isinstance(planned.step, FillNoData) and math.isnan(planned.step.value):
                return None
        elif step := next(_needing_no_data([planned.step]), None):
            if getattr(step, "nodata", None) is not None:
                return None
            return (
                f"a picture names a no-data value, which {describe(step)} cannot know after "
                f"{describe(forgetting)}; put it before that step"
            )
    return None


def _needing_no_data(steps: list[Any]) -> Iterator[Step]:
    for step in steps:
        if isinstance(step, FillNoData | PercentileScale):
            yield step
        elif isinstance(step, On) or is_views(step):
            yield from _needing_no_data(flatten(step.transforms))
        elif choice := alternatives(step):
            yield from _needing_no_data(flatten(choice[0]))
