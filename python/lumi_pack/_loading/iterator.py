"""One pass over a Loader."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from .._batch import Batch
from .._core import UsageError
from .host_batches import Position
from .native_loader import Engine


class Pass(Iterator[Batch]):
    """Begins at its first `next`, so the epoch and the rank may still change after `iter`.

    Its threads and processes end when it ends, fails or is dropped.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._resources = contextlib.ExitStack()
        self._batches: Iterator[tuple[Batch, Position]] | None = None
        self._start: Position | None = None
        self._handed = 0
        self._ended = False
        self._failure: Exception | None = None

    def __next__(self) -> Batch:
        with self._engine.lock():
            if self._failure is not None:
                raise self._failure
            try:
                batch = None if self._ended else self._advance()
            except Exception as error:
                self._close(error)
                raise
            except BaseException:
                self._close(_stale("an interrupt"))
                raise
        if batch is None:
            raise StopIteration
        return batch

    @property
    def running(self) -> bool:
        return self._batches is not None

    def interrupt(self, cause: str) -> None:
        self._close(_stale(cause))

    # At exit, modules may be gone, and a frozen daemon thread may hold the lock.
    def __del__(self, exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if self.running and not exiting():
            with self._engine.lock():
                self._close(None)

    def _advance(self) -> Batch | None:
        engine = self._engine
        if self._batches is None:
            self._batches = engine.begin(self._resources)
            self._start = engine.position
        item = next(self._batches, None)
        # Not at the first batch: one rank alone may peek at whatever it likes.
        if engine.settings.selection and (item is None or self._handed == 1):
            engine.settings.selection.check(engine.rank)
        if item is None:
            self._ended = True
            self._close(None)
            engine.position = None
            return None
        batch, engine.position = item
        engine.images += len(batch.ids)
        self._handed += 1
        return batch

    def _close(self, failure: Exception | None) -> None:
        if not self._ended and self._failure is None:
            self._failure = failure
        peeked = self.running and self._handed <= 1 and not self._ended
        self._batches = None
        self._resources.close()
        # The C++ loader goes back after a peek, but it does not know how many batches were only read ahead.
        if peeked and self._start and self._engine.settings.delivery.reads_ahead:
            self._engine.native.load_state_dict(self._start.state)


def _stale(cause: str) -> UsageError:
    return UsageError(
        f"this iterator was ended by {cause}; a Loader has one pass at a time, so call iter again"
    )
