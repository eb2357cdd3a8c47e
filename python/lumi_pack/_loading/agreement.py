"""Gives the ranks of a Loader one seed, and stops them if they are not in the same pass.

Ranks that have a process group talk through its store, a table of keys and values. A collective would hang
where one rank looks at a batch alone. For the same reason they cannot pair up their Loaders and passes by
counting all of them, so they count only those that no rank should run alone:

- A Loader takes the next *slot* at its first pass, and gives it back if that pass is only a look. Rank 0
  stores its seed under the slot. Ranks that cannot talk use the slot's number as their seed.
- A pass *meets* the other ranks a few batches in, and compares what it loads. It waits for them only at its
  end, so a slow rank holds nobody up, and a rank that is alone never finishes with a mere share.
"""

import contextlib
import json
import os
import time
from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from .._core import UsageError
from .._log import notice
from .ranks import Rank, process_group_store

MEETING_BATCH = 8  # A preview on one rank is shorter.
_SECONDS_BEFORE_NOTICE = 10
_TORCH_DEFAULT_TIMEOUT = timedelta(minutes=30)
_DEFAULT_PATIENCE = timedelta(minutes=9)  # NCCL gives up after 10, with a message that names no cause.

_ALONE = "If this rank loads alone, or holds data of its own, give its Loader world_size=1"
_SELECTION = ("subset", "shuffle", "weights", "samples_per_epoch", "repeats")

# By the data and the rank, for all Loaders of this process.
_next_slot: Counter[tuple[Any, ...]] = Counter()
_meetings: Counter[tuple[Any, ...]] = Counter()


class Agreement:
    """Of one Loader on one of several ranks. `state` is any that it has given."""

    def __init__(self, state: dict[str, Any], rank: Rank) -> None:
        self.rank = rank
        data = f"{state['dataset']}/{state['split']!a}/{state['samples']}"
        self._key = (data, *rank[:2])
        self._prefix = f"lumi_pack/{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}/{data}"
        self._store = process_group_store(rank)
        self._slot: int | None = None
        self._keeps_slot = False
        self._meeting: str | None = None

    def serves(self, rank: Rank) -> bool:
        """False once the process has another rank or process group."""
        return rank == self.rank and process_group_store(rank) is self._store

    def guess_seed(self, own: Callable[[], int]) -> int:
        """What `settle_seed` would give on rank 0. It waits for nobody, and takes no slot."""
        return own() if self._store else _next_slot[self._key]

    def settle_seed(self, fixed: int | None, own: Callable[[], int]) -> int:
        """At the start of a pass. `fixed` is the seed that was given, loaded or settled before."""
        if self._slot is not None and fixed is not None:
            return fixed
        if self._store is None and fixed is not None:
            self._slot = fixed  # So the Loader after one that was resumed gets the seed after its seed.
            return fixed
        self._slot = _next_slot[self._key]
        _next_slot[self._key] += 1
        if self._store is None:
            return self._slot % (1 << 64)
        key = f"{self._prefix}/seed/{self._slot}"
        if self.rank.rank == 0:
            self._store.compare_set(key, "", str(own() if fixed is None else fixed))
        if fixed is not None:
            return fixed
        self._wait(lambda: self._store.check([key]), "rank 0 has not begun to load this data")
        return int(self._store.get(key))

    def end_pass(self, was_look: bool) -> None:
        self._keeps_slot |= not was_look
        self._meeting = None
        assert self._slot is not None
        if self._keeps_slot:
            _next_slot[self._key] = max(_next_slot[self._key], self._slot + 1)
        elif _next_slot[self._key] == self._slot + 1:
            _next_slot[self._key] = self._slot

    def meet(self, start: dict[str, Any]) -> None:
        """Compares the state at the `start` of this pass with that of the first rank to come here."""
        if self._store is None or self._meeting is not None:
            return
        self._meeting = f"{self._prefix}/meeting/{_meetings[self._key]}"
        _meetings[self._key] += 1
        with contextlib.suppress(RuntimeError):  # The store went away with a rank that has finished.
            first, theirs = json.loads(
                self._store.compare_set(self._meeting, "", json.dumps([self.rank.rank, start]))
            )
            if fault := _difference(theirs, start):
                message = f"ranks {first} and {self.rank.rank} {fault}. {_ALONE}"
                self._store.set(f"{self._meeting}/fault", message)
                raise UsageError(message)
            self._store.add(f"{self._meeting}/ranks", 1)

    def wait_for_all(self) -> None:
        """After `meet`."""

        def all_have_met() -> bool:
            if self._store.add(f"{self._meeting}/ranks", 0) >= self.rank.world_size:
                return True
            if self._store.check([fault := f"{self._meeting}/fault"]):
                raise UsageError(self._store.get(fault).decode())
            return False

        if self._store is not None:
            with contextlib.suppress(RuntimeError):
                self._wait(all_have_met, "the other ranks have not all loaded their shares of this data")

    def _wait(self, is_done: Callable[[], bool], cause: str) -> None:
        timeout = self._store.timeout
        limit = (_DEFAULT_PATIENCE if timeout == _TORCH_DEFAULT_TIMEOUT else 0.9 * timeout).total_seconds()
        started, told = time.monotonic(), False
        while not is_done():
            waited = time.monotonic() - started
            if waited > limit:
                raise UsageError(
                    f"rank {self.rank.rank} waited {limit:.0f} s, but {cause}. {_ALONE}. If the others are "
                    "only late, give init_process_group a longer timeout"
                )
            if waited > _SECONDS_BEFORE_NOTICE and not told:
                told = True
                notice(f"rank {self.rank.rank} waits up to {limit:.0f} s, since {cause}. {_ALONE}")
            time.sleep(min(0.001 + waited / 10, 0.5))


def _difference(theirs: dict[str, Any], ours: dict[str, Any]) -> str | None:
    def differ(*keys: str) -> bool:
        return any(theirs.get(key) != ours.get(key) for key in keys)

    shuffles = ours["shuffle"] not in ("off", "stored")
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
        return "have different seeds, so they would repeat and miss samples. Give all the same seed, or none"
    return None
