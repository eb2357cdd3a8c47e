"""Loaders for Hugging Face's Accelerate and Trainer."""

from typing import TYPE_CHECKING, Any

from ._prepared import prepare

if TYPE_CHECKING:
    from ._trainer import Trainer

__all__ = ["Trainer", "prepare"]


def __getattr__(name: str) -> Any:
    if name != "Trainer":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ._trainer import Trainer  # Only now, so that `prepare` needs no transformers.

    return Trainer
