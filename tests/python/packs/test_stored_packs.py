"""What an earlier release stored must open whole. The files in tests/packs are never written again."""

import io
import json
import shutil
import subprocess
import zipfile

import numpy as np
import pytest
from PIL import Image
from places import TESTS

import lumi_pack as lp
from lumi_pack import transforms as T

V1 = TESTS / "packs/v1"
PACKS = ["zip", "hdf5", "squashfs", "one-file.zip"]


@pytest.fixture(scope="module")
def originals():
    """The source's files, as zipfile reads them."""
    with zipfile.ZipFile(V1 / "one-file.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.startswith(".")}


@pytest.mark.parametrize("name", PACKS)
def test_a_version_1_pack_opens_whole(name, originals, tmp_path):
    assert lp.verify(V1 / name).problems == []
    assert lp.unpack(V1 / name, tmp_path).problems == []
    assert {str(path.relative_to(tmp_path)): path.read_bytes() for path in tmp_path.rglob("*.*")} == originals

    data = lp.Dataset(V1 / name)
    assert data.classes == ["cat", "käärme"]
    assert list(data.targets) == [0, 0, 0, 1, 1, 1]
    assert len(lp.Dataset(V1 / name, "val")) == 2
    for batch in lp.Loader(data, transform=[T.CenterCrop(16)], output="numpy", channels_last=True):
        picture = np.asarray(Image.open(io.BytesIO(originals[data.name(batch.ids[0])])).convert("RGB"))
        top, left = (picture.shape[0] - 16) // 2, (picture.shape[1] - 16) // 2
        assert np.array_equal(batch.images[0], picture[top : top + 16, left : left + 16])


def test_a_version_1_detection_pack_keeps_its_objects():
    _, label = lp.Dataset(V1 / "yolo.sqfs")[0]
    assert label["boxes"].tolist() == [[4, 4, 12, 12]]
    assert label["labels"].tolist() == [1]
    assert label["keypoints"].tolist() == [[[4, 4, 2], [12, 8, 1]]]


def test_a_version_1_state_resumes_with_the_batches_that_followed_it():
    saved = json.loads((V1 / "state.json").read_text())
    steps = [T.RandomCrop(4), T.RandomHorizontalFlip()]
    loader = lp.Loader(V1 / "zip", transform=steps, seed=7, output="numpy")
    loader.load_state_dict(saved["state"])
    batches = [[int(batch.ids[0]), int(batch.images.sum())] for _ in range(2) for batch in loader]
    assert batches == saved["ids_and_sums"]


def test_the_format_page_is_enough_to_write_a_reader(originals, need_tool):
    def columns(table):
        assert table[:8] == b"LUMIPACK"
        at = 8
        while at < len(table):
            size = int.from_bytes(table[at + 8 : at + 16], "little")
            frame = table[at + 16 : at + 16 + size]
            yield subprocess.run(
                [need_tool("zstd"), "-d"], input=frame, capture_output=True, check=True
            ).stdout
            at += 16 + size

    manifest = json.loads((V1 / "hdf5/manifest.json").read_text())
    table = (V1 / "hdf5" / manifest["indexes"]["splits"][0]["part"]["name"]).read_bytes()
    types = [
        "u4",
        "u8",
        "u8",
        "u2",
        "u8",
        "i4",
        "u1",
        "i4",
        "i4",
        "u1",
        "u4",
        "u4",
        "u4",
        "u1",
        "f4",
        "u4",
        "u1",
    ]
    shard, offset, size, _, _, label, *_, folder, name_end, _, names, _, folder_end, folders = (
        np.frombuffer(column, type) for column, type in zip(columns(table), types, strict=True)
    )
    for i, name in enumerate(np.split(names, name_end[:-1])):
        path = (np.split(folders, folder_end)[folder[i]].tobytes() + name.tobytes()).decode()
        content = (V1 / "hdf5" / manifest["shards"][shard[i]]["name"]).read_bytes()
        assert content[offset[i] : offset[i] + size[i]] == originals[path]
        assert manifest["header"]["schema"]["classes"][label[i]] == path.split("/")[1]
    assert len(label) == 6


V2 = V1.parent / "v2"


@pytest.mark.parametrize("name", ["coco.zip", "masks.h5", "table.zip", "captions"])
def test_a_version_2_pack_is_whole(name):
    assert (lp.info(V2 / name)["format_version"], lp.verify(V2 / name).problems) == (2, [])


def test_a_version_2_pack_keeps_its_objects_masks_and_fields():
    data = lp.Dataset(V2 / "coco.zip")
    label = data[0][1]
    assert (data.category_ids, label["image_id"], label["iscrowd"].tolist()) == ([3, 7], 10, [0, 1, 0])
    assert label["boxes"].tolist() == [[2, 4, 30.5, 24], [5, 30, 25, 40], [50, 10, 62, 22]]
    assert [parts.tolist() for parts in label["polygon_parts"]] == [[3, 4], [], [3]]
    assert np.asarray(lp.Dataset(V2 / "masks.h5")[0][1]).tolist() == [[0] * 32 + [2] * 32] * 48
    data = lp.Dataset(V2 / "table.zip")
    assert (data.classes, data.targets) == (["cat", "käärme"], [1, 0])
    assert data.column("kids").tolist() == [True, False]
    np.testing.assert_array_equal(data.column("age"), [1.5, np.nan])
    assert lp.Dataset(V2 / "captions", label_field=["txt", "json"])[0][1] == {"txt": "yö", "json": {"n": [1]}}


def test_a_version_2_pack_keeps_its_tiles_and_its_appended_part():
    assert lp.verify(V2 / "appended-tiles").problems == []
    data = lp.Dataset(V2 / "appended-tiles")
    assert (data.classes, list(data.targets)) == (["cat", "ant"], [0, 0, 1, 0])
    y, x = np.mgrid[:70, :90]
    for (picture, _), number in zip(data, [0, 1, 3, 2], strict=True):
        assert np.array_equal(picture, np.dstack([x, y, np.full_like(x, 40 * number)]))


def content_of(data):
    """All that a Dataset gives, as plain lists."""

    def plain(value):
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        return list(map(plain, value)) if isinstance(value, list | tuple) else np.asarray(value).tolist()

    return repr([data.classes, plain(list(data)), {name: plain(data.column(name)) for name in data.fields}])


def identity_of(root):
    return lp.Loader(root, seed=0, output="numpy").state_dict()["dataset"]


STORED = [
    V1 / "yolo.sqfs",
    *(V2 / name for name in ("coco.zip", "masks.h5", "table.zip", "captions")),
]


@pytest.mark.parametrize("old", STORED, ids=lambda path: path.name)
def test_an_older_pack_converts_to_version_3_with_its_content_and_identity(old, tmp_path):
    assert lp.pack(old, tmp_path / "new", progress=False).info["format_version"] == 3
    assert content_of(lp.Dataset(tmp_path / "new")) == content_of(lp.Dataset(old))
    assert identity_of(tmp_path / "new") == identity_of(old)


@pytest.mark.parametrize(
    "old", [V1 / "zip", V2 / "captions", V2 / "appended-tiles"], ids=lambda path: path.name
)
def test_indexes_that_are_rebuilt_from_older_shards_keep_the_identity(old, tmp_path):
    new = shutil.copytree(old, tmp_path / "new")
    (new / "manifest.json").unlink()
    subprocess.run(["lumi-pack", "index", new], check=True, capture_output=True)
    assert (content_of(lp.Dataset(new)), identity_of(new)) == (content_of(lp.Dataset(old)), identity_of(old))


def test_appending_to_a_version_1_pack_keeps_its_shards_ids_and_states(tmp_path):
    grown = shutil.copytree(V1 / "zip", tmp_path / "grown")
    (tmp_path / "more/train/ant").mkdir(parents=True)
    Image.new("RGB", (20, 20)).save(tmp_path / "more/train/ant/new.png")
    assert lp.append(grown, tmp_path / "more", progress=False).info["format_version"] == 3
    for path in (V1 / "zip").iterdir():
        assert ((grown / path.name).read_bytes() == path.read_bytes()) == (path.name != "manifest.json")
    assert (list(lp.Dataset(grown).targets), lp.verify(grown).problems) == ([0, 0, 0, 1, 1, 1, 2], [])

    saved = json.loads((V1 / "state.json").read_text())
    loader = lp.Loader(grown, transform=[T.RandomCrop(4), T.RandomHorizontalFlip()], seed=7, output="numpy")
    loader.load_state_dict(saved["state"])
    batches = [[int(batch.ids[0]), int(batch.images.sum())] for batch in loader]
    assert len(batches) > 0
    assert batches == saved["ids_and_sums"][: len(batches)]
