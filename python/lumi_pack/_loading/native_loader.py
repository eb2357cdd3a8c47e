"""The C++ loader behind a Loader, which owns the position."""

import contextlib
import os
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .. import _core
from . import gpu, ranks
from .batches import BatchFinisher, Placed


@dataclass(frozen=True)
class Settings:
    finisher: BatchFinisher
    options: dict[str, Any]  # For the C++ loader, besides the rank and those that `finisher` decides.
    rank: ranks.Rank | None  # None to find it.
    pin_memory: bool | None
    selection: ranks.Selection | None


class NativeLoader:
    """Makes the C++ loader anew if the rank or the kind of memory has changed when a pass begins.

    Hold `lock()` while using `native`, except for its `state_dict` and `epoch`.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.rank = self._find_rank()
        self.native = self._make(self.rank, pin=False)
        self._pin = False
        self._earlier: Counter[str] = Counter()  # The totals of the C++ loaders before this one.
        self._locks: dict[int, threading.RLock] = defaultdict(threading.RLock)

    def lock(self) -> threading.RLock:
        """One for each process, since a fork copies a lock that another thread holds."""
        return self._locks[os.getpid()]

    def size(self) -> int:
        rank = self._find_rank()
        with self.lock():
            return (self.native if rank[:2] == self.rank[:2] else self._make(rank, pin=False)).size()

    def begin(self, resources: contextlib.ExitStack) -> Iterator[Placed]:
        """One pass. Closing `resources` ends its threads and processes."""
        finisher, options = self.settings.finisher, self.settings.options
        rank = self._find_rank()
        pin = gpu.should_pin(self.settings.pin_memory, finisher.device)
        if (rank[:2], pin) != (self.rank[:2], self._pin):
            old, self.native = self.native, self._make(rank, pin, self.native.state_dict())
            self._earlier.update(old.stats())
        self.rank, self._pin = rank, pin
        ranks.announce(rank)
        self.native.start()
        resources.callback(self.native.stop)
        processes = options["threads"] or _core.default_threads()
        return finisher.batches(self.native, pin, processes, options["prefetch_batches"], resources)

    def stats(self) -> dict[str, float]:
        with self.lock():
            stats = {key: value + self._earlier[key] for key, value in self.native.stats().items()}
        # To the C++ loader, waiting for Python workers is the consumer's time.
        stats["transform_seconds"] = min(self.settings.finisher.transform_seconds, stats["consumer_seconds"])
        stats["consumer_seconds"] -= stats["transform_seconds"]
        seconds = sum(value for key, value in stats.items() if key.endswith("_seconds"))
        return {
            "images": stats["images"],
            "seconds": seconds,
            "images_per_second": stats["images"] / seconds if seconds else 0.0,
            "megabytes_per_second": stats["bytes_read"] / 1e6 / seconds if seconds else 0.0,
            **stats,
        }

    def _find_rank(self) -> ranks.Rank:
        return self.settings.rank or ranks.find_rank()

    def _make(self, rank: ranks.Rank, pin: bool, state: str | None = None) -> _core.Loader:
        finisher = self.settings.finisher
        options = {**self.settings.options, **finisher.native_options(), **rank._asdict()}
        native = _core.Loader(finisher.dataset._native, options, finisher.allocator(pin))
        if state is not None:
            native.load_state_dict(state)
        return native
