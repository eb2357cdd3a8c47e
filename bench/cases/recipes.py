"""Images per second with the augmentation that people train with, as normalised float32."""

from harness import data
from harness.results import Result
from harness.timing import Contender, race

from . import Job
from .speed import OURS, torchvision_contenders

_PEERS = {"dali": "DALI on the CPU", "albumentations": "Albumentations", "timm": "timm"}


def _race(
    job: Job, title: str, recipe: str, peers: list[str], batch_size: int = 64
) -> tuple[Result, list[str]]:
    """The result, and the names of the peers in it."""
    photos = data.photos(job.data)
    others = [
        Contender(_PEERS[peer], peer, photos, recipe, batch_size=batch_size)
        for peer in peers
        if peer in _PEERS
    ]
    others += torchvision_contenders(photos, recipe, batch_size) if "torchvision" in peers else []
    ours = Contender(OURS, "lumi_pack", data.packed(photos), recipe, batch_size=batch_size)
    return Result(title, "images/s", *race([ours, *others], job.repeats, job.seconds)), [
        each.name for each in others
    ]


def resnet(job: Job) -> Result:
    result, peers = _race(job, "ResNet-50 v2: TrivialAugment and erasing", "resnet", ["torchvision", "dali"])
    result.compare(OURS, peers, ">=", 5)
    return result


def deit(job: Job) -> Result:
    result, peers = _race(job, "DeiT: timm's RandAugment and erasing", "deit", ["timm"])
    result.compare(OURS, peers, ">=", 6)
    return result


def simclr(job: Job) -> Result:
    result, peers = _race(job, "SimCLR, 2 views", "simclr", ["torchvision", "albumentations", "dali"], 32)
    result.compare(OURS, peers, ">=", 9)
    return result


def dino(job: Job) -> Result:
    result, peers = _race(job, "DINO, 10 views", "dino", ["torchvision", "albumentations", "dali"], 32)
    result.compare(OURS, peers, ">=", 7)
    return result
