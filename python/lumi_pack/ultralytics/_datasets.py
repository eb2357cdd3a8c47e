"""Ultralytics' datasets over a pack. Each works with Ultralytics' loader, and tells ours what to do."""

import contextlib
import copy
import functools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from ultralytics.data import dataset as stock
from ultralytics.utils import DEFAULT_CFG

from .. import Dataset, _core
from ..transforms._step import Internal
from ._comparison import check_agreement
from ._packs import Stored, label_kind, read_bgr, read_mask, share, stored
from ._recipe import NotNativeError, Recipe, attributes_of, for_classes, for_objects, tell
from ._targets import LEFT_OUT

# The labels that can serve each task of a YOLODataset.
_NEEDS = {
    "detect": ["objects"],
    "pose": ["objects"],
    "segment": ["polygons"],
    "obb": ["polygons"],
    "semantic": ["masks", "polygons"],
}

# Where Ultralytics has no semantic segmentation, it is a class that nobody uses.
_SemanticDataset: Any = getattr(stock, "SemanticDataset", None) or type("Unused", (stock.YOLODataset,), {})


class _NoFile:
    """Stands for a picture's .npy cache, so that Ultralytics does not ask the file system about each."""

    def exists(self) -> bool:
        return False


def _outline(row: list[float]) -> Any:
    if len(row) > 5:
        return np.array(row[1:], np.float32).reshape(-1, 2)
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * row[3:] / 2 + row[1:3]
    return corners.astype(np.float32)


def _rows_of(data: Dataset, id: int) -> list[list[float]]:
    """Those of the label file that Ultralytics' converter would have written."""
    rows = data.label_rows(id)
    if "difficult" not in data.schema.object_keys:
        return rows
    label = {key: np.asarray(value) for key, value in data.label(id).items() if key in ("boxes", *LEFT_OUT)}
    has_row = (label["boxes"][:, 2:] > label["boxes"][:, :2]).all(axis=1) & (label.get("iscrowd", 0) == 0)
    return [row for row, difficult in zip(rows, label["difficult"][has_row], strict=True) if not difficult]


def _check_labels(data: Dataset, task: str) -> None:
    if task not in _NEEDS:
        raise _core.UsageError(f"{data.root}: Ultralytics' task {task!r} cannot read a pack")
    has_polygons = data.schema.polygons and not data.schema.keypoint_count
    if label_kind(data) in _NEEDS[task] or (has_polygons and "polygons" in _NEEDS[task]):
        return
    has = "boxes" if data.detection else label_kind(data)
    needs = "oriented boxes" if task == "obb" else " or ".join(_NEEDS[task])
    raise _core.UsageError(f"{data.root}: has only {has}, and this model needs {needs}")


def _labels_of(data: Dataset, id: int, with_keypoints: bool) -> dict[str, Any]:
    schema = data.schema
    rows = _rows_of(data, id) if data.detection else []
    outlines = [_outline(row) for row in rows] if schema.polygons and not schema.keypoint_count else []
    boxes = np.array([row[1:5] for row in rows], np.float32).reshape(-1, 4)
    for box, outline in zip(boxes, outlines, strict=False):
        low, high = outline.min(axis=0), outline.max(axis=0)
        box[:] = *(low + high) / 2, *high - low
    keypoints = None
    if with_keypoints:
        shape = (len(rows), schema.keypoint_count, schema.keypoint_dims)
        keypoints = np.array([row[5:] for row in rows], np.float32).reshape(shape)
        if schema.keypoint_dims == 2:
            keypoints = np.dstack([keypoints, (keypoints >= 0).all(axis=2)])
    return {
        "im_file": str(stored(data, id)),
        "shape": tuple(data.sizes[id].tolist()),
        "cls": np.array([row[0] for row in rows], np.float32).reshape(-1, 1),
        "bboxes": boxes,
        "bbox_format": "xywh",
        "normalized": True,
        "segments": outlines,
        "keypoints": keypoints,
    }


class Packed:
    """What the loaders need of a dataset."""

    packed: Dataset
    settings: Any
    augment: bool
    cache: str | None = None
    fell_back = False

    def ids(self) -> list[int]:
        """For each index, the sample's id in `packed`."""
        raise NotImplementedError

    def recipe(self) -> Recipe:
        """Raises NotNativeError if the native steps cannot do what this dataset does now."""
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        """A class that `packed_kind` has made cannot be found by its name, so a worker makes it again."""
        kind = type(self)
        return _blank, (vars(kind).get("made_from", kind),), vars(self)


