"""A Loader's epoch as the steps that Accelerate expects: equally many and equally large on every rank."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from .. import Loader, Subset, UsageError


class Rest(NamedTuple):
    """What is left of an epoch."""

    batches: Iterator[Any]
    steps: int
    real_rows: list[int] | None  # By rank, the samples of the last batch that are no padding.


class Steps:
    """Accelerate's users expect the gathered batches of an unshuffled loader to be in the dataset's order.

    A Loader gives each rank one long slice. So such a loader is made anew, with the ranks taking turns.
    """

    def __init__(self, loader: Loader) -> None:
        native = loader._native_loader
        self.rank, self.world_size, _ = native.find_rank()
        self.loader = loader
        self._size = loader.batch_size
        self._drop_last = native.settings.options["drop_last"]
        self._turns: str | None = None  # How the batches are dealt, if the ranks take turns.
        self._real_rows: list[int] | None = None
        if self.world_size > 1 and native.in_order:
            self._take_turns()
        elif self.world_size > 1 and not native.settings.options["pad"]:
            raise UsageError(
                "with pad=False a rank may lack a batch, and the others would hang; leave it out"
            )

    def _take_turns(self) -> None:
        count, step = len(self.loader.dataset), self._size * self.world_size
        starts = np.arange(0, count - step + 1, step) + self.rank * self._size
        own = (starts[:, None] + np.arange(self._size)).ravel()
        if (left := count % step) and not self._drop_last:
            last = min(self._size, left)
            own = np.append(own, (count - left + self.rank * self._size + np.arange(last)) % count)
            self._real_rows = np.clip(left - self._size * np.arange(self.world_size), 0, last).tolist()
        data = Subset(self.loader.dataset, own.tolist())
        self.loader = self.loader._varied(data, shuffle=False, rank=None, world_size=1)
        self._turns = f"batches of {self._size} for {self.world_size} ranks in turn"

    def begin(self, skip: int) -> Rest:
        """The next pass without its first `skip` batches. A restored position in mid-epoch stays as it is."""
        loader, world_size = self.loader, 1 if self._turns else self.world_size
        batches = iter(loader)
        state = loader.state_dict()
        samples = state.get("samples_per_epoch", state["samples"])
        if skip and not state["consumed"]:
            state["consumed"] = [[world_size, min(skip * self._size, -(-samples // world_size))]]
            loader.load_state_dict(state)
            loader.set_epoch(state["epoch"])
            batches = iter(loader)
        legs = state["consumed"]
        done = legs.pop()[1] if legs and legs[-1][0] == world_size else 0
        for ranks, consumed in legs:
            samples -= min(samples, ranks * consumed)
        whole, short = divmod(-(-samples // world_size) - done, self._size)
        if short and self._drop_last:
            return Rest(batches, whole, None)
        rows = self._real_rows
        if long_ranks := samples % world_size:
            rows = [(short or self._size) - (rank >= long_ranks) for rank in range(world_size)]
        return Rest(batches, whole + bool(short), rows)

    def state_dict(self) -> dict[str, Any]:
        state = self.loader.state_dict()
        return {**state, "subset": self._turns} if self._turns else state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if self.loader._native_loader.in_order and (state["ended"] or not state["consumed"]):
            self.loader.set_epoch(state["epoch"] + state["ended"])  # That fits any number of ranks.
        elif self._turns and state["subset"] == self._turns:
            self.loader.load_state_dict({**state, "subset": self.loader.state_dict()["subset"]})
        elif self._turns:
            raise UsageError(f"cannot resume: the unshuffled loader was not saved with {self._turns}")
        else:
            self.loader.load_state_dict(state)
