"""A Loader's `sampler` or `batch_sampler`.

Unless it is one of torch's that has options which do the same, it is asked for a whole epoch at the start of
each pass, and the C++ loader gets that list. A *sharded* sampler gives each rank its own batches. Any other
must give all ranks the same, which are dealt out in turn. States count batches, and hold the list's digest.
"""

import hashlib
import itertools
import operator
from collections.abc import Iterator
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._workers.seeding import seeded
from .ranks import Rank
from .seeds import digest
from .torch_samplers import ends_in_a_repeat, is_torchs, options_for

# A sampler counts as endless once it has given both of these, and as many rounds of its own length.
_MOST_ROUNDS = 16
_MOST_INDICES = 1 << 20
_ITEMS_AT_ONCE = 4096
_EPOCH_NAMES = ("epoch", "_epoch", "current_epoch")  # Where samplers keep what `set_epoch` has told them.
_CHOOSERS = ("shuffle", "weights", "samples_per_epoch", "buckets")


class _Epoch(NamedTuple):
    key: bytes  # That seeded the sampler.
    indices: NDArray[np.int64]
    ends: NDArray[np.int64]  # Of each batch.


class OwnSampler:
    def __init__(self, arguments: dict[str, Any], count: int) -> None:
        """`arguments` are the Loader's, and its data has `count` samples."""
        sampler, batches = arguments["sampler"], arguments["batch_sampler"]
        _check(arguments)
        self._batching = {key: arguments[key] for key in ("batch_size", "drop_last")}
        if is_torchs(batches, "BatchSampler"):
            self._batching = {"batch_size": batches.batch_size, "drop_last": batches.drop_last}
            sampler, batches = batches.sampler, None
        self.given = sampler if batches is None else batches
        self._gives_batches, self._count, self._pad = batches is not None, count, arguments["pad"]
        # A batch sampler may wrap another.
        self._parts: list[Any] = [self.given, getattr(self.given, "sampler", None)]
        self._fast = options_for(sampler, count)
        self.is_listed = self._fast is None
        sharded = [part for part in self._parts if hasattr(part, "num_replicas")]
        self.is_sharded = bool(sharded)
        # What the Loader's arguments come to.
        self.options = {**self._batching, **(self._fast or {"shuffle": False})}
        if arguments["seed"] is not None or arguments["generator"] is not None:
            self.options.pop("seed", None)
        if sharded and isinstance(getattr(sharded[0], "rank", None), Integral):
            self.options.update(rank=sharded[0].rank, world_size=sharded[0].num_replicas)
        self.marks: dict[str, Any] = {"sampler": None} if self.is_listed else {}  # For states.
        self._told_epoch = 0
        # The newest leg, once the pass has given all of its batches.
        self._last_step: list[int] | None = None
        self._restored: _Epoch | None = None

    def epoch_set_directly(self) -> int | None:
        """If the script has called the sampler's own `set_epoch` since the last pass began."""
        for part in self._parts:
            kept = (getattr(part, name, None) for name in _EPOCH_NAMES if hasattr(part, "set_epoch"))
            epoch = next((int(each) for each in kept if isinstance(each, Integral)), -1)
            if 0 <= epoch != self._told_epoch:
                return epoch
        return None

    def start(self, native: _core.Loader, state: dict[str, Any], rank: Rank, subset: Any) -> None:
        """Gives `native` the batches of the pass that it has started at `state`."""
        if self._fast is not None:
            self.tell(state["epoch"])
            if not _are_equal(self._fast, options_for(self.given, self._count)):
                raise _core.UsageError("the sampler was edited after this Loader was made; make a new Loader")
            return
        epoch = self._epoch(state, rank)
        if not state.get("epoch_was_set"):  # A sampler that counts its own passes must not seem to set it.
            self.tell(state["epoch"])
        self.marks = self._marks(epoch, rank)
        chosen, repeats_one = self._deal(len(epoch.ends), state["consumed"], rank)
        legs = state["consumed"]
        done = legs[-1][1] if legs and legs[-1][0] == rank.world_size else 0
        longest = chosen if self.is_sharded else self._deal(len(epoch.ends), legs, rank._replace(rank=0))[0]
        self._last_step = [rank.world_size, done + len(longest)]
        sizes = np.diff(epoch.ends, prepend=0)[chosen]
        ends = np.cumsum(sizes)
        places = np.arange(sizes.sum()) + np.repeat(epoch.ends[chosen] - ends, sizes)
        indices = epoch.indices[places]
        # Each place in the epoch has its own augmentation, on whichever rank it comes.
        draws = places * rank.world_size + rank.rank if self.is_sharded else places
        padding = int(sizes[-1]) if repeats_one else 0
        draws[len(draws) - padding :] += 1 << 31
        if ends_in_a_repeat(self.given) and places[-1:].tolist() == [len(self.given) - 1]:
            padding = 1
        native.list_batches(indices if subset is None else subset[indices], draws % (1 << 32), ends, padding)

    def is_through(self, state: dict[str, Any]) -> bool:
        """Whether the running pass has given its last batch at `state`."""
        return bool(state["consumed"][-1:] == [self._last_step])

    def can_resume(self, state: dict[str, Any], rank: Rank) -> bool:
        """Whether it gives the list again that the mid-epoch `state` was saved in."""
        if self.is_sharded and any(leg[0] != rank.world_size for leg in state["consumed"]):
            raise _core.UsageError("a sampler with num_replicas resumes in mid-epoch only on as many ranks")
        if (saved := state.get("sampler_batch_size")) not in (None, self._batching["batch_size"]):
            raise _core.UsageError(
                f"a sampler of your own resumes in mid-epoch only with the same batch size, which was {saved}"
            )
        self._restored, self._last_step = self._epoch(state, rank), None
        self.marks = self._marks(self._restored, rank)
        if self.epoch_set_directly() is not None:  # It counts its own passes, so the pass must ask it again.
            self._restored = None
        return (
            state.get("sampler_rank") != self.marks.get("sampler_rank")
            or state["sampler"] == self.marks["sampler"]
        )

    def batches(self, rank: Rank) -> int:
        """This rank's, in a whole epoch. Raises TypeError if the sampler has no length."""
        count = len(self.given)
        if not self._gives_batches:
            whole, rest = divmod(count, self._batching["batch_size"])
            count = whole + (rest > 0 and not self._batching["drop_last"])
        return len(self._deal(count, [], rank)[0])

    def _deal(self, count: int, legs: list[list[int]], rank: Rank) -> tuple[NDArray[np.int64], bool]:
        """The numbers of this rank's batches after `legs`, and whether the last is a repeat."""
        ranks, own = (1, 0) if self.is_sharded else (rank.world_size, rank.rank)
        first = min(count, sum(steps * (1 if self.is_sharded else size) for size, steps in legs))
        if self._batching["drop_last"]:
            count -= (count - first) % ranks
        chosen = np.arange(first + own, count, ranks)
        if self._pad is False or len(chosen) == len(range(first, count, ranks)):
            return chosen, False
        return np.append(chosen, own % count), True

    def tell(self, epoch: int) -> None:
        for part in self._parts:
            if hasattr(part, "set_epoch"):
                part.set_epoch(epoch)
        self._told_epoch = epoch

    def _marks(self, epoch: _Epoch, rank: Rank) -> dict[str, Any]:
        content = hashlib.blake2b(epoch.indices.tobytes() + epoch.ends.tobytes(), digest_size=8).hexdigest()
        marks = {"sampler": content, "sampler_batch_size": self._batching["batch_size"]}
        return marks | {"sampler_rank": rank.rank} if self.is_sharded else marks

    def _epoch(self, state: dict[str, Any], rank: Rank) -> _Epoch:
        key = digest([state["seed"], state["epoch"], state.get("cycle")])
        self.tell(state["epoch"])
        if self._restored is not None and self._restored.key == key:
            return self._restored
        self._restored = None
        with seeded(key):
            runs = self._runs()
        indices = np.concatenate([np.empty(0, np.int64), *runs])
        if self._gives_batches:
            ends = np.cumsum([len(batch) for batch in runs if len(batch)], dtype=np.int64)
        else:
            size = self._batching["batch_size"]
            last = len(indices) + (1 if self._batching["drop_last"] else size)
            ends = np.minimum(np.arange(size, last, size), len(indices))
        if len(indices) and not len(self._deal(len(ends), [], rank)[0]) and self._batching["drop_last"]:
            raise _core.UsageError(
                "drop_last leaves no batch of the sampler's; lower batch_size, or leave it out"
            )
        return _Epoch(key, indices, ends)

    def _runs(self) -> list[NDArray[np.int64]]:
        """An epoch's batches, or pieces of its indices. They are copies, as a sampler may reuse its list."""
        given = iter(self.given)
        pieces = (
            given if self._gives_batches else iter(lambda: list(itertools.islice(given, _ITEMS_AT_ONCE)), [])
        )
        runs, indices = [], 0
        for piece in pieces:
            runs.append(checked_indices(piece, self._count))
            indices += max(len(piece), 1)
            if indices < max(_MOST_ROUNDS * self._count, _MOST_INDICES):
                continue
            if (len(runs) if self._gives_batches else indices) > _MOST_ROUNDS * operator.length_hint(
                self.given
            ):
                raise _core.UsageError(
                    "the sampler does not end; let it stop after an epoch, and give it that length"
                )
        return runs


