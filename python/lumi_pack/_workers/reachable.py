"""Finds all that a transform can use: attributes, closures, and the global variables that its code names.

Workers look there for random generators, and are kept only while nothing there changes. The search stays
out of the code of well-known libraries, and ends after more objects than any transform's settings have.
"""

import enum
import functools
import itertools
import sys
import types
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .._arrays import is_tensor

_PLAIN = (type(None), int, float, complex, str, bytes, range, enum.Enum, np.generic)
_CONTAINERS = (list, tuple, set, frozenset, deque)
_LIBRARIES = {"albumentations", "cv2", "lumi_pack", "numpy", "PIL", "scipy", "timm", "torch", "torchvision"}
_MOST_OBJECTS = 20_000
_MOST_ITEMS = 1000  # Of one container. More are data.
_MOST_ARRAY_VALUES = 4096


def reachable(root: Any) -> Iterator[Any]:
    """`root` and all that it leads to, nearest first, in the same order in every process."""
    seen: dict[int, Any] = {}
    waiting = deque([root])
    while waiting and len(seen) < _MOST_OBJECTS:
        value = waiting.popleft()
        if issubclass(type(value), _PLAIN):
            yield value
        elif id(value) not in seen:
            seen[id(value)] = value
            yield value
            waiting.extend(itertools.islice(_parts(value), _MOST_ITEMS))


def snapshot(root: Any) -> list[Any]:
    """Compares equal to an earlier one if nothing that `root` leads to has changed."""
    return [_token(value) for value in reachable(root)]


def _token(value: Any) -> Any:
    kind = type(value)
    if issubclass(kind, _PLAIN):
        return value
    if issubclass(kind, (*_CONTAINERS, dict)):
        return kind, len(value)
    if issubclass(kind, np.ndarray) and value.size <= _MOST_ARRAY_VALUES:
        return value.shape, value.tobytes()
    if is_tensor(value) and value.is_cpu and not value.is_sparse and value.numel() <= _MOST_ARRAY_VALUES:
        return repr(value.tolist())
    return id(value)


def _package(value: Any) -> str:
    name = value.__name__ if isinstance(value, types.ModuleType) else value.__module__
    return str(name).partition(".")[0]


def _is_library(value: Any) -> bool:
    return _package(value) in _LIBRARIES or _package(value) in sys.stdlib_module_names


def _parts(value: Any) -> Iterable[Any]:
    kind = type(value)
    if issubclass(kind, dict):
        return list(itertools.islice(dict.values(value), _MOST_ITEMS))
    if issubclass(kind, _CONTAINERS):
        return list(itertools.islice(value, _MOST_ITEMS))
    if kind is types.FunctionType:
        return _used_by(value)
    if kind in (types.MethodType, types.BuiltinMethodType):
        return [value.__self__, getattr(value, "__func__", None)]
    if kind in (staticmethod, classmethod):
        return [value.__func__]
    if issubclass(kind, functools.partial):
        return [value.func, value.args, value.keywords]
    if issubclass(kind, type):
        return [] if _is_library(value) else [*vars(value).values(), *value.__bases__]
    if _package(kind) in sys.stdlib_module_names and kind is not types.SimpleNamespace:
        return []  # A logger, say, leads to the whole program.
    if any(_package(base) == "lumi_pack" and base.__name__ in ("Dataset", "Loader") for base in kind.__mro__):
        return []
    return [*_attributes(value), kind]


def _attributes(value: Any) -> Iterator[Any]:
    if type(value).__dictoffset__:
        yield from list(vars(value).values())
    for base in type(value).__mro__:
        for member in vars(base).values() if "__slots__" in vars(base) else ():
            if isinstance(member, types.MemberDescriptorType):
                yield getattr(value, member.__name__, None)


def _used_by(function: types.FunctionType) -> Iterator[Any]:
    yield from function.__defaults__ or ()
    yield from (function.__kwdefaults__ or {}).values()
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # Not assigned yet.
            continue
    if _is_library(function):
        return
    yield from vars(function).values()
    names = list(_names_in(function.__code__))
    for name in names:
        value = function.__globals__.get(name)
        if not isinstance(value, types.ModuleType):
            yield value
        elif not _is_library(value):
            yield from (vars(value).get(attribute) for attribute in names)


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)
