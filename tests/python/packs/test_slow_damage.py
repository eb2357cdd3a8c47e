import subprocess

import pytest


@pytest.mark.slow
def test_every_byte_of_a_tiny_pack_can_be_flipped_or_cut():
    """The quick C++ tests try every 19th."""
    subprocess.run(["test_pack", "[slow]"], check=True)
