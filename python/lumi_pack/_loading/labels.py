"""The fields of a batch that are no pictures, in the form that the user gets them."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .. import _arrays, _core
from .._dataset import Dataset
from .._kinds import Masks, Objects, collated
from .._native_batches import HostBatch


class Batched:
    """`views` has a list for each view, with a batch for each kind. It can be sent to a device as it is."""

    def __init__(
        self,
        dataset: Dataset,
        host: HostBatch,
        change: Callable[[Any], Any] | None,
        ragged: bool,
        use_torch: bool,
    ) -> None:
        self._fields = fields = dataset._fields
        self._change, self._ragged, self._use_torch = change, ragged, use_torch
        self._names = host.taken.names
        # Otherwise all views have one label.
        self._per_view = fields.always_moves or any(not fields.kinds[place].moves for place in host.values[0])
        views = list(zip(host.columns, host.values, strict=True))
        if not self._per_view and len(views) > 1:
            self._require_alike(views)
        self._widens = [
            kind.widens(host.values[0].get(place)) and (change is None or place >= len(fields.labels))
            for place, kind in enumerate(fields.kinds)
        ]
        self.views = [
            self._batches(*view) if change is None else self._changed(*view, change)
            for view in views[: None if self._per_view else 1]
        ]

    def finished(self, pictures: list[list[Any]], has_views: bool) -> tuple[Any, Any]:
        """The batch's images and labels, from each view's pictures."""
        views = [list(map(_widened, view, self._widens)) for view in self.views]
        images = [self._fields.image(own, views[view % len(views)]) for view, own in enumerate(pictures)]
        labels = [self._fields.label(view) if self._change is None else view[0] for view in views]
        return images if has_views else images[0], labels if has_views and self._per_view else labels[0]

    def _batches(self, columns: list[Any], values: dict[int, list[Any]], first: int = 0) -> list[Any]:
        batches: list[Any] = [None] * first
        for place, kind in list(enumerate(self._fields.kinds))[first:]:
            if place in values:
                batch = kind.collate(values[place], self._ragged, self._use_torch)
            else:
                batch = kind.batch(columns[place], self._ragged, self._use_torch)
            is_image = place >= len(self._fields.labels) and kind.moves and not isinstance(kind, Objects)
            batches.append(self._as_images(batch, kind.field.name) if is_image else batch)
        return batches

    def _as_images(self, batch: Any, name: str) -> Any:
        """Like pictures, they are a list exactly if the Loader is ragged."""
        if self._ragged:
            return list(batch)
        if not isinstance(batch, list):
            return batch
        shapes = [None if item is None else tuple(item.shape) for item in batch]
        odd = next((place for place, shape in enumerate(shapes) if shape != shapes[0]), 0)
        names = list(self._names)
        raise _core.UsageError(
            f"{name} is {shapes[0]} in {names[0]} and {shapes[odd]} in {names[odd]}; "
            "pass ragged=True, or give them one shape in a sample_transform"
        )

    def _changed(self, columns: list[Any], values: dict[int, list[Any]], change: Any) -> list[Any]:
        """The whole label takes the place of its first field."""
        kinds = self._fields.labels
        parts = [
            values.get(place) or [kind.value(item, self._use_torch) for item in columns[place]]
            for place, kind in enumerate(kinds)
        ]
        labels = [change(self._fields.label(items)) for items in zip(*parts, strict=True)]
        stays_list = any(isinstance(kind, (Objects, Masks) if self._ragged else Objects) for kind in kinds)
        others = self._batches(columns, values, first=len(kinds))
        return [labels if stays_list else collated(labels, self._use_torch), *others[1:]]

    def _require_alike(self, views: list[tuple[list[Any], dict[int, list[Any]]]]) -> None:
        for place in self._fields.moving:
            first, *others = (values.get(place, columns[place]) for columns, values in views)
            if not all(all(map(np.array_equal, first, other)) for other in others):
                raise _core.UsageError(
                    f"the array {self._fields.kinds[place].field.name} follows the picture, and so differs "
                    "between Views, which share one label; take it in a sample_transform"
                )


def samples(dataset: Dataset, host: HostBatch, has_views: bool, use_torch: bool) -> Iterator[tuple[Any, Any]]:
    """Each image and label of a ragged batch. With Views, the image and a label that moves are lists."""
    fields = dataset._fields
    for slot in range(len(host.taken.ids)):
        images, labels = [], []
        for pictures, columns, changed in zip(host.images, host.columns, host.values, strict=True):
            values = [
                changed[place][slot] if place in changed else kind.value(columns[place][slot], use_torch)
                for place, kind in enumerate(fields.kinds)
            ]
            images.append(fields.image([picture[slot] for picture in pictures], values))
            labels.append(fields.label(values))
        yield images if has_views else images[0], labels if has_views and fields.always_moves else labels[0]


def _widened(batch: Any, widens: bool) -> Any:
    return _arrays.map_leaves(lambda masks: _arrays.cast(masks, "int64"), batch) if widens else batch
