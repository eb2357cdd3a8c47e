import os
import pickle
import shutil
import tracemalloc

import numpy as np
import pytest
import torch
import torchvision.transforms as v1
from drawn import draw_class_folders, run_python
from PIL import Image
from torch.utils.data import DataLoader, DistributedSampler
from torchvision.datasets import ImageFolder

import lumi_pack as lp
from lumi_pack import transforms as T


def assert_same_as_image_folder(data, root, pictures=slice(None)):
    expected = ImageFolder(root / data.split)
    assert data.classes == expected.classes
    assert data.class_to_idx == expected.class_to_idx
    assert data.targets == expected.targets
    assert data.samples == [(os.path.relpath(path, root), label) for path, label in expected.samples]
    for index in range(len(expected))[pictures]:
        assert data[index][1] == expected[index][1]
        assert data[index][0].mode == "RGB"
        assert np.array_equal(data[index][0], expected[index][0]), data.name(index)


@pytest.mark.parametrize("split", ["train", "val"])
def test_classes_order_labels_and_pixels_are_those_of_image_folder(folder, packed, split):
    assert_same_as_image_folder(lp.Dataset(packed, split), folder)


@pytest.mark.slow
def test_real_photos_are_those_of_image_folder(real_data, tmp_path):
    lp.pack(real_data / "clothing", tmp_path / "pack", progress=False)
    assert_same_as_image_folder(lp.Dataset(tmp_path / "pack"), real_data / "clothing", slice(0, None, 20))


def test_indexing_is_that_of_a_list(folder, packed):
    data = lp.Dataset(packed, "val")
    assert data.name(-1) == data.name(np.int64(12)) == data.name(torch.tensor(12))
    assert data.read(3) == (folder / data.name(3)).read_bytes()
    assert data.samples[-2:] == [(data.name(index), 2) for index in (11, 12)]
    assert len(list(data)) == 13
    with pytest.raises(IndexError, match="13 samples"):
        data[13]


def test_opening_makes_no_object_for_each_sample(tmp_path):
    draw_class_folders(tmp_path / "one", 1)
    for number in range(1, 3000):
        os.link(tmp_path / "one/ant/0.jpg", tmp_path / f"one/ant/{number}.jpg")
    lp.pack(tmp_path / "one", tmp_path / "pack", check=False, progress=False)
    tracemalloc.start()
    data = lp.Dataset(tmp_path / "pack")
    samples = data.samples
    used = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert used < 4 * len(samples)


def test_torchvision_transforms_are_called_as_image_folder_calls_them(folder, packed):
    transform = v1.Compose([v1.RandomResizedCrop(16), v1.ToTensor()])
    results = []
    for data in (ImageFolder(folder / "train", transform, str), lp.Dataset(packed, "train", transform, str)):
        torch.manual_seed(0)
        results.append(data[30])
    assert torch.equal(results[0][0], results[1][0])
    assert results[0][1] == results[1][1] == "1"


def test_native_steps_follow_the_seed_of_torch(packed):
    data = lp.Dataset(packed, transform=[T.RandomResizedCrop(16), T.ToTensor()])
    torch.manual_seed(0)
    first, second = data[0][0], data[0][0]
    torch.manual_seed(0)
    assert torch.equal(data[0][0], first)
    assert not torch.equal(first, second)
    assert first.shape == (3, 16, 16)
    assert first.is_contiguous()
    data.transform = T.CenterCrop((8, 9))
    assert data[0][0].size == (9, 8)


def test_mode_and_label_offset(folder, packed):
    data = lp.Dataset(packed, mode="L", label_offset=1)
    assert np.array_equal(data[0][0], Image.open(folder / data.name(0)).convert("L"))
    assert data[0][1] == data.targets[0] == data.class_to_idx["Bee"] == 1


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
@pytest.mark.slow
def test_data_loader_workers_read_it_after_the_parent_did(packed, method):
    with lp.Dataset(packed, transform=[T.Resize((8, 8)), T.ToTensor()]) as data:
        part, _ = torch.utils.data.random_split(data, [0.5, 0.5])
        sampler = DistributedSampler(part, num_replicas=2, rank=1)
        expected = [part[index] for index in sampler]
        [(images, labels)] = DataLoader(
            part, 64, sampler=sampler, num_workers=1, multiprocessing_context=method
        )
    assert torch.equal(images, torch.stack([image for image, _ in expected]))
    assert labels.tolist() == [label for _, label in expected]


