"""The same Compose of Albumentations in a Loader and in a DataLoader."""

from harness import data
from harness.results import Result

from . import Job
from .labels import with_masks
from .presets import beside_data_loader


def classes(job: Job) -> Result:
    return beside_data_loader(
        job, "Albumentations for classification", "classify", data.photos(job.data), 64, "compose"
    )


def masks(job: Job) -> Result:
    return beside_data_loader(
        job, "Albumentations with masks, at 512 pixels", "segment_512", with_masks(job), 8, "compose"
    )
