import subprocess

import pytest


@pytest.mark.slow
def test_every_byte_of_a_tiny_pack_can_be_damaged_and_every_call_can_fail():
    """The quick C++ tests damage every 19th byte."""
    subprocess.run(["test_pack", "[slow]"], check=True)
