"""The code in the manual runs as it is printed."""

import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import deep
import h5py
import numpy as np
import pytest
from drawn import draw_class_folders, draw_yolo, run_python
from manual import blocks, run_page
from PIL import Image
from places import ROOT, SUPPORT, TESTS
from sources import coco, encoded, pictures, save

import lumi_pack as lp

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "bench/README.md"]


@pytest.fixture
def here(tmp_path, monkeypatch, folder):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos").symlink_to(folder)
    draw_class_folders(tmp_path / "new-photos/train", 3, classes=["dog"])
    return tmp_path


@pytest.fixture
def _packed(here, packed):
    shutil.copytree(packed, here / "packed")


@pytest.mark.usefixtures("_packed")
def test_the_loop_runs_through_its_epochs():
    names = run_page("docs/several-nodes.md")
    assert names["epoch"] == 1
    assert names["images"].shape[1:] == (3, 224, 224)


@pytest.mark.usefixtures("_packed")
def test_the_page_on_sampling_runs():
    lp.pack("photos/val", "other-packed", progress=False)
    names = run_page("docs/reference/sampling.md")
    assert (len(names["loader"].dataset), names["images"].shape[1:]) == (61 + 13, (3, 224, 224))


@pytest.mark.usefixtures("_packed")
def test_the_page_on_albumentations_runs(monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    assert run_page("docs/albumentations.md")["images"].shape == (8, 3, 224, 224)


def test_the_page_on_large_packs_runs(here):
    assert list(run_page("docs/reference/large-packs.md")["data"].targets)[24:26] == [
        "picture 96",
        "picture 1",
    ]


@pytest.mark.usefixtures("_packed")
def test_the_readme_runs():
    names = run_page("README.md", [("tools/dev ", "echo ")])
    assert len(names["images"]) == 61


def test_the_first_pack_runs(here, folder):
    assert run_page("docs/first-pack.md")["images"].shape == (61 - 32, 3, 224, 224)
    assert len(list(Path("photos-again").glob("*/*/*"))) == 61 + 13
    assert len(lp.Dataset("packed")) == 61 + 3
    Image.open("sheet.png").load()


def test_the_classification_page_runs(here, capsys):
    Path("photos").rename("imagenet")
    with h5py.File("train_images.hdf5", "w") as file:
        file["images"], file["labels"] = np.ones((10, 3, 64, 64), np.float32), np.arange(10, dtype=np.int32)
    names = run_page("docs/classification.md")
    assert re.search(r"epoch 1: \d+ of 13 right", capsys.readouterr().out)
    assert (len(names["views"]), len(names["images"]), len(lp.Dataset("guide-packed"))) == (2, 8, 10)


def test_the_page_on_measured_pictures_runs(here):
    for id in range(8):
        files = {f"fields/images/{id}.tif": deep.tiff(deep.values("uint16", 13, seed=id))}
        files[f"fields/masks/{id}.tif"] = deep.tiff(deep.values("uint8", 1) // 64)
        deep.save(here, files)
        for name, side in [(f"pairs/HR/{id}.png", 64), (f"pairs/LR/{id}x4.png", 16)]:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (side, side)).save(name)
    names = run_page("docs/science.md")
    assert (names["masks"].shape, names["images"]["hr"].shape) == ((8, 32, 32), (8, 3, 48, 48))
    assert len(lp.Dataset("packed-tiles")) == 8 * 4


def test_the_yolo_page_runs(here, monkeypatch):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # With it, Ultralytics saves its runs beside its own package.
    draw_yolo(here / "my-dataset", "boxes")
    splits = "".join(f"{split}: images/train\n" for split in ("train", "val", "test"))
    (here / "my-dataset/data.yaml").write_text(splits + "nc: 2\n")
    # Plots need a font, which Ultralytics would download.
    script = """
        from manual import run_page
        small = [("epochs=100, imgsz=640", "epochs=1, imgsz=64, plots=False")]
        small.append(('"test"', '"test", plots=False'))
        targets = run_page("docs/yolo.md", small)["targets"]
        assert {label for target in targets for label in target["labels"].tolist()} == {0, 1}
    """
    path = f"{os.environ['PYTHONPATH']}:{SUPPORT}"
    run_python(script, env={**os.environ, "YOLO_CONFIG_DIR": str(here), "PYTHONPATH": path})
    assert list(here.rglob("best.pt"))


def test_the_detection_page_runs(here):
    save(
        here / "coco",
        pictures("train2017", "a.jpg") | {"annotations/instances_train2017.json": coco(["a.jpg"])},
    )
    mask = np.arange(48 * 64, dtype=np.uint8).reshape(48, 64) % 3
    save(
        here / "streets",
        {"images/a.jpg": encoded(np.dstack([mask] * 3), "JPEG"), "masks/a.png": encoded(mask)},
    )
    names = run_page("docs/detection.md")
    assert names["results"][0]["bbox"] == pytest.approx([2, 4, 28.5, 20])
    assert names["results"][0]["image_id"] == 10
    assert (len(names["targets"][0]["masks"]), names["whole"].labels.shape) == (2, (1, 520, 696))
    assert names["masks"].shape == (1, 480, 480)
    assert set(names["masks"].unique().tolist()) - {255} == {0, 1, 2}


def test_the_page_on_your_own_dataset_runs(here):
    [table] = blocks("docs/own-dataset.md", "text")
    save(here / "shop", pictures("images", "a.jpg b.jpg c.jpg d.jpg") | {"table.csv": table})
    names = run_page("docs/own-dataset.md")
    assert sorted(names["prices"].tolist()) == [9, 40]
    assert "an item for 12.5 euros" in names["items"]["prompt"]
    assert sorted(next(iter(names["train"])).names) == ["images/a.jpg", "images/b.jpg"]
    assert list(next(iter(names["val"])).names) == ["images/c.jpg", "images/d.jpg"]
    assert lp.Dataset("written").classes == ["even", "odd"]


def test_the_page_on_captions_runs(here):
    save(
        here / "art", pictures("1.jpg 2.jpg") | dict.fromkeys(["1.txt", "2.txt"], "A red car on a wet street")
    )
    names = run_page("docs/captions.md")
    assert [row[:2] + row[4:] for row in names["conditioning"].tolist()] == [[48, 64, 448, 576]] * 2
    assert (names["arrays"].shape, str(names["arrays"].dtype)) == ((2, 3, 32, 32), "torch.float16")
    assert names["texts"] == ["A red car on a wet street"] * 2


def test_the_page_on_describing_a_source_runs(here):
    save(here / "pets", pictures("train", "cat.1.jpg cat.2.jpg dog.1.jpg dog.2.jpg"))
    save(here / "faces", pictures("31_1_anna.jpg 45_0_ben.jpg"))
    save(
        here / "scans", pictures("raw", "a.jpg") | {"drawn/a_final.png": encoded(np.ones((48, 64), np.uint8))}
    )
    save(here / "week", pictures("monday", "cat/1.jpg dog/2.jpg") | pictures("tuesday", "cat/3.jpg"))
    asked = subprocess.run(["lumi-pack", "pack", "pets", "packed"], capture_output=True, text=True)
    assert blocks("docs/describing.md", "text")[0] in asked.stderr
    run_page("docs/describing.md")
    assert lp.Dataset("pets-packed").classes == ["cat", "dog"]
    assert list(lp.Dataset("faces-packed").targets) == [31, 45]
    assert np.unique(lp.Dataset("scans-packed").label(0)).tolist() == [1]
    assert [len(lp.Dataset("week-packed", split)) for split in ("train", "val")] == [2, 1]


@pytest.mark.usefixtures("_packed")
def test_the_troubleshooting_page_runs():
    stats = run_page("docs/troubleshooting.md", [("doctor packed", "doctor packed --seconds 0.2")])[
        "loader"
    ].stats()
    assert set(re.findall(r"`(\w+_seconds)` \|", (ROOT / "docs/troubleshooting.md").read_text())) < set(stats)
    assert len(lp.Dataset("faster")) == len(lp.Dataset("smaller")) == 61


@pytest.mark.usefixtures("_packed")
def test_the_accelerate_code_gathers_each_label_once():
    assert sum(map(len, run_page("docs/reference/trainers.md")["labels"])) == 13


@pytest.mark.parametrize("options", [{}, {"encode": "raw"}])
def test_the_h5py_code_reads_a_stored_picture(options, here):
    (here / "source/cat").mkdir(parents=True)
    Image.new("RGB", (5, 4), "teal").save("source/cat/1.png")
    lp.pack("source", "packed", format="hdf5", progress=False, **options)
    names = {}
    exec(blocks("docs/reference/containers.md", "python")[0], names)
    assert (names["label"], names["image"].getcolors()) == (0, [(20, (0, 128, 128))])


def test_every_page_with_code_is_named_by_a_test():
    tests = "".join(path.read_text() for path in TESTS.glob("python/*/test_*.py"))
    for page in PAGES:
        if re.search(r"^```(?!text|$)", page.read_text(), re.MULTILINE):
            assert f'"{page.relative_to(ROOT)}"' in tests


def test_the_site_builds_without_a_broken_link_and_has_the_whole_api(tmp_path):
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "-d", tmp_path], cwd=ROOT, check=True)
    pages = "".join(page.read_text() for page in tmp_path.glob("docs/api/*.html"))
    names = [f"lumi_pack.{name}" for name in lp.__all__ if not name.endswith("Error")]
    names += [f"lumi_pack.transforms.{name}" for name in lp.transforms.__all__]
    assert [name for name in names if f'id="{name}"' not in pages] == []
    assert "--shard-size" in pages
    assert "LoaderOptions" in (tmp_path / "cpp/namespacelumi__pack.html").read_text()


@pytest.mark.parametrize("described", [lp.Loader, lp.Dataset])
def test_each_argument_is_described(described):
    arguments = re.findall(r"^    (\w+): ", inspect.getdoc(described), re.MULTILINE)
    assert sorted(arguments) == sorted(inspect.signature(described).parameters)
