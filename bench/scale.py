"""Time and memory of packing and opening millions of tiny samples.

    tools/dev run python bench/scale.py [COUNT...]

The source is a generated tar with ImageNet's names, kept in the cache: 1 KiB a sample.
"""

import argparse
import io
import os
import shutil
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
DISK_BYTES_PER_SAMPLE = 1600  # The tar and the pack.
MEMORY_BYTES_PER_SAMPLE = 1000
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


def _source(count: int) -> Path:
    def write(folder: Path) -> None:
        if shutil.disk_usage(folder.parent).free < count * DISK_BYTES_PER_SAMPLE:
            sys.exit(
                f"{folder.parent}: {count:,} samples need {count * DISK_BYTES_PER_SAMPLE / 1e9:.0f} GB free"
            )
        picture = io.BytesIO()
        Image.linear_gradient("L").resize((8, 8)).save(picture, "JPEG", optimize=True)
        folder.mkdir()
        with (folder / "data.tar").open("wb") as out:
            for number in range(CLASSES):
                _write_class(out, f"n{1440764 + 9973 * number:08d}", count // CLASSES, picture.getvalue())
            out.write(bytes(2 * tarfile.BLOCKSIZE))

    return made(f"data/scale-{count}", write)


def _pack(source: Path, dest: Path) -> tuple[float, float, int]:
    """Seconds, CPU seconds and the peak of resident bytes."""
    start = time.perf_counter()
    with subprocess.Popen(
        ["lumi-pack", "pack", source / "data.tar", dest], stdout=subprocess.DEVNULL
    ) as process:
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


def _measure(count: int) -> dict[str, float]:
    if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < count * MEMORY_BYTES_PER_SAMPLE:
        sys.exit(f"{count:,} samples need {count * MEMORY_BYTES_PER_SAMPLE / 1e9:.0f} GB of memory")
    source = _source(count)
    warm(source)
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
    parser.add_argument("counts", nargs="*", type=int, default=[1_300_000, 13_000_000], metavar="COUNT")
    parser.add_argument("--out", type=Path, default=results.DEFAULT_FOLDER, help="for the JSON")
    arguments = parser.parse_args()
    if any(count % CLASSES or not 0 < count < 100_000_000 for count in arguments.counts):
        parser.error(f"a count must be a multiple of {CLASSES} below 100 million")

    found = {count: _measure(count) for count in sorted(arguments.counts)}
    rows = {f"{count:,}: {what}": [value] for count in found for what, value in found[count].items()}
    result = Result("Millions of tiny samples", "", rows)
    few, many = min(found), max(found)
    result.targets = [
        Target(f"{few:,}: opening, seconds", found[few]["opening, seconds"], "<", 1),
        Target(
            f"{few:,}: opening, peak bytes a sample", found[few]["opening, peak MB"] * 1e6 / few, "<", 100
        ),
    ]
    result.compare(f"{few:,}: copied by a forked worker, MB", [f"{few:,}: open, MB"], "<", 0.1)
    if many > few:
        # CPU time, because the small source stays in the page cache and the large one may not.
        for what in ["packing, CPU seconds", "packing, peak MB", "opening, CPU seconds", "opening, peak MB"]:
            result.compare(f"{many:,}: {what}", [f"{few:,}: {what}"], "<=", many / few)
    results.record(arguments.out, "scale", result)


if __name__ == "__main__":
    main()
