"""DETR's, Mask R-CNN's, torchvision's segmentation and OpenCLIP's recipes, beside their own loaders."""

import json
import shutil
from pathlib import Path

from harness import data
from harness.cache import made
from harness.results import Result
from harness.timing import Contender, race

from . import Job
from .labels import with_masks
from .speed import OURS

_COPIES = 32


def _copy_coco(source: Path, folder: Path) -> None:
    """Of the pictures that have objects, as the reference scripts take only those."""
    real = json.loads((source / "annotations/instances_train2017.json").read_text())
    (folder / "train").mkdir(parents=True)
    images: list[dict[str, object]] = []
    notes: list[dict[str, object]] = []
    for image in real["images"] * _COPIES:
        own = [note for note in real["annotations"] if note["image_id"] == image["id"]]
        if not own:
            continue
        id = len(images)
        images.append(image | {"id": id, "file_name": f"{id}.jpg"})
        notes += [note | {"id": number, "image_id": id} for number, note in enumerate(own, len(notes))]
        shutil.copyfile(source / "train2017" / image["file_name"], folder / f"train/{id}.jpg")
    (folder / "instances_train.json").write_text(json.dumps(real | {"images": images, "annotations": notes}))


def _coco(job: Job) -> Path:
    return made("data/coco-photos", lambda target: _copy_coco(job.data / "annotated/coco2017", target))


def beside_data_loader(
    job: Job, title: str, recipe: str, folder: Path, batch_size: int, peer: str = "presets"
) -> Result:
    contenders = [
        Contender(name, peer, path, recipe, batch_size=batch_size, options={"ours": name == OURS})
        for name, path in [(OURS, data.packed(folder)), ("DataLoader", folder)]
    ]
    result = Result(title, "images/s", *race(contenders, job.repeats, job.seconds))
    result.compare(OURS, ["DataLoader"], ">=", 5)
    return result


def detr(job: Job) -> Result:
    return beside_data_loader(job, "DETR's recipe, padded and with its padding mask", "detr", _coco(job), 2)


def mask_rcnn(job: Job) -> Result:
    return beside_data_loader(job, "Mask R-CNN's recipe, with instance masks", "mask_rcnn", _coco(job), 2)


def deeplab(job: Job) -> Result:
    return beside_data_loader(job, "torchvision's segmentation preset", "deeplab", with_masks(job), 8)


def open_clip(job: Job) -> Result:
    return beside_data_loader(job, "OpenCLIP's training transform", "open_clip", data.photos(job.data), 64)
