"""Images a second into the GPU, from a Loader and from torch's DataLoader, with ImageNet's training recipe.

Each loader is timed twice: alone, and while it feeds a ResNet-50 that trains. The share of a step that is
spent waiting is 1 - (the rate with the loader) / (the rate with one batch that stays on the GPU). That leaves
out the time for which only the host waits, while the GPU has work.
"""

import argparse
import itertools
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torchvision
from drawn import draw_picture
from torch.utils.data import DataLoader, RandomSampler
from torchvision import transforms

import lumi_pack as lp

ENDLESS = 2_000_000  # Samples in an epoch, so that no timing holds the start of one.
LUMI_CORES = 7  # For each GPU.
RECIPE = transforms.Compose(
    [
        transforms.RandomResizedCrop(224),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
)

Batches = Iterator[tuple[torch.Tensor, torch.Tensor]]
Step = Callable[[torch.Tensor, torch.Tensor], None]


@dataclass(frozen=True)
class Setting:
    device: str
    batch_size: int
    seconds: float  # The least that a timing takes.


def draw_photos(root: Path) -> Path:
    """512 JPEGs of the size of ImageNet's: 500 x 375 pixels and about 100 kB, with all colour kept."""
    random = np.random.default_rng(0)
    for number in range(512):
        path = root / str(number % 8) / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        draw_picture(random, 500, 375).save(path, quality=92, subsampling=0)
    return root


def from_lumi_pack(pack: Path, threads: int, setting: Setting) -> Batches:
    alone = {"rank": 0, "world_size": 1, "shuffle": True, "samples_per_epoch": ENDLESS}
    yield from lp.Loader(
        pack, setting.batch_size, transform=RECIPE, threads=threads, device=setting.device, **alone
    )


def from_torch(source: Path, workers: int, setting: Setting) -> Batches:
    data = torchvision.datasets.ImageFolder(source, RECIPE)
    sampler = RandomSampler(data, num_samples=ENDLESS)
    pin = setting.device == "cuda"
    for images, labels in DataLoader(
        data, setting.batch_size, sampler=sampler, num_workers=workers, pin_memory=pin
    ):
        yield images.to(setting.device, non_blocking=True), labels.to(setting.device, non_blocking=True)


def training_step(classes: int, device: str) -> Step:
    model = torchvision.models.resnet50(num_classes=classes).to(device)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9)

    def step(images: torch.Tensor, labels: torch.Tensor) -> None:
        with torch.autocast(device, torch.float16, enabled=device == "cuda"):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return step


def rate(batches: Batches, step: Step, workers: int, setting: Setting) -> float:
    """Images a second. Workers deliver in bursts, so whole rounds of one batch from each are timed."""

    def run(seconds: float) -> float:
        started, count = time.perf_counter(), 0
        while count == 0 or time.perf_counter() - started < seconds:
            for images, labels in itertools.islice(batches, workers):
                step(images, labels)
                count += len(images)
        if setting.device == "cuda":
            torch.cuda.synchronize()
        return count / (time.perf_counter() - started)

    next(batches)  # Starts the workers.
    run(setting.seconds / 2)  # Uses up what they have made ahead.
    return run(setting.seconds)


def measure(source: Path, pack: Path, setting: Setting) -> None:
    lp.pack(source, pack, progress=False)
    data, cores = lp.Dataset(pack), len(os.sched_getaffinity(0))
    train = training_step(len(data.classes), setting.device)
    resident = next(from_lumi_pack(pack, 1, setting))
    train(*resident)  # The first step chooses and compiles kernels.
    unfed = rate(itertools.repeat(resident), train, 1, setting)
    print(
        f"\n{len(data):,} pictures, batches of {setting.batch_size}, {cores} cores, device {setting.device}"
    )
    print(f"ResNet-50 trains on {unfed:,.0f} images/s when it need not wait\n")
    print("                images/s into the device    share of a step spent waiting")
    print("threads   lumi-pack   DataLoader   ratio           lumi-pack   DataLoader")
    for threads in sorted({1, LUMI_CORES, cores}):
        rates, shares = [], []
        for make, path in [(from_lumi_pack, pack), (from_torch, source)]:
            batches = make(path, threads, setting)
            rates.append(rate(batches, lambda images, labels: None, threads, setting))
            shares.append(max(0, 1 - rate(batches, train, threads, setting) / unfed))
            batches.close()
        ours, theirs = rates
        row = f"{threads:7} {ours:11,.0f} {theirs:12,.0f} {ours / theirs:7.1f}"
        print(f"{row}   {shares[0]:17.0%} {shares[1]:12.0%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path)
    parser.add_argument("--rehearse", action="store_true")
    args = parser.parse_args()
    setting = Setting("cpu", 2, 0.5) if args.rehearse else Setting("cuda", 64, 6)
    with tempfile.TemporaryDirectory(prefix="gpu-check-") as folder:
        measure(args.source or draw_photos(Path(folder, "photos")), Path(folder, "pack"), setting)


if __name__ == "__main__":
    main()
