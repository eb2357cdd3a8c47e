"""Packs as Ultralytics wants them: paths, a description and BGR arrays."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from .. import Dataset, _core
from ._targets import Objects

_ARCHIVE_ENDINGS = {".zip", ".h5", ".hdf5", ".sqfs", ".sqsh", ".squashfs"}
_DOWNLOADED = {".yaml", ".yml", ".ndjson", ".tar", ".gz", ".tgz"}

_ahead = threading.local()


class Stored(str):
    """A path that leads into a pack, where no file system can follow: to a split, or to one picture."""

    data: Dataset
    id: int


def stored(data: Dataset, id: int = -1) -> Stored:
    path = Stored(os.path.join(data.root, data.split if id < 0 else data.name(id)))
    path.data, path.id = data, id
    return path


def _is_remote_pack(address: str) -> bool:
    """Ultralytics has addresses of its own, and downloads YAML files and archives. Those are left to it."""
    if "=" in address.partition("/")[0]:
        _core.is_remote(address)  # It refuses a connection string, whose key Ultralytics would print.
    scheme, ending = address.partition(":")[0].lower(), Path(address).suffix.lower()
    is_web = scheme in ("http", "https")
    if (
        ending in _DOWNLOADED
        or ("://" in address and not is_web and scheme != "s3")
        or (is_web and "?" in address)
    ):
        return False
    if not _core.is_remote(address):
        return False
    if is_web and ending == ".zip":
        try:
            _core.info(address)
        except _core.Error:
            return False
    return True


def pack_root(data: object) -> str | None:
    """The absolute path or the address, if `data` names something that lumi-pack reads."""
    if not isinstance(data, str | Path):
        return None
    if _is_remote_pack(str(data)):
        return str(data)
    path = Path(os.path.expanduser(data))
    is_archive = path.suffix.lower() in _ARCHIVE_ENDINGS and path.is_file()
    return os.path.abspath(path) if is_archive or (path / "other-files.table").is_file() else None


def _open(root: str, split: str) -> Dataset:
    """Ultralytics takes any number of bands, but only of 8 bits."""
    data = Dataset(root, split, masks=False)
    if data.mode != "stored" or data.dtype != "uint8" or data.bands in (1, 3) or not data.detection:
        data = data if data.mode == "RGB" else Dataset(root, split, mode="RGB", masks=False)
    if data.detection:
        data.target_transform = Objects
    return data


def describe(root: str, classify: bool, needed: list[str]) -> dict[str, Any]:
    """What Ultralytics would have read from a data.yaml or class folders. The `needed` splits must exist."""
    splits = {name: _open(root, name) for name in needed}
    for name in {"train", "val", "test"} - splits.keys():
        try:
            splits[name] = _open(root, name)
        except _core.UsageError:
            continue
    data = splits[needed[0]]
    if (label_kind(data) == "classes") != classify:
        needs = "classes" if classify else "objects or masks"
        raise _core.UsageError(
            f"{root}: labels its pictures with {label_kind(data)}, and this model needs {needs}"
        )
    description: dict[str, Any] = {name: stored(each) for name, each in splits.items()}
    description.update(
        path=Path(root), names=dict(enumerate(data.classes)), nc=len(data.classes), channels=data.bands
    )
    if data.schema.keypoint_count:
        description["kpt_shape"] = [data.schema.keypoint_count, data.schema.keypoint_dims]
    if data.schema.flip_idx:
        description["flip_idx"] = data.schema.flip_idx
    if data.schema.masks:
        description["masks_dir"] = "masks"  # Without one, Ultralytics draws the masks from polygons.
    return description


def label_kind(data: Dataset) -> str:
    if data.schema.masks:
        return "masks"
    return "objects" if data.detection else "classes"


@contextlib.contextmanager
def decoded(id: int, rgb: NDArray[Any], label: Any) -> Iterator[None]:
    """Lets `read_bgr` and `read_mask` on this thread find a sample that is decoded already."""
    _ahead.id, _ahead.rgb, _ahead.label = id, rgb, label
    try:
        yield
    finally:
        vars(_ahead).clear()


def read_bgr(data: Dataset, id: int) -> NDArray[Any]:
    """The picture as `cv2.imread` gives it."""
    if data.mode == "stored":
        return np.ascontiguousarray(np.asarray(data[id][0]).transpose(1, 2, 0))
    if getattr(_ahead, "id", None) == id:
        return np.asarray(cv2.cvtColor(_ahead.rgb, cv2.COLOR_RGB2BGR))
    if label_kind(data) == "classes" and (content := data.read(id)).startswith(b"\xff\xd8\xff"):
        # Class folders are packed without EXIF rotation, which Ultralytics applies, also when it predicts.
        # Other pictures must stay as their labels describe them.
        picture = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR)
        if picture is not None:
            return np.asarray(picture)
    return np.asarray(cv2.cvtColor(np.asarray(data[id][0]), cv2.COLOR_RGB2BGR))


def read_mask(data: Dataset, id: int) -> NDArray[np.uint8]:
    """A class number for each pixel, or 255 for none."""
    return np.array(_ahead.label if getattr(_ahead, "id", None) == id else data.label(id), np.uint8)


def share(ids: list[int], fraction: float) -> list[int]:
    """Ultralytics' `fraction`, which is a count if it is above 1, spread evenly."""
    count = min(len(ids), max(1, round(fraction if fraction > 1 else fraction * len(ids))))
    return [ids[i * len(ids) // count] for i in range(count)]