def checked_indices(items: Any, count: int) -> NDArray[np.int64]:
    try:
        indices = np.asarray(items)
    except ValueError:
        indices = np.array(None)
    if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
        raise _core.UsageError("a sampler must give whole numbers, and a batch_sampler lists of them")
    if (outside := indices[(indices < -count) | (indices >= count)]).size:
        raise _core.UsageError(f"the sampler gave the index {outside[0]}, but there are {count} samples")
    return indices.astype(np.int64) % max(count, 1)


def _check(arguments: dict[str, Any]) -> None:
    name = "sampler" if arguments["batch_sampler"] is None else "batch_sampler"
    clashes = [key for key in _CHOOSERS if arguments[key] is not None and arguments[key] is not False]
    clashes += ["repeats"] * (arguments["repeats"] != 1)
    if name == "batch_sampler":
        clashes += ["sampler"] * (arguments["sampler"] is not None)
        clashes += ["batch_size"] * (arguments["batch_size"] != 1) + ["drop_last"] * bool(
            arguments["drop_last"]
        )
    if clashes:
        raise _core.UsageError(f"a {name} chooses the samples, so leave out {' and '.join(clashes)}")
    if isinstance(arguments[name], Iterator) or not hasattr(arguments[name], "__iter__"):
        raise _core.UsageError(f"a {name} must be a list or another thing that can be iterated in each epoch")


def _are_equal(first: dict[str, Any], second: dict[str, Any] | None) -> bool:
    return (
        second is not None
        and first.keys() == second.keys()
        and all(value is second[key] or np.array_equal(value, second[key]) for key, value in first.items())
    )
