"""The command copy."""

from dataclasses import dataclass

from . import _core
from ._arguments import AnyPath, expanded, seconds


@dataclass(frozen=True)
class CopyResult:
    files: int  # That this call copied.
    bytes: int
    kept_files: int  # That were there already.


def copy(pack: AnyPath, dest: AnyPath, *, progress: bool = True, retry_seconds: float = 300) -> CopyResult:
    """Copies a pack to or from S3, or between folders, and checks every byte on the way.

    After Ctrl-C or any other interruption, the same call keeps the finished files.
    """
    wait = seconds("retry_seconds", retry_seconds)
    return CopyResult(*_core.copy(expanded(pack), expanded(dest), wait, progress))
