"""The validator's loader: pictures are read ahead in blocks and decoded, and Ultralytics does the rest."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from .. import _core
from .._loading import gpu
from .._loading.host_batches import Taken, take
from .._loading.loader import Loader
from .._subset import Subset
from ._packs import decoded
from ._recipe import Internal


class ValLoader:
    """Gives the batches of `stock`, which is Ultralytics' loader without workers, and has its attributes."""

    def __init__(self, stock: Any, threads: int) -> None:
        self._stock = stock
        self.num_workers = threads

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_stock"), name)

    def __len__(self) -> int:
        return len(self._stock)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        pin = gpu.should_pin(None if self._stock.pin_memory else False, None)
        for batch in self._batches():
            yield gpu.pinned(batch) if pin else batch

    def _batches(self) -> Iterator[dict[str, Any]]:
        stock, dataset = self._stock, self._stock.dataset
        indices, ids = list(stock.sampler), dataset.ids()
        pictures = Loader(
            Subset(dataset.packed, [ids[index] for index in indices]),
            stock.batch_size,
            transform=Internal("ExifRotation"),
            shuffle=False,
            drop_last=stock.drop_last,
            world_size=1,
            threads=1,
            channels_last=True,
        )._native_loader
        reader = pictures.undecoded()
        decoder = _core.Decoder(dataset.packed._native, pictures.settings.finisher.native_options())

        def sample(index: int, stored: Any) -> Any:
            [(pixels, shapes, _, _)] = decoder.decode(stored)
            with decoded(ids[index], pixels.reshape(shapes[0])):
                return dataset[index]

        def batch(taken: Taken, start: int) -> Any:
            [(memory, shapes, _, _)] = taken.views
            rows = np.split(memory, np.cumsum(shapes[:-1, 1]))
            return stock.collate_fn(list(map(sample, indices[start : start + len(rows)], rows)))

        pool = ThreadPoolExecutor(self.num_workers)
        coming: deque[Future[Any]] = deque()
        try:
            for number, taken in enumerate(iter(lambda: take(reader), None)):
                coming.append(pool.submit(batch, taken, number * stock.batch_size))
                if len(coming) > self.num_workers:
                    yield coming.popleft().result()
            while coming:
                yield coming.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
            reader.stop()
