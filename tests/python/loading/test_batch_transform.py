import random
from itertools import islice

import numpy as np
import pytest
import torch
from drawn import contents
from torchvision.transforms import v2

import lumi_pack as lp
from lumi_pack import transforms as T


def make(packed, batch_transform, **options):
    transform = [T.CenterCrop(16), T.ToTensor()]
    return lp.Loader(
        packed,
        10,
        transform=transform,
        batch_transform=batch_transform,
        drop_last=True,
        **{"seed": 0, **options},
    )


def mixer(name):
    if name == "torchvision":
        return v2.RandomChoice([v2.MixUp(num_classes=3), v2.CutMix(num_classes=3)])
    from timm.data import Mixup

    return Mixup(mixup_alpha=1, cutmix_alpha=1, num_classes=3, label_smoothing=0)


@pytest.mark.parametrize("name", ["torchvision", pytest.param("timm", marks=pytest.mark.slow)])
def test_mixup_and_cutmix_work_and_repeat_after_a_resume(packed, name):
    loader = make(packed, mixer(name))
    batches = iter(loader)
    first = list(islice(batches, 2))
    assert torch.allclose(first[0].labels.sum(1), torch.ones(10))
    assert ((first[0].labels > 0) & (first[0].labels < 1)).any()
    assert first[0].ids.tolist() == next(iter(make(packed, None))).ids.tolist()
    resumed = make(packed, mixer(name))
    resumed.load_state_dict(loader.state_dict())
    assert contents([*resumed, *resumed]) == contents([*batches, *loader])


def draws(*_):
    return {"drawn": (random.random(), np.random.rand(), torch.rand(()).item())}


def test_every_batch_epoch_rank_and_seed_has_its_own_numbers(packed):
    loaders = [make(packed, draws, rank=rank, world_size=2, seed=seed) for rank in (0, 1) for seed in (0, 1)]
    numbers = [number for loader in loaders * 2 for batch in loader for number in batch["drawn"]]
    assert len(set(numbers)) == len(numbers) == 4 * 2 * 3 * 3


def test_the_scripts_own_generators_are_left_as_they_were(packed):
    def after(batches):
        random.seed(1), np.random.seed(1), torch.manual_seed(1)
        list(batches)
        return draws()

    assert after(make(packed, draws)) == after([])


def test_a_batch_whose_transform_fails_is_not_counted(packed):
    loader = make(packed, lambda images, labels: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        next(iter(loader))
    assert loader.state_dict() == make(packed, None).state_dict()
    with pytest.raises(lp.UsageError, match="batch_transform must be a function"):
        make(packed, [v2.MixUp(num_classes=3)])


@pytest.mark.parametrize("option", ["batch_transform", "collate_fn", "target_transform"])
def test_a_functions_own_generators_are_seeded_for_each_batch_and_left_as_they_were(packed, option):
    def drawing(rank):
        own = np.random.default_rng(0), np.random.RandomState(0), random.Random(0), torch.Generator()

        def draw(*_):
            numbers = [each.random() for each in own[:3]] + [torch.rand((), generator=own[3]).item()]
            return torch.tensor(numbers, dtype=torch.float64)

        data = lp.Dataset(packed, target_transform=draw if option == "target_transform" else None)
        options = {"batch_transform": None} | ({} if option == "target_transform" else {option: draw})
        return make(data, **options, rank=rank, world_size=2), own[0]

    def numbers(batches):
        return [x for batch in batches for x in getattr(batch, "labels", batch).flatten().tolist()]

    (loader, generator), (resumed, _), (other, _) = drawing(0), drawing(0), drawing(1)
    batches = iter(loader)
    first = numbers([next(batches)])
    resumed.load_state_dict(loader.state_dict())
    rest = numbers(batches)
    assert numbers(resumed) == rest
    every = first + rest + numbers(other)
    assert len(set(every)) == len(every)
    assert generator.random() == np.random.default_rng(0).random()


def test_sizes_and_geometry_are_not_given_after_a_batch_transform_that_resizes(packed):
    resized = next(iter(make(packed, lambda images, labels: (images[..., ::2, ::2], labels))))
    for name in "sizes", "geometry":
        with pytest.raises(lp.UsageError, match="batch_transform"):
            getattr(resized, name)
    ragged = make(packed, lambda images, labels: ([image[:, ::2] for image in images], labels), ragged=True)
    with pytest.raises(lp.UsageError, match="batch_transform"):
        _ = next(iter(ragged)).sizes
    for options in {}, {"output": "numpy", "channels_last": True}:
        permuted = make(packed, lambda images, labels: (images.swapaxes(1, 3), labels), **options)
        assert next(iter(permuted)).sizes.tolist() == [[16, 16]] * 10
