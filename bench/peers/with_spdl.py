"""SPDL: a thread pipeline that decodes with FFmpeg, and crops, resizes and flips in its filter graph."""

import math
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import spdl.io
from serve import Stream, labelled_files, serve
from spdl.pipeline import PipelineBuilder


def random_box(width: int, height: int) -> str:
    """As RandomResizedCrop draws it."""
    for _ in range(10):
        area, ratio = width * height * random.uniform(0.08, 1), (4 / 3) ** random.uniform(-1, 1)
        w, h = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
        if w <= width and h <= height:
            return f"{w}:{h}:{random.randint(0, width - w)}:{random.randint(0, height - h)}"
    return f"{min(width, height)}:{min(width, height)}"


def load(path: str, recipe: str, workers: int, batch_size: int) -> Stream:
    def shuffled_epochs() -> Iterator[list[tuple[Path, int]]]:
        files = labelled_files(path)
        while True:
            random.shuffle(files)
            yield from (
                files[end - batch_size : end] for end in range(batch_size, len(files) + 1, batch_size)
            )

    def decode(file: Path) -> Any:
        packets = spdl.io.demux_image(file.read_bytes())
        if recipe == "eval":
            side = min(packets.width, packets.height) * 224 // 256
            box, flip = f"{side}:{side}", ""
        else:
            box, flip = random_box(packets.width, packets.height), random.choice(["", "hflip,"])
        graph = f"crop={box},scale=224:224:flags=bilinear,{flip}format=rgb24"
        return spdl.io.decode_packets(packets, filter_desc=graph)

    def make_batch(files: list[tuple[Path, int]]) -> Any:
        return spdl.io.to_numpy(spdl.io.convert_frames([decode(file) for file, _ in files]))

    make_batch(labelled_files(path)[:1])  # Its first call sets up its log, and aborts if two threads make it.
    builder = PipelineBuilder().add_source(shuffled_epochs()).pipe(make_batch, concurrency=workers)
    pipeline = builder.add_sink(2).build(num_threads=workers, max_failures=0)

    def batches() -> Iterator[Any]:
        with pipeline.auto_stop():
            yield from pipeline.get_iterator()

    return Stream(batches(), period=workers)


serve(load, ["spdl"])
