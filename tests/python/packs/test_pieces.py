"""Packs that are written in pieces, by one task or by many. Each is compared with one that is not."""

import contextlib
import io
import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tarfile

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from archives import held, parquet
from launch import private_host, run
from PIL import Image
from sources import JPEG, save

import lumi_pack as lp

BOX = {"boxes": [[1, 1, 4, 5]], "labels": ["dog"]}
NO_BOX = {"boxes": [], "labels": []}


@pytest.fixture
def small_pieces(monkeypatch):
    """From its call on, a piece holds a few samples."""
    return lambda memory="2K": monkeypatch.setenv("LUMI_PACK_PIECE_MEMORY", memory)


def picture(number):
    return JPEG + number.to_bytes(4, "little")


def mask(*numbers):
    return Image.fromarray(np.resize(np.array(numbers, np.min_scalar_type(max(numbers))), (48, 64)))


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list) else repr(np.asarray(value).tolist())


def everything(pack):
    found = {}
    for split in lp.info(pack)["splits"]:
        data = lp.Dataset(pack, split["name"])
        found[split["name"]] = {
            "counts": [split[key] for key in ("samples", "bytes", "unlabelled", "objects")],
            "classes": data.classes,
            "fields": data.fields,
            "files": [data.read(i) for i in range(len(data))],
            "labels": [plain(data[i][1]) for i in range(len(data))],
            "columns": {key: plain(data.column(key)) for key in data.fields},
        }
    return list(found.items())


def write(dest, samples, **options):
    return lp.write(dest, {"train": iter(samples)}, progress=False, **options)


def pieces_in(pack):
    return {path.name.split("-task")[1].rsplit("-", 1)[0] for path in pack.glob("*-task*.zip")}


def hidden_in(pack):
    return [name for name in os.listdir(pack) if name.startswith(".")]


VALUES = {
    "numbered classes": {"label": [0, 1, None, 7, -1, 2]},
    "named classes": {"label": ["m", "z", "b", "m", None, "a"]},
    "digits as names": {"label": ["0", "1", "10", "2", "0", "2"]},
    "a task without labels": {"label": [None, None, "b", "a", None, None]},
    "classes, then fractions": {"label": [0, 3, 0.5, 1, 2, 2]},
    "classes, then large numbers": {"label": [0, 3, 10**9, 1, 2, 2]},
    "objects": {"label": [NO_BOX, NO_BOX, *(BOX | {"labels": [name], "iscrowd": [0]} for name in "zbma")]},
    "black masks among white": {"label": [mask(0), mask(0), mask(0, 255), mask(255), mask(0), mask(0)]},
    "masks of classes": {"label": [mask(0, 255), mask(0), mask(0, 1), mask(2), mask(0), mask(4, 255)]},
    "wide masks": {"label": [mask(0, 255), mask(0), mask(300), mask(1), mask(2), mask(0, 65535)]},
    "fields that widen": {
        "label": [0] * 6,
        "number": [True, False, 2, 3, 0.5, 1],
        "tokens": [[1], [2], [3, 4], [5, 6], [7], list(range(200))],
        "note": ["a", "b", "x" * 2000, "c", "d", "e"],
        "late": [None, None, None, None, "here", None],
    },
}


@pytest.mark.parametrize("options", [{}, {"resize": 24}], ids=["whole", "resized"])
@pytest.mark.parametrize("in_pieces", [False, True])
@pytest.mark.parametrize(("other", "expected"), [(2, [2, 65535]), (255, [1, 1]), (65535, [1, 1])])
def test_65535_in_a_mask_is_white_only_if_all_masks_are_black_and_white(
    other, expected, in_pieces, options, tmp_path
):
    halves = [np.repeat([[0] * 32 + [number] * 32], 48, 0) for number in (other, 65535)]
    files = [io.BytesIO(), io.BytesIO()]
    for half, file in zip(halves, files, strict=True):
        Image.fromarray(half.astype(np.min_scalar_type(half.max()))).save(file, "png")
    samples = [{"image": JPEG, "mask": file.getvalue()} for file in files]
    shares = [samples[:1], samples[1:]] if in_pieces else [samples]
    for task, share in enumerate(shares):
        lp.write(tmp_path, {"val": share}, task=(task, len(shares)), progress=False, **options)
    (batch,) = lp.Loader(tmp_path, 2, split="val")
    assert [each.unique().tolist() for each in batch.labels] == [[0, number] for number in expected]


def samples_of(values):
    return [{"image": picture(i)} | {key: each[i] for key, each in values.items()} for i in range(6)]


