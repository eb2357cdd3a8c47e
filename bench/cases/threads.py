"""What each batch costs beside its decoding, at more threads than the machine may have cores."""

import resource
import statistics
import time
from pathlib import Path

from harness import data
from harness.process import in_new_process
from harness.results import Result, Target

import lumi_pack as lp
from lumi_pack import transforms as T

from . import Job

BATCH_SIZE = 256
THREADS = [7, 56]
TRAINING = "training thread, median µs"
MOST_TRAINING_MICROSECONDS = 200


def _measure(pack: Path, crops: bool, threads: int) -> dict[str, float]:
    """For each batch of the second epoch."""
    steps = [T.RandomResizedCrop(224), T.RandomHorizontalFlip()] if crops else [T.RandomHorizontalFlip()]
    loader = lp.Loader(pack, BATCH_SIZE, transform=steps, threads=threads)
    for _batch in loader:
        pass
    before, times = resource.getrusage(resource.RUSAGE_SELF), [time.thread_time()]
    for _batch in loader:
        times.append(time.thread_time())
    after = resource.getrusage(resource.RUSAGE_SELF)
    return {
        TRAINING: 1e6 * statistics.median(map(float.__sub__, times[1:], times)),
        "sleeps of all threads": (after.ru_nvcsw - before.ru_nvcsw) / len(loader),
        "page faults": (after.ru_minflt - before.ru_minflt) / len(loader),
    }


def run(job: Job) -> Result:
    result = Result(f"For each batch of {BATCH_SIZE}", "", {})
    for name, source in {"photos": data.photos(job.data), "tiny": data.tiny(job.data)}.items():
        for threads in THREADS:
            row = f"{name}, {threads} threads"
            for _ in range(job.repeats):
                for unit, value in in_new_process(
                    _measure, data.packed(source), name == "photos", threads
                ).items():
                    result.rows.setdefault(f"{row}, {unit}", []).append(value)
            found = result.median(f"{row}, {TRAINING}")
            result.targets.append(Target(f"{row}, {TRAINING}", found, "<", MOST_TRAINING_MICROSECONDS))
    return result
