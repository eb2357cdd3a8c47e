"""Weights, the length of an epoch, repeats, and shares that stay with their rank."""

import json
from collections import Counter
from itertools import islice

import numpy as np
import pytest
from drawn import contents, ids_of
from PIL import Image

import lumi_pack as lp
from lumi_pack import transforms as T

SIZES = {"common": 500, "rare": 5, "some": 95}
COUNT = 600


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A long-tailed set of noise, whose files are large beside their headers."""
    root, random = tmp_path_factory.mktemp("tailed"), np.random.default_rng(0)
    for name, size in SIZES.items():
        (root / "source" / name).mkdir(parents=True)
        for number in range(size):
            noise = random.integers(0, 256, (48, 48, 3), np.uint8)
            Image.fromarray(noise).save(root / "source" / name / f"{number}.bmp")
    lp.pack(root / "source", root / "pack", progress=False, shard_size="1M")
    return lp.Dataset(root / "pack")


def make(data, batch_size=50, **options):
    return lp.Loader(
        data, batch_size, transform=[T.RandomCrop(2)], output="numpy", threads=1, **{"seed": 0, **options}
    )


def within_chance(counts, shares):
    """Pearson's test, at five standard deviations of its statistic."""
    expected = np.asarray(shares) / np.sum(shares) * np.sum(counts)
    freedom = len(expected) - 1
    return ((counts - expected) ** 2 / expected).sum() < freedom + 5 * (2 * freedom) ** 0.5


@pytest.mark.parametrize(("length", "epochs"), [(None, 30), (9000, 2), (200, 90)])
@pytest.mark.slow
def test_draws_follow_the_weights(data, length, epochs):
    weights = np.arange(COUNT) % 4
    loader = make(data, 200, weights=weights, samples_per_epoch=length)
    counts = np.bincount([id for _ in range(epochs) for id in ids_of(loader)], minlength=COUNT)
    assert counts.sum() == 18_000
    assert counts[weights == 0].sum() == 0
    assert within_chance(counts[weights > 0], weights[weights > 0])
    assert not within_chance(counts[weights > 0], weights[weights > 0] ** 0.5)


@pytest.mark.parametrize("length", [None, 150])
def test_balanced_weights_make_the_classes_of_a_subset_equally_likely(data, length):
    loader = make(lp.Subset(data, range(200, COUNT)), weights="balanced", samples_per_epoch=length)
    batches = [batch for _ in range(20) for batch in loader]
    assert min(ids_of(batches)) >= 200
    assert within_chance(np.bincount(np.concatenate([batch.labels for batch in batches])), [1, 1, 1])


def test_balanced_weights_follow_the_users_own_targets(data):
    own = lp.Dataset(data.root, targets=np.arange(COUNT) < 30)
    labels = np.concatenate([batch.labels for batch in make(own, weights="balanced", samples_per_epoch=3000)])
    assert within_chance(np.bincount(labels), [1, 1])


@pytest.mark.parametrize("length", [1, 70, 599, 600, 1500])
def test_without_weights_no_sample_comes_again_before_it_must(data, length):
    loaders = [make(data, samples_per_epoch=length, rank=rank, world_size=3, pad=False) for rank in range(3)]
    counts = np.bincount([id for loader in loaders for id in ids_of(loader)], minlength=COUNT)
    assert counts.sum() == length
    assert counts.max() - counts.min() <= 1
    assert len(loaders[0]) == len(list(loaders[0]))
    assert sum(len(loader.sampler) for loader in loaders) == length


def test_short_epochs_choose_every_sample_equally_often(data):
    loader = make(data, 150, samples_per_epoch=150)
    assert within_chance(np.bincount([id for _ in range(80) for id in ids_of(loader)]), np.ones(COUNT))


@pytest.mark.parametrize("world_size", [1, 4])
@pytest.mark.parametrize("options", [{"samples_per_epoch": 60}, {"samples_per_epoch": 2000}, {"repeats": 3}])
def test_little_more_is_read_than_is_drawn(data, options, world_size):
    read = drawn = 0
    for rank in range(world_size):
        loader = make(data, rank=rank, world_size=world_size, **options)
        drawn += sum(len(data.read(id)) for id in ids_of(loader))
        read += loader.stats()["bytes_read"]
    assert read <= 1.1 * drawn


@pytest.mark.parametrize("options", [{"weights": "balanced"}, {"repeats": 3}, {"samples_per_epoch": 1800}])
def test_reads_stay_about_as_few_as_in_a_plain_epoch(data, options):
    plain, loader = make(data), make(data, **options)
    list(plain), list(loader)
    assert loader.stats()["reads"] / len(loader) <= 3 * plain.stats()["reads"] / len(plain)


