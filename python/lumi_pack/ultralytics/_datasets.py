"""Ultralytics' datasets over a pack. Each works with Ultralytics' loader, and tells ours what to do."""

import contextlib
import copy
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from ultralytics.data.dataset import ClassificationDataset, YOLODataset
from ultralytics.utils import DEFAULT_CFG

from .. import _core
from .._dataset import Dataset
from ._packs import Stored, read_bgr, share, stored
from ._recipe import NotNativeError, Recipe, for_classes, for_objects, tell


class _NoFile:
    """Stands for a picture's .npy cache, so that Ultralytics does not ask the file system about each."""

    def exists(self) -> bool:
        return False


def _outline(row: list[float]) -> Any:
    if len(row) > 5:
        return np.array(row[1:], np.float32).reshape(-1, 2)
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * row[3:] / 2 + row[1:3]
    return corners.astype(np.float32)


def _labels_of(data: Dataset, id: int, with_keypoints: bool) -> dict[str, Any]:
    schema = data._schema
    rows = data._native.label_rows(id)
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
        "shape": data._native.shape(id)[:2],
        "cls": np.array([row[0] for row in rows], np.float32).reshape(-1, 1),
        "bboxes": boxes,
        "bbox_format": "xywh",
        "normalized": True,
        "segments": outlines,
        "keypoints": keypoints,
    }


class PackedObjects(YOLODataset):
    fell_back = False

    def __init__(self, *args: Any, **options: Any) -> None:
        self.settings = options.get("hyp", DEFAULT_CFG)
        self.kept_classes = options.get("classes")
        super().__init__(*args, **options)
        self.index_of = {id: index for index, id in enumerate(self.ids())}
        self._digest_of_pack = self._digest()

    def ids(self) -> list[int]:
        return [path.id for path in self.im_files]

    def recipe(self) -> Recipe:
        recipe = for_objects(self, self.transforms)
        if self._digest() != self._digest_of_pack:
            raise NotNativeError("the dataset's labels or im_files were changed")
        return recipe

    def _digest(self) -> int:
        rows = b"".join([label[key].tobytes() for label in self.labels for key in ("cls", "bboxes")])
        return hash((rows, self.single_cls, *self.im_files))

    def get_img_files(self, img_path: Stored) -> list[Stored]:
        data = self.packed = img_path.data
        if (self.use_segments or self.use_obb) and (not data._schema.polygons or data._schema.keypoint_count):
            raise _core.UsageError(
                f"{data.root}: has only boxes, and this model needs polygons or oriented boxes"
            )
        return [stored(data, id) for id in share(list(range(len(data))), self.fraction)]

    def get_labels(self) -> list[dict[str, Any]]:
        return [_labels_of(path.data, path.id, self.use_keypoints) for path in self.im_files]

    def check_cache_ram(self, *args: Any, **options: Any) -> bool:
        if self.augment:
            with contextlib.suppress(NotNativeError):
                for_objects(self, self.build_transforms(self.settings))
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


class PackedClasses(ClassificationDataset):
    fell_back = False
    cache = None

    def __init__(self, root: Stored, args: Any, augment: bool = False, **options: Any) -> None:
        if args.cache:
            tell(f"cache={args.cache!r} is not used for classification from a pack")
        # Ultralytics builds its transforms while it scans a folder, so it is shown an empty one.
        plain = copy.copy(args)
        plain.cache, plain.fraction = False, 1.0
        with tempfile.TemporaryDirectory() as empty:
            Path(empty, "empty").mkdir()
            super().__init__(empty, plain, augment, **options)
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
