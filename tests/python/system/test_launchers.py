"""Ranks, packing and examples/ddp.py under real launchers. Open MPI and Slurm are slow and need root."""

import json
import os
import re
import shlex
import sys

import pytest
import torch
from launch import EXAMPLES, draw_shapes, private_host, private_slurm, run
from places import STAND_IN, SUPPORT

import lumi_pack as lp

SMALL = ["--model=shufflenet_v2_x0_5", "--size=32", "--batch-size=16", "--learning-rate=3e-3"]
MEETING = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": 29500, "GLOO_SOCKET_IFNAME": "lo"}
MPI_FLAGS = ["--allow-run-as-root", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo"]
VARIABLES = {"torchrun": "RANK", "mpirun": "OMPI_COMM_WORLD_RANK", "srun": "SLURM_PROCID"}
LAUNCHERS = ["torchrun", *(pytest.param(name, marks=pytest.mark.slow) for name in ("mpirun", "srun"))]
THREADS = [
    sys.executable,
    "-c",
    "import os, lumi_pack as lp; os.write(1, b'%d ' % lp._core.default_threads())",
]


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    root = tmp_path_factory.mktemp("shapes")
    lp.pack(draw_shapes(root / "source"), root / "pack", shard_size="64K", progress=False)
    return root


@pytest.fixture(scope="module")
def host(need_tool):
    with private_host(need_tool) as prefix:
        yield prefix


@pytest.fixture(scope="module")
def slurm(host, need_tool, tmp_path_factory):
    with private_slurm({"localhost": host}, tmp_path_factory.mktemp("slurm"), need_tool) as prefix:
        yield prefix


@pytest.fixture(scope="module", params=LAUNCHERS)
def launcher(request):
    return request.param


@pytest.fixture(scope="module")
def launch(launcher, request, need_tool, tmp_path_factory):
    """Runs a command on some ranks."""

    def start(ranks, *command, **variables):
        if launcher == "torchrun":
            # Its TCP stores would listen on every address, so the ranks meet in files.
            variables["TORCH_DISABLE_SHARE_RDZV_TCP_STORE"] = 1
            prefix = ["torchrun", f"--nproc-per-node={ranks}", "--no-python", "--local-addr=127.0.0.1"]
            prefix += ["--rdzv-backend=c10d", "--rdzv-conf=store_type=file"]
            prefix += [f"--rdzv-endpoint={tmp_path_factory.mktemp('torchrun')}/store"]
        elif launcher == "mpirun":
            prefix = [*request.getfixturevalue("host"), need_tool("mpirun"), "-n", ranks]
            prefix += MPI_FLAGS
        else:
            prefix = [*request.getfixturevalue("slurm"), "srun", f"--ntasks={ranks}"]
        return run(*prefix, *command, **MEETING, **variables)

    return start


class Job:
    """What two ranks saw and printed while they ran on_each_rank.py."""

    def __init__(self, folder, result):
        self.folder, self.output, self.log = folder, result.stdout, result.stderr
        self.ranks = [json.loads((folder / f"{rank}.json").read_text()) for rank in (0, 1)]


@pytest.fixture(scope="module", params=["host", "forced"])
def job(launcher, launch, shapes, tmp_path_factory, request):
    folder = tmp_path_factory.mktemp("job")
    script = [sys.executable, SUPPORT / "on_each_rank.py", folder, shapes / "pack", *SMALL]
    meeting = [f"--init-method=file://{folder}/store"] if launcher == "torchrun" else []
    path = f"{os.environ['PYTHONPATH']}:{EXAMPLES}"
    if request.param == "forced":
        path += f":{STAND_IN}"
    variables = {"PYTHONPATH": path, "STAND_IN_LOG": folder / "stand-in.log"}
    result = launch(2, *script, "--epochs=5", "--save-every=4", *meeting, **variables)
    assert (folder / "stand-in.log").exists() == (request.param == "forced")
    return Job(folder, result)


def epochs_in(output):
    """The epoch, steps, loss and validation samples of each line that ddp.py printed."""
    lines = re.findall(r"epoch (\d+): (\d+) steps, loss (\S+), \d+ of (\d+) right", output)
    return [tuple(map(float, line)) for line in lines]


def test_each_rank_says_once_what_it_is_and_who_told_it(job, launcher):
    lines = sorted(re.findall(r"^lumi-pack: (rank \d of \d, from \S+)", job.log, re.MULTILINE))
    assert lines == [f"rank {rank} of 2, from {VARIABLES[launcher]}" for rank in (0, 1)]


def test_the_ranks_share_the_samples(job):
    assert sorted(job.ranks[0]["ids"] + job.ranks[1]["ids"]) == list(range(240))


def test_the_ranks_share_the_cores(job, launcher):
    half = 1 if launcher == "srun" else max(1, lp._core.default_threads() // 2)  # Slurm grants a CPU a task.
    assert [seen["threads"] for seen in job.ranks] == [min(seen["cores"], half) for seen in job.ranks]


def test_a_peek_on_rank_0_leaves_the_ranks_in_step(job):
    first, second = job.ranks
    assert first["epoch"] == second["epoch"] == 1
    assert sorted(first["ids after a peek"] + second["ids after a peek"]) == list(range(240))
    assert set(first["ids after a peek"]) != set(first["ids"])


def test_ranks_that_hold_different_subsets_get_an_error(job):
    assert not any("same subsets" in seen for seen in job.ranks)
    assert any("hold different subsets" in seen.get("different subsets", "") for seen in job.ranks)


def test_the_example_learns_and_scores_each_held_out_sample_once(job):
    epochs = epochs_in(job.output)[:5]
    assert [(epoch, steps, count) for epoch, steps, _, count in epochs] == [(n, 7, 31) for n in range(5)]
    assert epochs[-1][2] < 0.75 * epochs[0][2], job.output


def test_the_example_resumes_in_mid_epoch_to_the_weights_of_an_unbroken_run(job):
    assert [line[:2] for line in epochs_in(job.output)[5:]] == [(4, 3)]
    unbroken, resumed = (torch.load(job.folder / f"{name}.pt")["model"] for name in ("unbroken", "resumed"))
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)


def test_a_distributed_pack_has_the_bytes_of_a_lone_one(launcher, launch, shapes, tmp_path):
    command = ["lumi-pack", "pack", shapes / "source", tmp_path / "pack", "--shard-size=64K", "--distributed"]
    log = launch(3, *command).stderr
    assert sorted(re.findall(rf"task (\d) of 3, from {VARIABLES[launcher]} ", log)) == ["0", "1", "2"]
    together, alone = (
        {path.name: path.read_bytes() for path in (root / "pack").iterdir()} for root in (tmp_path, shapes)
    )
    assert len(alone) > 6
    assert together == alone


def sbatch(slurm, folder, *command):
    """Runs `command` as the batch script of a job with two tasks, and gives its output."""
    script = f"--wrap={shlex.join(map(str, command))}"
    run(
        *slurm,
        "sbatch",
        "--wait",
        "--ntasks=2",
        "--cpus-per-task=2",
        f"--output={folder}/out",
        script,
        **MEETING,
    )
    return (folder / "out").read_text()


@pytest.mark.slow
def test_a_batch_script_without_srun_is_one_rank_and_srun_continues_its_training(slurm, shapes, tmp_path):
    script = [
        sys.executable,
        EXAMPLES / "ddp.py",
        shapes / "pack",
        f"--checkpoint={tmp_path}/last.pt",
        *SMALL,
    ]
    alone = epochs_in(sbatch(slurm, tmp_path, *script, "--epochs=3"))
    assert [line[:2] for line in alone] == [(0, 15), (1, 15), (2, 15)]
    together = epochs_in(sbatch(slurm, tmp_path, "srun", *script, "--epochs=4"))
    assert [line[:2] for line in together] == [(3, 7)]
    assert together[0][2] < 0.75 * alone[0][2]


@pytest.mark.slow
def test_a_batch_script_without_srun_packs_and_loads_everything(slurm, shapes, tmp_path):
    output = sbatch(
        slurm, tmp_path, "lumi-pack", "pack", shapes / "source", tmp_path / "pack", "--distributed"
    )
    assert "task 0 of 1" in output
    count = "import sys, lumi_pack as lp; print(len(list(lp.Loader(sys.argv[1], output='numpy'))))"
    assert sbatch(slurm, tmp_path, sys.executable, "-c", count, tmp_path / "pack") == "240\n"


@pytest.mark.slow
def test_under_srun_torchrun_numbers_the_ranks(slurm, shapes, tmp_path):
    torchrun = ["srun", "--ntasks=1", "torchrun", "--nproc-per-node=2", EXAMPLES / "ddp.py", shapes / "pack"]
    result = run(*slurm, *torchrun, *SMALL, "--epochs=1", f"--checkpoint={tmp_path}/last.pt", **MEETING)
    assert [line[:2] for line in epochs_in(result.stdout)] == [(0, 7)]


@pytest.mark.slow
def test_a_lone_task_takes_the_cores_that_it_has(slurm, host, need_tool):
    mpirun = [*host, need_tool("mpirun"), *MPI_FLAGS, "-n", 1, "--bind-to"]
    everything = [str(lp._core.default_threads())]
    assert run(*slurm, "srun", "--ntasks=1", "--cpus-per-task=8", *THREADS).stdout.split() == everything
    assert run(*mpirun, "none", *THREADS).stdout.split() == everything
    assert run(*mpirun, "hwthread", *THREADS).stdout.split() == ["1"]
