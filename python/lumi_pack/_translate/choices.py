"""Sees into the steps that choose among other steps, whoever's they are."""

from typing import Any

from .. import transforms
from .from_timm import timm_name
from .from_torchvision import flatten, torchvision_name


def alternatives(step: Any) -> tuple[list[list[Any]], list[float]] | None:
    """The lists of steps of which `step` runs one, and their weights. None if it is no such step."""
    own = type(step) in (transforms.RandomApply, transforms.RandomChoice)
    name = type(step).__name__ if own else torchvision_name(step)
    if name == "RandomApply":
        return [flatten(step.transforms), []], [step.p, 1 - step.p]
    if name == "RandomChoice":
        return [flatten(each) for each in step.transforms], [1.0] * len(
            step.transforms
        ) if step.p is None else list(step.p)
    if timm_name(step) == "AutoAugment":
        return [list(each) for each in step.policy], [1.0] * len(step.policy)
    return None
