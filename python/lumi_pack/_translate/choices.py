"""Sees into the steps that choose among other steps, whoever's they are."""

from typing import Any

from ..transforms._containers import Choice, flatten
from ..transforms._step import is_ours, torchvision_name
from .from_timm import timm_name


def alternatives(step: Any) -> tuple[list[list[Any]], list[float]] | None:
    """The lists of steps of which `step` runs one, and their weights. None if it is no such step."""
    if isinstance(step, Choice) and is_ours(step):
        return step._branches()
    if torchvision_name(step) == "RandomApply":
        return [flatten(step.transforms), []], [step.p, 1 - step.p]
    if torchvision_name(step) == "RandomChoice":
        weights = [1.0] * len(step.transforms) if step.p is None else list(step.p)
        return list(map(flatten, step.transforms)), weights
    if timm_name(step) == "AutoAugment":
        return [list(each) for each in step.policy], [1.0] * len(step.policy)
    return None
