"""What weights cost, and what a rank that keeps its samples saves."""

import dataclasses
import subprocess

import numpy as np
from harness import data
from harness.cache import program
from harness.results import Result, Target
from harness.timing import Contender, race

import lumi_pack as lp

from . import Job
from .lustre import WINDOW_BYTES, measure
from .reads import IMAGENET_SAMPLES

CLASSES = 10
NODES = [1, 8, 32, 128]
EPOCHS = [1, 2, 3, 10]


def _long_tail(count: int) -> list[int]:
    """Weights that balance classes whose sizes fall evenly, on a log scale, from 100 to 1."""
    shares = np.geomspace(100, 1, CLASSES)
    labels = np.searchsorted(np.cumsum(shares) / shares.sum(), (np.arange(count) + 0.5) / count)
    weights = np.rint(100 * count / np.bincount(labels)).astype(int)
    return list(weights[np.random.default_rng(0).permutation(labels)].tolist())


def weights(job: Job) -> Result:
    pack = data.packed(data.photos(job.data))
    plain = Contender("plain", "lumi_pack", pack, "train", options={"window_bytes": WINDOW_BYTES})
    changes = {"balanced": {"weights": _long_tail(len(lp.Dataset(pack)))}, "3 repeats": {"repeats": 3}}
    others = [
        dataclasses.replace(plain, name=name, options=plain.options | more) for name, more in changes.items()
    ]
    result = Result("Weights and repeats", "images/s", *race([plain, *others], job.repeats, job.seconds))
    for _ in range(job.repeats):
        for contender in [plain, *others]:
            measure(
                job, dataclasses.replace(contender, name=f"{contender.name}, on the Lustre model"), result
            )
    for place in ["", ", on the Lustre model"]:
        result.compare(f"balanced{place}", [f"plain{place}"], ">=", 0.8)
    return result


def caches(job: Job) -> Result:
    """Nothing here is timed."""
    pack = data.packed(data.photos(job.data))
    result = Result("From storage in an epoch of ImageNet's size", "GB", {})
    for nodes in NODES:
        for shuffle in ["on", "local"]:
            numbers = [IMAGENET_SAMPLES, 8 * nodes, shuffle, max(EPOCHS)]
            by_epoch = subprocess.check_output([program("bench_reads"), pack, *map(str, numbers)]).split()
            for epoch in EPOCHS:
                result.rows[f"{nodes} nodes, {shuffle}, epoch {epoch}"] = [float(by_epoch[epoch - 1]) / 1e9]
    later = max(
        result.median(f"{nodes} nodes, local, epoch {epoch}") for nodes in NODES for epoch in EPOCHS[1:]
    )
    result.targets = [
        Target(
            "local: a later epoch / the first", later / result.median("1 nodes, local, epoch 1"), "<=", 0.01
        )
    ]
    return result
