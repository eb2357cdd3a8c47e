"""torch's own samplers, as the options of a Loader that do the same and read whole blocks."""

import sys
from typing import Any

import numpy as np


def is_torchs(sampler: Any, name: str) -> bool:
    """A subclass may do anything, so it does not count."""
    return type(sampler) is getattr(sys.modules.get("torch.utils.data"), name, None)


def options_for(sampler: Any, count: int) -> dict[str, Any] | None:
    """For data of `count` samples. "indices" narrows it to a subset. None if no options do the same."""
    if is_torchs(sampler, "SequentialSampler") and len(sampler) == count:
        return {"shuffle": False}
    if is_torchs(sampler, "DistributedSampler") and len(sampler.dataset) == count:
        options = {"seed": sampler.seed, "rank": sampler.rank, "world_size": sampler.num_replicas}
        options.update(shuffle=bool(sampler.shuffle), pad=True)
        if sampler.total_size >= count:
            return options
        return {**options, "samples_per_epoch": sampler.total_size} if sampler.shuffle else None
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
