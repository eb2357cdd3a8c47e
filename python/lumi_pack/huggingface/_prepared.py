"""A Loader in the shape of a DataLoader that Accelerate has prepared.

`skip_first_batches` builds a new DataLoader from the old one's dataset and batch sampler, and drops the first
items of that sampler. So the sampler here gives numbered tickets, which cost nothing, and the dataset trades
one for a batch. The first ticket that is traded tells how many were dropped, and the Loader starts there.
"""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import broadcast_object_list, recursively_apply, send_to_device
from torch.utils.data import DataLoader

from .. import Batch, Loader, UsageError
from ._steps import Steps


def prepare(accelerator: Accelerator, loader: Loader) -> "PreparedLoader":
    """Stands in for `accelerator.prepare(loader)`. `save_state` and `load_state` then keep its position.

    `gather_for_metrics` gives each sample once, and `skip_first_batches` reads none that it skips. A shuffled
    loader resumes on any number of ranks. An unshuffled one that was saved in mid-epoch needs the same
    number.
    """
    if not isinstance(loader, Loader):
        raise UsageError(f"prepare takes a lumi_pack Loader, not {type(loader).__name__}")
    steps = Steps(loader)
    if steps.turns and loader.seed is None:  # Each rank then has a Loader of its own, and one saves for all.
        steps.use_seed(broadcast_object_list([loader.state_dict()["seed"]])[0])
    prepared = PreparedLoader(accelerator, steps)
    accelerator.register_for_checkpointing(prepared)
    return prepared


class PreparedLoader(DataLoader[Any]):
    _is_accelerate_prepared = True  # So `accelerator.prepare` does not shard it again.

    def __init__(self, accelerator: Accelerator, steps: Steps, finish: Callable[[Any], Any] | None = None):
        drop_padding_from_metrics(accelerator)
        self._steps = steps
        self.total_batch_size = steps.size * steps.world_size
        self.total_dataset_length = len(steps.given.dataset)
        super().__init__(
            _TicketDataset(steps.given.dataset),  # type: ignore[arg-type]
            batch_sampler=_Tickets(accelerator, self._steps),
            collate_fn=finish or (lambda batch: batch),
            generator=torch.Generator(),  # Or each pass would draw from the generator that dropout uses.
        )

    def set_epoch(self, epoch: int) -> None:
        self._steps.loader.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        return self._steps.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._steps.load_state_dict(state)


class _Pass:
    """One pass, as Accelerate's GradientState looks at it."""

    remainder = 0  # Accelerate would cut the gathered rows to so many, but padding is not only at their end.

    def __init__(self, accelerator: Accelerator, steps: Steps) -> None:
        self._accelerator, self._steps = accelerator, steps
        self.batches: Iterator[Any] | None = None
        self._last_rows: list[int] | None = None
        self.end_of_dataloader = False
        self.real_rows: list[int] | None = None

    def fetch(self, number: int) -> Any:
        if self.batches is None:
            self.batches = self._steps.begin(skip=number)
            self._last_rows = self._steps.real_rows()
        batch = next(self.batches)
        if self._steps.loader.batches_left == 0:
            next(self.batches, None)  # A state that is saved now goes on with the next epoch.
            self.end_of_dataloader = True
            if (rows := self._last_rows) and isinstance(batch, Batch):
                batch.padding = len(batch.ids) - rows[self._steps.rank]
            self.real_rows = rows if self._steps.world_size == self._accelerator.num_processes else None
        if not self._accelerator.device_placement:
            return batch
        return send_to_device(batch, self._accelerator.device, self._accelerator.non_blocking)


class _Tickets:
    def __init__(self, accelerator: Accelerator, steps: Steps) -> None:
        self._accelerator, self._steps = accelerator, steps
        self.batch_size = steps.loader.batch_size
        self.set_epoch = steps.loader.set_epoch  # The Trainer calls this after `skip_first_batches`.

    def __len__(self) -> int:
        return len(self._steps.loader)

    def __iter__(self) -> Iterator[Any]:
        current, number, count = _Pass(self._accelerator, self._steps), 0, len(self)
        self._accelerator.gradient_state._add_dataloader(current)
        try:
            while not current.end_of_dataloader and (current.batches or number < count):
                yield functools.partial(current.fetch, number)
                number += 1
            if current.batches is None:  # All were skipped, which ends the epoch.
                next(self._steps.begin(skip=count), None)
        finally:
            self._accelerator.gradient_state._remove_dataloader(current)


class _TicketDataset:
    """Trades a ticket for a batch, and is otherwise the dataset."""

    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset

    def __getitems__(self, ticket: Callable[[], Any]) -> Any:
        return ticket()

    def __len__(self) -> int:
        return len(self._dataset)

    def __getitem__(self, index: int) -> Any:
        return self._dataset[index]

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_dataset"), name)


def drop_padding_from_metrics(accelerator: Accelerator) -> None:
    """Teaches this accelerator's `gather_for_metrics` which rows of a Loader's last batch are padding."""
    gather = accelerator.gather_for_metrics
    if getattr(gather, "drops_padding", False):
        return

    @functools.wraps(gather)
    def gather_for_metrics(input_data: Any, use_gather_object: bool = False) -> Any:
        gathered = gather(input_data, use_gather_object)
        rows = getattr(accelerator.gradient_state.active_dataloader, "real_rows", None)
        if rows is None:
            return gathered

        def real(values: Any) -> list[int]:
            share = len(values) // len(rows)
            return [rank * share + row for rank, count in enumerate(rows) for row in range(min(count, share))]

        if not use_gather_object:
            try:
                return recursively_apply(
                    lambda tensor: tensor[real(tensor)], gathered, error_on_other_type=True
                )
            except TypeError:  # Accelerate has then gathered objects, into one list.
                pass
        return [gathered[row] for row in real(gathered)]

    gather_for_metrics.drops_padding = True  # type: ignore[attr-defined]
    accelerator.gather_for_metrics = gather_for_metrics
