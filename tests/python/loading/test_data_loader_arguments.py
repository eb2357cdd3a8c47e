"""DataLoader's arguments do what they do there."""

import os
import pickle
import random
import time
from itertools import islice, repeat

import numpy as np
import pytest
import torch
import torchvision.transforms as v1
from drawn import contents, draw_yolo, ids_of
from PIL import ImageOps
from torch.utils import data as torch_data

import lumi_pack as lp
from lumi_pack import transforms as T


@pytest.fixture
def data(packed):
    return lp.Dataset(packed, transform=T.RandomCrop(4))


def batches_of(loader):
    return [batch.ids.tolist() for batch in loader]


class Shuffled:
    """Draws from one of the generators that the Loader seeds, or from its own."""

    def __init__(self, shuffle=random.shuffle):
        self.shuffle = shuffle

    def __len__(self):
        return 50

    def __iter__(self):
        self.shuffle(indices := list(range(50)))
        return iter(indices)


class Sharded(torch_data.DistributedSampler):
    pass


@pytest.mark.parametrize("drop_last", [False, True])
def test_a_sampler_decides_the_samples_of_a_subset_and_repeats_get_their_own_crops(data, drop_last):
    subset, indices = lp.Subset(data, range(60, 0, -1)), [3, 3, -1, np.int64(7), 0]
    loader = lp.Loader(subset, 2, sampler=indices, drop_last=drop_last)
    batches = list(loader)
    assert batches_of(batches) == [[57, 57], [1, 53], [60]][: 3 - drop_last]
    assert len(loader) == len(batches)
    assert not torch.equal(*batches[0].images)


def test_a_batch_sampler_decides_the_batches(data):
    lists = [[5, 1, 9], [2], [4, 4]]
    loader = lp.Loader(data, batch_sampler=lists)
    assert (batches_of(loader), len(loader)) == (lists, 3)
    lists.pop(0)
    assert batches_of(loader) == [[2], [4, 4]]


def test_whole_batches_are_dealt_to_the_ranks_and_a_short_rank_repeats_one(data):
    lists = [[0, 1], [2], [3, 4, 5], [6], [7]]
    shares = [list(lp.Loader(data, batch_sampler=lists, rank=rank, world_size=2)) for rank in (0, 1)]
    assert [batches_of(share) for share in shares] == [[[0, 1], [3, 4, 5], [7]], [[2], [6], [2]]]
    assert [batch.padding for batch in shares[1]] == [0, 0, 1]


@pytest.mark.parametrize("make", [lambda _: Shuffled(), lambda data: Sharded(data, 2, 1)])
def test_a_sampler_gives_new_orders_and_resumes_at_every_step(data, make):
    def loader(**options):
        return lp.Loader(data, 8, sampler=make(data), rank=1, world_size=2, **options)

    unbroken = loader(seed=3)
    batches, states = zip(
        *((batch, unbroken.state_dict()) for _ in range(2) for batch in unbroken), strict=True
    )
    assert ids_of(batches[:4]) != ids_of(batches[4:])
    for step, state in enumerate(states, 1):
        resumed = loader()
        resumed.load_state_dict(state)
        assert contents(batch for _ in range(resumed.epoch, 2) for batch in resumed) == contents(
            batches[step:]
        )


def test_a_dealt_sampler_goes_on_with_the_rest_on_another_number_of_ranks(data):
    before = [lp.Loader(data, 4, sampler=Shuffled(), seed=1, rank=rank, world_size=2) for rank in (0, 1)]
    seen = [id for loader in before for id in ids_of(islice(loader, 2))]
    for rank in range(3):
        after = lp.Loader(data, 4, sampler=Shuffled(), rank=rank, world_size=3)
        after.load_state_dict(before[0].state_dict())
        seen += ids_of(batch for batch in after if not batch.padding)
    assert sorted(seen) == list(range(50))


def test_a_sampler_that_does_not_repeat_says_so_when_a_state_is_loaded(data):
    def loader(**options):
        return lp.Loader(data, 8, sampler=Shuffled(random.SystemRandom().shuffle), **options)

    first = loader()
    list(islice(first, 2))
    with pytest.raises(lp.UsageError, match=r"other indices.*exact_resume=False"):
        loader().load_state_dict(first.state_dict())
    lenient = loader(exact_resume=False)
    lenient.load_state_dict(first.state_dict())
    assert len(list(lenient)) == 5


@pytest.mark.parametrize("exact_resume", [True, False])
def test_a_sampler_does_not_skip_samples_for_another_batch_size(data, exact_resume):
    first = lp.Loader(data, 4, sampler=range(40))
    next(iter(first))
    with pytest.raises(lp.UsageError, match="same batch size, which was 4"):
        lp.Loader(data, 10, sampler=range(40), exact_resume=exact_resume).load_state_dict(first.state_dict())


