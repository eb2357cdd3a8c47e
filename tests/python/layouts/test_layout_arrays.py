"""Sources that hold arrays and not picture files: IDX and HDF5."""

import gzip
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest

import lumi_pack as lp

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


def idx(array):
    return struct.pack(f">I{array.ndim}I", 0x800 + array.ndim, *array.shape) + array.tobytes()


def assert_holds(data, images, labels, mode):
    assert (data.mode, data.targets) == (mode, labels.tolist())
    assert np.array_equal([np.asarray(data[index][0]) for index in range(len(data))], images)


def test_idx_files_give_their_pixels_and_labels_and_come_back_from_unpack(tmp_path):
    random = np.random.default_rng(0)
    images, labels = random.integers(0, 256, (9, 5, 7), np.uint8), random.integers(0, 4, 9, np.uint8)
    files = {
        "train-images-idx3-ubyte.gz": gzip.compress(idx(images[:6])),
        "train-labels-idx1-ubyte.gz": gzip.compress(idx(labels[:6])),
        "t10k-images-idx3-ubyte": idx(images[6:]),
        "t10k-labels-idx1-ubyte": idx(labels[6:]),
    }
    (tmp_path / "raw").mkdir()
    for name, content in files.items():
        (tmp_path / "raw" / name).write_bytes(content)
    lp.pack(tmp_path / "raw", tmp_path / "pack", progress=False)
    assert_holds(lp.Dataset(tmp_path / "pack", "train"), images[:6], labels[:6], "L")
    assert_holds(lp.Dataset(tmp_path / "pack", "test"), images[6:], labels[6:], "L")
    lp.unpack(tmp_path / "pack", tmp_path / "back", progress=False)
    assert {path.name: path.read_bytes() for path in (tmp_path / "back").iterdir()} == files


def test_the_lumi_ai_guides_hdf5_file_gives_the_bytes_that_it_was_made_from(tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (5, 6, 8, 3), np.uint8)
    labels = np.array([2, 0, 1, 2, 0], np.int32)
    with h5py.File(tmp_path / "train_images.hdf5", "w") as file:
        file["images"] = images.transpose(0, 3, 1, 2).astype(np.float32) / 255
        file["labels"] = labels
    (tmp_path / "names.txt").write_text("ant\nbee\ncow\n")
    lp.pack(tmp_path / "train_images.hdf5", tmp_path / "pack", classes=tmp_path / "names.txt", progress=False)
    data = lp.Dataset(tmp_path / "pack")
    assert data.classes == ["ant", "bee", "cow"]
    assert_holds(data, images, labels, "RGB")


@pytest.mark.slow
@pytest.mark.skipif(not FASHION_MNIST.exists(), reason="Debian's dataset-fashion-mnist is not installed")
def test_fashion_mnist_has_its_published_pixels_and_labels(tmp_path):
    def published(name, header_bytes):
        return np.frombuffer(
            gzip.decompress((FASHION_MNIST / name).read_bytes()), np.uint8, offset=header_bytes
        )

    lp.pack(FASHION_MNIST, tmp_path / "pack", progress=False)
    for split, part, each in (("train", "train", 6000), ("test", "t10k", 1000)):
        data = lp.Dataset(tmp_path / "pack", split)
        images = published(f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
        assert_holds(data, images, published(f"{part}-labels-idx1-ubyte.gz", 8), "L")
        assert np.bincount(data.targets).tolist() == [each] * 10
