"""Parts of a dataset, and several datasets as one."""

import math
import sys
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _core
from ._arguments import whole
from ._concatenation import Concatenation
from ._dataset import Dataset


class Subset:
    """The samples of `dataset` at `indices`, which may repeat. It is torch's Subset without torch."""

    __slots__ = ("dataset", "indices")  # So `subset.transform = ...`, which would change nothing, raises.

    def __init__(self, dataset: Any, indices: Sequence[int] | NDArray[np.integer[Any]]) -> None:
        self.dataset = dataset
        self.indices = indices

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: int) -> Any:
        return self.dataset[self.indices[index]]


def random_split(dataset: Any, lengths: Sequence[float], seed: int = 0) -> list[Subset]:
    """Deals `dataset` into parts, the same on every rank and machine.

    `lengths` are counts that add up to its length, or fractions that add up to 1. The squares that `--tile`
    has cut from one scene stay together, so there the fractions are those of the scenes.
    """
    scenes = _scenes_of(dataset)
    if scenes is None:
        return [Subset(dataset, indices) for indices in _dealt(len(dataset), lengths, seed)]
    count = int(scenes.max()) + 1
    parts = _dealt(count, lengths, seed) if math.isclose(sum(lengths), 1) else []
    if not parts or any(length > 0 and len(part) == 0 for length, part in zip(lengths, parts, strict=True)):
        raise _core.UsageError(
            f"the squares of a scene look alike and stay in one part, so {list(lengths)} cannot be made "
            f"of whole scenes, of which there are {count}; give fractions that leave each part a scene, "
            'or choose a Subset by column("origin")'
        )
    return [Subset(dataset, np.flatnonzero(np.isin(scenes, part)).tolist()) for part in parts]


def _scenes_of(data: Any) -> NDArray[np.intp] | None:
    """Each sample's scene, numbered from 0, if it is a square that `--tile` has cut."""
    under = data
    while isinstance(under, Subset):
        under = under.dataset
    if not isinstance(under, Dataset) or not {"scene", "origin"} <= under.fields.keys() or len(data) == 0:
        return None
    ids = resolve(data)[1]
    names = np.array(under.column("scene"))
    return np.unique(names if ids is None else names[ids], return_inverse=True)[1]


def _dealt(size: int, lengths: Sequence[float], seed: int) -> list[Any]:
    counts = [int(length) for length in lengths]
    counted = all(isinstance(length, Integral) for length in lengths) and sum(counts) == size
    if not (counted or math.isclose(sum(lengths), 1)) or min(lengths, default=-1) < 0:
        raise _core.UsageError(
            f"lengths must be counts that add up to {size} or fractions that add up to 1, not {list(lengths)}"
        )
    if not counted:
        counts = [math.floor(size * fraction) for fraction in lengths]
        takers = [part for part, fraction in enumerate(lengths) if fraction > 0]
        for extra in range(size - sum(counts)):
            counts[takers[extra % len(takers)]] += 1
    return list(_core.random_split(counts, whole("seed", seed, bits=64)))


def concat(datasets: Sequence[Any]) -> Dataset:
    """One Dataset with the samples of these Datasets and Subsets, in turn. Classes are matched by name.

    Classes that the first part lacks come after its own. All parts need the same transform, or none, and
    labels of one kind. The result has the fields that all parts have. `a + b` keeps each part's own class
    numbers instead, and is refused if a number would mean two classes.
    """
    if not isinstance(datasets, list | tuple):
        raise _core.UsageError("concat takes a list of Datasets or Subsets, such as concat([a, b])")
    return Concatenation([resolve(data) for data in datasets], match_classes=True)


def _indices_of(subset: Any) -> NDArray[Any]:
    indices = subset.indices
    return (
        np.arange(indices.start, indices.stop, indices.step)
        if type(indices) is range
        else np.asarray(indices)
    )


def fingerprint(data: Any) -> list[Any]:
    """Compares equal to an earlier one unless a Subset or sum in `data` was edited since."""
    if isinstance(data, Dataset):
        return [id(data)]
    if hasattr(data, "indices"):
        return [_core.checksum(_indices_of(data)), fingerprint(data.dataset)]
    return [fingerprint(part) for part in data.datasets]


def resolve(data: Any) -> tuple[Dataset, NDArray[np.int64] | None]:
    """The Dataset under any number of Subsets and sums, and the ids that they pick; None for all."""
    torch_data = sys.modules.get("torch.utils.data")
    subsets: tuple[Any, ...] = (Subset, torch_data.Subset) if torch_data else (Subset,)
    sums: tuple[Any, ...] = (torch_data.ConcatDataset,) if torch_data else ()
    for kind in (Dataset, *subsets, *sums):
        for method, instead in [("__getitem__", "sample_transform="), ("__len__", "a Subset")]:
            if isinstance(data, kind) and getattr(type(data), method) is not getattr(kind, method):
                raise _core.UsageError(
                    f"a Loader would bypass the {method} of {type(data).__name__}; "
                    f"move that work into {instead}"
                )
    if isinstance(data, Dataset):
        return data, None
    if isinstance(data, sums):
        return Concatenation([resolve(part) for part in data.datasets], match_classes=False), None
    if not isinstance(data, subsets):
        raise _core.UsageError(
            f"a Loader takes a lumi_pack Dataset, a Subset of one or a path, not {type(data).__name__}"
        )
    dataset, ids = resolve(data.dataset)
    size = len(data.dataset)
    indices = _indices_of(data)
    if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
        raise _core.UsageError("the indices of a Subset must be a flat sequence of whole numbers")
    indices = _arrays.kept(indices, np.int64)
    least, most = (indices.min(), indices.max()) if indices.size else (0, -1)
    if least < -size or most >= size:
        outside = indices[(indices < -size) | (indices >= size)]
        raise _core.UsageError(f"a Subset has the index {outside[0]}, but there are {size} samples")
    indices = indices % size if least < 0 else indices
    return dataset, indices if ids is None else ids[indices]
