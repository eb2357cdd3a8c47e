"""The examples in the manual of 0.2.0 still run, with no upgrade step. tests/releases keeps their code."""

import os
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from drawn import draw_class_folders, draw_yolo, run_python
from manual import blocks, run_page
from places import SUPPORT
from sources import coco, encoded, pictures, save

import lumi_pack as lp

pytestmark = pytest.mark.slow
MANUAL = "tests/releases/0.2.0/manual"


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch, folder):
    monkeypatch.chdir(tmp_path)
    for name in ("photos", "imagenet"):
        Path(name).symlink_to(folder)
    draw_class_folders(tmp_path / "new-photos/train", 3, classes=["dog"])


@pytest.mark.parametrize(
    ("page", "changes", "last_batch"),
    [
        ("README", [("tools/dev ", "echo ")], 61),
        ("sampling", [], 16),
        ("several-nodes", [], 61 % 16),
        ("transforms", [], 8),
        ("troubleshooting", [("doctor packed", "doctor packed --seconds 0.2")], 61 % 32),
    ],
)
def test_a_page_that_reads_a_pack_runs(page, changes, last_batch, packed):
    shutil.copytree(packed, "packed")
    assert run_page(f"{MANUAL}/{page}.md", changes)["images"].shape == (last_batch, 3, 224, 224)


@pytest.mark.parametrize(("page", "last_batch", "samples"), [("first-pack", 61 % 32, 64), ("python", 61, 61)])
def test_a_page_that_makes_a_pack_runs(page, last_batch, samples):
    assert run_page(f"{MANUAL}/{page}.md")["images"].shape == (last_batch, 3, 224, 224)
    assert len(lp.Dataset("packed")) == samples


def test_the_accelerate_code_gathers_each_label_once(packed):
    shutil.copytree(packed, "packed")
    assert sum(map(len, run_page(f"{MANUAL}/trainers.md")["labels"])) == 13


def test_the_classification_page_runs(capsys):
    with h5py.File("train_images.hdf5", "w") as file:
        file["images"], file["labels"] = np.ones((10, 3, 64, 64), np.float32), np.arange(10, dtype=np.int32)
    names = run_page(f"{MANUAL}/classification.md")
    assert re.search(r"epoch 1: \d+ of 13 right", capsys.readouterr().out)
    assert (len(names["views"]), len(names["images"]), len(lp.Dataset("guide-packed"))) == (2, 8, 10)


def test_the_pages_on_labels_run(tmp_path):
    annotations = {"annotations/instances_train2017.json": coco(["a.jpg"])}
    save(tmp_path / "coco", pictures("train2017", "a.jpg") | annotations)
    mask = np.arange(48 * 64, dtype=np.uint8).reshape(48, 64) % 3
    streets = {"images/a.jpg": encoded(np.dstack([mask] * 3), "JPEG"), "masks/a.png": encoded(mask)}
    save(tmp_path / "streets", streets)
    [table] = blocks(f"{MANUAL}/other-labels.md", "text")
    save(tmp_path / "shop", pictures("images", "a.jpg b.jpg") | {"table.csv": table})
    names = run_page(f"{MANUAL}/other-labels.md")
    assert (names["targets"][0]["image_id"], names["prices"].tolist()) == (10, [40])
    assert names["masks"].unique().tolist() == [0, 1, 2]
    assert lp.Dataset("written").classes == ["even", "odd"]
    names = run_page(f"{MANUAL}/labels.md")
    assert sorted(names["batch"].labels["price"].tolist()) == [12.5, 40]
    assert [names["mine"].label(id) for id in (0, 1)] == [False, True]


def test_the_yolo_page_runs(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # With it, Ultralytics saves its runs beside its own package.
    draw_yolo(tmp_path / "my-dataset", "boxes")
    splits = "".join(f"{split}: images/train\n" for split in ("train", "val", "test"))
    Path("my-dataset/data.yaml").write_text(splits + "nc: 2\n")
    script = f"""
        from manual import run_page
        small = [("epochs=100, imgsz=640", "epochs=1, imgsz=64, plots=False")]
        small.append(('"test"', '"test", plots=False'))
        targets = run_page("{MANUAL}/yolo.md", small)["targets"]
        assert {{label for target in targets for label in target["labels"].tolist()}} == {{1, 2}}
    """
    path = f"{os.environ['PYTHONPATH']}:{SUPPORT}"
    run_python(script, env={**os.environ, "YOLO_CONFIG_DIR": str(tmp_path), "PYTHONPATH": path})
    assert list(tmp_path.rglob("best.pt"))
