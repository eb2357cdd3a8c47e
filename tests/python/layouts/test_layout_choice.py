"""A source gets the reading that accounts for it, or a question whose flags work."""

import subprocess
import zipfile

import numpy as np
import pytest
from sources import JPEG, classes_by_name, coco, encoded, opened, pack_files, pictures, save, voc, zipped
from torchvision.datasets import ImageFolder

import lumi_pack as lp

BOX = "0 0.5 0.5 0.5 0.5\n"
YAML = "train: train/images\nval: valid/images\nnames: [disc]\n"
PETS = pictures("cat dog", "1.jpg 2.jpg")


def yolo(folders, yaml):
    return (
        pictures(folders, "images/1.jpg")
        | {f"{each}/labels/1.txt": BOX for each in folders.split()}
        | {"data.yaml": yaml}
    )


def summary(result):
    return {split["name"]: split["samples"] for split in result.info["splits"]}, " ".join(
        result.info["classes"]
    )


READINGS = {
    "splits beside a flat one": (
        pictures("x_train x_test", "hill lake", "1.jpg") | pictures("x_pred/1.jpg"),
        {"x_train": 2, "x_test": 2, "x_pred": 1},
        "hill lake",
    ),
    "splits within classes": (
        pictures("hill lake", "train test", "1.jpg"),
        {"train": 2, "test": 2},
        "hill lake",
    ),
    "numbered zips": (
        {
            f"birds-20240101T000000Z-00{n}.zip": zipped(pictures("birds", "owl swan", f"{n}.jpg"))
            for n in (1, 2)
        },
        {"train": 4},
        "owl swan",
    ),
    "split lists": (
        pictures("images", "pie soup", "1.jpg 2.jpg")
        | {"meta/train.txt": "pie/1\nsoup/1\nsoup/2", "meta/test.txt": "pie/2"},
        {"train": 3, "test": 1},
        "pie soup",
    ),
    "autosplit": (
        pictures("images", "a.jpg b.jpg")
        | {
            "labels/a.txt": BOX,
            "autosplit_train.txt": "./images/a.jpg",
            "autosplit_val.txt": "./images/b.jpg",
        },
        {"train": 1, "val": 1},
        "class_0",
    ),
    "boxes in annotations": (
        pictures("images/a.jpg") | {"annotations/a.txt": BOX, "classes.txt": "disc"},
        {"train": 1},
        "disc",
    ),
    "another letter case": (yolo("Train Valid", YAML), {"train": 1, "val": 1}, "disc"),
    "from a browser": (pictures("owl swan", "1.jfif"), {"train": 2}, "owl swan"),
    "a YAML beside COCO": (
        pictures("train/images/a.jpg") | {"data.yaml": YAML, "train/a_set.json": coco(["a.jpg"])},
        {"train": 1},
        "bee ant",
    ),
    "numbered folders and a table": (
        pictures("images_part_1/a.jpg images_part_2/b.jpg") | {"t.csv": "id,label\na,x\nb,x"},
        {"train": 2},
        "x",
    ),
}


@pytest.mark.parametrize("name", READINGS)
def test_an_ordinary_download_gets_its_splits_and_classes(name, tmp_path):
    files, *expected = READINGS[name]
    assert list(summary(pack_files(tmp_path, files))) == expected
    assert lp.verify(tmp_path / "pack", source=tmp_path / "source", progress=False).problems == []


@pytest.mark.parametrize(
    ("files", "classes", "expected"),
    [
        (
            pictures("a/alley a/attic b/barn", "1.jpg"),
            "alley\nattic\nbarn",
            ({"train": 3}, "alley attic barn"),
        ),
        (
            pictures("a/alley a/attic b/barn", "1.jpg"),
            "/a/attic 0\n/a/alley 1\n/b/barn 2",
            ({"train": 3}, "a/attic a/alley b/barn"),
        ),
        (pictures("colour grey", "rust scab", "1.jpg"), "rust\nscab", ({"train": 4}, "rust scab")),
        (
            pictures("Leaves/Leaves", "train valid", "rust scab", "1.jpg") | pictures("test/test/1.jpg"),
            "rust\nscab",
            ({"train": 2, "val": 2, "test": 1}, "rust scab"),
        ),
    ],
)
def test_classes_at_a_doubtful_depth_are_a_question_that_a_list_answers(files, classes, expected, tmp_path):
    with pytest.raises(lp.UsageError, match="within them"):
        pack_files(tmp_path, files)
    assert summary(pack_files(tmp_path, {}, classes=save(tmp_path, {"list": classes}) / "list")) == expected


