"""Notices loops that suit a DataLoader, but would repeat or skip data under a Loader's rules for epochs."""

import sys

from .._log import notice

_PEEKS_BEFORE_WARNING = 4

_SAME_BATCH = (
    "next(iter(loader)) gives the same batch each time, since a look at one batch does not move a Loader on. "
    "Call iter once and keep the iterator, or call loader.set_epoch(step) before each look"
)
_REPLAY = (
    "set_epoch({}) repeats batches, since this Loader ran more than once in the epoch before, and each run "
    "is the next epoch. For a Loader that is cycled, leave out set_epoch"
)
_EMPTY_PASS = (
    "this pass has no batch, since the loaded state was saved at the last batch of epoch {}. Loop over "
    "range(loader.epoch, ...), or call loader.set_epoch(epoch) before each pass"
)
_PADDING = (
    "this Loader pads a rank with a repeated sample, which Accelerate's gather_for_metrics would count. "
    "Use lumi_pack.huggingface.prepare(accelerator, loader), or leave out the last batch.padding samples"
)


class LoopWatch:
    """Hears what is done with one Loader, and warns once of each kind of trouble."""

    def __init__(self) -> None:
        self._warned: set[str] = set()
        self._peeks = 0  # Passes in a row that have not got past their first batch.
        self._set_epoch: int | None = None  # The last that the caller set.
        self._run_epoch = -1  # The last that a pass has used since.
        self._restored_unasked = False  # Whether a state was loaded, and nobody has minded its epoch.

    def state_loaded(self) -> None:
        self._peeks, self._set_epoch, self._restored_unasked = 0, None, True

    def epoch_read(self) -> None:
        self._restored_unasked = False

    def epoch_set(self, epoch: int) -> None:
        if self._set_epoch == epoch - 1 and self._run_epoch >= epoch:
            self._warn(_REPLAY, epoch)
        self._peeks, self._set_epoch, self._run_epoch, self._restored_unasked = 0, epoch, -1, False

    def first_batch(self) -> None:
        self._restored_unasked = False
        self._peeks += 1
        if self._peeks == _PEEKS_BEFORE_WARNING:
            self._warn(_SAME_BATCH)

    def pass_counts(self, epoch: int) -> None:
        """It has given a second batch, or has ended."""
        if self._restored_unasked:
            self._warn(_EMPTY_PASS, epoch)
        self._peeks, self._run_epoch, self._restored_unasked = 0, epoch, False

    def padded_in_order(self) -> None:
        accelerate = sys.modules.get("accelerate.state")
        if accelerate is not None and accelerate.is_initialized():
            self._warn(_PADDING)

    def _warn(self, text: str, *values: int) -> None:
        if text not in self._warned:
            self._warned.add(text)
            notice(f"warning: {text.format(*values)}")
