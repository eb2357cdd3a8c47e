"""The steps that are not native, as one worker process runs them on a few samples."""

import io
import os
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import _arrays, _core
from .._dataset import Dataset
from .._translate import division
from .._translate.from_torchvision import Form
from .seeding import Generators
from .shared_memory import Writer


class Picture(NamedTuple):
    """Where one view of a sample lies in its batch's memory file."""

    offset: int
    shape: list[int]
    dtype: str
    objects: dict[str, Any] | None


class Chunk(NamedTuple):
    """Consecutive samples of one batch."""

    first: int
    stack: int | None  # As Writer takes it.
    seeds: list[int]
    pictures: list[list[Picture]]  # For each sample and view.


class Result(NamedTuple):
    """Of one sample, with an item for each view."""

    layouts: list[Any]
    objects: list[Any]
    deferred: list[bool]  # Whether the branch's last conversions are still to do.
    unseeded: bool = False  # Whether the same seed gave two different results.


@dataclass
class Failure:
    slot: int
    kind: type[Exception]
    text: str


class PythonSteps:
    def __init__(
        self,
        divided: division.Division,
        dataset: Dataset,
        use_torch: bool,
        channels_last: bool,
        decoding: dict[str, Any],
    ) -> None:
        self.dataset = dataset
        self.division = divided
        self.decoding = decoding
        self._generators: Generators | None = None
        schema = dataset._schema
        self._branches = divided.branches
        self.use_torch = use_torch
        self._channels_last = channels_last
        self._rests = [division.chain(branch.rest, schema, use_torch) for branch in divided.branches]
        self._tails = [division.chain(branch.tail, schema, use_torch) for branch in divided.branches]
        # Whether the native steps write (H, W, C): Pillow wants that, and a tensor does not.
        self.interleaved = any(branch.form.container == "pillow" for branch in divided.branches)
        self._tensors = use_torch or any(
            type(step).__module__.startswith("torch") for step in divided.python_steps
        )
        options = {**divided.native_options(), **decoding, "channels_last": self.interleaved}
        self._decoder = _core.Decoder(dataset._native, options)
        # Whole batches of full-size pictures would take gigabytes, so then each worker decodes its own.
        self.decodes = not self._decoder.has_fixed_size()

    def __reduce__(self) -> tuple[Any, ...]:
        """A spawned worker needs the pack, but nothing that the user has hung on the Dataset."""
        bare = self.dataset._bare()
        return PythonSteps, (self.division, bare, self.use_torch, self._channels_last, self.decoding)

    def run(self, chunk: Chunk, inputs: list[io.FileIO], output: io.FileIO) -> list[Result] | Failure:
        writer = Writer(output, chunk.stack, self._channels_last)
        results = []
        for slot, (seed, pictures) in enumerate(zip(chunk.seeds, chunk.pictures, strict=True), chunk.first):
            try:
                views, unseeded = self._sample(seed, pictures, inputs)
                images, objects, deferred = zip(*views, strict=True)
                results.append(
                    Result(
                        writer.write(images, slot),
                        _arrays.map_leaves(_portable, list(objects)),
                        list(deferred),
                        unseeded,
                    )
                )
            except _core.Error as error:
                return Failure(slot, type(error), str(error))
            except Exception as error:
                text = f"the transform raised {error!r} in a worker process\n{traceback.format_exc()}"
                return Failure(slot, _core.Error, text)
        return results

    def _sample(self, seed: int, pictures: list[Picture], inputs: list[io.FileIO]) -> tuple[list[Any], bool]:
        """Its views, and whether they depend on more than the seed. A worker's first sample shows that."""
        is_first = self._generators is None
        generators = self._generators = self._generators or Generators(self.division.python_steps)

        def seeded() -> list[Any]:
            generators.seed(seed)
            return list(self._views(pictures, inputs))

        views = seeded()
        if is_first and generators.search():
            views = seeded()
        return views, is_first and _content(seeded()) != _content(views)

    def _views(self, pictures: list[Picture], inputs: list[io.FileIO]) -> Iterator[tuple[Any, Any, bool]]:
        loaded = self._load(pictures, inputs)
        for branch, rest, tail in zip(self._branches, self._rests, self._tails, strict=True):
            objects = loaded[0][1].objects
            label = objects and _arrays.to_output(objects, self.use_torch)
            # No name holds the decoded picture, so that its memory is freed as soon as it can be.
            image, label = rest(self._in_form(*loaded.pop(0), branch.form), label)
            deferred = _arrays.is_plain_picture(image)
            if not deferred:
                image, label = tail(image, label)
            yield image, label, deferred

    def _load(self, pictures: list[Picture], inputs: list[io.FileIO]) -> list[tuple[Any, Picture]]:
        """The memory of each view, and what it holds."""
        loaded = []
        for picture, file in zip(pictures, inputs, strict=True):
            memory = np.empty(_arrays.byte_size(picture.shape, picture.dtype), np.uint8)
            os.preadv(file.fileno(), [memory.data], picture.offset)
            loaded.append((memory, picture))
        if not self.decodes:
            return loaded
        return [(view[0], next(locate(view))) for view in self._decoder.decode(loaded[0][0])]

    def _in_form(self, memory: Any, picture: Picture, form: Form) -> Any:
        tensor = self._tensors and form.container != "pillow"
        if self.interleaved:
            return division.in_form(_arrays.typed(memory, picture.shape, picture.dtype, tensor), form)
        height, width, channels = picture.shape
        planar = _arrays.typed(memory, (channels, height, width), picture.dtype, tensor)
        return division.in_form(planar.swapaxes(0, 1).swapaxes(1, 2), form)


def locate(view: Any) -> Iterator[Picture]:
    """The pictures in one view of a batch from the C++ loader."""
    _, shapes, dtype, objects = view
    offset = 0
    for slot, shape in enumerate(shapes.tolist()):
        yield Picture(offset, shape, dtype, objects[slot] if objects else None)
        offset += _arrays.byte_size(shape, dtype)


def _content(views: list[Any]) -> Any:
    def as_bytes(leaf: Any) -> Any:
        array = np.asarray(leaf.detach().double() if _arrays.is_tensor(leaf) else leaf)
        return None if array.dtype.hasobject else array.tobytes()

    return _arrays.map_leaves(as_bytes, [view[:2] for view in views])


class _PortableTensor:
    """Arrives as the tensor. torch's own pickle would send it through /dev/shm."""

    def __init__(self, tensor: Any) -> None:
        self._array = tensor.detach().numpy()

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrays.to_tensor, (self._array,)


def _portable(leaf: Any) -> Any:
    return _PortableTensor(leaf) if _arrays.is_tensor(leaf) else leaf
