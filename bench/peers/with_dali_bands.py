"""NVIDIA DALI on the CPU, for TIFFs of many 16-bit bands."""

import itertools
from types import SimpleNamespace
from typing import Any

from nvidia.dali import fn, pipeline_def, types
from serve import BAND_MEAN, BAND_STD, SCIENCE_SHAPES, Stream, serve


def pictures(path: str, side: int) -> Any:
    files, _ = fn.readers.file(file_root=path, random_shuffle=True)
    images = fn.decoders.image(files, output_type=types.ANY_DATA, dtype=types.UINT16)
    across, down = (fn.random.uniform(range=[0, 1]) for _ in range(2))
    return fn.crop_mirror_normalize(
        images,
        crop=[side, side],
        crop_pos_x=across,
        crop_pos_y=down,
        mirror=fn.random.coin_flip(),
        mean=BAND_MEAN,
        std=BAND_STD,
    )


def load(path: str, recipe: str, workers: int, batch_size: int, reader: str) -> Stream:
    options = {"batch_size": batch_size, "num_threads": workers, "device_id": None}
    pipeline = pipeline_def(pictures)(path, SCIENCE_SHAPES[recipe][1], **options)
    pipeline.build()
    outputs = (pipeline.run()[0] for _ in itertools.count())
    return Stream(SimpleNamespace(shape=(len(images), *images[0].shape())) for images in outputs)


serve(load, ["nvidia.dali"])
