import io
import json
import pickle
import re
import shutil
import subprocess
import tarfile
from itertools import islice

import numpy as np
import pytest
from archives import held, parquet
from drawn import contents, draw_class_folders, draw_yolo, ids_of
from sources import JPEG, encoded, save

import lumi_pack as lp
from lumi_pack import transforms as T


def tree(*roots):
    return {
        str(path.relative_to(root)): path.read_bytes()
        for root in roots
        for path in root.rglob("*")
        if path.is_file()
    }


def make(data, **options):
    return lp.Loader(data, 16, transform=[T.RandomCrop(8)], threads=1, **{"seed": 0, **options})


@pytest.fixture(scope="module")
def more(tmp_path_factory):
    """40 more training pictures of a known class and one that sorts first, a new split, and a note."""
    root = tmp_path_factory.mktemp("more")
    draw_class_folders(root / "train", 40, seed=2, classes=("cow", "Ape"))
    draw_class_folders(root / "test", 4, seed=3, classes=("ant",))
    for path in list(root.rglob("*.*")):
        path.rename(path.with_stem(f"new-{path.stem}"))
    (root / "notes.txt").write_text("second visit")
    return root


@pytest.fixture
def dest(packed, tmp_path):
    return shutil.copytree(packed, tmp_path / "pack")


@pytest.mark.parametrize("format", ["zip", "hdf5", "squashfs"])
def test_ids_classes_and_files_stay_and_the_new_come_last(folder, more, tmp_path, format):
    dest = tmp_path / "pack"
    lp.pack(folder, dest, format=format, progress=False)
    old, files = lp.Dataset(dest), tree(dest)
    subprocess.run(["lumi-pack", "append", dest, more], capture_output=True, check=True)
    assert [name for name, content in files.items() if (dest / name).read_bytes() != content] == [
        "manifest.json"
    ]

    new = lp.Dataset(dest)
    assert new.classes == ["Bee", "ant", "cow", "Ape"]
    assert new.samples[:61] == old.samples[:]
    assert sorted(name for name, _ in new.samples[61:]) == sorted(
        n for n in tree(more) if n.startswith("train")
    )
    assert all(new.classes[label] == name.split("/")[1] for name, label in new.samples)
    assert lp.Dataset(dest, "test").targets == [1] * 4
    assert [(s["name"], s["samples"]) for s in lp.info(dest)["splits"]] == [
        ("train", 101),
        ("val", 13),
        ("test", 4),
    ]
    batches = list(make(new, drop_last=True))
    assert all(batch.ids.min() < 61 <= batch.ids.max() for batch in batches)
    assert sorted(ids_of(make(new))) == list(range(101))


def test_the_other_commands_cover_every_part(folder, more, dest, tmp_path):
    third = tmp_path / "third"
    draw_class_folders(third / "val", 2, classes=("dog",))
    for source in (more, third):
        lp.append(dest, source, shard_size="32K", progress=False)
    expected, packed = tree(folder, more, third), tree(dest)
    assert (lp.verify(dest, source=more).problems, lp.verify(dest).files) == ([], len(expected))
    lp.pack(dest, tmp_path / "again.zip", progress=False)
    assert lp.Dataset(tmp_path / "again.zip").samples == lp.Dataset(dest).samples

    for name in packed:
        if not name.endswith(".zip"):
            (dest / name).unlink()
    lp.unpack(dest, tmp_path / "out", progress=False)
    assert tree(tmp_path / "out") == expected
    subprocess.run(["lumi-pack", "index", dest], check=True)
    assert tree(dest) == packed

    shard = dest / "val-part3-00000.zip"
    shard.write_bytes(packed[shard.name].replace(expected["val/dog/1.jpg"][-40:], bytes(40)))
    assert [problem.file for problem in lp.verify(dest).problems] == ["val/dog/1.jpg"]
    shard.unlink()
    refused = subprocess.run(["lumi-pack", "index", dest], capture_output=True, text=True)
    assert f"{shard.name} is needed" in refused.stderr
    lp.pack(folder, dest, overwrite=True, progress=False)
    assert not list(dest.glob("*-part*"))


@pytest.mark.slow
def test_a_mount_shows_every_part(folder, more, dest, tmp_path):
    lp.append(dest, more, progress=False)
    subprocess.run(["lumi-pack", "mount", dest, tmp_path / "files"], check=True)
    try:
        assert tree(tmp_path / "files") == tree(folder, more)
    finally:
        subprocess.run(["umount", tmp_path / "files"], check=True)


