"""Buckets beside a diffusion script's own loader, and what a user's sampler costs."""

import dataclasses
import io
from pathlib import Path

from harness import data
from harness.cache import made
from harness.results import Result
from harness.timing import Contender, race
from PIL import Image

from . import Job
from .lustre import WINDOW_BYTES, measure
from .speed import OURS

_SHORTER_SIDE = 1280
_COPIES = 6


def _enlarge(sources: Path, folder: Path) -> None:
    (folder / "photo").mkdir(parents=True)
    for source in sorted(sources.glob("*.JPEG")):
        with Image.open(source) as image:
            size = [round(side * _SHORTER_SIDE / min(image.size)) for side in image.size]
            content = io.BytesIO()
            image.convert("RGB").resize((size[0], size[1])).save(content, "jpeg", quality=95)
        for copy in range(_COPIES):
            (folder / f"photo/{source.stem}_{copy}.jpg").write_bytes(content.getvalue())


def run(job: Job) -> Result:
    folder = made("data/large-photos", lambda target: _enlarge(job.data / "imagenet-photos", target))
    common = {"peer": "buckets", "recipe": "buckets", "batch_size": 8}
    ours = Contender(
        OURS, path=data.packed(folder, layout="folders"), options={"window_bytes": WINDOW_BYTES}, **common
    )
    peer = Contender("DataLoader, Pillow", path=folder, options={"stock": True}, **common)
    result = Result("Buckets at 1024 pixels", "images/s", *race([ours, peer], job.repeats, job.seconds))
    result.compare(OURS, [peer.name], ">=", 4)
    warm, cold = (
        dataclasses.replace(ours, name=f"{OURS}, {place}") for place in ("warm", "on the Lustre model")
    )
    for _ in range(job.repeats):
        measure(job, warm, result, through_model=False)
        measure(job, cold, result)
    result.compare(cold.name, [warm.name], ">=", 0.9)
    return result


def sampler(job: Job) -> Result:
    plain = Contender("plain", "lumi_pack", data.packed(data.photos(job.data)), "train")
    own = dataclasses.replace(plain, name="a user's sampler", options={"own_sampler": True})
    result = Result("A sampler that shuffles", "images/s", *race([plain, own], job.repeats, job.seconds))
    result.compare(own.name, [plain.name], ">=", 0.8)
    return result
