"""The folder outside the repository where data and environments are made once."""

import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

BENCH = Path(__file__).resolve().parents[1]
_USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
CACHE = Path(os.environ.get("LUMI_PACK_CACHE", _USER_CACHE / "lumi-pack")) / "bench"


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def made(name: str, make: Callable[[Path], object], version: str = "") -> Path:
    """The folder `name`, which `make` must create unless an earlier run finished it at this `version`."""
    folder, mark = CACHE / name, CACHE / f"{name}.complete"
    if not (mark.exists() and mark.read_text() == version and folder.exists()):
        say(f"making {folder}")
        mark.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.parent.mkdir(parents=True, exist_ok=True)
        make(folder)
        os.sync()  # Or the kernel would write it out during a timing.
        mark.write_text(version)
    return folder


def warm(folder: Path) -> None:
    """Brings every file under `folder` into the page cache."""
    buffer = bytearray(1 << 20)
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass


@functools.cache
def program(target: str) -> Path:
    """One of the C++ programs in bench/, built if need be."""
    subprocess.run([BENCH.parent / "tools/dev", "build", target], check=True)
    return Path(os.environ["LUMI_PACK_BUILD"]) / "bin" / target
