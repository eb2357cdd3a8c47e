"""What a user could get wrong, or have go wrong, without a word."""

import json
import os
import shutil
import subprocess
import time
import zipfile
from itertools import islice

import numpy as np
import pytest
from drawn import contents, draw_class_folders, draw_picture, ids_of

import lumi_pack as lp
from lumi_pack import transforms as T

TRAINING = ["seg_train", "train2017", "TrainingSet", "pretrain"]
OTHERS = ["seg_test", "unconstrained", "strain"]


@pytest.fixture(scope="module")
def splits(tmp_path_factory):
    root = tmp_path_factory.mktemp("splits")
    draw_class_folders(root / "source/val", 24)
    for name in TRAINING + OTHERS:
        shutil.copytree(root / "source/val", root / "source" / name)
    lp.pack(root / "source", root / "pack", layout="folders", progress=False)
    return root / "pack"


def make(data, **options):
    return lp.Loader(data, 8, **{"transform": T.Resize((8, 8)), "output": "numpy", **options})


@pytest.mark.parametrize("name", TRAINING + OTHERS)
def test_a_split_whose_name_says_training_is_shuffled_when_packed_and_loaded(splits, name):
    for shuffle in (None, "stored"):
        assert (ids_of(make(splits, split=name, shuffle=shuffle)) != list(range(24))) == (name in TRAINING)


def test_only_a_pack_with_other_shuffled_splits_than_train_records_them(splits, packed):
    ours, usual = (json.loads((pack / "manifest.json").read_text()) for pack in (splits, packed))
    assert sorted(ours["header"]["shuffled_splits"]) == sorted(TRAINING)
    assert "shuffled_splits" not in usual["header"]


@pytest.mark.parametrize(("split", "shuffle"), [("seg_train", False), ("seg_train", "stored"), ("val", True)])
def test_under_the_default_a_restored_states_shuffle_wins(splits, split, shuffle):
    first, second = make(splits, split=split, shuffle=shuffle), make(splits, split=split)
    next(iter(first))
    state = first.state_dict()
    for loader in (first, second):
        loader.load_state_dict(state)
    assert [contents(first), contents(first)] == [contents(second), contents(second)]


@pytest.fixture(scope="module")
def damaged(tmp_path_factory):
    """A pack and an archive of 8 pictures that all differ in size. Sample 5 is damaged in both."""
    root = tmp_path_factory.mktemp("damaged")
    (root / "source/a").mkdir(parents=True)
    with zipfile.ZipFile(root / "own.zip", "w") as archive:
        for number in range(8):
            path = root / f"source/a/{number}.png"
            draw_picture(np.random.default_rng(number), 40 + 4 * number, 40).save(path)
            archive.writestr(f"a/{number}.png", path.read_bytes()[: 200 if number == 5 else None])
    lp.pack(root / "source", root / "pack.zip", progress=False)
    content = bytearray((root / "pack.zip").read_bytes())
    content[content.index((root / "source/a/5.png").read_bytes()) + 500] ^= 1
    (root / "pack.zip").write_bytes(content)
    return root


@pytest.mark.parametrize("name", ["pack.zip", "own.zip"])
@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 1},
        {"batch_size": 4, "ragged": True},
        {"ragged": True, "transform": lambda image: image},
    ],
    ids=["alone", "ragged", "python"],
)
def test_a_bad_sample_is_replaced_by_one_of_any_size(damaged, name, options):
    loader = lp.Loader(damaged / name, max_bad_samples=1, output="numpy", **options)
    seen = [(id, image) for batch in loader for id, image in zip(batch.ids, batch.images, strict=True)]
    assert len(seen) == 8
    assert {id for id, _ in seen} == {0, 1, 2, 3, 4, 6, 7}
    for id, image in seen:
        expected = draw_picture(np.random.default_rng(id), 40 + 4 * id, 40)
        assert np.array_equal(image.transpose(1, 2, 0), expected)


def test_bad_samples_have_one_budget_over_passes_and_transforms(damaged, tmp_path):
    content = bytearray((damaged / "pack.zip").read_bytes())
    content[content.index((damaged / "source/a/2.png").read_bytes()) + 500] ^= 1
    (tmp_path / "pack.zip").write_bytes(content)
    loader = lp.Loader(tmp_path / "pack.zip", shuffle=False, max_bad_samples=1, ragged=True, threads=1)
    assert len(list(islice(loader, 3))) == 3
    for transform in (lambda image: image, [T.CenterCrop(8), lambda image: image], None):
        loader.set_transform(transform)
        loader.skip_batches(3)
        with pytest.raises(lp.DataError, match=r"5\.png.*max_bad_samples=1"):
            list(loader)
        assert loader.stats()["bad_samples"] == 1


def test_a_tilde_is_the_home_folder_in_every_call(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    shutil.copytree(folder / "val", tmp_path / "photos")
    (tmp_path / "classes.txt").write_text("cow\nant\nBee\n")
    monkeypatch.chdir(tmp_path / "photos/ant")
    lp.pack("~/photos", b"~/pack", classes="~/classes.txt", progress=False)
    assert lp.info("~/pack")["classes"] == lp.Dataset("~/pack").classes == ["cow", "ant", "Bee"]
    assert len(lp.Loader("~/pack")) == lp.unpack("~/pack", "~/back", progress=False).files == 13
    assert not lp.verify("~/pack", "~/back", progress=False).problems
    assert sorted(os.listdir(tmp_path)) == ["back", "classes.txt", "pack", "photos"]


@pytest.mark.parametrize("dest", ["pack", "pack.zip"])
def test_a_packer_that_loses_a_race_says_so(troubled, folder, tmp_path, dest):
    (tmp_path / "trouble").write_text(f"0 0 {1 << 60} .jpg")
    command = ["lumi-pack", "pack", folder, tmp_path / dest]
    with subprocess.Popen(command, env=os.environ | troubled, stderr=subprocess.PIPE, text=True) as slow:
        while not [path for path in tmp_path.rglob(".*") if path.is_file()]:
            time.sleep(0.02)
        subprocess.run(command, check=True, capture_output=True)
        (tmp_path / "trouble").unlink()
        assert "another lumi-pack was packing into it at the same time" in slow.communicate(timeout=60)[1]
    assert slow.returncode != 0
    assert not lp.verify(tmp_path / dest, folder, progress=False).problems