@pytest.mark.parametrize("kind", [Sharded, torch_data.DistributedSampler])
def test_set_epoch_acts_on_the_sampler_itself_too(data, kind):
    sampler = kind(data, 2, 0)
    loader = lp.Loader(data, 8, sampler=sampler)
    orders = []
    for epoch in (4, 7, 4):
        sampler.set_epoch(epoch)
        orders.append(ids_of(loader))
    assert orders[0] == orders[2] != orders[1]
    assert (loader.epoch, loader.sampler.num_replicas) == (4, 2)
    assert (orders[0] == list(sampler)) == (kind is Sharded)


def test_torchs_samplers_become_the_fast_options(data):
    def same(sampler, subset=data, **options):
        loader = lp.Loader(data, batch_sampler=torch_data.BatchSampler(sampler, 8, False), seed=0)
        return contents(loader) == contents(lp.Loader(subset, 8, seed=0, **options))

    weights = np.arange(61.0)
    assert same(torch_data.SequentialSampler(data), shuffle=False)
    assert same(torch_data.RandomSampler(data), shuffle=True)
    assert same(torch_data.SubsetRandomSampler([9, 2, 30]), lp.Subset(data, [9, 2, 30]))
    assert same(torch_data.WeightedRandomSampler(weights, 20), weights=weights, samples_per_epoch=20)
    assert same(torch_data.DistributedSampler(data, 3, 1), rank=1, world_size=3)
    loader = lp.Loader(data, sampler=(sampler := torch_data.WeightedRandomSampler(weights, 20)))
    sampler.weights[0] = 5
    with pytest.raises(lp.UsageError, match="was edited"):
        next(iter(loader))


@pytest.mark.parametrize("drop_last", [False, True])
def test_an_unshuffled_distributed_sampler_keeps_torchs_order_and_its_repeats_are_counted(data, drop_last):
    for rank in range(4):
        sampler = torch_data.DistributedSampler(data, 4, rank, shuffle=False, drop_last=drop_last)
        loader = lp.Loader(data, 6, sampler=sampler)
        batches = list(loader)
        assert (ids_of(batches), loader.rank, len(loader)) == (list(sampler), rank, len(batches))
        assert [batch.padding for batch in batches] == [0, 0, int(rank > 0 and not drop_last)]


def test_a_distributed_sampler_does_not_give_every_run_the_same_augmentation(data):
    def run(own=0, **options):
        return contents(
            lp.Loader(data, 8, sampler=torch_data.DistributedSampler(data, 1, 0, seed=own), **options)
        )

    assert run(own=3, seed=1) == run(seed=1) != run(seed=2)
    assert run(own=3) == run(own=3) != run(own=4)
    runs = [(torch.manual_seed(seed), run())[1] for seed in (1, 2, 1)]
    assert runs[0] == runs[2] != runs[1]


class Counting:
    """It counts its own passes, and keeps the count under a private name."""

    _epoch = 0

    def set_epoch(self, epoch):
        self._epoch = epoch

    def __iter__(self):
        self._epoch += 1
        return iter(np.random.default_rng(self._epoch).permutation(50).tolist())


def test_an_epoch_that_the_sampler_was_given_is_kept(data):
    sampler, twin = Counting(), Counting()
    loader = lp.Loader(data, 8, sampler=sampler)
    sampler.set_epoch(7), twin.set_epoch(7)
    assert [ids_of(loader), ids_of(loader)] == [list(twin), list(twin)]


@pytest.mark.parametrize("kind", [lambda *_: Counting(), Sharded, torch_data.DistributedSampler])
def test_the_epoch_that_a_sampler_was_left_in_does_not_move_a_restored_position(data, kind):
    loader = lp.Loader(data, 8, sampler=(sampler := kind(data, 2, 0)), seed=0)
    list(loader)
    batches = iter(loader)
    next(batches), next(batches)
    state, copies = loader.state_dict(), [pickle.dumps(loader)]
    rest = ids_of(batches)
    copies.append(pickle.dumps(loader))
    following = ids_of(loader)
    resumed = lp.Loader(data, 8, sampler=sampler)
    resumed.load_state_dict(state)
    for each in (resumed, pickle.loads(copies[0])):
        assert [ids_of(each), ids_of(each)] == [rest, following]
    assert ids_of(pickle.loads(copies[1])) == following


