"""Turns a batch of the native loader into one of Ultralytics."""

import math
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from ultralytics.utils import ops

from .. import Batch, _core
from ._recipe import Recipe

Array = NDArray[Any]

# Ultralytics' converters for COCO and VOC drop the objects that have one of these marks.
LEFT_OUT = ("iscrowd", "difficult")


class Objects:
    """The objects of one picture. In this wrapper a Loader does not pin each little array by itself."""

    def __init__(self, label: dict[str, Any]) -> None:
        self.label = label


def detection_batch(batch: Batch, dataset: Any, recipe: Recipe, epoch: int) -> dict[str, Any]:
    images, ids = batch.images, batch.ids.tolist()
    if recipe.format.bgr:
        for image, id in zip(images, ids, strict=True):
            if np.random.default_rng([dataset.settings.seed, epoch, id]).random() < recipe.format.bgr:
                image.copy_(image.flip(0))
    own = [dataset.labels[dataset.index_of[id]] for id in ids]
    return {
        "img": images,
        **_targets(batch.labels, dataset, recipe),
        "im_file": tuple(label["im_file"] for label in own),
        "ori_shape": tuple(label["shape"] for label in own),
        "resized_shape": (tuple(images.shape[2:]),) * len(ids),
    }


def _targets(pictures: list[Objects], dataset: Any, recipe: Recipe) -> dict[str, Any]:
    format, size = recipe.format, dataset.imgsz
    labels = [picture.label for picture in pictures]
    counts = [len(label["labels"]) for label in labels]

    def joined(key: str) -> Array:
        return torch.cat([label[key] for label in labels]).numpy()

    classes, boxes = joined("labels"), joined("boxes")
    owners = np.repeat(np.arange(len(labels)), counts)
    wanted = np.ones(len(classes), bool)
    for mark in labels[0].keys() & LEFT_OUT:
        wanted &= joined(mark) == 0
    if dataset.kept_classes is not None:
        wanted &= np.isin(classes, dataset.kept_classes)
    if dataset.single_cls:
        classes[:] = 0
    kept = np.flatnonzero(wanted)

    batch = {}
    if format.return_mask or format.return_obb:
        outlines = [parts for label in labels for parts in _outlines(label)]
    if format.return_mask:
        groups = np.split(kept, np.searchsorted(owners[kept], range(1, len(labels))))
        kept, batch["masks"], batch["sem_masks"] = _masks(groups, outlines, classes, size, format)
    if format.return_obb:
        rows = [_oriented(np.concatenate(outlines[i]), boxes[i], size, recipe.keep_direction) for i in kept]
        batch["bboxes"] = np.array(rows, np.float32).reshape(-1, 5) / np.array([size] * 4 + [1], np.float32)
    else:
        low, high = boxes[kept, :2], boxes[kept, 2:]
        batch["bboxes"] = np.hstack([(low + high) / 2, high - low]) / np.float32(size)
    if format.return_keypoint:
        batch["keypoints"] = joined("keypoints")[kept] / np.array([size, size, 1], np.float32)
    batch["cls"] = classes[kept, None].astype(np.float32)
    batch["batch_idx"] = owners[kept].astype(np.float32)
    return {key: torch.from_numpy(value) for key, value in batch.items()}


def _corners(box: Array) -> Array:
    return box[[[0, 1], [2, 1], [2, 3], [0, 3]]]


def _outlines(label: dict[str, Any]) -> list[list[Array]]:
    """The polygons of each object. One from a COCO file may have several, or only its box."""
    outlines = [[polygon.numpy()] for polygon in label["polygons"]]
    for i, counts in enumerate(label.get("polygon_parts", [])):
        if len(counts) > 1:
            outlines[i] = np.split(outlines[i][0], np.cumsum(counts.numpy()[:-1]))
        elif len(counts) == 0:
            outlines[i] = [_corners(label["boxes"][i].numpy())]
    return outlines


def _masks(
    groups: list[Array], outlines: list[list[Array]], classes: Array, size: int, format: Any
) -> tuple[Array, Array, Array]:
    """`groups` has each picture's objects. Gives them in their new order, the masks, and the class maps."""
    side = size // format.mask_ratio
    ranks = np.zeros((len(groups), side, side), np.int32)
    class_maps: Array = np.empty(ranks.shape, np.float32)
    planes = np.zeros((0 if format.mask_overlap else sum(map(len, groups)), side, side), np.uint8)
    start, orders = 0, []
    for group, rank_map, class_map in zip(groups, ranks, class_maps, strict=True):
        parts = [part for i in group.tolist() for part in outlines[i]]
        places = [place for place, i in enumerate(group.tolist()) for _ in outlines[i]]
        own_planes = None if format.mask_overlap else planes[start : start + len(group)]
        by_area = group[_core.draw_masks(parts, places, len(group), size, rank_map, own_planes)]
        class_map[:] = np.append(0, classes[by_area]).astype(np.float32).take(rank_map)
        orders.append(by_area if format.mask_overlap else group)
        start += len(group)
    if format.mask_overlap:
        planes = ranks if max(map(len, groups)) > 255 else ranks.astype(np.uint8)
    return np.concatenate(orders), planes, class_maps


def _oriented(outline: Array, box: Array, size: int, keep_direction: bool) -> tuple[float, ...]:
    """Middle, long side, short side and angle, for a whole outline of which `box` holds what is in sight."""
    rectangle: Any = cv2.minAreaRect(outline)
    if (outline < box[:2] - 0.01).any() or (outline > box[2:] + 0.01).any():
        rectangle = (
            _around_visible(outline, box, rectangle[2]) if keep_direction else _squeezed(outline, box, size)
        )
    (x, y), (width, height), degrees = rectangle
    degrees += 90 * (width < height)
    return x, y, max(width, height), min(width, height), math.radians((degrees + 45) % 180 - 45)


def _cut(outline: Array, box: Array) -> Array:
    """OpenCV's intersectConvexConvex would fail where a corner touches the box, as one usually does."""
    for side, limit in enumerate(box):
        depth = (outline[:, side % 2] - limit) * (1 if side < 2 else -1)
        points = []
        for i in range(len(outline)):
            if depth[i - 1] * depth[i] < 0:
                points.append(
                    outline[i] + (outline[i - 1] - outline[i]) * depth[i] / (depth[i] - depth[i - 1])
                )
            if depth[i] >= 0:
                points.append(outline[i])
        outline = np.array(points) if points else _corners(box)
    return outline


def _around_visible(outline: Array, box: Array, degrees: float) -> Any:
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    axes = np.array([[cosine, sine], [-sine, cosine]])
    along = _cut(outline, box) @ axes.T
    low, high = along.min(axis=0), along.max(axis=0)
    return (low + high) / 2 @ axes, high - low, degrees


def _squeezed(outline: Array, box: Array, size: int) -> Any:
    """Older versions take 100 points of the outline, and push them into the box around those in sight."""
    [points] = ops.resample_segments([outline], n=100)
    # A side of the box that lies inside the picture may be the mosaic's edge, which came first.
    points = points.clip(np.where(box[:2] > 0, box[:2], -np.inf), np.where(box[2:] < size, box[2:], np.inf))
    seen = points[((points >= 0) & (points <= size)).all(axis=1)]
    low, high = (seen.min(axis=0), seen.max(axis=0)) if len(seen) > 2 else (box[:2], box[2:])
    return cv2.minAreaRect(points.clip(low, high).astype(np.float32))
