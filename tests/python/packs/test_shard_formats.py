"""Shards are ordinary files: each format's own tools give back the source's names and bytes."""

import hashlib
import os
import re
import shutil
import subprocess
import time
import zipfile

import h5py
import numpy as np
import pytest
from PIL import Image
from places import ROOT

ENDINGS = {"zip": ".zip", "hdf5": ".h5", "squashfs": ".sqfs"}
PIECE = 1 << 24


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "LC_ALL": "C.UTF-8"})
    assert done.returncode == 0, done.stdout + done.stderr


def digest(pieces):
    total = hashlib.sha1()
    for piece in pieces:
        total.update(piece)
    return total.hexdigest()


def digest_file(file):
    return digest(iter(lambda: file.read(1 << 16), b""))


def folder_digests(folder):
    # pathlib would take longer than the reading.
    digests = {}
    for parent, _, names in os.walk(folder):
        for path in (f"{parent}/{name}" for name in names):
            with open(path, "rb", buffering=0) as file:
                digests[path.removeprefix(f"{folder}/")] = digest_file(file)
    return digests


def by_zipfile(shard, work, need_tool):
    with zipfile.ZipFile(shard) as archive:
        return {name: digest_file(archive.open(name)) for name in archive.namelist()}


def by_unzip(shard, work, need_tool):
    run(need_tool("unzip"), "-tq", shard)
    run(need_tool("unzip"), "-q", shard, "-d", work)
    return folder_digests(work)


def by_h5py(shard, work, need_tool):
    with h5py.File(shard) as file:
        data = file["data"]
        return {
            name: digest(data[at : min(at + PIECE, start + size)] for at in range(start, start + size, PIECE))
            for name, start, size in zip(
                file["names"].asstr()[:], file["offsets"][:], file["sizes"][:], strict=True
            )
        }


def by_unsquashfs(shard, work, need_tool):
    run(need_tool("unsquashfs"), "-f", "-d", work, shard)
    return folder_digests(work)


def by_squashfuse(shard, work, need_tool):
    if not os.access("/dev/fuse", os.W_OK):
        pytest.skip("FUSE is not available")
    with subprocess.Popen([need_tool("squashfuse"), "-f", shard, work]) as server:
        try:
            while not work.is_mount():
                assert server.poll() is None
                time.sleep(0.01)
            return folder_digests(work)
        finally:
            server.terminate()


def by_kernel(shard, work, need_tool):
    if os.geteuid() != 0:
        pytest.skip("a loop mount needs root")
    run(need_tool("mount"), "-o", "loop,ro", shard, work)
    try:
        return folder_digests(work)
    finally:
        run(need_tool("umount"), work)


READERS = {"zip": [by_zipfile, by_unzip], "hdf5": [by_h5py], "squashfs": [by_unsquashfs]}
MOUNTS = [by_squashfuse, by_kernel]


@pytest.fixture
def check(tmp_path, need_tool):
    """Asserts that each reader finds exactly the source's files in the shards."""

    def check_shards(source, shards, readers):
        expected = folder_digests(source)
        for reader in readers:
            found = []
            for shard in shards:
                (work := tmp_path / "work").mkdir()
                found += reader(shard, work, need_tool).items()
                shutil.rmtree(work)
            visible = [(name, value) for name, value in found if not name.startswith(".lumi-pack/")]
            assert sorted(visible) == sorted(expected.items()), reader.__name__

    yield check_shards
    # pytest would keep gigabytes of the slow tests' files.
    shutil.rmtree(tmp_path)


def pack(source, dest, shard_format, *flags):
    run("lumi-pack", "pack", source, dest, "--format", shard_format, *flags)
    return sorted(dest.glob("*" + ENDINGS[shard_format])) if dest.is_dir() else [dest]


def draw(root):
    """JPEGs that are large enough for seek tables, PNGs, and files that are no samples."""
    random = np.random.default_rng(0)
    for folder in ["train/cat", "train/cat-ish", "train/élan vital", "val/cat"]:
        (root / folder).mkdir(parents=True)
        for name in ["1.jpg", "2 copy.JPEG", "猫.png"]:
            Image.fromarray(random.integers(0, 256, (200, 300, 3), np.uint8)).save(root / folder / name)
    (root / "README.txt").write_text("Drawn at random.\n")
    (root / "train/cat/empty.txt").touch()
    return root


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    return draw(tmp_path_factory.mktemp("drawn"))


