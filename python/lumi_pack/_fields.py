"""Which fields a Dataset gives as its image and its label, and under which names."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import _arrays, _core
from ._arguments import whole
from ._kinds import Kind, is_deep, kind_of

Names = str | list[str] | None  # As a user gave them. A list asks for a dict.


def checked_names(option: str, names: Any) -> Names:
    if names is None or isinstance(names, str):
        return names
    if not (isinstance(names, list | tuple) and names and all(isinstance(name, str) for name in names)):
        raise _core.UsageError(f"{option} must be a field's name or a list of names, not {names!r}")
    if len(set(names)) < len(names):
        raise _core.UsageError(f"{option} names a field twice")
    return list(names)


def checked_bands(bands: Any, images: Names) -> list[list[int]]:
    """One list for all image fields, or one for each."""
    if bands is None:
        return []
    if not isinstance(bands, Mapping):
        numbers = np.asarray(bands)
        if numbers.ndim != 1 or numbers.dtype.kind not in "iu":
            raise _core.UsageError(f"bands must be a list of band numbers, such as [3, 2, 1], not {bands!r}")
        return [[whole("a band", number) for number in numbers.tolist()]]
    names = _listed(images, [])
    if unknown := [name for name in bands if name not in names]:
        raise _core.UsageError(f"bands names {unknown[0]!r}, which image_field does not")
    return [checked_bands(bands[name], None)[0] if name in bands else [] for name in names]


def native_names(names: Names) -> list[bytes] | None:
    return None if names is None else list(map(os.fsencode, [names] if isinstance(names, str) else names))


def as_targets(targets: Any, count: int) -> Any:
    """A copy of the user's labels: an array if they are numbers or equally long vectors, and else a list."""
    if isinstance(targets, str | bytes | dict) or not hasattr(targets, "__len__"):
        raise _core.UsageError(f"targets must be a list or an array, not {type(targets).__name__}")
    if len(targets) != count:
        raise _core.UsageError(f"targets has {len(targets)} labels, but there are {count} samples")
    try:
        array = np.array(targets.detach().cpu().numpy() if _arrays.is_tensor(targets) else targets)
    except ValueError:
        return list(targets)
    if array.dtype.kind in "iu" and array.ndim == 1:
        return array.astype(np.int64)  # What a loss wants of class numbers.
    return array if array.dtype.kind in "biuf" else list(targets)


class Sample(dict[str, Any]):
    """What a `sample_transform` gets. A lone image or label field also answers to "image" or "label"."""

    own_names: Mapping[str, str] = {}

    def __missing__(self, key: str) -> Any:
        if self.own_names.get(key) not in self:
            raise KeyError(f"{key!r}; the sample has {', '.join(self)}")
        return self[self.own_names[key]]


class Fields:
    """The chosen fields. The pictures among the image fields go through the steps of a transform.

    All others come in columns: first the labels, and then the image fields that are no pictures. Lists of
    columns, values or batches have an item for each of these `kinds`.
    """

    def __init__(self, native: _core.Dataset, images: Names, labels: Names, has_targets: bool) -> None:
        self._image_names, self._label_names = images, None if has_targets else labels
        self._images = native.image_fields()
        self._native_labels = len(native.label_fields())
        self.has_targets = has_targets
        self.labels = [Kind(None)] if has_targets else list(map(kind_of, native.label_fields()))
        self.kinds = self.labels + [kind_of(field) for field in self._images if field.type != "picture"]
        self.picture_names = [field.name for field in self._images if field.type == "picture"]
        self.pictures = len(self.picture_names)
        self.bands = self._images[0].bands
        self.deep = any(map(is_deep, self._images))
        self.is_one_picture = self.pictures == len(self._images) == 1
        self.moving = [place for place, kind in enumerate(self.kinds) if kind.moves]
        self.always_moves = any(kind.always_moves for kind in self.labels)
        self.is_class = [getattr(kind.field, "type", None) for kind in self.labels] == ["class"]

    def columns(self, natives: list[Any], views: int = 1, targets: Any = None) -> list[list[Any]]:
        """For each view, the columns in what the extension gave. `targets` is that of the user's own."""
        if self.has_targets:
            natives = [targets, *natives[self._native_labels :]]
        whole = [
            native if kind.field is None else kind.column(native)
            for kind, native in zip(self.kinds, natives, strict=True)
        ]
        if views == 1:
            return [whole]
        return [
            [
                column[view * len(column) // views : (view + 1) * len(column) // views]
                if kind.moves
                else column
                for kind, column in zip(self.kinds, whole, strict=True)
            ]
            for view in range(views)
        ]

    def image(self, pictures: Sequence[Any], items: Sequence[Any]) -> Any:
        """What a user gets, from the pictures and an item for each kind."""
        return _named(self._image_names, self._image_items(pictures, items))

    def label(self, items: Sequence[Any]) -> Any:
        return _named(self._label_names, items[: len(self.labels)])

    def label_items(self, label: Any) -> list[Any] | None:
        """The reverse of `label`, or None if it has lost a name."""
        if not isinstance(self._label_names, list):
            return [label]
        is_whole = isinstance(label, dict) and label.keys() == set(self._label_names)
        return [label[name] for name in self._label_names] if is_whole else None

    def sample(self, id: int, name: str, pictures: Sequence[Any], values: Sequence[Any]) -> Sample:
        """A field named "id" or "name" keeps that name."""
        labels = _listed(self._label_names, [getattr(self.labels[0].field, "name", "label")])
        images = _listed(self._image_names, [self._images[0].name])
        sample = Sample(id=id, name=name)
        sample.update(zip(labels, values, strict=False))
        sample.update(zip(images, self._image_items(pictures, values), strict=True))
        sample.own_names = {
            key: own[0] for key, own in [("image", images), ("label", labels)] if len(own) == 1
        }
        return sample

    def _image_items(self, pictures: Sequence[Any], items: Sequence[Any]) -> list[Any]:
        own, others = iter(pictures), iter(items[len(self.labels) :])
        return [next(own if field.type == "picture" else others) for field in self._images]


def _listed(names: Names, default: list[str]) -> list[str]:
    return default if names is None else [names] if isinstance(names, str) else names


def _named(names: Names, items: Sequence[Any]) -> Any:
    return dict(zip(names, items, strict=True)) if isinstance(names, list) else items[0]