@pytest.mark.parametrize("values", VALUES.values(), ids=VALUES)
def test_pieces_and_tasks_give_what_one_piece_gives(values, small_pieces, tmp_path):
    samples = samples_of(values)
    write(tmp_path / "whole", samples)
    expected = everything(tmp_path / "whole")
    results = [write(tmp_path / "tasks", samples[2 * i : 2 * i + 2], task=(i, 3)) for i in (2, 0, 1)]
    assert [result.info is None for result in results] == [True, True, False]
    small_pieces("1")
    write(tmp_path / "pieces", samples)
    for name, count in ("tasks", 3), ("pieces", 6):
        pack = tmp_path / name
        assert (len(pieces_in(pack)), hidden_in(pack)) == (count, [])
        assert everything(pack) == expected
        manifest = (pack / "manifest.json").read_text()
        for path in [*pack.glob("*.index"), *pack.glob("*.table"), pack / "manifest.json"]:
            path.unlink()
        lp.unpack(pack, tmp_path / f"{name}-files", progress=False)
        subprocess.run(["lumi-pack", "index", pack], check=True, capture_output=True)
        assert (pack / "manifest.json").read_text() == manifest
        assert lp.verify(pack, progress=False).problems == []
        lp.pack(tmp_path / f"{name}-files", tmp_path / f"{name}-again", progress=False)
        assert everything(tmp_path / f"{name}-again") == expected


@pytest.mark.parametrize("seed", range(4))
def test_ids_go_by_task_however_the_splits_are_dealt(seed, small_pieces, tmp_path):
    draw = random.Random(seed)
    count = draw.randint(2, 5)
    shares = [
        {
            split: [
                (picture(draw.getrandbits(32)), draw.choice("abcdefgh")) for _ in range(draw.choice([0, 9]))
            ]
            for split in draw.sample(["val", "train", "extra"], 3)
        }
        for _ in range(count)
    ]
    together = {split: [each for share in shares for each in share[split]] for split in shares[0]}
    lp.write(tmp_path / "whole", {split: each for split, each in together.items() if each}, progress=False)
    small_pieces()
    for task in draw.sample(range(count), count):
        lp.write(tmp_path / "pack", shares[task], task=(task, count), progress=False)
    assert everything(tmp_path / "pack") == everything(tmp_path / "whole")
    for split in lp.info(tmp_path / "pack")["splits"]:
        data = lp.Dataset(tmp_path / "pack", split["name"])
        seen = [i for batch in lp.Loader(data, 4, output="numpy") for i in batch.ids.tolist()]
        assert sorted(seen) == list(range(len(data)))


def test_tasks_whose_fields_do_not_fit_are_named_and_lose_nothing(tmp_path):
    write(tmp_path, [{"image": JPEG, "label": 0, "x": 1}], task=(0, 2))
    with pytest.raises(lp.UsageError, match=r"task1-piece0.*: x is bytes here, but int64"):
        write(tmp_path, [{"image": JPEG, "label": 0, "x": b"1"}], task=(1, 2))
    assert write(tmp_path, [{"image": JPEG, "label": 0, "x": 2}], task=(1, 2), resume=True).info
    assert lp.Dataset(tmp_path).column("x").tolist() == [1, 2]


def test_a_finished_task_survives_the_kill_of_another(small_pieces, tmp_path):
    script = """if True:
        import os, sys, lumi_pack as lp
        def samples():
            yield from [(b"P5 1 1 255 x", 7)] * 20
            os.kill(os.getpid(), 9)
        lp.write(sys.argv[1], {"train": samples()}, task=(1, 2), progress=False)
    """

    def first_only():
        yield picture(0), 0
        pytest.fail("a finished task was done again")

    small_pieces()
    write(tmp_path, [(picture(i), i) for i in range(3)], task=(0, 2))
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == -signal.SIGKILL
    assert len(list(tmp_path.glob(".lumi-pack-build-*/*task1*.zip"))) > 2
    assert write(tmp_path, first_only(), task=(0, 2), resume=True).info is None
    write(tmp_path, [(picture(3), 3)], task=(1, 2), resume=True)
    assert (lp.Dataset(tmp_path).targets, hidden_in(tmp_path)) == ([0, 1, 2, 3], [])


def share(task, last):
    """Its first sample is the same in every run."""
    return [(picture(task), task), (picture(last), last)]


