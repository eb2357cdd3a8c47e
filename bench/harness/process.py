"""Memory of this process, and a way to measure in a new one."""

import multiprocessing
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TypeVar

Value = TypeVar("Value")


def memory_bytes(field: str, file: str = "status") -> int:
    """A field such as VmRSS, from a file in /proc/self."""
    match = re.search(rf"^{field}:\s*(\d+) kB", Path("/proc/self", file).read_text(), re.MULTILINE)
    assert match is not None
    return int(match[1]) * 1024


def reset_peak() -> None:
    """Makes VmHWM start again from the present size."""
    Path("/proc/self/clear_refs").write_text("5")


def in_new_process(function: Callable[..., Value], *arguments: object, method: str = "spawn") -> Value:
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        return pool.submit(function, *arguments).result()