def test_a_batch_sampler_may_reuse_its_list(data):
    class Reusing:
        def __iter__(self):
            batch = []
            for index in range(7):
                batch.append(index)
                if index % 3 == 0:
                    yield batch
                    batch.clear()

    assert batches_of(lp.Loader(data, batch_sampler=Reusing())) == [[0], [1, 2, 3], [4, 5, 6]]


def test_a_generator_decides_the_run(data):
    orders = [ids_of(lp.Loader(data, 8, generator=torch.Generator().manual_seed(seed))) for seed in (1, 2, 1)]
    assert orders[0] == orders[2] != orders[1]


@pytest.mark.parametrize(
    "steps",
    [[v1.CenterCrop(9)], [v1.Resize(9), v1.ToTensor()], [ImageOps.flip], [v1.CenterCrop(9), np.array]],
    ids=["pillow", "tensor", "python", "array"],
)
def test_a_collate_fn_gets_the_samples_that_the_dataset_gives(packed, steps):
    data = lp.Dataset(packed, "val", v1.Compose(steps), lambda label: f"class {label}")
    [samples] = lp.Loader(data, 13, collate_fn=list, threads=1)
    for (image, label), (expected, name) in zip(samples, data, strict=True):
        assert (type(image), label) == (type(expected), name)
        assert np.allclose(image, expected, atol=0.01)


def test_torchvisions_collate_fn_for_detection_works_on_a_device_and_keeps_the_ids(tmp_path):
    draw_yolo(tmp_path / "yolo", "boxes")
    lp.pack(tmp_path / "yolo", tmp_path / "pack", progress=False)
    data = lp.Dataset(tmp_path / "pack", transform=[T.RandomHorizontalFlip(1), T.ToTensor()])
    options = {"shuffle": False, "collate_fn": lambda samples: tuple(zip(*samples, strict=True))}
    [batch], [moved] = (lp.Loader(data, 8, device=device, **options) for device in (None, "meta"))
    torch.testing.assert_close(list(zip(*batch, strict=True)), list(data))
    assert (moved.images[0].is_meta, moved.labels[0]["boxes"].is_meta, ids_of([moved])) == (
        True,
        True,
        [*range(8)],
    )


@pytest.mark.parametrize("workers", [0, 1, 3])
def test_num_workers_sets_the_python_workers_and_changes_no_batch(packed, workers):
    def step(image):
        return torch.tensor([os.getpid(), torch.randint(1 << 30, ())])

    def load(**options):
        return torch.cat([images for images, _ in lp.Loader(packed, 16, transform=step, seed=0, **options)])

    before = torch.get_rng_state()
    rows = load(num_workers=workers, prefetch_factor=2, threads=2)
    assert torch.equal(torch.get_rng_state(), before)
    assert len(set(rows[:, 0].tolist()) - {os.getpid()}) == workers
    assert torch.equal(rows[:, 1], load(threads=1)[:, 1])


class Endless:
    def __iter__(self):
        return iter(int, 1)


class EndlessBatches:
    def __len__(self):
        return 8

    def __iter__(self):
        return repeat(np.zeros(256, int))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sampler": [0], "shuffle": True}, "leave out shuffle"),
        ({"batch_sampler": [[0]], "batch_size": 2}, "leave out batch_size"),
        ({"sampler": iter([0])}, "in each epoch"),
        ({"sampler": [61]}, "index 61"),
        ({"sampler": [0.5]}, "whole numbers"),
        ({"sampler": Endless()}, "does not end"),
        ({"batch_sampler": EndlessBatches()}, "does not end"),
        ({"batch_sampler": [0, 1]}, "lists of them"),
        ({"sampler": [0], "batch_size": 2, "drop_last": True}, "leaves no batch"),
        ({"generator": 3}, "torch.Generator"),
    ],
)
def test_a_mistake_is_named(data, options, message):
    with pytest.raises(lp.UsageError, match=message):
        list(lp.Loader(data, **options))


def never_ends(image):
    time.sleep(600)


def test_a_batch_that_is_late_ends_the_pass_and_a_slow_consumer_does_not(packed):
    with pytest.raises(RuntimeError, match=r"timed out after 2 seconds.*in Python") as raised:
        next(iter(lp.Loader(packed, 4, transform=[never_ends], num_workers=1, timeout=2)))
    assert isinstance(raised.value, lp.Error)
    with pytest.raises(lp.UsageError, match="timeout must be"):
        lp.Loader(packed, timeout=-1)
    steps = [T.RandomCrop(4), ImageOps.invert]
    batches = iter(lp.Loader(packed, 4, transform=steps, timeout=60, in_order=False))
    next(batches)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "monotonic", lambda now=time.monotonic: now() + 600)
        assert len(list(batches)) == 15
