"""The Loader."""

import contextlib
import json
import os
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from .. import _core
from .._arguments import AnyPath, whole
from .._batch import Batch
from .._concatenation import Concatenation
from .._dataset import Dataset
from .._fixed import Fixed
from .._subset import fingerprint, resolve
from .._translate.listing import listing
from .._workers.crew import Crew
from .._workers.start import worker_options
from . import gpu, options, ranks, stages
from .agreement import Agreement
from .iterator import LoaderIterator
from .own_sampler import OwnSampler, checked_indices
from .samplers import BatchSampler, Sampler, sampler_for

_MADE_ANEW = {  # The attributes that a pickle leaves out.
    *("_agreement", "_base", "_crew", "_delivery", "_overridden"),
    *("_fingerprint", "_iterator", "_locks", "_native", "_streams"),
    *("_in_use", "_listed", "_sampler", "_subset"),
}
_ONE_RANK = ranks.Rank(0, 1, "")
_UNSEEDED = "unseeded_step"  # The key that marks a state whose augmentation cannot be repeated.


class Loader(Fixed):
    """Streams batches to one rank. It replaces a DataLoader and its sampler.

    Each pass gives new batches, and is the next epoch. A batch depends only on the dataset, options, seed,
    rank, world size and position. `print(loader)` shows where each step of the transform runs. Only
    `transform` can be assigned, so use `replace` to change anything else.

    Args:
        data: A Dataset, a Subset of one (torch's too), or a pack's path or address.
        batch_size: The samples in one rank's batch.
        split: As for a Dataset, if `data` is a path.
        transform: The steps for each picture. Give them here or to the Dataset, not to both.
        shuffle: By default a training split is shuffled. `False` is the order of the ids or of the Subset,
            and `"stored"` is the order that is quickest to read. `"local"` shuffles, but leaves each rank the
            same samples in every epoch.
        seed: Decides the order and the augmentation. By default it is drawn from torch's generator.
        drop_last: Leaves out a last batch that is not full. If that leaves no batch, it is an error.
        pad: Whether a rank that is one sample short repeats one. By default it does when shuffling.
        window_bytes: The stored bytes that are held in memory for mixing, as a number or such as `"128M"`.
        prefetch_batches: The batches that are made ahead.
        max_bad_samples: So many damaged samples are reported and replaced before one is an error.
        threads: For decoding, and the number of workers for Python steps. By default this rank's share of the
            cores.
        rank: By default it comes from `torch.distributed` or the launcher.
        world_size: Likewise. Give 1 for a Loader that one rank runs alone.
        device: Where the batches go, such as `"cuda"`. They are copied while you train on the one before.
        pin_memory: By default batches are pinned once the process uses a GPU. It is ignored without one.
        channels_last: Puts the channels last: in memory for torch, and in the shape for NumPy.
        output: `"torch"`, or `"numpy"`, which needs no torch.
        ragged: Gives the pictures as a list, so that they may differ in size.
        dct_scaling: Decodes a JPEG at 1/2, 1/4 or 1/8 size if the transform begins by shrinking it that much,
            as Pillow's `draft` does. This is faster, and changes fine texture slightly.
        retry_seconds: How long to wait for storage that fails. By default it is the Dataset's.
        persistent_workers: Keeps the workers for Python steps between passes, until the transform changes.
        multiprocessing_context: How they start, such as `"spawn"`. By default they are forked, unless you
            have called `multiprocessing.set_start_method`.
        worker_init_fn: Each worker calls it once, with its number. `get_worker_info()` answers meanwhile.
        cache_dir: As for a Dataset, if `data` is a path.
        cache_bytes: Likewise.
        weights: `"balanced"` makes all classes equally likely. Or give a number for each sample, which sets
            its chance. Samples are drawn with replacement. This and the next two turn shuffling on.
        samples_per_epoch: The length of an epoch over all ranks. By default it is `len(data)`.
        repeats: Each chosen sample comes this often, each time with its own augmentation, as in DeiT. The
            epoch keeps its length.
        batch_transform: A function of `(images, labels)`, such as MixUp, whose result is yielded. It runs in
            your own process, after the copy to the `device`, and is seeded for each batch.
        exact_resume: With `False`, a state is loaded even if your steps or sampler cannot repeat their
            choices.
        buckets: Pairs of a height and a width. Each picture belongs to the one with the nearest proportions,
            and a batch holds pictures of one bucket. A rank's leftovers share batches with the nearest
            buckets.
        pad_to: Pads pictures on the right and at the bottom to the batch's largest, rounded up to this
            multiple. They get zeros after any `Normalize`, and masks get 255, or -1 if their numbers pass a
            byte. Instance masks are not padded. It cannot be combined with `ragged`, `collate_fn` or a
            `sample_transform`.
        sampler: As in a DataLoader. It is asked for the whole epoch when a pass begins, after a call of its
            `set_epoch`. If it has `num_replicas`, it gives this rank's share. Any other must give all ranks
            the same indices, and its batches are dealt out in turn.
        batch_sampler: The same, for whole batches.
        collate_fn: Gets a list of what `data[i]` gives, and its result is yielded. It runs in your own
            process, between training steps, so keep it light.
        num_workers: The processes for Python steps. With 0, those run in your own process.
        prefetch_factor: The batches that are made ahead for each of `num_workers`.
        generator: The seed is drawn from it.
        timeout: A batch that takes more seconds than this to come is a RuntimeError. 0 is no limit.
        in_order: Has no effect, since batches always come in order.
    """

    def __init__(
        self,
        data: Any,
        batch_size: int = 1,
        *,
        split: str | None = None,
        transform: Any = None,
        shuffle: bool | str | None = None,
        seed: int | None = None,
        drop_last: bool = False,
        pad: bool | None = None,
        window_bytes: int | str = 512 << 20,
        prefetch_batches: int = 4,
        max_bad_samples: int = 0,
        threads: int | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        device: Any = None,
        pin_memory: bool | None = None,
        channels_last: bool = False,
        output: str = "torch",
        ragged: bool = False,
        dct_scaling: bool = False,
        retry_seconds: float | None = None,
        persistent_workers: bool = False,
        multiprocessing_context: Any = None,
        worker_init_fn: Callable[[int], Any] | None = None,
        cache_dir: AnyPath | None = None,
        cache_bytes: int | str | None = None,
        weights: Any = None,
        samples_per_epoch: int | None = None,
        repeats: int = 1,
        batch_transform: Callable[[Any, Any], Any] | None = None,
        exact_resume: bool = True,
        buckets: Sequence[tuple[int, int]] | None = None,
        pad_to: int | None = None,
        sampler: Iterable[int] | None = None,
        batch_sampler: Iterable[Sequence[int]] | None = None,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        num_workers: int | None = None,
        prefetch_factor: int | None = None,
        generator: Any = None,
        timeout: float = 0,
        in_order: bool = True,
    ) -> None:
        arguments = {
            name: value
            for name, value in locals().items()
            if name not in ("self", "data", "split", "cache_dir", "cache_bytes")
        }
        if isinstance(data, str | bytes | os.PathLike):
            data = Dataset(
                data,
                split,
                cache_dir=cache_dir,
                cache_bytes=cache_bytes,
                retry_seconds=300 if retry_seconds is None else retry_seconds,
            )
        elif split is not None:
            raise _core.UsageError("split= goes with a path; this Dataset has its split already")
        elif cache_dir is not None or cache_bytes is not None:
            raise _core.UsageError("cache_dir= and cache_bytes= go with a path; give them to the Dataset")
        self._data, self._arguments = data, arguments
        base, subset = resolve(data)
        if transform is not None and base.transform is not None:
            raise _core.UsageError("both the Dataset and the Loader have a transform; give it to one of them")
        self._sampler = (
            None if sampler is None and batch_sampler is None else OwnSampler(arguments, len(data))
        )
        self._in_use = given = {**arguments, **(self._sampler.options if self._sampler else {})}
        if "indices" in given:
            indices = checked_indices(given["indices"], len(data))
            subset = indices if subset is None else subset[indices]
        self._listed = self._sampler if self._sampler and self._sampler.is_listed else None
        self._base, self._subset, self._fingerprint = base, subset, fingerprint(data)
        is_even = self.pad is not False and not (self._listed and self._listed.is_sharded)
        self._delivery = options.delivery(given, is_even)
        native_options = options.native_options(given, base, subset, listed=self._listed is not None)
        if weights is not None and not isinstance(weights, str):
            arguments["weights"] = native_options["weights"]  # As they are now, for a copy of this Loader.
        self._native = _core.Loader(base._native, native_options)
        self._given_rank = ranks.given_rank(given["rank"], given["world_size"])
        self._threads = whole("threads", threads or 0)
        seed = None if given["seed"] is None else whole("seed", given["seed"], bits=64)
        self._agreement = Agreement(self._native_state(), self._given_rank, seed, given["generator"])
        self._crew = Crew(worker_options(persistent_workers, multiprocessing_context, worker_init_fn))
        self._streams = gpu.SideStreams()
        self._iterator: weakref.ref[LoaderIterator] | None = None
        # One for each process, since a fork copies a lock that another thread holds.
        self._locks: dict[int, threading.RLock] = defaultdict(threading.RLock)
        self._own_transform = [] if transform is None else [transform]  # Empty while the Dataset's is used.
        self._overridden = base.transform
        self._configure(self._given_rank or _ONE_RANK, seed=0)

    @property
    def dataset(self) -> Any:
        return self._data

    @property
    def batch_size(self) -> int:
        return int(self._in_use["batch_size"])

    @property
    def drop_last(self) -> bool:
        return bool(self._in_use["drop_last"])

    @property
    def pad(self) -> bool | None:
        """As it was given."""
        return None if self._in_use["pad"] is None else bool(self._in_use["pad"])

    @property
    def seed(self) -> int | None:
        """As it was given. `state_dict` has the one in use."""
        return None if self._in_use["seed"] is None else int(self._in_use["seed"])

    @property
    def shuffle(self) -> bool | str:
        """The order in use: True, False, "stored", "local" or "sampler"."""
        if self._listed:
            return "sampler"
        kind: str = self._native_state()["shuffle"]
        return kind if kind in ("stored", "local") else kind != "off"

    @property
    def rank(self) -> int:
        return self._find_rank().rank

    @property
    def world_size(self) -> int:
        return self._find_rank().world_size

    @property
    def transform(self) -> Any:
        """The Loader's own, or else the Dataset's. Assigning it is the same as `set_transform`."""
        return self._own_transform[0] if self._own_transform else self._base.transform

    @transform.setter
    def transform(self, transform: Any) -> None:
        self.set_transform(transform)

    @property
    def sampler(self) -> Sampler:
        """For scripts and frameworks that call `loader.sampler.set_epoch`."""
        return sampler_for(self.set_epoch, self._count_samples, self._sampler and self._sampler.given)

    @property
    def batch_sampler(self) -> BatchSampler:
        return BatchSampler(self.batch_size, self.drop_last)

    @property
    def epoch(self) -> int:
        """That of the newest pass, or the one that `set_epoch` or `load_state_dict` has chosen since."""
        return self._native.epoch()

    @property
    def batches_left(self) -> int:
        """Those of this epoch that have not been handed out yet."""
        with self._lock():
            return self._native.batches_left()

    def set_epoch(self, epoch: int) -> None:
        """Goes to the start of `epoch`, or to the restored position if that is in `epoch`."""
        epoch = whole("epoch", epoch, bits=63)
        with self._between_passes("set_epoch"):
            self._native.set_epoch(epoch)
            if self._sampler:
                self._sampler.tell(epoch)

    def skip_batches(self, count: int) -> None:
        """The next pass leaves out its first batches unread, unless it goes on from a loaded state."""
        count = whole("count", count, bits=63)
        with self._between_passes("skip_batches"):
            rank = self._find_rank()
            self._configure(rank, seed=0)
            self._start(0 if self._listed else count)
            if self._listed and count and not (state := self._native_state())["consumed"]:
                self._native.load_state_dict(json.dumps({**state, "consumed": [[rank.world_size, count]]}))

    def set_transform(self, transform: Any) -> None:
        """Uses `transform` from the next pass on, in place of the Loader's or the Dataset's."""
        self._plan(transform, _ONE_RANK, seed=0).check()
        self._own_transform, self._overridden = [transform], self._base.transform

    def replace(self, data: Any = None, **options: Any) -> "Loader":
        """A new Loader at the start of epoch 0, with other data or options, and the rest as in this one."""
        other = Loader(
            self._data if data is None else data, **{**self._arguments, "transform": None, **options}
        )
        if self._own_transform and "transform" not in options:
            other.set_transform(self.transform)
        return other

    def state_dict(self) -> dict[str, Any]:
        """The position after the batches handed out. At a step that all ranks have reached, they agree."""
        state = self._native_state()
        try:
            rank = self._find_rank()
        except _core.UsageError:  # A fault in the launch must not cost a checkpoint.
            rank = _ONE_RANK
        state["seed"] = self._agreement.own_seed(rank)
        if self._crew.findings.unseeded_step:
            state[_UNSEEDED] = True
        if self._listed:
            state.update(self._listed.marks, ended=state["ended"] or self._listed.is_through(state))
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Continues from `state`, with its seed, on any world size or batch size."""
        with self._between_passes("load_state_dict"):
            before = self.state_dict()
            self._restore(state)
            try:
                self._require_exact_resume(dict(state))
            except _core.UsageError:
                self._restore(before)
                raise

    def stats(self) -> dict[str, float]:
        """Totals since the Loader was made.

        The keys are `images`, `bytes_read`, `reads`, `bad_samples`, `images_per_second`,
        `megabytes_per_second` and `seconds`. The last is the sum of `consumer_seconds`, `transform_seconds`,
        `decode_seconds` and `storage_seconds`. `step_seconds/NAME` is the time of one Python step in all
        workers.
        """
        with self._lock():
            stats, step_seconds = self._native.stats(), dict(self._crew.findings.step_seconds)
        # To the C++ loader, waiting for Python workers is the consumer's time.
        stats["transform_seconds"] = min(self._crew.findings.waited_seconds, stats["consumer_seconds"])
        stats["consumer_seconds"] -= stats["transform_seconds"]
        total = sum(value for key, value in stats.items() if key.endswith("_seconds"))
        return {
            "images": stats["images"],
            "seconds": total,
            "images_per_second": stats["images"] / total if total else 0.0,
            "megabytes_per_second": stats["bytes_read"] / 1e6 / total if total else 0.0,
            **stats,
            **{f"step_seconds/{name}": seconds for name, seconds in step_seconds.items()},
        }

    def __str__(self) -> str:
        """Where each step runs, and why."""
        work = self._plan(self.transform, _ONE_RANK, seed=0)
        others = {
            "sample_transform": (work.sample_transform, "the workers call it"),
            "target_transform": (work.target_transform, "your own process calls it"),
            "collate_fn": (work.delivery.collate_fn, "your own process calls it"),
            "batch_transform": (work.delivery.batch_transform, "your own process calls it"),
        }
        rows = [(name, "in Python", where) for name, (given, where) in others.items() if given is not None]
        title = f"Loader of {len(self._data)} samples in batches of {self.batch_size}"
        return f"{title}\n{listing(work.division, self._crew.findings.step_seconds, rows)}"

    def __len__(self) -> int:
        """This rank's batches in a whole epoch."""
        rank = self._find_rank()
        return self._listed.batches(rank) if self._listed else self._native.size(*rank[:2])

    def __iter__(self) -> Iterator[Batch]:
        with self._lock():
            if self._iterator and (earlier := self._iterator()):
                earlier.end("a newer iter")
            iterator = LoaderIterator(self._run, self._lock)
            self._iterator = weakref.ref(iterator)
            return iterator

    def __getstate__(self) -> dict[str, Any]:
        """A copy goes on from the same position, as if through `load_state_dict`."""
        kept = {key: value for key, value in vars(self).items() if key not in _MADE_ANEW}
        return {**kept, "_state": self.state_dict()}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        arguments: dict[str, Any] = {**stored["_arguments"], "transform": None}
        Loader.__init__(self, stored["_data"], **arguments)
        vars(self).update(stored)
        self._restore(vars(self).pop("_state"))
        if self._sampler:
            self._sampler.tell(stored["_state"]["epoch"])

    def _run(self, resources: contextlib.ExitStack) -> Iterator[Batch]:
        if fingerprint(self._data) != self._fingerprint:
            raise _core.UsageError("a Subset or sum was edited after this Loader was made; make a new Loader")
        if isinstance(self._base, Concatenation):
            self._base._require_unedited_parts()
        if self._own_transform and self._base.transform is not self._overridden:
            raise _core.UsageError(
                "the Dataset's transform was replaced, but this Loader uses its own; assign loader.transform"
            )
        rank = self._find_rank()
        ranks.require_company(rank)
        work = self._configure(rank, self._agreement.agreed_seed(rank))
        ranks.announce(rank, self._threads)
        self._start(0)
        if self._sampler:
            self._sampler.start(self._native, self._native_state(), rank, self._subset)
        start = self.state_dict()
        yield from stages.run(
            work, self._native, self._crew, self._streams, self._agreement, start, resources
        )

    def _start(self, skipped: int) -> None:
        if self._sampler and (epoch := self._sampler.epoch_set_directly()) is not None:
            self._native.set_epoch(epoch)
            self._sampler.tell(epoch)
        self._native.start_after(skipped)

    def _require_exact_resume(self, state: dict[str, Any]) -> None:
        """After `_restore`."""
        if not state["consumed"] or self._native_state()["ended"]:
            return
        if ("sampler" in state) != (self._listed is not None):
            raise _core.UsageError("cannot resume in mid-epoch: only one of the two Loaders has a sampler")
        cause = None
        if state.get(_UNSEEDED):
            cause = "a step of the transform has a generator or state that cannot be seeded"
        if self._listed and not self._listed.can_resume(state, self._find_rank()):
            cause = (
                "the sampler gives other indices than it did; let it follow set_epoch or torch's generator"
            )
        if cause and self._arguments["exact_resume"]:
            raise _core.UsageError(
                f"cannot resume exactly in mid-epoch, since {cause}. To go on at the same step with other "
                "draws, make the Loader with exact_resume=False"
            )
        if self._sampler:  # Or the epoch that it had would be taken for the script's choice.
            self._sampler.tell(state["epoch"])

    def _plan(self, transform: Any, rank: ranks.Rank, seed: int) -> stages.Pass:
        return stages.Pass(
            dataset=self._base,
            delivery=self._delivery,
            transform=transform,
            target_transform=self._base.target_transform,
            sample_transform=self._base.sample_transform,
            rank=rank,
            seed=seed,
            threads=ranks.find_threads(self._threads)[0],
        )

    def _configure(self, rank: ranks.Rank, seed: int) -> stages.Pass:
        work = self._plan(self.transform, rank, seed)
        work.configure(self._native, self._crew)
        return work

    def _restore(self, state: Mapping[str, Any]) -> None:
        try:
            text, seed = json.dumps(dict(state)), whole("seed", state["seed"], bits=64)
        except (KeyError, TypeError, ValueError):
            raise _core.UsageError("the state is not one that Loader.state_dict returned") from None
        self._configure(self._find_rank(), seed if self.seed is None else self.seed)
        self._native.load_state_dict(text)
        self._agreement.seed = seed

    def _native_state(self) -> dict[str, Any]:
        state: dict[str, Any] = json.loads(self._native.state_dict())
        return state

    def _find_rank(self) -> ranks.Rank:
        return self._given_rank or ranks.find_rank()

    def _count_samples(self) -> int:
        rank, world_size, _ = self._find_rank()
        if self._listed:
            return len(self._listed.given)
        count = self._in_use["samples_per_epoch"] or self._native_state()["samples"]
        cannot_even_out = self.batch_size == 1 or count < world_size
        pads = self.shuffle in (True, "local") or cannot_even_out if self.pad is None else self.pad
        return len(range(0 if pads else rank, count, world_size))

    def _lock(self) -> threading.RLock:
        """Hold it while using the C++ loader, except for its state, epoch and size."""
        return self._locks[os.getpid()]

    @contextlib.contextmanager
    def _between_passes(self, cause: str) -> Iterator[None]:
        """Ends the pass that is running. An iterator that has not begun stays usable."""
        with self._lock():
            if self._iterator and (running := self._iterator()) and running.has_begun:
                running.end(cause)
            yield
