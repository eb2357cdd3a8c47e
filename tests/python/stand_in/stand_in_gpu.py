"""The CPU in the part of GPU 0, with the habits that make a real one hard to feed.

A tensor is "on the GPU" or "pinned" if its storage carries that mark. The habits are at their worst:

- New memory is full of garbage.
- A side stream is late: it does nothing until somebody waits for it. Only then is pinned memory read.
- The default stream is punctual, until `torch.cuda._sleep` makes it late too.
- Memory of one stream that a late one reads has been reused by then, unless `record_stream` was called.
- Dividing by a plain number multiplies by its reciprocal.
- Tensors of the host and of the GPU do not mix, and NumPy cannot read the latter.

These rules hold inside `torch.cuda.stream` and `OnGpu`. Elsewhere, as in a model, the tensors are the CPU's.
`torch.cuda.is_available` stays as it is, so only lumi-pack believes in this GPU.
"""

import collections
import contextlib
import os
import threading
import weakref

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE = torch.device("cuda", 0)
GARBAGE = 0xA5

_READS = {"cpu", "item", "tolist", "__bool__", "__float__", "__int__"}
_IN_PLACE = {"__iadd__", "__isub__", "__imul__", "__idiv__", "__itruediv__", "__setitem__"}
_DIVISIONS = {"div": "mul", "__truediv__": "mul", "div_": "mul_", "__idiv__": "mul_", "__itruediv__": "mul_"}

_streams = weakref.WeakSet()


class Event:
    def __init__(self, stream, jobs):
        self._stream, self._jobs = stream, jobs

    def synchronize(self):
        self._stream.run(self._jobs)


class Stream:
    def __init__(self, device=None):
        self.device, self.is_late = DEVICE, True
        self._waiting, self._done = collections.deque(), 0
        _streams.add(self)

    def add(self, job):
        if self.is_late:
            self._waiting.append(job)
        else:
            job()

    def run(self, jobs):
        with torch._C.DisableTorchFunction():
            while self._done < jobs:
                self._done += 1
                self._waiting.popleft()()

    def record_event(self):
        return Event(self, self._done + len(self._waiting))

    def wait_event(self, event):
        self.add(event.synchronize)
        if log := os.environ.get("STAND_IN_LOG"):  # For a test to see that another process came this way.
            with open(log, "a") as file:
                print("batch", file=file)

    def query(self):
        return not self._waiting

    def synchronize(self):
        self.record_event().synchronize()
        self.is_late = self is not _DEFAULT


_DEFAULT = Stream()
_DEFAULT.is_late = False


class _Thread(threading.local):
    stream = _DEFAULT
    is_watched = False


_thread = _Thread()


def _marks(tensor):
    with torch._C.DisableTorchFunction():
        return vars(tensor.untyped_storage()) if tensor.layout == torch.strided else {}


def _is_on_gpu(tensor):
    return "streams" in _marks(tensor)


def _tensors(*trees):
    return [leaf for leaf in tree_leaves(trees) if isinstance(leaf, torch.Tensor)]


def _is_gpu(place):
    return isinstance(place, str | torch.device) and torch.device(place).type == "cuda"


def _spoiled(tensor, **marks):
    tensor.untyped_storage().fill_(GARBAGE)
    _marks(tensor).update(marks)
    return tensor


def _to_gpu(source, non_blocking):
    stream = _thread.stream
    result = _spoiled(source.clone(), streams=[stream])
    if not source.is_pinned():  # The driver copies it at once, to a buffer of its own.
        source = source.clone()
    stream.add(lambda: result.copy_(source))
    if not non_blocking:
        stream.synchronize()
    return result


