"""The steps that are not native, as one worker process runs them on a few samples."""

import io
import os
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import _arrays, _core
from .._dataset import Dataset
from .._kinds import Masks
from .._native_batches import Taken
from .._translate import division, with_labels
from .._translate.chain import Chain, Use
from .._translate.form import from_memory, wants_tensors
from .._translate.listing import step_names
from .seeding import Generators
from .shared_memory import MASK_MARK, Writer


class Picture(NamedTuple):
    """Where one picture of a sample lies in its batch's memory file."""

    offset: int
    shape: list[int]
    dtype: str


class Given(NamedTuple):
    """One sample, as the native steps have left it."""

    id: int
    seed: int
    pictures: list[Picture]  # View by view.
    items: list[dict[int, Any]]  # For each view, those of the columns that the steps need, by place.


class Chunk(NamedTuple):
    """Consecutive samples of one batch."""

    first: int
    stack: int | None  # As Writer takes it.
    samples: list[Given]
    as_is: bool  # Whether the pictures come back themselves, in place of their layouts.


class Result(NamedTuple):
    """Of one sample, with an item for each view. A sample_transform's result is a lone view's picture."""

    layouts: list[list[Any]]
    values: list[dict[int, Any]]  # By place, those that the steps may have changed.
    deferred: list[bool]  # Whether the branch's last conversions are still to do.
    unseeded: bool = False  # Whether the same seed gave two different results.
    places: list[tuple[Any, Any]] | None = None  # As in Taken, if the worker has decoded the sample.


View = tuple[list[Any], dict[int, Any], bool]  # What becomes one item of each list in a Result.


class Reply(NamedTuple):
    results: list[Result]
    seconds: dict[str, float]  # In each Python step, by its name.


@dataclass
class Failure:
    slot: int
    kind: type[Exception]
    text: str