RIVALS = {
    "table": PETS | {"t.csv": "file,label\ncat/1.jpg,old\ncat/2.jpg,young\ndog/1.jpg,old\ndog/2.jpg,young"},
    "coco": PETS | {"notes.json": coco(list(PETS))},
    "voc": PETS | {name.replace("jpg", "xml"): voc(("ear", 1, 2, 3, 4, 0)) for name in PETS},
    "masks": pictures("cat", "1.jpg 2.jpg")
    | {f"dog/{n}.png": encoded(np.eye(48, 64, dtype=np.uint8)) for n in (1, 2)},
}


@pytest.mark.parametrize("layout", RIVALS)
def test_two_readings_are_a_question_in_place_too(layout, tmp_path):
    with pytest.raises(lp.UsageError, match=f"(?s)(--layout {layout}|mask=).*--layout folders"):
        pack_files(tmp_path, RIVALS[layout])
    assert pack_files(tmp_path, {}, layout=layout).info["layout"] == layout
    assert summary(pack_files(tmp_path, {}, layout="folders")) == ({"train": 4}, "cat dog")
    archive = save(tmp_path, {"own.zip": zipped(RIVALS[layout])}) / "own.zip"
    with pytest.raises(lp.UsageError, match="lumi-pack index"):
        lp.Dataset(archive)
    assert lp.Dataset(archive, layout="folders").targets == [0, 0, 1, 1]
    assert lp.Dataset(archive, layout=layout).classes != ["cat", "dog"]


@pytest.mark.parametrize(
    "stray",
    [
        {
            "birds.csv": "class id,filepaths,labels\n"
            + "".join(f"0,{name},{name[:3].upper()}\n" for name in PETS)
        },
        {"results.csv": "epoch,label\n1,0.5\n2,0.4", "labels.json": "{", "info.json": {"images": 4}},
        {"notes.json": coco(["elsewhere.jpg"]), "cat/Thumbs.xml": "<thumbs/>"},
        {"train.txt": "\n".join(PETS)},
    ],
)
def test_a_stray_file_leaves_class_folders_as_imagefolder_reads_them(stray, tmp_path):
    data = opened(tmp_path, PETS | stray)
    assert [(str(tmp_path / "source" / name), label) for name, label in data.samples] == ImageFolder(
        tmp_path / "source"
    ).samples
    assert data.fields == {}


def test_a_stray_table_leaves_unlabelled_pictures_as_they_are(tmp_path):
    data = opened(tmp_path, pictures("a.jpg b.jpg 1.jpg") | {"stats.csv": "a,b\n1,2"})
    assert sorted(data.samples) == [("1.jpg", -1), ("a.jpg", -1), ("b.jpg", -1)]


def test_classes_that_are_named_as_masks_stay_classes(tmp_path):
    assert opened(tmp_path, pictures("bare with_mask", "1.jpg 2.jpg")).targets == [0, 0, 1, 1]


@pytest.mark.parametrize(
    "files",
    [
        PETS | {"files.csv": "path,bytes\n" + "".join(f"{name},5\n" for name in PETS)},
        PETS | {"metadata.jsonl": "".join(f'{{"file_name": "{name}", "text": "a pet"}}\n' for name in PETS)},
        PETS | {"labels.csv": "file,label\ncat/1.jpg,blurred"},
        PETS | {"latin.csv": "file,label\ncat/1.jpg,yö".encode("cp1252")},
        pictures("images depth", "a.jpg"),
        pictures("RGB Depth", "a.jpg"),
        pictures("samples overlays", "a.jpg") | {"annotations/instances.json": coco(["b.jpg"])},
        pictures("img/a.jpg")
        | {"Anno/list_attr.txt": "1\nSmiling", "Eval/list_eval_partition.txt": "a.jpg 0"},
        pictures("images/a.jpg") | {"boxes/a.mat": "x"},
        pictures("a.jpg") | {"a.json": {"shapes": []}},
        pictures("train/a.jpg") | {"labels.xlsx": "x"},
        pictures("images/a.jpg") | {"annotations.xml": "<annotations><image/></annotations>"},
    ],
)
def test_labels_that_no_layout_reads_are_not_passed_over_in_silence(files, tmp_path):
    with pytest.raises(lp.UsageError, match="--layout folders\n"):
        pack_files(tmp_path, files)
    assert pack_files(tmp_path, {}, layout="folders").info["layout"] == "folders"


