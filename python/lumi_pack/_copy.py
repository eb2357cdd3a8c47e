"""The command copy."""

from dataclasses import dataclass

from . import _core
from ._arguments import AnyPath, expanded, seconds


@dataclass(frozen=True)
class CopyResult:
    """What `copy` returns.

    Attributes:
        files: Those that this call copied.
        bytes: Their size.
        kept_files: Those that were there already.
    """

    files: int
    bytes: int
    kept_files: int


def copy(pack: AnyPath, dest: AnyPath, *, progress: bool = True, retry_seconds: float = 300) -> CopyResult:
    """Copies a pack to or from S3, or between folders, and checks every byte on the way.

    After Ctrl-C or any other interruption, the same call keeps the finished files.
    """
    wait = seconds("retry_seconds", retry_seconds)
    return CopyResult(*_core.copy(expanded(pack), expanded(dest), wait, progress))