def dying(task):
    yield share(task, 0)[0]
    raise KeyboardInterrupt


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
@pytest.mark.parametrize("is_array", [False, True], ids=["killed", "an array that was cancelled"])
def test_a_rerun_never_publishes_what_an_earlier_run_made(is_array, order, overwrite, monkeypatch, tmp_path):
    if is_array:
        monkeypatch.setenv("SLURM_ARRAY_JOB_ID", "71")
    for task in 0, 2:
        write(tmp_path, share(task, 7), task=(task, 3), overwrite=overwrite)
    if is_array:
        monkeypatch.setenv("SLURM_ARRAY_JOB_ID", "72")
    else:
        with pytest.raises(KeyboardInterrupt):
            write(tmp_path, dying(1), task=(1, 3), overwrite=overwrite)
    refusals = {}
    for task in order:
        try:
            assert write(tmp_path, share(task, 9), task=(task, 3), overwrite=overwrite).info is None
        except lp.UsageError as error:
            refusals[task] = str(error)
    assert all("resume=True" in refusals[task] for task in (0, 2))
    shutil.rmtree(refusals[0].split("first delete ")[1])
    for task in order:
        write(tmp_path, share(task, 9), task=(task, 3), overwrite=overwrite)
    assert (lp.Dataset(tmp_path).targets, hidden_in(tmp_path)) == ([0, 9, 1, 9, 2, 9], [])


