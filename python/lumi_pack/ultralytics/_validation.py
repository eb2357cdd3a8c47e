"""The validator's loader: pictures are read ahead in blocks and decoded, and Ultralytics does the rest."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from torch.utils.data import DistributedSampler

from .. import Loader, Subset
from ._datasets import Packed, PackedClasses
from ._packs import decoded
from ._training import NO_WORKERS, pinned, threads_for, wants_pinning

_BATCHES_AHEAD = 2


def _in_order(sampler: Any, count: int) -> Any:
    """Ultralytics shuffles the pictures that a classifier is validated on, which only scatters the reads."""
    if type(sampler) is not DistributedSampler or count < sampler.num_replicas:
        return sampler
    return range(*(count * rank // sampler.num_replicas for rank in (sampler.rank, sampler.rank + 1)))


class ValLoader:
    """Gives the batches of Ultralytics' loader, and has its attributes.

    `given` has the arguments for that loader, and `stock(**changes)` makes it.
    """

    def __init__(self, dataset: Packed, stock: Callable[..., Any], given: dict[str, Any]) -> None:
        sampler = _in_order(given.get("sampler"), len(dataset.ids()))
        self._stock = stock(**NO_WORKERS, shuffle=False, sampler=sampler)
        self.num_workers = threads_for(given.get("num_workers", 0))

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_stock"), name)

    def __len__(self) -> int:
        return len(self._stock)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        pin = wants_pinning(self._stock.pin_memory)
        for batch in self._batches():
            yield pinned(batch) if pin else batch

    def _batches(self) -> Iterator[dict[str, Any]]:
        stock, dataset = self._stock, self._stock.dataset
        indices, ids = list(stock.sampler), dataset.ids()
        pictures = zip(indices, self._pictures([ids[index] for index in indices]), strict=True)

        def sample(item: tuple[int, tuple[Any, Any]]) -> Any:
            index, (rgb, label) = item
            with decoded(ids[index], rgb, label):
                return dataset[index]

        def next_batch() -> Any:
            return stock.collate_fn(list(pool.map(sample, itertools.islice(pictures, stock.batch_size))))

        pool, gatherer = ThreadPoolExecutor(self.num_workers), ThreadPoolExecutor(1)
        coming: deque[Future[Any]] = deque()
        try:
            for _ in range(len(stock)):
                coming.append(gatherer.submit(next_batch))
                if len(coming) > _BATCHES_AHEAD:
                    yield coming.popleft().result()
            while coming:
                yield coming.popleft().result()
        finally:
            gatherer.shutdown(cancel_futures=True)
            pool.shutdown()

    def _pictures(self, ids: list[int]) -> Iterator[tuple[Any, Any]]:
        """Each with its label. They have their full size, so only a few for each thread are held."""
        dataset = self._stock.dataset
        loader = Loader(
            Subset(dataset.packed, ids),
            self.num_workers,
            transform=PackedClasses.upright if isinstance(dataset, PackedClasses) else None,
            shuffle=False,
            seed=0,
            pad=False,
            rank=0,
            world_size=1,
            threads=self.num_workers,
            prefetch_batches=2,
            output="numpy",
            ragged=True,
            channels_last=True,
        )
        for images, labels in loader:
            yield from zip(images, labels, strict=True)
