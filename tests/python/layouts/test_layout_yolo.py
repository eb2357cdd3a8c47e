"""YOLO sources give the labels that Ultralytics reads from them."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from places import SUPPORT

import lumi_pack as lp

# The YAML file of each real set, and the folder name that its `path:` expects.
REAL_SETS = {
    "coco128": ("coco128.yaml", "coco128"),
    "coco8-pose": ("coco8-pose.yaml", "coco8-pose"),
    "coco8-seg": ("coco8-seg.yaml", "coco8-seg"),
    "darknet-yolomark": (None, "data"),
    "dota8": ("dota8.yaml", "dota8"),
    "pills-classes-txt": ("medical-pills.yaml", "medical-pills"),
    "roboflow-colony": ("data.yaml", "colony"),
}
NAMES = ["a b.jpg", "a/z.jpg", "a.b.png", "B.JPG", "käsi.jpeg", "10.jpg", "2.jpg", "turned.jpg"]


def read_with_ultralytics(yamls, folder):
    """What it reads from each YAML file's dataset, offline and with settings of its own."""
    (folder / "settings").mkdir()
    env = {
        **os.environ,
        "YOLO_OFFLINE": "true",
        "YOLO_AUTOINSTALL": "false",
        "YOLO_CONFIG_DIR": str(folder / "settings"),
    }
    script = SUPPORT / "ultralytics_labels.py"
    command = [sys.executable, script, folder / "labels.json", *yamls]
    result = subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads((folder / "labels.json").read_text())


def assert_same_objects(found, expected):
    size = np.array(expected["shape"][::-1])
    centres, sides = np.reshape(expected["boxes"], (-1, 2, 2)).transpose(1, 0, 2) * size
    assert found["labels"].tolist() == expected["classes"]
    assert np.asarray(found["boxes"]) == pytest.approx(
        np.hstack([centres - sides / 2, centres + sides / 2]), abs=0.01
    )
    for polygon, points in zip(found.get("polygons", []), expected["polygons"], strict=True):
        assert np.asarray(polygon) == pytest.approx(points * size, abs=0.01)
    if expected["keypoints"]:
        assert np.asarray(found["keypoints"]) == pytest.approx(
            expected["keypoints"] * np.append(size, 1), abs=0.01
        )


def assert_same_dataset(dest, expected, root):
    """The pack's names start from `root`."""
    for split, labels in expected["splits"].items():
        data = lp.Dataset(dest, split)
        assert data.classes == expected["classes"]
        assert [str(root / name) for name, _ in data.samples] == [label["file"] for label in labels]
        for found, label in zip(data.targets, labels, strict=True):
            assert_same_objects(found, label)


def draw_split(images, labels, numbers, random):
    """One picture has no label file, one an empty one, and one lies on its side with an EXIF tag."""
    for place, name in enumerate(NAMES):
        exif = Image.Exif()
        exif[0x0112] = 6 if name == "turned.jpg" else 1
        label = (labels / name).with_suffix(".txt")
        for path in (images / name, label):
            path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (40 + place, 24), "red").save(images / name, exif=exif)
        if place > 0:
            rows = [[random.integers(3), *numbers(random)] for _ in range(place - 1)]
            label.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))


def box(random):
    return random.uniform(0.1, 0.6, 4)


def polygon(random):
    return random.uniform(0, 1, 2 * random.integers(3, 9))


def pose(random):
    return [*box(random), *random.uniform(0, 1, 2), 2, 0, 0, 0]


def draw_sets(folder):
    """Returns the YAML file of each."""
    random = np.random.default_rng(0)
    plain = "train: images/train\nval: images/val\n"
    forms = {
        "boxes": (box, "{part}/{split}", f"path: boxes\n{plain}names:\n  0: cat\n  1: big dog\n  2: ö\n"),
        "roboflow": (
            polygon,
            "{split}/{part}",
            "train: ../train/images\nval: ../val/images\nnames: [a, b, c]\n",
        ),
        "pose": (pose, "{part}/{split}", f"{plain}nc: 3\nkpt_shape: [2, 3]\nflip_idx: [1, 0]\n"),
        "lists": (box, "{split}", "train: [train.txt, val]\nval: val\nnc: 3\n"),
    }
    for name, (numbers, pattern, yaml) in forms.items():
        for split in ("train", "val"):
            images, labels = (
                folder / name / pattern.format(part=part, split=split) for part in ("images", "labels")
            )
            draw_split(images, labels, numbers, random)
        (folder / name / "data.yaml").write_text(yaml)
    (folder / "lists/train.txt").write_text("".join(f"./train/{name}\n" for name in NAMES[1:]))
    return [folder / name / "data.yaml" for name in forms]


@pytest.mark.slow
def test_drawn_sets_have_the_labels_of_ultralytics_from_the_folder_the_yaml_and_a_zip(tmp_path):
    yamls = draw_sets(tmp_path / "sets")
    copies = draw_sets(tmp_path / "copies")
    for yaml, copy, expected in zip(yamls, copies, read_with_ultralytics(copies, tmp_path), strict=True):
        root = yaml.parent
        archive = shutil.make_archive(tmp_path / root.name, "zip", root.parent, root.name)
        for source, names_from in ((root, copy.parent), (yaml, copy.parent), (archive, copy.parent.parent)):
            assert lp.pack(source, tmp_path / "pack", overwrite=True, progress=False).problems == []
            assert_same_dataset(tmp_path / "pack", expected, names_from)


def test_an_unreadable_row_is_named_and_fails_a_strict_pack(tmp_path):
    root = draw_sets(tmp_path)[0].parent
    (root / "labels/val/2.txt").write_text("0 .5 .5 .1 .1\n0,0.5,0.5,0.2,0.2\n")
    problems = lp.pack(root, tmp_path / "pack", strict=False, progress=False).problems
    assert [problem.file for problem in problems] == ["labels/val/2.txt:2"]
    assert "images/val/2.jpg" not in dict(lp.Dataset(tmp_path / "pack", "val").samples)
    with pytest.raises(lp.DataError, match=r"labels/val/2\.txt:2"):
        lp.pack(root, tmp_path / "strict", progress=False)


@pytest.fixture(scope="module")
def real_labels(real_data, tmp_path_factory):
    """For each real set, what Ultralytics reads from a copy, and the folder that stands for the set's own."""
    folder = tmp_path_factory.mktemp("real")
    yamls, roots = [], []
    for name, (yaml, inner) in REAL_SETS.items():
        root = folder / name / inner if yaml else folder / name
        shutil.copytree(real_data / "yolo" / name, root, copy_function=shutil.copyfile)
        for path in (root, *root.rglob("*")):
            path.chmod(0o755)
        yamls.append(folder / name / inner / (yaml or "data.yaml"))
        roots.append(root)
        if not yaml:  # Ultralytics does not read Darknet's obj.data.
            names = (root / "data/obj.names").read_text().split()
            yamls[-1].write_text(f"train: train.txt\nval: train.txt\nnames: {names}\n")
    return dict(zip(REAL_SETS, zip(read_with_ultralytics(yamls, folder), roots, strict=True), strict=True))


@pytest.mark.parametrize("name", REAL_SETS)
@pytest.mark.slow
def test_a_real_set_packs_without_flags_and_has_the_labels_of_ultralytics(
    name, real_data, real_labels, tmp_path
):
    expected, root = real_labels[name]
    lp.pack(real_data / "yolo" / name, tmp_path / "pack", progress=False)
    assert_same_dataset(tmp_path / "pack", expected, root)
