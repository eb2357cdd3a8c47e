"""The Loader."""

import contextlib
import json
import os
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .. import _arrays, _core
from .._arguments import AnyPath, byte_count, choice, seconds, whole
from .._batch import Batch
from .._changes import check_targets
from .._dataset import Dataset
from .._log import notice
from .._old_pickles import upgraded
from .._subset import resolve
from .._workers.start import worker_options
from . import gpu, ranks
from .batches import BatchFinisher
from .iterator import LoaderIterator
from .native_loader import NativeLoader, Settings
from .samplers import BatchSampler, Sampler, sampler_for
from .weights import weight_options

_SHUFFLES = {None: "automatic", True: "on", False: "off", "stored": "stored", "local": "local"}


class Loader:
    """Streams batches to one rank. It replaces a DataLoader and its sampler.

    A batch depends only on the dataset, options, seed, epoch, rank, world size and position.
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
        seed: int = 0,
        drop_last: bool = False,
        pad: bool = True,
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

        seed = whole("seed", seed, bits=64)
        finisher = BatchFinisher(
            base,
            base.transform if transform is None else transform,
            use_torch=use_torch,
            device=gpu.find_device(device),
            channels_last=bool(channels_last),
            ragged=bool(ragged),
            decoding={"seed": seed, "dct_scaling": bool(dct_scaling)},
            workers=worker_options(persistent_workers, multiprocessing_context, worker_init_fn, seed),
        )
        order = choice("shuffle", shuffle, _SHUFFLES)
        options = {
            "batch_size": whole("batch_size", batch_size, 1),
            "subset": subset,
            "shuffle": _core.Shuffle.__members__[order],
            "seed": seed,
            "drop_last": bool(drop_last),
            "pad": bool(pad),
            "window_bytes": byte_count("window_bytes", window_bytes),
            "prefetch_batches": whole("prefetch_batches", prefetch_batches, 1),
            "max_bad_samples": whole("max_bad_samples", max_bad_samples, bits=63),
            "threads": whole("threads", threads or 0),
            "retry_seconds": None if retry_seconds is None else seconds("retry_seconds", retry_seconds),
            "samples_per_epoch": None
            if samples_per_epoch is None
            else whole("samples_per_epoch", samples_per_epoch, 1),
            "repeats": whole("repeats", repeats, 1),
            **weight_options(weights, base, subset),
        }
        if weights is not None and not isinstance(weights, str):
            arguments["weights"] = options["weights"]  # Our own copy, which the script cannot change.
        given = ranks.given_rank(rank, world_size)
        self._native_loader = NativeLoader(
            Settings(finisher, options, given, pin_memory if use_torch else False, batch_transform)
        )
        self._pass: weakref.ref[LoaderIterator] | None = None
        self._dataset_transform = base.transform
        self._new_transform: list[Any] = []  # What `set_transform` was given last, if it was called.
        self._ignored_transform: Any = False

    @property
    def dataset(self) -> Any:
        return self._data

    @property
    def batch_size(self) -> int:
        return int(self._native_loader.settings.options["batch_size"])

    @property
    def sampler(self) -> Sampler:
        """For scripts and frameworks that call `loader.sampler.set_epoch`."""
        return sampler_for(self)

    @property
    def batch_sampler(self) -> BatchSampler:
        """For Lightning, which reads this of whatever has a sampler."""
        return BatchSampler(self)

    @property
    def epoch(self) -> int:
        self._native_loader.watch.epoch_read()
        return self._native_loader.native.epoch()

    def set_epoch(self, epoch: int) -> None:
        """Goes to the start of `epoch`, or to the restored position if that is in `epoch`."""
        epoch = whole("epoch", epoch, bits=63)
        with self._moving("set_epoch") as native:
            native.set_epoch(epoch)
            self._native_loader.cycles = False
            self._native_loader.watch.epoch_set(epoch)

    def set_transform(self, transform: Any) -> None:
        """Uses `transform` from the next pass on, in place of the Loader's or the Dataset's."""
        with self._native_loader.lock():
            self._native_loader.settings.finisher.set_transform(transform)
            self._new_transform, self._arguments["transform"] = [transform], None

    def state_dict(self) -> dict[str, Any]:
        """The position after the batches handed out. At a step that all ranks have reached, they agree."""
        state: dict[str, Any] = json.loads(self._native_loader.native.state_dict())
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Continues from `state`, on any world size or batch size."""
        try:
            text = json.dumps(dict(state))
        except (TypeError, ValueError):
            raise _core.UsageError("the state is not one that Loader.state_dict returned") from None
        with self._moving("load_state_dict") as native:
            native.load_state_dict(text)
            self._native_loader.watch.state_loaded()

    def stats(self) -> dict[str, float]:
        """Totals since the Loader was made. The four kinds of seconds add up to `seconds`."""
        return self._native_loader.stats()

    def __len__(self) -> int:
        """This rank's batches in a whole epoch."""
        return self._native_loader.size()

    def __iter__(self) -> Iterator[Batch]:
        self._notice_changes()
        with self._moving("a newer iter", keep_unstarted=False):
            self._native_loader.start()
            started = LoaderIterator(self._native_loader)
            self._pass = weakref.ref(started)
            return started

    def __getstate__(self) -> dict[str, Any]:
        """A copy goes on from the same position, as if through `load_state_dict`."""
        kept = {key: value for key, value in vars(self).items() if key not in ("_native_loader", "_pass")}
        return {**kept, "_state": self._native_loader.native.state_dict()}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        stored = upgraded(stored)
        Loader.__init__(self, stored["_data"], **stored["_arguments"])
        self._native_loader.native.load_state_dict(stored.pop("_state"))
        vars(self).update(stored)
        for transform in self._new_transform:
            self.set_transform(transform)

    def _follow_epoch(self, epoch: int) -> None:
        """As `set_epoch`, for a framework that sets every epoch. Further passes are cycles of this one."""
        Loader.set_epoch(self, epoch)
        self._native_loader.cycles = True

    def _varied(self, data: Any, **changes: Any) -> "Loader":
        """A new Loader of `data`, with these options changed."""
        varied = Loader(data, **{**self._arguments, **changes})
        for transform in self._new_transform:
            varied.set_transform(transform)
        return varied

    def _notice_changes(self) -> None:
        finisher = self._native_loader.settings.finisher
        if finisher.dataset.transform is not self._dataset_transform and not self._new_transform:
            raise _core.UsageError(
                "the Dataset's transform was replaced after this Loader was made; "
                "call loader.set_transform(...) with the new one, or make a new Loader"
            )
        assigned = vars(self).get("transform", finisher.transform)
        if assigned is not finisher.transform and assigned is not self._ignored_transform:
            self._ignored_transform = assigned
            notice("warning: assigning loader.transform changes nothing; call loader.set_transform(...)")
        check_targets(finisher.dataset)

    @contextlib.contextmanager
    def _moving(self, cause: str, keep_unstarted: bool = True) -> Iterator[_core.Loader]:
        """Ends the current pass, and gives the C++ loader to have its position changed."""
        with self._native_loader.lock():
            if self._pass and (current := self._pass()) and (current.running or not keep_unstarted):
                current.interrupt(cause)
            yield self._native_loader.native
