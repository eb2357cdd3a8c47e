"""Finds this process's rank, and checks that the ranks agree on what they load."""

import hashlib
import json
import os
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arguments import whole
from .._log import notice

_TORCH = "torch.distributed"
_announced: set[tuple[int, int]] = set()
# For each dataset, the digests of the selections that this process has made loaders for, in order.
_selections: dict[str, list[str]] = {}


class Rank(NamedTuple):
    rank: int
    world_size: int
    source: str  # Empty if it was given, or there is no launcher.


def given_rank(rank: int | None, world_size: int | None) -> Rank | None:
    if rank is None and world_size is None:
        return None
    if world_size is None or (rank is None and world_size != 1):
        raise _core.UsageError("give both rank and world_size, or neither, or world_size=1 alone")
    return Rank(whole("rank", rank or 0), whole("world_size", world_size, 1), "")


def _torch_rank() -> Rank | None:
    distributed: Any = sys.modules.get(_TORCH)
    if distributed is not None and distributed.is_available() and distributed.is_initialized():
        return Rank(distributed.get_rank(), distributed.get_world_size(), _TORCH)
    return None


def find_rank() -> Rank:
    return _torch_rank() or Rank(*_core.find_rank())


def find_threads(asked: int) -> tuple[int, str]:
    """How many, and why."""
    if asked:
        return asked, "it was asked to"
    found = _torch_rank()
    return _core.find_threads(found.world_size if found else 1)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def announce(found: Rank, threads: int, reason: str) -> None:
    if found.source and found[:2] not in _announced:
        _announced.add(found[:2])
        uses = f"it uses {counted(threads, 'thread')}, since {reason}"
        notice(f"rank {found.rank} of {found.world_size}, from {found.source}; {uses}")


class Selection:
    """What the ranks of one loader must agree on: the subset, and the seed and weights that draw from it."""

    def __init__(self, data: _core.Dataset, ids: NDArray[np.int64] | None, draws: list[Any]) -> None:
        self._identity = f"{data.identity()}/{data.split()!a}"
        self._digest = hashlib.sha256(
            repr(draws).encode() + (b"" if ids is None else ids.tobytes())
        ).hexdigest()
        self._checked = False
        self._register()

    def _register(self) -> list[str]:
        mine = _selections.setdefault(self._identity, [])
        if self._digest not in mine:
            mine.append(self._digest)
        return mine

    def check(self, found: Rank) -> None:
        """Compares with the first rank that got here, through the process group's store.

        It waits for no other rank, so it is safe where only rank 0 iterates. Loaders are matched by the order
        in which they were made, and one that only some ranks have made may shift that order.
        """
        if self._checked or found.source != _TORCH or found != find_rank() or found.world_size == 1:
            return
        mine = self._register()
        place = mine.index(self._digest)
        key = f"lumi_pack/{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}/{self._identity}/{place}"
        store = sys.modules[_TORCH].distributed_c10d._get_default_store()
        try:
            first, theirs = json.loads(store.compare_set(key, "", json.dumps([found.rank, mine])))
        except RuntimeError:  # The store went away with the rank that held it.
            return
        if theirs[place] not in mine and self._digest not in theirs:
            raise _core.UsageError(
                f"ranks {first} and {found.rank} hold different subsets or seeds, so they would repeat and "
                "miss samples. Give every rank the same seed and weights, and split with "
                "lumi_pack.random_split. If each rank already has its own part, give its Loader world_size=1"
            )
        self._checked = True
