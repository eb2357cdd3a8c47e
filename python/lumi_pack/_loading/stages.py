"""One pass: a value that says what it does, and the chain of generators that does it.

native batches -> Python steps -> labels and device -> hand-over

The first stages run ahead of the user. Each batch carries the position that follows it, and only the
hand-over tells the C++ loader that the user has got so far.
"""

import contextlib
import functools
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .. import _arrays, _core
from .._batch import Batch, make_batch
from .._dataset import Dataset, require_no_target_transform
from .._native_batches import HostBatch, native_batches
from .._placement import Place, Placement
from .._translate.division import Division, conversions_for, divide
from .._translate.form import in_form
from .._workers.crew import Crew
from .._workers.python_steps import PythonSteps
from .._workers.seeding import Generators
from ..transforms._step import convert
from . import gpu, labels, padding
from .agreement import Agreement
from .own_batches import as_batch, with_attributes
from .ranks import Rank
from .seeds import digest, key_of_position

Placed = tuple[Any, _core.PassPosition]  # A batch for the user, and the position after it.


@dataclass(frozen=True)
class Delivery:
    """The form in which a Loader hands out batches, in all of its passes."""

    use_torch: bool
    device: Any  # A torch.device, or None for the host.
    pin_memory: bool | None
    channels_last: bool
    ragged: bool
    pad_to: int  # 0 for no padding.
    dct_scaling: bool
    even: bool  # Whether all ranks have equally many batches.
    prefetch_batches: int
    batch_transform: Callable[[Any, Any], Any] | None
    collate_fn: Callable[[list[Any]], Any] | None
    workers: int | None  # For Python steps. By default as many as there are threads.
    timeout: float  # 0 for none.


@dataclass(frozen=True)
class Pass:
    dataset: Dataset
    delivery: Delivery
    transform: Any
    target_transform: Callable[[Any], Any] | None
    sample_transform: Callable[[Any], Any] | None
    rank: Rank
    seed: int
    threads: int

    @functools.cached_property
    def division(self) -> Division:
        on_device = self.delivery.device is not None and self._batched
        batches_labels = self._batched and self.target_transform is None
        return divide(self.transform, self.dataset._fields, on_device, batches_labels)

    @property
    def _batched(self) -> bool:
        """Whether no function of the user's gets the pictures one by one."""
        return self.sample_transform is None and self.delivery.collate_fn is None

    @functools.cached_property
    def label_generators(self) -> Generators:
        """Of the functions that make a batch's labels in this process."""
        return Generators([self.target_transform, self.delivery.collate_fn])

    @functools.cached_property
    def pin(self) -> bool:
        return gpu.should_pin(self.delivery.pin_memory, self.delivery.device)

    @functools.cached_property
    def python_steps(self) -> PythonSteps | None:
        if self.sample_transform is not None:
            require_no_target_transform(self.dataset)
            if self.delivery.pad_to:
                raise _core.UsageError("pad_to cannot pad what a sample_transform returns; use ragged=True")
        elif not self.division.rests:
            return None
        delivery = self.delivery
        return PythonSteps(
            self.division,
            self.sample_transform,
            self.dataset,
            delivery.use_torch,
            delivery.channels_last,
            self._decoding,
            self._batched,
        )

    @property
    def _decoding(self) -> dict[str, Any]:
        return {"seed": self.seed, "dct_scaling": self.delivery.dct_scaling}

    def check(self) -> None:
        """Raises what `configure` would, and leaves a pass that is running alone."""
        if self.python_steps is None:
            options = {**self.division.native_options(), **self._decoding, "channels_last": False}
            _core.Decoder(self.dataset._native, options)

    def configure(self, native: _core.Loader, crew: Crew) -> None:
        """Gives the C++ loader its part of the work. That checks the transform."""
        delivery, steps = self.delivery, self.python_steps
        options = {
            **self.division.native_options(),
            "seed": self.seed,
            "rank": self.rank.rank,
            "world_size": self.rank.world_size,
            "threads": self.threads,
            "prefetch_batches": delivery.prefetch_batches,
            "channels_last": delivery.channels_last,
            "ragged": delivery.ragged,
            "undecoded": False,
        }
        if steps is None:
            native.set_options(options, gpu.allocate_pinned if self.pin else None)
            return
        options.update(channels_last=steps.interleaved, ragged=True, undecoded=steps.decodes)
        if steps.decodes:  # Stored bytes are only copied, so one batch ahead is enough.
            options["prefetch_batches"] = 1
        native.set_options(options, crew.memory.take)


