"""What the native steps have in common, and how they run on a picture that is already in memory."""

import functools
import itertools
import random
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeGuard, TypeVar

import numpy as np
import PIL.Image

from .. import _arrays, _core
from .._kinds import Kind, size_of

Item = TypeVar("Item")

# What a class has if it defines only `__init__`.
_HARMLESS = {
    *("__abstractmethods__", "__annotate_func__", "__annotations__", "__annotations_cache__", "__dict__"),
    *("__doc__", "__firstlineno__", "__init__", "__module__", "__slotnames__", "__static_attributes__"),
    *("__weakref__", "_abc_impl"),
}


class Step(ABC):
    """A step that the C++ library runs."""

    def __post_init__(self) -> None:
        """Checks the arguments on the line that gave them."""
        try:
            self._check()
        except _core.UsageError:
            raise
        except (TypeError, ValueError, RuntimeError) as error:
            raise _core.UsageError(f"{self}: an argument has the wrong type") from error

    def _check(self) -> None:
        self._native()

    @property
    def _is_native(self) -> bool:
        """False if it holds a step that is not."""
        return True

    @abstractmethod
    def _native(self) -> _core.Step: ...

    def _on_floats(self, image: Any, use_torch: bool) -> Any:
        raise _core.UsageError(f"{self} needs uint8 pixels here; put it before ToTensor or ToDtype")

    def __call__(self, image: Any) -> Any:
        return apply([self], image, [], [], _arrays.torch_installed())[0]


class Conversion(Step):
    """A step that changes each value on its own, and so can also run on a whole batch on a device."""


@dataclass
class Internal(Step):
    """A step in the library's namespace `detail`."""

    name: str
    fields: tuple[Any, ...] = ()

    def _native(self) -> _core.Step:
        return _core.step(self.name, *self.fields)


def is_ours(step: Any) -> bool:
    """Whether a call to it runs lumi-pack's code, and not that of a user's subclass."""
    return str(getattr(type(step).__call__, "__module__", "")).startswith("lumi_pack.")


def is_native(step: Any) -> TypeGuard[Step]:
    return isinstance(step, Step) and is_ours(step) and step._is_native


def describe(step: Any) -> str:
    return str(getattr(step, "__name__", type(step).__name__))


def library_name(step: Any, package: str) -> str | None:
    """The name of the class of `package` that `step` behaves as.

    A subclass that defines only `__init__` sets attributes, which are read. Any other may do anything.
    """
    kind: type = type(step)
    base = _base_in(package, kind)
    if base is None or base is kind:
        return None if base is None else base.__name__
    added = {name for each in kind.__mro__ if each not in base.__mro__ for name in vars(each)} - _HARMLESS
    if any(getattr(kind, name, None) is not getattr(base, name, _HARMLESS) for name in added):
        return None
    own = getattr(step, "__dict__", {})
    has_hooks = own.get("_forward_hooks") or own.get("_forward_pre_hooks")
    return None if has_hooks or any(callable(getattr(base, name, None)) for name in own) else base.__name__


@functools.lru_cache(1024)
def _base_in(package: str, kind: type) -> type | None:
    return next((each for each in kind.__mro__ if f"{each.__module__}.".startswith(f"{package}.")), None)


def torchvision_name(step: Any) -> str | None:
    return library_name(step, "torchvision.transforms")


def native(steps: Sequence[Step]) -> list[_core.Step]:
    return [step._native() for step in steps]


def convert(steps: Sequence[Conversion], images: Any) -> Any:
    """Does the library's arithmetic on a tensor or array (..., C, H, W), which it leaves as it is."""
    if not steps:
        return images
    given, types = images, _core.DType.__members__
    found = _arrays.dtype_name(images.dtype)
    channels = images.shape[-3] if images.ndim > 2 else 1
    # A type that the library lacks counts as float32, and stays as it is until a ToDtype.
    stays = found not in types and not any(hasattr(step, "dtype") for step in steps)
    for kind, dtype, numbers in _core.arithmetic(native(steps), types.get(found, types["float32"]), channels):
        if kind == "cast":
            images = _arrays.cast(images, found if stays else dtype)
        elif kind == "multiply":
            images = images * numbers[0]
        else:
            images = _arrays.cast(images, _arrays.dtype_name(images.dtype), copy=images is given)
            # Plain numbers, since copying a tensor of them to a GPU would make the host wait.
            for channel, number in enumerate(numbers):
                part = images[..., channel, :, :] if len(numbers) > 1 else images
                if kind == "subtract":
                    part -= number
                else:
                    _arrays.divide(part, number)
    return images


