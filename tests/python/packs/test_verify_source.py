"""`verify --source` passes only if the source can be deleted."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from drawn import draw_yolo
from PIL import Image

import lumi_pack as lp


def verify(*words):
    return subprocess.run(["lumi-pack", "verify", *words], capture_output=True, text=True)


@pytest.fixture
def source(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "source")


def test_an_unchanged_source_passes_and_its_hidden_files_are_listed(source, packed):
    (source / "train/.notes").write_text("mine")
    (source / ".git").mkdir()
    result = verify(packed, "--source", source)
    assert result.returncode == 0
    assert [line.split(":")[0] for line in result.stdout.splitlines()[:-1]] == [".git", "train/.notes"]
    assert lp.verify(packed, source, progress=False) == lp.Report(
        74, sum(path.stat().st_size for path in source.glob("*/*/*")), [], [".git", "train/.notes"]
    )


def test_all_that_unpacking_would_not_give_back_is_named(source, packed):
    changed = source / "train/ant/0.jpg"
    before, content = changed.stat(), bytearray(changed.read_bytes())
    content[700] ^= 1
    changed.write_bytes(content)
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    (source / "added.txt").write_text("new")
    (source / "empty").mkdir()
    (source / "link").symlink_to("nowhere")
    (source / "train/Bee/1.jpg").unlink()  # The pack may have more.
    problems = lp.verify(packed, source, progress=False).problems
    assert [problem.file for problem in problems] == ["added.txt", "empty", "link", "train/ant/0.jpg"]
    assert verify(packed, "--source", source).returncode == 1


@pytest.mark.parametrize("options", [{"resize": 20}, {"encode": "raw"}, {"resize": 20, "encode": "seekable"}])
def test_pictures_that_were_encoded_anew_do_not_pass(folder, tmp_path, options):
    lp.pack(folder / "val", tmp_path / "pack", progress=False, **options)
    assert len(lp.verify(tmp_path / "pack", folder / "val", progress=False).problems) == 13


def test_seekable_pictures_pass_by_their_pixels_and_metadata(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (70, 90, 4), np.uint8)
    pixels[20, 30] = 0
    folder = tmp_path / "source/class"
    folder.mkdir(parents=True)

    def draw(pixels, note):
        exif = Image.Exif()
        exif[271] = note
        colour = Image.fromarray(pixels[..., :3])
        colour.save(folder / "noted.png", exif=exif)
        colour.save(folder / "noted.jpg", progressive=True, exif=exif)
        Image.fromarray(pixels).save(folder / "alpha.png")
        Image.fromarray(pixels[..., 3].astype(np.uint16)).save(folder / "deep.png")
        colour.save(folder / "lzw.tif", compression="tiff_lzw")
        colour.save(folder / "plain.bmp")

    def differing():
        problems = lp.verify(tmp_path / "pack", tmp_path / "source", progress=False).problems
        return [problem.file.removeprefix("class/") for problem in problems]

    draw(pixels, "one")
    lp.pack(tmp_path / "source", tmp_path / "pack", layout="folders", encode="seekable", progress=False)
    assert differing() == []
    assert (
        "6 pictures with the same pixels" in verify(tmp_path / "pack", "--source", tmp_path / "source").stderr
    )
    draw(pixels, "two")
    assert differing() == ["noted.jpg", "noted.png"]
    pixels[20, 30, 3] = 1  # No batch would show this.
    draw(pixels, "one")
    assert differing() == ["alpha.png", "deep.png"]
    pixels[20, 30, :3] = 255
    draw(pixels, "one")
    assert len(differing()) == 6


def test_archives_and_yaml_files_are_compared_by_what_they_hold(source, packed, tmp_path):
    assert not lp.verify(
        packed, shutil.make_archive(tmp_path / "all", "gztar", source), progress=False
    ).problems
    for split in ("train", "val"):
        shutil.make_archive(tmp_path / "parts" / split, "tar", source / split)
    assert not lp.verify(packed, tmp_path / "parts", progress=False).problems
    draw_yolo(tmp_path / "yolo", "boxes")
    lp.pack(tmp_path / "yolo/data.yaml", tmp_path / "boxes.zip", progress=False)
    assert not lp.verify(tmp_path / "boxes.zip", tmp_path / "yolo/data.yaml", progress=False).problems


def test_a_source_that_proves_nothing_is_refused(packed, tmp_path):
    assert [verify(packed, "--source", name).returncode for name in (packed, "", tmp_path / "no")] == [
        2,
        2,
        1,
    ]
