"""How worker processes are started, as DataLoader's three options say."""

import contextlib
import hashlib
import io
import multiprocessing
import sys
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing.context import BaseContext
from typing import Any

from .. import _core
from .._arguments import choice
from .python_steps import Chunk, Failure, PythonSteps, Reply
from .seeding import seed_globals


@dataclass(frozen=True)
class WorkerOptions:
    persistent: bool
    method: str | None  # Of multiprocessing.
    init: Callable[[int], Any] | None

    def start_method(self) -> str:
        return self.method or multiprocessing.get_start_method(allow_none=True) or "fork"


def worker_options(persistent: Any, context: Any, init: Any) -> WorkerOptions:
    if init is not None and not callable(init):
        raise _core.UsageError(f"worker_init_fn must be a function of the worker's number, not {init!r}")
    if isinstance(context, BaseContext) or context is multiprocessing:
        context = context.get_start_method()
    methods = {None: None, "fork": "fork", "spawn": "spawn", "forkserver": "forkserver"}
    return WorkerOptions(bool(persistent), choice("multiprocessing_context", context, methods), init)


@dataclass
class Service:
    """What one worker does. It is pickled unless the worker is forked."""

    steps: PythonSteps
    options: WorkerOptions
    number: int
    count: int
    key: bytes  # Of the pass that started it, on this rank.
    failure: str = ""

    def start(self) -> None:
        if self.options.init is None:
            return
        try:
            with self._as_in_a_data_loader():
                self.options.init(self.number)
        except Exception as error:
            self.failure = f"worker_init_fn raised {error!r} in a worker process\n{traceback.format_exc()}"

    def __call__(self, chunk: Chunk, files: list[io.FileIO]) -> Reply | Failure:
        if self.failure:
            return Failure(chunk.first, _core.Error, self.failure)
        return self.steps.run(chunk, files[:-1], files[-1])

    @contextlib.contextmanager
    def _as_in_a_data_loader(self) -> Iterator[None]:
        """Such functions call `torch.initial_seed` and `get_worker_info`.

        The second answers only for so long: Albumentations would otherwise seed itself from it.
        """
        seed = int.from_bytes(
            hashlib.blake2b(b"%d" % self.number, key=self.key, digest_size=8).digest(), "little"
        )
        seed_globals(seed)
        worker: Any = sys.modules.get("torch.utils.data._utils.worker")
        if worker is None:
            yield
            return
        worker._worker_info = worker.WorkerInfo(
            id=self.number,
            num_workers=self.count,
            seed=sys.modules["torch"].initial_seed(),
            dataset=self.steps.dataset,
        )
        try:
            yield
        finally:
            worker._worker_info = None
