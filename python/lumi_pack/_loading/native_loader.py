"""The C++ loader behind a Loader, and the user's position in it."""

import contextlib
import os
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .. import _core
from .._batch import Batch
from . import device as _device
from . import ranks
from .batches import Delivery
from .host_batches import Position, Source, position


@dataclass(frozen=True)
class Settings:
    delivery: Delivery
    options: dict[str, Any]  # For the C++ loader, besides the rank and those that `delivery` decides.
    rank: ranks.Rank | None  # None to find it.
    pin_memory: bool | None
    selection: ranks.Selection | None


class Engine:
    """Makes the C++ loader anew if the rank or the kind of memory has changed when a pass begins.

    Hold `lock()` while using `native`.
    """

    def __init__(self, settings: Settings, state: str | None = None) -> None:
        self.settings = settings
        self.rank = self._find_rank()
        self.native = self._make(self.rank, pin=False, state=state)
        # After the batches that the user got, which `native` may be ahead of. None to ask `native`.
        self.position: Position | None = None
        self.images = 0
        self._pin = False
        self._earlier: Counter[str] = Counter()  # The totals of the C++ loaders before this one.
        self._locks: dict[int, threading.RLock] = defaultdict(threading.RLock)

    def __reduce__(self) -> tuple[Any, ...]:
        return Engine, (self.settings, self.where().state)

    def lock(self) -> threading.RLock:
        """One for each process, since a fork copies a lock that another thread holds."""
        return self._locks[os.getpid()]

    def where(self) -> Position:
        if known := self.position:  # No waiting in a pass, so a signal handler may save the state.
            return known
        with self.lock():
            return position(self.native)

    def size(self) -> int:
        rank = self._find_rank()
        with self.lock():
            return (self.native if rank[:2] == self.rank[:2] else self._make(rank, pin=False)).size()

    def begin(self, resources: contextlib.ExitStack) -> Iterator[tuple[Batch, Position]]:
        """One pass. Closing `resources` ends its threads and processes."""
        delivery, options = self.settings.delivery, self.settings.options
        rank = self._find_rank()
        pin = _device.should_pin(self.settings.pin_memory, delivery.device)
        if (rank[:2], pin) != (self.rank[:2], self._pin):
            old, self.native = self.native, self._make(rank, pin, self.native.state_dict())
            self._earlier.update(old.stats())
        self.rank, self._pin = rank, pin
        ranks.announce(rank)
        self.native.start()
        self.position = position(self.native)
        resources.callback(self.native.stop)
        processes = options["threads"] or _core.default_threads()
        return delivery.batches(Source(self.native), pin, processes, options["prefetch_batches"], resources)

    def stats(self) -> dict[str, float]:
        with self.lock():
            stats = {key: value + self._earlier[key] for key, value in self.native.stats().items()}
        # To the C++ loader, waiting for Python workers is the consumer's time.
        stats["transform_seconds"] = min(self.settings.delivery.transform_seconds, stats["consumer_seconds"])
        stats["consumer_seconds"] -= stats["transform_seconds"]
        seconds = sum(value for key, value in stats.items() if key.endswith("_seconds"))
        return {
            "images": self.images,
            "seconds": seconds,
            "images_per_second": self.images / seconds if seconds else 0.0,
            "megabytes_per_second": stats["bytes_read"] / 1e6 / seconds if seconds else 0.0,
            **stats,
        }

    def _find_rank(self) -> ranks.Rank:
        return self.settings.rank or ranks.find_rank()

    def _make(self, rank: ranks.Rank, pin: bool, state: str | None = None) -> _core.Loader:
        delivery = self.settings.delivery
        options = {**self.settings.options, **delivery.native_options(), **rank._asdict()}
        native = _core.Loader(delivery.dataset._native, options, delivery.allocator(pin))
        if state is not None:
            native.load_state_dict(state)
        return native
