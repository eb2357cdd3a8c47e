"""Recognises torchvision's steps, and finds the native steps that do the same."""

import dataclasses
import sys
from typing import Any

import numpy as np

from .. import transforms
from .._arrays import dtype_name
from .._core import UsageError
from ..transforms._containers import Choice
from ..transforms._numbers import fill_for, filter_name
from ..transforms._step import Conversion, Step, torchvision_name
from .form import Form

_KEPT_AS = {"sampler_options": "options"}  # Arguments whose attribute has another name.


def is_v2(step: Any) -> bool:
    v2 = sys.modules.get("torchvision.transforms.v2")
    return v2 is not None and isinstance(step, v2.Transform)


def translate(step: Any, form: Form) -> tuple[list[Step], Form] | None:
    """The native steps for a torchvision step that receives `form`, and the form of its result."""
    name = torchvision_name(step)
    if name is None:
        return None
    try:
        if same := _same_step(name, step, form):
            return [same], form
        return _converting_steps(name, step, form)
    except (UsageError, AttributeError):  # An argument that only torchvision has, or that its version lacks.
        return None


def _same_step(name: str, step: Any, form: Form) -> Step | None:
    """Our step of the same name. It has the same arguments, which torchvision keeps as attributes."""
    kind: Any = getattr(transforms, name) if name in transforms.__all__ else object
    if not issubclass(kind, Step) or issubclass(kind, Conversion | Choice):
        return None
    given = {
        field.name: getattr(step, _KEPT_AS.get(field.name, field.name)) for field in dataclasses.fields(kind)
    }
    if isinstance(fills := given.get("fill"), dict):
        fills_masks_alike = "masks" in form.beside and np.array_equal(
            np.ravel(fill_for(fills, "Mask")), [255]
        )
        if form.beside != "nothing" and not fills_masks_alike:
            return None
        given["fill"] = _for_picture(fills, form)
    on_tensor = form.container != "pillow"
    if "antialias" in given:
        given["antialias"] = not on_tensor or given["antialias"] is True
        if on_tensor and filter_name(step.interpolation) == "nearest":  # That one is half a pixel off.
            return None
    if name == "RandomCrop" and step.padding and is_v2(step):  # v2 keeps it as left, right, top, bottom.
        given["padding"] = [step.padding[side] for side in (0, 2, 1, 3)]
    if name == "RandomErasing" and step.value is None:
        given["value"] = "random"
    if name == "RandomRotation" and step.expand and on_tensor:  # The size may differ by a pixel.
        return None
    if name == "AutoAugment" and (step._policies if is_v2(step) else step.policies) != step._get_policies(
        step.policy
    ):
        return None
    same: Step = kind(**given)
    if form.deep:
        return None if same._native().takes == "pixels" else same
    takes_floats = name == "RandomErasing" or same._native().effect in ("mirrors", "labels")
    return same if takes_floats or not form.floating else None


def _for_picture(by_type: dict[Any, Any], form: Form) -> Any:
    """v2 looks up an input's exact type, and else "others"."""
    module = {"pillow": "PIL.Image", "tensor": "torch", "tv_tensor": "torchvision.tv_tensors"}[form.container]
    kind = getattr(sys.modules[module], "Tensor" if form.container == "tensor" else "Image")
    return by_type.get(kind, by_type.get("others"))


def must_be_last(step: Any) -> bool:
    """Whether a step's counterpart gives labels that only the user, and no later Python step, takes alike."""
    name = torchvision_name(step)
    if name == "ConvertBoundingBoxFormat":
        return str(getattr(step.format, "name", step.format)).upper() != "XYXY"
    return name == "ToDtype" and isinstance(step.dtype, dict)


def _dtype_of_picture(dtypes: dict[Any, Any], form: Form) -> Any:
    """Raises UsageError if the dict also asks for a change to the labels that would not happen anyway."""
    for key, dtype in dtypes.items():
        name = getattr(key, "__name__", key)
        is_picture = name == ("Tensor" if form.container == "tensor" else "Image")
        is_widening = name == "Mask" and dtype_name(dtype) == "int64" and form.beside == "batched masks"
        if not (dtype is None or is_picture or is_widening):
            raise UsageError("the labels change their type")
    return _for_picture(dtypes, form)


def _converting_steps(name: str, step: Any, form: Form) -> tuple[list[Step], Form] | None:
    if name == "Identity":
        return [], form
    if name == "ToImage":
        return [], form._replace(container="tv_tensor")
    if form.deep and name in ("ToTensor", "PILToTensor"):
        return ([transforms.ToTensor()], form._replace(floating=True)) if name == "ToTensor" else ([], form)
    if form.container == "pillow":
        if name == "ToTensor":
            return [transforms.ToTensor()], Form("tensor", floating=True)
        return ([], Form("tensor")) if name == "PILToTensor" else None
    if name == "ToPureTensor":
        return [], form._replace(container="tensor")
    if name == "ToPILImage" and not (form.floating or form.deep) and step.mode is None:
        return [], Form()
    if name == "Normalize" and (form.floating or form.deep):
        return [transforms.Normalize(step.mean, step.std)], form
    if name in ("ToDtype", "ConvertImageDtype", "ConvertDtype"):
        dtype = _dtype_of_picture(step.dtype, form) if isinstance(step.dtype, dict) else step.dtype
        if dtype_name(dtype) == "uint8":
            return None if form.floating or form.deep else ([], form)
        return [transforms.ToDtype(dtype, getattr(step, "scale", True))], form._replace(floating=True)
    return None
