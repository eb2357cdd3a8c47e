"""The commands and job scripts of docs/lumi.md, on a private Slurm that has LUMI's partitions."""

import os
import re
import shutil
import sys

import pytest
from drawn import draw_yolo
from launch import EXAMPLES, draw_shapes, private_host, private_slurm, run, wait_until
from manual import blocks
from test_launchers import SMALL, epochs_in
from test_wheel import make_venv, wheel_for

import lumi_pack as lp

pytestmark = pytest.mark.slow

SETTINGS, INSTALL, PACK, DOCTOR, TRAIN, REQUEUE, YOLO, _, EASYBUILD, _ = blocks("docs/lumi.md", "sh")
PARTITIONS = "".join(f"PartitionName={name} Nodes=ALL\n" for name in ("small", "small-g", "standard-g"))

# As in LUMI's images, torch is found only through the image's PYTHONPATH, which SINGULARITYENV_ replaces.
# A job fails if it skips the image's entry point, or leaves MIOpen's folder for its ranks to make.
SINGULARITY = """#!/bin/bash
[[ $1 == run || -z $SLURM_JOB_ID ]] && [[ -d ${{MIOPEN_USER_DB_PATH-/}} ]] || exit 1
shift
while [[ $1 == -B ]]; do shift 2; done
export PYTHONPATH=${{SINGULARITYENV_PYTHONPATH-{packages}}}
export PATH=${{SINGULARITYENV_PREPEND_PATH:+$SINGULARITYENV_PREPEND_PATH:}}{python}:/usr/bin:/bin
"${{@:2}}"
exit
"""


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    """A project's folder, with what the page says to copy there."""
    folder = tmp_path_factory.mktemp("scratch")
    for file in [
        *EXAMPLES.glob("lumi/*"),
        EXAMPLES / "ddp.py",
        EXAMPLES / "train_yolo.py",
        wheel_for("3.12"),
    ]:
        shutil.copy(file, folder)
    (folder / "bin").mkdir()
    paths = {"packages": os.path.dirname(pytest.__path__[0]), "python": os.path.dirname(sys.executable)}
    for name, script in {"module": "#!/bin/sh\n", "singularity": SINGULARITY.format(**paths)}.items():
        (folder / "bin" / name).write_text(script)
        (folder / "bin" / name).chmod(0o755)
    return folder


@pytest.fixture(scope="module")
def shell(scratch, need_tool, tmp_path_factory):
    """Runs commands on the login node, after the page's settings. `sbatch` waits for its job."""
    folder = tmp_path_factory.mktemp("slurm")
    (folder / "gres.conf").write_text("Name=gpu File=/dev/tty[0-7]\n")
    lumi = {"cpus": 128, "hardware": "RealMemory=500000 Gres=gpu:8", "more": "GresTypes=gpu\n" + PARTITIONS}
    variables = {"PATH": f"{scratch}/bin:{os.environ['PATH']}", "SBATCH_WAIT": 1, "GLOO_SOCKET_IFNAME": "lo"}
    variables["YOLO_CONFIG_DIR"] = scratch
    with (
        private_host(need_tool) as host,
        private_slurm({"localhost": host}, folder, need_tool, **lumi) as slurm,
    ):

        def commands(text):
            script = f"cd {scratch}\nunset PYTEST_CURRENT_TEST\n{SETTINGS}{text}"
            return run(*slurm, "bash", "-ec", script, **variables).stdout

        assert lp.__version__ in commands(INSTALL)
        yield commands


def log_of(output, scratch):
    return scratch / f"slurm-{re.search(r'job (.+)', output)[1]}.out"


@pytest.fixture(scope="module")
def job(shell, scratch):
    """Submits a job with more arguments, once `packed` is there, and gives what it printed."""
    draw_shapes(scratch / "imagenet")
    shell(PACK)
    return lambda line, *more: log_of(shell(" ".join([line.strip(), *more])), scratch).read_text()


def test_the_environment_has_few_files_and_is_the_one_that_is_used(shell, scratch):
    assert sum(1 for _ in (scratch / "venv").rglob("*") if "__pycache__" not in _.parts) < 200
    found = shell("singularity exec $SIF python -c 'import torch, lumi_pack; print(lumi_pack.__file__)'")
    assert found.startswith(str(scratch / "venv"))


def test_the_doctor_and_the_training_run_on_8_ranks(job):
    assert sorted(re.findall(r"^rank (\d) of 8 on", job(DOCTOR), re.MULTILINE)) == list("01234567")
    assert [line[:2] for line in epochs_in(job(TRAIN, *SMALL, "--epochs=1"))] == [(0, 1)]


def test_a_job_near_its_time_limit_saves_and_goes_on_after_its_requeue(job, shell, scratch):
    # With this limit, the time is up from the start.
    words = [REQUEUE.strip().replace("sbatch ", "sbatch --time=14 ", 1), *SMALL, "--epochs=1 --save-every=4"]
    log = log_of(shell("unset SBATCH_WAIT\n" + " ".join(words)), scratch)
    number = log.stem.removeprefix("slurm-")
    wait_until(
        lambda: re.search(r"(?s)JobState=PENDING.*Restarts=1", shell(f"scontrol show job {number}")), log
    )
    assert epochs_in(log.read_text()) == []
    shell(f"scontrol update JobId={number} TimeLimit=60")
    wait_until(lambda: "JobState=COMPLETED" in shell(f"scontrol show job {number}"), log)
    assert [line[:2] for line in epochs_in(log.read_text())] == [(0, 7 - 4)]


def test_the_yolo_job_trains(job, scratch):
    draw_yolo(scratch / "yolo", "boxes")
    (scratch / "yolo/data.yaml").write_text("train: images/train\nval: images/train\nnc: 2\n")
    lp.pack(scratch / "yolo", scratch / "yolo-packed", progress=False)
    job(YOLO, "--model=yolo11n.yaml --epochs=1 --size=64 --no-plots")
    assert list(scratch.rglob("best.pt"))


def test_the_easybuild_module_adds_lumi_pack_and_keeps_torch(shell, scratch, need_tool):
    need_tool("modulecmd")
    make_venv(scratch / "easybuild", "easybuild")
    shell(f"""
        export PATH=$PWD/easybuild/bin:$PATH EASYBUILD_PREFIX=$PWD/modules
        export EASYBUILD_MODULES_TOOL=EnvironmentModules EASYBUILD_MODULE_SYNTAX=Tcl
        eval "$(modulecmd bash autoinit)" && unset -f module
        export EASYBUILD_ALLOW_MODULES_TOOL_MISMATCH=1 EASYBUILD_ALLOW_USE_AS_ROOT_AND_ACCEPT_CONSEQUENCES=1
        {EASYBUILD}""")
    found = shell("""
        unset SINGULARITYENV_PREPEND_PATH
        eval "$(MODULEPATH=$PWD/modules/modules/all modulecmd bash load lumi-pack)"
        test -z "${SINGULARITYENV_PYTHONPATH+set}"
        singularity exec $SIF python -c 'import torch, lumi_pack; print(lumi_pack.__file__)'""")
    assert found.startswith(str(scratch / "modules"))
