"""Pinned memory and the copy to a device. ROCm builds of torch call their GPUs "cuda" too."""

from collections.abc import Iterator
from typing import Any, TypeVar

from .._arrays import is_tensor, map_leaves
from .._core import UsageError

Item = TypeVar("Item")


def find_device(device: Any) -> Any:
    """A torch.device, or None for host memory."""
    if device is None:
        return None
    import torch

    try:
        found = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    except (RuntimeError, TypeError) as error:
        raise UsageError(f"device={device!r}: {error}") from None
    if found.type == "cuda" and not torch.cuda.is_available():
        raise UsageError(f"device={device!r}, but torch {torch.__version__} finds no GPU")
    return None if found.type == "cpu" else found


def index_of(device: Any) -> int | None:
    """Which GPU `device` is now. Plain "cuda" follows `torch.cuda.set_device`."""
    import torch

    cuda: Any = torch.cuda
    index: int | None = device.index
    return int(cuda.current_device()) if index is None and cuda.is_available() else index


def should_pin(pin_memory: bool | None, device: Any) -> bool:
    """By default, only once the process uses a GPU: pinning would otherwise open one."""
    if pin_memory is not None and not pin_memory:
        return False
    import torch

    cuda: Any = torch.cuda
    wanted = pin_memory or (cuda.is_initialized() if device is None else device.type == "cuda")
    return bool(wanted and cuda.is_available())


def allocate_pinned(size: int) -> Any:
    """A fresh tensor each time. torch caches the memory, and reuses it only after copies from it are done."""
    import torch

    return torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=True)


def pinned(tree: Any) -> Any:
    return map_leaves(lambda leaf: leaf.pin_memory() if is_tensor(leaf) else leaf, tree)


def one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Makes each item before it yields the one before. An error still comes in its own turn."""
    held: list[Item] = []
    try:
        for item in items:
            held.append(item)
            if len(held) > 1:
                yield held.pop(0)
    except Exception:
        yield from held
        raise
    yield from held


class SideStream:
    """Work for a GPU that overlaps with the consumer's."""

    def __init__(self, device: Any) -> None:
        import torch

        self._cuda: Any = torch.cuda
        self._stream = self._cuda.Stream(device)

    def enter(self) -> Any:
        """A context in which work goes to this stream."""
        return self._cuda.stream(self._stream)

    def mark(self) -> Any:
        """An event that follows all the work so far."""
        return self._stream.record_event()

    def hand_over(self, tree: Any, event: Any) -> None:
        """Makes the consumer's stream wait for `event`, and keeps the memory from reuse while it reads."""
        consumer = self._cuda.current_stream(self._stream.device)
        consumer.wait_event(event)
        map_leaves(lambda leaf: is_tensor(leaf) and leaf.record_stream(consumer), tree)
