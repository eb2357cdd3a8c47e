"""Seeds every random generator that a transform uses, for each sample.

A worker starts with a copy of a step's own generator. Left alone, that would give the same draws in every
worker, epoch and rank.
"""

import ctypes
import hashlib
import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._reachable import reachable, snapshot


class Generators:
    """The global generators, and those that can be found from `steps`."""

    def __init__(self, steps: Any) -> None:
        self._steps = steps
        self._own: list[Any] = []
        self.search()
        self._before = snapshot(steps)

    def search(self) -> bool:
        """Returns whether it found new ones. A step may make its generator when it is first called."""
        torch = sys.modules.get("torch")
        kinds: tuple[Any, ...] = (random.Random, np.random.RandomState, np.random.BitGenerator)
        kinds += (torch.Generator,) if torch else ()
        # The global ones have seeds of their own.
        skipped = [vars(random)["_inst"], vars(np.random.mtrand)["_rand"], torch and torch.default_generator]
        known = len(self._own)
        for value in reachable(self._steps):
            found = value.bit_generator if isinstance(value, np.random.Generator) else value
            if issubclass(type(found), kinds) and not any(found is each for each in skipped + self._own):
                self._own.append(found)
        return len(self._own) > known

    def may_have_missed_one(self) -> bool:
        """Whether the steps have changed by being called, or hold something that cannot be looked into."""
        opaque = (Iterator, random.SystemRandom, ctypes.CDLL)
        return snapshot(self._steps) != self._before or any(
            issubclass(type(value), opaque) or _is_named_like_a_generator(type(value))
            for value in reachable(self._steps)
        )

    def seed(self, seed: int) -> None:
        seed_globals(seed)
        for number, generator in enumerate(self._own):
            own = int.from_bytes(hashlib.blake2b(b"%d %d" % (seed, number), digest_size=8).digest(), "little")
            if isinstance(generator, np.random.BitGenerator):
                generator.state = type(generator)(own).state
            elif isinstance(generator, np.random.RandomState):
                bits = vars(np.random)[generator.get_state(legacy=False)["bit_generator"]](own)
                generator.set_state(np.random.RandomState(bits).get_state(legacy=False))
            elif isinstance(generator, random.Random):
                generator.seed(own)
            else:
                generator.manual_seed(own)


def _is_named_like_a_generator(kind: type) -> bool:
    """Of classes that are written in C, and not seeded here."""
    if kind.__dictoffset__ or kind.__module__.partition(".")[0] in ("numpy", "torch"):
        return False
    return any(word in kind.__name__.lower() for word in ("rng", "random", "generator"))


def seed_globals(seed: int) -> None:
    # torch and NumPy have the same generator and take 32 bits, so each gets its own half.
    random.seed(seed)
    np.random.seed(seed >> 32)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed & 0xFFFFFFFF)
    if set_seed := getattr(sys.modules.get("cv2"), "setRNGSeed", None):
        set_seed(seed >> 16 & 0x7FFFFFFF)
