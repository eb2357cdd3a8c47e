"""Time and memory of packing and opening millions of tiny samples.

    tools/dev run python bench/scale.py [--count N]

A generated tar with ImageNet's names shows what a sample costs. IDX files with as many samples, and with ten
times as many, show the growth: a tar takes 1 KiB a sample, so it would time the disk instead.
"""

import argparse
import io
import os
import shutil
import struct
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import results
from harness.cache import CACHE, made, warm
from harness.process import in_new_process, memory_bytes
from harness.results import Result, Target
from PIL import Image

import lumi_pack as lp

CLASSES = 1000
GROWTH = 10
NEEDED_BYTES_PER_SAMPLE = 700  # Of disk, and of memory.
FORKED_READS = 100_000


def _write_class(out: io.BufferedWriter, wnid: str, count: int, picture: bytes) -> None:
    """tarfile would take minutes, so it makes one member, whose copies get their number and checksum."""
    stem = f"train/{wnid}/{wnid}_"
    member = tarfile.TarInfo(f"{stem}00000.JPEG")
    member.size = len(picture)
    first = member.tobuf(tarfile.USTAR_FORMAT) + picture.ljust(tarfile.BLOCKSIZE, b"\0")
    members = np.tile(np.frombuffer(first, np.uint8), (count, 1))
    digits = np.arange(count)[:, None] // 10 ** np.arange(5)[::-1] % 10
    members[:, len(stem) : len(stem) + 5] = digits + ord("0")
    checksums = int(first[148:154], 8) + digits.sum(axis=1, keepdims=True)
    members[:, 148:154] = checksums // 8 ** np.arange(6)[::-1] % 8 + ord("0")
    out.write(members.data)


def _tar(count: int) -> Path:
    def write(folder: Path) -> None:
        picture = io.BytesIO()
        Image.linear_gradient("L").resize((8, 8)).save(picture, "JPEG", optimize=True)
        folder.mkdir()
        with (folder / "data.tar").open("wb") as out:
            for number in range(CLASSES):
                _write_class(out, f"n{1440764 + 9973 * number:08d}", count // CLASSES, picture.getvalue())
            out.write(bytes(2 * tarfile.BLOCKSIZE))

    folder = made(f"data/scale-tar-{count}", write)
    warm(folder)
    return folder / "data.tar"


def _idx(count: int) -> Path:
    def write(folder: Path) -> None:
        random = np.random.default_rng(0)
        pixels, labels = (
            random.bytes(count * 4 * 4),
            random.integers(10, size=count, dtype=np.uint8).tobytes(),
        )
        folder.mkdir()
        (folder / "train-images-idx3-ubyte").write_bytes(struct.pack(">4I", 0x803, count, 4, 4) + pixels)
        (folder / "train-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 0x801, count) + labels)

    folder = made(f"data/scale-idx-{count}", write)
    warm(folder)
    return folder


def _pack(source: Path, dest: Path) -> tuple[float, float, int]:
    """Seconds, CPU seconds and the peak of resident bytes."""
    start = time.perf_counter()
    with subprocess.Popen(["lumi-pack", "pack", source, dest], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"packing {source} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


_opened: lp.Dataset  # A global, so that a forked worker inherits it as a DataLoader's does.


def _copied_by_worker() -> int:
    before = memory_bytes("Private_Dirty", "smaps_rollup")
    for number in range(0, len(_opened), len(_opened) // FORKED_READS + 1):
        _opened.name(number), _opened[number]
    return memory_bytes("Private_Dirty", "smaps_rollup") - before


def _open(pack: Path, count: int) -> tuple[float, float, int, int, int]:
    """Seconds, CPU seconds, resident bytes afterwards and at the peak, and what a forked worker copies."""
    global _opened
    before, start, cpu_start = memory_bytes("VmRSS"), time.perf_counter(), time.process_time()
    _opened = lp.Dataset(pack)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    kept, peak = memory_bytes("VmRSS") - before, memory_bytes("VmHWM") - before
    if len(_opened) != count:
        raise RuntimeError(f"{pack}: has {len(_opened)} samples, not {count}")
    return seconds, cpu, kept, peak, in_new_process(_copied_by_worker, method="fork")


def _measure(source: Path, count: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        pack = Path(folder, "pack")
        pack_seconds, pack_cpu, pack_peak = _pack(source, pack)
        open_seconds, open_cpu, kept, open_peak, copied = in_new_process(_open, pack, count)
    return {
        "packing, seconds": pack_seconds,
        "packing, CPU seconds": pack_cpu,
        "packing, peak MB": pack_peak / 1e6,
        "opening, seconds": open_seconds,
        "opening, CPU seconds": open_cpu,
        "opening, peak MB": open_peak / 1e6,
        "open, MB": kept / 1e6,
        "copied by a forked worker, MB": copied / 1e6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=1_300_000)
    parser.add_argument("--out", type=Path, default=results.DEFAULT_FOLDER, help="for the JSON")
    arguments = parser.parse_args()
    count, many = arguments.count, arguments.count * GROWTH
    if count % CLASSES or not 0 < count < 100_000_000:
        parser.error(f"--count must be a multiple of {CLASSES} below 100 million")
    CACHE.mkdir(parents=True, exist_ok=True)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if min(memory, shutil.disk_usage(CACHE).free) < (needed := many * NEEDED_BYTES_PER_SAMPLE):
        sys.exit(f"{many:,} samples need {needed / 1e9:.0f} GB of memory, and as much free in {CACHE}")

    tar, small, large = f"tar of {count:,}", f"IDX of {count:,}", f"IDX of {many:,}"
    found = {
        tar: _measure(_tar(count), count),
        small: _measure(_idx(count), count),
        large: _measure(_idx(many), many),
    }
    rows = {f"{source}: {what}": [value] for source in found for what, value in found[source].items()}
    result = Result("Millions of tiny samples", "", rows)
    result.targets = [
        Target(f"{tar}: opening, seconds", found[tar]["opening, seconds"], "<", 1),
        Target(
            f"{tar}: opening, peak bytes a sample", found[tar]["opening, peak MB"] * 1e6 / count, "<", 100
        ),
    ]
    result.compare(f"{tar}: copied by a forked worker, MB", [f"{tar}: open, MB"], "<", 0.1)
    for what in ["packing, CPU seconds", "packing, peak MB", "opening, CPU seconds", "opening, peak MB"]:
        # Ten times the samples fit the processor's caches worse, for which packing is allowed a tenth more.
        bound = GROWTH + 1 if what == "packing, CPU seconds" else GROWTH
        result.compare(f"{large}: {what}", [f"{small}: {what}"], "<=", bound)
    results.record(arguments.out, "scale", result)


if __name__ == "__main__":
    main()
