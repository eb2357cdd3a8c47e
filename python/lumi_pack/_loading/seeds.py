"""Where a Loader's seed comes from when none is given, and how functions in the user's process are seeded."""

import contextlib
import hashlib
import json
import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

_loaders_made = 0


class DrawnSeed:
    """A seed that torch's generator decides, as it is when the seed is first needed.

    So `torch.manual_seed` acts before or after the Loader is made. The generator moves on when the Loader is
    made, and not at its first pass, which a resumed run would reach with other dropout than an unbroken one.
    """

    def __init__(self) -> None:
        global _loaders_made
        _loaders_made += 1
        self._number = _loaders_made
        self._value: int | None = None
        if torch := sys.modules.get("torch"):
            _draw(torch.default_generator)

    def value(self) -> int:
        if self._value is None:
            torch = sys.modules.get("torch")
            drawn = (
                _draw(torch.Generator().set_state(torch.get_rng_state())) if torch else random.getrandbits(63)
            )
            # Loaders that are made together and then run together see the generator in one state.
            self._value = int.from_bytes(digest([drawn, _loaders_made - self._number])[:4], "little")
        return self._value


def _draw(generator: Any) -> int:
    torch = sys.modules["torch"]
    return int(torch.empty((), dtype=torch.int64, device="cpu").random_(generator=generator))


def digest(values: Any) -> bytes:
    return hashlib.blake2b(json.dumps(values).encode(), digest_size=32).digest()


def key_of_position(state: dict[str, Any], rank: int) -> bytes:
    """It differs for every rank and batch, and is the same after a resume."""
    return digest([rank, *(state.get(name) for name in ("seed", "subset", "epoch", "cycle", "consumed"))])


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
