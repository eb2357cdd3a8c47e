"""How worker processes start and end, what they draw, and what they hold."""

import gc
import itertools
import os
import random
import time
from itertools import islice
from pathlib import Path

import numpy as np
import own_steps
import pytest
import torch
from drawn import contents, run_python
from PIL import Image
from places import SUPPORT

import lumi_pack as lp
from lumi_pack import transforms as T

shared_generator = np.random.default_rng(0)


def make(packed, *steps, threads=2, **options):
    return lp.Loader(packed, 16, transform=list(steps), output="numpy", threads=threads, seed=0, **options)


def rows(loader):
    return {tuple(row) for images, _ in loader for row in images.tolist()}


@pytest.mark.parametrize("method", ["spawn", pytest.param("forkserver", marks=pytest.mark.slow)])
def test_workers_that_are_not_forked_give_the_same_batches_and_let_the_program_end(packed, method):
    script = f"""
        import multiprocessing, sys
        sys.path.append({str(SUPPORT)!r})
        import lumi_pack as lp, own_steps
        from drawn import contents

        steps = [lp.transforms.RandomHorizontalFlip(), own_steps.Noise()]
        part = lp.Dataset(sys.argv[1], transform=steps, target_transform=lambda label: -label)
        data = lp.concat([part, lp.Subset(part, [1, 2])])
        options = dict(output="numpy", threads=2, persistent_workers=True, seed=0)
        multiprocessing.set_start_method({method!r})
        forked, other = (
            lp.Loader(data, 16, multiprocessing_context=context, **options) for context in ("fork", None)
        )
        print([contents(forked) == contents(other) for _ in range(2)], len(multiprocessing.active_children()))
    """
    assert run_python(script, packed).stdout == "[True, True] 2\n"


def test_spawning_refuses_a_lambda_with_the_reason(packed):
    with pytest.raises(lp.UsageError, match="cannot pickle the transform"):
        list(make(packed, lambda image: 0, multiprocessing_context="spawn"))


@pytest.mark.parametrize("persistent", [False, True])
def test_each_worker_is_initialised_once_and_persistent_ones_stay_until_the_loader_goes(packed, persistent):
    loader = make(packed, own_steps.who, persistent_workers=persistent, worker_init_fn=own_steps.note_start)
    first, second = rows(loader), rows(loader)
    assert sorted(row[1:] for row in first) == [(0,), (1,)]
    assert (first == second) == persistent
    del loader
    gc.collect()
    assert not any(os.path.exists(f"/proc/{pid}") for pid, _ in first | second)


def test_persistent_workers_give_the_same_batches_after_a_pass_was_abandoned(packed):
    kept, fresh = (make(packed, own_steps.Noise(), persistent_workers=each) for each in (True, False))
    for count in (1, 2, None):
        assert contents(islice(kept, count)) == contents(islice(fresh, count))


def test_persistent_workers_follow_a_change_to_their_step(packed):
    settings = {"value": 1}
    loader = make(packed, lambda image: np.array([settings["value"]]), persistent_workers=True)
    assert rows(loader) == {(1,)}
    settings["value"] = 2
    assert rows(loader) == {(2,)}


def test_worker_init_fn_sees_torchs_worker_info_and_its_error_arrives(packed):
    def start(number):
        raise KeyError(torch.utils.data.get_worker_info().num_workers)

    with pytest.raises(lp.Error, match=r"worker_init_fn raised KeyError\(2\)"):
        list(make(packed, own_steps.who, worker_init_fn=start))


class Lazy:
    __slots__ = ("random",)

    def __call__(self, image):
        if not hasattr(self, "random"):
            self.random = np.random.default_rng(0)
        return self.random.random(1)


def drawing_from(generator, draw):
    return lambda image: np.array([float(draw(generator))])


def albumentations_step():
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    import albumentations as A

    noise = A.Compose([A.GaussNoise(p=1)])
    return lambda image: noise(image=np.full((4, 4, 3), 128, np.uint8))["image"].ravel()


