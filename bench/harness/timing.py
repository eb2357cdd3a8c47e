"""Times loaders in turn, each in a process of its own that is frozen while another runs.

A frozen loader neither takes CPU from the others nor fills its queues for free. The protocol is in
peers/serve.py.
"""

import contextlib
import json
import os
import signal
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .cache import BENCH, program, say, warm
from .environments import python_of

CORES = len(os.sched_getaffinity(0))
WARM_UP_SECONDS = 0.7

_ENVIRONMENT_OF = {
    "lumi_pack": None,
    "npy_files": None,
    "buckets": None,
    "presets": None,
    "compose": None,
    "ultralytics": None,
    "dali": "dali",
    "dali_bands": "dali",
    "readers": "readers",
    "ffcv": "ffcv",
    "spdl": "spdl",
}


@dataclass(frozen=True)
class Contender:
    name: str
    peer: str  # The X of peers/with_X.py, or "c++" for load.cpp.
    path: Path
    recipe: str
    workers: int = CORES
    batch_size: int = 64
    options: dict[str, object] = field(default_factory=dict)
    build: Path | None = None  # Of lumi-pack, in place of this one.


def peer_command(peer: str) -> tuple[list[str | Path], dict[str, str]]:
    python, variables = python_of(_ENVIRONMENT_OF.get(peer, "torch"))
    return [python, BENCH / f"peers/with_{peer}.py"], variables


def _command(contender: Contender) -> tuple[list[str | Path], dict[str, str]]:
    if contender.peer == "c++":
        numbers = [str(contender.batch_size), str(contender.workers)]
        return [program("bench_load"), contender.path, *numbers], dict(os.environ)
    command, variables = peer_command(contender.peer)
    if contender.build is not None:
        variables["PYTHONPATH"] = str(contender.build / "python")
    settings = {name: getattr(contender, name) for name in ["path", "recipe", "workers", "batch_size"]}
    return [*command, "load", json.dumps(settings | contender.options, default=str)], variables


class Running:
    """A contender's process and its children."""

    def __init__(self, name: str, process: "subprocess.Popen[str]") -> None:
        self.name = name
        self._process = process

    def wait_until_ready(self) -> str:
        """Returns the versions of its packages."""
        return self._answer()

    def images_per_second(self, seconds: float) -> float:
        os.killpg(self._process.pid, signal.SIGCONT)
        print(seconds, file=self._process.stdin, flush=True)
        return float(self._answer())

    def _answer(self) -> str:
        assert self._process.stdout is not None
        line = self._process.stdout.readline()
        if not line:
            raise RuntimeError(f"{self.name} ended early")
        os.killpg(self._process.pid, signal.SIGSTOP)
        return line.strip()


@contextlib.contextmanager
def started(contender: Contender) -> Iterator[Running]:
    command, variables = _command(contender)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=variables, text=True, preexec_fn=os.setpgrp, **pipes) as process:
        try:
            yield Running(contender.name, process)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def race(
    contenders: list[Contender], repeats: int, seconds: float
) -> tuple[dict[str, list[float]], dict[str, str]]:
    """Each contender's images/s from a warm cache in every repeat, and its versions."""
    with contextlib.ExitStack() as stack:
        field = [stack.enter_context(started(contender)) for contender in contenders]
        versions = {running.name: running.wait_until_ready() for running in field}
        turns = list(zip(contenders, field, strict=True))
        for contender, running in turns:
            warm(contender.path)
            running.images_per_second(WARM_UP_SECONDS)
        rates: dict[str, list[float]] = {running.name: [] for running in field}
        for repeat in range(repeats):
            say(f"repeat {repeat + 1} of {repeats}")
            for contender, running in reversed(turns) if repeat % 2 else turns:
                warm(contender.path)  # Some hosts evict what has lain unread for a minute.
                rates[running.name].append(running.images_per_second(seconds))
    return rates, versions
