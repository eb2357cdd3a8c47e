"""Tries whether the native steps still do what the installed Ultralytics does, whatever its version.

A small drawn picture with a dozen objects is put in a temporary zip. Both loaders augment it a few
times with the same random numbers, and must give the same keys, pixels and objects. Since none of this
depends on the user's pictures, every rank comes to the same verdict. Settings that lumi-pack does not know
keep the user's values, so a new option counts only where it changes a sample.
"""

import copy
import io
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
import ultralytics
from PIL import Image, ImageDraw
from ultralytics.data import build_yolo_dataset
from ultralytics.utils import LOGGER

from .. import Loader
from ._draws import native_draws, replayed
from ._packs import describe
from ._recipe import NotNativeError, for_objects
from ._targets import detection_batch

_SIZE, _SAMPLES = 128, 4
_SETTINGS = {
    # With this seed, the samples have each of the mosaic, MixUp and the flips both on and off.
    **{"seed": 6, "mosaic": 0.6, "mixup": 0.4, "flipud": 0.5, "fliplr": 0.5},
    **{"degrees": 10.0, "translate": 0.1, "scale": 0.4, "shear": 5.0, "perspective": 0.0005},
    **{"hsv_h": 0.1, "hsv_s": 0.7, "hsv_v": 0.4, "bgr": 0.0, "cutmix": 0.0, "copy_paste": 0.0},
    **{"imgsz": _SIZE, "mask_ratio": 1, "rect": False, "cache": False, "fraction": 1.0, "workers": 0},
    **{"data": None, "classes": None, "single_cls": False, "augmentations": None},
}
_MAX_LEVELS_APART = 3  # On average. The two resample in different ways.
_MAX_PIXELS_APART = 1
_MAX_UNMATCHED = 0.05  # The part of the objects. Versions differ about a sliver that the border leaves.
_MAX_WRONG_CLASSES = 0.05  # The part of the objects' pixels in `sem_masks`.
_ONLY_FOR_VALIDATION = {"ratio_pad"}

_verdicts: dict[str, str | None] = {}


def check_agreement(task: str, settings: Any) -> None:
    """Raises NotNativeError unless the two loaders agree."""
    settings = copy.copy(settings)
    vars(settings).update(_SETTINGS, task=task)
    key = repr(vars(settings))
    if key not in _verdicts:
        try:
            with tempfile.TemporaryDirectory() as folder, mock.patch.object(LOGGER, "disabled", True):
                differences = [_difference(*pair) for pair in _samples(Path(folder), settings)]
            _verdicts[key] = next(filter(None, differences), None)
        except Exception as error:  # Nobody knows how a later version fails here, and its own loader works.
            _verdicts[key] = f"{type(error).__name__}: {error}"
    if _verdicts[key]:
        raise NotNativeError(
            f"the native loader does not match Ultralytics {ultralytics.__version__} ({_verdicts[key]})"
        )


def _draw_dataset(path: Path, task: str) -> None:
    width, height = 160, 120
    x, y = np.meshgrid(np.arange(width), np.arange(height))
    picture = Image.fromarray(np.dstack([60 + x, 200 - y, 40 + y]).astype(np.uint8))
    rows = []
    for number in range(12):
        label, turn = number % 3, np.exp(0.4j * number)
        middle, radius = complex(22 + 39 * (number % 4), 22 + 38 * (number // 4)), 8 + number
        corners = middle + radius * turn * np.exp(1j * np.array([-0.5, 0.5, np.pi - 0.5, np.pi + 0.5]))
        points = np.column_stack([corners.real, corners.imag])
        ImageDraw.Draw(picture).polygon(points.ravel().tolist(), ["firebrick", "gold", "royalblue"][label])
        points /= width, height
        box = [*points.mean(axis=0), *np.ptp(points, axis=0)]
        row = {"detect": box, "pose": [*box, *points[0], 2, *points[2], 1]}.get(task, points.ravel())
        rows.append(" ".join(map(str, [label, *row])))
    png = io.BytesIO()
    picture.save(png, "PNG")
    keypoints = "kpt_shape: [2, 3]\nflip_idx: [1, 0]\n" if task == "pose" else ""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("images/shapes.png", png.getvalue())
        archive.writestr("labels/shapes.txt", "\n".join(rows))
        archive.writestr("data.yaml", f"train: images\nnames: [red, yellow, blue]\n{keypoints}")


def _samples(folder: Path, settings: Any) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Batches of one sample: ours and Ultralytics'. The one picture is its own partner in a mosaic."""
    _draw_dataset(folder / "shapes.zip", settings.task)
    data = describe(str(folder / "shapes.zip"), False, ["train"])
    dataset = build_yolo_dataset(settings, data["train"], 1, data)
    for stage in dataset.transforms.transforms:
        if type(stage).__name__ == "Albumentations":  # It has a generator of its own.
            stage.transform = None
    recipe = for_objects(dataset, dataset.transforms)
    alone: dict[str, Any] = {"rank": 0, "world_size": 1, "threads": 1, "pad": False, "pin_memory": False}
    loader = Loader(dataset.packed, 1, transform=recipe.steps, shuffle=False, seed=settings.seed, **alone)
    for epoch in range(_SAMPLES):
        loader.set_epoch(epoch)
        [batch] = loader
        with replayed(native_draws(settings.seed, epoch, 0, settings.mosaic, settings.mixup)):
            theirs = dataset.collate_fn([dataset[0]])
        yield detection_batch(batch, dataset, recipe, epoch), theirs


def _difference(ours: dict[str, Any], theirs: dict[str, Any]) -> str | None:
    for key in sorted(theirs.keys() - _ONLY_FOR_VALIDATION):
        if key not in ours:
            return f"its batches also have {key!r}"
        if torch.is_tensor(theirs[key]) and theirs[key].shape[1:] != ours[key].shape[1:]:
            return f"the shape of {key!r} differs"
    if (ours["img"].float() - theirs["img"]).abs().mean() > _MAX_LEVELS_APART:
        return "the pixels differ"
    alike = (_objects(ours)[:, None] - _objects(theirs)).abs().amax(2) <= _MAX_PIXELS_APART
    if any((~alike.any(side)).float().mean() > _MAX_UNMATCHED for side in (0, 1)):
        return "the objects differ"
    if "sem_masks" in theirs:
        covered = (ours["masks"] > 0).any(0) & (theirs["masks"] > 0).any(0)
        if (ours["sem_masks"] != theirs["sem_masks"])[0, covered].float().mean() > _MAX_WRONG_CLASSES:
            return "'sem_masks' differs"
    return None


def _objects(batch: dict[str, Any]) -> torch.Tensor:
    """A row for each object. All its numbers are scaled by the picture's size, as coordinates are."""
    columns = [batch["cls"], batch["bboxes"]]
    if "keypoints" in batch:  # One that is out of sight has no place.
        columns.append((batch["keypoints"] * (batch["keypoints"][..., 2:] > 0)).flatten(1))
    if "masks" in batch:
        count, masks = len(batch["cls"]), batch["masks"]
        masks = masks > 0 if len(masks) == count else masks == torch.arange(1, count + 1)[:, None, None]
        columns.append(masks.float().mean((1, 2)).sqrt()[:, None])
    return torch.cat(columns, 1) * _SIZE