def test_warnings_about_training_are_about_the_whole_pack(more, dest, tmp_path):
    def warnings(*words):
        done = subprocess.run(["lumi-pack", *words], capture_output=True, text=True, check=True)
        return [
            line for line in (done.stderr + done.stdout).splitlines() if re.search("train(ing| in)", line)
        ]

    for dry_run in (["--dry-run"], []):
        [alone] = warnings("pack", more, tmp_path / "alone", *dry_run)
        assert alone.endswith("without a training picture: ant")
    assert warnings("append", dest, more) == []
    draw_class_folders(tmp_path / "third/test", 2, classes=("ant", "cwo"))
    [alone] = warnings("pack", tmp_path / "third", tmp_path / "third.zip")
    assert "no split has train in its name" in alone
    [appended] = warnings("append", dest, tmp_path / "third")
    assert appended.endswith("without a training picture: cwo")


def test_no_old_shard_is_read(more, dest):
    for shard in dest.glob("*.zip"):
        shard.unlink()
    lp.append(dest, more, progress=False)
    assert lp.Dataset(dest).read(61) == (more / "train/Ape/new-1.jpg").read_bytes()


def test_what_was_open_keeps_its_samples(more, dest, packed):
    data = lp.Dataset(dest)
    loader, stored = make(data), pickle.dumps(data)
    batches = iter(loader)
    first = next(batches)
    lp.append(dest, more, progress=False)
    expected = make(packed)
    assert contents([first, *batches, *loader]) == contents([*expected, *expected])
    assert pickle.loads(stored).samples == data.samples


@pytest.mark.parametrize("options", [{}, {"weights": "balanced"}, {"shuffle": False}])
def test_an_older_state_finishes_its_epoch_on_the_older_samples(more, dest, tmp_path, options):
    draw_class_folders(tmp_path / "third", 3, classes=("dog",))
    for source in (more, tmp_path / "third"):
        before = make(dest, **options)
        rest = iter(before)
        list(islice(rest, 2))
        state = json.loads(json.dumps(before.state_dict()))
        lp.append(dest, source, progress=False)

        first, second, fresh = (make(dest, **options) for _ in range(3))
        first.load_state_dict(state)
        batch = next(iter(first))
        second.load_state_dict(first.state_dict())
        assert contents([batch, *second]) == contents(rest)
        fresh.set_epoch(1)
        assert contents(second) == contents(fresh)
        assert {**second.state_dict(), "epoch_was_set": True} == fresh.state_dict()


@pytest.mark.parametrize("options", [{}, {"resize": 32}, {"encode": "zstd"}])
def test_a_folder_that_has_grown_adds_only_its_new_files(folder, more, tmp_path, options):
    source, dest = shutil.copytree(folder, tmp_path / "source"), tmp_path / "pack"
    (source / "train/ant/broken.jpg").write_text("no picture")
    lp.pack(source, dest, strict=False, progress=False, **options)
    shutil.copytree(more, source, dirs_exist_ok=True)
    lp.append(dest, source, strict=False, progress=False)
    lp.pack(source, tmp_path / "whole", strict=False, progress=False, **options)
    grown, whole = lp.Dataset(dest), lp.Dataset(tmp_path / "whole")
    assert sorted((grown.name(i), grown.read(i)) for i in range(len(grown))) == sorted(
        (whole.name(i), whole.read(i)) for i in range(len(whole))
    )
    files = tree(dest)
    lp.append(dest, source, progress=False)
    assert tree(dest) == files

    shutil.copy(source / "train/ant/6.jpg", source / "train/ant/0.jpg")
    with pytest.raises(lp.DataError, match=r"train/ant/0\.jpg: is in the pack already, with other content"):
        lp.append(dest, source, progress=False)
    assert tree(dest) == files


def shard(ending, *shades):
    """Its samples' names restart in each. A picture's shade is its class."""
    pictures = [encoded(np.full((8, 8, 3), shade, np.uint8)) for shade in shades]
    if ending == "parquet":
        return parquet([{"image": held(a), "label": b} for a, b in zip(pictures, shades, strict=True)])
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as tar:
        for key, shade in enumerate(shades):
            for name, file in (f"{key}.png", pictures[key]), (f"{key}.cls", b"%d" % shade):
                (member := tarfile.TarInfo(name)).size = len(file)
                tar.addfile(member, io.BytesIO(file))
    return content.getvalue()


