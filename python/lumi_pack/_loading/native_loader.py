"""The C++ loader behind a Loader, which owns the position."""

import contextlib
import json
import os
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .. import _core
from . import gpu, ranks
from .batches import BatchFinisher, Placed
from .loop_watch import LoopWatch


@dataclass(frozen=True)
class Settings:
    finisher: BatchFinisher
    options: dict[str, Any]  # For the C++ loader, besides the rank and those that `finisher` decides.
    rank: ranks.Rank | None  # None to find it.
    pin_memory: bool | None
    batch_transform: Callable[[Any, Any], Any] | None


class NativeLoader:
    """Makes the C++ loader anew if the rank, threads, transform or kind of memory differ when a pass begins.

    Hold `lock()` while using `native`, except for its `state_dict` and `epoch`.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.rank = self.find_rank()
        self._threads = ranks.find_threads(settings.options["threads"])[0]
        self.native = self._make(self.rank, pin=False)
        self._made_for = (self.rank[:2], False, self._threads, settings.finisher.native_key)
        state = json.loads(self.native.state_dict())
        draws = [state.get(key) for key in ("seed", "weights", "samples_per_epoch", "repeats")]
        draws = [] if state["shuffle"] in ("off", "stored") else draws
        data = settings.finisher.dataset._native
        self.selection = None if settings.rank else ranks.Selection(data, settings.options["subset"], draws)
        self.watch = LoopWatch()
        self.cycles = False  # Whether the next pass stays in this epoch.
        self._earlier: Counter[str] = Counter()  # The totals of the C++ loaders before this one.
        self._locks: dict[int, threading.RLock] = defaultdict(threading.RLock)

    def lock(self) -> threading.RLock:
        """One for each process, since a fork copies a lock that another thread holds."""
        return self._locks[os.getpid()]

    @property
    def in_order(self) -> bool:
        return bool(json.loads(self.native.state_dict())["shuffle"] == "off")

    def start(self) -> None:
        if self.cycles:
            self.native.cycle()
        else:
            self.native.start()

    def size(self) -> int:
        rank = self.find_rank()
        with self.lock():
            return (self.native if rank[:2] == self.rank[:2] else self._make(rank, pin=False)).size()

    def begin(self, resources: contextlib.ExitStack) -> Iterator[Placed]:
        """One pass. Closing `resources` ends its threads and processes."""
        finisher, options = self.settings.finisher, self.settings.options
        rank = self.find_rank()
        pin = gpu.should_pin(self.settings.pin_memory, finisher.device)
        self._threads, reason = ranks.find_threads(options["threads"])
        finisher.follow_changes()
        if (wanted := (rank[:2], pin, self._threads, finisher.native_key)) != self._made_for:
            old, self.native = self.native, self._make(rank, pin, self.native.state_dict())
            self._earlier.update(old.stats())
        self.rank, self._made_for = rank, wanted
        ranks.announce(rank, self._threads, reason)
        self.start()
        resources.callback(self.native.stop)
        return finisher.batches(self.native, pin, self._threads, options["prefetch_batches"], resources)

    def undecoded(self) -> _core.Loader:
        """Another C++ loader, which reads the same and decodes nothing."""
        options = {**self._options(self.rank), "undecoded": True}
        return _core.Loader(self.settings.finisher.dataset._native, options, None)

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

    def find_rank(self) -> ranks.Rank:
        return self.settings.rank or ranks.find_rank()

    def _options(self, rank: ranks.Rank) -> dict[str, Any]:
        decided = self.settings.finisher.native_options()
        return {**self.settings.options, **decided, **rank._asdict(), "threads": self._threads}

    def _make(self, rank: ranks.Rank, pin: bool, state: str | None = None) -> _core.Loader:
        finisher = self.settings.finisher
        native = _core.Loader(finisher.dataset._native, self._options(rank), finisher.allocator(pin))
        if state is not None:
            native.load_state_dict(state)
        return native
