import json
import pickle
from itertools import islice

import pytest
import torchvision.transforms as v1
from drawn import contents, ids_of

import lumi_pack as lp
from lumi_pack import transforms as T


@pytest.fixture(params=[[], [v1.RandomOrder([v1.RandomRotation(30)])]], ids=["native", "python"])
def make(request, packed):
    """Makes loaders of four batches an epoch."""

    def make(state=None, batch_size=16, **options):
        options.setdefault("seed", 0 if state is None else None)
        loader = lp.Loader(
            packed, batch_size, transform=[T.RandomResizedCrop(8), *request.param], threads=1, **options
        )
        if state is not None:
            loader.load_state_dict(json.loads(json.dumps(state)))
        return loader

    return make


def until_epoch(loader, end):
    for epoch in range(loader.epoch, end):
        loader.set_epoch(epoch)
        yield from loader


def test_resuming_at_every_step_equals_the_unbroken_run(make):
    loader = make()
    states, expected = [loader.state_dict()], []
    for batch in until_epoch(loader, 2):
        expected += contents([batch])
        states.append(loader.state_dict())
    assert len(expected) == 8
    for step, state in enumerate(states):
        assert contents(until_epoch(make(state), 2)) == expected[step:]


def test_a_run_that_is_resumed_after_every_batch_equals_the_unbroken_run(make):
    state, batches = None, []
    for _ in range(8):
        loader = make(state)
        batches += islice(until_epoch(loader, 2), 1)
        state = loader.state_dict()
    assert contents(batches) == contents(until_epoch(make(), 2))


def test_a_state_saved_after_an_epoch_goes_on_with_the_next(make):
    loader = make()
    list(loader)
    assert contents(make(loader.state_dict())) == contents(loader)


@pytest.mark.parametrize("sets_epoch", [False, True])
def test_a_look_keeps_a_restored_position(make, sets_epoch):
    loader = make()
    expected = contents(make())
    batches = iter(loader)
    assert contents(islice(batches, 2)) == expected[:2]
    restored = make(loader.state_dict())
    next(iter(restored))
    if sets_epoch:
        restored.set_epoch(0)
    assert contents(restored) == expected[2:]


def test_a_pass_of_two_batches_moves_on_to_the_next_epoch(make):
    loader, expected = make(), make()
    list(islice(loader, 2))
    assert loader.epoch == 0
    expected.set_epoch(1)
    assert contents(loader) == contents(expected)


def test_the_epoch_may_be_set_between_iter_and_the_first_batch(make):
    loader, expected = make(), make()
    batches = iter(loader)
    loader.sampler.set_epoch(5)
    expected.set_epoch(5)
    assert contents(batches) == contents(expected)


def test_another_world_size_and_batch_size_get_each_unseen_sample_once(make):
    before = [make(batch_size=4, rank=rank, world_size=2) for rank in range(2)]
    seen = [id for loader in before for id in ids_of(islice(loader, 3))]
    assert before[0].state_dict() == before[1].state_dict()
    for rank in range(3):
        seen += ids_of(make(before[0].state_dict(), batch_size=5, rank=rank, world_size=3, pad=False))
    assert sorted(seen) == list(range(61))


def test_a_pickled_loader_goes_on_from_its_position(make):
    loader = make()
    batches = iter(loader)
    next(batches), next(batches)
    assert contents(pickle.loads(pickle.dumps(loader))) == contents(batches)


def test_a_foreign_state_is_refused_with_the_reason(make):
    with pytest.raises(lp.UsageError, match="seed"):
        make(make(seed=1).state_dict(), seed=2)
    with pytest.raises(lp.UsageError, match="state"):
        make({"model": 1})


@pytest.mark.parametrize("cause", ["iter", "set_epoch"])
def test_an_iterator_that_was_overtaken_fails_clearly(make, cause):
    loader = make()
    stale = iter(loader)
    next(stale), next(stale)
    if cause == "set_epoch":
        loader.set_epoch(0)
    fresh = iter(loader)
    first = next(fresh)
    with pytest.raises(lp.UsageError, match=f"ended by .*{cause}"):
        next(stale)
    del stale
    expected = make()
    expected.set_epoch(0 if cause == "set_epoch" else 1)
    assert contents([first, *fresh]) == contents(expected)
