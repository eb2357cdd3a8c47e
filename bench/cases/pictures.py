"""The photos in other formats, as they are and with --encode seekable."""

from harness import data
from harness.results import Result, Target
from harness.timing import Contender, race

from . import Job

# The least that lumi-pack must gain on torchvision, with the original files and with seekable ones.
TARGETS = {"PNG": (2, 4), "progressive JPEG": (1, 4.5), "WebP": (1, 4), "TIFF": (1, 1)}


def run(job: Job) -> Result:
    result = Result("Other formats, RandomResizedCrop(224) and flip", "images/s", {})
    for kind, bounds in TARGETS.items():
        files = data.photos_as(job.data, kind)
        packs = {"original": data.packed(files), "seekable": data.packed(files, encode="seekable")}
        ours = [
            Contender(f"{kind}: lumi-pack, {name}", "lumi_pack", path, "train")
            for name, path in packs.items()
        ]
        decoder = "pillow" if kind == "TIFF" else "decode_image"  # Which reads no TIFF.
        peer = Contender(
            f"{kind}: torchvision, {decoder}", "torchvision", files, "train", options={"decoder": decoder}
        )
        rates, versions = race([*ours, peer], job.repeats, job.seconds)
        result.rows |= rates
        result.versions |= versions
        for contender, bound in zip(ours, bounds, strict=True):
            result.compare(contender.name, [peer.name], ">=", bound)
        size = data.stored_bytes(packs["seekable"]) / data.stored_bytes(data.photos_as(job.data, "PNG"))
        result.targets.append(Target(f"{kind}: seekable bytes / PNG bytes", size, "<=", 1.2))
    return result
