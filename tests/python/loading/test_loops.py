"""Loops that work with a DataLoader neither repeat nor skip batches, and torch's seed decides them."""

import random
from itertools import islice

import numpy as np
import pytest
import torch
from drawn import contents, ids_of

import lumi_pack as lp
from lumi_pack import transforms as T


@pytest.fixture
def make(packed):
    def make(batch_size=16, data=packed, **options):
        return lp.Loader(data, batch_size, transform=[T.RandomCrop(4)], threads=1, **options)

    return make


def all_differ(batches):
    pixels = [images for images, *_ in contents(batches)]
    return len(set(pixels)) == len(pixels) > 1


def test_a_loader_made_for_each_epoch_gives_new_batches(make):
    assert all_differ([batch for _ in range(3) for batch in make()])


def test_loaders_that_run_side_by_side_have_their_own_orders(make):
    first, second = zip(*zip(make(), make(), strict=True), strict=True)
    assert ids_of(first) != ids_of(second)


@pytest.mark.parametrize("when", ["before", "after"])
def test_torchs_seed_decides_the_run_whether_it_is_set_before_or_after_the_loader_is_made(make, when):
    def run(seed):
        torch.manual_seed(seed if when == "before" else random.getrandbits(32))
        loader = make()
        if when == "after":
            torch.manual_seed(seed)
        return contents(loader)

    assert run(1) == run(1) != run(2)


def test_a_pass_leaves_torchs_generator_alone(make):
    loader, before = make(), torch.get_rng_state()
    list(loader)
    assert torch.equal(torch.get_rng_state(), before)


def test_a_loaded_state_brings_its_seed_also_from_before_the_first_pass(make):
    loader, resumed = make(), make()
    resumed.load_state_dict(loader.state_dict())
    assert contents([*resumed, *resumed]) == contents([*loader, *loader])


def test_ranks_that_cannot_talk_share_the_data_and_get_new_orders_from_new_loaders(make, packed):
    data, shares = lp.Subset(lp.Dataset(packed), range(58)), []
    for rank in (0, 1):
        torch.manual_seed(rank)
        if rank == 0:
            preview = iter(make(4, data=data, rank=rank, world_size=2))
            next(preview), next(preview)
        shares.append([ids_of(make(data=data, rank=rank, world_size=2)) for _ in range(2)])
    for first, second in zip(*shares, strict=True):
        assert sorted(first + second) == list(range(58))
    assert shares[0][0] != shares[0][1]


@pytest.mark.parametrize("batch_size", [16, 61])
@pytest.mark.parametrize("sets_epoch", [False, True])
def test_a_loop_of_looks_never_repeats(make, batch_size, sets_epoch):
    loader = make(batch_size)
    if sets_epoch:
        loader.set_epoch(3)
    assert all_differ([next(iter(loader)) for _ in range(9)])


def test_a_look_counts_as_no_epoch_and_leaves_the_next_pass_whole(make):
    loader = make()
    for epoch in range(3):
        next(iter(loader))
        assert sorted(ids_of(loader)) == list(range(61))
        assert loader.epoch == epoch


def test_a_cycled_loader_with_set_epoch_never_repeats_and_resumes_at_every_step(make):
    def run(loader, first_step):
        for epoch in range(first_step // 10, 3):
            loader.set_epoch(epoch)
            endless = (batch for _ in range(9) for batch in loader)
            for batch in islice(endless, 10 * epoch + 10 - max(first_step, 10 * epoch)):
                yield batch, loader.state_dict()

    batches, states = zip(*run(make(), 0), strict=True)
    assert all_differ(batches)
    for step in range(1, 14):
        resumed = make()
        resumed.load_state_dict(states[step - 1])
        assert contents(batch for batch, _ in run(resumed, step)) == contents(batches[step:]), step


def test_an_epoch_that_was_set_lasts_for_several_passes_also_in_a_state(make):
    loader, resumed = make(), make()
    loader.set_epoch(5)
    assert [(list(loader), loader.epoch)[1] for _ in range(2)] == [5, 5]
    resumed.load_state_dict(loader.state_dict())
    assert resumed.epoch == 6


@pytest.mark.parametrize(("handed", "looks", "left"), [(1, 1, 3), (3, 1, 1), (1, 2, 2), (1, 3, 1)])
def test_looks_at_a_restored_position_do_not_begin_its_epoch_again(make, handed, looks, left):
    loader, resumed = make(), make()
    batches, states = zip(*((batch, loader.state_dict()) for batch in loader), strict=True)
    resumed.load_state_dict(states[handed - 1])
    for _ in range(looks):
        next(iter(resumed))
    assert contents(resumed) == contents(batches[-left:])


def test_setting_an_epoch_again_repeats_it(make):
    loader = make()
    first = contents(loader)
    loader.set_epoch(0)
    assert contents(loader) == first


@pytest.mark.parametrize("drop_last", [False, True])
def test_a_state_from_the_last_batch_goes_on_with_the_next_epoch_unless_its_own_is_set(make, drop_last):
    loader, resumed = make(drop_last=drop_last), make(drop_last=drop_last)
    state = [loader.state_dict() for _ in loader][-1]
    resumed.load_state_dict(state)
    assert resumed.epoch == 1
    assert contents(resumed) == contents(loader)
    resumed.load_state_dict(state)
    resumed.set_epoch(0)
    assert list(resumed) == []


def test_drop_last_that_leaves_no_batch_is_refused(make, monkeypatch):
    with pytest.raises(lp.UsageError, match=r"drop_last leaves no batch.* 61 samples"):
        make(62, drop_last=True)
    loader = make(drop_last=True)
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "5")
    with pytest.raises(lp.UsageError, match="only 12 samples"):
        list(loader)


def test_skipped_batches_are_not_decoded(make):
    loader = make(seed=1)
    loader.skip_batches(3)
    assert loader.batches_left == 1
    assert contents(loader) == contents(make(seed=1))[3:]
    assert loader.stats()["images"] == 61 - 48


@pytest.mark.parametrize(
    ("world_size", "batch_size", "repeats"),
    [(2, 6, 0), (3, 2, 0), (4, 3, 0), (8, 4, 0), (2, 1, 1), (16, 4, 3)],
)
def test_an_evaluation_has_equally_many_batches_on_all_ranks_and_repeats_only_if_it_must(
    make, world_size, batch_size, repeats
):
    loaders = [make(batch_size, split="val", rank=rank, world_size=world_size) for rank in range(world_size)]
    shares = [list(loader) for loader in loaders]
    assert len({*map(len, shares), *map(len, loaders)}) == 1
    batches = [batch for share in shares for batch in share]
    assert sum(batch.padding for batch in batches) == repeats
    assert [id for batch in batches for id in batch.ids.tolist()[: len(batch.ids) - batch.padding]] == [
        *range(13)
    ]


def test_target_transform_draws_anew_for_each_sample_and_epoch_and_repeats_after_a_resume(make, packed):
    data = lp.Dataset(packed, target_transform=lambda _: (random.random(), np.random.rand(), torch.rand(())))

    def draws(batches):
        return [number for batch in batches for column in batch.labels for number in column.tolist()]

    loader, resumed = make(data=data), make(data=data)
    batches = iter(loader)
    next(batches), next(batches)
    resumed.load_state_dict(loader.state_dict())
    numbers = draws([*batches, *loader])
    assert len(set(numbers)) == len(numbers) == 3 * (29 + 61)
    assert draws([*resumed, *resumed]) == numbers
