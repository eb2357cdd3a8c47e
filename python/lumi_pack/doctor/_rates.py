"""Measures reading without decoding, and then decoding without reading."""

import time
from typing import Any, NamedTuple

from .. import _core
from .. import transforms as T
from .._dataset import Dataset
from .._loading.loader import Loader
from .._loading.ranks import Rank
from .._native_batches import take
from .._subset import Subset

_BATCH_SIZE = 64
_MOST_DECODED = 4096  # So few are still in the page cache.


class Rates(NamedTuple):
    """Each for one second."""

    read_bytes: float
    read_images: float
    decoded_images: float


def measure(data: Dataset, rank: Rank, threads: int, seconds: float) -> Rates:
    if not len(data):
        raise _core.DataError(f"the split {data.split} has no samples")
    common: dict[str, Any] = {"shuffle": True, "threads": threads, "output": "numpy"}
    # With a small window, what has been read is handed out soon.
    native = Loader(data, _BATCH_SIZE, window_bytes="32M", **common)._native
    stored = {"transform": [], "views": [], "channels_last": False, "ragged": True, "undecoded": True}
    native.set_options(
        {**stored, **rank._asdict(), "seed": 0, "threads": threads, "prefetch_batches": 4}, None
    )
    ids: list[int] = []
    size = 0
    started = time.perf_counter()
    while (not ids or time.perf_counter() < started + seconds) and (taken := take(native)):
        ids += taken.ids.tolist()
        size += int(taken.views[0][1].prod(axis=1).sum())
    elapsed = time.perf_counter() - started
    native.stop()

    side = min(224, *data._native.shape(ids[0])[:2])
    steps = [T.Letterbox(640) if data.detection else T.RandomResizedCrop(side), T.RandomHorizontalFlip()]
    recent = ids[-_MOST_DECODED:]
    decoder = Loader(Subset(data, recent), _BATCH_SIZE, transform=steps, world_size=1, **common)
    started = time.perf_counter()
    while not decoder.stats()["images"] or time.perf_counter() < started + seconds:
        for _ in decoder:
            if time.perf_counter() > started + seconds:
                break
    stats = decoder.stats()
    return Rates(
        size / elapsed, len(ids) / elapsed, stats["images"] / (stats["seconds"] - stats["storage_seconds"])
    )
