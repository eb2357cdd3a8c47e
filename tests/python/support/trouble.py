"""Runs programs on storage that fails when it is told to. trouble.c does the failing."""

import os
import threading
from pathlib import Path

# Singularity stays alive as the program's parent, with the task's CPU mask and an empty environment.
STARTER = """#!/usr/bin/env python3
import os, sys
inside = ["/usr/bin/env", *(f"{name}={value}" for name, value in os.environ.items()), *sys.argv[3:]]
os.execve("/bin/sh", ["starter", "-c", '"$@"; exit $?', "starter", *inside], {})
"""


def begin(error, seconds=None, ending=".zip", first=0, last=1 << 60):
    control = Path(os.environ["TROUBLE_FILE"])
    control.with_suffix(".new").write_text(f"{error} {first} {last} {ending}")
    control.with_suffix(".new").replace(control)
    if seconds:
        threading.Timer(seconds, end).start()


def end():
    Path(os.environ["TROUBLE_FILE"]).unlink(missing_ok=True)
