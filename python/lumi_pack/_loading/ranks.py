"""Finds this process's rank, and its share of the cores."""

import sys
from typing import Any, NamedTuple

from .. import _core
from .._arguments import whole
from .._log import notice

_TORCH = "torch.distributed"
_sources: set[str] = set()  # Of the ranks of all passes so far.
_announced: set[tuple[int, int]] = set()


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


def process_group_store(rank: Rank) -> Any:
    """None unless `rank` is this process's among several ranks of torch.distributed."""
    found = _torch_rank()
    if found is None or found[:2] != rank[:2] or rank.world_size == 1:
        return None
    return sys.modules[_TORCH].distributed_c10d._get_default_store()


def require_company(rank: Rank) -> None:
    """Once a process group is destroyed, the launcher's variables no longer say which ranks go on."""
    _sources.add(rank.source)
    if _TORCH in _sources and rank.source not in ("", _TORCH) and rank.world_size > 1:
        raise _core.UsageError(
            "the process group was destroyed, so this rank may be alone, and would get only a share of the "
            "data. Give its Loader world_size=1, or rank= and world_size= if all ranks go on"
        )


def find_threads(asked: int) -> tuple[int, str]:
    """How many, and why."""
    if asked:
        return asked, "it was asked to"
    found = _torch_rank()
    return _core.find_threads(found.world_size if found else 1)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def announce(found: Rank, asked_threads: int) -> None:
    if found.source and found[:2] not in _announced:
        threads, reason = find_threads(asked_threads)
        _announced.add(found[:2])
        uses = f"it uses {counted(threads, 'thread')}, since {reason}"
        notice(f"rank {found.rank} of {found.world_size}, from {found.source}; {uses}")
