"""Recognises torchvision's steps, and finds the native steps that do the same."""

import sys
from typing import Any, Literal, NamedTuple

from .. import transforms
from .._arrays import dtype_name
from .._core import UsageError
from .native_steps import Step


class Form(NamedTuple):
    """What a picture would be at one point of a transform, had every step run in Python."""

    container: Literal["pillow", "tensor", "tv_tensor"] = "pillow"
    floating: bool = False


def torchvision_name(step: Any) -> str | None:
    """The name of one of torchvision's own classes. A user's subclass may do anything, so it has none."""
    kind = type(step)
    return kind.__name__ if kind.__module__.startswith("torchvision.transforms") else None


def is_v2(step: Any) -> bool:
    v2 = sys.modules.get("torchvision.transforms.v2")
    return v2 is not None and isinstance(step, v2.Transform)


def flatten(transform: Any) -> list[Any]:
    """The single steps of a step, list, Compose, Sequential or `weights.transforms()`."""
    name = torchvision_name(transform)
    kind = type(transform)
    if transform is None:
        return []
    if name == "Compose" or kind is transforms.Compose:
        return flatten(list(transform.transforms))
    if isinstance(transform, list | tuple) or (kind.__name__, kind.__module__[:6]) == (
        "Sequential",
        "torch.",
    ):
        return _into_views([step for part in transform for step in flatten(part)])
    if name == "ObjectDetection":
        return [transforms.ToTensor()]
    if name == "ImageClassification":
        v1 = sys.modules["torchvision.transforms"]
        return [
            v1.Resize(transform.resize_size, transform.interpolation, antialias=transform.antialias),
            v1.CenterCrop(transform.crop_size),
            transforms.ToTensor(),
            transforms.Normalize(transform.mean, transform.std),
        ]
    if isinstance(transform, type):
        raise UsageError(
            f"the transform holds the class {transform.__name__}; write {transform.__name__}(...)"
        )
    if not callable(transform):
        raise UsageError(f"a transform is a callable or a list of them, not {transform!r}")
    return [transform]


def _into_views(steps: list[Any]) -> list[Any]:
    """Steps after Views apply to each view."""
    for position, step in enumerate(steps[:-1]):
        if type(step) is transforms.Views:
            after = steps[position + 1 :]
            return [
                *steps[:position],
                transforms.Views(*(flatten([view, after]) for view in step.transforms)),
            ]
    return steps


def translate(step: Any, form: Form) -> tuple[list[Step], Form] | None:
    """The native steps for a torchvision step that receives `form`, and the form of its result."""
    name = torchvision_name(step)
    if name is None:
        return None
    try:
        if moving := _moving_step(name, step, form):
            return [moving], form
        return _converting_steps(name, step, form)
    except UsageError:  # An argument that only torchvision has, such as another filter.
        return None


def _moving_step(name: str, step: Any, form: Form) -> Step | None:
    if name == "RandomHorizontalFlip":
        return transforms.RandomHorizontalFlip(step.p)
    if name == "RandomVerticalFlip":
        return transforms.RandomVerticalFlip(step.p)
    if form.floating:
        return None
    antialias = form.container == "pillow" or getattr(step, "antialias", None) is True
    if name == "Resize":
        return transforms.Resize(step.size, step.interpolation, step.max_size, antialias)
    if name == "RandomResizedCrop":
        return transforms.RandomResizedCrop(step.size, step.scale, step.ratio, step.interpolation, antialias)
    if name == "CenterCrop":
        return transforms.CenterCrop(step.size)
    if name == "RandomCrop":
        padding = step.padding
        if padding and is_v2(step):  # v2 keeps it as left, right, top, bottom.
            padding = [padding[0], padding[2], padding[1], padding[3]]
        return transforms.RandomCrop(step.size, padding, step.pad_if_needed, step.fill, step.padding_mode)
    if name == "Grayscale" and form.container == "pillow":  # On tensors it rounds in another way.
        return transforms.Grayscale(step.num_output_channels)
    return None


def _converting_steps(name: str, step: Any, form: Form) -> tuple[list[Step], Form] | None:
    if name == "Identity":
        return [], form
    if name == "ToImage":
        return [], form._replace(container="tv_tensor")
    if form.container == "pillow":
        if name == "ToTensor":
            return [transforms.ToTensor()], Form("tensor", floating=True)
        return ([], Form("tensor")) if name == "PILToTensor" else None
    if name == "ToPureTensor":
        return [], form._replace(container="tensor")
    if name == "ToPILImage" and not form.floating and step.mode is None:
        return [], Form()
    if name == "Normalize" and form.floating:
        return [transforms.Normalize(step.mean, step.std)], form
    if name in ("ToDtype", "ConvertImageDtype", "ConvertDtype"):
        if dtype_name(step.dtype) == "uint8":
            return None if form.floating else ([], form)
        return [transforms.ToDtype(step.dtype, getattr(step, "scale", True))], form._replace(floating=True)
    return None
