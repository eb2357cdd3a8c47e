"""Gives Ultralytics' steps the random numbers that the native steps draw for the same sample."""

import contextlib
import random
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numpy as np

_BITS = 2**64 - 1

# The answer to any other draw. Whatever has a chance above 0 then happens, and shows in the sample.
_NEARLY_ZERO = 1e-9

Draws = dict[str, list[float]]  # By the name of the class that draws them, numbers from 0 to 1.


class SplitMix:
    """The generator of the C++ loader."""

    def __init__(self, *keys: int) -> None:
        self._state = 0
        for key in keys:
            self._state = self._next() ^ key
        self._state = self._next()

    def _next(self) -> int:
        bits = self._state = (self._state + 0x9E3779B97F4A7C15) & _BITS
        for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)]:
            bits = (bits ^ bits >> shift) * factor & _BITS
        return bits ^ bits >> 31

    def take(self, count: int) -> list[float]:
        return [(self._next() >> 11) / 2**53 for _ in range(count)]


def native_draws(seed: int, epoch: int, id: int, mosaic: float, mixup: float, filters: int = 0) -> Draws:
    """Those of Mosaic, RandomWarp, `filters` filters that always act, RandomHSV and two flips."""
    numbers = SplitMix(seed, epoch, id, 0, 0)

    def layer() -> list[float]:
        [chance] = numbers.take(1)
        return [chance, *reversed(numbers.take(2))] if chance < mosaic else [chance]  # It draws y first.

    draws = {"Mosaic": layer(), "MixUp": numbers.take(1)}
    mixes = draws["MixUp"][0] < mixup
    if mixes:
        draws["Mosaic"] += layer()
        draws["MixUp"].append(float(np.median(numbers.take(63))))
    draws["RandomPerspective"] = numbers.take(16 if mixes else 8)
    numbers.take(2 * filters)
    return draws | {"RandomHSV": numbers.take(3), "RandomFlip": numbers.take(2)}


@contextlib.contextmanager
def replayed(draws: Draws) -> Iterator[None]:
    """Answers this thread's calls to Python's and NumPy's generators, and leaves their states as they are."""
    waiting, thread = {name: list(numbers) for name, numbers in draws.items()}, threading.get_ident()

    def fraction(*_: object) -> float:
        frame: Any = sys._getframe()
        while frame.f_back and "self" not in frame.f_locals:
            frame = frame.f_back
        numbers = waiting.get(type(frame.f_locals.get("self")).__name__)
        return numbers.pop(0) if numbers else _NEARLY_ZERO

    def uniform(low: float = 0, high: float = 1, size: int | None = None) -> Any:
        return low + (high - low) * (np.array([fraction() for _ in range(size)]) if size else fraction())

    def answering(module: Any, name: str, answer: Callable[..., Any]) -> Any:
        usual = getattr(module, name)

        def either(*args: Any, **options: Any) -> Any:
            return (answer if threading.get_ident() == thread else usual)(*args, **options)

        return mock.patch.object(module, name, either)

    states = random.getstate(), np.random.get_state()
    try:
        with (
            answering(random, "random", fraction),
            answering(random, "uniform", uniform),
            answering(np.random, "uniform", uniform),
            answering(np.random, "beta", fraction),
        ):
            yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
