"""Threads and ranks under each launcher's variables. The mask is pretended, to fit any machine."""

import os
import pty
import shlex
import shutil
import subprocess
import sys

import pytest
from drawn import python_command

import lumi_pack as lp

SRUN = "SLURM_PROCID=11 SLURM_NODEID=1 SLURM_STEP_NUM_TASKS=16 SLURM_STEP_TASKS_PER_NODE=8(x2)"
SRUN += " SLURM_CPUS_ON_NODE=56"
ONE_TASK = "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 SLURM_STEP_TASKS_PER_NODE=1(x2) SLURM_CPUS_ON_NODE=56"
TORCHRUN = "RANK=3 WORLD_SIZE=16 LOCAL_WORLD_SIZE=8"
MPI = "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=16 OMPI_COMM_WORLD_LOCAL_SIZE=8"
LAUNCHES = {  # The variables, the mask and the threads.
    "srun, bound": (SRUN, 7, 7),
    "srun, unbound": (SRUN, 56, 7),
    "srun, bound to a socket": (SRUN, 28, 7),
    "the AI Guide": (f"{SRUN} RANK=11 WORLD_SIZE=16 LOCAL_WORLD_SIZE=8", 7, 7),
    "its variables on half a node": (
        "SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=8 SLURM_STEP_TASKS_PER_NODE=4(x2) SLURM_CPUS_ON_NODE=28 "
        "RANK=1 WORLD_SIZE=8 LOCAL_WORLD_SIZE=8",
        7,
        7,
    ),
    "its variables without srun": ("SLURM_CPUS_ON_NODE=56 LOCAL_WORLD_SIZE=8 WORLD_SIZE=8", 56, 56),
    "torchrun under srun": (f"{ONE_TASK} {TORCHRUN}", 56, 7),
    "torchrun, and the script binds": (f"{ONE_TASK} {TORCHRUN}", 7, 7),
    "Open MPI, bound": (f"{MPI} SLURM_CPUS_ON_NODE=56", 7, 7),
    "Open MPI, unbound": (MPI, 512, 64),
    "DeepSpeed": ("RANK=3 WORLD_SIZE=16 LOCAL_SIZE=8", 512, 64),
    "Hydra": ("PMI_RANK=3 PMI_SIZE=16 MPI_LOCALNRANKS=8", 512, 64),
    "Lightning on one node": ("LOCAL_RANK=3 WORLD_SIZE=8 MASTER_ADDR=127.0.0.1", 512, 64),
    "Lightning on unknown nodes": ("LOCAL_RANK=3 WORLD_SIZE=16 MASTER_ADDR=node1", 56, 56),
}
no_quota = pytest.mark.skipif(
    lp._core.default_threads() < len(os.sched_getaffinity(0)), reason="a cgroup quota limits the threads"
)


def variables(text):
    return dict(word.split("=") for word in text.split())


@no_quota
def test_a_rank_gets_its_share_of_the_cores_in_a_container(troubled, singularity):
    script = f"""
        import os, lumi_pack as lp
        for text, mask, _ in {list(LAUNCHES.values())!r}:
            given = dict(word.split("=") for word in text.split())
            os.environ.update(given, TROUBLE_CORES=str(mask))
            print(lp._core.default_threads())
            for name in given:
                del os.environ[name]
    """
    output = subprocess.check_output([*singularity, *python_command(script)], env=os.environ | troubled)
    found = dict(zip(LAUNCHES, map(int, output.split()), strict=True))
    assert found == {name: threads for name, (_, _, threads) in LAUNCHES.items()}


COUNT = "import sys, lumi_pack as lp; print('samples', len(list(lp.Loader(sys.argv[1], output='numpy'))))"


@no_quota
def test_the_rank_notice_gives_the_threads_and_why(troubled, singularity, packed):
    environment = os.environ | troubled | variables(f"{SRUN} TROUBLE_CORES=7")
    result = subprocess.run(
        [*singularity, *python_command(COUNT, packed)], env=environment, capture_output=True
    )
    assert result.stderr.decode().endswith("(srun); it uses 7 threads, since it has 7 cores to itself\n")


@no_quota
def test_ranks_of_mp_spawn_share_the_cores_once_their_number_is_known(monkeypatch):
    monkeypatch.setenv("MASTER_ADDR", "localhost")
    assert lp._core.find_threads(2)[0] == max(1, len(os.sched_getaffinity(0)) // 2)


PTY = variables("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4 SLURM_PTY_PORT=1234")


def test_what_is_typed_into_the_shell_of_srun_pty_reads_all_the_data(packed):
    ours, theirs = pty.openpty()
    typed = shlex.join([sys.executable, "-c", COUNT, str(packed)])
    shell = ["setsid", "--ctty", "--wait", "bash", "--norc", "-i", "-c", f"{typed}; exit"]
    result = subprocess.run(shell, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, env=os.environ | PTY)
    os.close(theirs)
    os.close(ours)
    assert result.stdout == b"samples 61\n"


def test_task_0_of_srun_pty_that_may_have_company_is_stopped(packed):
    ours, theirs = pty.openpty()
    task = ["setsid", "--ctty", "--wait", *python_command(COUNT, packed)]
    result = subprocess.run(task, stdin=theirs, capture_output=True, env=os.environ | PTY)
    os.close(theirs)
    os.close(ours)
    assert b"Leave out --pty, or give world_size=1" in result.stderr


def test_task_0_of_an_srun_that_was_typed_into_that_shell_reads_its_share(packed, tmp_path):
    (tmp_path / "slurmstepd").symlink_to(shutil.which("bash"))
    step = [tmp_path / "slurmstepd", "-c", f"{shlex.join(python_command(COUNT, packed))}; exit"]
    result = subprocess.run(step, env=os.environ | PTY, capture_output=True, start_new_session=True)
    assert result.stdout == b"samples 16\n"
