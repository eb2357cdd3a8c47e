"""The same Compose of Albumentations in a Loader and in a DataLoader."""

from pathlib import Path

from harness import data
from harness.results import Result
from harness.timing import Contender, race

from . import Job
from .labels import with_masks
from .speed import OURS


def _run(job: Job, title: str, recipe: str, folder: Path, batch_size: int) -> Result:
    contenders = [
        Contender(name, "compose", path, recipe, batch_size=batch_size, options={"ours": name == OURS})
        for name, path in [(OURS, data.packed(folder)), ("DataLoader", folder)]
    ]
    result = Result(title, "images/s", *race(contenders, job.repeats, job.seconds))
    result.compare(OURS, ["DataLoader"], ">=", 5)
    return result


def classes(job: Job) -> Result:
    return _run(job, "Albumentations for classification", "classify", data.photos(job.data), 64)


def masks(job: Job) -> Result:
    return _run(job, "Albumentations with masks, at 512 pixels", "segment_512", with_masks(job), 8)
