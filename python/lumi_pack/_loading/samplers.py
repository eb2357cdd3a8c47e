"""What training loops and frameworks expect to find in a DataLoader."""

import functools
import sys
from collections.abc import Iterator
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from .. import _core

if TYPE_CHECKING:
    from .loader import Loader


class Sampler:
    """The part of a DistributedSampler that training loops use."""

    def __init__(self, loader: "Loader") -> None:
        self.set_epoch = loader.set_epoch
        self._loader = loader

    def __len__(self) -> int:
        """This rank's samples in a whole epoch, padding included."""
        native = self._loader._native_loader
        options = native.settings.options
        rank, world_size, _ = native.find_rank()
        count = options["samples_per_epoch"] or len(self._loader.dataset)
        return len(range(0 if options["pad"] else rank, count, world_size))

    def __reduce__(self) -> tuple[Any, ...]:
        return sampler_for, (self._loader,)


def sampler_for(loader: "Loader") -> Sampler:
    """Lightning's `overfit_batches` takes a loader as it is only if it has a SequentialSampler."""
    if "torch" in sys.modules and loader._native_loader.in_order:
        return _sequential_sampler()(loader)
    return Sampler(loader)


@functools.cache
def _sequential_sampler() -> type[Sampler]:
    import torch.utils.data

    class SequentialSampler(Sampler, torch.utils.data.SequentialSampler):
        __iter__ = None  # type: ignore[assignment]

    return SequentialSampler


class BatchSampler:
    """Lightning tells `batch_sampler.sampler` of each epoch, which a hand-written loop has no cause to do.

    So the Loader learns here that a further pass belongs to the same epoch, beside a longer loader.
    """

    def __init__(self, loader: "Loader") -> None:
        self.sampler = SimpleNamespace(set_epoch=loader._follow_epoch)
        self.batch_size = loader.batch_size
        self.drop_last = loader._native_loader.settings.options["drop_last"]

    def __bool__(self) -> bool:
        """It makes no batches, so code that asks takes it for absent."""
        return False

    def __iter__(self) -> Iterator[Any]:
        raise _core.UsageError(
            "a Loader has no lists of indices for a DataLoader; with Accelerate or the Trainer, "
            "use lumi_pack.huggingface"
        )
