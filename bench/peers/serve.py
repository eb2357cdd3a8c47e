"""The part that every peer's script shares. It needs only the standard library.

`with_X.py convert JSON` writes the peer's own format. `with_X.py load JSON` prints its versions once
batches flow. Then, for each line of input, it loads for that many seconds and prints images/s.
"""

import importlib.metadata
import itertools
import json
import math
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BAND_MEAN, BAND_STD = 1500.0, 700.0
# The bands and the side of a sample's first picture.
SCIENCE_SHAPES = {"small_bands": (13, 56), "bands": (12, 224), "super_resolution": (3, 48), "depth": (3, 384)}


class Stream(NamedTuple):
    """Endless batches of images, or lists with a batch for each view.

    Timing starts and ends at a multiple of `period` batches, because workers deliver in bursts.
    """

    batches: Iterator[Any]
    period: int = 1


def epochs(loader: Iterable[Any]) -> Iterator[Any]:
    """The images of one epoch after another."""
    while True:
        for images, _labels in loader:
            yield images


class Counted(NamedTuple):
    """Stands for a batch whose pictures have no fixed size."""

    shape: tuple[int]


def counted(batches: Iterator[Any]) -> Iterator[Counted]:
    return (Counted((len(images),)) for images in batches)


def labelled_files(folder: str) -> list[tuple[Path, int]]:
    classes = sorted(Path(folder).iterdir())
    return [(path, label) for label, members in enumerate(classes) for path in sorted(members.iterdir())]


def _shape(batch: Any) -> tuple[int, ...]:
    if isinstance(batch, Counted):
        return batch.shape
    if isinstance(batch, dict):
        batch = list(batch.values())
    return tuple((batch[0] if isinstance(batch, list | tuple) else batch).shape)


def _version(module: str) -> str:
    try:
        return importlib.metadata.version(module)  # FFCV's __version__ is out of date.
    except importlib.metadata.PackageNotFoundError:
        return str(importlib.import_module(module).__version__)


def _time(stream: Stream, seconds: float, values: int) -> float:
    images, start = 0, time.perf_counter()
    while not images or time.perf_counter() - start < seconds:
        for shape in map(_shape, itertools.islice(stream.batches, stream.period)):
            if math.prod(shape[1:]) != values:
                raise ValueError(f"expected samples of {values} values, got a batch of shape {shape}")
            images += shape[0]
    return images / (time.perf_counter() - start)


def serve(
    load: Callable[..., Stream], modules: list[str], convert: Callable[..., None] | None = None
) -> None:
    action, arguments = sys.argv[1], json.loads(sys.argv[2])
    if action == "convert" and convert:
        return convert(**arguments)
    # Whatever the peer prints must not be taken for an answer.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    versions = ", ".join(f"{name} {_version(name)}" for name in modules)
    side = {"flip": 64, "resnet": 176, "detect": 640, "segment": 640, "deeplab": 480, "segment_512": 512}.get(
        arguments["recipe"], 224
    )
    values = {"latents": 4 * 64 * 64, "embeddings": 768, "detr": 1, "mask_rcnn": 1, "buckets": 1}.get(
        arguments["recipe"], 3 * side * side
    )
    if arguments["recipe"] in SCIENCE_SHAPES:
        bands, side = SCIENCE_SHAPES[arguments["recipe"]]
        values = bands * side * side
    stream = load(**arguments)
    _time(stream, 0, values)
    print(versions, file=answers)
    for line in sys.stdin:
        print(_time(stream, float(line), values), file=answers)