class PackedObjects(Packed, stock.YOLODataset):
    def __init__(self, *args: Any, **options: Any) -> None:
        self.task = options.get("task", "detect")
        self.settings = options.get("hyp", DEFAULT_CFG)
        self.kept_classes = options.get("classes")
        super().__init__(*args, **options)
        self.index_of = {id: index for index, id in enumerate(self.ids())}
        self._digest_of_pack = self._digest()

    def ids(self) -> list[int]:
        return [path.id for path in self.im_files]

    def recipe(self) -> Recipe:
        recipe = self._recipe_for(self.transforms)
        if self._digest() != self._digest_of_pack:
            raise NotNativeError("the dataset's labels or im_files were changed")
        return recipe

    def _recipe_for(self, pipeline: Any) -> Recipe:
        if self.task == "semantic":
            raise NotNativeError("the augmentation of semantic segmentation is not native")
        for kind in type(self).__mro__:  # The comparison knows only the plain one. RT-DETR's stretches.
            if kind.__module__.startswith("ultralytics.") and kind not in PackedObjects.__mro__:
                raise NotNativeError(f"{kind.__name__} is not native")
        recipe = for_objects(self, pipeline)
        check_agreement(self.task, self.settings)
        return recipe

    def build_transforms(self, *args: Any, **options: Any) -> Any:
        pipeline = super().build_transforms(*args, **options)
        self.as_built = attributes_of(pipeline)
        return pipeline

    def _digest(self) -> int:
        rows = b"".join([label[key].tobytes() for label in self.labels for key in ("cls", "bboxes")])
        return hash((rows, self.single_cls, *self.im_files))

    def get_img_files(self, img_path: Stored) -> list[Stored]:
        data = self.packed = img_path.data
        _check_labels(data, self.task)
        return [stored(data, id) for id in share(list(range(len(data))), self.fraction)]

    def get_labels(self) -> list[dict[str, Any]]:
        return [_labels_of(path.data, path.id, self.use_keypoints) for path in self.im_files]

    def check_cache_ram(self, *args: Any, **options: Any) -> bool:
        if self.augment:
            with contextlib.suppress(NotNativeError):
                self._recipe_for(self.build_transforms(copy.copy(self.settings)))
                tell("cache=True is not used for training, since the native loader is faster without it")
                self.cache = None
                return False
        return bool(super().check_cache_ram(*args, **options))

    def check_cache_disk(self, *_: object) -> bool:
        tell('cache="disk" is not used, since it would write a file for each picture')
        self.cache = None
        return False

    @property
    def npy_files(self) -> list[_NoFile]:
        return self._no_files

    @npy_files.setter
    def npy_files(self, paths: list[Path]) -> None:
        self._no_files = [_NoFile()] * len(paths)


class PackedMasks(_SemanticDataset, PackedObjects):
    def load_mask(self, index: int, *_: object, **__: object) -> Any:
        return read_mask(self.packed, self.im_files[index].id)


class PackedClasses(Packed, stock.ClassificationDataset):
    upright = Internal("ExifRotation")

    def __init__(self, root: Stored, args: Any, augment: bool = False, *more: Any, **options: Any) -> None:
        if args.cache:
            tell(f"cache={args.cache!r} is not used for classification from a pack")
        # Ultralytics builds its transforms while it scans a folder, so it is shown an empty one.
        plain = copy.copy(args)
        plain.cache, plain.fraction = False, 1.0
        with tempfile.TemporaryDirectory() as empty:
            Path(empty, "empty").mkdir()
            super().__init__(empty, plain, augment, *more, **options)
        self.base = self.packed = root.data
        self.root, self.settings, self.augment = root, args, augment
        ids = [id for id, label in enumerate(self.base.targets) if label >= 0]
        if not ids:
            raise _core.UsageError(f"{root}: has no labelled picture")
        if augment:
            ids = share(ids, args.fraction[0] if isinstance(args.fraction, list) else args.fraction)
        self.samples = [(id, 0 if args.single_cls else self.base.targets[id]) for id in ids]

    def ids(self) -> list[int]:
        return [id for id, _ in self.samples]

    def recipe(self) -> Recipe:
        return for_classes(self)

    def verify_images(self) -> list[Any]:
        return []

    def __getitem__(self, index: int) -> dict[str, Any]:
        id, label = self.samples[index]
        picture = Image.fromarray(read_bgr(self.base, id)[..., ::-1])
        return {"img": self.torch_transforms(picture), "cls": label}


_OURS = {
    _SemanticDataset: PackedMasks,
    stock.YOLODataset: PackedObjects,
    stock.ClassificationDataset: PackedClasses,
}


@functools.cache
def packed_kind(kind: type) -> Any:
    """The subclass of a dataset class that reads a pack. A user's own methods come before ours."""
    if issubclass(kind, Packed):
        return kind
    if kind in _OURS:
        return _OURS[kind]
    ours = next(_OURS[each] for each in _OURS if issubclass(kind, each))
    return type(kind.__name__, (kind, ours), {"made_from": kind})


def _blank(kind: type) -> Any:
    return object.__new__(packed_kind(kind))
