"""The `train_loader` of an Ultralytics trainer at its defaults, from a YOLO folder or from a pack."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from serve import Stream, serve


def _images(trainer: Any) -> Iterator[Any]:
    while True:
        for batch in trainer.train_loader:
            yield batch["img"]


def load(path: str, recipe: str, workers: int, batch_size: int, cache: bool = False) -> Stream:
    is_folder = Path(path, "data.yaml").exists()
    if is_folder:
        from ultralytics import YOLO
    else:
        from lumi_pack.ultralytics import YOLO
    model = {"detect": "yolo11n.yaml", "segment": "yolo11n-seg.yaml"}[recipe]
    settings = {"model": model, "batch": batch_size, "cache": cache, "device": "cpu", "plots": False}
    with tempfile.TemporaryDirectory() as runs:
        settings |= {"data": f"{path}/data.yaml" if is_folder else path, "project": runs, "task": recipe}
        trainer = YOLO(model).task_map[recipe]["trainer"](overrides=settings)
        trainer.args.workers = workers  # On the CPU the trainer has set it to 0.
        trainer._setup_train()
    return Stream(_images(trainer), period=workers if is_folder else len(trainer.train_loader))


os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", NO_ALBUMENTATIONS_UPDATE="1")
serve(load, ["ultralytics", "albumentations", "torch"])
