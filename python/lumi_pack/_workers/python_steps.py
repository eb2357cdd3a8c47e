"""The steps that are not native, as one worker process runs them on a few samples."""

import io
import os
import random
import sys
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import _arrays, _core
from .._translate import division
from .._translate.from_torchvision import Form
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


@dataclass
class Failure:
    slot: int
    kind: type[Exception]
    text: str


class PythonSteps:
    def __init__(
        self, divided: division.Division, schema: _core.Schema, use_torch: bool, channels_last: bool
    ) -> None:
        self._branches = divided.branches
        self._use_torch = use_torch
        self._channels_last = channels_last
        self._rests = [division.chain(branch.rest, schema, use_torch) for branch in divided.branches]
        self._tails = [division.chain(branch.tail, schema, use_torch) for branch in divided.branches]
        # Whether the native steps write (H, W, C): Pillow wants that, and a tensor does not.
        self.interleaved = any(branch.form.container == "pillow" for branch in divided.branches)
        self._tensors = use_torch or any(
            type(step).__module__.startswith("torch") for step in divided.python_steps
        )

    def run(self, chunk: Chunk, inputs: list[io.FileIO], output: io.FileIO) -> list[Result] | Failure:
        writer = Writer(output, chunk.stack, self._channels_last)
        results = []
        for slot, (seed, pictures) in enumerate(zip(chunk.seeds, chunk.pictures, strict=True), chunk.first):
            try:
                _seed_everything(seed)
                images, objects, deferred = zip(*self._views(pictures, inputs), strict=True)
                results.append(Result(writer.write(images, slot), list(objects), list(deferred)))
            except _core.Error as error:
                return Failure(slot, type(error), str(error))
            except Exception as error:
                text = f"the transform raised {error!r} in a worker process\n{traceback.format_exc()}"
                return Failure(slot, _core.Error, text)
        return results

    def _views(self, pictures: list[Picture], inputs: list[io.FileIO]) -> Iterator[tuple[Any, Any, bool]]:
        views = zip(self._branches, self._rests, self._tails, pictures, inputs, strict=True)
        for branch, rest, tail, picture, file in views:
            label = picture.objects and _arrays.to_output(picture.objects, self._use_torch)
            image, label = rest(self._load(picture, file, branch.form), label)
            deferred = _arrays.is_plain_picture(image)
            if not deferred:
                image, label = tail(image, label)
            # torch would send a tensor through /dev/shm.
            yield image, _arrays.map_leaves(_plain, label), deferred

    def _load(self, picture: Picture, file: io.FileIO, form: Form) -> Any:
        memory = np.empty(_arrays.byte_size(picture.shape, picture.dtype), np.uint8)
        os.preadv(file.fileno(), [memory.data], picture.offset)
        tensor = self._tensors and form.container != "pillow"
        if self.interleaved:
            return division.in_form(_arrays.typed(memory, picture.shape, picture.dtype, tensor), form)
        height, width, channels = picture.shape
        planar = _arrays.typed(memory, (channels, height, width), picture.dtype, tensor)
        return division.in_form(planar.swapaxes(0, 1).swapaxes(1, 2), form)


def _plain(leaf: Any) -> Any:
    return leaf.detach().numpy() if _arrays.is_tensor(leaf) else leaf


def _seed_everything(seed: int) -> None:
    # torch and NumPy have the same generator and take 32 bits, so each gets its own half.
    random.seed(seed)
    np.random.seed(seed >> 32)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed & 0xFFFFFFFF)
