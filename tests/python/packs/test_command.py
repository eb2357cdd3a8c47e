"""The lumi-pack command, as a shell or a batch system meets it."""

import json
import os
import pty
import random
import resource
import shutil
import signal
import subprocess
import time
import zipfile

import numpy as np
import pytest
from PIL import Image

FORMATS = ["zip", "hdf5", "squashfs"]


def run(*words, status=0, **options):
    done = subprocess.run(["lumi-pack", *map(str, words)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    generator = np.random.default_rng(0)
    for split, count in [("train", 60), ("valid", 6)]:
        for i in range(count):
            path = folder / split / ["cat", "dog"][i % 2] / f"{i}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(generator.integers(0, 256, (150, 200, 3), np.uint8)).save(path)
    return folder


@pytest.fixture(scope="module")
def packed(source, tmp_path_factory):
    dest = tmp_path_factory.mktemp("packed") / "pack"
    run("pack", source, dest, "--shard-size", "256K")
    return dest


@pytest.fixture
def as_root():
    if os.geteuid() != 0:
        pytest.skip("needs root")


def test_the_summary_and_info_count_each_split(source, tmp_path):
    summary = run("pack", source, tmp_path / "pack").stdout
    assert [line.split()[:2] for line in summary.splitlines()[:3]] == [
        ["split", "images"],
        ["train", "60"],
        ["val", "6"],
    ]
    info = json.loads(run("info", tmp_path / "pack", "--json").stdout)
    assert info["classes"] == ["cat", "dog"]
    assert {split["name"]: split["samples"] for split in info["splits"]} == {"train": 60, "val": 6}


@pytest.mark.parametrize(
    "command", ["pack", "info", "verify", "unpack", "index", "preview", "mount", "bench"]
)
def test_help_has_an_example(command):
    assert f"lumi-pack {command} " in run(command, "--help").stdout.partition("Examples:")[2]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["pakc"], 'did you mean "pack"?'),
        (["pack", "a", "b", "--shardsize", "1G"], 'did you mean "--shard-size"?'),
        (["pack", "a", "b", "--format", "hdf"], 'did you mean "hdf5"?'),
        (["pack", "a", "b", "--shard-size", "big"], "such as 512M"),
        (["pack", "a", "b", "--task", "4/4"], "from 0 to N-1"),
        (["pack", "a", "b.zip", "--format", "hdf5"], "does not fit"),
        (["pack", "a", "b", "--quality", "70"], "needs --encode jpeg"),
        (["pack", "a"], "DEST is required"),
    ],
)
def test_bad_usage_is_status_2_with_advice(words, message, tmp_path):
    assert message in run(*words, status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_a_missing_source_is_status_1(tmp_path):
    assert "absent: cannot open: No such file" in run("pack", "absent", "pack", status=1, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_terminal_gets_a_bar_and_a_log_does_not(source, tmp_path):
    (tmp_path / "many").mkdir()
    for i in range(25):
        (tmp_path / f"many/{i}").symlink_to(source / "train/cat")
    leader, follower = pty.openpty()
    slowly = ["--encode", "png", "--threads", "1"]
    subprocess.run(
        ["lumi-pack", "pack", tmp_path / "many", tmp_path / "a", *slowly], stderr=follower, check=True
    )
    shown = os.read(leader, 65536).decode()
    os.close(leader)
    os.close(follower)
    assert "packing [" in shown
    assert " left " in shown
    assert "\x1b" not in run("pack", source, tmp_path / "b").stderr


def test_help_offers_only_what_can_be_typed():
    text = run("append", "--help").stdout
    assert "--no-strict " in text
    assert "{false}" not in text
    assert "s3://" not in text


def test_no_name_reaches_the_terminal_as_control_codes(source, tmp_path):
    name = "\x1b]0;title\x07$(touch pwned)"
    shutil.copytree(source / "valid/cat", tmp_path / "source" / name)
    (tmp_path / "source" / name / "\x1b[2J.jpg").write_text("no picture")
    outputs = [run("pack", "source", "pack", "--no-strict", cwd=tmp_path)]
    outputs += [run("info", "pack", *flag, cwd=tmp_path) for flag in [[], ["--json"]]]
    outputs.append(run("pack", "source", "strict", status=1, cwd=tmp_path))
    for output in outputs:
        assert "pwned" in output.stdout + output.stderr
        assert not set(output.stdout + output.stderr) & {"\x1b", "\x07"}
    assert not (tmp_path / "pwned").exists()


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.slow
def test_a_pack_killed_at_any_time_is_finished_by_the_same_command(format, source, tmp_path):
    dest = tmp_path / "pack"
    command = ["pack", source, dest, "--format", format, "--shard-size", "128K"]

    def start():
        process = subprocess.Popen(["lumi-pack", *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        process.stderr.readline()  # The layout is found, so the program has loaded.
        return process, time.monotonic()

    process, started = start()
    process.communicate()
    seconds = time.monotonic() - started
    expected = files_in(dest)
    generator = random.Random(format)
    for number in [signal.SIGTERM] * 3 + [signal.SIGKILL] * 7:
        shutil.rmtree(dest)
        process, _ = start()
        time.sleep(generator.uniform(0, seconds))
        process.send_signal(number)
        process.communicate()
        committed = (dest / ".lumi-pack-ready").exists()
        if not committed and not (dest / "manifest.json").exists():
            run("info", dest, status=1)
        finished = {path.name: path.stat().st_ino for path in dest.glob(".lumi-pack-build-*/[!.]*-0*")}
        if committed or not (dest / "manifest.json").exists():
            run(*command)
        assert files_in(dest) == expected
        assert finished == {name: (dest / name).stat().st_ino for name in finished}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.usefixtures("as_root")
def test_a_really_full_disk_is_status_1_and_keeps_the_old_pack(format, source, tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=700k", "none", tmp_path], check=True)
    try:
        dest = tmp_path / "pack"
        run("pack", source / "valid", dest)
        error = run(
            "pack", source, dest, "--format", format, "--shard-size", "256K", "--overwrite", status=1
        ).stderr
        assert str(dest) in error
        assert "cannot write: No space left on device" in error
        assert run("verify", dest).stdout == "6 files intact\n"
    finally:
        subprocess.run(["umount", tmp_path], check=True)


def test_input_past_a_limit_is_refused_under_a_memory_cap(source, tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))

    shutil.copytree(source / "valid", tmp_path / "source")
    photo = bytearray((source / "valid/cat/0.jpg").read_bytes())
    size_at = photo.index(b"\xff\xc0") + 5
    photo[size_at : size_at + 4] = b"\xff\x00\xff\x00"
    (tmp_path / "source/cat/huge.jpg").write_bytes(photo)
    with open(tmp_path / "source/cat/long.png", "wb") as file:
        file.truncate((1 << 30) + 1)
    error = run("pack", tmp_path / "source", tmp_path / "a", "--strict", status=1, preexec_fn=cap).stderr
    assert "limit" in error

    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("cat/0.jpg", bytes(300 << 20))
    assert "bomb.zip" in run("pack", tmp_path / "bomb.zip", tmp_path / "b", status=1, preexec_fn=cap).stderr


def test_preview_draws_the_boxes_where_the_labels_put_them(tmp_path):
    for folder in ["images", "labels"]:
        (tmp_path / "source" / folder / "train").mkdir(parents=True)
    Image.new("RGB", (640, 640)).save(tmp_path / "source/images/train/a.png")
    (tmp_path / "source/labels/train/a.txt").write_text("0 0.5 0.75 0.5 0.25\n")
    (tmp_path / "source/data.yaml").write_text("train: images/train\nnames: [cat]\n")
    run("pack", tmp_path / "source", tmp_path / "pack")
    run("preview", tmp_path / "pack", "-o", tmp_path / "sheet.png")
    tile = np.asarray(Image.open(tmp_path / "sheet.png"))[6:326, 6:326].any(axis=2)
    assert list(np.flatnonzero(tile[240])) == [80, 240]
    assert list(np.flatnonzero(tile[:, 200])) == [200, 280]


@pytest.mark.usefixtures("as_root")
def test_mount_shows_the_original_tree_and_refuses_damage(source, packed, tmp_path):
    shutil.copytree(packed, tmp_path / "pack")
    expected = files_in(source)
    lost = expected.pop("valid/dog/1.jpg")
    shard = tmp_path / "pack/val-00000.zip"
    shard.write_bytes(shard.read_bytes().replace(lost, lost[:-9] + bytes(9)))
    run("mount", "pack", "files", cwd=tmp_path)
    try:
        files = tmp_path / "files"
        assert {str(path.relative_to(files)) for path in files.rglob("*.jpg")} == {
            *expected,
            "valid/dog/1.jpg",
        }
        assert {name: (files / name).read_bytes() for name in expected} == expected
        with pytest.raises(OSError, match="Input/output error"):
            (files / "valid/dog/1.jpg").read_bytes()
        with pytest.raises(OSError, match="Read-only"):
            (files / "new").write_text("")
        assert not (files / "train/ca").exists()
    finally:
        subprocess.run(["umount", tmp_path / "files"], check=True)


def test_bench_gives_a_rate_and_names_the_limit(packed):
    output = run("bench", packed).stdout
    assert "60 images in" in output
    assert "images/s" in output
    assert " is the limit: " in output
