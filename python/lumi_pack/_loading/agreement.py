"""Gives the ranks of a Loader one seed, and stops them if they are not in the same pass.

Ranks that have a process group talk through its store, a table of keys and values. A collective would hang
where one rank looks at a batch alone. For the same reason, only passes that no rank should run alone are
counted. Such a pass *meets* the other ranks a few batches in, and compares what it loads. It waits for them
only at its end, so a slow rank holds nobody up, and a rank that is alone never finishes with a mere share.

All ranks make a Loader after the same number of such passes. Rank 0 stores its seed under that number. Ranks
that cannot talk use the number itself.
"""

import contextlib
import json
import os
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from datetime import timedelta
from typing import Any, TypeVar

from .._core import UsageError
from .._log import notice
from .ranks import Rank, process_group_store
from .seeds import DrawnSeed

Item = TypeVar("Item")

_MEETING_BATCH = 8  # A preview on one rank is shorter.
_SECONDS_BEFORE_NOTICE = 10
_TORCH_DEFAULT_TIMEOUT = timedelta(minutes=30)
_DEFAULT_PATIENCE = timedelta(minutes=9)  # NCCL gives up after 10, with a message that names no cause.

_ALONE = "If this rank loads alone, or holds data of its own, give its Loader world_size=1"
_SELECTION = ("subset", "shuffle", "weights", "samples_per_epoch", "repeats")

# For all Loaders of this process, by their data.
_meetings: Counter[str] = Counter()
_running: Counter[str] = Counter()
_passes_without_store: Counter[tuple[str, Rank | None]] = Counter()


class Agreement:
    """Of one Loader. `state` is any that it has given, and `seed` is None until it is given or loaded."""

    def __init__(
        self, state: dict[str, Any], given_rank: Rank | None, seed: int | None, generator: Any
    ) -> None:
        self.seed = seed
        self._draw = DrawnSeed(generator).value if seed is None else int
        restarts = os.environ.get("TORCHELASTIC_RESTART_COUNT", 0)
        self._data = f"lumi_pack/{restarts}/{state['dataset']}/{state['split']!a}/{state['samples']}"
        self._counted_as = self._data, given_rank
        self._seed_without_store = _passes_without_store[self._counted_as] % (1 << 64)
        self._earlier_meetings: int | None = _meetings[self._data]  # None once the seed is agreed on.

    def own_seed(self, rank: Rank) -> int:
        """Before the first pass, it is the one that rank 0 would tell the others."""
        if self.seed is not None:
            return self.seed
        return self._draw() if rank.world_size == 1 or process_group_store(rank) else self._seed_without_store

    def agreed_seed(self, rank: Rank) -> int:
        """At the start of a pass."""
        store = process_group_store(rank)
        if store is not None and self._earlier_meetings is not None:
            # Loaders of the same data that run side by side must not share a seed.
            key = f"{self._data}/seed/{self._earlier_meetings}/{_running[self._data]}"
            if rank.rank == 0:
                store.compare_set(key, "", str(self.own_seed(rank)))
            if self.seed is None:
                _wait(store, rank, lambda: store.check([key]), "rank 0 has not begun to load this data")
                self.seed = int(store.get(key))
            self._earlier_meetings = None
        return self.own_seed(rank)

    def in_step(
        self, batches: Iterator[Item], count: int, even: bool, start: dict[str, Any], rank: Rank
    ) -> Generator[Item, None, None]:
        """Gives the `count` batches of a pass from the state `start`. `even` if all ranks have as many."""
        store = process_group_store(rank)
        meeting = None
        _running[self._data] += 1
        try:
            for number, item in enumerate(batches, 1):
                if store and number == min(_MEETING_BATCH, count) > 1:
                    meeting = self._meet(store, start, rank)
                # Some loops stop at the last batch, and never ask for the end.
                if meeting and number == count and (even or count > _MEETING_BATCH):
                    _wait_for_all(store, meeting, rank)
                if not store and number == count:
                    _passes_without_store[self._counted_as] = max(
                        _passes_without_store[self._counted_as], start["seed"] + 1
                    )
                yield item
            if store:
                _wait_for_all(store, meeting or self._meet(store, start, rank), rank)
        finally:
            _running[self._data] -= 1

    def _meet(self, store: Any, start: dict[str, Any], rank: Rank) -> str:
        """Compares `start` with that of the first rank to come here, and gives the meeting's key."""
        meeting = f"{self._data}/meeting/{_meetings[self._data]}"
        _meetings[self._data] += 1
        with contextlib.suppress(RuntimeError):  # The store went away with a rank that has finished.
            first, theirs = json.loads(store.compare_set(meeting, "", json.dumps([rank.rank, start])))
            if fault := _difference(theirs, start):
                message = f"ranks {first} and {rank.rank} {fault}. {_ALONE}"
                store.set(f"{meeting}/fault", message)
                raise UsageError(message)
            store.add(f"{meeting}/ranks", 1)
        return meeting


def _wait_for_all(store: Any, meeting: str, rank: Rank) -> None:
    def all_have_met() -> bool:
        if store.check([fault := f"{meeting}/fault"]):
            raise UsageError(store.get(fault).decode())
        return bool(store.add(f"{meeting}/ranks", 0) >= rank.world_size)

    with contextlib.suppress(RuntimeError):
        _wait(store, rank, all_have_met, "the other ranks have not all loaded their shares of this data")


def _wait(store: Any, rank: Rank, is_done: Callable[[], bool], cause: str) -> None:
    timeout = store.timeout
    limit = (_DEFAULT_PATIENCE if timeout == _TORCH_DEFAULT_TIMEOUT else 0.9 * timeout).total_seconds()
    started, told = time.monotonic(), False
    while not is_done():
        waited = time.monotonic() - started
        if waited > limit:
            raise UsageError(
                f"rank {rank.rank} waited {limit:.0f} s, but {cause}. {_ALONE}. If the others are "
                "only late, give the process group, or its store, a longer timeout"
            )
        if waited > _SECONDS_BEFORE_NOTICE and not told:
            told = True
            notice(f"rank {rank.rank} waits up to {limit:.0f} s, since {cause}. {_ALONE}")
        time.sleep(min(0.001 + waited / 10, 0.5))


def _difference(theirs: dict[str, Any], ours: dict[str, Any]) -> str | None:
    def differ(*keys: str) -> bool:
        return any(theirs.get(key) != ours.get(key) for key in keys)

    shuffles = ours["shuffle"] not in ("off", "stored") or "sampler" in ours
    if differ(*_SELECTION):
        return (
            "hold different subsets or weights, so they would repeat and miss samples. Give every rank the "
            "same, and split with lumi_pack.random_split"
        )
    if differ("consumed") or (shuffles and differ("epoch", "cycle")):
        return (
            "are not in the same pass, so they would repeat and miss samples. Call loader.set_epoch(epoch) "
            "before each pass, and load a state on all ranks"
        )
    if shuffles and differ("seed"):
        return "have different seeds, so they would repeat and miss samples. Give all the same seed"
    if differ("sampler") and "sampler_rank" not in ours:
        return (
            "got different indices from the sampler, so they would repeat and miss samples. Let it draw from "
            "torch, NumPy or random, or give it num_replicas if it gives each rank its own share"
        )
    return None
