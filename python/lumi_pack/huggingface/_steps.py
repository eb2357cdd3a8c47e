"""A Loader's epoch as the steps that Accelerate expects: equally many and equally large on every rank."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .. import Loader, Subset, UsageError

# The options that give each sample once, in the dataset's order.
IN_ORDER: dict[str, Any] = {"shuffle": False, "repeats": 1}
IN_ORDER |= dict.fromkeys(["sampler", "batch_sampler", "weights", "samples_per_epoch"])


class Steps:
    """Accelerate's users expect the gathered batches of an unshuffled loader to be in the dataset's order.

    A Loader gives each rank one long slice. So such a loader is made anew, with the ranks taking turns.
    """

    def __init__(self, given: Loader, **options: Any) -> None:
        """`options` are those that must differ from the `given` Loader's."""
        self.given = given
        self.rank, self.world_size = given.rank, given.world_size
        self.size = options.get("batch_size", given.batch_size)
        self.turns: str | None = None  # How the batches are dealt, if the ranks take turns.
        self._rows_in_turns: list[int] | None = None
        shuffle = options.get("shuffle", given.shuffle)
        data = None
        if self.world_size > 1 and shuffle is False:
            data = self._take_turns()
            options.update(IN_ORDER, batch_size=self.size, drop_last=given.drop_last, rank=None, world_size=1)
        elif self.world_size > 1 and given.pad is False:
            raise UsageError(
                "with pad=False a rank may lack a batch, and the others would hang; leave it out"
            )
        elif self.world_size > 1 and shuffle == "sampler":
            raise UsageError(
                "on several ranks, Accelerate needs batches of one size, so leave out the sampler"
            )
        elif self.world_size > 1 and shuffle == "stored":
            options.update(pad=True)
        self.loader = given.replace(data, **options) if options else given

    def _take_turns(self) -> Subset:
        count, step = len(self.given.dataset), self.size * self.world_size
        starts = np.arange(0, count - step + 1, step) + self.rank * self.size
        own = (starts[:, None] + np.arange(self.size)).ravel()
        if (left := count % step) and not self.given.drop_last:
            last = min(self.size, left)
            own = np.append(own, (count - left + self.rank * self.size + np.arange(last)) % count)
            self._rows_in_turns = np.clip(left - self.size * np.arange(self.world_size), 0, last).tolist()
        self.turns = f"batches of {self.size} for {self.world_size} ranks in turn"
        return Subset(self.given.dataset, own.tolist())

    def use_seed(self, seed: int) -> None:
        """Unless the Loader was given one. With another seed its position means nothing, so that goes."""
        state = self.loader.state_dict()
        if self.loader.seed is None and state["seed"] != seed:
            self.loader.load_state_dict({**state, "seed": seed, "consumed": [], "ended": False})

    def begin(self, skip: int) -> Iterator[Any]:
        """The next pass without its first `skip` batches. A restored position in mid-epoch stays as it is."""
        if self.loader is not self.given:
            self.loader.transform = self.given.transform
        self.loader.skip_batches(skip)
        return iter(self.loader)

    def real_rows(self) -> list[int] | None:
        """After `begin`: each rank's real samples in the last batch, or None if no rank pads."""
        if self.turns or self.loader.drop_last or self.loader.shuffle == "sampler":
            return self._rows_in_turns
        state = self.loader.state_dict()
        samples, legs = state.get("samples_per_epoch", state["samples"]), state["consumed"]
        done = legs.pop()[1] if legs and legs[-1][0] == self.world_size else 0
        for ranks, consumed, *_ in legs:
            samples -= min(samples, ranks * consumed)
        share, long_ranks = divmod(samples, self.world_size)
        last = (share - done) % self.size + 1
        return [last - (rank >= long_ranks) for rank in range(self.world_size)] if long_ranks else None

    def state_dict(self) -> dict[str, Any]:
        state = self.loader.state_dict()
        return {**state, "subset": self.turns} if self.turns else state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        own = self.loader.state_dict()
        if self.loader.shuffle is False and (state["ended"] or not state["consumed"]):
            # Between two epochs, the state fits any number of ranks.
            self.loader.load_state_dict({**state, "subset": own["subset"], "samples": own["samples"]})
        elif self.turns and state["subset"] == self.turns:
            self.loader.load_state_dict({**state, "subset": own["subset"]})
        elif self.turns:
            raise UsageError(f"cannot resume: the unshuffled loader was not saved with {self.turns}")
        else:
            self.loader.load_state_dict(state)
