"""Turns the C++ loader's batches into those that the user asked for."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .. import _arrays
from .._batch import Batch, make_batch
from .._dataset import Dataset
from .._log import notice
from .._translate import division
from .._translate import steps as _steps
from .._translate.detection import describe
from .._workers.pool import Workers
from .._workers.python_steps import Remainder
from .._workers.shared_memory import SharedPool
from . import device as _device
from .host_batches import HostBatch, Position, Source

_noticed: set[str] = set()


class Delivery:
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
        self._plan = division.plan(transform, on_device=device is not None)
        self.transform_seconds = 0.0  # Spent waiting for workers.

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("_remainder", "_pool")}

    @functools.cached_property
    def _pool(self) -> SharedPool:
        return SharedPool()

    @functools.cached_property
    def _remainder(self) -> Remainder | None:
        if not self._plan.python_steps:
            return None
        return Remainder(self._plan, self.dataset._schema, self._use_torch, self._channels_last)

    @property
    def reads_ahead(self) -> bool:
        """Whether batches are taken from the C++ loader before the user asks for them."""
        return self._remainder is not None or self.device is not None

    def native_options(self) -> dict[str, Any]:
        chains = [_steps.native(branch.native) for branch in self._plan.branches]
        return {
            "transform": _steps.native(self._plan.shared) if self._plan.views else chains[0],
            "views": chains if self._plan.views else [],
            "channels_last": self._remainder.interleaved if self._remainder else self._channels_last,
            "ragged": self._ragged or self._remainder is not None,
        }

    def allocator(self, pin: bool) -> Callable[[int], Any] | None:
        if self._remainder is not None:
            return self._pool.take
        return _device.allocate_pinned if pin else None

    def batches(
        self, source: Source, pin: bool, processes: int, depth: int, resources: contextlib.ExitStack
    ) -> Iterator[tuple[Batch, Position]]:
        """One pass. Closing `resources` ends its processes."""
        if self._remainder is None:
            batches = source.batches(self._ragged, self._channels_last, self._use_torch)
        else:
            self._tell(processes)
            workers = Workers(self._remainder, processes, self.dataset.name, self._ragged, self._use_torch)
            resources.callback(self._pool.idle.clear)
            resources.callback(workers.close)
            batches = self._timed(workers, workers.batches(source, self._pool, depth))
        finish = functools.partial(self._finish, pin)
        if self.device is None:
            return map(finish, batches)
        if self.device.type != "cuda":
            return _device.one_ahead(map(finish, batches))
        return _overlapped(finish, batches, _device.SideStream(self.device))

    def _timed(self, workers: Workers, batches: Iterator[HostBatch]) -> Iterator[HostBatch]:
        before = self.transform_seconds
        for batch in batches:
            self.transform_seconds = before + workers.waited_seconds
            yield batch

    def _tell(self, processes: int) -> None:
        steps = [describe(branch.rest[0]) for branch in self._plan.branches if branch.rest]
        text = (
            f"{' and '.join(dict.fromkeys(steps))} has no native twin with these arguments at this place, "
            f"so the transform runs in Python from there on, in {processes} worker processes"
        )
        if text not in _noticed:
            _noticed.add(text)
            notice(text)

    def _finish(self, pin: bool, host: HostBatch) -> tuple[Batch, Position]:
        taken, images = host.taken, host.images
        if self.dataset.detection:
            labels = [self._objects(view) for view in host.objects]
            labels = labels if self._plan.views else labels[0]
        else:
            labels = self._classes(taken.labels)
        if pin:
            images, labels = _device.pinned([images, labels])
        if self.device is not None:
            images, labels = Batch(images, labels).to(self.device)
            images = [
                _arrays.map_leaves(functools.partial(_steps.convert, branch.deferred), view)
                if deferred
                else view
                for branch, view, deferred in zip(self._plan.branches, images, host.deferred, strict=True)
            ]
        ids = _arrays.to_output(taken.ids, self._use_torch)
        return make_batch(
            images if self._plan.views else images[0], labels, ids, taken.padding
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
    finish: Callable[[HostBatch], tuple[Batch, Position]],
    batches: Iterator[HostBatch],
    side: _device.SideStream,
) -> Iterator[tuple[Batch, Position]]:
    """Copies and converts the next batch while the consumer works on this one."""

    def send(host: HostBatch) -> tuple[Batch, Position, Any]:
        with side.enter():
            return *finish(host), side.mark()

    for batch, position, event in _device.one_ahead(map(send, batches)):
        side.hand_over(batch, event)
        yield batch, position
