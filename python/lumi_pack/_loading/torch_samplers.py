"""torch's own samplers, as the options of a Loader that do the same and read whole blocks."""

import sys
from typing import Any

import numpy as np


def is_torchs(sampler: Any, name: str) -> bool:
    """A subclass may do anything, so it does not count."""
    return type(sampler) is getattr(sys.modules.get("torch.utils.data"), name, None)


def ends_in_a_repeat(sampler: Any) -> bool:
    """Whether its last index only makes this rank as long as the others."""
    if not is_torchs(sampler, "DistributedSampler"):
        return False
    return bool(sampler.rank + (len(sampler) - 1) * sampler.num_replicas >= len(sampler.dataset))


def options_for(sampler: Any, count: int) -> dict[str, Any] | None:
    """For data of `count` samples. "indices" narrows it to a subset. None if no options do the same."""
    if is_torchs(sampler, "SequentialSampler") and len(sampler) == count:
        return {"shuffle": False}
    if is_torchs(sampler, "DistributedSampler") and len(sampler.dataset) == count:
        if not sampler.shuffle:  # Scripts gather the ranks' results, and count on torch's order.
            return {"shuffle": False} if sampler.num_replicas == 1 else None
        # Its default of 0 would give every run the same augmentation.
        options = {"shuffle": True, "pad": True, **({"seed": sampler.seed} if sampler.seed else {})}
        return (
            options if sampler.total_size >= count else {**options, "samples_per_epoch": sampler.total_size}
        )
    if is_torchs(sampler, "SubsetRandomSampler"):
        options = {"indices": np.array(sampler.indices)}
    elif is_torchs(sampler, "RandomSampler") and len(sampler.data_source) == count:
        options = {"weights": np.ones(count)} if sampler.replacement else {}
    elif (
        is_torchs(sampler, "WeightedRandomSampler") and sampler.replacement and len(sampler.weights) == count
    ):
        options = {"weights": sampler.weights.cpu().numpy().copy()}
    else:
        return None
    if len(sampler) != count and "indices" not in options:
        options["samples_per_epoch"] = len(sampler)
    if sampler.generator is not None:
        options["generator"] = sampler.generator
    return {**options, "shuffle": True}
