"""The folder that tools/gpu-check gathers, in an environment with only torch, torchvision and pytest."""

import shutil
import subprocess

import pytest
from places import ROOT
from test_wheel import CONDA_TOOLS, VERSION, attempt, run, wheel_for

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    tool = next(filter(shutil.which, CONDA_TOOLS), None) or pytest.skip("needs a conda tool")
    prefix = tmp_path_factory.mktemp("bare") / "environment"
    packages = f"python={VERSION}", "pytorch=*=cpu*", "torchvision=*=cpu*", "pytest"
    subprocess.run(
        [tool, "create", "-qy", "-p", prefix, "--override-channels", "-c", "conda-forge", *packages],
        check=True,
    )
    return prefix / "bin/python"


@pytest.fixture(scope="module")
def gathered(tmp_path_factory):
    run(ROOT / "tools/gpu-check", wheel_for(VERSION))
    return shutil.copytree(ROOT / "dist/gpu-check", tmp_path_factory.mktemp("elsewhere") / "gpu-check")


def test_without_a_gpu_the_check_fails(python, gathered):
    result = attempt(python, gathered / "run.py")
    assert (result.returncode, "finds no GPU" in result.stdout) == (1, True), result.stdout


def test_a_rehearsal_tests_and_measures_and_leaves_the_folder_as_it_was(python, gathered):
    files = sorted(gathered.rglob("*"))
    output = run(python, gathered / "run.py", "--rehearse")
    print(output)
    assert "REHEARSED" in output
    assert "PASSED" not in output
    assert {"1", "7"} <= {line.split()[0] for line in output.splitlines() if line.endswith("%")}
    assert sorted(gathered.rglob("*")) == files
