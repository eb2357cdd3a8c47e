"""Recognises the steps that `timm.data.create_transform` returns, and finds their native counterparts."""

import math
import sys
from typing import Any

from .. import transforms
from .._core import UsageError
from ..transforms._numbers import filter_name
from ..transforms._step import Step, library_name
from ..transforms._values import TimmErasing
from .form import Form


def timm_name(step: Any) -> str | None:
    return library_name(step, "timm.data")


def translate(step: Any, form: Form) -> tuple[list[Step], Form] | None:
    """The native steps for a timm step that receives `form`, and the form of its result."""
    name, on_pillow = timm_name(step), form.container == "pillow"
    try:
        if name == "MaybeToTensor":
            return ([transforms.ToTensor()], Form("tensor", floating=True)) if on_pillow else ([], form)
        if name == "MaybePILToTensor":
            return [], Form("tensor") if on_pillow else form
        if name == "RandomErasing" and form.floating:
            return [_erasing(step)], form
        if name == "RandomResizedCropAndInterpolation" and on_pillow:
            return [
                transforms.RandomResizedCrop(step.size, step.scale, step.ratio, _filter(step.interpolation))
            ], form
        if name == "RandAugment" and on_pillow and step.choice_weights is None:
            return [_drawn_from(step.ops, step.num_layers)], form
        if name == "AugmentOp" and on_pillow:
            return [_drawn_from([step], 1)], form
    except (
        UsageError,
        AttributeError,
    ):  # A setting that only timm has, or a version that keeps it elsewhere.
        pass
    return None


def _filter(choices: Any) -> Any:
    if not isinstance(choices, list | tuple):
        return choices
    return "random" if sorted(map(str, map(filter_name, choices))) == ["bicubic", "bilinear"] else None


def _erasing(step: Any) -> Step:
    mode = "pixel" if step.per_pixel else "rand" if step.rand_color else "const"
    ratio = [math.exp(end) for end in step.log_aspect_ratio]
    return TimmErasing(
        step.probability,
        (step.min_area, step.max_area),
        ratio,
        mode=mode,
        count=(step.min_count, step.max_count),
    )


def _drawn_from(operations: list[Any], layers: int) -> Step:
    settings = [_settings(operation) for operation in operations]
    if not settings or any(each != settings[0] for each in settings):
        raise UsageError("the operations differ in their settings")
    config, interpolation, fill = settings[0]
    return transforms.TimmRandAugment(
        f"rand-n{layers}-{config}", interpolation, fill, [each.name for each in operations]
    )


def _settings(operation: Any) -> tuple[str, Any, Any]:
    timm = sys.modules["timm.data.auto_augment"]
    if (
        timm_name(operation) != "AugmentOp"
        or (operation.aug_fn, operation.level_fn)
        != (timm.NAME_TO_OP.get(operation.name), timm.LEVEL_TO_ARG.get(operation.name))
        or operation.hparams.get("translate_pct", 0.45) != 0.45
        or 100 < operation.magnitude_std < math.inf
    ):
        raise UsageError("the operation is not as timm makes it")
    spread = min(operation.magnitude_std, 101)  # In a config, that stands for infinity.
    config = f"p{operation.prob}-m{operation.magnitude}-mstd{spread}-mmax{operation.magnitude_max or 10}"
    return config, _filter(operation.kwargs["resample"]), operation.kwargs["fillcolor"]
