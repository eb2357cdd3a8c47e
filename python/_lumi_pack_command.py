"""The `lumi-pack` that pip puts on the PATH. It is outside the package, so that it loads no NumPy."""

import importlib.util
import os
import signal
import sys


def main() -> None:
    """Becomes the program that lies in the package."""
    package = importlib.util.find_spec("lumi_pack")
    if package is None or package.origin is None:
        sys.exit("lumi-pack: the package lumi_pack is missing; install it again")
    # Python ignores these, and a program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.environ["LUMI_PACK_PYTHON"] = sys.executable  # It reads Parquet and Deflate64 for the program.
    os.execv(os.path.join(os.path.dirname(package.origin), "lumi-pack"), ["lumi-pack", *sys.argv[1:]])
