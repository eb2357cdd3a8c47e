"""FUSE mounts that last for a `with` block."""

import contextlib
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from .cache import program


@contextlib.contextmanager
def _mounted(*command: str | Path) -> Iterator[Path]:
    point = Path(tempfile.mkdtemp(prefix="lumi-pack-bench-"))
    try:
        with subprocess.Popen([*command, point]) as server:
            while not point.is_mount():
                if server.poll() is not None:
                    raise RuntimeError(f"{command[0]} could not mount {point}")
                time.sleep(0.01)
            try:
                yield point
            finally:
                subprocess.run(["fusermount3", "-uz", point], check=True)
    finally:
        point.rmdir()


def lustre_model(folder: Path) -> contextlib.AbstractContextManager[Path]:
    """`folder` behind the model in lustre_model.cpp, with nothing cached."""
    return _mounted(program("bench_lustre_model"), folder)


def squashfs(image: Path) -> contextlib.AbstractContextManager[Path]:
    return _mounted("squashfuse_ll", "-f", image)
