"""ImageNet in the forms in which it is downloaded."""

import csv
import io
import tarfile
import zipfile

import numpy as np
import pytest
import scipy.io
from PIL import Image

import lumi_pack as lp

TRUTH = "ILSVRC2012_validation_ground_truth.txt"
KAGGLE = "ILSVRC/Data/CLS-LOC"


def jpeg():
    out = io.BytesIO()
    Image.new("L", (8, 8)).save(out, "JPEG", optimize=True)
    return out.getvalue()


def tar(files, mode="w"):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=mode, format=tarfile.USTAR_FORMAT) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return out.getvalue()


def kaggle_tables(meta):
    """The readable name of each wnid in class order, and the wnid of each validation picture."""
    words = dict(line.split(" ", 1) for line in (meta / "LOC_synset_mapping.txt").read_text().splitlines())
    with open(meta / "LOC_val_solution.csv") as file:
        return words, {f"{row['ImageId']}.JPEG": row["PredictionString"][:9] for row in csv.DictReader(file)}


def write_official(meta, folder):
    words, val = kaggle_tables(meta)
    picture = jpeg()
    devkit = {
        f"ILSVRC2012_devkit_t12/data/{name}": (meta / name).read_bytes() for name in ("meta.mat", TRUTH)
    }
    classes = {f"{wnid}.tar": tar({f"{wnid}_1.JPEG": picture}) for wnid in reversed(words)}
    folder.mkdir()
    (folder / "ILSVRC2012_devkit_t12.tar.gz").write_bytes(tar(devkit, "w:gz"))
    (folder / "ILSVRC2012_img_train.tar").write_bytes(tar(classes))
    (folder / "ILSVRC2012_img_val.tar").write_bytes(tar(dict.fromkeys(val, picture)))
    return folder


def write_kaggle(meta, path):
    words, val = kaggle_tables(meta)
    picture = jpeg()
    names = [f"train/{wnid}/{wnid}_1.JPEG" for wnid in words] + [f"val/{name}" for name in val]
    with zipfile.ZipFile(path, "w") as archive:
        for name in ("LOC_synset_mapping.txt", "LOC_val_solution.csv"):
            archive.write(meta / name, name)
        for name in [*names, "test/ILSVRC2012_test_00000001.JPEG"]:
            archive.writestr(f"{KAGGLE}/{name}", picture)
    return path


def labels_by_name(data):
    return {name.rpartition("/")[2]: label for name, label in data.samples}


def packed_labels(source, meta, dest):
    """Packs `source`, checks it against Kaggle's tables, and returns its validation labels."""
    words, val = kaggle_tables(meta)
    assert lp.pack(source, dest, progress=False).problems == []
    train, data = lp.Dataset(dest, "train"), lp.Dataset(dest, "val")
    assert data.classes == list(words)
    assert data.class_names == list(words.values())
    assert train.targets == list(range(len(words)))
    labels = labels_by_name(data)
    assert [(name, data.classes[label]) for name, label in labels.items()] == sorted(
        val.items(), key=lambda pair: pair[::-1]
    )
    return labels


@pytest.fixture
def drawn_meta(tmp_path):
    """The devkit's and Kaggle's files for 5 classes, whose ids are not in the order of their wnids."""
    synsets = [(id, f"n0000000{wnid}", f"crane, kind {wnid}") for id, wnid in enumerate([3, 5, 1, 4, 2], 1)]
    ids = np.random.default_rng(0).integers(1, 6, 30)
    fields = [("ILSVRC2012_ID", object), ("WNID", object), ("words", object)]
    table = np.array([[(float(id), *rest)] for id, *rest in [*synsets, (1001, "n00000009", "bird")]], fields)
    scipy.io.savemat(tmp_path / "meta.mat", {"synsets": table}, do_compression=True)
    (tmp_path / TRUTH).write_text("".join(f"{id}\n" for id in ids))
    (tmp_path / "LOC_synset_mapping.txt").write_text(
        "".join(sorted(f"{wnid} {words}\n" for _, wnid, words in synsets))
    )
    rows = [f"ILSVRC2012_val_{number:08},{synsets[id - 1][1]} 1 2 3 4 \n" for number, id in enumerate(ids, 1)]
    (tmp_path / "LOC_val_solution.csv").write_text("ImageId,PredictionString\n" + "".join(reversed(rows)))
    return tmp_path


def test_the_official_tars_and_kaggles_zip_and_tree_agree(drawn_meta, tmp_path):
    archive = write_kaggle(drawn_meta, tmp_path / "kaggle.zip")
    with zipfile.ZipFile(archive) as opened:
        opened.extractall(tmp_path / "tree")
    sources = [write_official(drawn_meta, tmp_path / "official"), archive, tmp_path / "tree"]
    labels = [packed_labels(source, drawn_meta, tmp_path / f"{source.stem}-pack") for source in sources]
    assert labels[0] == labels[1] == labels[2]
    assert lp.Dataset(tmp_path / "kaggle-pack", "test").targets == [-1]


def test_the_validation_tar_alone_gets_no_invented_class(drawn_meta, tmp_path):
    source = write_official(drawn_meta, tmp_path / "official") / "ILSVRC2012_img_val.tar"
    lp.pack(source, tmp_path / "pack", progress=False)
    data = lp.Dataset(tmp_path / "pack", "val")
    assert (data.classes, data.targets) == ([], [-1] * 30)


@pytest.mark.slow
def test_the_real_devkit_and_csv_file_give_the_same_class_to_all_50000_pictures(real_data, tmp_path):
    meta = real_data / "imagenet-meta"
    by_devkit = packed_labels(write_official(meta, tmp_path / "official"), meta, tmp_path / "a")
    by_csv = packed_labels(write_kaggle(meta, tmp_path / "kaggle.zip"), meta, tmp_path / "b")
    assert len(by_devkit) == 50_000
    assert by_devkit == by_csv
    assert by_devkit["ILSVRC2012_val_00000001.JPEG"] == 65


def test_tiny_imagenet_has_its_published_labels(real_data, tmp_path):
    root = real_data / "tiny-imagenet-200"
    assert lp.pack(root, tmp_path / "pack", progress=False).problems == []
    train, val, test = (lp.Dataset(tmp_path / "pack", split) for split in ("train", "val", "test"))
    published = dict(line.split()[:2] for line in (root / "val/val_annotations.txt").read_text().splitlines())
    assert {name: val.classes[label] for name, label in labels_by_name(val).items()} == {
        path.name: published[path.name] for path in root.glob("val/images/*.JPEG")
    }
    assert [(name, train.classes[label]) for name, label in train.samples] == [
        (str(path.relative_to(root)), path.name[:9]) for path in sorted(root.glob("train/*/images/*.JPEG"))
    ]
    assert train.class_names[train.class_to_idx["n01443537"]] == "goldfish, Carassius auratus"
    assert set(test.targets) == {-1}
