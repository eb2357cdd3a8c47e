"""What a Loader yields."""

import sys
from typing import Any, NamedTuple

from ._placement import Placed
from ._transfer import transferred

# These take a named tuple apart, change its tensors, and call its class with the results.
_REBUILDERS = ("accelerate", "lightning_utilities", "torch")


class _Pair(NamedTuple):
    images: Any
    labels: Any


class Batch(_Pair, Placed):
    """A pair of images and labels, and what is known of them. It is yours to keep, and is never reused.

    `to`, DDP and Lightning keep the further attributes. A pair that you rebuild yourself loses them.

    Attributes:
        images (Any): Photos are (N, C, H, W), as uint8 or as floats after a step such as `ToTensor`.
        labels (Any): Their form depends on the kind of label.
        ids: The samples' ids in the Dataset, not in a Subset. They stay in host memory.
        padding: How many samples at the end are repeats that make the ranks equally long.
        names: The samples' paths in the source.
    """

    ids: Any
    padding: int

    def __new__(cls, images: Any, labels: Any) -> "Batch":
        """DDP and Lightning pass only the pair, so the rest comes from the Batch that the caller holds."""
        batch = tuple.__new__(cls, (images, labels))
        caller = sys._getframe(1)
        if caller.f_globals.get("__name__", "").partition(".")[0] in _REBUILDERS:
            held = {id(value): value for value in caller.f_locals.values() if type(value) is Batch}
            old = held.popitem()[1] if len(held) == 1 else None
            # DataParallel makes a Batch of each part of one.
            if old is not None and _rows(old.images) == _rows(images):
                vars(batch).update(vars(old))
        return batch

    def to(self, device: Any, non_blocking: bool | None = None) -> "Batch":
        """A Batch with its tensors on `device`. By default a copy to a GPU does not block."""
        import torch

        if non_blocking is None:
            non_blocking = torch.device(device).type == "cuda"
        pair = transferred(list(self), lambda tensor: tensor.to(device, non_blocking=non_blocking))
        return make_batch(*pair, **vars(self))

    def __getattr__(self, name: str) -> Any:
        name = "geometry" if name == "_placement" else name
        # A default would be a wrong answer: with a padding of 0, an evaluation would count repeats.
        if name in ("ids", "names", "padding", "sizes", "original_sizes", "geometry"):
            raise AttributeError(
                f"this Batch was rebuilt from its images and labels, which loses .{name}; "
                "read it before that, or move the batch with batch.to(device)"
            )
        raise AttributeError(f"'Batch' object has no attribute {name!r}")


def make_batch(images: Any, labels: Any, **attributes: Any) -> Batch:
    batch = tuple.__new__(Batch, (images, labels))
    vars(batch).update(attributes)
    return batch


def _rows(images: Any) -> Any:
    return images.shape[:1] if hasattr(images, "shape") else None
