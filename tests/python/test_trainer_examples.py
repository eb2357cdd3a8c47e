"""The examples for timm, Lightning and Hugging Face learn. Two of them download a small pretrained model."""

import re
import sys

import pytest
from launch import EXAMPLES, draw_shapes, run

import lumi_pack as lp

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    root = tmp_path_factory.mktemp("shapes")
    lp.pack(draw_shapes(root / "source"), root / "pack", progress=False)
    return root / "pack"


def accuracy(output):
    return float(re.findall(r"accuracy (\S+)", output)[-1])


def train(name, pack, *flags):
    return run(sys.executable, EXAMPLES / f"train_{name}.py", pack, "--size=48", *flags).stdout


def test_timm_fine_tunes_a_pretrained_model_with_mixup(shapes):
    assert accuracy(train("timm", shapes, "--epochs=4")) > 0.8


def test_the_trainer_fine_tunes_a_pretrained_model(shapes, tmp_path):
    assert accuracy(train("huggingface", shapes, "--epochs=4", f"--out={tmp_path}")) > 0.8


def test_lightning_learns_and_goes_on_from_its_checkpoint(shapes, tmp_path):
    train("lightning", shapes, "--epochs=3", "--size=32", f"--out={tmp_path}")
    output = train("lightning", shapes, "--epochs=5", "--size=32", f"--out={tmp_path}")
    assert "Epoch 0" not in output
    assert "step 35:" in output
    assert accuracy(output) > 0.8
