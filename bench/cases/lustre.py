"""Shuffled reading through the model of Lustre scratch, beside the LUMI AI Guide's three ways."""

import contextlib
import dataclasses

from harness import data, mounts
from harness.cache import say, warm
from harness.results import Result
from harness.timing import CORES, Contender, started

from . import Job

WINDOW_BYTES = 128 << 20
WORKERS_PER_CORE = [4, 16]


def measure(job: Job, contender: Contender, result: Result, through_model: bool = True) -> None:
    """Adds a repeat, with a new process and a new mount so that nothing is cached."""
    say(contender.name)
    path = contender.path
    warm(path)  # The disk under the model must add no delay of its own.
    with contextlib.ExitStack() as stack:
        if through_model:
            path = stack.enter_context(mounts.lustre_model(path))
        if contender.peer == "torchvision":
            path = stack.enter_context(mounts.squashfs(path / "data.sqfs"))
        running = stack.enter_context(started(dataclasses.replace(contender, path=path)))
        result.versions[contender.name] = running.wait_until_ready()
        result.rows.setdefault(contender.name, []).append(running.images_per_second(job.seconds))


def run(job: Job) -> Result:
    photos = data.photos(job.data)
    pack = data.packed(photos)
    if len(list(pack.glob("train-*.zip"))) < 8 or data.stored_bytes(pack) < 4 * WINDOW_BYTES:
        raise RuntimeError(f"{pack}: needs 8 shards and 4 times the window of {WINDOW_BYTES} bytes")
    ours = Contender("lumi-pack", "lumi_pack", pack, "train", options={"window_bytes": WINDOW_BYTES})
    ours_warm = dataclasses.replace(ours, name="lumi-pack, warm cache instead")
    guide = [
        Contender("h5py, raw at 256 pixels", "h5py", data.converted(photos, "h5py", side=256), "train"),
        Contender("LMDB", "lmdb", data.converted(photos, "lmdb"), "train"),
        Contender("ImageFolder on SquashFS", "torchvision", data.squashed(photos), "train"),
    ]

    result = Result("A model of Lustre, cold, RandomResizedCrop(224) and flip", "images/s", {})
    for _ in range(job.repeats):
        measure(job, ours_warm, result, through_model=False)
        for contender in [ours, *guide]:
            measure(job, contender, result)
    for way in guide:
        for workers in [CORES * factor for factor in WORKERS_PER_CORE]:
            # A worker makes a whole batch. Small ones keep the run within one epoch, and so cold.
            changes = {"name": f"{way.name}, {workers} workers", "workers": workers, "batch_size": 16}
            measure(job, dataclasses.replace(way, **changes), result)
    result.compare(ours.name, [ours_warm.name], ">=", 0.8)
    result.compare(ours.name, [way.name for way in guide], ">=", 8)
    return result