def run(
    work: Pass,
    native: _core.Loader,
    crew: Crew,
    streams: gpu.SideStreams,
    agreement: Agreement,
    start: dict[str, Any],
    resources: contextlib.ExitStack,
) -> Iterator[Any]:
    """The batches of a pass that `native` has started at the state `start`. Closing `resources` ends it."""
    delivery = work.delivery
    resources.callback(native.stop)
    if work.python_steps is None:
        crew.dismiss()
        views = len(work.division.branches)
        on_host = native_batches(
            native,
            work.dataset,
            views,
            delivery.ragged,
            delivery.channels_last,
            delivery.use_torch,
            delivery.timeout,
        )
    else:
        key = key_of_position(start, work.rank.rank)
        steps = [work.transform, work.sample_transform]
        count = work.threads if delivery.workers is None else delivery.workers
        pool = resources.enter_context(crew.pool(work.python_steps, steps, count, key))
        ragged = delivery.ragged or delivery.pad_to > 0
        on_host = pool.batches(
            native,
            delivery.prefetch_batches,
            ragged,
            as_is=delivery.collate_fn is not None,
            timeout=delivery.timeout,
        )
    finish = functools.partial(_finish, work)
    if delivery.device is None:
        placed: Iterator[Placed] = map(finish, on_host)
    else:
        placed = _sent_ahead(finish, on_host, streams.of(delivery.device))
    if work.rank.world_size > 1:
        in_step = agreement.in_step(placed, native.batches_left(), delivery.even, start, work.rank)
        placed = resources.enter_context(contextlib.closing(in_step))
    return _handed_over(placed, work, native)


def _placed(work: Pass, host: HostBatch) -> tuple[list[list[Any]], list[list[Place]]]:
    """For each view and picture field, its batch and its Place. It pads what Python steps have made."""
    delivery, natives = work.delivery, map(Place._make, host.taken.places)
    places = [[next(natives) for _ in range(work.dataset._fields.pictures)] for _ in work.division.branches]
    if work.python_steps is None or work.sample_transform is not None:
        return host.images, places
    images, interleaved = (
        [list(view) for view in host.images],
        delivery.channels_last and not delivery.use_torch,
    )
    for view, own in zip(images, places, strict=True):
        for field, pictures in enumerate(view):
            sizes = padding.sizes_of(pictures, interleaved)
            if delivery.pad_to:
                view[field] = padding.padded_pictures(
                    pictures, sizes, delivery.pad_to, delivery.channels_last
                )
            own[field] = own[field]._replace(sizes=sizes)
    return images, places


