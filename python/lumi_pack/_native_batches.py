"""Takes batches from the C++ loader, ahead of the user. Each carries the position that follows it."""

import time
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _core
from ._dataset import Dataset


class Taken(NamedTuple):
    views: list[Any]  # One for each picture field, view by view.
    ids: NDArray[np.int64]
    seeds: NDArray[np.uint64]
    padding: int
    position: _core.PassPosition
    fields: list[Any]
    names: Iterable[str]
    original_sizes: NDArray[np.int32]
    places: list[tuple[Any, Any]]  # The sizes and the geometry of each of `views`.


class HostBatch(NamedTuple):
    """A batch whose pictures are ready in host memory. The lists have an item for each view."""

    taken: Taken
    images: list[list[Any]]  # Each picture field's batch.
    columns: list[list[Any]]
    values: list[dict[int, list[Any]]]  # By a column's place, what Python steps have made of it.
    deferred: list[bool]  # Whether the view still needs the conversions that were left to the device.


class TimedOut(_core.Error, RuntimeError):
    """A DataLoader raises RuntimeError."""


def require_in_time(started: float, timeout: float, awaited: str) -> None:
    if timeout and time.monotonic() - started > timeout:
        raise TimedOut(f"the Loader timed out after {timeout:g} seconds, while it waited for {awaited}")


def take(native: _core.Loader, timeout: float = 0) -> Taken | None:
    """Waits for a batch, in short spells between which Python handles Ctrl-C. None at the epoch's end."""
    started = time.monotonic()
    while not native.wait(100):
        require_in_time(started, timeout, "storage or decoding")
    batch = native.take()
    return None if batch is None else Taken(*batch)


def native_batches(
    native: _core.Loader,
    data: Dataset,
    views: int,
    ragged: bool,
    channels_last: bool,
    use_torch: bool,
    timeout: float,
) -> Iterator[HostBatch]:
    """The batches of a transform that is all native, over the memory that they were decoded into."""

    def wrap(memory: Any, leading: tuple[int, ...], shape: list[int], dtype: str) -> Any:
        height, width, channels = shape
        if not channels_last:
            return _arrays.typed(memory, (*leading, channels, height, width), dtype, use_torch)
        images = _arrays.typed(memory, (*leading, height, width, channels), dtype, use_torch)
        return images.movedim(-1, -3) if use_torch else images

    def wrap_view(memory: Any, shapes: NDArray[np.int32], dtype: str) -> Any:
        if not ragged:
            return wrap(memory, (len(shapes),), shapes[0].tolist(), dtype)
        images = []
        for shape in shapes.tolist():
            images.append(wrap(memory, (), shape, dtype))
            memory = memory[_arrays.byte_size(shape, dtype) :]
        return images

    def host_batch(taken: Taken) -> HostBatch:
        outputs = (wrap_view(*output) for output in taken.views)
        images = [[next(outputs) for _ in range(data._fields.pictures)] for _ in range(views)]
        return HostBatch(
            taken, images, data._columns(taken.fields, taken.ids, views), [{}] * views, [True] * views
        )

    return map(host_batch, iter(lambda: take(native, timeout), None))
