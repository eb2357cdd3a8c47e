"""The TensorFlow and JAX examples, in a Python that has no torch.

They install both from PyPI, unless LUMI_PACK_FRAMEWORKS names a virtual environment that has them.
"""

import contextlib
import json
import os
import re
import sys
from pathlib import Path

import pytest
from launch import EXAMPLES, draw_shapes, finished, private_host, run, started

import lumi_pack as lp

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = os.environ.get("LUMI_PACK_FRAMEWORKS")
    if not folder:
        run(sys.executable, "-m", "venv", folder := tmp_path_factory.mktemp("frameworks"))
        # TensorFlow 2.22 cannot be imported beside NumPy 2.6.
        run(folder / "bin/pip", "install", "--no-compile", "jax", "numpy<2.5", "pillow", "tensorflow-cpu")
    python = Path(folder, "bin/python")
    assert run(python, "-c", "import importlib.util as u; print(u.find_spec('torch'))").stdout == "None\n"
    return python


@pytest.fixture(autouse=True)
def cpp_runtime_of_the_build(monkeypatch):
    """PyPI's TensorFlow would load the system's, which can be too old for a conda environment's compiler."""
    runtime = Path(sys.base_prefix, "lib/libstdc++.so.6")
    if runtime.exists():
        monkeypatch.setenv("LD_PRELOAD", str(runtime))


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    root = tmp_path_factory.mktemp("shapes")
    lp.pack(draw_shapes(root / "source"), root / "pack", progress=False)
    return root / "pack"


def require_learning(result, steps):
    losses = [float(loss) for loss in re.findall(rf": {steps} steps, loss (\S+)", result.stdout)]
    assert len(losses) == 8, result.stdout
    assert losses[-1] < losses[0] / 2, result.stdout
    return losses


@pytest.mark.parametrize("framework", ["jax", "tensorflow"])
def test_one_process_learns(python, shapes, framework):
    require_learning(run(python, EXAMPLES / f"feed_{framework}.py", shapes, 8), steps=15)


def test_two_tensorflow_workers_learn_together_on_half_the_samples_each(python, shapes, need_tool):
    cluster = {"worker": ["127.0.0.1:23450", "127.0.0.1:23451"]}
    with private_host(need_tool) as host, contextlib.ExitStack() as stack:
        command = [*host, python, EXAMPLES / "feed_tensorflow.py", shapes, 8]
        configs = [json.dumps({"cluster": cluster, "task": {"type": "worker", "index": n}}) for n in (0, 1)]
        workers = [stack.enter_context(started(*command, TF_CONFIG=config)) for config in configs]
        first, second = (require_learning(finished(worker), steps=7) for worker in workers)
    assert first == second


@pytest.mark.parametrize("framework", ["jax", "tensorflow"])
def test_one_process_learns_from_real_photos(python, real_data, framework, tmp_path):
    lp.pack(real_data / "clothing", tmp_path / "pack", progress=False)
    output = run(python, EXAMPLES / f"feed_{framework}.py", tmp_path / "pack", 8).stdout
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", output)]
    assert losses[-1] < 0.95 * losses[0], output