@pytest.mark.parametrize(
    ("ending", "options"), [("parquet", {}), ("tar", {"encode": "zstd"}), ("tar", {"tile": 8})], ids=str
)
@pytest.mark.parametrize("order", ["A B B A . data", "A . B", ". B A data"])
def test_a_shard_is_added_once_whether_it_is_given_alone_or_in_a_folder(ending, options, order, tmp_path):
    names = {"A": f"data/train-00000.{ending}", "B": f"data/train-00001.{ending}"}
    source = save(tmp_path / "source", {names["A"]: shard(ending, 0, 1), names["B"]: shard(ending, 2, 3, 4)})
    first, *others = [source / names.get(word, word) for word in order.split()]
    lp.pack(first, tmp_path / "pack", progress=False, **options)
    for other in others:
        lp.append(tmp_path / "pack", other, progress=False)
    samples = [(np.array(picture).max(), label) for picture, label in lp.Dataset(tmp_path / "pack")]
    assert samples == [(shade, shade) for shade in range(5)]


def test_archives_of_one_name_in_different_folders_are_different_archives(tmp_path):
    source = save(tmp_path / "source", {"monday/data.tar": shard("tar", 0, 1, 2)})
    lp.pack(source, tmp_path / "pack", layout="webdataset", progress=False)
    save(source, {"tuesday/data.tar": shard("tar", 0, 1, 3)})
    lp.append(tmp_path / "pack", source, layout="webdataset", progress=False)
    assert lp.Dataset(tmp_path / "pack").targets == [0, 1, 2, 0, 1, 3]


def test_scenes_are_cut_only_as_the_packs_were(tmp_path):
    lp.pack(
        save(tmp_path / "a", {"cat/a.jpg": JPEG}),
        tmp_path / "pack",
        layout="folders",
        tile=24,
        progress=False,
    )
    with pytest.raises(lp.UsageError, match="was packed with tile 24"):
        lp.append(tmp_path / "pack", save(tmp_path / "b", {"cat/b.jpg": JPEG}), layout="folders", tile=32)


@pytest.mark.parametrize("ending", ["parquet", "tar"])
def test_a_shard_that_has_changed_is_not_taken_for_a_new_one(ending, tmp_path):
    lone = tmp_path / f"source/day.{ending}"
    save(lone.parent, {lone.name: shard(ending, 0, 1, 2)})
    lp.pack(lone, tmp_path / "pack", progress=False)
    lone.write_bytes(shard(ending, 0, 1, 3))
    for source in lone, lone.parent:
        with pytest.raises(lp.DataError, match="is in the pack already"):
            lp.append(tmp_path / "pack", source, progress=False)


def test_objects_get_the_packs_class_numbers_and_old_labels_cannot_change(tmp_path):
    source, dest = tmp_path / "source", tmp_path / "pack"
    draw_yolo(source, "boxes")
    lp.pack(source, dest, progress=False)
    draw_yolo(tmp_path / "more/june", "boxes")
    (tmp_path / "more/june/data.yaml").unlink()
    (tmp_path / "more/june.yaml").write_text("train: june/images/train\nnames: [new, even]\n")
    lp.append(dest, tmp_path / "more", progress=False)
    data = lp.Dataset(dest)
    assert [data.classes[data.label(id)["labels"][0]] for id in (0, 1, 8, 9)] == [
        "even",
        "odd",
        "new",
        "even",
    ]

    (source / "labels/train/7.txt").write_text("0 0.5 0.5 0.2 0.2")
    with pytest.raises(lp.DataError, match=r"7\.png: is in the pack already, with another label"):
        lp.append(dest, source, progress=False)


def test_what_does_not_fit_is_refused_and_changes_nothing(folder, more, dest, tmp_path):
    draw_yolo(tmp_path / "boxes", "boxes")
    shutil.copytree(more / "train", tmp_path / "clash/train")
    (tmp_path / "clash/val").write_text("a file")
    lp.pack(folder, tmp_path / "one.zip", progress=False)
    files = tree(dest)
    for arguments, message in [
        ((dest, tmp_path / "boxes"), "one are classes, and of the other boxes"),
        ((dest, more / "train/cow"), "class folders"),
        ((dest, tmp_path / "clash"), "val: is a folder in the pack"),
        ((tmp_path / "one.zip", more), "only a pack in a local folder"),
        ((more, dest), "is not a pack"),
    ]:
        with pytest.raises(lp.Error, match=message):
            lp.append(*arguments, progress=False)
    assert tree(dest) == files


