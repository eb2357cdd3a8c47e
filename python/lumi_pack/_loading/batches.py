"""Turns the C++ loader's batches into those that the user asked for."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .. import _arrays, _core
from .._batch import Batch, make_batch
from .._dataset import Dataset
from .._log import notice
from .._translate import division, native_steps
from .._translate.advice import why_python
from .._workers.pool import WorkerPool
from .._workers.python_steps import PythonSteps
from .._workers.shared_memory import SharedPool
from . import gpu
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
    ) -> None:
        self.dataset = dataset
        self._use_torch = use_torch
        self.device = device
        self._channels_last = channels_last
        self._ragged = ragged
        self._division = division.divide(transform, on_device=device is not None)
        self.transform_seconds = 0.0  # Spent waiting for workers.

    @functools.cached_property
    def _pool(self) -> SharedPool:
        return SharedPool()

    @functools.cached_property
    def _python_steps(self) -> PythonSteps | None:
        if not self._division.python_steps:
            return None
        return PythonSteps(self._division, self.dataset._schema, self._use_torch, self._channels_last)

    def native_options(self) -> dict[str, Any]:
        chains = [native_steps.native(branch.native) for branch in self._division.branches]
        return {
            "transform": native_steps.native(self._division.shared) if self._division.views else chains[0],
            "views": chains if self._division.views else [],
            "channels_last": self._python_steps.interleaved if self._python_steps else self._channels_last,
            "ragged": self._ragged or self._python_steps is not None,
        }

    def allocator(self, pin: bool) -> Callable[[int], Any] | None:
        if self._python_steps is not None:
            return self._pool.take
        return gpu.allocate_pinned if pin else None

    def batches(
        self, native: _core.Loader, pin: bool, processes: int, depth: int, resources: contextlib.ExitStack
    ) -> Iterator[Placed]:
        """One pass. Closing `resources` ends its processes."""
        if self._python_steps is None:
            batches = native_batches(native, self._ragged, self._channels_last, self._use_torch)
        else:
            self._tell(processes)
            workers = WorkerPool(
                self._python_steps, processes, self.dataset.name, self._ragged, self._use_torch
            )
            resources.callback(self._pool.idle.clear)
            resources.callback(workers.close)
            batches = self._timed(workers, workers.batches(native, self._pool, depth))
        finish = functools.partial(self._finish, pin)
        if self.device is None:
            return map(finish, batches)
        if self.device.type != "cuda":
            return gpu.one_ahead(map(finish, batches))
        return _overlapped(finish, batches, gpu.SideStream(self.device))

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
        if self.dataset.detection:
            labels = [self._objects(view) for view in host.objects]
            labels = labels if self._division.views else labels[0]
        else:
            labels = self._classes(taken.labels)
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
        ids = _arrays.to_output(taken.ids, self._use_torch)
        return make_batch(
            images if self._division.views else images[0], labels, ids, taken.padding
        ), taken.position

    def _objects(self, objects: list[Any]) -> Any:
        labels = _arrays.to_output(objects, self._use_torch)
        change = self.dataset.target_transform
        return labels if change is None else [change(label) for label in labels]

    def _classes(self, labels: Any) -> Any:
        change = self.dataset.target_transform
        if change is None:
            return _arrays.to_output(labels, self._use_torch)
        changed = [change(label) for label in labels.tolist()]
        if not self._use_torch:
            return np.array(changed)
        from torch.utils.data import default_collate

        return default_collate(changed)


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
