"""Reading COCO's annotations beside pycocotools, and loading masks beside torchvision."""

import contextlib
import io
import itertools
import json
import random
import time
from pathlib import Path

from harness import data
from harness.cache import made, warm
from harness.process import in_new_process, memory_bytes
from harness.results import Result
from harness.timing import Contender, race
from PIL import Image, ImageDraw

from . import Job
from .speed import OURS

_PICTURES, _OBJECTS = 118_287, 860_001  # As in COCO's train2017.
_INSTANCES = "annotations/instances_train2017.json"


def _write_coco(source: Path, folder: Path) -> None:
    """Repeats a few real annotations up to the real file's size. The pictures are empty files."""
    real = json.loads((source / _INSTANCES).read_text())
    # The longest are left out or repeated until the mean length is that of the real file.
    notes = sorted(real["annotations"], key=lambda note: len(json.dumps(note)))
    lengths = [len(json.dumps(note)) for note in notes]
    while sum(lengths) / len(lengths) > 500:
        del notes[-1], lengths[-1]
    while sum(lengths) / len(lengths) < 480:
        notes.append(notes[-1])
        lengths.append(lengths[-1])
    kinds = len(real["images"])
    images = [
        real["images"][id % kinds] | {"id": id, "file_name": f"{id:012}.jpg"} for id in range(_PICTURES)
    ]
    # An object goes to a copy of its own picture, since run lengths must have that size.
    copies = {image["id"]: range(first, _PICTURES, kinds) for first, image in enumerate(real["images"])}
    chance = random.Random(0)
    annotations = [
        note | {"id": id, "image_id": chance.choice(copies[note["image_id"]])}
        for id, note in zip(range(_OBJECTS), itertools.cycle(notes))
    ]
    for part in ("annotations", "train2017"):
        (folder / part).mkdir(parents=True)
    (folder / _INSTANCES).write_text(json.dumps(real | {"images": images, "annotations": annotations}))
    for image in images:
        (folder / "train2017" / image["file_name"]).touch()


def _read(folder: Path, ours: bool) -> tuple[float, float]:
    """Seconds and peak MiB. Ours also lists the pictures and matches each with its objects."""
    from pycocotools.coco import COCO

    import lumi_pack as lp

    start = time.perf_counter()
    if ours:
        info = lp.pack(folder, "", dry_run=True, progress=False).info
        count = info["splits"][0]["objects"] if info else 0
    else:
        with contextlib.redirect_stdout(io.StringIO()):
            index = COCO(folder / _INSTANCES)
        count = len(index.anns)
    assert count == _OBJECTS
    return time.perf_counter() - start, memory_bytes("VmHWM") / 2**20


def coco(job: Job) -> Result:
    folder = made("data/coco", lambda target: _write_coco(job.data / "annotated/coco2017", target), "2")
    result = Result(
        f"Reading {(folder / _INSTANCES).stat().st_size / 1e6:.0f} MB of COCO annotations", "", {}
    )
    for _ in range(job.repeats):
        for name in (OURS, "pycocotools"):
            warm(folder / "annotations")
            for unit, value in zip(
                ["seconds", "peak MiB"], in_new_process(_read, folder, name == OURS), strict=True
            ):
                result.rows.setdefault(f"{name}, {unit}", []).append(value)
    result.compare(f"{OURS}, seconds", ["pycocotools, seconds"], "<", 1)
    result.compare(f"{OURS}, peak MiB", ["pycocotools, peak MiB"], "<=", 0.5)
    return result


def _draw_masks(photos: Path, folder: Path) -> None:
    """Palette masks like Pascal VOC's: a few objects, each with a border of 255."""
    chance = random.Random(0)
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True)
    for photo in sorted(photos.glob("*/*")):
        (folder / "images" / photo.name).hardlink_to(photo)
        with Image.open(photo) as image:
            mask = Image.new("P", image.size)
        mask.putpalette(chance.randbytes(768))
        for _ in range(3):
            corners = [(chance.randrange(mask.width), chance.randrange(mask.height)) for _ in range(8)]
            ImageDraw.Draw(mask).polygon(corners, chance.randrange(1, 21), 255, width=3)
        mask.save(folder / "masks" / f"{photo.stem}.png")


def with_masks(job: Job) -> Path:
    return made("data/masks", lambda target: _draw_masks(data.photos(job.data), target))


def masks(job: Job) -> Result:
    folder = with_masks(job)
    peers = [
        Contender(
            f"torchvision v2, {decoder}", "torchvision_masks", folder, "train", options={"decoder": decoder}
        )
        for decoder in ("pillow", "decode_image")
    ]
    ours = Contender(OURS, "lumi_pack", data.packed(folder), "train")
    result = Result(
        "Crop and flip of pictures with their masks",
        "images/s",
        *race([ours, *peers], job.repeats, job.seconds),
    )
    result.compare(OURS, [peer.name for peer in peers], ">=", 4)
    return result
