"""--match, --split, the one rule for splits, and what stops a pack."""

import os
import pickle
import random
import stat
import subprocess

import numpy as np
import pytest
from offers import ARRAY, MASK, drawn, offered, outcome
from sources import JPEG, classes_by_name, coco, encoded, pictures, save, voc, zipped

import lumi_pack as lp

BOX = "0 .5 .5 .2 .2\n"


def pack(folder, files, **options):
    return lp.pack(save(folder / "source", files), folder / "pack", progress=False, overwrite=True, **options)


def members(folder):
    splits = [split["name"] for split in lp.info(folder / "pack")["splits"]]
    datasets = [lp.Dataset(folder / "pack", split) for split in splits]
    return {data.split: [data.name(i) for i in range(len(data))] for data in datasets}


def test_names_give_the_split_the_class_and_other_fields(tmp_path):
    files = pictures("Train valid", "dog_3_1.5_a.jpg cat_12_2_b.JPG") | {"notes.txt": "", "cover.png": MASK}
    pack(tmp_path, files, match="{split}/{label}_{age}_{weight}_{owner}.jpg")
    assert outcome(tmp_path / "pack") == "train 2, val 2; cat dog; age weight owner"
    data = lp.Dataset(tmp_path / "pack", "val", label_field=["age", "weight", "owner"])
    assert data.label(0) == {"age": 12, "weight": 2.0, "owner": "b"}
    assert lp.verify(tmp_path / "pack", source=tmp_path / "source", progress=False).problems == []


def test_files_join_by_the_names_that_they_share_and_their_content_gives_their_kind(tmp_path):
    files = drawn("<s>/<n>.png", "mask:<s>/<n>_gt.png", s="train val", n="a b")
    for name in ("training/a", "training/b", "validation/a", "validation/b"):
        files |= {f"{name}.meta": {"name": name}, f"{name}.note": f"[{name}", f"{name}.bin": ARRAY}
    match = {"image": "{split}/{id}.png", "mask": "{split}/{id}_gt.png"}
    pack(
        tmp_path, files, match=match | {name: f"{{split}}/{{id}}.{name}" for name in ("meta", "note", "bin")}
    )
    assert outcome(tmp_path / "pack") == "train 2, val 2; masks; meta note bin"
    label = lp.Dataset(tmp_path / "pack", "val", label_field=["meta", "note", "bin"]).label(1)
    assert (label["meta"], label["note"], list(label["bin"])) == (
        {"name": "validation/b"},
        "[validation/b",
        [0, 1, 2],
    )


def test_a_table_labels_described_samples(tmp_path):
    files = drawn("<k>/<n>.jpg", k="left right", n="a b c") | {"t.csv": "id,label\nc,x\na,y\nb,x"}
    pack(tmp_path, files, match=["left=left/{id}.jpg", "right=right/{id}.jpg"], labels="t.csv")
    assert classes_by_name(tmp_path / "pack") == {
        "train": {"left/a.jpg": "y", "left/b.jpg": "x", "left/c.jpg": "x"}
    }
    assert lp.Dataset(tmp_path / "pack").fields["right"] == "picture"


def test_a_missing_partner_is_a_problem_unless_its_field_is_optional(tmp_path):
    files = drawn("a/<n>.jpg", "mask:b/1.png", "mask:b/2.png", n="1 2 3")
    with pytest.raises(lp.DataError, match=r"a/3\.jpg: has no mask"):
        pack(tmp_path, files, match=["a/{id}.jpg", "mask=b/{id}.png"])
    assert len(pack(tmp_path, {}, match=["a/{id}.jpg", "mask=b/{id}.png"], strict=False).problems) == 1
    assert outcome(tmp_path / "pack") == "train 2; masks"
    pack(tmp_path, {}, match=["a/{id}.jpg", "mask?=b/{id}.png"])
    assert (np.asarray(lp.Dataset(tmp_path / "pack").label(2)) == 255).all()


@pytest.mark.parametrize(
    ("match", "cause"),
    [
        ("a/{id}.jpg", "such as x/a/1_g.jpg"),
        (["x/a/{id}.jpg", "mask=x/b/*.png"], "shares no name"),
        (["x/a/{id}.jpg", "mask=x/b/{id}.png"], "no file of .* finds its image"),
        (["x/b/{id}.png", "more=x/a/{id}_*.jpg"], "fits several files"),
        ("*.txt", "neither a picture nor an array"),
        (5, "match must be a pattern"),
    ],
)
def test_a_description_that_does_not_fit_says_why(match, cause, tmp_path):
    with pytest.raises(lp.Error, match=cause):
        pack(tmp_path, drawn("x/a/1_r.jpg", "x/a/1_g.jpg", "mask:x/b/1.png") | {"a.txt": "a"}, match=match)


