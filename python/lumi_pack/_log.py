"""Lines for people, in the form that the C++ library gives its own."""

import os
import sys

from . import _core


def printable(text: str) -> str:
    return _core.printable(os.fsencode(text))


def notice(text: str) -> None:
    # One write, so that the lines of several ranks do not mix.
    print(f"lumi-pack: {printable(text)}\n", end="", file=sys.stderr, flush=True)