def test_of_two_appends_at_once_none_is_lost_in_silence(dest, tmp_path):
    for name in "ab":
        draw_class_folders(tmp_path / name, 20, classes=(name,))
    racers = {name: subprocess.Popen(["lumi-pack", "append", dest, tmp_path / name]) for name in "ab"}
    done = {name for name, racer in racers.items() if racer.wait() == 0}
    data = lp.Dataset(dest)
    assert done <= set(data.classes[3:])
    assert len(data) == 61 + 20 * len(data.classes[3:])
    assert lp.verify(dest, progress=False).problems == []


def test_black_masks_join_black_and_white_ones_and_other_kinds_do_not(tmp_path):
    def source(name, number):
        mask = np.resize(np.uint8([0, number]), (48, 64))
        save(tmp_path / name, {f"images/{name}.jpg": JPEG, f"masks/{name}.png": encoded(mask)})
        return tmp_path / name

    lp.pack(source("a", 255), tmp_path / "binary", progress=False)
    lp.append(tmp_path / "binary", source("b", 0), progress=False)
    with pytest.raises(lp.UsageError, match="black and white masks"):
        lp.append(tmp_path / "binary", source("c", 2), progress=False)
    (batch,) = lp.Loader(tmp_path / "binary", 2, shuffle=False)
    assert [mask.unique().tolist() for mask in batch.labels] == [[0, 1], [0]]
    assert lp.Dataset(tmp_path / "binary").classes == ["background", "foreground"]

    lp.pack(tmp_path / "c", tmp_path / "numbers", progress=False)
    with pytest.raises(lp.UsageError, match="append them together with some masks that have other numbers"):
        lp.append(tmp_path / "numbers", tmp_path / "a", progress=False)


def test_the_label_stays_the_column_that_was_chosen(tmp_path):
    for name, column in zip("abcd", ["Grade", "Grade", "Grade", "other"], strict=True):
        table = f"file,label,{column}\n{name}0.jpg,0,1\n{name}1.jpg,1,0"
        save(tmp_path / name, {f"{name}0.jpg": JPEG, f"{name}1.jpg": JPEG, f"{name}.csv": table})
    save(tmp_path / "folders", {"0/e.jpg": JPEG, "1/f.jpg": JPEG})
    lp.pack(tmp_path / "a", tmp_path / "first", label_field="grade", progress=False)
    lp.append(tmp_path / "first", tmp_path / "b", progress=False)
    lp.pack(tmp_path / "first", tmp_path / "pack", progress=False)
    for name in "folders", "c":
        lp.append(tmp_path / "pack", tmp_path / name, progress=False)
    assert lp.Dataset(tmp_path / "pack").targets == [1, 0, 1, 0, 0, 1, 1, 0]
    with pytest.raises(lp.UsageError, match="grade"):
        lp.append(tmp_path / "pack", tmp_path / "d", progress=False)


def table_of_boxes(number, *boxes):
    row = {"image": held(JPEG + bytes([number])), "objects": {"bbox": boxes, "label": [0] * len(boxes)}}
    return {f"train-0000{number}.parquet": parquet([row])}


CORNERS, SIZES, EITHER = [40, 30, 60, 45], [40, 30, 9, 9], [2, 2, 9, 9]


@pytest.mark.parametrize("tasks", [1, 2])
def test_a_bbox_is_read_in_the_packs_form(tasks, tmp_path):
    source = save(tmp_path / "source", table_of_boxes(0, CORNERS) | table_of_boxes(1))
    for task in range(tasks):
        lp.pack(source, tmp_path / "first", task=(task, tasks), progress=False)
    lp.append(tmp_path / "first", save(tmp_path / "a", table_of_boxes(2, EITHER)), progress=False)
    lp.pack(tmp_path / "first", tmp_path / "pack", progress=False)
    lp.append(tmp_path / "pack", save(tmp_path / "b", table_of_boxes(3, EITHER)), progress=False)
    boxes = [label["boxes"].tolist() for _, label in lp.Dataset(tmp_path / "pack")]
    assert boxes == [[CORNERS], [], [EITHER], [EITHER]]


@pytest.mark.parametrize(("old", "new"), [(CORNERS, SIZES), (EITHER, CORNERS)], ids=str)
def test_a_bbox_that_shows_another_form_than_the_packs_is_refused(old, new, tmp_path):
    lp.pack(save(tmp_path / "old", table_of_boxes(0, old)), tmp_path / "pack", progress=False)
    with pytest.raises(lp.UsageError, match='under the name "boxes"'):
        lp.append(tmp_path / "pack", save(tmp_path / "new", table_of_boxes(1, new)), progress=False)


