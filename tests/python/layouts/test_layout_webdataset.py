import json

import pytest
import webdataset
from sources import JPEG

import lumi_pack as lp


def write_shards(folder, ending, keys):
    folder.mkdir()
    for split, number in [("train", 0), ("train", 1), ("val", 0)]:
        with (
            (folder / f"set-{split}-{number:04}.{ending}").open("wb") as file,
            webdataset.TarWriter(file, compress=ending != "tar") as writer,
        ):
            for i in range(3):
                values = {"cls": 5 * number + i, "txt": f"yö {split} {number} {i}", "json": {"n": [i]}}
                writer.write({"__key__": f"{i:05}", "jpg": JPEG} | {key: values[key] for key in keys})


def read_by_webdataset(paths):
    return list(webdataset.WebDataset(sorted(map(str, paths)), shardshuffle=False))


@pytest.mark.parametrize("ending", ["tar", "tar.gz"])
def test_classes_and_fields_are_those_that_webdataset_reads(ending, tmp_path):
    write_shards(tmp_path / "source", ending, ["cls", "txt", "json"])
    lp.pack(tmp_path / "source", tmp_path / "pack", progress=False)
    for split in ("train", "val"):
        data, truth = (
            lp.Dataset(tmp_path / "pack", split),
            read_by_webdataset(tmp_path.glob(f"source/*-{split}-*")),
        )
        assert data.targets == [int(sample["cls"]) for sample in truth]
        assert data.column("txt") == [sample["txt"].decode() for sample in truth]
        assert data.column("json") == [json.loads(sample["json"]) for sample in truth]
        assert [data.read(i) for i in range(len(data))] == [sample["jpg"] for sample in truth]


def test_without_classes_the_caption_is_the_label_also_in_place(tmp_path):
    write_shards(tmp_path / "source", "tar", ["txt"])
    [(_, labels)] = lp.Loader(tmp_path / "source/set-val-0000.tar", 3)
    assert labels == ["yö val 0 0", "yö val 0 1", "yö val 0 2"]


def test_of_several_pictures_the_photo_is_the_sample_or_else_it_is_a_question(tmp_path):
    def pack(*endings):
        with (
            (tmp_path / "train-0000.tar").open("wb") as file,
            webdataset.TarWriter(file, encoder=False) as writer,
        ):
            writer.write({"__key__": "1", "cls": b"0"} | dict.fromkeys(endings, JPEG))
        lp.pack(tmp_path / "train-0000.tar", tmp_path / "pack", progress=False)

    with pytest.raises(lp.UsageError, match=r"--match '\*\*/\{id\}\.right\.jpg'"):
        pack("left.jpg", "right.jpg")
    pack("depth.png", "rgb.jpg")
    data = lp.Dataset(tmp_path / "pack")
    assert (data.name(0), data.fields) == ("1.rgb.jpg", {"depth.png": "picture"})


def test_a_real_shard_gives_what_webdataset_reads(real_data, tmp_path):
    source = real_data / "annotated/webdataset-cc12m"
    lp.pack(source, tmp_path, progress=False)
    truth = sorted(read_by_webdataset(source.glob("*.tar")), key=lambda sample: sample["__key__"])
    assert list(lp.Dataset(tmp_path).targets) == [sample["txt"].decode() for sample in truth]
