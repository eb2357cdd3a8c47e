"""Deals the samples of each batch out to worker processes, and puts the batch together again."""

import contextlib
import io
import os
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from multiprocessing.connection import wait
from typing import Any

import numpy as np

from .. import _arrays, _core
from .._log import printable
from .._native_batches import HostBatch, Taken, require_in_time, take
from . import shared_memory
from .process import Worker
from .python_steps import Chunk, Failure, PythonSteps, Reply, Result, arrived
from .seeding import seeded
from .start import Service, WorkerOptions

_LEAST_CHUNK = 4  # Fewer samples would cost more to send than to transform.
_MOST_INPUT_BYTES = 256 << 20  # With the workers at once, unless two batches are more.


@dataclass
class _Part:
    ids: list[int]
    file: io.FileIO
    reply: Reply | Failure | None = None


@dataclass
class _Job:
    taken: Taken
    ragged: bool
    as_is: bool
    columns: list[list[Any]] = field(default_factory=list)  # For each view.
    parts: list[_Part] = field(default_factory=list)


@dataclass
class Findings:
    """Of all the passes of a Loader."""

    waited_seconds: float = 0
    step_seconds: dict[str, float] = field(default_factory=dict)  # Added up over the workers.
    unseeded_step: bool = False  # Whether one seed has given two different results.


