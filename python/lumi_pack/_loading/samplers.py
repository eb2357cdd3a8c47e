"""What training loops and frameworks expect to find in a DataLoader's `sampler` and `batch_sampler`."""

import functools
import sys
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .._core import UsageError


class Sampler:
    """The part of a DistributedSampler that training loops use."""

    __slots__ = ("_count_samples", "_given", "set_epoch")

    def __init__(
        self, set_epoch: Callable[[int], None], count_samples: Callable[[], int], given: Any
    ) -> None:
        self._given = given
        self.set_epoch = set_epoch
        self._count_samples = count_samples

    def __getattr__(self, name: str) -> Any:
        """The other members are those of the user's own sampler, if there is one."""
        if name.startswith("_") or self._given is None:
            raise AttributeError(f"a Loader's sampler has no attribute {name!r}")
        return getattr(self._given, name)

    def __len__(self) -> int:
        """This rank's samples in a whole epoch, padding included."""
        return self._count_samples()


def sampler_for(set_epoch: Callable[[int], None], count_samples: Callable[[], int], given: Any) -> Sampler:
    """Lightning's `overfit_batches` wants the same batches in each epoch, and so gets epoch 0 every time.

    It tells a loader of this only by demanding a SequentialSampler, so we ask its Trainer.
    """
    if _lightning_overfits():
        return _sequential_sampler()(lambda _: set_epoch(0), count_samples, given)
    return Sampler(set_epoch, count_samples, given)


def _lightning_overfits() -> bool:
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_globals.get("__name__", "").startswith(
            ("lightning.pytorch.loops", "pytorch_lightning.loops")
        ):
            trainer = getattr(frame.f_locals.get("self"), "trainer", None)
            return bool(getattr(trainer, "overfit_batches", 0))
    return False


@functools.cache
def _sequential_sampler() -> type[Sampler]:
    import torch.utils.data

    class SequentialSampler(Sampler, torch.utils.data.SequentialSampler):
        __iter__ = None  # type: ignore[assignment]

    return SequentialSampler


@dataclass(frozen=True)
class BatchSampler:
    """Lightning reads this of whatever has a sampler."""

    batch_size: int
    drop_last: bool

    def __bool__(self) -> bool:
        """It makes no batches, so code that asks takes it for absent."""
        return False

    def __iter__(self) -> Iterator[Any]:
        raise UsageError(
            "a Loader has no lists of indices for a DataLoader; with Accelerate or the Trainer, "
            "use lumi_pack.huggingface"
        )
