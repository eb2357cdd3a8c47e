"""Class folders against ImageFolder, and archives within a source."""

import random
import shutil

import pytest
from PIL import Image
from torchvision.datasets import ImageFolder

import lumi_pack as lp

# Letters on both sides of "/" and ".", where sorting whole paths differs from sorting their parts.
LETTERS = "aB -_1ä."


def draw(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8)).save(root / name, "PNG")
    return root


def packed_samples(source, dest, splits=("train",), **options):
    lp.pack(source, dest, progress=False, **options)
    return [sample for split in splits for sample in lp.Dataset(dest, split).samples]


@pytest.mark.parametrize("seed", range(4))
def test_any_tree_has_the_classes_and_order_of_image_folder(seed, tmp_path):
    rng = random.Random(seed)

    def path():
        parts = ["x" + "".join(rng.choices(LETTERS, k=rng.randrange(2))) for _ in range(rng.randrange(2, 5))]
        return "/".join(parts) + rng.choice([".jpg", ".PNG", ".Jpeg", ".tif", ".txt"])

    root = draw(tmp_path / "source", [path() for _ in range(120)])
    expected = ImageFolder(root, allow_empty=True)
    samples = packed_samples(root, tmp_path / "pack", layout="folders")
    assert [(str(root / name), label) for name, label in samples] == expected.samples
    assert lp.Dataset(tmp_path / "pack").classes == expected.classes


def test_archives_are_opened_where_they_are_the_dataset(tmp_path):
    tree = draw(tmp_path / "tree", ["train/a/1.png", "train/b/1.png", "val/b/1.png"])
    expected = [("train/a/1.png", 0), ("train/b/1.png", 1), ("val/b/1.png", 1)]
    source = tmp_path / "source"
    shutil.make_archive(source / "train", "gztar", tree / "train")
    shutil.make_archive(source / "val", "zip", tree / "val")
    assert packed_samples(source, tmp_path / "all", ["train", "val"]) == expected

    (source / "train.tar.gz").unlink()
    shutil.copytree(tree / "train", source / "train")
    assert packed_samples(source, tmp_path / "part", ["train", "val"]) == expected


def test_a_backup_beside_the_dataset_stays_a_file_also_within_an_archive(tmp_path):
    tree = draw(tmp_path / "photos", ["a/1.png", "b/1.png"])
    shutil.move(shutil.make_archive(tmp_path / "backup", "zip", tree), tree)
    shutil.make_archive(tmp_path / "download/photos", "tar", tree)
    for source, prefix in ((tree, ""), (tmp_path / "download", "photos/")):
        dest, back = tmp_path / f"{source.name}-pack", tmp_path / f"{source.name}-back"
        assert packed_samples(source, dest) == [(f"{prefix}a/1.png", 0), (f"{prefix}b/1.png", 1)]
        lp.unpack(dest, back, progress=False)
        assert (back / prefix / "backup.zip").read_bytes() == (tree / "backup.zip").read_bytes()


def test_a_zipped_folder_of_unlabelled_pictures_gets_no_class(tmp_path):
    draw(tmp_path / "holiday", ["1.png", "2.png"])
    archive = shutil.make_archive(tmp_path / "holiday", "zip", tmp_path, "holiday")
    assert packed_samples(archive, tmp_path / "pack") == [("holiday/1.png", -1), ("holiday/2.png", -1)]
