"""Two ranks with a process group agree on their seed and pass, or are stopped."""

import json
import os
import sys
from datetime import timedelta

import pytest
from launch import finished, started
from places import SUPPORT

import lumi_pack as lp


def ids(batches):
    return [id for batch in batches for id in batch.ids.tolist()]


def run_cases(pack, store, rank, late_seconds):
    """Gives what each case returned on this rank, or its error."""
    import time
    from itertools import islice

    import torch
    import torch.distributed as dist

    timeout = timedelta(seconds=60) if not late_seconds else None
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2, timeout=timeout)
    whole = lp.Dataset(pack, transform=lp.transforms.RandomCrop(4))
    data = lp.Subset(whole, range(60))

    def make(data=data, batch_size=3, **options):
        return lp.Loader(data, batch_size, threads=1, **options)

    def own_seeds(seed=5):
        torch.manual_seed(seed + rank)
        return [ids(make()) for _ in range(2)]

    def looks_on_one_rank():
        loader = make()
        if rank == 0:
            next(iter(make(batch_size=16)))
            next(iter(loader))
        return [ids(loader)]

    def preview(sets_epoch):
        loader = make()
        if rank == 0:
            list(islice(loader, 2))
        if sets_epoch:
            loader.set_epoch(0)
        return [ids(loader)]

    def short_passes():
        loader = make()
        return [ids(islice(loader, 9)) for _ in range(3)]

    def state_on_one_rank():
        loader = make(seed=1)
        if rank == 0:
            loader.load_state_dict({**loader.state_dict(), "consumed": [[2, 3]]})
        return ids(loader)

    def late():
        time.sleep(rank * (late_seconds or 0.5))
        return [ids(make(shuffle=False))]

    def side_by_side():
        first, second = make(), make()
        next(iter(first))
        return [ids(each) for each in zip(*zip(first, second, strict=True), strict=True)]

    class Drawing:
        def __init__(self, generator=None):
            self.generator = generator

        def __iter__(self):
            return iter(torch.randperm(60, generator=self.generator).tolist())

    def with_sampler(sampler):
        torch.manual_seed(rank)
        loader = make(sampler=sampler)
        return [ids(loader), ids(loader)]

    def alone(count, **options):
        dist.distributed_c10d._get_default_store().set_timeout(timedelta(seconds=0.5))
        loader = make(lp.Subset(whole, range(count)), shuffle=False, seed=0, **options)
        next(iter(loader))
        return [ids(make(world_size=1)), ids(islice(loader, len(loader)))] if rank == 0 else None

    cases = {
        "own seeds": own_seeds,
        "own seeds again": own_seeds,
        "looks on one rank": looks_on_one_rank,
        "preview and set_epoch": lambda: preview(sets_epoch=True),
        "short passes": short_passes,
        "late": late,
        "preview": lambda: preview(sets_epoch=False),
        "state on one rank": state_on_one_rank,
        "given seeds": lambda: ids(make(seed=rank)),
        "subsets": lambda: ids(make(lp.random_split(whole, [0.8, 0.2], seed=rank)[0])),
        "sampler": lambda: with_sampler(Drawing()),
        "torch's sampler": lambda: with_sampler(torch.utils.data.DistributedSampler(data)),
        "samplers that differ": lambda: with_sampler(Drawing(torch.Generator().manual_seed(rank))),
        "side by side": side_by_side,
        "alone": lambda: alone(60),
        "alone with few batches and a given rank": lambda: alone(12, rank=rank, world_size=2),
    }
    seen = {}
    for name, case in ({"late": late} if late_seconds else cases).items():
        try:
            seen[name] = case()
        except lp.UsageError as error:
            seen[name] = str(error)
        dist.barrier()
    dist.destroy_process_group()
    os.environ.update(RANK=str(rank), WORLD_SIZE="2")
    with pytest.raises(lp.UsageError, match="process group was destroyed"):
        ids(make())
    return seen


def on_two_ranks(pack, folder, late_seconds=0):
    command = [sys.executable, __file__, pack, folder / "store"]
    variables = {"GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": f"{os.environ['PYTHONPATH']}:{SUPPORT}"}
    with (
        started(*command, 0, late_seconds, **variables) as first,
        started(*command, 1, late_seconds, **variables) as second,
    ):
        ranks = [json.loads(finished(process).stdout.splitlines()[-1]) for process in (first, second)]
    return {name: [rank[name] for rank in ranks] for name in ranks[0]}


@pytest.fixture(scope="module")
def seen(packed, tmp_path_factory):
    return on_two_ranks(packed, tmp_path_factory.mktemp("ranks"))


@pytest.mark.parametrize(
    "case",
    [
        "own seeds",
        "looks on one rank",
        "preview and set_epoch",
        "late",
        "side by side",
        "sampler",
        "torch's sampler",
    ],
)
def test_the_ranks_have_each_sample_once_in_every_pass(seen, case):
    for first, second in zip(*seen[case], strict=True):
        assert sorted(first + second) == list(range(60))


def test_a_new_loader_has_a_new_order_which_torchs_seed_decides(seen):
    assert seen["own seeds"][0][0] != seen["own seeds"][0][1]
    assert seen["side by side"][0][0] != seen["side by side"][0][1]
    assert seen["own seeds"] == seen["own seeds again"]


def test_passes_that_all_ranks_leave_early_stay_in_step(seen):
    assert [len(set(first + second)) for first, second in zip(*seen["short passes"], strict=True)] == [54] * 3


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("preview", "not in the same pass"),
        ("state on one rank", "not in the same pass"),
        ("given seeds", "different seeds"),
        ("subsets", "different subsets"),
        ("samplers that differ", "different indices"),
    ],
)
def test_ranks_that_would_repeat_and_miss_samples_are_both_stopped(seen, case, cause):
    assert all(cause in message for message in seen[case])


def test_a_rank_that_evaluates_alone_is_stopped_and_told_what_to_do(seen):
    assert "world_size=1" in seen["alone"][0]
    assert "world_size=1" in seen["alone with few batches and a given rank"][0]


@pytest.mark.slow
def test_a_rank_that_comes_minutes_late_is_waited_for(packed, tmp_path):
    [first], [second] = on_two_ranks(packed, tmp_path, late_seconds=150)["late"]
    assert first + second == list(range(60))


if __name__ == "__main__":
    print(json.dumps(run_cases(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))), flush=True)
    os._exit(0)
