"""Time to pack the photos from a warm cache."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from harness import data
from harness.cache import CACHE, warm
from harness.results import Result

from . import Job


def _seconds(command: list[str], source: Path) -> tuple[float, float]:
    """Until the command ends, and until its output is on disk. For lumi-pack, which syncs, they agree."""
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        arguments = [word.replace("OUT", f"{folder}/out") for word in command]
        warm(source)
        os.sync()
        start = time.perf_counter()
        subprocess.run(arguments, cwd=source, check=True, capture_output=True)
        ended = time.perf_counter()
        os.sync()
        return ended - start, time.perf_counter() - start


def run(job: Job) -> Result:
    photos = data.photos(job.data)
    commands = {
        "lumi-pack pack --no-check": ["lumi-pack", "pack", ".", "OUT", "--no-check"],
        "zip -0": ["zip", "-0qr", "OUT.zip", "."],
        "lumi-pack pack": ["lumi-pack", "pack", ".", "OUT"],
        "mksquashfs": ["mksquashfs", ".", "OUT.sqfs", "-no-progress"],
    }
    result = Result("Packing the photos", "seconds", {})
    for _ in range(job.repeats):
        for name, command in commands.items():
            for row, seconds in zip([name, f"{name}, then sync"], _seconds(command, photos), strict=True):
                result.rows.setdefault(row, []).append(seconds)
    for ending in ["", ", then sync"]:
        result.compare(f"lumi-pack pack --no-check{ending}", [f"zip -0{ending}"], "<", 1)
        result.compare(f"lumi-pack pack{ending}", [f"mksquashfs{ending}"], "<", 1)
    result.compare("lumi-pack pack, then sync", ["zip -0, then sync"], "<=", 1)
    return result
