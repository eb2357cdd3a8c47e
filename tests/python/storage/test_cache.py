"""`cache_dir` saves requests, keeps within `cache_bytes`, and can go wrong only at the cost of a refetch."""

import os
import pickle
import random
import shutil
import subprocess

import numpy as np
import pytest
from drawn import contents, python_command, run_python
from s3 import flip, loader
from sources import encoded

import lumi_pack as lp

pytest_plugins = ["s3_fixtures"]


def shard_requests(proxy):
    """Since the last call."""
    count = sum(".zip" in seen.path for seen in proxy.log)
    proxy.log.clear()
    return count


def sizes(folder):
    return [path.stat().st_size for path in folder.iterdir()]


def test_the_ranks_of_a_node_need_no_request_in_later_epochs(address, proxy, packed, home):
    script = """
        import sys, lumi_pack as lp
        list(lp.Loader(sys.argv[1], output="numpy", rank=int(sys.argv[2]), world_size=3, cache_dir="cache"))
    """
    ranks = [subprocess.Popen(python_command(script, address, rank)) for rank in range(3)]
    assert [rank.wait() for rank in ranks] == [0, 0, 0]
    assert shard_requests(proxy) > 0
    cached, local = loader(address, cache_dir="cache"), loader(packed)
    for _ in range(3):
        assert contents(cached) == contents(local)
    assert pickle.loads(pickle.dumps(cached.dataset)).read(7) == local.dataset.read(7)
    assert shard_requests(proxy) == 0
    [file] = (home / "cache").iterdir()
    assert file.stat().st_mode & 0o77 == 0


def test_a_subset_needs_no_request_for_the_gaps_that_it_never_fetched(address, proxy):
    half = lp.random_split(lp.Dataset(address, cache_dir="cache"), [0.5, 0.5])[0]
    cached = loader(half)
    list(cached)
    assert shard_requests(proxy) > 0
    for _ in range(5):
        list(cached)
    assert shard_requests(proxy) == 0


def test_all_splits_together_keep_within_the_limit(address, proxy, packed, home):
    options = {"cache_dir": "cache", "cache_bytes": "100K"}
    val, train = loader(address, split="val", **options), loader(address, **options)
    list(val), list(train)
    first = proxy.shard_bytes()
    proxy.log.clear()
    list(val), list(train)
    assert 0 < proxy.shard_bytes() < first - 60_000
    assert sum(sizes(home / "cache")) == 100 << 10
    assert contents(loader(address, cache_dir="cache", cache_bytes=70_000)) == contents(loader(packed))
    assert sum(sizes(home / "cache")) == 70_000


def test_an_unused_cache_gives_way_and_other_files_stay(address, home):
    list(loader(address, split="val", cache_dir="cache"))
    [old] = (home / "cache").iterdir()
    (home / "cache/notes.txt").write_text("mine")
    for path in (home / "cache").iterdir():
        os.utime(path, (0, 0))
    list(loader(address, cache_dir="cache", cache_bytes=100_000))
    assert not old.exists()
    assert sorted(sizes(home / "cache")) == [4, 100_000]