def test_repeats_keep_the_length_and_get_other_crops_in_other_batches(data):
    batches = list(make(data, 20, repeats=3))
    assert Counter(Counter(ids_of(batches)).values()) == {3: COUNT // 3}
    assert len({image.tobytes() for batch in batches for image in batch.images}) >= COUNT - 3
    # A uniform shuffle would put about 19 pairs of copies into one batch.
    assert sum(20 - len(set(batch.ids.tolist())) for batch in batches) <= 4


def test_a_heavy_sample_is_spread_over_the_epoch_and_the_ranks(data):
    weights = [COUNT] + [1] * (COUNT - 1)
    for rank in range(2):
        assert all(0 in batch.ids for batch in make(data, weights=weights, rank=rank, world_size=2))


SAMPLINGS = [
    {"weights": "balanced"},
    {"weights": np.arange(COUNT), "samples_per_epoch": 333, "repeats": 2},
    {"samples_per_epoch": 1000},
    {"shuffle": "local"},
]


@pytest.mark.parametrize("options", SAMPLINGS)
def test_a_resumed_run_equals_the_unbroken_one(data, options):
    loader = make(data, rank=1, world_size=2, **options)
    list(loader)
    batches = iter(loader)
    next(batches), next(batches)
    resumed = make(data, rank=1, world_size=2, **options)
    resumed.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    assert contents([*resumed, *resumed]) == contents([*batches, *loader])


@pytest.mark.parametrize("options", SAMPLINGS)
def test_other_world_sizes_finish_the_same_draws_with_the_same_crops(data, options):
    def drawn(batches):
        return [(id, image.tobytes()) for b in batches for id, image in zip(b.ids, b.images, strict=True)]

    seen, state = [], None
    for world_size, steps in [(3, 2), (2, 3), (5, None)]:
        for rank in range(world_size):
            loader = make(data, 5 + world_size, rank=rank, world_size=world_size, pad=False, **options)
            if state:
                loader.load_state_dict(state)
            seen += drawn(islice(loader, steps))
        state = loader.state_dict()
    assert sorted(seen) == sorted(drawn(make(data, **options)))


@pytest.mark.parametrize(
    ("saved", "own", "reason"),
    [
        ({"weights": np.ones(COUNT)}, {"weights": np.arange(COUNT)}, "other weights"),
        ({"weights": "balanced"}, {}, "other weights"),
        ({}, {"weights": "balanced"}, "other weights"),
        ({"samples_per_epoch": 5}, {"samples_per_epoch": 6}, "another length"),
        ({"repeats": 2}, {}, "repeats"),
        ({"shuffle": "local"}, {"shuffle": True}, "kind of order"),
    ],
)
def test_a_state_refuses_other_draws(data, saved, own, reason):
    with pytest.raises(lp.UsageError, match=reason):
        make(data, **own).load_state_dict(make(data, **saved).state_dict())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, 2, 3]}, "3 weights for 600 samples"),
        ({"weights": [1] * 599 + [-1]}, "weight 599 is -1"),
        ({"weights": [float("nan")] * 600}, "weight 0 is nan"),
        ({"weights": [float("inf")] * 600}, "weight 0 is inf"),
        ({"weights": [0] * 600}, "all weights are 0"),
        ({"weights": "balance"}, '"balanced"'),
        ({"weights": {0: 1.0}}, "flat list"),
        ({"weights": np.ones((600, 1))}, "flat list"),
        ({"weights": "balanced", "shuffle": False}, "usual shuffle"),
        ({"repeats": 2, "shuffle": "local"}, "usual shuffle"),
        ({"samples_per_epoch": 0}, "samples_per_epoch"),
        ({"samples_per_epoch": 2**30}, "samples_per_epoch must be from 1 to"),
        ({"repeats": 0}, "repeats"),
        ({"repeats": 601}, "repeats must be from 1 to"),
    ],
)
def test_bad_options_are_refused(data, options, message):
    with pytest.raises(lp.UsageError, match=message):
        make(data, **options)


def test_huge_weights_do_not_overflow(data):
    assert set(ids_of(make(data, weights=[1e308] * 3 + [0] * 597))) == {0, 1, 2}


@pytest.mark.parametrize("split", ["train", "val"])
def test_a_local_rank_keeps_its_share_in_a_new_order(packed, split):
    shares = []
    for rank in range(2):
        loader = make(lp.Dataset(packed, split), 4, shuffle="local", rank=rank, world_size=2, pad=False)
        epochs = [ids_of(loader) for _ in range(3)]
        assert len({tuple(sorted(ids)) for ids in epochs}) == 1
        assert len({tuple(ids) for ids in epochs}) == 3
        shares.append(sorted(epochs[0]))
    assert sorted(shares[0] + shares[1]) == list(range(len(loader.dataset)))
    assert shares[0] != list(range(len(shares[0])))
