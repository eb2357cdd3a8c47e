"""The loader's peak resident memory in each of 20 epochs."""

import importlib
from pathlib import Path

from harness import data
from harness.process import in_new_process, memory_bytes, reset_peak
from harness.results import Result, Target

import lumi_pack as lp
from lumi_pack import transforms as T

from . import Job

EPOCHS = 20
WINDOW_BYTES = 128 << 20
BATCH_SIZE = 64
PREFETCH_BATCHES = 4


def _measure(pack: Path) -> tuple[int, list[int]]:
    """The bytes of the index, and each epoch's peak above those of a process that has only imported."""
    importlib.import_module("torch")
    before = memory_bytes("VmRSS")
    dataset = lp.Dataset(pack, transform=[T.RandomResizedCrop(224), T.RandomHorizontalFlip()])
    index_bytes = memory_bytes("VmRSS") - before
    loader = lp.Loader(dataset, BATCH_SIZE, window_bytes=WINDOW_BYTES, prefetch_batches=PREFETCH_BATCHES)
    peaks = []
    for _ in range(EPOCHS):
        reset_peak()
        for _batch in loader:
            pass
        peaks.append(memory_bytes("VmHWM") - before)
    return index_bytes, peaks


def run(job: Job) -> Result:
    index_bytes, peaks = in_new_process(_measure, data.packed(data.photos(job.data)))
    # The loop holds one batch while it takes the next.
    batches_bytes = (PREFETCH_BATCHES + 2) * BATCH_SIZE * 3 * 224 * 224
    rows = {
        "window + batches in flight + index": [(WINDOW_BYTES + batches_bytes + index_bytes) / 1e6],
        "peak, epochs 1 to 5": [peak / 1e6 for peak in peaks[:5]],
        "peak, epochs 16 to 20": [peak / 1e6 for peak in peaks[-5:]],
    }
    result = Result("Loader memory", "MB", rows)
    excess = max(peaks) / 1e6 - result.median("window + batches in flight + index")
    result.targets.append(Target("highest peak beyond window, batches and index, MB", excess, "<=", 100))
    result.compare("peak, epochs 16 to 20", ["peak, epochs 1 to 5"], "<=", 1.05)
    return result
