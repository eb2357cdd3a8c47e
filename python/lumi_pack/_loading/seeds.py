"""Where a Loader's seed comes from when none is given, and the keys that follow from it."""

import hashlib
import json
import random
import sys
from typing import Any

from .._core import UsageError

_loaders_made = 0


class DrawnSeed:
    """A seed that torch's generator decides, as it is when the seed is first needed.

    So `torch.manual_seed` acts before or after the Loader is made. The generator moves on when the Loader is
    made, and not at its first pass, which a resumed run would reach with other dropout than an unbroken one.
    """

    def __init__(self, generator: Any = None) -> None:
        """The user's own `generator` is drawn from at once."""
        global _loaders_made
        _loaders_made += 1
        self._number = _loaders_made
        self._value: int | None = None
        torch = sys.modules.get("torch")
        if generator is not None and not (torch and isinstance(generator, torch.Generator)):
            raise UsageError(f"generator must be a torch.Generator, not {generator!r}")
        if generator is not None:
            self._value = _draw(generator) % (1 << 32)
        elif torch:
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
    return int(torch.empty((), dtype=torch.int64, device=generator.device).random_(generator=generator))


def digest(values: Any) -> bytes:
    return hashlib.blake2b(json.dumps(values).encode(), digest_size=32).digest()


def key_of_position(state: dict[str, Any], rank: int) -> bytes:
    """It differs for every rank and batch, and is the same after a resume."""
    return digest([rank, *(state.get(name) for name in ("seed", "subset", "epoch", "cycle", "consumed"))])