@pytest.mark.parametrize("visibility", [1, 2])
def test_keypoints_without_their_shape_get_a_message_that_names_it(visibility, tmp_path):
    row = f"0 0.5 0.5 0.4 0.4 0.4 0.4 {visibility} 0.6 0.6 {visibility}\n"
    with pytest.raises(lp.DataError, match="kpt_shape"):
        pack_files(
            tmp_path, pictures("images", "a.jpg b.jpg c.jpg") | {f"labels/{name}.txt": row for name in "abc"}
        )


def test_yolo_labels_that_belong_to_no_picture_are_an_error(tmp_path):
    with pytest.raises(lp.DataError, match="no label of the split train"):
        pack_files(
            tmp_path,
            pictures("train/images/a.jpg") | {"train/labels/a_old.txt": BOX, "data.yaml": YAML},
            strict=True,
        )


def test_typed_accents_match_those_of_macos_in_lists_fillers_and_archive_names(tmp_path):
    typed, macos = "y\u00f6", "yo\u0308"
    save(tmp_path, {"list": f"test\ntrain\n{typed}", f"{typed}.zip": zipped(pictures(f"{macos}/1.jpg"))})
    assert opened(
        tmp_path / "a", pictures(f"test train {macos}", "1.jpg"), classes=tmp_path / "list"
    ).targets == [0, 1, 2]
    assert lp.Dataset(tmp_path / f"{typed}.zip").classes == []
    pack_files(tmp_path / "b", pictures(f"test_{typed}/test_{macos}/1.jpg train_x/cat/1.jpg"))
    assert list(classes_by_name(tmp_path / "b/pack")[f"test_{typed}"].values()) == [None]


def test_names_in_a_zip_from_unix_that_are_not_utf_8_neither_merge_nor_lose_files(tmp_path):
    # In Shift JIS the second byte of some characters is a backslash, or that of another in lower case.
    names = [
        b"\x95\x5c.jpg",
        b"\x95\x5c\x95\x5c.jpg",
        b"\x83\x41.jpg",
        b"\x83\x61.jpg",
        b"\x84.jpg",
        "ä.jpg".encode(),
        b"\xe4.jpg",
        b"\x01.jpg",
        "☺.jpg".encode(),
    ]
    with zipfile.ZipFile(tmp_path / "own.zip", "w") as archive:
        for number, name in enumerate(names):
            member = zipfile.ZipInfo(f"cat/{number}".ljust(4 + len(name), "@"))
            member.create_system = 3
            archive.writestr(member, JPEG + bytes([number]))
    content = (tmp_path / "own.zip").read_bytes()
    for number, name in enumerate(names):
        content = content.replace(f"cat/{number}".ljust(4 + len(name), "@").encode(), b"cat/" + name)
    (tmp_path / "own.zip").write_bytes(content)
    result = lp.pack(tmp_path / "own.zip", tmp_path / "pack", progress=False)
    data = lp.Dataset(tmp_path / "pack")
    assert (result.problems, result.hidden_files, data.classes) == ([], 0, ["cat"])
    assert sorted(data.read(i)[-1] for i in range(len(data))) == list(range(len(names)))


def test_a_dry_run_says_what_it_found_and_writes_nothing(tmp_path):
    save(
        tmp_path,
        pictures("source/images", "a.jpg b.jpg c.jpg")
        | {"source/t.csv": "id,label\na,ant\nb,bee\nd,ant", "source/notes.md": ""},
    )
    before = sorted(tmp_path.rglob("*"))
    for dest in (["packed"], []):
        run = subprocess.run(
            ["lumi-pack", "pack", "source", *dest, "--dry-run", "--layout", "table"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=True,
        )
        for part in [
            "Layout table",
            "train",
            "2 classes: ant, bee",
            "images/b.jpg -> 1 (bee)",
            "notes.md",
            "images/c.jpg",
            "t.csv:4",
        ]:
            assert part in run.stdout
    assert sorted(tmp_path.rglob("*")) == before
