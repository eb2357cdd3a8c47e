"""Pinned memory and the copy to a device. ROCm builds of torch call their GPUs "cuda" too."""

import importlib
import sys
from collections.abc import Iterator
from typing import Any, TypeVar

from .._arrays import is_tensor, leaves_of
from .._core import UsageError
from .._transfer import transferred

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


def should_pin(pin_memory: bool | None, device: Any) -> bool:
    """By default, only once the process uses a GPU: pinning would otherwise open one."""
    if pin_memory is not None and not pin_memory:
        return False
    torch = importlib.import_module("torch") if pin_memory else sys.modules.get("torch")
    if torch is None:
        return False
    cuda: Any = torch.cuda
    wanted = pin_memory or (cuda.is_initialized() if device is None else device.type == "cuda")
    return bool(wanted and cuda.is_available())


def allocate_pinned(size: int) -> Any:
    """A fresh tensor each time. torch caches the memory, and reuses it only after copies from it are done."""
    import torch

    return torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=True)


def pin(tensor: Any) -> Any:
    return tensor.pin_memory()


def sent(tree: Any, pins: bool, device: Any) -> Any:
    """With its tensors pinned if so, and then on their way to `device` if there is one."""

    def send(tensor: Any) -> Any:
        tensor = pin(tensor) if pins and tensor.is_cpu else tensor
        return tensor if device is None else tensor.to(device, non_blocking=device.type == "cuda")

    return transferred(tree, send)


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
        for tensor in filter(is_tensor, leaves_of(tree)):
            tensor.record_stream(consumer)


class SideStreams:
    """The same in every pass: device memory that was freed on one stream is reused only on that one."""

    def __init__(self) -> None:
        self._by_gpu: dict[int | None, SideStream] = {}

    def of(self, device: Any) -> SideStream | None:
        """None unless `device` is a GPU. Plain "cuda" follows `torch.cuda.set_device`."""
        import torch

        if device.type != "cuda":
            return None
        cuda: Any = torch.cuda
        index = cuda.current_device() if device.index is None and cuda.is_available() else device.index
        if index not in self._by_gpu:
            self._by_gpu[index] = SideStream(device)
        return self._by_gpu[index]