@pytest.mark.parametrize("seed", range(4))
def test_damage_in_the_cache_costs_only_a_refetch(seed, address, proxy, packed, home):
    list(loader(address, cache_dir="cache"))
    [file] = (home / "cache").iterdir()
    content, chance = bytearray(file.read_bytes()), random.Random(seed)
    for _ in range(4):
        at, other = chance.randrange(len(content) - 4096), 1024 * chance.randrange(100)
        content[at] ^= 1
        content[other + 1024 : other + 2048] = chance.choice([bytes(1024), content[other : other + 1024]])
    file.write_bytes(content[: chance.randrange(len(content) // 2, len(content))])
    shard_requests(proxy)
    for is_first in (True, False):
        assert contents(loader(address, cache_dir="cache")) == contents(loader(packed))
        assert (shard_requests(proxy) > 0) == is_first


def test_a_cache_that_cannot_grow_gives_one_warning(address, packed):
    script = """
        import resource, sys, lumi_pack as lp
        cached, local = lp.Dataset(sys.argv[1], cache_dir="cache"), lp.Dataset(sys.argv[2])
        cached.read(0)
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_100, 30_100))
        for _ in range(2):
            assert all(cached.read(id) == local.read(id) for id in range(61))
    """
    assert (
        run_python(script, address, packed).stderr.count("what cache_dir cannot keep is fetched again") == 1
    )


def test_damage_that_was_fetched_does_not_outlive_its_repair(address, bucket, packed):
    flip(bucket / "pack/train-00000.zip", 20_000)
    with pytest.raises(lp.DataError, match="fails its checksum"):
        list(loader(address, cache_dir="cache"))
    shutil.copy(packed / "train-00000.zip", bucket / "pack")
    assert contents(loader(address, cache_dir="cache")) == contents(loader(packed))


def test_wrong_bytes_that_no_job_has_looked_at_are_fetched_again(address, proxy, packed):
    def zeroed(exchange):
        status, headers, body = exchange.forward()
        return exchange.answer(status, headers, bytes(len(body)))

    # The job ends at its first sample, and leaves the others that it had fetched in the cache.
    proxy.fault = lambda exchange: exchange.reads_samples and zeroed(exchange)
    with pytest.raises(lp.DataError, match="fails its checksum"):
        list(loader(address, cache_dir="cache"))
    proxy.fault = lambda _: False
    assert contents(loader(address, cache_dir="cache")) == contents(loader(packed))
    shard_requests(proxy)
    list(loader(address, cache_dir="cache"))
    assert shard_requests(proxy) == 0


def noisy_jpegs(count):
    for seed in range(count):
        pixels = np.random.default_rng(seed).integers(0, 256, (200, 200, 3), np.uint8)
        yield encoded(pixels, "JPEG"), {"boxes": [[10, 10, 90, 90]], "labels": [seed]}


def by_id(pack, **options):
    data = lp.Dataset(pack, **options)
    return [np.asarray(data[i][0]).tobytes() for i in range(len(data))]


def in_mosaics(pack, **options):
    batches = lp.Loader(pack, 2, transform=[lp.transforms.Mosaic(64)], output="numpy", seed=0, **options)
    return [batch.images.tobytes() for batch in batches]


@pytest.mark.parametrize("read", [by_id, in_mosaics])
def test_wrong_bytes_in_the_cache_are_fetched_again_for_any_reader(read, tmp_path):
    pack, cache = tmp_path / "pack", tmp_path / "cache"
    lp.write(pack, {"train": noisy_jpegs(12)}, progress=False)
    intact = (pack / "train-00000.zip").read_bytes()
    (pack / "train-00000.zip").write_bytes(bytes(len(intact)))
    with pytest.raises(lp.DataError, match="fails its checksum"):
        list(
            lp.Loader(pack, 1, output="numpy", shuffle=False, threads=1, prefetch_batches=1, cache_dir=cache)
        )
    assert sum(path.stat().st_blocks * 512 for path in cache.iterdir()) > len(intact) / 2
    (pack / "train-00000.zip").write_bytes(intact)
    assert read(pack, cache_dir=cache) == read(pack)


def test_a_wrong_seek_table_does_not_stay_in_the_cache(tmp_path, capfd):
    pack, [(jpeg, _)] = tmp_path / "pack", noisy_jpegs(1)
    lp.write(pack, {"train": noisy_jpegs(1)}, progress=False)
    for is_damaged in True, False:
        flip(pack / "train-00000.zip", (pack / "train-00000.zip").read_bytes().find(jpeg) - 20)
        by_id(pack, cache_dir=tmp_path / "cache")
        assert ("its seek table is not" in capfd.readouterr().err) == is_damaged


def test_a_pack_never_gets_the_bytes_of_the_one_that_it_replaced(address, bucket, folder):
    list(loader(address, cache_dir="cache"))
    lp.pack(folder, bucket / "pack", shard_size="64K", seed=1, overwrite=True, progress=False)
    assert contents(loader(address, cache_dir="cache")) == contents(loader(bucket / "pack"))


def test_mistaken_options_are_refused(address, packed):
    with pytest.raises(lp.UsageError, match="needs a cache_dir"):
        lp.Dataset(address, cache_bytes="1G")
    with pytest.raises(lp.UsageError, match="give them to the Dataset"):
        loader(lp.Dataset(address), cache_dir="cache")
    with pytest.raises(lp.IoError, match="cannot create"):
        lp.Dataset(address, cache_dir=packed / "manifest.json")


def test_the_parts_of_a_concat_keep_their_caches(address, proxy, packed):
    def joined(root, **options):
        return loader(lp.concat([lp.Dataset(root, split, **options) for split in ("train", "val")]))

    cached, local = joined(address, cache_dir="cache"), joined(packed)
    assert contents(cached) == contents(local)
    assert shard_requests(proxy) > 0
    assert contents(cached) == contents(local)
    assert shard_requests(proxy) == 0
