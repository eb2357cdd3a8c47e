"""Loops that work with a DataLoader do not repeat or skip data in silence."""

import pytest
from drawn import contents

import lumi_pack as lp
from lumi_pack import transforms as T


@pytest.fixture
def make(packed):
    return lambda **options: lp.Loader(packed, 16, transform=[T.RandomCrop(4)], threads=1, **options)


def test_a_loop_of_peeks_is_warned_of_once(make, capfd):
    loader = make()
    for _ in range(9):
        next(iter(loader))
    assert capfd.readouterr().err.count("warning: next(iter(loader)) gives the same batch") == 1


def test_a_cycled_loader_that_is_sent_back_is_warned_of_once(make, capfd):
    loader = make()
    for epoch in range(3):
        loader.sampler.set_epoch(epoch)
        list(loader), list(loader)
    assert capfd.readouterr().err.count("repeats batches") == 1


@pytest.mark.parametrize("minded", ["not", "epoch", "set_epoch"])
def test_an_empty_pass_after_a_resume_is_explained_unless_the_epoch_is_minded(make, capfd, minded):
    loader, resumed = make(), make()
    resumed.load_state_dict([loader.state_dict() for _ in loader][-1])
    if minded == "epoch":
        assert resumed.epoch == 0
    if minded == "set_epoch":
        resumed.set_epoch(0)
    assert (list(resumed), contents(resumed)) == ([], contents(loader))
    assert ("saved at the last batch of epoch 0" in capfd.readouterr().err) == (minded == "not")


def test_ordinary_loops_get_no_warning(make, capfd):
    loader = make()
    for epoch in range(5):
        next(iter(loader))
        loader.set_epoch(epoch)
        list(loader)
    for step in range(5):
        loader.set_epoch(step)
        next(iter(loader))
    for _ in range(5):
        next(iter(loader))
        list(loader)
    loader.load_state_dict(loader.state_dict())
    list(loader)
    assert "warning" not in capfd.readouterr().err
