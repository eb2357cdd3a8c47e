"""The examples for many bands and for super-resolution learn."""

import re
import runpy
import sys

import pytest
from launch import EXAMPLES


@pytest.mark.parametrize(("name", "least_gain"), [("segment_bands.py", 10), ("super_resolution.py", 2)])
def test_the_example_gets_better(name, least_gain, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    scores = list(map(float, re.findall(r"epoch \d+: \D*([\d.]+)", capsys.readouterr().out)))
    assert scores[-1] > scores[0] + least_gain
