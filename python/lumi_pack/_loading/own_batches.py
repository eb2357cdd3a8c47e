"""The batches that a Dataset's `sample_transform` leads to."""

from typing import Any

from .._batch import make_batch


class DictBatch(dict[Any, Any]):
    """The batch of a `sample_transform` that returns dicts, with the attributes of a Batch."""


def as_batch(samples: Any, ragged: bool, **attributes: Any) -> Any:
    """The collated results of a `sample_transform`. If `ragged`, they are a list with each sample's own."""
    if ragged and all(type(sample) is list and len(sample) == 2 for sample in samples):
        return make_batch(*map(list, zip(*samples, strict=True)), **attributes)
    if not ragged and type(samples) is list and len(samples) == 2:
        return make_batch(*samples, **attributes)
    if not isinstance(samples, dict):
        return samples
    batch = DictBatch(samples)
    vars(batch).update(attributes)
    return batch
