"""Archives that users already have, opened without packing."""

import os
import shutil
import subprocess

import h5py
import numpy as np
import pytest
from PIL import Image

import lumi_pack as lp


@pytest.fixture(scope="module")
def pixels():
    return np.random.default_rng(0).integers(0, 256, (12, 16, 16, 3), np.uint8)


@pytest.fixture(scope="module")
def source(pixels, tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    for i, picture in enumerate(pixels):
        path = folder / "Data/CLS-LOC/train" / f"n0144076{i // 4}" / f"{i:02}.bmp"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(path)
    return folder


@pytest.fixture(params=["zip", "tar", "gzip", "zstd", "hdf5"])
def archive(request, pixels, source, tmp_path, need_tool):
    path = tmp_path / "theirs/data"
    path.parent.mkdir()
    if request.param in ("zip", "tar"):
        return path.with_name(os.path.basename(shutil.make_archive(str(path), request.param, source)))
    if request.param == "hdf5":
        with h5py.File(path, "w") as file:
            file["images"] = (pixels.transpose(0, 3, 1, 2) / 255).astype(np.float32)
            file["labels"] = np.arange(12, dtype=np.int32) // 4
    else:
        subprocess.run([need_tool("mksquashfs"), source, path, "-quiet", "-comp", request.param], check=True)
    return path


def assert_streams(archive, pixels):
    data = lp.Dataset(archive)
    assert list(data.targets) == [i // 4 for i in range(12)]
    assert np.array_equal(data[5][0], pixels[5])
    ids = []
    for batch in lp.Loader(data, batch_size=5, seed=0, output="numpy", channels_last=True):
        assert np.array_equal(batch.images, pixels[batch.ids])
        assert np.array_equal(batch.labels, batch.ids // 4)
        ids += list(batch.ids)
    assert sorted(ids) == list(range(12)) != ids
    return ids


def test_an_archive_streams_in_place_and_the_same_with_an_index(archive, pixels):
    ids = assert_streams(archive, pixels)
    assert list(archive.parent.iterdir()) == [archive]
    subprocess.run(["lumi-pack", "index", archive], check=True)
    assert archive.with_name(archive.name + ".lumi-index").exists()
    assert assert_streams(archive, pixels) == ids


def test_an_index_keeps_its_class_order_until_the_archive_changes(source, tmp_path):
    archive = shutil.make_archive(str(tmp_path / "data"), "zip", source)
    (tmp_path / "classes").write_text("n01440762\nn01440761\nn01440760\n")
    subprocess.run(["lumi-pack", "index", archive, "--classes", tmp_path / "classes"], check=True)
    assert lp.Dataset(archive).targets[0] == 2
    shutil.make_archive(str(tmp_path / "data"), "zip", source, "Data/CLS-LOC/train/n01440760")
    with pytest.raises(lp.DataError, match="stale"):
        lp.Dataset(archive)


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to mount read-only")
def test_a_read_only_folder_is_read_and_its_index_goes_to_the_cache(source, pixels, tmp_path, monkeypatch):
    folder = tmp_path / "theirs"
    archive = shutil.make_archive(str(folder / "data"), "zip", source)
    lp.pack(source, folder / "pack")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    subprocess.run(["mount", "--bind", "-o", "ro", folder, folder], check=True)
    try:
        subprocess.run(["lumi-pack", "index", archive], check=True)
        assert len(list((tmp_path / "cache/lumi-pack").iterdir())) == 1
        assert_streams(archive, pixels)
        assert_streams(folder / "pack", pixels)
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_stale_index_is_noticed_and_passed_over(source, tmp_path):
    archive = shutil.make_archive(str(tmp_path / "data"), "zip", source, "Data/CLS-LOC/train/n01440760")
    subprocess.run(["lumi-pack", "index", archive], check=True)
    shutil.make_archive(str(tmp_path / "data"), "zip", source)
    assert len(lp.Dataset(archive)) == 12
    output = subprocess.run(["lumi-pack", "bench", archive], capture_output=True, text=True, check=True)
    assert "data.zip.lumi-index: is stale" in output.stderr
