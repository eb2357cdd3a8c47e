"""Random access to one split."""

import functools
import operator
import os
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

import numpy as np

from . import _arrays, _core, _labels, transforms
from ._arguments import AnyPath, byte_count, choice, located, seconds, whole
from ._fixed import Fixed, Targets
from ._log import printable
from ._translate import division
from .transforms import _step
from .transforms._containers import flatten

# The attributes that say what a Dataset has opened.
_OPENING = ("_cache", "_label_field", "_label_offset", "_layout", "_native", "_retry_seconds", "_root")


class LazyList(Sequence[Any]):
    """A read-only list whose items are made when they are asked for."""

    def __init__(self, length: int, make: Callable[[int], Any]) -> None:
        self._indices = range(length)
        self._make = make

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self._make(each) for each in self._indices[index]]
        return self._make(self._indices[index])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and all(map(operator.eq, self, other))


class Dataset(Fixed):
    """One split of a pack, or of a zip, SquashFS or HDF5 file. It stands in for torchvision's ImageFolder.

    Any number of threads may use it at once. It can be forked and pickled.
    """

    _own_targets: Any = None

    def __init__(
        self,
        root: AnyPath,
        split: str | None = None,
        transform: Any = None,
        target_transform: Callable[[Any], Any] | None = None,
        mode: str | None = None,
        *,
        label_offset: int = 0,
        cache_dir: AnyPath | None = None,
        cache_bytes: int | str | None = None,
        retry_seconds: float = 300,
        label_field: str | Sequence[str] | None = None,
        targets: Any = None,
        layout: str | None = None,
    ) -> None:
        if not isinstance(split, str | None):
            raise _core.UsageError("the second argument of Dataset is the split's name; write transform=...")
        self._root = located(root)
        self._cache = (
            "" if cache_dir is None else located(cache_dir),
            None if cache_bytes is None else byte_count("cache_bytes", cache_bytes),
        )
        self._retry_seconds = seconds("retry_seconds", retry_seconds)
        self._label_offset = whole("label_offset", label_offset)
        self._label_field = _labels.field_names(label_field, targets)
        self._layout = str(layout or "auto")
        self._open(split or "", mode)
        if targets is not None:
            self._own_targets = _labels.as_targets(targets, len(self))
        self.transform = transform
        self.target_transform = target_transform

    def _open(self, split: str, mode: str | None, identity: int | None = None) -> None:
        """With the `identity` that it had before an append, it has the samples that it had then."""
        grey = choice("mode", mode, {None: None, "RGB": False, "L": True})
        names = [self._label_field] if isinstance(self._label_field, str) else self._label_field
        fields = None if names is None else [os.fsencode(name) for name in names]
        native = _core.Dataset(
            self.root,
            os.fsencode(split),
            grey,
            self.label_offset,
            self._retry_seconds,
            fields,
            self._layout,
            *self._cache,
            identity,
        )
        self._adopt(native)

    def _adopt(self, native: _core.Dataset) -> None:
        self._native = native
        self._schema = native.schema()

    def _bare(self) -> "Dataset":
        """A copy that reads the same samples, without what the user has hung on it, which may not pickle."""
        bare = object.__new__(Dataset)
        own = {key: value for key, value in vars(self).items() if key in _OPENING}
        vars(bare).update(own, _transform=None, _target_transform=None)
        return bare

    @property
    def root(self) -> str:
        return self._root

    @property
    def split(self) -> str:
        return self._native.split()

    @property
    def mode(self) -> str:
        return "L" if self._native.grey() else "RGB"

    @property
    def label_offset(self) -> int:
        return self._label_offset

    @functools.cached_property
    def classes(self) -> list[str]:
        return self._schema.classes

    @functools.cached_property
    def class_names(self) -> list[str]:
        """Readable names where the source has them, and else `classes`."""
        return self._schema.class_names or self._schema.classes

    @functools.cached_property
    def class_to_idx(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.classes, self.label_offset)}

    @property
    def target_transform(self) -> Callable[[Any], Any] | None:
        return self._target_transform

    @target_transform.setter
    def target_transform(self, change: Callable[[Any], Any] | None) -> None:
        self._target_transform = change

    @property
    def transform(self) -> Any:
        return self._transform

    @transform.setter
    def transform(self, transform: Any) -> None:
        flatten(transform)  # Refuses what is no transform.
        self._transform = transform

    @property
    def detection(self) -> bool:
        """Whether a label is a dict of objects, not a class."""
        return self._schema.detection

    @property
    def schema(self) -> _core.Schema:
        """What the labels hold, such as `polygons`, `keypoint_count` and `masks`."""
        return self._schema

    @functools.cached_property
    def sizes(self) -> Any:
        """Each picture's height and width, as an array of shape (N, 2)."""
        return np.array([self._native.shape(id)[:2] for id in range(len(self))], np.int64).reshape(-1, 2)

    @functools.cached_property
    def fields(self) -> dict[str, str]:
        """The type of each field, such as "int64", "text" or "float32[5]"."""
        return self._schema.fields

    @functools.cached_property
    def category_ids(self) -> list[int]:
        """By label, the ids that a COCO file gives the classes; -1 below `label_offset`. Else it is empty."""
        ids = self._schema.category_ids
        return [-1] * self.label_offset + ids if ids else []

    @property
    def _has_classes(self) -> bool:
        """Whether a label is the class number in the pack."""
        return not (
            self.detection
            or self._schema.masks
            or self._own_targets is not None
            or self._native.label_fields()
        )

    @property
    def targets(self) -> Sequence[Any]:
        """Every label: a read-only list of class numbers, or else a sequence that makes items on demand."""
        return self._class_numbers if self._has_classes else LazyList(len(self), self.label)

    @functools.cached_property
    def _class_numbers(self) -> Targets:
        labels = self._native.labels()
        numbers = np.arange(-1, labels.max(initial=0) + 1).astype(object)  # One int object for each class.
        return Targets(numbers[labels + 1])

    @property
    def samples(self) -> Sequence[tuple[str, Any]]:
        """Every name and label, made on demand."""
        return LazyList(len(self), self._name_and_label)

    imgs = samples

    def name(self, index: SupportsIndex) -> str:
        """The sample's path in the source."""
        return self._native.name(self._id(index))

    def label(self, index: SupportsIndex) -> Any:
        """Its label before any transform. Only a mask, or a field that is a file, takes a read."""
        if self._own_targets is not None:
            return _labels.one(self._own_targets, self._id(index), _arrays.torch_installed())
        if names := self._native.label_fields():
            columns = (_labels.values_of(self._native.column(name, [self._id(index)])) for name in names)
            values = [_labels.one(column, 0, _arrays.torch_installed()) for column in columns]
            return _labels.named(self._label_field, values)
        if self._schema.masks:
            return _labels.mask_of(self._native.mask(self._id(index)))
        if self.detection:
            return _arrays.to_output(self._native.objects(self._id(index)), _arrays.torch_installed())
        return self._native.label(self._id(index))

    def label_rows(self, index: SupportsIndex) -> list[list[float]]:
        """Its objects as the rows of a YOLO label file, which has no crowds."""
        return self._native.label_rows(self._id(index))

    def read(self, index: SupportsIndex) -> bytes:
        """Its stored bytes, after their checksum has been checked."""
        return self._native.read(self._id(index))

    def column(self, name: str) -> Any:
        """One field of all samples: a NumPy array for numbers and vectors, and else a list."""
        return _labels.values_of(self._native.column(os.fsencode(name), None))

    def read_file(self, name: AnyPath) -> bytes:
        """Any stored file, by its path in the source."""
        return self._native.read_file(os.fsencode(name))

    def __len__(self) -> int:
        return self._native.size()

    def __getitem__(self, index: SupportsIndex) -> tuple[Any, Any]:
        image, label = _transformed_sample(self._native, self._schema, self._id(index), self._transform)
        if label is None:
            label = Dataset.label(self, index)
        return image, label if self.target_transform is None else self.target_transform(label)

    def __add__(self, other: Any) -> Any:
        """Both in one, each with its own labels, for a Loader or a DataLoader."""
        from torch.utils.data import ConcatDataset

        if isinstance(other, Dataset):
            check_class_numbers([self, other])
        return ConcatDataset[Any]([self, other])  # type: ignore[list-item]

    def __enter__(self) -> "Dataset":
        return self

    def __exit__(self, *_: object) -> None:
        """There is nothing to flush, and loaders made in the block stay usable after it."""

    def __getstate__(self) -> dict[str, Any]:
        state = {
            key: value
            for key, value in vars(self).items()
            if key not in ("_native", "_schema", "_class_numbers")
        }
        return {**state, "_opened": (self.split, self.mode, self._native.identity())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        split, mode, identity = vars(self).pop("_opened")
        self._open(split, mode, identity)
        if identity != self._native.identity():
            raise _core.DataError(f"{printable(self.root)}: was replaced after this Dataset was opened")

    def __repr__(self) -> str:
        return f"<Dataset {self.root!r}, {self.split}: {len(self)} samples, {len(self.classes)} classes>"

    def _id(self, index: SupportsIndex) -> int:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"index {index} is out of range for {len(self)} samples")
        return operator.index(index) % len(self)

    def _name_and_label(self, index: int) -> tuple[str, Any]:
        return self.name(index), self.label(index)


