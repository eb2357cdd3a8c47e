"""Parquet files as Hugging Face's `datasets` writes them."""

import contextlib

import numpy as np
import pyarrow.parquet as pq
import pytest
from archives import held, parquet
from sources import JPEG, classes_by_name, encoded, opened, pack_files, pictures, save, sideways

import lumi_pack as lp

CLASSES = {"_type": "ClassLabel", "names": ["zebra", "ant", "bee"]}


def test_shards_keep_their_pictures_order_splits_and_class_names(tmp_path):
    def rows(labels):
        return [{"img": held(JPEG + bytes([n + 1]), "a.jpg"), "kind": n, "score": n / 2} for n in labels]

    files = {
        "data/train-00000-of-00002.parquet": parquet(rows([1, 0, 1]), kind=CLASSES),
        "data/train-00001-of-00002.parquet": parquet([{"img": held(sideways()), "kind": 0}], kind=CLASSES),
        "data/unlabeled-00000-of-00001.parquet": parquet(rows([-1]), kind=CLASSES),
        "README.md": "A card",
    }
    data = opened(tmp_path, files)
    assert (data.classes, data.targets, data.column("row").tolist()) == (
        CLASSES["names"],
        [1, 0, 1, 0],
        [0, 1, 2, 3],
    )
    assert (data.read(1), data.column("score")[0], data.column("img_path")[0]) == (JPEG + b"\1", 0.5, "a.jpg")
    assert data[3][0].size == (48, 64)
    assert lp.Dataset(tmp_path / "pack", "unlabeled").targets == [-1]


def test_one_file_gives_its_objects_and_split(tmp_path):
    objects = {"bbox": [[16.0, 12, 16, 12]], "category": [2]}
    features = {"objects": {"_type": "Sequence", "feature": {"category": CLASSES}}}
    save(tmp_path, {"validation.parquet": parquet([{"image": held(JPEG), "objects": objects}], **features)})
    lp.pack(tmp_path / "validation.parquet", tmp_path / "pack", progress=False)
    data = lp.Dataset(tmp_path / "pack", "val")
    assert (data.label(0)["boxes"].tolist(), data.classes[data.label(0)["labels"][0]]) == (
        [[16, 12, 32, 24]],
        "bee",
    )


def test_a_second_column_of_pictures_is_the_mask(tmp_path):
    mask = np.random.default_rng(0).integers(0, 3, (48, 64), np.uint8)
    data = opened(
        tmp_path, {"train.parquet": parquet([{"annotation": held(encoded(mask)), "image": held(JPEG)}])}
    )
    assert (data.read(0), np.array_equal(data[0][1], mask)) == (JPEG, True)


def test_metadata_parquet_labels_the_pictures_beside_it_and_is_stored(tmp_path):
    table = parquet([{"file_name": "b.jpg", "label": 2}, {"file_name": "a.jpg", "label": 0}], label=CLASSES)
    data = opened(tmp_path, pictures("train", "a.jpg b.jpg") | {"train/metadata.parquet": table})
    assert list(classes_by_name(tmp_path / "pack")["train"].items()) == [
        ("train/b.jpg", "bee"),
        ("train/a.jpg", "zebra"),
    ]
    assert data.read_file("train/metadata.parquet") == table


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"train.parquet": parquet([{"image": held(None, "/gone/a.jpg")}] * 2 + [{"image": held(b"")}])},
            "holds no picture",
        ),
        (
            pictures("a.jpg") | {"metadata.parquet": b"PAR1" + bytes(32) + b"PAR1"},
            "metadata.parquet: cannot be read",
        ),
        (
            {
                f"{name}/train-00000-of-00001.parquet": parquet([{"image": held(JPEG)}])
                for name in ("big", "small")
            },
            "two versions",
        ),
    ],
    ids=["paths", "damaged", "versions"],
)
def test_parquet_that_cannot_be_packed_is_named(files, message, tmp_path):
    with pytest.raises(lp.Error, match=message):
        pack_files(tmp_path, files)


def test_without_pyarrow_or_python_the_message_says_what_to_install(tmp_path, monkeypatch):
    save(tmp_path, {"stub/pyarrow.py": "raise ImportError(name='pyarrow')", "a.parquet": b"PAR1" + bytes(32)})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "stub"), prepend=":")
    with pytest.raises(lp.DataError, match=r"a\.parquet: .*pip install 'lumi-pack\[parquet\]'"):
        lp.pack(tmp_path / "a.parquet", tmp_path / "pack", progress=False)
    monkeypatch.setenv("LUMI_PACK_PYTHON", str(tmp_path / "none"))
    with pytest.raises(lp.DataError, match="LUMI_PACK_PYTHON"):
        lp.pack(tmp_path / "a.parquet", tmp_path / "pack", progress=False)


def test_a_real_file_gives_the_pictures_that_pyarrow_reads(real_data, tmp_path):
    [file] = (real_data / "annotated/parquet").iterdir()
    lp.pack(file.parent, tmp_path, progress=False)
    data = lp.Dataset(tmp_path)
    assert [data.read(i) for i in range(len(data))] == [
        row["bytes"] for row in pq.read_table(file)["image"].to_pylist()
    ]


def test_a_missing_second_picture_is_never_made_up(tmp_path):
    rows = [{"image": held(JPEG), "edited": edited, "text": "a"} for edited in (held(JPEG), None)]
    pack_files(tmp_path, {"train.parquet": parquet(rows)})
    data = lp.Dataset(tmp_path / "pack", label_field="edited")
    assert data[0][1].size == (64, 48)
    for read in lambda: data[1], lambda: list(lp.Loader(data, 2)):
        with pytest.raises(lp.DataError, match=r"0000001\.jpg.* has no edited; leave such samples out"):
            read()


@pytest.mark.parametrize("resize", [24, 100], ids=["shrunk", "small enough"])
def test_unpacked_boxes_are_never_packed_onto_shrunk_pictures(resize, tmp_path, capfd):
    objects = {"bbox": [[4.0, 2, 6, 4]], "category": [0]}
    pack_files(
        tmp_path, {"train.parquet": parquet([{"image": held(JPEG), "objects": objects}])}, resize=resize
    )
    lp.pack(tmp_path / "pack", tmp_path / "copy", progress=False)
    with pytest.raises(lp.UsageError, match="pack its source again"):
        lp.pack(tmp_path / "copy", tmp_path / "other", label_field="objects", progress=False)
    lp.unpack(tmp_path / "copy", tmp_path / "files", progress=False)
    assert ("coordinates" in capfd.readouterr().err) == (resize == 24)
    with pytest.raises(lp.UsageError, match="were shrunk") if resize == 24 else contextlib.nullcontext():
        lp.pack(tmp_path / "files", tmp_path / "again", progress=False)
