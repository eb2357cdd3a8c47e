"""The trainer's `train_loader`."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils.data import DistributedSampler

from .. import Loader, Subset, _core
from ._datasets import Packed, PackedClasses
from ._recipe import NotNativeError, tell
from ._targets import detection_batch

NO_WORKERS = {"num_workers": 0, "prefetch_factor": None, "persistent_workers": False}


def wants_pinning(asked: object) -> bool:
    """Only once the process uses a GPU: pinning would otherwise open one."""
    cuda: Any = torch.cuda
    return bool(asked and cuda.is_initialized())


def pinned(batch: dict[str, Any]) -> dict[str, Any]:
    return {key: value.pin_memory() if torch.is_tensor(value) else value for key, value in batch.items()}


def threads_for(workers: int) -> int:
    return max(1, min(workers, _core.default_threads()))


def tell_fallback(dataset: Packed, cause: object) -> None:
    dataset.fell_back = True
    tell(f"{cause}, so training uses Ultralytics' own loader, which is slower and reads single pictures")


def _order(given: dict[str, Any]) -> dict[str, Any]:
    """The options of a Loader that does what a DataLoader's sampler would."""
    sampler = given.get("sampler")
    if given.get("batch_sampler") is not None:
        raise NotNativeError("a batch_sampler is not native")
    if sampler is None:  # Without DDP there is one rank, even if a launcher has started several processes.
        return {"shuffle": bool(given.get("shuffle")), "rank": 0, "world_size": 1}
    if type(sampler) is not DistributedSampler:
        raise NotNativeError(f"the sampler {type(sampler).__name__} is not native")
    return {"shuffle": sampler.shuffle, "rank": sampler.rank, "world_size": sampler.num_replicas}


class TrainLoader:
    """Each epoch follows the dataset as it is then. Once that is not native, Ultralytics' loader steps in.

    `given` has the arguments for that loader, and `stock(**changes)` makes it. The constructor raises
    NotNativeError if the dataset is not native to begin with.
    """

    def __init__(self, dataset: Packed, stock: Callable[..., Any], given: dict[str, Any]) -> None:
        if given.get("collate_fn") is not getattr(dataset, "collate_fn", None):
            raise NotNativeError("the loader's collate_fn is not native")
        self.dataset = dataset
        self.batch_size = given.get("batch_size", 1)
        self.drop_last = bool(given.get("drop_last"))
        self.num_workers = threads_for(given.get("num_workers", 0))
        self._options: dict[str, Any] = {
            **_order(given),
            "seed": dataset.settings.seed,
            "pad": True,
            "drop_last": self.drop_last,
            "threads": self.num_workers,
            "pin_memory": None if given.get("pin_memory") else False,
            "dct_scaling": not isinstance(dataset, PackedClasses),
        }
        self._make_stock = stock
        self._stock: Any = None
        self._epoch = 0
        self._made_for: object = None
        self._follow_dataset()
        self._idle = stock(**NO_WORKERS)

    def __getattr__(self, name: str) -> Any:
        """Whatever else a trainer or a callback asks of a DataLoader."""
        return getattr(object.__getattribute__(self, "_idle"), name)

    @property
    def sampler(self) -> "Sampler":
        return Sampler(self)

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def reset(self) -> None:
        """A native pass has read nothing ahead, so only Ultralytics' workers need to start anew."""
        if self._stock is not None:
            self._stock.reset()

    def close(self) -> None:
        if hasattr(self._stock, "close"):
            self._stock.close()

    def __len__(self) -> int:
        return len(self._loader)

    # A generator, since the trainer calls `iter` before it closes the mosaic.
    def __iter__(self) -> Iterator[dict[str, Any]]:
        epoch, self._epoch = self._epoch, self._epoch + 1
        if self._stock is None:
            try:
                self._follow_dataset()
            except NotNativeError as cause:
                tell_fallback(self.dataset, cause)
                self._stock = self._make_stock()
        if self._stock is not None:
            if hasattr(self._stock.sampler, "set_epoch"):
                self._stock.sampler.set_epoch(epoch)
            yield from self._stock
            return
        recipe, dataset = self._recipe, self.dataset
        self._loader.set_epoch(epoch)
        classes = dict(dataset.samples) if isinstance(dataset, PackedClasses) else {}
        for batch in self._loader:
            if isinstance(dataset, PackedClasses):
                result = {
                    "img": batch.images,
                    "cls": torch.tensor([classes[id] for id in batch.ids.tolist()]),
                }
            else:
                result = detection_batch(batch, dataset, recipe, epoch)
            yield pinned(result) if batch.images.is_pinned() else result

    def _follow_dataset(self) -> None:
        self._recipe = self.dataset.recipe()
        steps, ids = self._recipe.steps, self.dataset.ids()
        if (steps, ids) != self._made_for:  # A Loader that stays keeps its memory.
            self._loader = Loader(
                Subset(self.dataset.packed, ids), self.batch_size, transform=steps, **self._options
            )
            self._made_for = steps, ids


class Sampler:
    def __init__(self, loader: TrainLoader) -> None:
        self.set_epoch = loader.set_epoch
        self._length = len(loader._idle.sampler)

    def __len__(self) -> int:
        return self._length
