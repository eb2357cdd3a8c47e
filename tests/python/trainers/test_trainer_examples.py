"""The examples for trainers learn. Two of them download a small pretrained model."""

import re
import sys

import numpy as np
import pytest
from launch import EXAMPLES, draw_shapes, run
from sources import coco, encoded, save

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


def test_a_torchvision_detector_learns_and_is_scored_in_the_sources_pixels(tmp_path):
    chance = np.random.default_rng(0)
    for split, count in (("train", 32), ("val", 8)):
        file = coco([f"{id}.png" for id in range(count)], first_id=0) | {"annotations": []}
        for id in range(count):
            x, y = chance.integers(0, 24, 2).tolist()
            picture = chance.integers(0, 60, (48, 64, 3), np.uint8)
            picture[y : y + 22, x : x + 26, id % 2] = 255
            note = {"id": id + 1, "image_id": id, "category_id": (3, 7)[id % 2], "iscrowd": 0}
            file["annotations"].append(note | {"bbox": [x, y, 26, 22], "area": 26 * 22})
            save(tmp_path / "source" / split, {f"{id}.png": encoded(picture)})
        save(tmp_path / "source" / split, {"_annotations.coco.json": file})
    lp.pack(tmp_path / "source", tmp_path / "pack", progress=False)
    truth = tmp_path / "source/val/_annotations.coco.json"
    output = train("detector", tmp_path / "pack", truth, "--size=96", "--epochs=12")
    assert float(re.findall(r"AP at 0.5: (\S+)", output)[0]) > 0.5
