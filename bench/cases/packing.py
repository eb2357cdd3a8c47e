"""Time to pack the photos from a warm cache, until the output is on disk."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from harness import data
from harness.cache import CACHE, warm
from harness.results import Result

from . import Job


def _seconds(command: list[str], source: Path) -> float:
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        arguments = [word.replace("OUT", f"{folder}/out") for word in command]
        os.sync()
        start = time.perf_counter()
        subprocess.run(arguments, cwd=source, check=True, capture_output=True)
        os.sync()  # lumi-pack syncs its files and the others do not.
        return time.perf_counter() - start


def run(job: Job) -> Result:
    photos = data.photos(job.data)
    warm(photos)
    commands = {
        "lumi-pack pack --no-check": ["lumi-pack", "pack", ".", "OUT", "--no-check"],
        "zip -0": ["zip", "-0qr", "OUT.zip", "."],
        "lumi-pack pack": ["lumi-pack", "pack", ".", "OUT"],
        "mksquashfs": ["mksquashfs", ".", "OUT.sqfs", "-no-progress"],
    }
    result = Result("Packing the photos", "seconds", {name: [] for name in commands})
    for _ in range(job.repeats):
        for name, command in commands.items():
            result.rows[name].append(_seconds(command, photos))
    result.compare("lumi-pack pack --no-check", ["zip -0"], "<", 1)
    result.compare("lumi-pack pack", ["mksquashfs"], "<", 1)
    return result
