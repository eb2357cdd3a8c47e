"""What a Loader yields."""

from typing import Any, NamedTuple

from ._arrays import is_tensor, map_leaves


class _Pair(NamedTuple):
    images: Any
    labels: Any


class Batch(_Pair):
    """A pair of images and labels, with `ids`, `names` and `padding`. It belongs to whoever holds it."""

    ids: Any  # In the dataset, not in the subset. They stay in host memory.
    padding: int  # How many samples at the end are repeats that make the ranks equally long.
    names: list[str]  # The samples' paths in the source.

    def to(self, device: Any, non_blocking: bool | None = None) -> "Batch":
        """A Batch with its tensors on `device`. By default a copy to a GPU does not block."""
        import torch

        if non_blocking is None:
            non_blocking = torch.device(device).type == "cuda"
        moved = Batch(
            *map_leaves(
                lambda leaf: leaf.to(device, non_blocking=non_blocking) if is_tensor(leaf) else leaf, self
            )
        )
        vars(moved).update(vars(self))
        return moved

    def __getattr__(self, name: str) -> Any:
        # A default would be a wrong answer: with a padding of 0, an evaluation would count repeats.
        if name in ("ids", "names", "padding"):
            raise AttributeError(
                f"this Batch was rebuilt from its images and labels, which loses .{name}; "
                "read it before that, or move the batch with batch.to(device)"
            )
        raise AttributeError(f"'Batch' object has no attribute {name!r}")


def make_batch(images: Any, labels: Any, ids: Any, padding: int, names: list[str]) -> Batch:
    batch = Batch(images, labels)
    batch.ids, batch.padding, batch.names = ids, padding, names
    return batch
