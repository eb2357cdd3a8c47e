"""Time and memory of packing millions of tiny captioned samples, and what `lp.write` costs beside `pack`.

    tools/dev run python bench/scale_writing.py [PART...] [--count N] [--data DIR]

write, tars and parquet run at --count samples and at ten times as many, and folder at a tenth and at
--count. The tars, the Parquet files and the folder's pictures are links to a few files, so that they need no
room. peers writes --count samples with Mosaic Streaming and LitData, which neither check nor shuffle them.
whole runs what is not done in pieces, at a twentieth and a fifth of --count. photos needs --data.
"""

import argparse
import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from harness import data, results
from harness.cache import BENCH, CACHE, made, say, warm
from harness.environments import python_of
from harness.results import Result, Target
from peers.write_samples import caption, tiny_picture

GROWTH = 10
IN_AN_ARCHIVE = 10_000
CLASSES = 1000
REPEATS = 3
WRITER = BENCH / "peers/write_samples.py"

# A process begins with the peak memory of the one that started it, so a small one stands in between.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""

_Command = list[str | Path]


class _Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def _cost(command: _Command, variables: dict[str, str] | None = None) -> _Cost:
    """The command gets a new folder to write as its last word."""
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        start = time.perf_counter()
        launch = [sys.executable, "-S", "-c", _LAUNCHER, *command, f"{folder}/out"]
        output = subprocess.run(launch, stdout=subprocess.PIPE, env=variables, check=True).stdout
        cpu_seconds, peak_kib = output.split()
        return _Cost(time.perf_counter() - start, float(cpu_seconds), int(peak_kib) * 1024)


def _add(result: Result, name: str, cost: _Cost) -> None:
    for what, value in ("seconds", cost[0]), ("CPU seconds", cost[1]), ("peak MB", cost[2] / 1e6):
        result.rows.setdefault(f"{name}: {what}", []).append(value)


def _write_tar(path: Path, count: int = IN_AN_ARCHIVE) -> None:
    picture = tiny_picture()
    with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as tar:
        for number in range(count):
            for ending, content in ("jpg", picture), ("txt", caption(number).encode()):
                member = tarfile.TarInfo(f"{number:09}.{ending}")
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))


def _write_parquet(path: Path, count: int = IN_AN_ARCHIVE) -> None:
    image = {"bytes": tiny_picture(), "path": None}
    rows = [{"image": image, "caption": caption(number)} for number in range(count)]
    pq.write_table(pa.Table.from_pylist(rows), path, row_group_size=1000)