class WorkerPool:
    """The processes of one pass or, if they are persistent, of many."""

    def __init__(
        self,
        steps: PythonSteps,
        count: int,
        options: WorkerOptions,
        key: bytes,
        memory: shared_memory.SharedPool,
        findings: Findings,
    ) -> None:
        self._steps = steps
        self._memory = memory
        self._findings = findings
        self._process = os.getpid()
        self._jobs: deque[_Job] = deque()
        self._queues: dict[Worker, deque[_Part]] = {}
        self._at_rest = True  # False if an error or Ctrl-C may have cut a message in two.
        try:
            for number in range(count):
                service = Service(steps, options, number, count, key)
                self._queues[Worker(service, options.start_method())] = deque()
        except BaseException:
            self.close()
            raise

    def is_usable(self) -> bool:
        return self._process == os.getpid() and not any(worker.ended() for worker in self._queues)

    def end_pass(self) -> bool:
        """Returns whether the workers can serve another pass. Their replies for this one are then dropped."""
        while self._jobs:
            for part in self._jobs.pop().parts:
                part.file.close()
        return self._at_rest

    def close(self) -> None:
        while self._queues:
            self._queues.popitem()[0].close()

    def batches(
        self, native: _core.Loader, depth: int, ragged: bool, as_is: bool, timeout: float
    ) -> Iterator[HostBatch]:
        """Keeps `depth` batches with the workers, or more if that leaves some of them idle.

        With `as_is`, which needs `ragged`, each result keeps the types that the steps gave it.
        """
        more = True
        error = None
        asked = time.monotonic()
        while more or self._jobs:
            self._at_rest = False
            parts = sum(len(job.parts) for job in self._jobs)
            held = sum(memory.size for job in self._jobs for memory, *_ in job.taken.views)
            deep = len(self._jobs) >= (depth if held < _MOST_INPUT_BYTES else min(depth, 2))
            room = more and (not deep or parts < 2 * len(self._queues))
            taken = None
            try:
                if room and (not self._jobs or native.wait(0)):
                    more = (taken := take(native, timeout)) is not None
            except _core.Error as raised:  # It comes after the batches before it.
                more, error = False, raised
            if taken is not None:
                self._submit(_Job(taken, ragged, as_is))
            elif self._jobs and all(part.reply is not None for part in self._jobs[0].parts):
                self._memory.idle += [memory for memory, *_ in self._jobs[0].taken.views]
                batch = self._assemble(self._jobs.popleft())
                self._at_rest = True
                yield batch
                del batch
                asked = time.monotonic()
            elif self._jobs:
                require_in_time(asked, timeout, "the steps that run in Python")
                self._receive(0.005 if room else 0.2)
        self._at_rest = True
        if error is not None:
            raise error

    def _submit(self, job: _Job) -> None:
        self._receive(0)
        taken = job.taken
        count = len(taken.ids)
        size = max(_LEAST_CHUNK, -(-count // max(len(self._queues), 1)))
        job.columns = self._steps.columns(taken)
        samples = self._steps.samples(taken, job.columns)
        inputs = [memory.file for memory, *_ in taken.views]
        self._jobs.append(job)
        for first in range(0, count, size):
            span = slice(first, first + size)
            file = job.parts[0].file if job.parts and not job.ragged else shared_memory.memory_file()
            job.parts.append(_Part(taken.ids[span].tolist(), file))
            chunk = Chunk(first, None if job.ragged else count, samples[span], job.as_is)
            if not self._queues:
                job.parts[-1].reply = self._run_here(chunk, inputs, file)
                continue
            worker = min(self._queues, key=lambda each: len(self._queues[each]))
            self._queues[worker].append(job.parts[-1])
            try:
                worker.send(chunk, [*inputs, file])
            except ConnectionError:
                raise self._lost(worker) from None

    def _run_here(self, chunk: Chunk, inputs: list[io.FileIO], file: io.FileIO) -> Any:
        """Without workers. The steps seed the generators for each sample, and `seeded` puts them back."""
        started = time.perf_counter()
        with seeded(bytes(32)):
            reply = self._steps.run(chunk, inputs, file)
        self._findings.waited_seconds += time.perf_counter() - started
        return _arrays.map_leaves(arrived, reply)

    def _receive(self, timeout: float) -> None:
        started = time.perf_counter()
        busy = [worker for worker, parts in self._queues.items() if parts]
        ready = wait([worker.connection for worker in busy], timeout)
        self._findings.waited_seconds += time.perf_counter() - started
        for worker in busy:
            if worker.connection in ready:
                try:
                    self._queues[worker][0].reply = worker.connection.recv()
                except (EOFError, OSError):
                    raise self._lost(worker) from None
                self._queues[worker].popleft()
            elif not ready and timeout and worker.ended():
                raise self._lost(worker)

    def _lost(self, worker: Worker) -> _core.Error:
        ids = self._queues[worker][0].ids
        return _core.Error(
            f"transform worker {worker.pid} {worker.close()}; "
            f"it had {self._file(ids[0])} and {len(ids) - 1} more"
        )

    def _file(self, id: Any) -> str:
        return printable(self._steps.dataset.name(int(id)))

    def _assemble(self, job: _Job) -> HostBatch:
        with contextlib.ExitStack() as files:
            replies, totals = [], self._findings.step_seconds
            for part in job.parts:
                files.enter_context(part.file)
            for part in job.parts:
                if isinstance(part.reply, Failure):
                    raise part.reply.kind(f"{self._file(job.taken.ids[part.reply.slot])}: {part.reply.text}")
                assert part.reply is not None
                replies.append(part.reply.results)
                for name, seconds in part.reply.seconds.items():
                    totals[name] = totals.get(name, 0) + seconds
            results = [result for reply in replies for result in reply]
            self._check_alike(results, job)
            self._findings.unseeded_step |= any(result.unseeded for result in results)
            if job.ragged:
                samples = [
                    sample
                    for part, reply in zip(job.parts, replies, strict=True)
                    for sample in self._pictures(job, part, [each.layouts for each in reply])
                ]
                views = zip(*samples, strict=True)
                images = [[list(picture) for picture in zip(*view, strict=True)] for view in views]
            else:
                [images] = shared_memory.read(
                    job.parts[0].file, [each.layouts for each in results], len(results), self._steps.use_torch
                )
        values = [
            {place: [result.values[view][place] for result in results] for place in places}
            for view, places in enumerate(results[0].values)
        ]
        places = job.taken.places
        if self._steps.decodes:
            outputs = zip(*(result.places or [] for result in results), strict=True)
            places = [
                (np.vstack([own[0] for own in each]), np.vstack([own[1] for own in each])) for each in outputs
            ]
        return HostBatch(
            job.taken._replace(views=[], places=places), images, job.columns, values, results[0].deferred
        )

    def _pictures(self, job: _Job, part: _Part, layouts: list[Any]) -> list[Any]:
        return layouts if job.as_is else shared_memory.read(part.file, layouts, None, self._steps.use_torch)

    def _check_alike(self, results: list[Result], job: _Job) -> None:
        first, ids = results[0], job.taken.ids
        for id, result in zip(ids, results, strict=True):
            if (result.deferred != first.deferred and not job.as_is) or not (
                job.ragged or result.layouts == first.layouts
            ):
                raise _core.UsageError(
                    f"the transform gave {_shown(first)} for {self._file(ids[0])} but {_shown(result)} for "
                    f"{self._file(id)}; make it give one type and size, or pass ragged=True or pad_to"
                )


def _shown(result: Result) -> list[Any]:
    return [picture for view in result.layouts for picture in view]
