"""The forms that a picture has between two steps."""

from typing import Any, Literal, NamedTuple

import numpy as np

from .. import _arrays, _core
from .._fields import Fields
from .._kinds import Masks, Objects
from ..transforms._step import torchvision_name


class Form(NamedTuple):
    """What a picture would be at one point of a transform, had every step run in Python."""

    # An "array" is NumPy's, of shape (H, W, C). Nothing is translated for the "other" things that a Python
    # step may leave.
    container: Literal["pillow", "tensor", "tv_tensor", "array", "other"] = "pillow"
    floating: bool = False
    deep: bool = False  # Whether the native steps treat it as more than an 8-bit photo.
    # What follows its geometry, apart from objects. Batched masks become int64 before anybody sees them.
    beside: Literal["nothing", "masks", "batched masks", "more"] = "more"
    objects: tuple[_core.Field, ...] = ()  # The fields of objects that follow it.
    alone: bool = True  # Whether it is the sample's only image field.

    def of(self, picture: "Form") -> "Form":
        """The same sample with its picture in that form."""
        return self._replace(container=picture.container, floating=picture.floating, deep=picture.deep)

    @property
    def is_interleaved(self) -> bool:
        return self.container in ("pillow", "array")


OTHER = Form("other")


def first_form(fields: Fields, batches_labels: bool = False) -> Form:
    """If one picture is deep, all come as tensors. With `batches_labels`, no function sees a lone label."""
    form = Form("tensor", deep=True) if fields.deep else Form()
    objects = tuple(kind.field for kind in fields.kinds if isinstance(kind, Objects))
    form = form._replace(objects=objects, alone=fields.is_one_picture)
    dense = [kind for kind in fields.kinds if kind.moves and not isinstance(kind, Objects)]
    if not dense:
        return form._replace(beside="nothing")
    if all(isinstance(kind, Masks) and not kind.field.wide for kind in dense):
        return form._replace(beside="batched masks" if batches_labels else "masks")
    return form


def form_of(image: Any) -> Form:
    """Of what a Python step has returned. Only for an 8-bit photo is the way back into C++ worth its cost."""
    if _arrays.is_plain_picture(image):
        return Form()
    if _arrays.dtype_name(getattr(image, "dtype", None)) != "uint8" or not getattr(image, "is_cpu", True):
        return OTHER
    if type(image) is np.ndarray:
        return Form("array") if image.ndim == 2 or image.shape[2:] in [(1,), (3,)] else OTHER
    if image.ndim != 3 or image.shape[0] not in (1, 3):
        return OTHER
    if isinstance(image, _arrays.Planar) or type(image).__module__ == "torch":
        return Form("tensor")
    is_image = _arrays.is_tensor(image) and type(image).__module__.endswith("tv_tensors._image")
    return Form("tv_tensor") if is_image else OTHER


def wants_tensors(steps: list[Any]) -> bool:
    """Whether some step is torch's, and so cannot take the arrays that stand in for tensors."""
    return any(type(step).__module__.startswith("torch") or torchvision_name(step) for step in steps)


def in_form(picture: Any, form: Form, interleaved: bool = True) -> Any:
    """A native result, of shape (H, W, C) or else (C, H, W), as the next step expects it."""
    if not interleaved:
        picture = picture.swapaxes(0, 1).swapaxes(1, 2)
    if form.container == "pillow":
        return _arrays.to_pillow(np.asarray(picture))
    if form.container == "array":
        return _arrays.without_lone_channel(np.ascontiguousarray(picture))
    planar = _arrays.to_planar(picture)
    return _arrays.tv_tensors().Image(planar) if form.container == "tv_tensor" else planar


def from_memory(memory: Any, shape: Any, dtype: str, form: Form, interleaved: bool, tensors: bool) -> Any:
    """The same from its bytes. `shape` is the height, width and channels, however they lie."""
    height, width, channels = shape
    axes = shape if interleaved else (channels, height, width)
    return in_form(_arrays.typed(memory, axes, dtype, tensors and not form.is_interleaved), form, interleaved)
