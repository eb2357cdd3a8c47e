"""`match=` and `split=`, as the words that the command takes."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from . import _core
from ._arguments import AnyPath, expanded

Patterns = str | Sequence[str] | Mapping[str, str | Sequence[str]]
Splits = str | Sequence[str] | Mapping[str, AnyPath | Sequence[AnyPath]]


def match_words(match: Patterns | None) -> list[bytes]:
    return _words("match", match, "a pattern, a list of them, or a dict from fields to patterns")


def split_words(split: Splits | None) -> list[bytes]:
    if isinstance(split, Mapping):
        split = {name: [expanded(path) for path in _listed(paths)] for name, paths in split.items()}
    return _words("split", split, "a dict from names to folders or lists")


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _words(option: str, given: Any, expected: str) -> list[bytes]:
    try:
        if not isinstance(given, Mapping):
            return [] if given is None else [os.fsencode(word) for word in _listed(given)]
        pairs = [(name, value) for name, values in given.items() for value in _listed(values)]
        return [os.fsencode(name) + b"=" + os.fsencode(value) for name, value in pairs]
    except TypeError:
        raise _core.UsageError(f"{option} must be {expected}, not {given!r}") from None
