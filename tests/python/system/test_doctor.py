import os
import re
import shutil
import struct
import subprocess

import pytest
from PIL import Image

import lumi_pack as lp
from lumi_pack.doctor import _gpu
from lumi_pack.doctor.__main__ import main


@pytest.fixture
def doctor(capsys):
    def run(*words, status=0):
        assert main([*map(str, words), "--seconds=0.05"]) == status
        return capsys.readouterr().out

    return run


@pytest.fixture
def eight_ranks(monkeypatch):
    for name, value in {"SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 8, "SLURM_CPUS_ON_NODE": 1}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("SLURM_STEP_TASKS_PER_NODE", "8")


def test_a_rank_prints_one_line_and_then_what_to_change(doctor, packed, eight_ranks):
    first, *findings = doctor(packed).splitlines()
    rates = r"reads [\d,]+ MB/s \([1-9][\d,]* images/s\), decodes [1-9][\d,]* images/s"
    assert re.fullmatch(rf"rank 0 of 8 on \S+: \d+ cores?, \d threads?, .*GPU.*, {rates}", first)
    assert any("--cpus-per-task=7" in line for line in findings)


def test_a_forgotten_srun_and_an_unpacked_archive_are_named(doctor, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_NTASKS", "8")
    output = doctor(shutil.make_archive(tmp_path / "own", "zip", folder))
    assert "put srun in front" in output
    assert "`lumi-pack pack` makes that faster" in output


@pytest.mark.parametrize(
    ("side", "suffix", "options", "advised"),
    [
        (1400, "jpg", [], True),
        (1200, "jpg", [], False),
        (1400, "png", [], False),
        (1400, "jpg", ["--resize=300"], False),
    ],
)
def test_pack_bench_and_the_doctor_recommend_dct_scaling_for_large_jpegs(
    doctor, tmp_path, side, suffix, options, advised
):
    (tmp_path / "source/class").mkdir(parents=True)
    Image.new("L", (1500, side), 90).save(tmp_path / f"source/class/0.{suffix}")
    for words in (["pack", "source", "pack", *options], ["bench", "pack"]):
        output = subprocess.check_output(["lumi-pack", *words], cwd=tmp_path, text=True)
        assert ("dct_scaling=True" in output) == advised, words
    assert ("dct_scaling=True" in doctor(tmp_path / "pack")) == advised


@pytest.mark.parametrize(("has_boxes", "size"), [(False, 224), (True, 640)])
def test_packing_from_python_recommends_dct_scaling_too(tmp_path, capsys, has_boxes, size):
    (tmp_path / "source/class").mkdir(parents=True)
    Image.new("L", (1500, 1400), 90).save(tmp_path / "source/class/0.jpg")
    if has_boxes:
        (tmp_path / "source/class/0.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    lp.pack(tmp_path / "source", tmp_path / "pack")
    assert f"about {size} pixels, Loader(dct_scaling=True)" in capsys.readouterr().err


def plain_layout(targets):
    """struct lov_user_md_v1, and a lov_user_ost_data_v1 for each stripe."""
    head = struct.pack("<II16xIHH", 0x0BD10BD0, 1, 1 << 20, len(targets), 0)
    return head + b"".join(struct.pack("<16xII", 0, target) for target in targets)


def progressive_layout(targets):
    """struct lov_comp_md_v1 with two parts, of which the second lies beyond the file's end."""
    used, unused = plain_layout(targets), plain_layout([0xFFFFFFFF])
    head = struct.pack("<IIIHH16x", 0x0BD60BD0, 128 + len(used + unused), 2, 0, 2)
    head += struct.pack("<IIQQII16x", 1, 0x10, 0, 1 << 30, 128, len(used))
    head += struct.pack("<IIQQII16x", 2, 0, 1 << 30, 2**64 - 1, 128 + len(used), len(unused))
    return head + used + unused


@pytest.mark.parametrize("layout", [plain_layout, progressive_layout])
def test_too_few_lustre_targets_for_the_ranks_are_named(doctor, packed, eight_ranks, monkeypatch, layout):
    monkeypatch.setattr(os, "getxattr", lambda *_: layout([3, 17]))
    assert "only 2 of Lustre's storage targets, too few for 8 ranks" in doctor(packed)
    monkeypatch.setattr(os, "getxattr", lambda *_: layout(range(8)))
    assert "Lustre" not in doctor(packed)


def test_copies_that_arrive_damaged_fail_the_check(doctor, monkeypatch):
    monkeypatch.setattr(_gpu, "examine", lambda: _gpu.Gpu("", "GPU 0", False, 2e10))
    assert "do not train on this node" in doctor(status=1)