def test_an_archive_in_place_takes_a_description_and_keeps_it_in_a_pickle(tmp_path):
    files = drawn("<k>/<n>.jpg", "mask:b/<n>.png", k="a c", n="1 2") | {"a/3.jpg": JPEG, "mine": "1.jpg"}
    archive = save(tmp_path, {"own.zip": zipped(files)}) / "own.zip"
    options = {"match": {"image": "a/{id}.jpg", "mask": "b/{id}.png"}, "splits": {"val": "mine"}}
    with pytest.raises(lp.DataError, match=r"a/3\.jpg: has no mask"):
        lp.Dataset(archive, **options)
    data = pickle.loads(pickle.dumps(lp.Dataset(archive, "val", strict=False, **options)))
    assert [(name, mask.size) for name, mask in data.samples] == [("a/1.jpg", (64, 48))]


def annotated(layout, names):
    """For pictures such as "val/images/a.jpg"."""
    files = dict.fromkeys(names, JPEG)
    for name in names:
        folder, file = name.split("/images/")
        if layout == "masks":
            files[f"{folder}/masks/{file[:-4]}.png"] = MASK
        elif layout == "yolo":
            files[f"{folder}/labels/{file[:-4]}.txt"] = BOX
        elif layout == "voc":
            files[f"{name[:-4]}.xml"] = voc(("ear", 1, 2, 9, 9, 0))
        elif layout == "coco":
            files[f"{folder}/all.json"] = coco([each for each in names if each.startswith(f"{folder}/")])
        else:
            files[f"{folder}/metadata.csv"] = (
                files.get(f"{folder}/metadata.csv", "file_name,label\n") + f"images/{file},x\n"
            )
    return files


LAYOUTS = ["masks", "yolo", "voc", "coco", "table"]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("seed", range(3))
def test_no_held_out_folder_is_merged_or_trained_on(layout, seed, tmp_path):
    others = random.Random(seed).sample(["dev", "holdout", "test_a", "test_b", "val", "eval", "site9"], 4)
    names = {
        split: [f"{split}/images/{n}{i}.jpg" for n in "ab"] for i, split in enumerate(["train", *others])
    }
    pack(tmp_path, annotated(layout, [name for split in names.values() for name in split]))
    found = members(tmp_path)
    assert found["train"] == names["train"]
    assert sorted(found.values()) == sorted(names.values())


@pytest.mark.parametrize("layout", [*LAYOUTS, "folders"])
def test_lists_and_stated_splits_hold_pictures_out_in_every_layout(layout, tmp_path):
    names = [f"{'ab'[i // 3] if layout == 'folders' else 'all'}/images/p{i}.jpg" for i in range(6)]
    files = dict.fromkeys(names, JPEG) if layout == "folders" else annotated(layout, names)
    pack(tmp_path, files | {"test_a.txt": names[0], "test_b.txt": "p1\n"})
    assert members(tmp_path) == {"train": names[2:], "test_a": names[:1], "test_b": names[1:2]}
    save(tmp_path, {"mine.csv": "file,fold\r\np5.jpg,2\r\np4.jpg,1\r\n"})
    pack(tmp_path, {}, split={"valid": f"{tmp_path}/mine.csv:2"})
    assert members(tmp_path) == {
        "train": names[2:5],
        "val": names[5:],
        "test_a": names[:1],
        "test_b": names[1:2],
    }


def test_tables_named_for_held_out_splits_stay_apart(tmp_path):
    splits = ["train", "dev", "test_easy", "test_hard"]
    files = pictures("images", "0.jpg 1.jpg 2.jpg 3.jpg")
    pack(tmp_path, files | {f"{split}.csv": f"file,label\n{i}.jpg,x" for i, split in enumerate(splits)})
    assert members(tmp_path) == {split: [f"images/{i}.jpg"] for i, split in enumerate(splits)}


def test_stated_folders_are_splits_whatever_their_names(tmp_path):
    files = pictures("monday tuesday", "cat dog", "1.jpg")
    assert offered(tmp_path, files)
    pack(tmp_path, {}, split={"train": "monday", "val": tmp_path / "source/tuesday"})
    assert outcome(tmp_path / "pack") == "train 2, val 2; cat dog"
    with pytest.raises(lp.UsageError, match="friday is neither a folder"):
        pack(tmp_path, {}, split={"val": "friday"})


def test_the_only_split_is_shuffled_unless_it_is_held_out(tmp_path):
    for name, shuffled in [("all", True), ("holdout", False)]:
        pack(tmp_path / name, {f"x/{i}.jpg": JPEG for i in range(20)}, split={name: "x"})
        [batch] = lp.Loader(tmp_path / name / "pack", 20, output="numpy")
        assert (list(batch.ids) != list(range(20))) == shuffled


