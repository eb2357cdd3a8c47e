"""The trainer's `train_loader`."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from .. import _core
from .._batch import Batch
from .._loading import gpu
from .._loading.loader import Loader
from .._subset import Subset
from ._datasets import PackedClasses, PackedObjects
from ._recipe import NotNativeError, Recipe, tell
from ._targets import targets


def threads_for(workers: int) -> int:
    return max(1, min(workers, _core.default_threads()))


def tell_fallback(dataset: PackedObjects | PackedClasses, cause: object) -> None:
    dataset.fell_back = True
    tell(f"{cause}, so training uses Ultralytics' own loader, which is slower and reads single pictures")


class TrainLoader:
    """Each epoch follows the dataset as it is by then. Once that is not native, `stock()` takes over.

    The constructor raises NotNativeError if it is not native to begin with.
    """

    def __init__(
        self,
        dataset: PackedObjects | PackedClasses,
        stock: Callable[[], Any],
        *,
        batch: int,
        workers: int,
        shuffle: bool,
        rank: int,
        drop_last: bool,
        pin_memory: bool,
        **_device: Any,
    ) -> None:
        self.dataset = dataset
        self.batch_size = min(batch, len(dataset))
        self.drop_last = bool(drop_last)
        self.num_workers = threads_for(workers)
        self._options: dict[str, Any] = {
            "shuffle": bool(shuffle),
            "seed": dataset.settings.seed,
            "drop_last": self.drop_last,
            "threads": self.num_workers,
            "pin_memory": None if pin_memory else False,
            # Without DDP there is one rank, even if a launcher has started several such processes.
            "world_size": 1 if rank == -1 else None,
            "dct_scaling": isinstance(dataset, PackedObjects),
        }
        self._make_stock = stock
        self._stock: Any = None
        self._epoch = 0
        self._made_for: object = None
        self._follow_dataset()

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
                result = _detection_batch(batch, dataset, recipe, epoch)
            yield gpu.pinned(result) if batch.images.is_pinned() else result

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
        self._length = len(loader._loader.sampler)

    def __len__(self) -> int:
        return self._length


def _detection_batch(batch: Batch, dataset: PackedObjects, recipe: Recipe, epoch: int) -> dict[str, Any]:
    images, ids = batch.images, batch.ids.tolist()
    if recipe.format.bgr:
        for image, id in zip(images, ids, strict=True):
            if np.random.default_rng([dataset.settings.seed, epoch, id]).random() < recipe.format.bgr:
                image.copy_(image.flip(0))
    own = [dataset.labels[dataset.index_of[id]] for id in ids]
    return {
        "img": images,
        **targets(batch.labels, dataset, recipe),
        "im_file": tuple(label["im_file"] for label in own),
        "ori_shape": tuple(label["shape"] for label in own),
        "resized_shape": (tuple(images.shape[2:]),) * len(ids),
    }