def test_new_scenes_are_cut_as_the_others_were(tmp_path):
    for name in "abc":
        save(tmp_path / name, {f"all/{name}.png": encoded(np.zeros((56, 56, 3), np.uint8))})
    for name in "ab":
        lp.pack(
            tmp_path / name, tmp_path / f"{name}-tiles", layout="folders", tile=24, overlap=8, progress=False
        )
    lp.pack(tmp_path / "a-tiles", tmp_path / "pack", progress=False)
    lp.append(tmp_path / "pack", tmp_path / "b-tiles", progress=False)
    lp.append(tmp_path / "pack", tmp_path / "c", layout="folders", progress=False)
    assert lp.Dataset(tmp_path / "pack").sizes.tolist() == [[24, 24]] * 27


@pytest.mark.parametrize("options", [{"tile": 32}, {"tile": 24, "overlap": 8}, {}], ids=str)
def test_a_pack_of_other_tiles_is_refused(options, tmp_path):
    for name, own in {"a": options, "b": {"tile": 24}}.items():
        source = save(tmp_path / name, {f"all/{name}.jpg": JPEG})
        lp.pack(source, tmp_path / f"{name}-pack", layout="folders", progress=False, **own)
    with pytest.raises(lp.UsageError, match=r"packed with --tile 24 --overlap 0.*append its scenes"):
        lp.append(tmp_path / "a-pack", tmp_path / "b-pack", progress=False)


def test_multi_hot_vectors_are_joined_only_if_they_mean_the_same_classes(tmp_path):
    for name, columns in {"a": "cat,dog", "b": "dog,cat", "c": "cat,dog"}.items():
        table = f"file,{columns}\n{name}0.jpg,0,1\n{name}1.jpg,1,1"
        save(tmp_path / name, {f"{name}0.jpg": JPEG, f"{name}1.jpg": JPEG, f"{name}.csv": table})
        lp.pack(tmp_path / name, tmp_path / f"{name}-pack", progress=False)
    with pytest.raises(lp.UsageError, match="same classes in the same order"):
        lp.concat([lp.Dataset(tmp_path / f"{name}-pack") for name in "ab"])
    with pytest.raises(lp.UsageError, match="same classes in the same order"):
        lp.append(tmp_path / "a-pack", tmp_path / "b", progress=False)
    with pytest.raises(lp.UsageError, match="same classes in the same order"):
        lp.Dataset(tmp_path / "a-pack") + lp.Dataset(tmp_path / "b-pack")
    lp.append(tmp_path / "a-pack", tmp_path / "c", progress=False)
    assert lp.Dataset(tmp_path / "a-pack").column("multi_hot").tolist() == [[0, 1], [1, 1]] * 2


def test_a_column_that_a_gap_makes_floats_is_refused_with_advice(tmp_path):
    for name, cell in {"a": "2", "b": ""}.items():
        table = f"file,label,count\n{name}0.jpg,x,1\n{name}1.jpg,y,{cell}"
        save(tmp_path / name, {f"{name}0.jpg": JPEG, f"{name}1.jpg": JPEG, f"{name}.csv": table})
    lp.pack(tmp_path / "a", tmp_path / "pack", progress=False)
    with pytest.raises(lp.UsageError, match=r"field count .* empty cell .* pack the old and the new"):
        lp.append(tmp_path / "pack", tmp_path / "b", progress=False)


def test_bare_numbers_do_not_become_new_classes_beside_names(tmp_path):
    samples = {"train": [(JPEG, 0), (JPEG, 1)]}
    lp.write(tmp_path / "names", samples, classes=["cat", "dog"], progress=False)
    lp.write(tmp_path / "numbers", samples, progress=False)
    with pytest.raises(lp.UsageError, match="bare numbers"):
        lp.concat([lp.Dataset(tmp_path / "numbers"), lp.Dataset(tmp_path / "names")])
    save(tmp_path / "more", {"a.jpg": JPEG, "b.jpg": JPEG, "t.csv": "file,label\na.jpg,1\nb.jpg,0"})
    with pytest.raises(lp.UsageError, match=r"bare numbers.*--classes"):
        lp.append(tmp_path / "names", tmp_path / "more", progress=False)
    (tmp_path / "classes.txt").write_text("cat\ndog\n")
    lp.append(tmp_path / "names", tmp_path / "more", classes=tmp_path / "classes.txt", progress=False)
    assert lp.Dataset(tmp_path / "names").targets == [0, 1, 1, 0]
