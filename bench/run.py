"""Benchmarks lumi-pack beside other loaders.

    tools/dev run python bench/run.py [CASE...] --data DIR

bench/README.md says what DIR must hold. Data and the peers' environments are made on first use.
"""

import argparse
import time
from pathlib import Path

from cases import (
    Job,
    accuracy,
    albumentations,
    arrays,
    buckets,
    growth,
    labels,
    lustre,
    memory,
    packing,
    pictures,
    presets,
    reads,
    recipes,
    sampling,
    science,
    speed,
    streaming,
    threads,
    yolo,
)
from harness import chart, results
from harness.cache import say

CASES = {
    "train": speed.train,
    "camera": speed.camera,
    "eval": speed.evaluate,
    "resized": speed.resized,
    "tiny": speed.tiny,
    "pictures": pictures.run,
    "lustre": lustre.run,
    "s3": streaming.run,
    "s3_bytes": streaming.fetched,
    "resnet": recipes.resnet,
    "deit": recipes.deit,
    "simclr": recipes.simclr,
    "dino": recipes.dino,
    "masks": labels.masks,
    "detr": presets.detr,
    "mask_rcnn": presets.mask_rcnn,
    "deeplab": presets.deeplab,
    "open_clip": presets.open_clip,
    "albumentations": albumentations.classes,
    "albumentations_masks": albumentations.masks,
    "buckets": buckets.run,
    "sampler": buckets.sampler,
    "arrays": arrays.run,
    "bands": science.bands,
    "pairs": science.pairs,
    "coco": labels.coco,
    "yolo": yolo.warm,
    "yolo_lustre": yolo.lustre,
    "variants": speed.variants,
    "builds": speed.builds,
    "packing": packing.run,
    "reads": reads.run,
    "weights": sampling.weights,
    "caches": sampling.caches,
    "memory": memory.run,
    "threads": threads.run,
    "growth": growth.run,
    "billion": growth.billion,
    "accuracy": accuracy.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help=f"{', '.join(CASES)}; all but builds by default"
    )
    parser.add_argument("--data", type=Path, required=True, help="the folder of source pictures")
    parser.add_argument("--out", type=Path, default=results.DEFAULT_FOLDER, help="for the JSON and the chart")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2, help="the least time for a loader in a repeat")
    parser.add_argument("--other-build", type=Path, help="for builds: another checkout's build folder")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.cases if name not in CASES]:
        parser.error(f"no case is named {unknown[0]}; there are {', '.join(CASES)}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if "builds" in arguments.cases and arguments.other_build is None:
        parser.error("builds needs --other-build")

    job = Job(arguments.data.resolve(), arguments.repeats, arguments.seconds, arguments.other_build)
    for name in arguments.cases or [name for name in CASES if name != "builds"]:
        start = time.monotonic()
        results.record(arguments.out, name, CASES[name](job))
        say(f"{name} took {time.monotonic() - start:.0f} s")
    chart.draw(arguments.out)


if __name__ == "__main__":
    main()