def _kernel(function, arguments, options):
    """Gives the results at once, and their values when the stream gets that far."""
    stream, inputs, name = _thread.stream, _tensors(arguments, options), function.__name__
    if name != "__getitem__" and any(tensor.ndim and not _is_on_gpu(tensor) for tensor in inputs):
        raise RuntimeError(f"{name}: expected all tensors to be on the same device")
    if name in _IN_PLACE or (name.endswith("_") and not name.endswith("__")):
        result, fresh = arguments[0], []
    else:
        result = function(*arguments, **options)
        fresh = _tensors(result)
        if all(map(_is_on_gpu, fresh)):  # Views, or facts such as a shape.
            return result
    for tensor in fresh:
        _spoiled(tensor, streams=[stream])
    is_late = stream.is_late

    def job():
        for tensor in inputs:
            if is_late and stream not in _marks(tensor).get("streams", [stream]):
                _spoiled(tensor)
        values = _tensors(function(*arguments, **options))
        for tensor, value in zip(fresh, values, strict=False):
            tensor.copy_(value)

    stream.add(job)
    return result


class OnGpu(TorchFunctionMode):
    """Sees each call of torch that this thread makes."""

    def __enter__(self):
        _thread.is_watched = True
        return super().__enter__()

    def __exit__(self, *error):
        _thread.is_watched = False
        return super().__exit__(*error)

    def __torch_function__(self, function, types, arguments=(), options=None):
        options, name = options or {}, function.__name__
        if options.get("pin_memory"):
            return _spoiled(function(*arguments, **options | {"pin_memory": False}), pinned=True)
        if name == "to" and len(arguments) > 1 and _is_gpu(arguments[1]):
            tensor = arguments[0]
            return tensor if _is_on_gpu(tensor) else _to_gpu(tensor, options.get("non_blocking"))
        if _is_gpu(options.get("device")):
            return _to_gpu(function(*arguments, **options | {"device": "cpu"}), non_blocking=True)
        if not any(map(_is_on_gpu, _tensors(arguments, options))):
            return function(*arguments, **options)
        if name == "__get__":
            answers = {"device": DEVICE, "is_cuda": True, "is_cpu": False}
            return answers.get(function.__self__.__name__, function(*arguments))
        if name in ("numpy", "__array__"):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if name in _READS:
            _thread.stream.synchronize()
            return function(arguments[0].clone())
        if name in _DIVISIONS and isinstance(arguments[1], int | float):
            function, arguments = getattr(torch.Tensor, _DIVISIONS[name]), (arguments[0], 1 / arguments[1])
        return _kernel(function, arguments, options)


def _watched():
    return contextlib.nullcontext() if _thread.is_watched else OnGpu()


@contextlib.contextmanager
def _use_stream(stream):
    before, _thread.stream = _thread.stream, stream
    try:
        with _watched():
            yield
    finally:
        _thread.stream = before


def _sleep(cycles):
    _thread.stream.is_late = True
    _thread.stream.add(lambda: None)


def _synchronize(device=None):
    for stream in list(_streams):
        stream.synchronize()


def _pin(tensor):
    if tensor.is_pinned():
        return tensor
    result = tensor.clone()
    _marks(result)["pinned"] = True
    return result


def _record_stream(tensor, stream):
    if not _is_on_gpu(tensor):
        raise NotImplementedError("record_stream is for tensors on a GPU")
    _marks(tensor)["streams"].append(stream)


def install(assign=setattr):
    """Makes `device="cuda"` work for a Loader. `assign` may be that of a MonkeyPatch, which can undo it."""
    from lumi_pack._loading import gpu

    find_device, allocate_pinned = gpu.find_device, gpu.allocate_pinned

    def allocate(size):
        with _watched():
            return allocate_pinned(size)

    assign(gpu, "find_device", lambda device: DEVICE if device in ("cuda", DEVICE) else find_device(device))
    assign(gpu, "should_pin", lambda asked, device: device == DEVICE if asked is None else bool(asked))
    assign(gpu, "allocate_pinned", allocate)
    assign(torch.cuda, "Stream", Stream)
    assign(torch.cuda, "stream", _use_stream)
    assign(torch.cuda, "current_stream", lambda device=None: _thread.stream)
    assign(torch.cuda, "synchronize", _synchronize)
    assign(torch.cuda, "_sleep", _sleep)
    assign(torch.Tensor, "pin_memory", _pin)
    assign(torch.Tensor, "is_pinned", lambda tensor: "pinned" in _marks(tensor))
    assign(torch.Tensor, "record_stream", _record_stream)
