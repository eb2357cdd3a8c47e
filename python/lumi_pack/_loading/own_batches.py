"""The batches that a `sample_transform` or a `collate_fn` leads to."""

from typing import Any

from .._batch import make_batch
from .._placement import Placed


class DictBatch(dict[Any, Any], Placed):
    """The batch of a function that returns dicts, with the attributes of a Batch."""


def as_batch(samples: Any, ragged: bool, **attributes: Any) -> Any:
    """The collated results of a `sample_transform`. If `ragged`, they are a list with each sample's own."""
    if ragged and all(type(sample) is list and len(sample) == 2 for sample in samples):
        return make_batch(*map(list, zip(*samples, strict=True)), **attributes)
    if not ragged and type(samples) is list and len(samples) == 2:
        return make_batch(*samples, **attributes)
    return with_attributes(dict(samples) if isinstance(samples, dict) else samples, **attributes)


def with_attributes(result: Any, **attributes: Any) -> Any:
    """A pair or a plain dict gets those of a Batch. Anything else stays as it is."""
    if type(result) is tuple and len(result) == 2:
        return make_batch(*result, **attributes)
    if type(result) is not dict:
        return result
    batch = DictBatch(result)
    vars(batch).update(attributes)
    return batch
