"""One pass over a Loader."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any, cast

from .._batch import Batch
from .._core import UsageError
from .batch_transform import transformed
from .batches import Placed
from .native_loader import NativeLoader


class LoaderIterator(Iterator[Batch]):
    """Begins at its first `next`, so the epoch and the rank may still change after `iter`.

    Its threads and processes end when it ends, fails or is dropped.
    """

    def __init__(self, loader: NativeLoader) -> None:
        self._loader = loader
        self._resources = contextlib.ExitStack()
        self._batches: Iterator[Placed] | None = None
        self._handed = 0
        self._ended = False
        self._failure: Exception | None = None

    def __next__(self) -> Batch:
        with self._loader.lock():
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
            if self._ended:
                raise StopIteration
        return cast(Batch, batch)

    @property
    def running(self) -> bool:
        return self._batches is not None

    def interrupt(self, cause: str) -> None:
        self._close(_stale(cause))

    # At exit, modules may be gone, and a frozen daemon thread may hold the lock.
    def __del__(self, exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if self.running and not exiting():
            with self._loader.lock():
                self._close(None)

    def _advance(self) -> Any:
        loader = self._loader
        if self._batches is None:
            self._batches = loader.begin(self._resources)
        item = next(self._batches, None)
        # Not at the first batch: one rank alone may peek at whatever it likes.
        if loader.selection and (item is None or self._handed == 1):
            loader.selection.check(loader.rank)
        if item is None:
            self._ended = True
            loader.watch.pass_counts(loader.native.epoch())
            loader.native.confirm_end()
            self._close(None)
            return None
        batch, position = item
        if batch.padding and loader.in_order:
            loader.watch.padded_in_order()
        if (transform := loader.settings.batch_transform) is not None:
            state, device = loader.native.state_dict(), loader.settings.finisher.device
            batch = transformed(batch, transform, state, loader.rank.rank, device)
        loader.native.confirm(position)
        self._handed += 1
        if self._handed == 1:
            loader.watch.first_batch()
        elif self._handed == 2:
            loader.watch.pass_counts(loader.native.epoch())
        return batch

    def _close(self, failure: Exception | None) -> None:
        if not self._ended and self._failure is None:
            self._failure = failure
        self._batches = None
        self._resources.close()


def _stale(cause: str) -> UsageError:
    return UsageError(
        f"this iterator was ended by {cause}; a Loader has one pass at a time, so call iter again"
    )