def test_it_takes_root_and_adds_up_as_image_folder_does(packed):
    val = lp.Dataset(root=packed, split="val")
    both = lp.Dataset(root=packed) + val
    assert len(both) == 61 + 13
    assert both[61 + 5] == val[5]


def test_a_pickle_holds_no_index_and_notices_a_replaced_pack(folder, packed, tmp_path, monkeypatch):
    shutil.copytree(packed, tmp_path / "pack")
    monkeypatch.chdir(tmp_path)
    saved = pickle.dumps(lp.Dataset("pack"))
    monkeypatch.chdir(folder)
    assert len(saved) < 1000
    assert len(pickle.loads(saved)) == 61
    lp.pack(folder / "val", tmp_path / "pack", overwrite=True, progress=False)
    with pytest.raises(lp.DataError, match="was replaced"):
        pickle.loads(saved)


def test_names_that_are_not_utf8_lead_back_to_their_files(tmp_path):
    source = tmp_path / os.fsdecode(b"sourc\xe9")
    draw_class_folders(source, 2, classes=(os.fsdecode(b"caf\xe9"), "säde"))
    lp.pack(source, source.with_suffix(".pack"), progress=False)
    data = lp.Dataset(source.with_suffix(".pack"))
    assert data.classes == sorted(os.listdir(source))
    assert [data.read(index) for index in (0, 1)] == [
        (source / name).read_bytes() for name, _ in data.samples
    ]


def test_random_split_deals_every_index_once_whatever_the_global_seed(packed):
    data = lp.Dataset(packed)
    parts = lp.random_split(data, [0.5, 0, 0.3, 0.2], seed=3)
    assert [len(part) for part in parts] == [31, 0, 18, 12]
    assert sorted(index for part in parts for index in part.indices) == list(range(61))
    assert lp.random_split(data, [31, 0, 18, 12], seed=3)[2].indices == parts[2].indices
    assert lp.random_split(data, [31, 0, 18, 12], seed=4)[2].indices != parts[2].indices
    assert parts[0][5] == data[parts[0].indices[5]]
    with pytest.raises(ValueError, match="add up to 61"):
        lp.random_split(data, [50, 10])


def test_errors_are_also_the_builtin_kinds_and_can_be_pickled(packed, tmp_path):
    with pytest.raises(OSError, match="nowhere"):
        lp.Dataset(tmp_path / "nowhere")
    with pytest.raises(ValueError, match="val") as raised:
        lp.Dataset(packed, split="vall")
    assert type(pickle.loads(pickle.dumps(raised.value))) is lp.UsageError


def test_pack_info_verify_and_unpack(folder, tmp_path, capfd):
    result = lp.pack(folder, tmp_path / "pack", format="hdf5", shard_size=64 << 10)
    assert "train" in capfd.readouterr().err
    assert result.problems == []
    assert result.info == lp.info(tmp_path / "pack")
    assert result.info["format"] == "hdf5"
    assert lp.verify(tmp_path / "pack").files == lp.unpack(tmp_path / "pack", tmp_path / "back").files == 74
    assert (tmp_path / "back/val/ant/0.jpg").read_bytes() == (folder / "val/ant/0.jpg").read_bytes()
    (tmp_path / "pack/train-00001.h5").unlink()
    assert any("train-00001.h5" in "".join(problem) for problem in lp.verify(tmp_path / "pack").problems)
    assert "warning" in capfd.readouterr().err


def test_tasks_pack_one_dataset_together(folder, packed, tmp_path, monkeypatch):
    options = {"shard_size": "64K", "progress": False}
    assert lp.pack(folder, tmp_path / "pack", task=(0, 2), **options).info is None
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert lp.pack(folder, tmp_path / "pack", distributed=True, **options).info == lp.info(packed)


def test_everything_works_without_torch_and_importing_loads_none(packed):
    script = """
        import sys
        import lumi_pack as lp
        from lumi_pack import transforms as T
        assert "torch" not in sys.modules
        sys.modules["torch"] = None  # From here on it is as if not installed.

        steps = [T.RandomResizedCrop(8), lambda image: image.rotate(90), T.ToTensor(), T.Normalize(0.5, 0.5)]
        for transform in (steps, steps[:1] + steps[2:]):
            assert lp.Dataset(sys.argv[1], transform=transform)[0][0].shape == (3, 8, 8)
            loader = lp.Loader(sys.argv[1], 5, transform=transform, output="numpy", channels_last=True)
            images, labels = next(iter(loader))
            print(type(images).__name__, images.shape, images.dtype, labels.dtype)
    """
    assert run_python(script, packed).stdout.splitlines() == ["ndarray (5, 8, 8, 3) float32 int64"] * 2
