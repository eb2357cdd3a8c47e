"""Bytes and requests of one shuffled epoch, summed over all ranks. Nothing here is timed."""

import subprocess
from pathlib import Path

from harness import data
from harness.cache import program
from harness.results import Result, Target

import lumi_pack as lp
from lumi_pack import transforms as T

from . import Job

WORLD_SIZES = [1, 8, 64, 1024]
IMAGENET_SAMPLES = 1_281_167


def _really_read(pack: Path, world_size: int) -> float:
    dataset = lp.Dataset(pack, transform=[T.CenterCrop(8)])
    total = 0.0
    for rank in range(world_size):
        loader = lp.Loader(dataset, 64, rank=rank, world_size=world_size, output="numpy")
        for _ in loader:
            pass
        total += loader.stats()["bytes_read"]
    return total / sum(shard.stat().st_size for shard in pack.glob("train-*.zip"))


def _planned(pack: Path, world_size: int) -> list[float]:
    command = [program("bench_reads"), pack, str(IMAGENET_SAMPLES), str(world_size)]
    return [float(word) for word in subprocess.check_output(command).split()]


def run(job: Job) -> Result:
    pack = data.packed(data.photos(job.data))
    shares, medians = {}, {}
    for size in WORLD_SIZES:
        shares[f"photos, {size} ranks: read / stored"] = _really_read(pack, size)
    for size in WORLD_SIZES:
        share, median_bytes = _planned(pack, size)
        shares[f"ImageNet's size, {size} ranks: read / stored"] = share
        medians[f"ImageNet's size, {size} ranks: median request, MiB"] = median_bytes / 2**20
    result = Result("Reads in an epoch", "", {row: [value] for row, value in (shares | medians).items()})
    result.targets = [
        Target("most read / stored", max(shares.values()), "<=", 1.1),
        Target("least median request, MiB", min(medians.values()), ">=", 2),
    ]
    return result
