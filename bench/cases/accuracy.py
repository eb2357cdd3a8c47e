"""Trains a small network on the clothing photos with the ResNet recipe, from lumi-pack and torchvision."""

import itertools
import statistics
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from harness import data
from harness.cache import say
from harness.results import Result, Target
from harness.timing import CORES

import lumi_pack as lp

from . import Job

SEEDS = [0, 1, 2]
EPOCHS = 25
SIDE = 40
BATCH_SIZE = 32
WINDOW_BYTES = 1 << 20


def _loaders(source: Path, pack: Path | None, seed: int) -> tuple[Any, list[Any]]:
    """A training loader, and one for each held-out split. The transforms are the same objects for both."""
    from torch.utils.data import DataLoader
    from torchvision import transforms
    from torchvision.datasets import ImageFolder

    convert = [transforms.ToTensor(), transforms.Normalize([0.5] * 3, [0.25] * 3)]
    crop = transforms.RandomResizedCrop(SIDE, scale=(0.5, 1))
    trivial = transforms.TrivialAugmentWide(interpolation=transforms.InterpolationMode.BILINEAR)
    train = transforms.Compose(
        [crop, transforms.RandomHorizontalFlip(), trivial, *convert, transforms.RandomErasing(0.1)]
    )
    test = transforms.Compose([transforms.Resize(SIDE * 8 // 7), transforms.CenterCrop(SIDE), *convert])
    if pack:
        return (
            lp.Loader(pack, BATCH_SIZE, transform=train, seed=seed, window_bytes=WINDOW_BYTES),
            [lp.Loader(pack, BATCH_SIZE, split=split, transform=test) for split in ["val", "test"]],
        )
    folder = ImageFolder(source / "train", train)
    return (
        DataLoader(folder, BATCH_SIZE, shuffle=True, num_workers=CORES, persistent_workers=True),
        [DataLoader(ImageFolder(source / split, test), BATCH_SIZE) for split in ["validation", "test"]],
    )


def _network(classes: int) -> Any:
    from torch import nn

    widths = [3, 16, 32, 64, 128]
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(widths):
        layers += [
            nn.Conv2d(inputs, outputs, 3, padding=1),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
            nn.MaxPool2d(2),
        ]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(widths[-1] * (SIDE // 16) ** 2, classes))


def _percent_right(network: Any, loaders: Iterable[Any]) -> float:
    network.eval().requires_grad_(False)
    hits = [(network(images).argmax(1) == labels).tolist() for loader in loaders for images, labels in loader]
    return 100 * statistics.fmean(itertools.chain(*hits))


def _train(source: Path, pack: Path | None, seed: int) -> float:
    import torch

    torch.set_num_threads(1)  # The other cores decode.
    torch.manual_seed(seed)
    train, held_out = _loaders(source, pack, seed)
    network = _network(len(train.dataset.classes))
    optimizer = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=EPOCHS * len(train))
    for _ in range(EPOCHS):
        for images, labels in train:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(network(images), labels).backward()
            optimizer.step()
            schedule.step()
    return _percent_right(network, held_out)


def run(job: Job) -> Result:
    source = job.data / "clothing"
    result = Result("A small network on held-out clothing photos", "% right", {})
    for name, pack in {"lumi-pack": data.packed(source), "torchvision": None}.items():
        for seed in SEEDS:
            say(f"{name}, seed {seed}")
            result.rows.setdefault(name, []).append(_train(source, pack, seed))
    ours, theirs = result.rows.values()
    shortfall = statistics.fmean(theirs) - statistics.fmean(ours)
    result.targets.append(
        Target("mean below torchvision's, points", shortfall, "<=", max(theirs) - min(theirs))
    )
    return result
