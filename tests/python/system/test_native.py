"""Separate CMake projects against an installed, then moved, copy of the library."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from drawn import draw_yolo
from launch import EXAMPLES, draw_shapes, run
from manual import blocks
from PIL import Image
from places import TESTS

import lumi_pack as lp


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return tmp_path_factory.mktemp("native")


@pytest.fixture(scope="module")
def prefix(work):
    run("cmake", "--install", os.environ["LUMI_PACK_BUILD"], "--prefix", work / "installed")
    return (work / "installed").rename(work / "moved")


@pytest.fixture(scope="module")
def libtorch(need_tool):
    if torch.version.cuda:  # Its CMake package then insists on the toolkit.
        need_tool(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc")


def build(source, prefix, target, *flags):
    """Copies `source` beside the prefix, so that ccache sees the same relative paths in every run."""
    copy = shutil.copytree(source, prefix.parent / target)
    flags += (
        f"-DCMAKE_PREFIX_PATH={prefix};{torch.utils.cmake_prefix_path}",
        "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache",
    )
    run("cmake", "-S", copy, "-B", copy / "build", "-G", "Ninja", *flags)
    run("ninja", "-C", copy / "build", target, CCACHE_BASEDIR=prefix.parent)
    return copy / "build" / target


def test_the_moved_command_runs_on_the_moved_library(prefix, packed):
    assert "train" in run(prefix / "bin/lumi-pack", "info", packed).stdout
    found = re.search(r"liblumi_pack\.so\.[\d.]+ => (\S+)", run("ldd", prefix / "bin/lumi-pack").stdout)
    assert Path(found[1]).resolve().is_relative_to(prefix)


def test_the_library_and_the_command_install_as_one_file_each(tmp_path):
    for component in ("library", "command"):
        run(
            "cmake",
            "--install",
            os.environ["LUMI_PACK_BUILD"],
            "--prefix",
            tmp_path,
            "--component",
            component,
        )
    names = sorted(path.name for path in tmp_path.rglob("*") if not path.is_dir())
    assert names == [f"liblumi_pack.so.{lp.__version__.rpartition('.')[0]}", "lumi-pack"]


def test_a_program_without_libtorch_reads_the_pixels_that_pillow_reads(prefix, folder, packed, tmp_path):
    reader = build(EXAMPLES / "native", prefix, "read", "-DCMAKE_DISABLE_FIND_PACKAGE_Torch=ON")
    lines = [line.split() for line in run(reader, packed, tmp_path / "crops").stdout.splitlines()]
    assert sorted(folder / name for _, name in lines) == sorted(folder.glob("train/*/*"))
    crops = np.fromfile(tmp_path / "crops", np.uint8).reshape(-1, 32, 32, 3)
    for (label, name), crop in zip(lines, crops, strict=True):
        pixels = np.asarray(Image.open(folder / name).convert("RGB"))
        top, left = (round((side - 32) / 2) for side in pixels.shape[:2])
        assert np.array_equal(crop, pixels[top : top + 32, left : left + 32])
        assert ["Bee", "ant", "cow"][int(label)] == name.split("/")[1]


@pytest.mark.slow
@pytest.mark.parametrize("with_torch", [False, True])
def test_the_code_in_the_manual_runs(prefix, folder, with_torch, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    Path("imagenet").symlink_to(folder)
    code, own_step, libtorch_code = blocks("docs/reference/cpp.md", "cpp")
    code += (
        own_step
        + "lp::Loader dark(data, {.transform = darkening}); dark.start(); if (!dark.next()) return 1;\n"
    )
    (project,) = blocks("docs/reference/cpp.md", "cmake")
    if with_torch:
        request.getfixturevalue("libtorch")
        code += (
            "namespace nn = torch::nn; nn::Sequential model(nn::Flatten(), nn::Linear(3 * 224 * 224, 3));\n"
        )
        code += "model->to(torch::kBFloat16); {\n" + libtorch_code.replace("kCUDA", "kCPU") + "}"
        project += "find_package(Torch REQUIRED)\ntarget_link_libraries(trainer PRIVATE ${TORCH_LIBRARIES})"
        project += "\ntarget_link_options(trainer PRIVATE LINKER:--allow-shlib-undefined)"
    includes = re.compile(r"^#include.*\n", re.MULTILINE)
    source = tmp_path / "source"
    source.mkdir()
    (source / "main.cpp").write_text(
        "".join(includes.findall(code)) + f"int main() {{{includes.sub('', code)}}}"
    )
    (source / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(manual C CXX)\nadd_executable(trainer main.cpp)\n"
        + project
    )
    shutil.rmtree(prefix.parent / "trainer", ignore_errors=True)
    run(build(source, prefix, "trainer"))
    assert len(lp.Dataset("packed")) == 61


@pytest.mark.slow
def test_the_libtorch_trainer_learns(libtorch, prefix, tmp_path):
    trainer = build(EXAMPLES / "native", prefix, "train")
    lp.pack(draw_shapes(tmp_path / "shapes"), tmp_path / "pack", progress=False)
    output = run(trainer, tmp_path / "pack", 5).stdout
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", output)]
    assert len(losses) == 5
    assert losses[-1] < losses[0] / 2, output


@pytest.fixture(scope="module")
def adapter(libtorch, prefix):
    return build(TESTS / "native", prefix, "adapter")


@pytest.mark.parametrize(
    "check", ["bytes", "conversions", "division", "position", "streams", "storage", "errors"]
)
@pytest.mark.slow
def test_the_libtorch_loader_agrees_with_the_plain_one(adapter, packed, check):
    run(adapter, check, packed)


@pytest.mark.parametrize("kind", ["polygons", "keypoints"])
@pytest.mark.slow
def test_the_libtorch_loader_gives_the_objects_of_the_plain_one_in_four_copies(adapter, kind, tmp_path):
    draw_yolo(tmp_path / "yolo", kind)
    lp.pack(tmp_path / "yolo", tmp_path / "pack", progress=False)
    run(adapter, "objects", tmp_path / "pack")
    run(adapter, "copies", tmp_path / "pack")


@pytest.mark.parametrize(
    ("check", "name"), [("objects", "coco.zip"), ("masks", "masks.h5"), ("fields", "captions")]
)
@pytest.mark.slow
def test_the_libtorch_loader_gives_the_labels_of_a_version_2_pack(adapter, check, name):
    run(adapter, check, TESTS / "packs/v2" / name)


@pytest.mark.slow
def test_the_libtorch_loader_gives_fields_of_every_kind_as_tensors(adapter, tmp_path):
    plane = np.uint8([[1, 2]] * 3)
    pictures = dict.fromkeys(["image", "mask", "after"], Image.fromarray(plane))
    same = pictures | {
        "label": {"boxes": [[0, 0, 1, 1]], "labels": [0]},
        "depth": np.float16(plane),
        "text": "a",
    }
    samples = [same | {"tokens": np.arange(i + 1), "price": i / 2} for i in range(2)]
    lp.write(tmp_path / "pack", {"val": samples}, progress=False)
    run(adapter, "columns", tmp_path / "pack")
