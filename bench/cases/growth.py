"""What a rank pays for a larger dataset: the time to its first batch, and its memory."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from harness import s3_model
from harness.cache import made, program, say, warm
from harness.results import Result, Target

from . import Job
from .streaming import run_script

MILLION = 1_000_000
MILLIONS = [1, 10, 100]
OURS = "lumi-pack"
PEERS = {"Mosaic Streaming": "mosaic", "LitData": "litdata"}
CHOICES = ["buckets", "balanced", "weights", "subset"]
# Ours is followed until its window has turned over several times. The peers are far slower.
OWN_SAMPLES, PEER_SAMPLES = 900_000, 10_000
FIRST, MEMORY = "s to the first batch", "MB"


def _run(peer: str, action: str, served: Path | None = None, **arguments: Any) -> None:
    with tempfile.TemporaryDirectory() as home, s3_model.serving(served or Path(home)) as model:
        run_script(peer, action, arguments, home, model.url, "grow")


def dataset(peer: str, millions: int) -> Path:
    one = made(f"data/captioned-{peer}", lambda folder: _run(peer, "convert", count=MILLION, folder=folder))
    warm(one)

    def multiply(folder: Path) -> None:
        if peer == "lumi_pack":
            subprocess.run([program("bench_multiply"), one, str(millions), folder], check=True)
        else:
            _run(peer, "multiply", source=one, copies=millions, folder=folder)

    return one if millions == 1 else made(f"data/captioned-{peer}-{millions}m", multiply)


def _measure(result: Result, row: str, peer: str, **arguments: Any) -> str:
    say(row)
    with tempfile.TemporaryDirectory() as scratch:
        _run(peer, "load", report=Path(scratch, "report"), **arguments)
        figures = json.loads(Path(scratch, "report").read_text())
    result.rows.setdefault(f"{row}, {FIRST}", []).append(figures["first"])
    result.rows.setdefault(f"{row}, {MEMORY}", []).append(figures["memory"] / 1e6)
    return str(figures["version"])


def run(job: Job) -> Result:
    result = Result("Tiny captioned samples on one rank", "", {})
    for _ in range(job.repeats):
        for millions in MILLIONS:
            pack = dataset("lumi_pack", millions)
            _measure(result, f"{OURS}, {millions}M", "lumi_pack", folder=pack, samples=OWN_SAMPLES)
            remote = {"folder": f"s3://{pack.name}", "served": pack.parent, "samples": OWN_SAMPLES}
            _measure(result, f"{OURS} from S3, {millions}M", "lumi_pack", **remote)
            for name, peer in PEERS.items():
                options = {"folder": dataset(peer, millions), "samples": PEER_SAMPLES}
                result.versions[name] = _measure(result, f"{name}, {millions}M", peer, **options)
        for choice in CHOICES:
            options = {"folder": pack, "samples": OWN_SAMPLES, "choice": choice}
            _measure(result, f"{OURS}, {MILLIONS[-1]}M, {choice}", "lumi_pack", **options)
    for name in (OURS, f"{OURS} from S3"):
        for unit, bound in {FIRST: 2, MEMORY: 300}.items():
            row = f"{name}, {MILLIONS[-1]}M, {unit}"
            result.targets.append(Target(row, result.median(row), "<", bound))
    return result


def billion(job: Job) -> Result:
    """A simulation: the real planner, over an index and storage that are made up."""
    result = Result("A simulation of a billion photos: one rank's planning of an epoch", "", {})
    for name, (ranks, *former) in {"4,096 ranks": [4096], "3,072 after 4,096": [3072, 4096]}.items():
        for rank in (0, ranks // 3, ranks - 1):
            numbers = [1000 * MILLION, ranks, rank, *former]
            found = json.loads(subprocess.check_output([program("bench_billion"), *map(str, numbers)]))
            figures = {
                "samples": found["samples"],
                "rows looked up / samples": found["rows"] / found["samples"],
                "samples a request": found["samples"] / found["requests"],
                FIRST: found["first"],
                "CPU seconds": found["cpu"],
                MEMORY: found["memory"] / 1e6,
            }
            for unit, value in figures.items():
                result.rows.setdefault(f"{name}, {unit}", []).append(value)
    return result
