"""Trains and validates Ultralytics models from a pack: `from lumi_pack.ultralytics import YOLO`.

Importing this teaches Ultralytics, in this process, to take a pack as `data=`. Other data works as before.
"""

from typing import Any

import ultralytics
from ultralytics.models import yolo

from . import _hooks

__all__ = ["YOLO"]

_hooks.install()


# A multi-GPU run imports its trainer by name in each new process, which must bring the hooks along.
class DetectionTrainer(yolo.detect.DetectionTrainer): ...


class SegmentationTrainer(yolo.segment.SegmentationTrainer): ...


class PoseTrainer(yolo.pose.PoseTrainer): ...


class OBBTrainer(yolo.obb.OBBTrainer): ...


class ClassificationTrainer(yolo.classify.ClassificationTrainer): ...


_TRAINERS = {
    "detect": DetectionTrainer,
    "segment": SegmentationTrainer,
    "pose": PoseTrainer,
    "obb": OBBTrainer,
    "classify": ClassificationTrainer,
}

if hasattr(yolo, "semantic"):

    class SemanticSegmentationTrainer(yolo.semantic.SemanticSegmentationTrainer): ...

    _TRAINERS["semantic"] = SemanticSegmentationTrainer


class YOLO(ultralytics.YOLO):
    """Ultralytics' YOLO, whose `train` and `val` also take a pack, or an archive in place, as `data`."""

    @property
    def task_map(self) -> dict[str, dict[str, Any]]:
        tasks: dict[str, dict[str, Any]] = super().task_map
        return {**tasks, **{task: {**tasks[task], "trainer": trainer} for task, trainer in _TRAINERS.items()}}
