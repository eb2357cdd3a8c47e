"""The measurements. Each takes a Job and returns a Result."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Job:
    data: Path
    repeats: int
    seconds: float
    other_build: Path | None
