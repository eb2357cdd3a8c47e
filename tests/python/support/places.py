"""Where the repository's parts are."""

from pathlib import Path

SUPPORT = Path(__file__).parent
STAND_IN = SUPPORT.with_name("stand_in")
TESTS = SUPPORT.parents[1]
ROOT = TESTS.parent
