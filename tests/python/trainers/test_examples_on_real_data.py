"""Every example that uses torch, on real data, with its batches going through the stand-in GPU.

The examples for JAX and TensorFlow take NumPy arrays, and so no device of ours: see test_frameworks.py.
"""

import math
import re
import sys

import pytest
from launch import EXAMPLES, private_host, run

import lumi_pack as lp

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def clothing(real_data, tmp_path_factory):
    pack = tmp_path_factory.mktemp("clothing") / "pack"
    lp.pack(real_data / "clothing", pack, progress=False)
    return pack


@pytest.fixture
def example(forced_device, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_example(name, *words, launcher=(sys.executable,), **variables):
        monkeypatch.delenv("PYTEST_CURRENT_TEST")  # With it, Ultralytics saves runs beside its own package.
        output = run(*launcher, EXAMPLES / name, *words, **variables).stdout
        assert forced_device() > 0, "no batch went through the device"
        print(output[-1500:])
        return output

    return run_example


def numbers(word, output):
    return [float(number) for number in re.findall(rf"{word} (\d+\.\d+|nan)", output)]


def test_the_demo_learns(example, real_data):
    losses = numbers("loss", example("demo.py", real_data / "clothing"))
    assert losses[-1] < 0.85 * losses[0]


def test_two_ranks_learn_with_ddp(example, clothing, need_tool):
    flags = "--model=resnet18", "--size=32", "--batch-size=16", "--epochs=3"
    with private_host(need_tool) as host:
        torchrun = [*host, "torchrun", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
        output = example("ddp.py", clothing, *flags, launcher=torchrun, GLOO_SOCKET_IFNAME="lo")
    losses = numbers("loss", output)
    assert losses[-1] < losses[0]
    assert f"of {len(lp.Dataset(clothing, 'val'))} right" in output


@pytest.mark.parametrize("name", ["timm", "huggingface"])
def test_a_pretrained_model_gets_far_better_than_chance_at_ten_classes(example, clothing, name):
    assert numbers("accuracy", example(f"train_{name}.py", clothing, "--size=64", "--epochs=2"))[-1] > 0.3


def test_lightning_gets_better_than_chance_at_ten_classes(example, clothing):
    assert numbers("accuracy", example("train_lightning.py", clothing, "--size=32", "--epochs=4"))[-1] > 0.15


def test_yolo_trains_with_finite_losses(example, real_data, tmp_path):
    lp.pack(real_data / "annotated/voc-bccd", "pack", progress=False)
    flags = "--model=yolo11n.yaml", "--size=96", "--epochs=2", "--no-plots"
    example("train_yolo.py", "pack", *flags, YOLO_CONFIG_DIR=tmp_path, NO_ALBUMENTATIONS_UPDATE=1)
    [results] = tmp_path.rglob("results.csv")
    header, *rows = (line.split(",") for line in results.read_text().splitlines())
    losses = [float(row[header.index("train/box_loss")]) for row in rows]
    assert len(losses) == 2
    assert all(0 < loss < math.inf for loss in losses)


def test_a_parquet_file_is_written_and_read_back(example, real_data):
    import pyarrow.parquet

    [table] = (real_data / "annotated/parquet").glob("*.parquet")
    assert f"{pyarrow.parquet.read_metadata(table).num_rows} pictures" in example(
        "write_stream.py", "pack", table
    )


def test_buckets_with_captions_learn(example, real_data):
    lp.pack(real_data / "annotated/webdataset-cc12m", "pack", progress=False)
    losses = numbers("loss", example("bucket_captions.py", "pack", "--size=128", "--epochs=8"))
    assert losses[-1] < 0.5 * losses[0]