STEP = {"SLURM_JOB_ID": "71", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2"}
TORCHRUN = {"WORLD_SIZE": "2", "GROUP_WORLD_SIZE": "1", "TORCHELASTIC_RUN_ID": "none"}


def write_with(variables, *arguments, **options):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        return write(*arguments, **options)


@pytest.mark.parametrize(
    ("launch", "changed"),
    [
        *((STEP, name) for name in ("SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT")),
        *((TORCHRUN, name) for name in ("TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT", "SLURM_JOB_ID")),
        (STEP | TORCHRUN | {"GROUP_WORLD_SIZE": "2"}, "SLURM_STEP_ID"),
    ],
)
def test_a_rank_that_had_never_begun_knows_a_rerun_by_its_launcher(launch, changed, tmp_path):
    def rank(number, variables, last, **options):
        own = {"RANK" if "WORLD_SIZE" in launch else "SLURM_PROCID": str(number)}
        samples = share(number, last)
        return write_with(variables | own, tmp_path, samples, distributed=True, overwrite=True, **options)

    rank(0, launch, 7)
    rerun = launch | {changed: "9"}
    with pytest.raises(lp.UsageError, match="an earlier run has finished"):
        rank(1, rerun, 9)
    assert rank(1, rerun, 9, resume=True).info
    assert lp.Dataset(tmp_path).targets == [0, 7, 1, 9]
    for number in range(2):
        rank(number, rerun, 5)
    assert (lp.Dataset(tmp_path).targets, hidden_in(tmp_path)) == ([0, 5, 1, 5], [])


@pytest.mark.parametrize("has_torchrun", [False, True])
def test_tasks_may_be_separate_jobs(has_torchrun, tmp_path):
    for task in range(2):
        job = STEP | {"SLURM_JOB_ID": f"7{task}", "SLURM_PROCID": "0"}
        if has_torchrun:
            job |= TORCHRUN | {"RANK": str(task), "GROUP_WORLD_SIZE": "2", "SLURM_STEP_NUM_TASKS": "1"}
            job["TORCHELASTIC_RESTART_COUNT"] = str(task)
        write_with(job, tmp_path, share(task, 9), task=(task, 2))
    assert lp.Dataset(tmp_path).targets == [0, 9, 1, 9]


def test_a_trial_is_not_published_by_the_other_tasks_and_is_not_lost(tmp_path):
    write(tmp_path, share(0, 7), task=(0, 2))
    with pytest.raises(lp.UsageError, match="an earlier run has finished"):
        write(tmp_path, share(0, 9), task=(0, 2))
    assert write(tmp_path, share(1, 9), task=(1, 2)).info is None
    assert write(tmp_path, dying(0), task=(0, 2), resume=True).info
    assert lp.Dataset(tmp_path).targets == [0, 7, 1, 9]


@pytest.mark.parametrize("arrays", [[None] * 4, ["71", "72", "72", "72"], ["71"] * 4], ids=str)
def test_a_run_in_which_no_task_finished_is_no_hindrance(arrays, monkeypatch, tmp_path):
    for array, task in zip(arrays, [None, 0, 2, 1], strict=True):
        if array:
            monkeypatch.setenv("SLURM_ARRAY_JOB_ID", array)
        with contextlib.suppress(KeyboardInterrupt):
            write(tmp_path, dying(0) if task is None else share(task, 9), task=(task or 0, 3))
    assert (lp.Dataset(tmp_path).targets, hidden_in(tmp_path)) == ([0, 9, 1, 9, 2, 9], [])


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_kept_task_may_start_after_the_pack_is_published(overwrite, tmp_path):
    for task in range(2 * overwrite):
        write(tmp_path, share(task, 5), task=(task, 2))
    write(tmp_path, share(0, 7), task=(0, 2), overwrite=overwrite)
    for samples, task in (share(1, 7), 1), (dying(0), 0):
        assert write(tmp_path, samples, task=(task, 2), overwrite=overwrite, resume=True).info
    with pytest.raises(lp.UsageError, match="task 0 began with another sample"):
        write(tmp_path, share(3, 7), task=(0, 2), overwrite=overwrite, resume=True)
    assert (lp.Dataset(tmp_path).targets, hidden_in(tmp_path)) == ([0, 7, 1, 7], [])


def test_tasks_that_all_give_the_same_samples_are_told(tmp_path, capfd):
    for task in range(2):
        write(tmp_path, [(picture(i), i) for i in range(3)], task=(task, 2))
    assert "several tasks gave the same samples for train" in capfd.readouterr().err


@pytest.mark.parametrize("odd_task", [0, 2])
def test_deep_pictures_keep_their_values_though_one_task_has_8_bits(odd_task, tmp_path):
    samples = [(np.full((4, 4), 1000 + i, np.uint16), 0) for i in range(3)]
    samples[odd_task] = (np.full((4, 4), 7, np.uint8), 0)
    for task in range(3):
        write(tmp_path, [samples[task]], task=(task, 3))
    data = lp.Dataset(tmp_path)
    assert [np.asarray(data[i][0]).max() for i in range(3)] == [pixels.max() for pixels, _ in samples]


def test_a_task_with_other_samples_is_never_taken_for_finished(tmp_path):
    write(tmp_path, [(JPEG, "old"), (JPEG, "older")], task=(0, 2))
    write(tmp_path, [(JPEG, "new")], task=(0, 2), resume=True)
    write(tmp_path, [(JPEG, "second")], task=(1, 2))
    assert lp.Dataset(tmp_path).classes == ["new", "second"]
    with pytest.raises(lp.UsageError, match="already holds"):
        write(tmp_path, [(JPEG, "newer")], task=(0, 2))
    for task in range(2):
        assert lp.Dataset(tmp_path).classes == ["new", "second"]
        write(tmp_path, [(JPEG, "new")], task=(task, 2), overwrite=True)
    assert (lp.Dataset(tmp_path).targets, len(pieces_in(tmp_path))) == ([0, 0], 2)


def test_a_lone_writer_that_fails_leaves_no_piece(small_pieces, tmp_path):
    small_pieces()
    with pytest.raises(lp.UsageError, match="sample 40 of train: image "):
        write(tmp_path / "pack", [(JPEG, 0)] * 40 + [(JPEG[: len(JPEG) // 2], 0)] + [(JPEG, 0)] * 9)
    assert os.listdir(tmp_path) == []


def test_a_missing_piece_is_named_and_a_pack_of_pieces_can_grow(small_pieces, tmp_path):
    def index():
        (tmp_path / "pack/manifest.json").unlink(missing_ok=True)
        return subprocess.run(["lumi-pack", "index", tmp_path / "pack"], capture_output=True, text=True)

    write(tmp_path / "more", [(picture(9), "a")])
    small_pieces("1")
    write(tmp_path / "pack", [(picture(i), name) for i, name in enumerate("dcb")])
    lp.append(tmp_path / "pack", tmp_path / "more", progress=False)
    before = lp.info(tmp_path / "pack")
    assert (index().returncode, lp.info(tmp_path / "pack")) == (0, before)
    assert lp.Dataset(tmp_path / "pack").targets == [2, 1, 0, 3]
    (tmp_path / "pack/train-task0-piece2-00000.zip").unlink()
    assert "piece 2 of task 0 is missing" in index().stderr


def test_an_hdf5_shard_never_shows_the_class_numbers_of_its_piece_alone(tmp_path):
    for name, classes in ("listed", ["a", "b"]), ("found", None):
        for task, label in enumerate("ab"):
            write(tmp_path / name, [(JPEG, label)], task=(task, 2), format="hdf5", classes=classes)
        assert lp.Dataset(tmp_path / name).targets == [0, 1]
        with h5py.File(tmp_path / name / "train-task1-piece0-00000.h5") as shard:
            assert shard["labels"][0] == (1 if classes else -1)


@pytest.mark.parametrize("is_dealt", [True, False], ids=["every fourth", "a quarter of the classes"])
@pytest.mark.slow
def test_batches_are_mixed_though_each_task_writes_class_after_class(is_dealt, tmp_path):
    count, classes, size = 8000, 100, 64
    for task in range(4):
        own = range(task, count, 4) if is_dealt else range(task * count // 4, (task + 1) * count // 4)
        samples = ((b"P5 32 32 255 " + bytes(1024), i * classes // count) for i in own)
        write(tmp_path, samples, task=(task, 4), check=False)
    loader = lp.Loader(tmp_path, size, output="numpy", seed=0, window_bytes=1 << 20, threads=1)
    found = np.mean([len(set(batch.labels.tolist())) for batch in loader])
    by_chance = classes * (1 - (1 - 1 / classes) ** size)
    assert found > 0.9 * by_chance


def test_samples_never_need_room_twice(tmp_path):
    """Another thread adds up the files without a name, and those of the pack."""
    script = """if True:
        import contextlib, os, sys, threading, lumi_pack as lp
        from pathlib import Path
        def size(paths, ending=""):
            sizes = {}  # By inode, since the pack has two names while it is published.
            for path in paths:
                with contextlib.suppress(OSError):  # It was closed meanwhile.
                    status, name = path.stat(), os.path.realpath(path)
                    if name.startswith(sys.argv[1]) and name.endswith(ending):
                        sizes[status.st_ino] = status.st_size
            return sum(sizes.values())
        samples = lambda: ((b"P5 512 256 255 " + bytes(1 << 17), 0) for _ in range(400))
        splits, most = {"val": samples(), "train": samples()}, 0
        writing = threading.Thread(target=lp.write, args=(sys.argv[1] + "/pack.zip", splits))
        writing.start()
        while writing.is_alive():
            # The pack first, since it grows only as the others shrink.
            stored = size(Path(sys.argv[1]).iterdir())
            nameless = size(Path("/proc/self/fd").iterdir(), "(deleted)")
            most = max(most, stored + nameless)
        print(most)
    """
    most = int(
        subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, check=True).stdout
    )
    assert 0.9 < most / (tmp_path / "pack.zip").stat().st_size < 1.15


def write_tars(folder, names):
    folder.mkdir()
    (folder / "README.md").write_text("A card")
    for number, name in enumerate(names):
        with tarfile.open(folder / name, "w:gz" if name.endswith("gz") else "w") as tar:
            for i in range(3):
                members = {"jpg": picture(10 * number + i), "txt": f"{name} {i}".encode()}
                if "test" not in name:
                    members["cls"] = f"class {(9 - number) % 4} {i}".encode()
                for ending, content in members.items():
                    member = tarfile.TarInfo(f"{i:04}.{ending}")
                    member.size = len(content)
                    tar.addfile(member, io.BytesIO(content))
    return folder


def write_parquet(folder, names):
    folder.mkdir()
    for number, name in enumerate(names):
        rows = [
            {
                "image": {"bytes": picture(10 * number + i), "path": None},
                "label": f"kind{9 - number}",
                "score": None if (number, i) == (1, 1) else i + 2,
            }
            for i in range(3)
        ]
        pq.write_table(pa.Table.from_pylist(rows), folder / name)
    return folder


TARS = [*(f"train-{i:04}.tar" for i in range(4)), "train-0004.tar.gz", "test-0000.tar", "val-0000.tar"]
PARQUET = ["train-00000-of-00002.parquet", "train-00001-of-00002.parquet", "val-00000-of-00001.parquet"]


@pytest.mark.parametrize(
    ("make", "names"),
    [
        (write_tars, TARS),
        (write_tars, [*TARS[:4], "val-easy-0000.tar", "val-hard-0000.tar"]),
        pytest.param(write_parquet, PARQUET, marks=pytest.mark.slow),
    ],
    ids=["tars", "two held-out splits", "Parquet"],
)
def test_archives_in_pieces_give_what_they_give_together(make, names, small_pieces, tmp_path):
    source = make(tmp_path / "source", names)
    lp.pack(source, tmp_path / "whole", progress=False)
    expected = everything(tmp_path / "whole")
    for count in 3, 9:
        for task in reversed(range(count)):
            lp.pack(source, tmp_path / str(count), task=(task, count), progress=False)
    small_pieces("1")
    lp.pack(source, tmp_path / "alone", progress=False)
    assert pieces_in(tmp_path / "whole") == set()
    for name, count in ("3", 3), ("9", len(names)), ("alone", len(names)):
        assert (len(pieces_in(tmp_path / name)), hidden_in(tmp_path / name)) == (count, [])
        assert everything(tmp_path / name) == expected
    assert lp.verify(tmp_path / "3", source, progress=False).problems == []


def test_parquet_files_are_dealt_out_and_keep_their_row_numbers(tmp_path):
    source = write_parquet(tmp_path / "source", PARQUET[:2])
    for task in range(2):
        lp.pack(source, tmp_path / "pack", task=(task, 2), progress=False)
    data = lp.Dataset(tmp_path / "pack")
    assert (data.column("row").tolist(), data.targets) == (list(range(6)), [1, 1, 1, 0, 0, 0])
    assert json.dumps(data.column("score").tolist()) == "[2.0, 3.0, 4.0, 2.0, NaN, 4.0]"


def test_a_task_reads_only_its_own_tars_and_keeps_its_finished_pieces(small_pieces, tmp_path):
    def fill(name, content):
        status = (source / name).stat()
        (source / name).write_bytes(content)
        os.utime(source / name, ns=(status.st_atime_ns, status.st_mtime_ns))

    source = write_tars(tmp_path / "source", [f"train-{i:04}.tar" for i in range(6)])
    intact = (source / "train-0004.tar").read_bytes()
    fill("train-0004.tar", b"x" * len(intact))
    small_pieces("1")
    assert lp.pack(source, tmp_path / "pack", task=(0, 2), threads=1, progress=False).info is None
    with pytest.raises(lp.DataError, match=r"train-0004\.tar"):
        lp.pack(source, tmp_path / "pack", task=(1, 2), threads=1, progress=False)
    fill("train-0004.tar", intact)
    assert lp.pack(source, tmp_path / "pack", task=(1, 2), progress=False).kept_shards == 1
    assert len(lp.Dataset(tmp_path / "pack")) == 18


def test_tars_that_a_list_splits_are_read_together(small_pieces, tmp_path):
    source = write_tars(tmp_path / "source", [f"{i:05}.tar" for i in range(3)])
    (source / "val.txt").write_text("00002/0001.jpg\n")
    small_pieces("1")
    lp.pack(source, tmp_path / "pack", progress=False)
    assert (len(lp.Dataset(tmp_path / "pack", "val")), pieces_in(tmp_path / "pack")) == (1, set())


def write_keys(folder, keys_by_tar):
    folder.mkdir()
    for name, keys in keys_by_tar.items():
        with tarfile.open(folder / name, "w") as tar:
            for key in keys:
                for ending, content in ("jpg", JPEG + key.encode()), ("txt", key.encode()):
                    member = tarfile.TarInfo(f"{key}.{ending}")
                    member.size = len(content)
                    tar.addfile(member, io.BytesIO(content))
    return folder


KEYS = {
    "splits in names": {"00000.tar": ["train_1", "train_2"], "00001.tar": ["val_1", "val_2"]},
    "a held-out tar": {"data-000.tar": ["train_1", "val_1"], "val-000.tar": ["val_2", "val_3"]},
    "parts of a folder": {f"data-00{i}.tar": [f"data/{9 - i}", f"data/{i}"] for i in range(3)},
}


@pytest.mark.parametrize("keys", KEYS.values(), ids=KEYS)
def test_a_tar_alone_has_the_splits_and_ids_that_it_has_among_the_others(keys, small_pieces, tmp_path):
    source = write_keys(tmp_path / "source", keys)
    lp.pack(source, tmp_path / "whole", progress=False)
    small_pieces("1")
    lp.pack(source, tmp_path / "pieces", progress=False)
    assert everything(tmp_path / "pieces") == everything(tmp_path / "whole")


def test_tasks_that_clear_up_at_the_same_time_all_succeed(tmp_path):
    source = write_tars(tmp_path / "source", TARS[:4])
    for task in range(4):
        lp.pack(source, tmp_path / "pack", task=(task, 4), progress=False)
    ready = tmp_path / "pack/.lumi-pack-ready"  # As a kill after the last move leaves it.
    ready.mkdir()
    for number in range(3000):
        (ready / f"record-task0-piece{number}").touch()
    command = ["lumi-pack", "pack", source, tmp_path / "pack", "--task"]
    tasks = [subprocess.Popen([*command, f"{task}/4"], stderr=subprocess.DEVNULL) for task in range(4)]
    assert ([task.wait() for task in tasks], ready.exists()) == ([0] * 4, False)


def test_an_empty_tar_that_would_be_a_piece_is_named(small_pieces, tmp_path):
    source = write_keys(tmp_path / "source", {f"{i:05}.tar": ["a", "b"] * (i < 3) for i in range(4)})
    small_pieces("1")
    with pytest.raises(lp.UsageError, match=r"00003\.tar has no picture"):
        lp.pack(source, tmp_path / "pack", progress=False)


def test_rows_that_a_column_holds_out_keep_their_numbers(tmp_path):
    (tmp_path / "source").mkdir()
    splits = ["train", "val", "train", "train"]
    rows = [{"image": {"bytes": JPEG, "path": None}, "label": 0, "split": split} for split in splits]
    for task in range(2):
        pq.write_table(pa.Table.from_pylist(rows), tmp_path / f"source/data-0000{task}-of-00002.parquet")
    for task in range(2):
        lp.pack(tmp_path / "source", tmp_path / "pack", task=(task, 2), progress=False)
    assert lp.Dataset(tmp_path / "pack", "val").column("row").tolist() == [1, 5]


@pytest.mark.parametrize("boxes", [[[[40, 30, 60, 45]], [[2, 2, 9, 9]]], [[[40, 30, 60, 45]], []]], ids=str)
def test_pieces_never_read_their_boxes_in_two_ways(boxes, tmp_path):
    """The first file's box fits its picture only as corners."""
    (tmp_path / "source").mkdir()
    for task, bbox in enumerate(boxes):
        row = {"image": {"bytes": JPEG, "path": None}, "objects": {"bbox": bbox, "label": [0] * len(bbox)}}
        pq.write_table(pa.Table.from_pylist([row]), tmp_path / f"source/train-0000{task}-of-00002.parquet")
    lp.pack(tmp_path / "source", tmp_path / "pack", task=(0, 2), progress=False)
    refusal = pytest.raises(lp.UsageError, match=r"00000-of.* by their corners.*00001-of.* width and height")
    with refusal if boxes[1] else contextlib.nullcontext():
        assert lp.pack(tmp_path / "source", tmp_path / "pack", task=(1, 2), progress=False).info


def test_long_class_names_of_a_held_out_file_are_not_dropped_as_captions(tmp_path):
    (tmp_path / "source").mkdir()
    for split, copies in ("train", 3), ("val", 1):
        labels = ["Acura RL Sedan 2012", "Audi S5 Coupe 2011"] * copies
        rows = [{"image": {"bytes": JPEG, "path": None}, "label": label} for label in labels]
        pq.write_table(pa.Table.from_pylist(rows), tmp_path / f"source/{split}-00000-of-00001.parquet")
    lp.pack(tmp_path / "source", tmp_path / "pack", task=(0, 2), progress=False)
    with pytest.raises(lp.UsageError, match="some pieces are classes, and of others label"):
        lp.pack(tmp_path / "source", tmp_path / "pack", task=(1, 2), progress=False)


TWO_FILES = ["train-00000-of-00002", "train-00001-of-00002"]


def parquet_files(folder, column, cells_by_file, features=None):
    files = {
        f"{name}.parquet": parquet(
            [{"image": held(JPEG), column: cell} for cell in cells], **(features or {})
        )
        for name, cells in cells_by_file.items()
    }
    return save(folder / "source", files)


def pack_by_tasks(source, count, **options):
    dest = source.parent / f"by-{count}"
    for task in range(count):
        lp.pack(source, dest, task=(task, count), progress=False, **options)
    return dest


@pytest.mark.parametrize("tasks", [1, 3])
@pytest.mark.parametrize("is_declared", [True, False])
def test_a_file_of_empty_lists_gives_zeros_unless_its_split_is_unlabelled(is_declared, tasks, tmp_path):
    names = {"_type": "Sequence", "feature": {"_type": "ClassLabel", "names": ["z", "a", "m"]}}
    cells = {"val-00000-of-00002": [[]], "val-00001-of-00002": [[0, 2], []], "test-00000-of-00001": [[]]}
    pack = pack_by_tasks(parquet_files(tmp_path, "labels", cells, is_declared and {"labels": names}), tasks)
    data = lp.Dataset(pack, "val")
    assert data.column("multi_hot").tolist() == [[0, 0, 0], [1, 0, 1], [0, 0, 0]]
    assert set(data.fields) == {"file_name", "labels", "row", "multi_hot"}
    assert np.isnan(lp.Dataset(pack, "test").column("multi_hot")).all()
    manifest = (pack / "manifest.json").read_text()
    (pack / "manifest.json").unlink()
    subprocess.run(["lumi-pack", "index", pack], check=True, capture_output=True)
    assert (pack / "manifest.json").read_text() == manifest


@pytest.mark.parametrize("labels", [(["3", "10"], ["x", "3"]), (["x", "3"], ["3", "10"])], ids=str)
def test_a_piece_of_numbers_never_adds_classes_to_the_names_of_others(labels, tmp_path):
    source = parquet_files(tmp_path, "label", dict(zip(TWO_FILES, labels, strict=True)))
    with pytest.raises(lp.UsageError, match=r'bare numbers.*"x".*--classes'):
        pack_by_tasks(source, 2)
    (tmp_path / "classes.txt").write_text("10\n3\nx\n")
    data = lp.Dataset(pack_by_tasks(source, 2, classes=tmp_path / "classes.txt"))
    assert [data.classes[label] for label in data.targets] == [*labels[0], *labels[1]]


ID = 1445078208190291973


@pytest.mark.parametrize("tasks", [1, 2])
def test_ids_that_a_float_would_round_keep_their_digits(tasks, tmp_path):
    source = parquet_files(tmp_path, "post", dict(zip(TWO_FILES, [[7, ID], [ID + 1, None]], strict=True)))
    assert lp.Dataset(pack_by_tasks(source, tasks)).column("post") == ["7", str(ID), str(ID + 1), ""]


def test_ids_of_a_decimal_type_keep_their_digits(tmp_path):
    table = pa.table({"image": [held(JPEG)], "post": pa.array([ID], pa.decimal128(38))})
    pq.write_table(table, tmp_path / "train.parquet")
    lp.pack(tmp_path / "train.parquet", tmp_path / "pack", progress=False)
    assert lp.Dataset(tmp_path / "pack").column("post").tolist() == [ID]


def test_tasks_join_a_column_that_only_one_file_takes_past_int64(tmp_path):
    (tmp_path / "source").mkdir()
    for name, number in zip(TWO_FILES, [2**63 + 5, 7], strict=True):
        table = pa.table({"image": [held(JPEG)], "hash": pa.array([number], pa.uint64())})
        pq.write_table(table, tmp_path / f"source/{name}.parquet")
    assert lp.Dataset(pack_by_tasks(tmp_path / "source", 2)).column("hash") == [str(2**63 + 5), "7"]


def test_ids_are_never_rounded_to_join_floats(tmp_path):
    with pytest.raises(lp.UsageError, match=f"{ID}, which would be rounded"):
        write(tmp_path / "written", [{"image": JPEG, "label": 0, "post": post} for post in (ID, 0.5)])
    source = parquet_files(tmp_path, "post", dict(zip(TWO_FILES, [[ID], [7, None]], strict=True)))
    with pytest.raises(lp.UsageError, match=f"{ID}, which would be rounded"):
        pack_by_tasks(source, 2)


@pytest.mark.parametrize("second", [[[0], [1, 2]], [[0], [1]], [[]]], ids=str)
def test_lists_of_one_length_in_a_piece_stop_tasks_with_advice_that_works(second, tmp_path):
    source = parquet_files(tmp_path, "labels", dict(zip(TWO_FILES, [[[0, 2]], second], strict=True)))
    with pytest.raises(lp.UsageError, match="pack with one task"):
        pack_by_tasks(source, 2)
    lp.pack(source, tmp_path / "by-2", progress=False)
    assert lp.Dataset(tmp_path / "by-2").column("multi_hot")[0].tolist() == [1, 0, 1]


@pytest.mark.slow
def test_ranks_that_run_at_once_write_one_pack(need_tool, tmp_path):
    script = tmp_path / "write.py"
    script.write_text(
        """if True:
        import sys, numpy as np, torch.distributed as dist, lumi_pack as lp
        dist.init_process_group("gloo")
        rank = dist.get_rank()
        samples = ({"latent": np.float16([rank, i]), "text": f"{rank} {i}"} for i in range(50))
        lp.write(sys.argv[1], {"train": samples}, distributed=True)
        dist.barrier()
        assert list(lp.Dataset(sys.argv[1]).targets) == [f"{r} {i}" for r in range(3) for i in range(50)]
        """
    )
    with private_host(need_tool) as host:
        torchrun = ["torchrun", "--nproc-per-node=3", "--master-addr=127.0.0.1"]
        run(*host, *torchrun, script, tmp_path / "pack", GLOO_SOCKET_IFNAME="lo")
    assert hidden_in(tmp_path / "pack") == []