@pytest.mark.parametrize("shard_format", ENDINGS)
def test_ordinary_tools_read_shards_and_single_files(drawn, tmp_path, check, shard_format):
    shards = pack(drawn, tmp_path / "packed", shard_format, "--shard-size", "400K")
    assert len(shards) > 2
    check(drawn, shards, READERS[shard_format])
    check(drawn, pack(drawn, tmp_path / f"one{ENDINGS[shard_format]}", shard_format), READERS[shard_format])


@pytest.mark.parametrize("shard_format", ENDINGS)
@pytest.mark.slow
def test_real_photos_come_back_from_ordinary_tools_and_unpack(real_data, tmp_path, check, shard_format):
    source = real_data / "clothing"
    check(source, pack(source, tmp_path / "packed", shard_format), READERS[shard_format])
    run("lumi-pack", "unpack", tmp_path / "packed", tmp_path / "unpacked")
    assert folder_digests(tmp_path / "unpacked") == folder_digests(source)


@pytest.mark.parametrize("encode", ["keep", "raw"])
def test_the_documented_h5py_example_gives_a_picture_and_its_label(drawn, tmp_path, monkeypatch, encode):
    shards = pack(drawn, tmp_path / "packed", "hdf5", "--encode", encode)
    with h5py.File(shards[0]) as file:
        assert ("images" in file) == (encode == "raw")
    page = (ROOT / "docs/reference/containers.md").read_text()
    monkeypatch.chdir(tmp_path)
    found = {}
    exec(re.search("```python\n(.*?)```", page, re.DOTALL)[1], found)
    assert np.array_equal(found["image"], Image.open(drawn / found["name"].removesuffix(".raw")))
    assert found["label"] == ["cat", "cat-ish", "élan vital"].index(found["name"].split("/")[1])


@pytest.mark.parametrize(
    ("dtype", "storage"),
    [("float32", {}), ("float32", {"compression": "gzip"}), ("float16", {"chunks": True})],
)
def test_an_array_that_h5py_wrote_packs_to_the_same_pixels(tmp_path, dtype, storage):
    pixels = np.random.default_rng(1).integers(0, 256, (20, 16, 24, 3), np.uint8)
    with h5py.File(tmp_path / "guide.h5", "w") as file:
        file.create_dataset("images", data=(pixels.transpose(0, 3, 1, 2) / 255).astype(dtype), **storage)
        file["labels"] = np.arange(20, dtype=np.int32)
    (shard,) = pack(tmp_path / "guide.h5", tmp_path / "packed", "hdf5", "--encode", "raw")
    with h5py.File(shard) as file:
        assert np.array_equal(file["images"][:][np.argsort(file["labels"][:20])], pixels)


def all_readers(shard_format):
    return READERS[shard_format] + (MOUNTS if shard_format == "squashfs" else [])


@pytest.mark.slow
def test_squashfuse_and_the_kernel_mount_real_photos(real_data, tmp_path, check):
    check(real_data / "clothing", pack(real_data / "clothing", tmp_path / "packed", "squashfs"), MOUNTS)


def draw_with_huge_file(root):
    with (draw(root) / "huge.bin").open("wb") as file:
        for offset in range(0, 4400 << 20, 100 << 20):
            file.seek(offset)
            file.write(str(offset).encode())
    (root / "last.txt").write_text("After the huge file.\n")
    return root


@pytest.mark.slow
@pytest.mark.parametrize("shard_format", ENDINGS)
def test_a_shard_and_a_file_can_pass_4_gib(tmp_path, check, shard_format):
    source = draw_with_huge_file(tmp_path / "source")
    shards = pack(source, tmp_path / f"one{ENDINGS[shard_format]}", shard_format)
    assert shards[0].stat().st_size > 1 << 32
    check(source, shards, all_readers(shard_format))


@pytest.mark.slow
def test_a_source_zip_can_pass_4_gib(tmp_path, check):
    source = draw_with_huge_file(tmp_path / "source")
    with zipfile.ZipFile(tmp_path / "source.zip", "w") as archive:
        for path in sorted(source.rglob("*")):
            archive.write(path, path.relative_to(source))
    check(source, pack(tmp_path / "source.zip", tmp_path / "one.h5", "hdf5"), [by_h5py])


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    root = tmp_path_factory.mktemp("crowded")
    (root / "class").mkdir()
    for i in range(100_000):
        (root / f"class/picture_{i}.pgm").write_bytes(b"P5 2 2 255\n" + i.to_bytes(4, "big"))
    yield root
    shutil.rmtree(root)


@pytest.mark.slow
@pytest.mark.parametrize("shard_format", ENDINGS)
def test_a_folder_can_hold_100_000_files(crowded, tmp_path, check, shard_format):
    shards = pack(crowded, tmp_path / f"one{ENDINGS[shard_format]}", shard_format)
    check(crowded, shards, all_readers(shard_format))
