"""The Loader."""

import contextlib
import json
import os
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .. import _arrays, _core
from .._arguments import AnyPath, byte_count, choice, seconds, whole
from .._batch import Batch
from .._concatenation import Concatenation
from .._dataset import Dataset
from .._fixed import Fixed
from .._subset import fingerprint, resolve
from .._workers.crew import Crew
from .._workers.start import worker_options
from . import gpu, ranks, stages
from .agreement import Agreement
from .iterator import LoaderIterator
from .samplers import BatchSampler, Sampler, sampler_for
from .weights import weight_options

_SHUFFLES = {None: "automatic", True: "on", False: "off", "stored": "stored", "local": "local"}
_MADE_ANEW = {  # The attributes that a pickle leaves out.
    *("_agreement", "_base", "_crew", "_delivery", "_overridden"),
    *("_fingerprint", "_iterator", "_locks", "_native", "_streams"),
}
_ONE_RANK = ranks.Rank(0, 1, "")
_UNSEEDED = "unseeded_step"  # The key that marks a state whose augmentation cannot be repeated.


class Loader(Fixed):
    """Streams batches to one rank. It replaces a DataLoader and its sampler.

    Each pass gives new batches, and is the next epoch. A pass that you leave after its first batch is only a
    look, and counts as no epoch. `set_epoch` and `load_state_dict` say where the next pass begins.

    A batch depends only on the dataset, options, seed, rank, world size and position.
    A Loader has one pass at a time: `iter`, `set_epoch` and `load_state_dict` end the one that is running.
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
        use_torch = choice("output", output, {"torch": True, "numpy": False})
        if use_torch and not _arrays.torch_installed():
            raise _core.UsageError('torch is not installed; install it, or pass output="numpy"')
        if not use_torch and (device is not None or pin_memory):
            raise _core.UsageError('device= and pin_memory= need output="torch"')
        if batch_transform is not None and not callable(batch_transform):
            raise _core.UsageError("batch_transform must be a function of a batch's images and labels")

        self._base, self._fingerprint = base, fingerprint(data)
        self._delivery = stages.Delivery(
            use_torch=use_torch,
            device=gpu.find_device(device),
            pin_memory=pin_memory if use_torch else False,
            channels_last=bool(channels_last),
            ragged=bool(ragged),
            dct_scaling=bool(dct_scaling),
            even=pad is None or bool(pad),
            prefetch_batches=whole("prefetch_batches", prefetch_batches, 1),
            batch_transform=batch_transform,
        )
        options = {
            "batch_size": whole("batch_size", batch_size, 1),
            "subset": subset,
            "shuffle": _core.Shuffle.__members__[choice("shuffle", shuffle, _SHUFFLES)],
            "drop_last": bool(drop_last),
            "pad": None if pad is None else bool(pad),
            "dct_scaling": bool(dct_scaling),
            "window_bytes": byte_count("window_bytes", window_bytes),
            "max_bad_samples": whole("max_bad_samples", max_bad_samples, bits=63),
            "retry_seconds": None if retry_seconds is None else seconds("retry_seconds", retry_seconds),
            "samples_per_epoch": None
            if samples_per_epoch is None
            else whole("samples_per_epoch", samples_per_epoch, 1),
            "repeats": whole("repeats", repeats, 1),
            **weight_options(weights, base, subset),
        }
        if weights is not None and not isinstance(weights, str):
            arguments["weights"] = options["weights"]  # Our own copy, which the script cannot change.
        self._native = _core.Loader(base._native, options)
        self._given_rank = ranks.given_rank(rank, world_size)
        self._threads = whole("threads", threads or 0)
        seed = None if seed is None else whole("seed", seed, bits=64)
        self._agreement = Agreement(json.loads(self._native.state_dict()), self._given_rank, seed)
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
        return int(self._arguments["batch_size"])

    @property
    def drop_last(self) -> bool:
        return bool(self._arguments["drop_last"])

    @property
    def pad(self) -> bool | None:
        """As it was given."""
        return None if self._arguments["pad"] is None else bool(self._arguments["pad"])

    @property
    def seed(self) -> int | None:
        """As it was given. `state_dict` has the one in use."""
        return None if self._arguments["seed"] is None else int(self._arguments["seed"])

    @property
    def shuffle(self) -> bool | str:
        """The order in use: True, False, "stored" or "local"."""
        kind: str = json.loads(self._native.state_dict())["shuffle"]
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
        return sampler_for(self.set_epoch, self._count_samples)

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

    def skip_batches(self, count: int) -> None:
        """The next pass leaves out its first batches unread, unless it goes on from a loaded state."""
        count = whole("count", count, bits=63)
        with self._between_passes("skip_batches"):
            self._configure(self._find_rank(), seed=0)
            self._native.start_after(count)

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
        state: dict[str, Any] = json.loads(self._native.state_dict())
        try:
            rank = self._find_rank()
        except _core.UsageError:  # A fault in the launch must not cost a checkpoint.
            rank = _ONE_RANK
        state["seed"] = self._agreement.own_seed(rank)
        return {**state, _UNSEEDED: True} if self._crew.findings.unseeded_step else state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Continues from `state`, with its seed, on any world size or batch size."""
        with self._between_passes("load_state_dict"):
            before = self.state_dict()
            self._restore(state)
            if (
                state.get(_UNSEEDED)
                and self._arguments["exact_resume"]
                and state["consumed"]
                and self.batches_left
            ):
                self._restore(before)
                raise _core.UsageError(
                    "cannot resume exactly in mid-epoch, since a step of the transform has a generator or "
                    "state that cannot be seeded. To go on with the same samples and other augmentation, "
                    "make the Loader with exact_resume=False"
                )

    def stats(self) -> dict[str, float]:
        """Totals since the Loader was made. The four kinds of seconds add up to `seconds`."""
        with self._lock():
            stats = self._native.stats()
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
        }

    def __len__(self) -> int:
        """This rank's batches in a whole epoch."""
        return self._native.size(*self._find_rank()[:2])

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
        self._native.start_after(0)
        yield from stages.run(work, self._native, self._crew, self._streams, self._agreement, resources)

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

    def _find_rank(self) -> ranks.Rank:
        return self._given_rank or ranks.find_rank()

    def _count_samples(self) -> int:
        rank, world_size, _ = self._find_rank()
        count = self._arguments["samples_per_epoch"] or len(self._data)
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
