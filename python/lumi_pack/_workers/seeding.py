"""Seeds every random generator that a transform uses, for each sample.

A worker starts with a copy of a step's own generator. Left alone, that would give the same draws in every
worker, epoch and rank.
"""

import contextlib
import functools
import hashlib
import random
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._translate.by_keyword import seeded_here
from .reachable import reachable


class Generators:
    """The global generators, and those that can be found from `steps`."""

    def __init__(self, steps: list[Any]) -> None:
        self._steps = steps
        self._own: list[Any] = []
        self._has_run = False
        self.search()

    def search(self) -> bool:
        """Returns whether it found new ones. A step may make its generator when it is first called."""
        torch = sys.modules.get("torch")
        kinds: tuple[Any, ...] = (random.Random, np.random.RandomState, np.random.BitGenerator)
        kinds += (torch.Generator,) if torch else ()
        # The global ones have seeds of their own.
        skipped = [vars(random)["_inst"], vars(np.random.mtrand)["_rand"], torch and torch.default_generator]
        known = len(self._own)
        for step in self._steps:
            passed = set(map(id, skipped + self._own + seeded_here(step)))
            for value in reachable(step):
                found = value.bit_generator if issubclass(type(value), np.random.Generator) else value
                has_state = issubclass(type(found), kinds) and not isinstance(found, random.SystemRandom)
                if has_state and id(found) not in passed:
                    self._own.append(found)
                    passed.add(id(found))
        return len(self._own) > known

    def seed(self, seed: int) -> None:
        seed_globals(seed)
        self._seed_own(seed)

    @contextlib.contextmanager
    def for_batch(self, key: bytes, device: Any = None) -> Iterator[None]:
        """As `seeded`, and with the steps' own generators."""
        with contextlib.ExitStack() as restore, seeded(key, device):
            for generator in self._own:
                restore.callback(_restorer(generator))
            self._seed_own(int.from_bytes(key, "little"))
            yield
        if not self._has_run:
            self._has_run = True
            self.search()

    def _seed_own(self, seed: int) -> None:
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


def _restorer(generator: Any) -> Callable[[], Any]:
    if isinstance(generator, np.random.BitGenerator):
        return functools.partial(setattr, generator, "state", generator.state)
    if isinstance(generator, random.Random):
        return functools.partial(generator.setstate, generator.getstate())
    return functools.partial(generator.set_state, generator.get_state())


def seed_globals(seed: int) -> None:
    # torch and NumPy have the same generator and take 32 bits, so each gets its own half.
    random.seed(seed)
    np.random.seed(seed >> 32)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed & 0xFFFFFFFF)
    if set_seed := getattr(sys.modules.get("cv2"), "setRNGSeed", None):
        set_seed(seed >> 16 & 0x7FFFFFFF)


@contextlib.contextmanager
def seeded(key: bytes, device: Any = None) -> Iterator[None]:
    """Afterwards the generators are as they were, so the model's dropout does not depend on a transform."""
    seeds = np.frombuffer(key, "<u4").tolist()
    with contextlib.ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        random.seed(seeds.pop())
        restore.callback(np.random.set_state, np.random.get_state())
        np.random.seed(seeds.pop())
        for generator in _torch_generators(device):
            restore.callback(generator.set_state, generator.get_state())
            generator.manual_seed(seeds.pop())
        yield


def _torch_generators(device: Any) -> list[Any]:
    torch = sys.modules.get("torch")
    if torch is None:
        return []
    if not torch.cuda.is_initialized():
        return [torch.default_generator]
    index = device.index if device is not None and device.type == "cuda" else None
    gpu = torch.cuda.current_device() if index is None else index
    return [torch.default_generator, torch.cuda.default_generators[gpu]]
