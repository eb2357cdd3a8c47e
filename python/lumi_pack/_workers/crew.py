"""A Loader's worker processes, from pass to pass."""

import contextlib
import weakref
from collections.abc import Iterator
from typing import Any

from .._log import notice
from .._translate.advice import why_python
from .pool import Findings, WorkerPool
from .python_steps import PythonSteps
from .reachable import snapshot
from .shared_memory import SharedPool
from .start import WorkerOptions

_noticed: set[str] = set()


class Crew:
    def __init__(self, options: WorkerOptions) -> None:
        self._options = options
        self._kept: tuple[WorkerPool, Any] | None = None  # With what its workers were started for.
        self.memory = SharedPool()
        self.findings = Findings()

    @contextlib.contextmanager
    def pool(self, steps: PythonSteps, transform: Any, count: int, key: bytes) -> Iterator[WorkerPool]:
        """The workers of one pass, for the `steps` of `transform`. `key` seeds those that start now."""
        _tell(steps, count)
        # Workers hold a copy of the steps, so they must start anew when the user has edited one.
        purpose = [count, steps.decoding, steps.division.arguments["batches_labels"], snapshot(transform)]
        if self._kept is not None and (self._kept[1] != purpose or not self._kept[0].is_usable()):
            self.dismiss()
        pool = (
            self._kept[0]
            if self._kept
            else WorkerPool(steps, count, self._options, key, self.memory, self.findings)
        )
        try:
            yield pool
        finally:
            self.memory.idle.clear()
            # A step that cannot be seeded would give the same draws again from a new copy.
            stays = pool.end_pass() and (self._options.persistent or self.findings.unseeded_step)
            if not stays:
                pool.close()
            elif self._kept is None:
                weakref.finalize(self, pool.close)
            self._kept = (pool, purpose) if stays else None

    def dismiss(self) -> None:
        if self._kept is not None:
            self._kept[0].close()
            self._kept = None


def _tell(steps: PythonSteps, count: int) -> None:
    causes = [why_python(branch.rest[0]) for branch in steps.division.branches if branch.rest]
    place = f"{count} worker processes" if count else "this process"
    text = f"{' and '.join(dict.fromkeys(causes))}, so it runs in Python, in {place}; see print(loader)"
    if causes and text not in _noticed:
        _noticed.add(text)
        notice(text)
