"""Random access to one split."""

import functools
import operator
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, SupportsIndex

import numpy as np

from . import _arrays, _core, transforms
from ._arguments import AnyPath, byte_count, choice, located, seconds, whole
from ._description import Patterns, Splits, match_words, split_words
from ._fields import Fields, as_targets, checked_bands, checked_names, native_names
from ._fixed import Fixed, Targets
from ._kinds import Kind, height_axis, kind_of, size_of
from ._log import printable
from ._translate import division, no_data, with_labels
from ._translate.chain import Chain, Use, holds_albumentations
from ._translate.form import first_form, from_memory
from ._translate.parts import opened
from .transforms import _step
from .transforms._containers import flatten

# The attributes that say what a Dataset has opened.
_OPENING = (
    "_bands",
    "_cache",
    "_crowds",
    "_description",
    "_image_field",
    "_label_field",
    "_masks",
    "_mode",
    "_label_offset",
    "_layout",
    "_native",
    "_retry_seconds",
    "_root",
)
_MADE_ANEW = ("_class_numbers", "_fields", "_native", "_schema")  # A pickle leaves these out.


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

    `data[i]` gives a picture and its label, after the transforms. A photo is a Pillow image, and a deep
    picture a tensor (C, H, W). Any number of threads may use a Dataset at once. It can be forked and pickled,
    so a DataLoader takes it too. Only its three transforms can be assigned, and they act from a Loader's next
    pass on.

    Args:
        root: A path, or an address in S3.
        split: By default `train`, or the only split.
        transform: The steps for each picture: a list, or a transform of torchvision, timm or Albumentations.
        target_transform: A function of each label. It runs in your own process.
        mode: `"RGB"` or `"L"` (grey) asks for 8 bits: the upper 8 of a whole number, and 0 to 1 of a float.
        label_offset: Is added to every class number.
        cache_dir: A folder that keeps the bytes that were fetched, also for later jobs. Only you can read
            them.
        cache_bytes: The limit for all caches in that folder together. By default it is half of the free room.
            A cache that has not been used for 15 minutes is deleted when another needs its room.
        retry_seconds: How long to wait for storage that fails.
        label_field: The field that is the label. A list of names gives a dict.
        targets: Your own label for each sample, in the order of the ids. No step moves these.
        image_field: The field in the picture's place, which may be an array. A list of names gives a dict.
        sample_transform: Gets a dict of the chosen fields after `transform`, with `id` and `name`, and
            returns the sample. It runs in workers, and its results are collated as in a DataLoader. It cannot
            be combined with a `target_transform`.
        bands: Picks bands, counted from 0: a list for every image field, or a dict of lists by field.
        masks: Whether objects come with instance masks. By default they do if COCO stores an object other
            than a crowd as run lengths.
        crowds: With `False`, objects with `iscrowd` are left out.
        layout: This and the rest say how to read an archive, and are as for `pack`.
        match: Patterns that describe its files.
        splits: What `pack` calls `split`.
        separator: What stands between the classes in a label cell.
        name_encoding: That of the names in a zip.
        strict: With `False`, what cannot be used is left out.
    """

    _bands: Sequence[list[int]] = ()
    _crowds = True
    _masks: bool | None = None
    _own_targets: Any = None
    _description: tuple[Sequence[bytes], Sequence[bytes], str, str, bool] = ((), (), "", "", True)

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
        image_field: str | Sequence[str] | None = None,
        sample_transform: Callable[[dict[str, Any]], Any] | None = None,
        match: Patterns | None = None,
        splits: Splits | None = None,
        separator: str | None = None,
        name_encoding: str | None = None,
        strict: bool = True,
        bands: Sequence[int] | Mapping[str, Sequence[int]] | None = None,
        masks: bool | None = None,
        crowds: bool = True,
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
        if targets is not None and label_field is not None:
            raise _core.UsageError("give either label_field= or targets=, not both")
        self._image_field = checked_names("image_field", image_field)
        # With targets it is an empty list, since no label of the pack's is wanted.
        self._label_field = checked_names("label_field", label_field) if targets is None else []
        self._mode = mode
        self._masks, self._crowds = None if masks is None else bool(masks), bool(crowds)
        self._bands = checked_bands(bands, self._image_field)
        self._layout = str(layout or "auto")
        self._description = (
            match_words(match),
            split_words(splits),
            str(separator or ""),
            str(name_encoding or ""),
            bool(strict),
        )
        self._open(split or "")
        if targets is not None:
            self._own_targets = as_targets(targets, len(self))
        self.transform = transform
        self.target_transform = target_transform
        self.sample_transform = sample_transform

    def _open(self, split: str, identity: int | None = None) -> None:
        """With the `identity` that it had before an append, it has the samples that it had then."""
        grey = choice("mode", self._mode, {None: None, "RGB": False, "L": True, "stored": None})
        native = _core.Dataset(
            self.root,
            os.fsencode(split),
            grey,
            self.label_offset,
            self._retry_seconds,
            native_names("" if self._label_field is None else self._label_field),
            self._layout,
            *self._cache,
            identity,
            native_names(self._image_field),
            self._description,
            self._bands,
            self._masks,
            self._crowds,
        )
        self._adopt(native)

    def _adopt(self, native: _core.Dataset) -> None:
        self._native = native
        self._schema = native.schema()

    def _bare(self) -> "Dataset":
        """A copy that reads the same samples, without what the user has hung on it, which may not pickle."""
        bare = object.__new__(Dataset)
        own = {key: value for key, value in vars(self).items() if key in _OPENING}
        vars(bare).update(own, _transform=None, _target_transform=None, _sample_transform=None)
        bare._own_targets = None if self._own_targets is None else ()
        return bare

    @functools.cached_property
    def _fields(self) -> Fields:
        return Fields(self._native, self._image_field, self._label_field, self._own_targets is not None)

    def _columns(self, natives: list[Any], ids: Any, views: int = 1) -> list[list[Any]]:
        """As `Fields.columns`, with the user's own targets of these samples."""
        targets = self._own_targets
        if targets is not None:
            targets = targets[ids] if isinstance(targets, np.ndarray) else [targets[id] for id in ids]
        return self._fields.columns(natives, views, targets)

    def _require_still_targets(self, transform: Any, ids: Any) -> None:
        """The steps move only what is in the pack, so this refuses a target that has its picture's size."""
        targets = self._own_targets
        may_be_dense = isinstance(targets, list) or getattr(targets, "ndim", 0) > 2
        for id in ids if may_be_dense and self._fields.pictures else []:
            shape = getattr(targets[id], "shape", None) or size_of(targets[id]) or ()
            if len(shape) < 2:
                continue
            height, width, _ = self._native.shape(id)
            if height_axis(shape, (height, width)) is None:
                continue
            for step in filter(with_labels.leaves_label_behind, flatten(transform)):
                raise _core.UsageError(
                    f"{_step.describe(step)} may move the picture and not its target, which has the "
                    "picture's size. Store the targets in the pack, as with lumi_pack.write, or move both in "
                    "a function (image, label) -> (image, label)"
                )

    def _column(self, kind: Kind, ids: Any = None) -> Any:
        return kind.column(self._native.column(kind.field, np.arange(len(self)) if ids is None else ids))

    @property
    def root(self) -> str:
        return self._root

    @property
    def split(self) -> str:
        return self._native.split()

    @property
    def mode(self) -> str:
        """It is "RGB" or "L" for 8-bit photos, and "stored" for pictures that keep their own values."""
        return self._native.mode()

    @property
    def bands(self) -> int:
        """How many channels its first image field has."""
        return self._native.image_fields()[0].bands

    @property
    def dtype(self) -> str:
        """The type of that field's values, such as "uint16"."""
        return self._native.image_fields()[0].dtype

    @property
    def label_offset(self) -> int:
        return self._label_offset

    @functools.cached_property
    def classes(self) -> list[str]:
        """The classes as the source names them, by number."""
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
    def sample_transform(self) -> Callable[[dict[str, Any]], Any] | None:
        """It gets a dict of the fields after `transform`, with "id" and "name", and returns the sample."""
        return self._sample_transform

    @sample_transform.setter
    def sample_transform(self, change: Callable[[dict[str, Any]], Any] | None) -> None:
        if change is not None and not callable(change):
            raise _core.UsageError("sample_transform must be a function of one sample")
        self._sample_transform = change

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
    def targets(self) -> Sequence[Any]:
        """Every label: a read-only list of class numbers, or else a sequence that makes items on demand."""
        return self._class_numbers if self._fields.is_class else LazyList(len(self), self.label)

    @functools.cached_property
    def _class_numbers(self) -> Targets:
        labels = self._column(self._fields.labels[0])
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
        id, kinds = self._id(index), self._fields.labels
        items = [
            self._own_targets[id] if kind.field is None else self._column(kind, [id])[0] for kind in kinds
        ]
        use_torch = _arrays.torch_installed()
        return self._fields.label(
            [kind.value(item, use_torch) for kind, item in zip(kinds, items, strict=True)]
        )

    def label_rows(self, index: SupportsIndex) -> list[list[float]]:
        """Its objects as the rows of a YOLO label file, which has no crowds."""
        return self._native.label_rows(self._id(index))

    def read(self, index: SupportsIndex) -> bytes:
        """Its stored bytes, after their checksum has been checked."""
        return self._native.read(self._id(index))

    def column(self, name: str) -> Any:
        """One field of all samples: a NumPy array for numbers, vectors and equal arrays, and else a list.

        A sample without a value has -1, `False`, NaN, `""` or `None`.
        """
        return self._column(kind_of(self._native.field(os.fsencode(name))))

    def read_file(self, name: AnyPath) -> bytes:
        """Any stored file, by its path in the source."""
        return self._native.read_file(os.fsencode(name))

    def __len__(self) -> int:
        return self._native.size()

    def __getitem__(self, index: SupportsIndex) -> Any:
        id, fields = self._id(index), self._fields
        pictures, values = self._transformed(id)
        if self.sample_transform is not None:
            require_no_target_transform(self)
            return self.sample_transform(fields.sample(id, self._native.name(id), pictures, values))
        label, change = fields.label(values), self.target_transform
        return fields.image(pictures, values), label if change is None else change(label)

    def _transformed(self, id: int) -> tuple[list[Any], list[Any]]:
        """The pictures, and a value for each kind. The steps are taken as they are now."""
        fields, use_torch = self._fields, _arrays.torch_installed()
        self._require_still_targets(self._transform, [id])
        steps = flatten(self._transform)
        # Only a native counterpart can make other fields follow one of torchvision's v1 steps.
        translating = bool(fields.moving) or not fields.is_one_picture or fields.deep
        has_ours = any(isinstance(step, _step.Step | transforms.Views) for step in steps)
        if not (
            translating
            or has_ours
            or any(with_labels.needs_label(step) or holds_albumentations(step) for step in steps)
        ):
            steps = [self._transform] if callable(self._transform) else steps  # As ImageFolder calls it.
        # Translating Albumentations anew for each sample would cost more than it gains.
        steps = opened(steps, fields, translating=False, batches_labels=False)
        branch = division.split(steps, first_form(fields), translating)
        branch.native[:0] = no_data.guard([branch.plan])
        rest = Chain(branch.rest, Use(fields, use_torch, translating, batched=False))
        seed = _step.draw_seed(use_torch) if branch.native else 0
        results, natives = self._native.sample(id, _step.native(branch.native), seed)
        pictures = [from_memory(*result, branch.form, True, use_torch) for result in results]
        [columns] = self._columns(natives, [id])
        values = [
            kind.value(column[0], use_torch) for kind, column in zip(fields.kinds, columns, strict=True)
        ]
        return rest.run(pictures, values)[:2]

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
        state = {key: value for key, value in vars(self).items() if key not in _MADE_ANEW}
        return {**state, "_opened": (self.split, self._native.identity())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        split, identity = vars(self).pop("_opened")
        self._open(split, identity)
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
    vectors: dict[int, list[str]] = {}
    for data in datasets:
        fields = [kind.field for kind in data._fields.labels if kind.field]
        # A multi-hot vector has a number for each class, and no offset moves those.
        is_multi_hot = any(not field.own and 0 < field.length == len(data.classes) for field in fields)
        if is_multi_hot and vectors.setdefault(id(data.target_transform), data.classes) != data.classes:
            raise _core.UsageError(
                "the multi-hot labels of these datasets need the same classes in the same order; pack them "
                "with the same --classes, or give each its own target_transform"
            )
        if not any(field.own for field in fields):
            continue
        for number, name in enumerate(data.classes, data.label_offset):
            if (other := names.setdefault((id(data.target_transform), number), name)) != name:
                raise _core.UsageError(
                    f'in these datasets the label {number} means both "{printable(other)}" and '
                    f'"{printable(name)}". Join them with lumi_pack.concat, which matches classes by name, '
                    "or give each its own label_offset or target_transform"
                )


def require_no_target_transform(data: Dataset) -> None:
    if data.target_transform is not None:
        raise _core.UsageError(
            "a sample_transform gets the label as it is; do the target_transform's work there"
        )
