"""A process that decodes for the core what the core has no library for.

src/archive/python_helper.cpp starts it. Standard input is a socket, and descriptor 3 is a file. A request is
a line, "JOB OFFSET SIZE", about a part of that file. The reply is pieces, each after its length as a 32-bit
number. Length 0 ends it, and a negative length comes before the cause of a failure.
"""

import io
import os
import socket
import struct
import sys
from collections.abc import Iterator
from typing import Any

_FILE = 3
_PIECE_BYTES = 1 << 20
_DEFLATED_BYTES = 4096  # They may inflate to 120 MB.


class Refusal(Exception):
    """A cause that is worded for the user, to follow the file's name."""


class _Part(io.RawIOBase):
    """Some bytes of the file, as a file. It leaves the descriptor's position alone, which the core shares."""

    def __init__(self, offset: int, size: int) -> None:
        self._offset, self._size, self._position = offset, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = (0, self._position, self._size)[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        room = memoryview(buffer)[: max(self._size - self._position, 0)]
        count = os.preadv(_FILE, [room], self._offset + self._position)
        self._position += count
        return count


def offer_this_python() -> None:
    """Makes the core start helpers with this interpreter, which has the package."""
    if sys.executable:
        os.environ["LUMI_PACK_PYTHON"] = sys.executable


def serve() -> None:
    with socket.socket(fileno=0) as core, core.makefile("rwb", buffering=_PIECE_BYTES) as line:
        while request := line.readline():
            job, offset, size = request.decode().split()
            try:
                for made in _work(job, io.BufferedReader(_Part(int(offset), int(size)))):
                    for start in range(0, len(made), _PIECE_BYTES):
                        piece = made[start : start + _PIECE_BYTES]
                        line.write(struct.pack("<i", len(piece)) + piece)
                line.write(struct.pack("<i", 0))
            except Exception as error:
                cause = _cause(job, error).encode(errors="replace")[:1000]
                line.write(struct.pack("<i", -len(cause)) + cause)
            line.flush()


def _work(job: str, part: io.BufferedIOBase) -> Iterator[bytes]:
    if job == "deflate64":
        return _inflate64(part)
    from . import parquet

    return parquet.as_tar(part) if job == "parquet-tar" else parquet.as_rows(part)


def _inflate64(part: io.BufferedIOBase) -> Iterator[bytes]:
    import inflate64

    inflater = inflate64.Inflater()
    while deflated := part.read(_DEFLATED_BYTES):
        yield inflater.inflate(deflated)


def _cause(job: str, error: Exception) -> str:
    extra = job.partition("-")[0]
    if isinstance(error, ImportError):
        return f"needs the package {error.name} to be read; run: pip install 'lumi-pack[{extra}]'"
    if isinstance(error, Refusal):
        return str(error)
    return f"cannot be read as {extra.title()}: {error or type(error).__name__}"
