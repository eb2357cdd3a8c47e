"""Checks of what users pass, so that a mistake gets a message and not the binding's list of signatures."""

import os
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, TypeAlias, TypeVar

from . import _core

Value = TypeVar("Value")
AnyPath: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]


def whole(name: str, value: Any, least: int = 0, bits: int = 31) -> int:
    if not isinstance(value, Integral) or not least <= int(value) < 1 << bits:
        raise _core.UsageError(f"{name} must be a whole number from {least} to 2**{bits} - 1, not {value!r}")
    return int(value)


def seconds(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not float(value) >= 0:
        raise _core.UsageError(f"{name} must be a number of seconds from 0 up, not {value!r}")
    return float(value)


def expanded(path: AnyPath) -> str:
    """With the home folder in place of a leading `~`."""
    return os.path.expanduser(os.fsdecode(path))


def located(path: AnyPath) -> str:
    """A path or address that leads to the same place from any working directory."""
    text = expanded(path)
    return text if _core.is_remote(text) else os.path.join(os.getcwd(), text)


def byte_count(name: str, value: int | str) -> int:
    """Takes a number, or text such as "512M"."""
    return _core.parse_size(value) if isinstance(value, str) else whole(name, value, 1, bits=63)


def choice(name: str, value: Any, options: Mapping[Any, Value]) -> Value:
    for option, meaning in options.items():
        if option == value:
            return meaning
    raise _core.UsageError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
