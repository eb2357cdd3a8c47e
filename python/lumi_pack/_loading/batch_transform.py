"""Calls a Loader's `batch_transform` with random generators that depend on the batch's position alone."""

import contextlib
import hashlib
import json
import random
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._batch import Batch


def transformed(
    batch: Batch, transform: Callable[[Any, Any], Any], state: str, rank: int, device: Any
) -> Any:
    """`state` is the position before the batch. A pair that `transform` returns is a Batch again."""
    position = json.loads(state)
    key = [rank, *(position.get(name) for name in ("seed", "subset", "epoch", "cycle", "consumed"))]
    with _seeded(hashlib.blake2b(json.dumps(key).encode(), digest_size=32).digest(), device):
        result = transform(batch.images, batch.labels)
    if type(result) not in (tuple, Batch) or len(result) != 2:
        return result
    pair = Batch(*result)
    vars(pair).update(vars(batch))
    return pair


@contextlib.contextmanager
def _seeded(key: bytes, device: Any) -> Iterator[None]:
    """Afterwards the generators are as they were, so the model's dropout does not depend on the transform."""
    seeds = np.frombuffer(key, "<u4").tolist()
    with contextlib.ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        random.seed(seeds.pop())
        restore.callback(np.random.set_state, np.random.get_state())
        np.random.seed(seeds.pop())
        for generator in _torch_generators(device):
            restore.callback(generator.set_state, generator.get_state())
            generator.manual_seed(seeds.pop())
        yield


def _torch_generators(device: Any) -> list[Any]:
    torch = sys.modules.get("torch")
    if torch is None:
        return []
    if not torch.cuda.is_initialized():
        return [torch.default_generator]
    index = device.index if device is not None and device.type == "cuda" else None
    gpu = torch.cuda.current_device() if index is None else index
    return [torch.default_generator, torch.cuda.default_generators[gpu]]