def _archives(ending: str, write: Callable[[Path], None], count: int) -> _Command:
    def link(folder: Path) -> None:
        folder.mkdir()
        paths = [folder / f"train-{number:05}.{ending}" for number in range(count // IN_AN_ARCHIVE)]
        write(paths[0])
        for path in paths[1:]:
            os.link(paths[0], path)

    return ["lumi-pack", "pack", made(f"data/scale-{ending}-links-{count}", link)]


def _growth(title: str, command: Callable[[int], _Command], count: int) -> Result:
    result = Result(title, "", {})
    few, many = f"{count:,}", f"{count * GROWTH:,}"
    _add(result, few, _cost(command(count)))
    _add(result, many, _cost(command(count * GROWTH)))
    result.targets = [Target(f"{many}: peak MB", result.median(f"{many}: peak MB"), "<", 2000)]
    result.compare(f"{many}: CPU seconds", [f"{few}: CPU seconds"], "<=", GROWTH + 1)
    return result


def _class_folders(count: int) -> _Command:
    def link(folder: Path) -> None:
        for number in range(CLASSES):
            wnid = f"n{1440764 + 9973 * number:08d}"
            paths = [folder / "train" / wnid / f"{wnid}_{i:05}.JPEG" for i in range(count // CLASSES)]
            paths[0].parent.mkdir(parents=True)
            paths[0].write_bytes(tiny_picture())
            for path in paths[1:]:
                os.link(paths[0], path)

    return ["lumi-pack", "pack", made(f"data/scale-folder-{count}", link)]


def _folder(count: int) -> Result:
    result = _growth("Class folders with ImageNet's names", _class_folders, count // GROWTH)
    few, many = (result.median(f"{size:,}: peak MB") * 1e6 for size in (count // GROWTH, count))
    each = (many - few) / (count - count // GROWTH)
    result.targets[0] = Target("peak bytes for each further file", each, "<", 150)
    return result


def _whole_sources(count: int) -> dict[str, _Command]:
    """The commands that hold all samples at once."""
    tars = _archives("tar", _write_tar, count)
    folder = _class_folders(count)

    def make(place: Path) -> None:
        place.mkdir()
        _write_tar(place / "train.tar", count)
        _write_parquet(place / "train.parquet", count)
        names = (path.relative_to(folder[-1]) for path in Path(folder[-1]).glob("train/*/*"))
        rows = "".join(f'{name},"{caption(number)}"\n' for number, name in enumerate(names))
        (place / "captions.csv").write_text("file_name,caption\n" + rows)
        subprocess.run([*tars, place / "pack"], stdout=subprocess.DEVNULL, check=True)

    place = made(f"data/scale-whole-{count}", make)

    def shell(line: str, *words: str | Path) -> _Command:
        return ["sh", "-c", line, "sh", *words]

    return {
        "one tar": ["lumi-pack", "pack", place / "train.tar"],
        "one Parquet file": ["lumi-pack", "pack", place / "train.parquet"],
        "tars to one file": shell('lumi-pack pack "$1" "$2.zip"', tars[-1]),
        "tars with --match": [*tars, "--match", "{tar}/{id}.jpg", "--match", "txt={tar}/{id}.txt"],
        "tars with --split": [*tars, "--split", "val=train-00000"],
        "folder with --labels": [*folder, "--labels", place / "captions.csv"],
        "folder with --tile": [*folder, "--tile", "8"],
        "folder by two tasks": shell(
            'for i in 0 1; do lumi-pack pack "$@" --task $i/2 --shard-size 8M; done', folder[-1]
        ),
        "verify": shell('lumi-pack verify "$1"', place / "pack"),
        "unpack": ["lumi-pack", "unpack", place / "pack"],
        "append": shell('cp -r "$1" "$3" && lumi-pack append "$3" "$2"', place / "pack", place / "train.tar"),
    }


def _whole(count: int) -> Result:
    few, many = _whole_sources(count // 20), _whole_sources(count // 5)
    result = Result("Peak bytes for each further sample, where there are no pieces", "", {})
    for name in few:
        more_bytes = _cost(many[name]).peak_bytes - _cost(few[name]).peak_bytes
        result.rows[name] = [more_bytes / (count // 5 - count // 20)]
        say(f"{name}: {result.rows[name][0]:.0f}")
    return result


def _peers(count: int) -> Result:
    result = Result(f"Writing {count:,} samples from Python", "", {})
    for name, environment in ("lumi-pack", None), ("mosaic", "streaming"), ("litdata", "streaming"):
        python, variables = python_of(environment)
        _add(result, name, _cost([python, WRITER, name, str(count)], variables))
    return result


def _photos(folder: Path) -> Result:
    photos = data.photos(folder)
    warm(photos)
    result = Result("lp.write of the photos' files, and pack of their folder", "", {})
    for _ in range(REPEATS):
        for name in "lumi-pack", "pack":
            _add(result, name.replace("lumi-pack", "write"), _cost([sys.executable, WRITER, name, photos]))
    for what in "seconds", "CPU seconds":
        result.compare(f"write: {what}", [f"pack: {what}"], "<=", 1.5)
    return result


def main() -> None:
    parts: dict[str, Callable[[], Result]] = {
        "write": lambda: _growth("lp.write", lambda n: [sys.executable, WRITER, "lumi-pack", str(n)], count),
        "tars": lambda: _growth("WebDataset tars", lambda n: _archives("tar", _write_tar, n), count),
        "parquet": lambda: _growth("Parquet files", lambda n: _archives("parquet", _write_parquet, n), count),
        "folder": lambda: _folder(count),
        "whole": lambda: _whole(count),
        "peers": lambda: _peers(count),
        "photos": lambda: _photos(arguments.data),
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}; by default all")
    parser.add_argument("--count", type=int, default=1_000_000)
    parser.add_argument("--data", type=Path, help="as for run.py")
    parser.add_argument("--out", type=Path, default=results.DEFAULT_FOLDER, help="for the JSON")
    arguments = parser.parse_args()
    count, chosen = arguments.count, arguments.parts or list(parts)
    if count <= 0 or count % IN_AN_ARCHIVE or ("whole" in chosen and count % (20 * IN_AN_ARCHIVE)):
        parser.error(f"--count must be a multiple of {IN_AN_ARCHIVE}, and for whole of {20 * IN_AN_ARCHIVE}")
    if not set(chosen) <= set(parts) or ("photos" in chosen and arguments.data is None):
        parser.error(f"the parts are {', '.join(parts)}, and photos needs --data")
    CACHE.mkdir(parents=True, exist_ok=True)
    for part in chosen:
        results.record(arguments.out, f"scale-{part}", parts[part]())


if __name__ == "__main__":
    main()
