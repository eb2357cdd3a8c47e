"""A first epoch through the model of S3, beside the loaders that are made for it."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from harness import data, s3_model
from harness.cache import BENCH, made, say, warm
from harness.environments import python_of
from harness.results import Result, Target
from harness.timing import CORES, Contender, race

from . import Job

OURS, WARM = "lumi-pack", "lumi-pack, local and warm"
PEERS = {"Mosaic Streaming": "mosaic", "LitData": "litdata", "WebDataset": "webdataset"}
RATE, FIRST, RESUMED = "images/s", "s to the first batch", "s to it after a resume"
WHOLE = "images/s with the wait for the first batch"
NODES = 4
COPIES = 80  # Of the photos, so that the data is four times our window.


def run_script(
    peer: str, action: str, arguments: dict[str, Any], home: str, url: str, kind: str = "stream"
) -> None:
    """Runs it with none of the user's settings, so that it speaks to the model alone."""
    python, inherited = python_of(None if peer == "lumi_pack" else "streaming")
    variables = {
        name: inherited[name] for name in ["PATH", "PYTHONPATH", "LD_LIBRARY_PATH"] if name in inherited
    }
    variables |= {"HOME": home, "TMPDIR": home, "AWS_ENDPOINT_URL": url, "S3_ENDPOINT_URL": url}
    variables |= {
        "AWS_ACCESS_KEY_ID": "model",
        "AWS_SECRET_ACCESS_KEY": "model",
        "AWS_DEFAULT_REGION": "us-east-1",
    }
    variables |= {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ALLOW_HTTP": "true",
        "HF_HUB_OFFLINE": "1",
        "LITDATA_DISABLE_VERSION_CHECK": "1",
    }
    command = [python, BENCH / f"peers/{kind}_{peer}.py", action, json.dumps(arguments, default=str)]
    subprocess.run(command, env=variables, check=True)


def _converted(photos: Path, peer: str) -> Path:
    def convert(folder: Path) -> None:
        folder.mkdir()
        with tempfile.TemporaryDirectory() as home, s3_model.serving(Path(home)) as model:
            run_script(peer, "convert", {"source": photos, "folder": folder}, home, model.url)

    return made(f"data/{photos.name}-stream-{peer}", convert)


def _load(
    peer: str, folder: Path, state: Path, images: int, save_after: int = 1 << 60, **options: Any
) -> dict[str, Any]:
    """In a new process with an empty cache."""
    with tempfile.TemporaryDirectory() as home, s3_model.serving(folder.parent) as model:
        report = Path(home, "report.json")
        cache = state.with_name("cache")  # LitData resumes only with the same path.
        arguments = {"bucket": folder.name, "cache": cache, "workers": CORES, "report": report}
        arguments |= {"state": state, "images": images, "save_after": save_after, **options}
        run_script(peer, "load", arguments, home, model.url)
        shutil.rmtree(cache, ignore_errors=True)
        figures: dict[str, Any] = json.loads(report.read_text())
        return figures | {"bytes": model.sent_bytes}


def _measure(result: Result, name: str, peer: str, folder: Path, samples: int) -> None:
    """Ours is timed over the whole epoch, and a peer over its first quarter, where all save their state."""
    say(name)
    warm(folder)
    with tempfile.TemporaryDirectory() as scratch:
        state = Path(scratch, "state")
        run = _load(peer, folder, state, samples if name == OURS else samples // 4, save_after=samples // 4)
        resumed = _load(peer, folder, state, 1)
    rate = (run["images"] - 64) / (run["seconds"] - run["first"])
    figures = {RATE: rate, FIRST: run["first"], RESUMED: resumed["first"]}
    if name == OURS:
        figures[WHOLE] = run["images"] / run["seconds"]
    for unit, value in figures.items():
        result.rows.setdefault(f"{name}, {unit}", []).append(value)
    result.versions[name] = run["version"]


def run(job: Job) -> Result:
    photos = data.photos(job.data, COPIES)
    pack, samples = data.packed(photos), len(list(photos.glob("*/*")))
    folders = {name: _converted(photos, peer) for name, peer in PEERS.items()}
    result = Result(
        "A model of S3, first epoch, RandomResizedCrop(224) and flip", "", {f"{WARM}, {RATE}": []}
    )
    for _ in range(job.repeats):
        rates, _ = race([Contender(WARM, "lumi_pack", pack, "train")], 1, job.seconds)
        result.rows[f"{WARM}, {RATE}"] += rates[WARM]
        _measure(result, OURS, "lumi_pack", pack, samples)
        for name, peer in PEERS.items():
            _measure(result, name, peer, folders[name], samples)
    for unit in (RATE, WHOLE):
        result.compare(f"{OURS}, {unit}", [f"{WARM}, {RATE}"], ">=", 0.8)
    result.compare(f"{OURS}, {WHOLE}", [f"{name}, {RATE}" for name in PEERS], ">=", 4)
    for unit in (FIRST, RESUMED):
        soonest = min((f"{name}, {unit}" for name in PEERS), key=result.median)
        result.compare(f"{OURS}, {unit}", [soonest], "<", 1)
    return result


def fetched(job: Job) -> Result:
    """The bytes that the model sends in one epoch, to ranks that each have a node of their own."""
    photos = data.photos(job.data)
    pack, share = data.packed(photos), len(list(photos.glob("*/*"))) // NODES
    result = Result(f"A model of S3, one epoch on {NODES} nodes", "bytes fetched / bytes stored", {})
    for row, cached in {"no cache": False, "a cache for each node": True}.items():
        with tempfile.TemporaryDirectory() as scratch:
            options = {
                "state": Path(scratch, "state"),
                "images": share,
                "cached": cached,
                "world_size": NODES,
            }
            runs = [_load("lumi_pack", pack, rank=rank, **options) for rank in range(NODES)]
        result.rows[row] = [sum(run["bytes"] for run in runs) / data.stored_bytes(pack)]
        result.targets.append(Target(row, result.median(row), "<=", 1.1))
    return result
