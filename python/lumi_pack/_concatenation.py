"""Several datasets as one."""

import bisect
import itertools
import operator
import pickle
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._dataset import Dataset, LazyList, check_class_numbers

Part = tuple[Dataset, NDArray[np.int64] | None]  # A dataset, and the ids to take from it; None for all.
_TRANSFORMS = ("transform", "target_transform", "sample_transform")


class Concatenation(Dataset):
    """The samples of its parts, one part after another.

    With `match_classes`, a class keeps its name. Without, each sample keeps the label that its part gives it.
    """

    def __init__(self, parts: Sequence[Part], match_classes: bool) -> None:
        self._parts = [inner for part in parts for inner in _summands(part)]
        self._match_classes = match_classes
        datasets = [data for data, _ in self._parts]
        self._open("")
        if not _are_alike([data.sample_transform for data in datasets]):
            raise _core.UsageError("the datasets differ in their sample_transform; give all the same one")
        if not _are_alike([data.transform for data in datasets]):
            raise _core.UsageError(
                "the datasets have different transforms; give all the same one, or give it to the Loader"
            )
        first = datasets[0]
        self._root = " + ".join(data.root for data in datasets)
        self._retry_seconds, self._label_field = first._retry_seconds, first._label_field
        self._image_field = first._image_field
        self.sample_transform = first.sample_transform
        self._label_offset = first.label_offset if match_classes else 0
        self.transform = first.transform
        self.target_transform = first.target_transform
        self._join_targets(datasets)
        if not match_classes:
            check_class_numbers(datasets)
        self._copied = self._transforms_of_parts()

    def _transforms_of_parts(self) -> list[Any]:
        return [getattr(data, name) for data, _ in self._parts for name in _TRANSFORMS]

    def _require_unedited_parts(self) -> None:
        if any(map(operator.is_not, self._copied, self._transforms_of_parts())):
            raise _core.UsageError(
                "a transform of a part was replaced after the datasets were joined; assign it to the joined "
                "dataset, or join them again and make a new Loader"
            )

    def _transformed(self, id: int) -> tuple[list[Any], list[Any]]:
        self._require_unedited_parts()
        return super()._transformed(id)

    def _open(self, split: str, identity: int | None = None) -> None:
        self._adopt(_core.concat([(data._native, ids) for data, ids in self._parts], self._match_classes))

    def _bare(self) -> Dataset:
        bare = object.__new__(Concatenation)
        parts = [(data._bare(), ids) for data, ids in self._parts]
        vars(bare).update(vars(super()._bare()), _parts=parts, _match_classes=self._match_classes)
        return bare

    def _join_targets(self, datasets: list[Dataset]) -> None:
        given = [data._own_targets for data in datasets if data._own_targets is not None]
        alike = _are_alike([data.target_transform for data in datasets])
        if alike and not given:
            return
        if alike and len(given) == len(datasets):
            self._own_targets = _joined_targets(self._parts)
        elif self._match_classes or any(data._fields.always_moves for data in datasets):
            raise _core.UsageError(
                "the datasets differ in their target_transform, or only some have targets; make them alike"
            )
        else:
            self._own_targets = LazyList(len(self), _PartLabels(self._parts))
            self.target_transform = _unchanged  # So that a Loader collates the labels as torch would.


def _summands(part: Part) -> list[Part]:
    """A sum has no one list of classes, so its parts take its place."""
    data, ids = part
    if not isinstance(data, Concatenation) or data._match_classes:
        return [part]
    if ids is not None:
        raise _core.UsageError("a Subset of a + b cannot be joined to more; take Subsets of a and of b")
    return data._parts


class _PartLabels:
    """Gives a sample the label that its part gives it."""

    def __init__(self, parts: list[Part]) -> None:
        self._parts = parts
        self._starts = [0, *itertools.accumulate(len(data if ids is None else ids) for data, ids in parts)]

    def __call__(self, index: int) -> Any:
        place = bisect.bisect_right(self._starts, index) - 1
        (data, ids), index = self._parts[place], index - self._starts[place]
        label = data.label(index if ids is None else ids[index])
        return label if data.target_transform is None else data.target_transform(label)


def _unchanged(label: Any) -> Any:
    return label


def _joined_targets(parts: list[Part]) -> Any:
    chosen = [(data._own_targets, np.arange(len(data)) if ids is None else ids) for data, ids in parts]
    shapes = {targets.shape[1:] if isinstance(targets, np.ndarray) else None for targets, _ in chosen}
    if len(shapes) == 1 and None not in shapes:
        return np.concatenate([targets[ids] for targets, ids in chosen])
    return [targets[id] for targets, ids in chosen for id in ids]


def _are_alike(transforms: list[Any]) -> bool:
    if all(transform is transforms[0] for transform in transforms):
        return True
    try:
        return len({pickle.dumps(transform) for transform in transforms}) == 1
    except (pickle.PicklingError, AttributeError, TypeError):
        return False