OWNERS = {
    "Generator": lambda: drawing_from(np.random.default_rng(0), np.random.Generator.random),
    "RandomState": lambda: drawing_from(np.random.RandomState(0), np.random.RandomState.rand),
    "Random": lambda: drawing_from(random.Random(0), random.Random.random),
    "torch": lambda: drawing_from(torch.Generator(), lambda own: torch.randint(1 << 50, (), generator=own)),
    "global variable": lambda: lambda image: shared_generator.random(1),
    "made at the first call": Lazy,
    "albumentations": albumentations_step,
}


@pytest.mark.parametrize(
    "owner",
    [pytest.param(name, marks=pytest.mark.slow if name == "albumentations" else []) for name in OWNERS],
)
@pytest.mark.slow
def test_a_steps_own_generator_draws_anew_for_each_sample_whatever_the_workers(packed, owner):
    step = OWNERS[owner]()
    ranks = [make(packed, step, rank=rank, world_size=2, pad=False) for rank in (0, 1)]
    assert len(set().union(*(rows(loader) for loader in ranks * 2))) == 2 * 61
    assert contents(make(packed, step, threads=1)) == contents(make(packed, step, threads=3))
    assert "unseeded_step" not in ranks[0].state_dict()


@pytest.mark.parametrize("generator", [itertools.count(), iter(time.perf_counter_ns, 0)])
def test_a_step_that_cannot_be_seeded_marks_the_state_and_resumes_in_mid_epoch_only_if_asked(
    packed, generator
):
    step = drawing_from(generator, next)
    loader = make(packed, step, threads=1)
    states = [loader.state_dict() for _ in loader]
    assert not rows(loader) & rows(loader)
    strict = make(packed, step)
    with pytest.raises(lp.UsageError, match="exact_resume=False"):
        strict.load_state_dict(states[1])
    assert len(list(strict)) == 4
    strict.load_state_dict(states[-1])
    lenient = make(packed, step, exact_resume=False)
    lenient.load_state_dict(states[1])
    assert len(list(lenient)) == 2


def test_worker_init_fn_has_other_random_numbers_in_each_worker_pass_and_rank(packed):
    drawn = []

    def start(_):
        assert torch.utils.data.get_worker_info().seed == torch.initial_seed()
        drawn[:] = [random.random(), np.random.rand(), torch.rand(()).item()]

    def numbers():
        ranks = [
            make(packed, lambda _: np.array(drawn), worker_init_fn=start, rank=r, world_size=2)
            for r in (0, 1)
        ]
        return {number for loader in ranks * 2 for row in rows(loader) for number in row}

    assert len(numbers()) == 2 * 2 * 2 * 3
    assert numbers() == numbers()


@pytest.mark.parametrize("first", [[], [T.Resize(30), T.RandomHorizontalFlip()]], ids=["whole", "resized"])
def test_pictures_that_workers_decode_are_those_of_the_native_loader(packed, first):
    native, python = (make(packed, *first, *rest, ragged=True) for rest in ([], [lambda image: image]))
    for ours, theirs in zip(native, python, strict=True):
        assert all(map(np.array_equal, ours.images, theirs.images))


def test_full_size_pictures_do_not_wait_for_workers_in_shared_memory(tmp_path):
    (tmp_path / "source/a").mkdir(parents=True)
    for number in range(8):
        Image.new("RGB", (1000, 1000)).save(tmp_path / f"source/a/{number}.jpg")
    lp.pack(tmp_path / "source", tmp_path / "pack", progress=False)

    def shared_bytes(image):
        links = [link for link in Path("/proc/self/fd").iterdir() if "memfd" in str(link.resolve())]
        return np.array([sum(link.stat().st_size for link in links)])

    gc.collect()
    assert max(rows(make(tmp_path / "pack", shared_bytes)))[0] < 3 * 1000 * 1000
