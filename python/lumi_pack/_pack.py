"""What works on whole packs: the commands pack, append, info, verify and unpack."""

import json
import os
import sys
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, NamedTuple

from . import _core
from ._arguments import AnyPath, byte_count, expanded, seconds, whole
from ._description import Patterns, Splits, match_words, split_words
from ._loading.ranks import find_rank
from ._log import notice


class Problem(NamedTuple):
    """Something wrong with one file that did not stop the work."""

    file: str
    cause: str


@dataclass(frozen=True)
class PackResult:
    """What `pack`, `append` and `write` return.

    Attributes:
        info: As the function `info` gives it. It is `None` while the pack waits for other tasks.
        problems: The pictures and labels that were left out.
        hidden_files: Hidden files and folders, which are never stored.
        unstored_files: Files among the problems that could not be read, and so are not stored.
        kept_shards: Shards that an interrupted run had finished.
    """

    info: dict[str, Any] | None
    problems: list[Problem]
    hidden_files: int
    unstored_files: int
    kept_shards: int


@dataclass(frozen=True)
class Report:
    """What `verify` and `unpack` return.

    Attributes:
        files: Those that are intact.
        bytes: Their size.
        problems: Empty if all is well.
        hidden: The hidden files of a source that was compared. They are in no pack.
    """

    files: int
    bytes: int
    problems: list[Problem]
    hidden: list[str] = field(default_factory=list)


def pack(
    source: AnyPath,
    dest: AnyPath,
    *,
    format: str | None = None,
    shard_size: int | str | None = None,
    layout: str = "auto",
    resize: int | None = None,
    encode: str = "keep",
    quality: int = 90,
    classes: AnyPath | None = None,
    seed: int = 0,
    strict: bool = True,
    check: bool = True,
    overwrite: bool = False,
    threads: int | None = None,
    distributed: bool = False,
    task: tuple[int, int] | None = None,
    progress: bool = True,
    retry_seconds: float = 300,
    labels: AnyPath | None = None,
    label_field: str | None = None,
    dry_run: bool = False,
    match: Patterns | None = None,
    split: Splits | None = None,
    separator: str | None = None,
    name_encoding: str | None = None,
    tile: int | None = None,
    overlap: int = 0,
) -> PackResult:
    """Does what `lumi-pack pack` does, and takes its options with `_` in place of `-`.

    After Ctrl-C or any other interruption, the same call keeps the finished shards. These options have a form
    of their own:

    Args:
        strict: `False` is `--no-strict`. What was left out is then in the result's `problems`.
        check: `False` is `--no-check`.
        task: A pair such as `(3, 16)`.
        match: A pattern, a list of them, or a dict such as `{"depth": "depth/{id}.png"}`.
        split: A dict such as `{"val": "tuesday"}`.
        progress: `False` turns off the bar and the summary.
    """
    return _store(locals(), appends=False)


def append(
    dest: AnyPath,
    source: AnyPath,
    *,
    shard_size: int | str | None = None,
    layout: str = "auto",
    classes: AnyPath | None = None,
    labels: AnyPath | None = None,
    label_field: str | None = None,
    strict: bool = True,
    threads: int | None = None,
    progress: bool = True,
    retry_seconds: float = 300,
    match: Patterns | None = None,
    split: Splits | None = None,
    separator: str | None = None,
    name_encoding: str | None = None,
    tile: int | None = None,
    overlap: int = 0,
) -> PackResult:
    """Adds the dataset at `source` to the pack `dest`. Its ids, class numbers and shards stay as they are."""
    return _store({**(pack.__kwdefaults__ or {}), **locals()}, appends=True)


def _store(given: dict[str, Any], appends: bool) -> PackResult:
    source, dest, progress = expanded(given["source"]), expanded(given["dest"]), given["progress"]
    return to_result(_core.pack(source, dest, native_options(given), progress, appends), progress)


def native_options(arguments: dict[str, Any]) -> dict[str, Any]:
    """Checks the arguments of `pack`, and gives them as the extension takes them."""
    given = SimpleNamespace(**arguments)
    task, threads, classes = given.task, given.threads, given.classes
    if given.distributed and task is not None:
        raise _core.UsageError("give either distributed=True or task=, not both")
    if given.distributed:
        task, threads = find_rank()[:2], threads or _core.default_threads()
    if task is not None and (isinstance(task, str) or len(task) != 2):
        raise _core.UsageError(f"task must be a pair (index, count), not {task!r}")
    if not isinstance(classes, str | bytes | os.PathLike | None):
        raise _core.UsageError("classes must be the path of a text file with one class a line")
    return {
        "format": str(given.format or ""),
        "shard_bytes": 0 if given.shard_size is None else byte_count("shard_size", given.shard_size),
        "layout": str(given.layout),
        "classes": None if classes is None else expanded(classes),
        "retry_seconds": seconds("retry_seconds", given.retry_seconds),
        "labels": given.labels and expanded(given.labels),
        "label_field": str(given.label_field or ""),
        "match": match_words(given.match),
        "splits": split_words(given.split),
        "separator": str(given.separator or ""),
        "name_encoding": str(given.name_encoding or ""),
        "dry_run": bool(given.dry_run),
        "resize": whole("resize", given.resize or 0),
        "tile": whole("tile", given.tile or 0),
        "overlap": whole("overlap", given.overlap),
        "encode": str(given.encode),
        "quality": whole("quality", given.quality),
        "seed": whole("seed", given.seed, bits=64),
        "strict": bool(given.strict),
        "check": bool(given.check),
        "overwrite": bool(given.overwrite),
        "threads": whole("threads", threads or 0),
        "task": task and (whole("a task's index", task[0]), whole("the count of tasks", task[1], 1)),
    }


def to_result(native: tuple[Any, ...], progress: bool) -> PackResult:
    described, problems, hidden, unstored, kept, summary = native
    if progress:
        print(summary.rstrip("\n"), file=sys.stderr)
    return PackResult(
        json.loads(described) if described else None,
        [Problem(*problem) for problem in problems],
        hidden,
        unstored,
        kept,
    )


def info(path: AnyPath) -> dict[str, Any]:
    """Describes a pack from its manifest alone, as `lumi-pack info --json` does."""
    described: dict[str, Any] = json.loads(_core.info(expanded(path)))
    return described


def verify(
    path: AnyPath,
    source: AnyPath | None = None,
    *,
    progress: bool = True,
    retry_seconds: float = 300,
    name_encoding: str | None = None,
) -> Report:
    """Reads every byte of a pack. Damage is not raised, but listed in the report's `problems`.

    With `source`, so is every visible file there that `unpack` would not give back as it is.
    """
    if source is not None and not os.fspath(source):
        raise _core.UsageError("source is an empty name")
    wait = seconds("retry_seconds", retry_seconds)
    return _report(
        *_core.verify(expanded(path), expanded(source or ""), str(name_encoding or ""), wait, progress)
    )


def unpack(path: AnyPath, folder: AnyPath, *, progress: bool = True, retry_seconds: float = 300) -> Report:
    """Writes every intact file under `folder`, replacing none, and lists the rest in `problems`."""
    wait = seconds("retry_seconds", retry_seconds)
    return _report(*_core.unpack(expanded(path), expanded(folder), wait, progress))


def _report(files: int, size: int, problems: list[tuple[str, str]], hidden: list[str]) -> Report:
    report = Report(files, size, [Problem(*problem) for problem in problems], hidden)
    if problems:  # A script that drops the report must not look as if all was well.
        file, cause = problems[0]
        notice(f"warning: {file}: {cause} (problem 1 of {len(problems)} in the report)")
    return report
