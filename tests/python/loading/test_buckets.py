"""Batches of pictures with like aspects."""

from itertools import islice

import numpy as np
import pytest
from drawn import ids_of
from PIL import Image

import lumi_pack as lp

BUCKETS = [(16, 8), (12, 12), (8, 16), (8, 32)]
COUNT = 203


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    random, pack = np.random.default_rng(0), tmp_path_factory.mktemp("buckets") / "pack"
    sizes = random.integers(16, 64, (COUNT, 2))
    pictures = (Image.fromarray(random.integers(0, 256, (*size, 3), np.uint8)) for size in sizes)
    lp.write(pack, {"train": ((picture, 0) for picture in pictures)}, progress=False)
    return lp.Dataset(pack)


def nearest(data):
    aspects = np.log([width / height for height, width in BUCKETS])
    own = np.log(data.sizes[:, 1] / data.sizes[:, 0])
    distances = np.abs(own[:, None] - aspects)
    return [set(np.flatnonzero(row < row.min() + 1e-9)) for row in distances]


def make(data, batch_size=8, **options):
    return lp.Loader(data, batch_size, buckets=BUCKETS, ragged=True, output="numpy", threads=1, **options)


def real_ids(batches):
    return [id for batch in batches for id in batch.ids.tolist()[: len(batch.ids) - batch.padding]]


@pytest.mark.parametrize("window", ["512M", "64K"])
@pytest.mark.parametrize(("world_size", "shuffle"), [(1, True), (3, True), (2, False)])
def test_ranks_get_equally_many_batches_of_one_bucket_and_together_every_picture(
    data, world_size, shuffle, window
):
    options = {"world_size": world_size, "shuffle": shuffle, "seed": 0, "window_bytes": window}
    loaders = [make(data, rank=rank, **options) for rank in range(world_size)]
    shares = [list(loader) for loader in loaders]
    assert len({*map(len, shares), *map(len, loaders)}) == 1
    assert sorted(id for share in shares for id in real_ids(share)) == list(range(COUNT))
    buckets = nearest(data)
    for share in shares:
        mixed = [not set.intersection(*(buckets[id] for id in batch.ids)) for batch in share]
        assert not any(mixed[: -len(BUCKETS)])


def test_reads_stay_large(data):
    plain, bucketed = lp.Loader(data, 8, ragged=True, seed=0), make(data, seed=0)
    list(plain), list(bucketed)
    assert bucketed.stats()["reads"] == plain.stats()["reads"] < COUNT / 8


def test_a_resume_is_exact_and_other_ranks_and_batch_sizes_get_each_unseen_picture_once(data):
    state, seen = None, []
    for world_size, batch_size, steps in [(2, 8, 3), (2, 5, 2), (3, 4, None)]:
        loaders = [
            make(data, batch_size, seed=1, rank=rank, world_size=world_size) for rank in range(world_size)
        ]
        for loader in loaders:
            if state:
                loader.load_state_dict(state)
            batches = iter(loader)
            seen += real_ids(islice(batches, steps))
        state = loader.state_dict()
        if steps:
            resumed = make(data, batch_size, rank=world_size - 1, world_size=world_size)
            resumed.load_state_dict(state)
            assert ids_of(resumed) == ids_of(batches)
    assert sorted(seen) == list(range(COUNT))
    with pytest.raises(lp.UsageError, match="other buckets"):
        lp.Loader(data).load_state_dict(state)


def test_drop_last_does_not_always_drop_the_widest(data):
    loader, buckets = make(data, drop_last=True, seed=0), nearest(data)
    dropped = {min(buckets[id]) for _ in range(8) for id in set(range(COUNT)) - set(ids_of(loader))}
    assert len(dropped) > 2


def test_aspect_buckets_fill_the_area_in_whole_steps():
    shapes = lp.aspect_buckets(1024)
    assert (shapes[0], shapes[-1]) == ((2048, 512), (512, 2048))
    assert {(1024, 1024), (832, 1216), (1344, 768)} < set(shapes)
    assert all(h % 64 == w % 64 == 0 and 0.93 < h * w / 1024**2 <= 1 for h, w in shapes)


@pytest.mark.parametrize("buckets", [[], 1024, [1024, 768], [(0, 8)], [(8.5, 8)]])
def test_bad_buckets_are_refused(data, buckets):
    with pytest.raises(lp.UsageError, match="bucket"):
        lp.Loader(data, buckets=buckets)
