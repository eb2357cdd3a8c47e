"""The code that is printed in the manual."""

import re
import subprocess

from places import ROOT


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    assert found
    return found


def run_page(page, changes=()):
    """Runs a page's shell and Python blocks in their order, in the current folder. Gives Python's names.

    `changes` has pairs of texts, to make a job small enough for a test.
    """
    text, names = (ROOT / page).read_text(), {}
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "sh":
            subprocess.run(["bash", "-ec", code], check=True)
        else:
            exec(compile(code, page, "exec"), names)
    return names