def _finish(work: Pass, host: HostBatch) -> Placed:
    """Adds the labels, and starts the copy to the device and the conversions there."""
    delivery, division, taken = work.delivery, work.division, host.taken
    work.dataset._require_still_targets(work.transform, taken.ids)
    ids = _arrays.to_output(taken.ids, delivery.use_torch)
    pictures, places = _placed(work, host)
    firsts = [view[0] for view in places if view]
    placement = Placement(
        taken.names, taken.original_sizes, firsts, division.views, delivery.use_torch, division.moved_by
    )
    attributes = {"ids": ids, "padding": taken.padding, "_placement": placement}
    sends = work.pin or delivery.device is not None
    if delivery.collate_fn is not None:
        with work.label_generators.for_batch(digest(taken.seeds.tolist())):
            result = delivery.collate_fn(_samples(work, host))
        return with_attributes(
            gpu.sent(result, work.pin, delivery.device) if sends else result, **attributes
        ), taken.position
    if work.sample_transform is not None:
        [[samples]] = gpu.sent(host.images, work.pin, delivery.device) if sends else host.images
        return as_batch(samples, delivery.ragged, **attributes), taken.position
    ragged = delivery.ragged or delivery.pad_to > 0
    with contextlib.ExitStack() as seeding:
        if work.target_transform is not None:
            seeding.enter_context(work.label_generators.for_batch(digest(taken.seeds.tolist())))
        others = labels.Batched(work.dataset, host, work.target_transform, ragged, delivery.use_torch)
    for batches, first in zip(others.views, firsts if delivery.pad_to else [], strict=False):
        padding.pad_labels(batches, work.dataset._fields, first.sizes, delivery.pad_to)
    outputs = [picture for view in pictures for picture in view]
    if sends:
        outputs, others.views = gpu.sent([outputs, others.views], work.pin, delivery.device)
    images = []
    for branch, view, deferred in zip(division.branches, places, host.deferred, strict=True):
        own = [outputs.pop(0) for _ in view]
        for place, name in enumerate(
            work.dataset._fields.picture_names if deferred and branch.deferred else []
        ):
            steps = conversions_for(name, branch.deferred)
            own[place] = _arrays.map_leaves(functools.partial(convert, steps), own[place])
            if steps and delivery.pad_to:
                padding.clear_padding(own[place], view[place].sizes)
        images.append(own)
    return make_batch(*others.finished(images, division.views), **attributes), taken.position


def _samples(work: Pass, host: HostBatch) -> list[Any]:
    """Each sample of a ragged batch, as `data[i]` gives it."""
    if work.sample_transform is not None:
        return list(host.images[0][0])
    images = host.images
    if work.python_steps is None:
        images = [
            [[in_form(picture, branch.form, interleaved=False) for picture in field] for field in view]
            for branch, view in zip(work.division.branches, images, strict=True)
        ]
    samples = labels.samples(
        work.dataset, host._replace(images=images), work.division.views, work.delivery.use_torch
    )
    change = work.target_transform
    return [(image, label if change is None else change(label)) for image, label in samples]


def _sent_ahead(
    finish: Callable[[HostBatch], Placed], on_host: Iterator[HostBatch], side: gpu.SideStream | None
) -> Iterator[Placed]:
    """Copies and converts the next batch while the user works on this one."""
    if side is None:
        yield from gpu.one_ahead(map(finish, on_host))
        return

    def send(host: HostBatch) -> tuple[Any, _core.PassPosition, Any]:
        with side.enter():
            return *finish(host), side.mark()

    for batch, position, event in gpu.one_ahead(map(send, on_host)):
        side.hand_over(list(batch) if isinstance(batch, Batch) else batch, event)
        yield batch, position


def _is_resized(before: Any, after: Any) -> bool:
    """Whether there are pictures of another size. Their sides are the longer two of the last three axes."""
    old, new = ([getattr(leaf, "shape", ()) for leaf in _arrays.leaves_of(each)] for each in (before, after))
    axes = max([3, *map(len, old)])
    known = {tuple(sorted(shape[-3:])[1:]) for shape in old}
    return any(len(shape) >= axes and tuple(sorted(shape[-3:])[1:]) not in known for shape in new)


def _handed_over(placed: Iterator[Placed], work: Pass, native: _core.Loader) -> Iterator[Any]:
    transform = work.delivery.batch_transform
    generators = Generators([transform])
    for batch, position in placed:
        result = batch
        if transform is not None:
            if not isinstance(batch, Batch):
                raise _core.UsageError("a batch_transform needs a sample_transform that returns a pair")
            key = key_of_position(json.loads(native.state_dict()), work.rank.rank)
            with generators.for_batch(key, work.delivery.device):
                result = transform(batch.images, batch.labels)
            if type(result) in (tuple, Batch) and len(result) == 2:
                result = make_batch(*result, **vars(batch))
                if _is_resized(batch.images, result.images):
                    result._placement = batch._placement.unknown_after("the batch_transform")
        native.confirm(position)
        yield result
    native.confirm_end()
