"""The loader inside an Ultralytics trainer, at imgsz 640 with the default hyperparameters."""

import dataclasses
import json
import shutil
from pathlib import Path

from harness import data
from harness.cache import made
from harness.results import Result
from harness.timing import Contender, race

from . import Job
from .lustre import measure

COPIES = {"train": 128, "val": 1}


def _coco(job: Job, task: str) -> Path:
    """A YOLO folder of copies of the COCO photos, with boxes or with each object's largest polygon."""
    source = job.data / "annotated/coco2017"
    coco = json.loads((source / "annotations/instances_train2017.json").read_text())
    classes = [category["id"] for category in coco["categories"]]

    def row(annotation: dict, size: tuple[int, int]) -> str:
        x, y, width, height = annotation["bbox"]
        box = [x + width / 2, y + height / 2, width, height]
        numbers = max(annotation["segmentation"], key=len) if task == "segment" else box
        parts = [f"{min(number / size[i % 2], 1):.6f}" for i, number in enumerate(numbers)]
        return " ".join([str(classes.index(annotation["category_id"])), *parts])

    def make(folder: Path) -> None:
        for split, copies in COPIES.items():
            for part in ("images", "labels"):
                (folder / part / split).mkdir(parents=True)
            for image in coco["images"]:
                own = [each for each in coco["annotations"] if each["image_id"] == image["id"]]
                rows = [row(each, (image["width"], image["height"])) for each in own if not each["iscrowd"]]
                for name in (f"{split}/{image['id']}_{copy}" for copy in range(copies)):
                    shutil.copyfile(source / "train2017" / image["file_name"], folder / f"images/{name}.jpg")
                    (folder / f"labels/{name}.txt").write_text("\n".join(rows))
        (folder / "data.yaml").write_text(f"train: images/train\nval: images/val\nnc: {len(classes)}\n")

    return made(f"data/coco-{task}", make)


def _contender(name: str, path: Path, task: str, **options: object) -> Contender:
    return Contender(name, "ultralytics", path, task, batch_size=16, options=options)


def warm(job: Job) -> Result:
    boxes, polygons = _coco(job, "detect"), _coco(job, "segment")
    contenders = [
        _contender("detect: lumi-pack", data.packed(boxes), "detect"),
        _contender("detect: a folder", boxes, "detect"),
        _contender("detect: the RAM cache", boxes, "detect", cache=True),
        _contender("segment: lumi-pack", data.packed(polygons), "segment"),
        _contender("segment: a folder", polygons, "segment"),
    ]
    result = Result(
        "Ultralytics' train_loader on COCO photos", "images/s", *race(contenders, job.repeats, job.seconds)
    )
    result.compare("detect: lumi-pack", ["detect: a folder"], ">=", 7)
    result.compare("detect: lumi-pack", ["detect: the RAM cache"], ">=", 4)
    result.compare("segment: lumi-pack", ["segment: a folder"], ">=", 4)
    return result


def lustre(job: Job) -> Result:
    cold = _contender("lumi-pack", data.packed(_coco(job, "detect")), "detect")
    cached = dataclasses.replace(cold, name="lumi-pack, warm cache instead")
    result = Result("Ultralytics' train_loader on a model of Lustre", "images/s", {})
    for _ in range(job.repeats):
        measure(job, cached, result, through_model=False)
        measure(job, cold, result)
    result.compare(cold.name, [cached.name], ">=", 0.8)
    return result
