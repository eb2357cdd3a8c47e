"""Recognises the steps that OpenCLIP and CLIP put among torchvision's."""

from typing import Any

from .. import transforms
from ..transforms._step import Step
from . import from_torchvision
from .form import Form

_MODULES = ("open_clip.transform", "clip.clip")


def translate(step: Any, form: Form) -> tuple[list[Step], Form] | None:
    """The native steps for one of those that receives `form`, and the form of its result."""
    source = step if hasattr(step, "__name__") else type(step)  # A function, or else an instance's class.
    if getattr(source, "__module__", "") not in _MODULES or form.container != "pillow":
        return None
    name = source.__name__
    if name in ("_convert_to_rgb", "_convert_image_to_rgb") or (
        name == "MaybeConvertMode" and step.mode == "RGB"
    ):
        return [transforms.RGB()], form
    if name == "MaybeToTensor":
        return [transforms.ToTensor()], Form("tensor", floating=True)
    if name in ("color_jitter", "gray_scale") and (inner := from_torchvision.translate(step.transf, form)):
        return [transforms.RandomApply(inner[0], step.p)], form
    return None