def check_class_numbers(datasets: Sequence[Dataset]) -> None:
    """Refuses a sum in which one number would stand for two classes, unless the user maps the labels."""
    names: dict[tuple[int, int], str] = {}
    for data in datasets:
        if data._own_targets is not None or data._native.label_fields():
            continue
        for number, name in enumerate(data.classes, data.label_offset):
            if (other := names.setdefault((id(data.target_transform), number), name)) != name:
                raise _core.UsageError(
                    f'in these datasets the label {number} means both "{printable(other)}" and '
                    f'"{printable(name)}". Join them with lumi_pack.concat, which matches classes by name, '
                    "or give each its own label_offset or target_transform"
                )


def _transformed_sample(
    data: _core.Dataset, schema: _core.Schema, id: int, transform: Any
) -> tuple[Any, Any]:
    """The picture, and its label if that moves too. The steps are taken as they are now."""
    use_torch = _arrays.torch_installed()
    steps = flatten(transform)
    moves_label = division.moves_label(schema)
    if moves_label or any(isinstance(step, _step.Step | transforms.Views) for step in steps):
        # Only a native counterpart can make the boxes follow one of torchvision's v1 steps.
        branch = division.split(steps, translating=moves_label)
    else:  # Called just as ImageFolder calls it.
        branch = division.Branch(rest=[transform] if callable(transform) else steps)
    rest = division.chain(branch.rest, schema, use_torch)
    seed = _step.draw_seed(use_torch) if branch.native else 0
    memory, shape, dtype, objects = data.sample(id, _step.native(branch.native), seed)
    tensors = use_torch and branch.form.container != "pillow"
    image = division.in_form(_arrays.typed(memory, shape, dtype, tensors), branch.form)
    if objects is None:
        return rest(image, None)[0], None
    if schema.masks:
        image, label = rest(image, objects)
        return image, _labels.mask_of(label)
    return rest(image, _arrays.to_output(objects, use_torch))
