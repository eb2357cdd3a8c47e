"""Turns the C++ loader's batches into those that the user asked for."""

import contextlib
import functools
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from .. import _arrays, _core
from .._batch import Batch, make_batch
from .._changes import keeping_the_old_transform
from .._dataset import Dataset
from .._log import notice
from .._reachable import snapshot
from .._translate import division, native_steps
from .._translate.advice import why_python
from .._workers.pool import WorkerPool
from .._workers.python_steps import PythonSteps, native_chains
from .._workers.shared_memory import SharedPool
from .._workers.start import WorkerOptions
from . import gpu
from .batch_labels import moved_labels, still_labels
from .host_batches import HostBatch, native_batches

Placed = tuple[Batch, _core.PassPosition]  # A batch for the user, and the position after it.

_noticed: set[str] = set()


class BatchFinisher:
    """The way of a batch: through Python workers if a step needs them, then to the device if there is one."""

    def __init__(
        self,
        dataset: Dataset,
        transform: Any,
        *,
        use_torch: bool,
        device: Any,
        channels_last: bool,
        ragged: bool,
        decoding: dict[str, Any],
        workers: WorkerOptions,
    ) -> None:
        self.dataset = dataset
        self._use_torch = use_torch
        self.device = device
        self._channels_last = channels_last
        self._ragged = ragged
        self._decoding = decoding
        self._worker_options = workers
        self._kept_workers: WorkerPool | None = None
        self._side_streams: dict[int | None, gpu.SideStream] = {}  # By GPU.
        self.transform_seconds = 0.0  # Spent waiting for workers.
        self.set_transform(transform)
        self.follow_changes()

    @functools.cached_property
    def _pool(self) -> SharedPool:
        return SharedPool()

    def set_transform(self, transform: Any) -> None:
        """Checks it at once. A pass that is running keeps the old one."""
        divided = division.divide(transform, on_device=self.device is not None)
        steps = None
        if divided.python_steps:
            steps = PythonSteps(divided, self.dataset, self._use_torch, self._channels_last, self._decoding)
        else:
            _core.Decoder(self.dataset._native, self._native_options(divided, None))
        self.transform, self._snapshot, self._next = transform, snapshot(transform), (divided, steps)

    def follow_changes(self) -> None:
        """Between passes, takes up a transform that was set, or edited in place."""
        if (now := snapshot(self.transform)) != self._snapshot:
            self._snapshot = now
            with keeping_the_old_transform():
                self.set_transform(self.transform)
        if self._next[0] is getattr(self, "_division", None):
            return
        self._division, self._python_steps = self._next
        self._options = self._native_options(*self._next)
        # The C++ loader must be made anew when this changes.
        self.native_key = repr(
            [
                self._division.shared,
                [branch.native for branch in self._division.branches],
                self._python_steps is None,
            ]
            + [value for key, value in self._options.items() if key not in ("transform", "views")]
        )

    def native_options(self) -> dict[str, Any]:
        return self._options

    def _native_options(self, divided: division.Division, steps: PythonSteps | None) -> dict[str, Any]:
        if steps is None:
            own = {"channels_last": self._channels_last, "ragged": self._ragged, "undecoded": False}
            return {**native_chains(divided), **self._decoding, **own}
        # Stored bytes are only copied, so one batch ahead is enough.
        ahead = {"prefetch_batches": 1} if steps.decodes else {}
        return {**steps.native_options, **ahead, "ragged": True, "undecoded": steps.decodes}

    def allocator(self, pin: bool) -> Callable[[int], Any] | None:
        if self._python_steps is not None:
            return self._pool.take
        return gpu.allocate_pinned if pin else None

    def batches(
        self, native: _core.Loader, pin: bool, processes: int, depth: int, resources: contextlib.ExitStack
    ) -> Iterator[Placed]:
        """One pass. Closing `resources` ends its processes."""
        kept = self._kept_workers
        if kept is not None and not kept.serves(self._python_steps, processes):
            kept.close()
            self._kept_workers = None
        if self._python_steps is None:
            batches = native_batches(native, self._ragged, self._channels_last, self._use_torch)
        else:
            self._tell(processes)
            workers = self._workers(self._python_steps, processes)
            resources.callback(self._pool.idle.clear)
            resources.callback(workers.end_pass)
            batches = self._timed(workers, workers.batches(native, self._pool, depth))
        finish = functools.partial(self._finish, pin)
        if self.device is None:
            return map(finish, batches)
        if self.device.type != "cuda":
            return gpu.one_ahead(map(finish, batches))
        return _overlapped(finish, batches, self._side_stream())

    def _workers(self, steps: PythonSteps, processes: int) -> WorkerPool:
        if self._kept_workers is not None:
            return self._kept_workers
        workers = WorkerPool(steps, processes, self._worker_options, self._ragged, self._use_torch)
        if self._worker_options.persistent:
            self._kept_workers = workers
            weakref.finalize(self, workers.close)
        return workers

    def _side_stream(self) -> gpu.SideStream:
        """The same in every pass: device memory that was freed on one stream is reused only on that one."""
        key = gpu.index_of(self.device)
        if key not in self._side_streams:
            self._side_streams[key] = gpu.SideStream(self.device)
        return self._side_streams[key]

    def _timed(self, workers: WorkerPool, batches: Iterator[HostBatch]) -> Iterator[HostBatch]:
        before = self.transform_seconds
        for batch in batches:
            self.transform_seconds = before + workers.waited_seconds
            yield batch

    def _tell(self, processes: int) -> None:
        causes = [why_python(branch) for branch in self._division.branches if branch.rest]
        text = (
            f"{' and '.join(dict.fromkeys(causes))}, "
            f"so the transform runs in Python from there on, in {processes} worker processes"
        )
        if text not in _noticed:
            _noticed.add(text)
            notice(text)

    def _finish(self, pin: bool, host: HostBatch) -> Placed:
        taken, images = host.taken, host.images
        if division.moves_label(self.dataset._schema):
            labels = [
                moved_labels(self.dataset, view, self._ragged, self._use_torch) for view in host.objects
            ]
            labels = labels if self._division.views else labels[0]
        else:
            labels = still_labels(self.dataset, taken, self._use_torch)
        if pin:
            images, labels = gpu.pinned([images, labels])
        if self.device is not None:
            images, labels = Batch(images, labels).to(self.device)
            images = [
                _arrays.map_leaves(functools.partial(native_steps.convert, branch.deferred), view)
                if deferred
                else view
                for branch, view, deferred in zip(self._division.branches, images, host.deferred, strict=True)
            ]
        if self.dataset._schema.masks and self.dataset.target_transform is None:
            labels = _arrays.map_leaves(lambda masks: _arrays.cast(masks, "int64"), labels)
        ids = _arrays.to_output(taken.ids, self._use_torch)
        return make_batch(
            images if self._division.views else images[0], labels, ids, taken.padding, taken.names
        ), taken.position


def _overlapped(
    finish: Callable[[HostBatch], Placed],
    batches: Iterator[HostBatch],
    side: gpu.SideStream,
) -> Iterator[Placed]:
    """Copies and converts the next batch while the consumer works on this one."""

    def send(host: HostBatch) -> tuple[Batch, _core.PassPosition, Any]:
        with side.enter():
            return *finish(host), side.mark()

    for batch, position, event in gpu.one_ahead(map(send, batches)):
        side.hand_over(batch, event)
        yield batch, position
