"""Moves pictures between Pillow, NumPy and torch. torch is imported only when a tensor is wanted."""

import copy
import dataclasses
import functools
import importlib
import importlib.util
import math
import sys
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from ._core import UsageError

_MOST_COPIED = 1 << 24  # Numbers. A copy of more would be the largest thing that a rank holds.


class Planar(np.ndarray[Any, Any]):
    """A picture of shape (C, H, W), which stands in for a tensor where there is no torch.

    A plain array is taken to be (H, W, C), as torchvision takes it.
    """


@functools.cache
def torch_installed() -> bool:
    return importlib.util.find_spec("torch") is not None


def tv_tensors() -> Any:
    try:
        return importlib.import_module("torchvision.tv_tensors")
    except ModuleNotFoundError as error:
        raise UsageError("torchvision's v2 steps need torchvision 0.16 or newer here") from error


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_plain_picture(value: Any) -> bool:
    return isinstance(value, PIL.Image.Image) and value.mode in ("RGB", "L")


def dtype_name(dtype: Any) -> str:
    """Of a torch dtype, a NumPy dtype or type, or a name."""
    return str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")


def byte_size(shape: Sequence[int], dtype: str) -> int:
    return math.prod(shape) * (2 if dtype == "bfloat16" else np.dtype(dtype).itemsize)


def to_tensor(array: Any) -> Any:
    """Shares the array's memory."""
    import torch

    return torch.from_numpy(array) if isinstance(array, np.ndarray) else array


def typed(memory: Any, shape: Sequence[int], dtype: str, use_torch: bool) -> Any:
    """The first bytes of a flat uint8 array or tensor as an array or tensor of that shape, with no copy."""
    if isinstance(memory, np.ndarray) and dtype != "bfloat16":
        array: NDArray[Any] = np.ndarray(shape, dtype, memory)  # Quicker than the same in torch.
        return to_tensor(array) if use_torch else array
    if not use_torch:
        raise UsageError("NumPy has no bfloat16; use float16 or float32")
    import torch

    return to_tensor(memory[: byte_size(shape, dtype)]).view(getattr(torch, dtype)).view(shape)


def kept(numbers: NDArray[Any], dtype: type) -> NDArray[Any]:
    """A copy that the script cannot change, unless they are very many and have this type already."""
    return numbers.astype(dtype, order="C", copy=numbers.size <= _MOST_COPIED)


def cast(values: Any, dtype: str, copy: bool = False) -> Any:
    if is_tensor(values):
        return values.to(getattr(sys.modules["torch"], dtype), copy=copy)
    return values.astype(dtype, copy=copy)


def divide(values: Any, divisor: float) -> Any:
    """In place. A GPU would multiply by the reciprocal of a plain number, which changes the last bit."""
    values /= values.new_full((), divisor) if is_tensor(values) else divisor
    return values


def to_planar(interleaved: Any) -> Any:
    """A contiguous (C, H, W) tensor or Planar from an (H, W, C) tensor or array."""
    if is_tensor(interleaved):
        return interleaved.permute(2, 0, 1).contiguous()
    return np.ascontiguousarray(interleaved.transpose(2, 0, 1)).view(Planar)


def to_interleaved(image: Any) -> NDArray[Any]:
    """An (H, W, C) array from any kind of picture."""
    if is_tensor(image) or isinstance(image, Planar):
        return np.asarray(image).transpose(1, 2, 0)
    return np.atleast_3d(np.asarray(image))


def without_lone_channel(interleaved: NDArray[Any]) -> NDArray[Any]:
    return interleaved[:, :, 0] if interleaved.shape[2] == 1 else interleaved


def to_pillow(interleaved: NDArray[np.uint8]) -> PIL.Image.Image:
    return PIL.Image.fromarray(without_lone_channel(interleaved))


def map_leaves(change: Callable[[Any], Any], tree: Any, plain_tuple: type = tuple) -> Any:
    """Copies nested lists, tuples, mappings and dataclasses, with `change` applied to what they hold."""
    kind = type(tree)
    if kind is np.ndarray or is_tensor(tree):
        return change(tree)
    if isinstance(tree, list | tuple):
        make = plain_tuple if kind is tuple else getattr(kind, "_make", kind)
        return make([map_leaves(change, item, plain_tuple) for item in tree])
    if isinstance(tree, Mapping):
        items = {key: map_leaves(change, value, plain_tuple) for key, value in tree.items()}
        if kind is dict or not isinstance(tree, MutableMapping):
            return kind(items)
        mapping = copy.copy(tree)  # Its class may take other arguments, as defaultdict does.
        mapping.update(items)
        return mapping
    if dataclasses.is_dataclass(kind):
        record = copy.copy(tree)
        for field in dataclasses.fields(kind):
            object.__setattr__(record, field.name, map_leaves(change, getattr(tree, field.name), plain_tuple))
        return record
    return change(tree)


def leaves_of(tree: Any) -> list[Any]:
    leaves: list[Any] = []

    def note(leaf: Any) -> Any:
        leaves.append(leaf)
        return leaf

    map_leaves(note, tree)
    return leaves


def to_output(arrays: Any, use_torch: bool) -> Any:
    return map_leaves(to_tensor, arrays) if use_torch else arrays
