import copy
import os
import pickle
import shutil

import numpy as np
import pytest
import torch
from drawn import contents, ids_of
from torch.utils._pytree import tree_map

import lumi_pack as lp
from lumi_pack import transforms as T

AUGMENT = [T.RandomResizedCrop(16), T.RandomHorizontalFlip()]
FIXED = T.Resize((12, 10))
# One transform for each way that a batch can take.
both_ways = pytest.mark.parametrize("rest", [[], [lambda image: image]], ids=["native", "python"])


def test_a_batch_holds_the_pictures_and_labels_of_its_ids(packed):
    data = lp.Dataset(packed, transform=FIXED)
    loader = lp.Loader(data, batch_size=8)
    batches = list(loader)
    assert len(batches) == len(loader) == 8
    assert sorted(ids_of(batches)) == list(range(61)) != ids_of(batches)
    for batch in batches:
        images, labels = batch
        assert (images.dtype, labels.dtype, images.is_contiguous()) == (torch.uint8, torch.int64, True)
        assert labels.tolist() == [data.targets[id] for id in batch.ids]
        assert np.array_equal(images.permute(0, 2, 3, 1), [np.asarray(data[id][0]) for id in batch.ids])


def test_a_seed_gives_the_same_bytes_at_any_thread_count_and_from_every_format(folder, packed, tmp_path):
    expected = contents(lp.Loader(packed, 8, transform=AUGMENT, threads=1, seed=0))
    for format, threads in [("zip", 5), ("hdf5", 2), ("squashfs", 3)]:
        lp.pack(folder, tmp_path / format, format=format, shard_size="64K", progress=False)
        assert (
            contents(lp.Loader(tmp_path / format, 8, transform=AUGMENT, threads=threads, seed=0)) == expected
        )
    assert contents(lp.Loader(packed, 8, transform=AUGMENT, seed=1)) != expected


@both_ways
def test_a_list_of_batches_stays_intact_and_holds_no_descriptor(packed, rest):
    loader = lp.Loader(packed, 2, transform=AUGMENT + rest, prefetch_batches=1)
    one_at_a_time = contents(loader)
    descriptors = len(os.listdir("/proc/self/fd"))
    loader.set_epoch(0)
    kept = list(loader)
    assert len(os.listdir("/proc/self/fd")) <= descriptors
    list(loader)
    del loader
    assert contents(kept) == one_at_a_time


@both_ways
def test_a_damaged_sample_is_named_after_the_batches_before_it(packed, tmp_path, rest):
    shutil.copytree(packed, tmp_path / "pack")
    data = lp.Dataset(tmp_path / "pack")
    victim = data.read(20)
    for shard in (tmp_path / "pack").glob("train-*.zip"):
        shard.write_bytes(shard.read_bytes().replace(victim, victim[:-9] + bytes(9)))
    batches = iter(lp.Loader(data, 8, transform=AUGMENT + rest, shuffle=False))
    assert ids_of([next(batches), next(batches)]) == list(range(16))
    for _ in range(2):
        with pytest.raises(lp.DataError, match=data.name(20)):
            next(batches)
    tolerant = lp.Loader(data, 8, transform=AUGMENT + rest, max_bad_samples=1)
    assert len(ids_of(tolerant)) == 61
    assert tolerant.stats()["bad_samples"] == 1


def test_nested_subsets_of_both_kinds_may_repeat_indices(packed):
    data = lp.Dataset(packed, target_transform=lambda label: torch.eye(3)[label])
    subset = lp.Subset(torch.utils.data.Subset(data, torch.arange(60, 0, -2)), [0, 1, 1, -1])
    loader = lp.Loader(subset, 8, transform=FIXED, shuffle=False)
    [batch] = loader
    assert loader.dataset is subset
    assert batch.ids.tolist() == [60, 58, 58, 2]
    assert batch.labels.tolist() == [[0, 0, 1]] * 3 + [[1, 0, 0]]


@both_ways
def test_layouts_and_outputs_hold_the_same_values(packed, rest):
    def first(**options):
        return next(
            iter(lp.Loader(packed, 4, split="val", transform=[FIXED, *rest, T.ToTensor()], **options))
        )

    plain = first().images
    last = first(channels_last=True).images
    assert plain.is_contiguous()
    assert last.is_contiguous(memory_format=torch.channels_last)
    assert torch.equal(last, plain)
    assert np.array_equal(first(output="numpy").images, plain)
    assert np.array_equal(first(output="numpy", channels_last=True).images, plain.permute(0, 2, 3, 1))


@both_ways
def test_pictures_of_many_sizes_need_ragged(packed, rest):
    data = lp.Dataset(packed, "val")
    with pytest.raises(lp.Error, match=r"val/Bee/.*one (type and )?size"):
        list(lp.Loader(data, 13, transform=rest))
    [batch] = lp.Loader(data, 13, transform=rest, ragged=True, threads=2)
    for image, (expected, _) in zip(batch.images, data, strict=True):
        assert np.array_equal(image.permute(1, 2, 0), expected)


