"""The wheel with each extra, in an environment of its own that has PyPI's newest releases."""

import re

import pytest
import tomllib
from archives import held, parquet, windows_zip
from drawn import draw_yolo
from launch import EXAMPLES, draw_shapes
from manual import blocks
from places import ROOT
from sources import JPEG
from test_wheel import SCRIPT, VERSION, make_venv, run, wheel_for

pytestmark = pytest.mark.slow

EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]


def example(name, *flags):
    return "python", EXAMPLES / name, "packed", *flags


def learns(output):
    return float(re.findall(r"accuracy (\S+)", output)[-1]) > 0.8


def with_torch(shell, folder):
    assert "ok, torch is installed" in shell("python", SCRIPT, "torch", "torchvision")


def with_ultralytics(shell, folder):
    draw_yolo(folder / "yolo", "boxes")
    (folder / "yolo/data.yaml").write_text("train: images/train\nval: images/train\nnc: 2\n")
    shell("lumi-pack", "pack", "yolo", "packed", "--overwrite")
    flags = "--model=yolo11n.yaml", "--epochs=1", "--size=64", "--no-plots"
    # Under pytest, Ultralytics would save into its own installation.
    shell("env", "-u", "PYTEST_CURRENT_TEST", f"YOLO_CONFIG_DIR={folder}", *example("train_yolo.py", *flags))
    assert list(folder.rglob("best.pt"))


def with_huggingface(shell, folder):
    assert learns(shell(*example("train_huggingface.py", "--size=48", "--epochs=4")))


def with_timm(shell, folder):
    assert learns(shell(*example("train_timm.py", "--size=48", "--epochs=4")))


def with_lightning(shell, folder):
    assert learns(shell(*example("train_lightning.py", "--size=32", "--epochs=5")))


def with_albumentations(shell, folder):
    code = blocks("docs/albumentations.md", "python")[0] + "print(images.shape)"
    assert "[8, 3, 224, 224]" in shell("python", "-c", code)


def classes_in(shell, source):
    shell("lumi-pack", "pack", source, "other", "--strict")
    return shell("python", "-c", "import lumi_pack; print(*lumi_pack.Dataset('other').classes)").split()


def with_parquet(shell, folder):
    rows = [{"image": held(JPEG), "label": name} for name in ("ant", "bee", "ant")]
    (folder / "train.parquet").write_bytes(parquet(rows))
    assert classes_in(shell, "train.parquet") == ["ant", "bee"]


def with_deflate64(shell, folder):
    (folder / "set.zip").write_bytes(windows_zip({b"ant/1.jpg": JPEG, b"bee/1.jpg": JPEG}, method=9))
    assert classes_in(shell, "set.zip") == ["ant", "bee"]


# What those jobs import besides: the model, MixUp, or ToTensorV2.
ALSO = {"huggingface": ["timm"], "lightning": ["torch"], "albumentations": ["torch"]}


@pytest.fixture(scope="module")
def uv(tmp_path_factory):
    """Unlike pip, it unpacks torch only once for all environments."""
    folder = make_venv(tmp_path_factory.mktemp("uv"), "uv")
    return folder / "bin/uv", f"--cache-dir={folder}/cache"


@pytest.mark.parametrize("extra", EXTRAS)
def test_the_wheel_does_the_job_of_each_extra(extra, uv, tmp_path):
    venv, folder = make_venv(tmp_path / "venv"), tmp_path / "work"

    def shell(*command):
        return run(*command, venv=venv, cwd=folder)

    def install(*extras):
        shell(*uv, "pip", "install", f"--python={venv}", f"{wheel_for(VERSION)}[{','.join(extras)}]")

    draw_shapes(folder / "shapes")
    install(extra)
    shell("lumi-pack", "pack", "shapes", "packed")
    if extra in ("huggingface", "ultralytics"):
        shell("python", "-c", f"import lumi_pack.{extra}")
    install(extra, *ALSO.get(extra, []))
    globals()[f"with_{extra}"](shell, folder)
