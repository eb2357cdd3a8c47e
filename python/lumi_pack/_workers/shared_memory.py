"""Carries batches between the loader and its worker processes in memory files, which have no name to leak."""

import ctypes
import io
import os
from numbers import Number
from typing import Any

import numpy as np
import PIL.Image

from .. import _arrays, _core

MASK_MARK = "lumi_pack.mask"  # In the `info` of a Pillow image, which its crops and copies inherit.
_ALIGNMENT = 64
_MFD_CLOEXEC = 1
_LIBC = ctypes.CDLL(None, use_errno=True)


def memory_file() -> io.FileIO:
    # Not `os.memfd_create`, which conda's builds of Python lack.
    descriptor = _LIBC.memfd_create(b"lumi-pack", _MFD_CLOEXEC)
    if descriptor < 0:
        raise _core.IoError(f"cannot make shared memory for a batch: {os.strerror(ctypes.get_errno())}")
    return io.FileIO(descriptor, "r+")


class SharedMemory:
    """What the C++ loader decodes into, for workers to read."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.file = memory_file()
        self.file.truncate(size)
        self._bytes = _core.map_file(self.file.fileno(), size, False)

    def data_ptr(self) -> int:
        return self._bytes.ctypes.data

    def __del__(self) -> None:
        if hasattr(self, "file"):
            self.file.close()


class SharedPool:
    """Reuses memory that workers have finished reading, since new pages must be faulted in and zeroed."""

    def __init__(self) -> None:
        self.idle: list[SharedMemory] = []

    def take(self, size: int) -> SharedMemory:
        for memory in self.idle:
            if memory.size >= size:
                self.idle.remove(memory)
                return memory
        del self.idle[:1]
        return SharedMemory(size + size // 4)  # Ragged batches vary, and untouched pages are free.


class Stored:
    """One array of a sample's result. Unless the batch is ragged, `offset` is that of the whole stack."""

    def __init__(self, offset: int, shape: tuple[int, ...], dtype: str, interleaved: bool) -> None:
        self.offset, self.shape, self.dtype = offset, shape, dtype
        self.interleaved = interleaved  # Whether it is a picture that lies as (H, W, C) for `channels_last`.

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stored) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


class Kept:
    """A part of a result that is no array. A stack of them is a list, or of numbers an array."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Kept)

    def __repr__(self) -> str:
        return type(self.value).__name__


class Writer:
    """Stores results so that the loader can map them as a batch, with no copy.

    Workers fill one file without talking: equal results give equal layouts, and the loader checks that.
    """

    def __init__(self, file: io.FileIO, stack: int | None, channels_last: bool, texts: bool) -> None:
        """`stack` is the batch's size, or None to store each array after the last. `texts` allows those."""
        self._texts = texts
        self._file = file
        self._stack = stack
        self._channels_last = channels_last
        self._end = 0

    def write(self, result: Any, slot: int) -> Any:
        """Returns `result` with a Stored in place of each picture, array or number."""
        if self._stack is not None:
            self._end = 0
        return _arrays.map_leaves(lambda leaf: self._write(leaf, slot), result, plain_tuple=list)

    def _write(self, leaf: Any, slot: int) -> Stored | Kept:
        if self._texts and isinstance(leaf, str | bytes | int | float | None):
            return Kept(leaf)
        array, dtype, planar = _as_array(leaf)
        interleaved = planar and self._channels_last
        array = np.asarray(array.transpose(1, 2, 0) if interleaved else array, order="C")
        stored = Stored(self._end, array.shape, dtype, interleaved)
        offset = self._end + (slot * array.nbytes if self._stack else 0)
        left = memoryview(array.reshape(-1).view(np.uint8))
        while left:
            left = left[os.pwrite(self._file.fileno(), left, offset + array.nbytes - len(left)) :]
        self._end += -(-array.nbytes * (self._stack or 1) // _ALIGNMENT) * _ALIGNMENT
        return stored


def _as_array(leaf: Any) -> tuple[Any, str, bool]:
    """The values, their dtype, and whether they are a picture of shape (C, H, W)."""
    if isinstance(leaf, PIL.Image.Image):
        if MASK_MARK in leaf.info and leaf.mode in ("L", "P", "I"):
            return np.asarray(leaf, np.int64), "int64", False
        array = _arrays.to_interleaved(leaf).transpose(2, 0, 1)
        return array, array.dtype.name, True
    if _arrays.is_tensor(leaf):
        import torch

        dtype = _arrays.dtype_name(leaf.dtype)
        values = leaf.detach().view(torch.int16) if dtype == "bfloat16" else leaf.detach()
        return values.numpy(), dtype, leaf.ndim == 3
    if (
        isinstance(leaf, np.ndarray | np.generic | Number)
        and (array := np.asarray(leaf)).dtype.kind in "biufc"
    ):
        return array, array.dtype.name, isinstance(leaf, _arrays.Planar) and leaf.ndim == 3
    raise _core.UsageError(
        f"a batch is made of pictures, tensors, arrays and numbers, not of {type(leaf).__name__}"
    )


def read(file: io.FileIO, layouts: list[Any], stack: int | None, use_torch: bool) -> list[Any]:
    """Maps what a Writer stored. The equal layouts of a stack give one batch."""
    memory = _core.map_file(file.fileno(), os.fstat(file.fileno()).st_size, True)

    def kept_in(layout: Any) -> list[Any]:
        return [leaf.value for leaf in _arrays.leaves_of(layout) if isinstance(leaf, Kept)]

    kept = zip(*map(kept_in, layouts if stack and kept_in(layouts[0]) else []), strict=True)

    def load(stored: Stored | Kept) -> Any:
        if isinstance(stored, Kept):
            given = list(next(kept)) if stack else stored.value
            are_numbers = all(isinstance(each, int | float) for each in (given if stack else [given]))
            return _arrays.to_output(np.array(given), use_torch) if are_numbers else given
        shape = (stack, *stored.shape) if stack else stored.shape
        values = _arrays.typed(memory[stored.offset :], shape, stored.dtype, use_torch)
        return values.movedim(-1, -3) if stored.interleaved and use_torch else values

    return [_arrays.map_leaves(load, layout) for layout in layouts[: 1 if stack else None]]