class PythonSteps:
    def __init__(
        self,
        divided: division.Division,
        sample_transform: Callable[[Any], Any] | None,
        dataset: Dataset,
        use_torch: bool,
        channels_last: bool,
        decoding: dict[str, Any],
        batched: bool,
    ) -> None:
        """With `batched`, no function of the user's gets the pictures one by one."""
        self.dataset = dataset
        self._batched = batched
        self.division = divided
        self.decoding = decoding
        self._generators: Generators | None = None
        self._places: list[tuple[Any, Any]] | None = None  # Of the last sample that was decoded here.
        self._finish = sample_transform
        self._fields = fields = dataset._fields
        # The places of the values that the steps may change, and of those that the workers need.
        self._steps = [planned.step for planned in divided.rests]
        is_joint = any(map(with_labels.needs_label, self._steps))
        self._changed = list(range(len(fields.labels))) if is_joint else fields.moving
        self._carried = list(range(len(fields.kinds))) if sample_transform else self._changed
        self._branches = divided.branches
        self.use_torch = use_torch
        self._channels_last = channels_last
        use = Use(fields, use_torch, translating=True, batched=batched)
        self._chains = [Chain(branch.rest, use, branch.tail) for branch in divided.branches]
        self._names = step_names(divided)
        self._finish_seconds = 0.0
        # Whether the native steps write (H, W, C): Pillow wants that, and a tensor does not.
        self.interleaved = any(branch.form.is_interleaved for branch in divided.branches)
        self._tensors = use_torch or wants_tensors(self._steps)
        options = {**divided.native_options(), **decoding, "channels_last": self.interleaved}
        self._decoder = _core.Decoder(dataset._native, options)
        # Whole batches of full-size pictures would take gigabytes, so then each worker decodes its own.
        self.decodes = not self._decoder.has_fixed_size()

    def __reduce__(self) -> tuple[Any, ...]:
        """A spawned worker needs the pack, but nothing that the user has hung on the Dataset."""
        others = self.use_torch, self._channels_last, self.decoding, self._batched
        return _rebuilt, (self.division.arguments, self._finish, self.dataset._bare(), *others)

    def columns(self, taken: Taken) -> list[list[Any]]:
        """For each view. If the workers decode, the columns that move are as yet unmoved."""
        views = len(self._branches)
        if self.decodes:
            return self.dataset._columns(taken.fields, taken.ids) * views
        return self.dataset._columns(taken.fields, taken.ids, views)

    def samples(self, taken: Taken, columns: list[list[Any]]) -> list[Given]:
        """What the workers need of a batch."""
        places = [place for place in self._carried if not (self.decodes and place in self._fields.moving)]
        outputs = [list(_locate(output)) for output in taken.views]
        return [
            Given(
                id,
                seed,
                [output[slot] for output in outputs],
                [{place: view[place][slot] for place in places} for view in columns],
            )
            for slot, (id, seed) in enumerate(zip(taken.ids.tolist(), taken.seeds.tolist(), strict=True))
        ]

    def run(self, chunk: Chunk, inputs: list[io.FileIO], output: io.FileIO) -> Reply | Failure:
        writer = Writer(output, chunk.stack, self._channels_last, texts=self._finish is not None)
        results = []
        for slot, sample in enumerate(chunk.samples, chunk.first):
            try:
                views, unseeded = self._sample(sample, inputs)
                pictures, values, deferred = zip(*views, strict=True)
                portable = _arrays.map_leaves(_portable, list(values))
                layouts = (
                    _arrays.map_leaves(_portable, list(pictures))
                    if chunk.as_is
                    else writer.write(pictures, slot)
                )
                results.append(Result(layouts, portable, list(deferred), unseeded, self._places))
            except _core.Error as error:
                return Failure(slot, type(error), str(error))
            except Exception as error:
                text = f"the transform raised {error!r} in a worker process\n{traceback.format_exc()}"
                return Failure(slot, _core.Error, text)
        return Reply(results, self._take_seconds())

    def _take_seconds(self) -> dict[str, float]:
        seconds: dict[str, float] = defaultdict(float)
        for branch, chain in zip(self._branches, self._chains, strict=True):
            while chain.seconds:
                position, spent = chain.seconds.popitem()
                seconds[self._names[id(branch.rest[position])]] += spent
        if self._finish is not None:
            seconds["sample_transform"], self._finish_seconds = self._finish_seconds, 0.0
        return dict(seconds)

    def _sample(self, sample: Given, inputs: list[io.FileIO]) -> tuple[list[View], bool]:
        """Its views, and whether they depend on more than the seed. A worker's first sample shows that."""
        is_first = self._generators is None
        generators = self._generators = self._generators or Generators([*self._steps, self._finish])

        def seeded() -> list[View]:
            generators.seed(sample.seed)
            views = list(self._views(sample, inputs))
            if self._finish is None:
                return views
            started = time.perf_counter()
            result = self._finish(self._whole(sample.id, views))
            self._finish_seconds += time.perf_counter() - started
            return [([result], {}, False)]

        views = seeded()
        if is_first and generators.search():
            views = seeded()
        return views, is_first and _content(seeded()) != _content(views)

    def _views(self, sample: Given, inputs: list[io.FileIO]) -> Iterator[View]:
        loaded, items = self._load(sample, inputs)
        for branch, chain, own in zip(self._branches, self._chains, items, strict=True):
            values = [
                kind.value(own[place], self.use_torch) if place in own else None
                for place, kind in enumerate(self._fields.kinds)
            ]
            pictures = [self._in_form(*loaded.pop(0), branch) for _ in range(self._fields.pictures)]
            pictures, values, undone = chain.run(pictures, values)
            deferred = undone or not branch.rest
            yield pictures, {place: values[place] for place in self._carried}, deferred

    def _whole(self, id: int, views: list[View]) -> Any:
        """What a sample_transform gets. With Views, each field that may differ between them is a list."""
        pictures, values = views[0][0], list(views[0][1].values())
        if self.division.views:
            pictures = [list(picture) for picture in zip(*(view[0] for view in views), strict=True)]
            for place in self._changed:
                values[place] = [view[1][place] for view in views]
        for kind, value in zip(self._fields.kinds, values, strict=True):
            for leaf in _arrays.leaves_of(value) if isinstance(kind, Masks) else []:
                getattr(leaf, "info", {})[MASK_MARK] = True
        return self._fields.sample(id, self.dataset.name(id), pictures, values)

    def _load(
        self, sample: Given, inputs: list[io.FileIO]
    ) -> tuple[list[tuple[Any, Picture]], list[dict[int, Any]]]:
        """The memory of each picture with what it holds, and the items of each view."""
        loaded = []
        for picture, file in zip(sample.pictures, inputs, strict=True):
            memory = np.empty(_arrays.byte_size(picture.shape, picture.dtype), np.uint8)
            os.preadv(file.fileno(), [memory.data], picture.offset)
            loaded.append((memory, picture))
        if not self.decodes:
            return loaded, sample.items
        outputs, natives, self._places = self._decoder.decode(loaded[0][0])
        items = sample.items
        if self._fields.moving:
            views = zip(items, self._fields.columns(natives, len(items)), strict=True)
            items = [own | {place: view[place][0] for place in self._fields.moving} for own, view in views]
        return [(output[0], next(_locate(output))) for output in outputs], items

    def _in_form(self, memory: Any, picture: Picture, branch: division.Branch) -> Any:
        return from_memory(memory, picture.shape, picture.dtype, branch.form, self.interleaved, self._tensors)


def _rebuilt(arguments: dict[str, Any], sample_transform: Any, dataset: Dataset, *others: Any) -> PythonSteps:
    return PythonSteps(
        division.divide(fields=dataset._fields, **arguments), sample_transform, dataset, *others
    )


def _locate(output: Any) -> Iterator[Picture]:
    """The pictures of one field and view in a batch from the C++ loader."""
    _, shapes, dtype = output
    offset = 0
    for shape in shapes.tolist():
        yield Picture(offset, shape, dtype)
        offset += _arrays.byte_size(shape, dtype)


def _content(views: list[Any]) -> Any:
    def as_bytes(leaf: Any) -> Any:
        array = np.asarray(leaf.detach().double() if _arrays.is_tensor(leaf) else leaf)
        return None if array.dtype.hasobject else array.tobytes()

    return _arrays.map_leaves(as_bytes, [view[:2] for view in views])


class _PortableTensor:
    """Arrives as the tensor. torch's own pickle would send it through /dev/shm."""

    def __init__(self, tensor: Any) -> None:
        self.array = tensor.detach().numpy()

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrays.to_tensor, (self.array,)


def arrived(leaf: Any) -> Any:
    """What a part of a reply becomes when it is sent."""
    return _arrays.to_tensor(leaf.array) if isinstance(leaf, _PortableTensor) else leaf


def _portable(leaf: Any) -> Any:
    return _PortableTensor(leaf) if _arrays.is_tensor(leaf) else leaf