def test_short_ranks_are_padded_unless_told_not_to(packed):
    def last_batches(**options):
        loaders = [
            lp.Loader(packed, 8, transform=FIXED, rank=rank, world_size=2, **options) for rank in (0, 1)
        ]
        return sorted((len(batch.ids), batch.padding) for *_, batch in loaders)

    assert last_batches() == [(7, 0), (7, 1)]
    assert last_batches(pad=False) == [(6, 0), (7, 0)]
    assert last_batches(drop_last=True) == [(8, 0), (8, 0)]


def test_a_batch_survives_pickling_and_collection_walkers(packed):
    batch = next(iter(lp.Loader(packed, 4, transform=FIXED)))
    assert isinstance(batch, tuple)
    assert (
        contents([pickle.loads(pickle.dumps(batch)), copy.copy(batch), batch.to("cpu")])
        == contents([batch]) * 3
    )
    assert torch.equal(torch.utils.data.default_convert(batch).images, batch.images)
    rebuilt = tree_map(torch.Tensor.float, batch)
    assert rebuilt.labels.dtype == torch.float32
    with pytest.raises(AttributeError, match=r"batch\.to"):
        _ = rebuilt.padding


def test_a_batch_keeps_its_ids_where_ddp_and_lightning_rebuild_it(packed):
    from lightning.pytorch.plugins import HalfPrecision
    from torch.distributed.utils import _to_kwargs

    data = lp.Dataset(packed, transform=[FIXED, T.ToTensor()], target_transform=float)
    batches = list(lp.Loader(data, 16, rank=1, world_size=2))
    moved = _to_kwargs((batches,), {}, torch.device("meta"), False)[0][0][0]
    halved = HalfPrecision("16-true").convert_input(batches)
    assert (moved[0].labels.is_meta, halved[0].labels.dtype) == (True, torch.float16)
    for rebuilt in (moved, halved):
        assert [(each.names, each.padding) for each in rebuilt] == [
            (batches[0].names, 0),
            (batches[1].names, 1),
        ]
        assert ids_of(rebuilt) == ids_of(batches)


@both_ways
def test_stats_count_what_was_handed_out(packed, rest):
    loader = lp.Loader(packed, 8, transform=AUGMENT + rest)
    assert loader.stats()["images_per_second"] == 0
    next(iter(loader))
    list(loader)
    stats = loader.stats()
    assert stats["images"] == 8 + 61
    assert stats["bytes_read"] >= sum(len(loader.dataset.read(id)) for id in range(61))
    assert (stats["transform_seconds"] > 0) == bool(rest)
    assert stats["images_per_second"] == pytest.approx(69 / stats["seconds"])


class Noisy(lp.Dataset):
    def __getitem__(self, index):
        return super().__getitem__(index)[0], 0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: lp.Loader(path, 0), "batch_size"),
        (lambda path: lp.Loader(path, 2.5), "batch_size"),
        (lambda path: lp.Loader(path, shuffle="yes"), "'stored'"),
        (lambda path: lp.Loader(path, rank=1), "both rank and world_size"),
        (lambda path: lp.Loader(path, rank=2, world_size=2), "rank"),
        (lambda path: lp.Loader(path, output="numpy", device="cpu"), "output"),
        (lambda path: lp.Loader(path, transform=[T.ToTensor]), r"ToTensor\(...\)"),
        (lambda path: lp.Loader(lp.Dataset(path, transform=FIXED), transform=FIXED), "both"),
        (lambda path: lp.Loader(lp.Dataset(path), split="val"), "split"),
        (lambda path: lp.Loader(lp.Subset(lp.Dataset(path), [61])), "index 61"),
        (lambda path: lp.Loader(lp.Subset(lp.Dataset(path), [True, False])), "whole numbers"),
        (lambda path: lp.Loader(Noisy(path)), "__getitem__ of Noisy"),
        (lambda path: lp.Loader([1, 2]), "not list"),
    ],
)
def test_a_mistake_is_named_when_the_loader_is_made(packed, make, message):
    with pytest.raises(lp.UsageError, match=message):
        make(packed)


def test_the_rank_is_found_at_the_first_batch_and_told_once(packed, monkeypatch, capfd, request):
    rank = 5 if "forced" in request.node.name else 6  # A process tells of each rank once.
    loader = lp.Loader(packed, 4, transform=AUGMENT, seed=0)
    loader.set_epoch(3)
    batches = iter(loader)
    monkeypatch.setenv("RANK", str(rank))
    monkeypatch.setenv("WORLD_SIZE", "7")
    expected = lp.Loader(packed, 4, transform=AUGMENT, rank=rank, world_size=7, seed=0)
    expected.set_epoch(3)
    assert (len(loader), len(loader.sampler)) == (3, 9)
    assert contents([*batches, *loader]) == contents([*expected, *expected])
    assert len(lp.Loader(packed, 4, world_size=1)) == 16
    assert capfd.readouterr().err.count(f"rank {rank} of 7") == 1
