"""What `iter(loader)` returns."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from .._batch import Batch
from .._core import UsageError


class LoaderIterator(Iterator[Batch]):
    """Begins its pass at the first `next`, so the epoch and the rank may still change after `iter`.

    The pass puts its threads and processes on an ExitStack. That closes when it ends, fails or is dropped.
    """

    def __init__(
        self, run: Callable[[contextlib.ExitStack], Iterator[Batch]], lock: Callable[[], Any]
    ) -> None:
        self._lock = lock
        self._resources = contextlib.ExitStack()
        self._batches: Iterator[Batch] | None = run(self._resources)
        self._failure: Exception | None = None
        self.has_begun = False

    def __next__(self) -> Batch:
        with self._lock():
            if self._batches is None:
                raise self._failure or StopIteration
            self.has_begun = True
            try:
                return next(self._batches)
            except StopIteration:
                self._close(None)
                raise
            except Exception as error:
                self._close(error)
                raise
            except BaseException:
                self.end("an interrupt")
                raise

    def end(self, cause: str) -> None:
        self._close(
            UsageError(
                f"this iterator was ended by {cause}; a Loader has one pass at a time, so call iter again"
            )
        )

    # At exit, modules may be gone, and a frozen daemon thread may hold the lock.
    def __del__(self, exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if self.has_begun and self._batches is not None and not exiting():
            with self._lock():
                self._close(None)

    def _close(self, failure: Exception | None) -> None:
        if self._batches is not None:
            self._batches, self._failure = None, failure
            self._resources.close()
