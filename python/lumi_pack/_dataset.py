"""Random access to one split."""

import functools
import operator
import os
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

import numpy as np

from . import _arrays, _core, _labels, transforms
from ._arguments import AnyPath, byte_count, choice, located, seconds, whole
from ._changes import check_targets, keeping_the_old_transform, settings_of
from ._log import printable
from ._translate import division, native_steps
from .transforms._containers import flatten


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


class Dataset:
    """One split of a pack, or of a zip, SquashFS or HDF5 file. It stands in for torchvision's ImageFolder.

    Any number of threads may use it at once. It can be forked and pickled.
    """

    _retry_seconds = 300.0  # These are for older pickles.
    _cache: tuple[str, int | None] = ("", None)
    _label_field: str | list[str] | None = None
    _own_targets: Any = None
    _layout = "auto"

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
        self.root = located(root)
        self._cache = (
            "" if cache_dir is None else located(cache_dir),
            None if cache_bytes is None else byte_count("cache_bytes", cache_bytes),
        )
        self._retry_seconds = seconds("retry_seconds", retry_seconds)
        self.label_offset = whole("label_offset", label_offset)
        self._label_field = _labels.field_names(label_field, targets)
        self._layout = str(layout or "auto")
        self._open(split or "", mode)
        if targets is not None:
            self._own_targets = _labels.as_targets(targets, len(self))
        self._name_classes()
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

    def _name_classes(self) -> None:
        self.classes = self._schema.classes
        self.class_names = self._schema.class_names or list(self.classes)
        self.class_to_idx = {name: index for index, name in enumerate(self.classes, self.label_offset)}

    def _adopt(self, native: _core.Dataset) -> None:
        self._native = native
        self._schema = self._native.schema()
        self._reader: Callable[[int], tuple[Any, Any]] | None = None
        self.split = self._native.split()
        self.mode = "L" if self._native.grey() else "RGB"

    @property
    def transform(self) -> Any:
        return self._transform

    @transform.setter
    def transform(self, transform: Any) -> None:
        flatten(transform)  # Refuses what is no transform.
        self._transform = transform
        self._reader = None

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
        """By class number, the ids that a COCO file gives the classes. Empty for other layouts."""
        return self._schema.category_ids

    @property
    def _has_classes(self) -> bool:
        """Whether a label is the class number in the pack."""
        return not (
            self.detection
            or self._schema.masks
            or self._own_targets is not None
            or self._native.label_fields()
        )

    @functools.cached_property
    def targets(self) -> Sequence[Any]:
        """Every label: a list of class numbers, or else a sequence whose items are made on demand."""
        if not self._has_classes:
            return LazyList(len(self), self.label)
        labels = self._native.labels()
        numbers = np.arange(-1, labels.max(initial=0) + 1).astype(object)  # One int object for each class.
        targets: list[int] = numbers[labels + 1].tolist()
        return targets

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
            return _labels.mask_image(self._native.mask(self._id(index))["mask"])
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
        if self._reader is None:
            self._reader = _reader(self._native, self._transform)
        if type(self).__getitem__ is Dataset.__getitem__:  # A subclass may have its own use for them.
            check_targets(self, self._id(index))
        image, label = self._reader(self._id(index))
        if label is None:
            label = Dataset.label(self, index)
        return image, label if self.target_transform is None else self.target_transform(label)

    def __add__(self, other: Any) -> Any:
        """Both in one, each with its own labels, for a Loader or a DataLoader."""
        from torch.utils.data import ConcatDataset

        return ConcatDataset[Any]([self, other])  # type: ignore[list-item]

    def __enter__(self) -> "Dataset":
        return self

    def __exit__(self, *_: object) -> None:
        """There is nothing to flush, and loaders made in the block stay usable after it."""

    def __getstate__(self) -> dict[str, Any]:
        state = {
            key: value for key, value in vars(self).items() if key not in ("_native", "_schema", "_reader")
        }
        return {**state, "_identity": self._native.identity()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._open(self.split, self.mode, state["_identity"])
        if vars(self).pop("_identity") != self._native.identity():
            raise _core.DataError(f"{printable(self.root)}: was replaced after this Dataset was opened")

    def __repr__(self) -> str:
        return f"<Dataset {self.root!r}, {self.split}: {len(self)} samples, {len(self.classes)} classes>"

    def _id(self, index: SupportsIndex) -> int:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"index {index} is out of range for {len(self)} samples")
        return operator.index(index) % len(self)

    def _name_and_label(self, index: int) -> tuple[str, Any]:
        return self.name(index), self.label(index)


def _reader(data: _core.Dataset, transform: Any) -> Callable[[int], tuple[Any, Any]]:
    """Makes the function that gives a transformed picture, and its label if that moves too.

    It follows changes to the transform's steps.
    """
    read, taken_apart = _fixed_reader(data, transform)
    if transform is None or not taken_apart:
        return read
    settings = settings_of(transform)

    def read_current(index: int) -> tuple[Any, Any]:
        nonlocal read, settings
        if (now := settings_of(transform)) != settings:
            settings = now
            with keeping_the_old_transform():
                read = _fixed_reader(data, transform)[0]
        return read(index)

    return read_current


def _fixed_reader(data: _core.Dataset, transform: Any) -> tuple[Callable[[int], tuple[Any, Any]], bool]:
    """That function for the steps as they are now, and whether it has taken them apart."""
    schema = data.schema()
    use_torch = _arrays.torch_installed()
    steps = flatten(transform)
    moves_label = division.moves_label(schema)
    if moves_label or any(isinstance(step, native_steps.Step | transforms.Views) for step in steps):
        # Only a native counterpart can make the boxes follow one of torchvision's v1 steps.
        branch = division.split(steps, translating=moves_label)
    else:  # Called just as ImageFolder calls it, even if it is changed in place later.
        branch = division.Branch(rest=[transform] if callable(transform) else steps)
    native = native_steps.native(branch.native)
    rest = division.chain(branch.rest, schema, use_torch)
    tensors = use_torch and branch.form.container != "pillow"

    def read(index: int) -> tuple[Any, Any]:
        memory, shape, dtype, objects = data.sample(
            index, native, native_steps.draw_seed(use_torch) if native else 0
        )
        image = division.in_form(_arrays.typed(memory, shape, dtype, tensors), branch.form)
        if objects is None:
            return rest(image, None)[0], None
        if schema.masks:
            image, label = rest(image, objects)
            return image, _labels.mask_image(label["mask"])
        return rest(image, _arrays.to_output(objects, use_torch))

    return read, len(branch.rest) != 1 or branch.rest[0] is not transform