def test_problems_are_listed_and_no_strict_keeps_the_finished_shards(tmp_path):
    files = {f"cat/{i}.jpg": JPEG for i in range(8)} | {f"dog/{i}.jpg": b"<html>" for i in range(12)}
    with pytest.raises(
        lp.DataError, match=r"12 problems:\n  dog/0\.jpg(.*\n){10}  and 2 more\n.*--no-strict"
    ):
        pack(tmp_path, files, shard_size="16K")
    with pytest.raises(lp.Error):
        lp.info(tmp_path / "pack")
    result = pack(tmp_path, {}, shard_size="16K", strict=False)
    assert (len(result.problems), result.kept_shards) == (12, result.info["splits"][0]["shards"])


YAML = {"data.yaml": "train: train/images\nval: val/images\ntest: test/images\nnames: [a]"}
TRAIN = [f"train/images/{i}.jpg" for i in range(5)]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (annotated("yolo", ["val/images/a.jpg"]) | YAML, "which is named for train"),
        (
            annotated("yolo", TRAIN) | YAML | {"val/images/a.jpg": JPEG, "val/labels/old_a.txt": BOX},
            "split val",
        ),
        (annotated("yolo", TRAIN) | {f"train/labels/x{i}.txt": BOX for i in range(4)}, "4 problems"),
        (pictures("cat dog", "1.jpg") | {"train.txt": "cow/7.jpg", "val.txt": "cat/1.jpg"}, "split train"),
        (
            {"images/a.jpg": JPEG, "classes.txt": "road 128 64 128"}
            | {"masks/a.png": encoded(np.array([[(128, 64, 128)] * 63 + [(1, 2, 3)]] * 48, np.uint8))},
            "48 pixels of colours .* such as 1 2 3",
        ),
        (
            {
                "images/a.jpg": JPEG,
                "masks/a.png": encoded(np.eye(48, 64, dtype=np.uint8)[..., None] * np.uint8([0, 0, 0, 255])),
            },
            "alpha channel",
        ),
    ],
    ids=["no train", "all miss", "many miss", "list misses", "colours", "alpha"],
)
def test_labels_that_cannot_be_used_stop_the_pack(files, cause, tmp_path):
    with pytest.raises(lp.Error, match=cause):
        pack(tmp_path, files, layout="folders" if "cat/1.jpg" in files else "auto")


def test_what_official_downloads_have_is_left_out_and_counted(tmp_path, capfd):
    extra = {
        "train/labels/gone.txt": BOX,
        "test/labels/a.txt": BOX,
        "train/labels/0.txt": BOX + "0 .5 .5 .2 0",
    }
    result = pack(tmp_path, annotated("yolo", TRAIN) | YAML | extra)
    assert (result.problems, result.info["splits"][0]["objects"]) == ([], 5)
    said = capfd.readouterr().err
    for part in ("train/labels/gone.txt", "no picture of the split test", "no area: train/labels/0.txt:2"):
        assert part in said


def test_a_closed_folder_above_the_source_closes_the_pack(tmp_path):
    source = save(tmp_path / "home/photos", pictures("cat dog", "1.jpg"))
    source.parent.chmod(0o700)
    lp.pack(source, tmp_path / "pack", progress=False)
    assert open_bits(tmp_path / "pack") == 0


def open_bits(path):
    """What the group and others may do with it or with anything in it."""
    bits = 0
    for each in [path, *(path.rglob("*") if path.is_dir() else [])]:
        bits |= stat.S_IMODE(each.stat().st_mode) & 0o077
    return bits


@pytest.mark.parametrize("dest", ["pack", "pack.zip"])
@pytest.mark.parametrize(
    ("closed", "mode", "expected"),
    [(".", 0o755, 0o044), (".", 0o750, 0o040), ("cat", 0o700, 0), ("cat/1.jpg", 0o600, 0)],
)
def test_a_pack_its_copy_and_its_tree_are_no_more_readable_than_the_source(
    closed, mode, expected, dest, tmp_path
):
    before = os.umask(0o022)
    try:
        source = save(tmp_path / "source", pictures("cat dog", "1.jpg"))
        (source / closed).chmod(mode)
        lp.pack(source, tmp_path / dest, progress=False)
        subprocess.run(["lumi-pack", "index", tmp_path / dest], check=True, capture_output=True)
        lp.copy(tmp_path / dest, tmp_path / f"copied-{dest}", progress=False)
        lp.unpack(tmp_path / dest, tmp_path / "tree", progress=False)
    finally:
        os.umask(before)
    assert [open_bits(tmp_path / name) & 0o044 for name in (dest, f"copied-{dest}", "tree")] == [expected] * 3
