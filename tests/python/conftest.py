import os
import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of public datasets, for the tests that do more with it."""
    folder = os.environ.get("LUMI_PACK_TEST_DATA")
    if not folder:
        pytest.skip("LUMI_PACK_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def need_tool():
    """Gives a program's path. Without the program the test is skipped, or fails in CI."""

    def need(name):
        path = shutil.which(name)
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return path

    return need