def draw_seed(use_torch: bool) -> int:
    """From the generator that a DataLoader's worker, or `torch.manual_seed`, has seeded."""
    torch = sys.modules.get("torch") if use_torch else None
    if torch is None:
        return random.getrandbits(63)
    return int(torch.empty((), dtype=torch.int64, device="cpu").random_())


def draw_one(items: Sequence[Item], weights: Sequence[float]) -> Item:
    return random.Random(draw_seed(use_torch=True)).choices(items, weights)[0]


def apply(
    steps: Sequence[Step], image: Any, values: list[Any], kinds: Sequence[Kind], use_torch: bool
) -> tuple[Any, list[Any]]:
    """Runs `steps` on a Pillow image, tensor or array. The values, one for each kind, follow it."""
    if not (_arrays.is_plain_picture(image) or _arrays.is_tensor(image) or isinstance(image, np.ndarray)):
        found = f"mode {image.mode}" if isinstance(image, PIL.Image.Image) else type(image).__name__
        raise _core.UsageError(f"{steps[0]} takes an RGB or L image, a tensor or an array, not {found}")
    for converts, group in itertools.groupby(steps, lambda step: isinstance(step, Conversion)):
        run: list[Any] = list(group)
        if converts:
            image = convert(run, _as_planar(image, use_torch))
        else:
            image, values = _move(run, image, values, kinds, use_torch)
    return image, values


def run(
    steps: list[_core.Step],
    first: Any,
    image: Any,
    values: list[Any],
    kinds: Sequence[Kind],
    seed: int,
    use_torch: bool,
    interleaved: bool = True,
) -> tuple[Any, list[Any]]:
    """One call into C++. Gives the picture's bytes, shape and dtype, and the values. Errors name `first`."""
    places = [place for place, kind in enumerate(kinds) if kind.follows(values[place], size_of(image))]
    given = [(kinds[place].field, kinds[place].to_native(values[place], describe(first))) for place in places]
    [picture], moved = _core.transformed(steps, _arrays.to_interleaved(image), seed, given, interleaved)
    values = list(values)
    for place, column in zip(places, moved, strict=True):
        values[place] = kinds[place].from_native(values[place], kinds[place].column(column)[0], use_torch)
    return picture, values


def _as_planar(image: Any, use_torch: bool) -> Any:
    if _arrays.is_tensor(image) or isinstance(image, _arrays.Planar):
        return image
    planar = _arrays.to_interleaved(image).transpose(2, 0, 1).copy()
    return _arrays.to_tensor(planar) if use_torch else planar.view(_arrays.Planar)


def _move(
    steps: list[Step], image: Any, values: list[Any], kinds: Sequence[Kind], use_torch: bool
) -> tuple[Any, list[Any]]:
    dtype = _arrays.dtype_name(getattr(image, "dtype", "uint8"))
    takes_it = dtype in ("uint16", "int16", "float32") and all(
        step._native().takes != "pixels" for step in steps
    )
    if dtype != "uint8" and not takes_it:
        for step in steps:
            image = step._on_floats(_as_planar(image, use_torch), use_torch)
        return image, values
    (memory, shape, dtype), values = run(
        native(steps), steps[0], image, values, kinds, draw_seed(use_torch), use_torch
    )
    pixels = memory.view(dtype).reshape(shape)
    if isinstance(image, PIL.Image.Image):
        return _arrays.to_pillow(pixels) if dtype == "uint8" else _as_planar(pixels, use_torch), values
    if _arrays.is_tensor(image):
        return _arrays.to_planar(_arrays.to_tensor(pixels)), values
    return (_arrays.to_planar(pixels) if isinstance(image, _arrays.Planar) else pixels), values
