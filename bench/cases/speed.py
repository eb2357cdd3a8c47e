"""Images per second from a warm cache."""

from pathlib import Path

from harness import data
from harness.results import Result, Target
from harness.timing import Contender, race

from . import Job

OURS = "lumi-pack"
TORCHVISION = {"torchvision, Pillow": "pillow", "torchvision, decode_image": "decode_image"}


def _race(job: Job, title: str, contenders: list[Contender]) -> Result:
    return Result(title, "images/s", *race(contenders, job.repeats, job.seconds))


def torchvision_contenders(photos: Path, recipe: str, batch_size: int = 64) -> list[Contender]:
    return [
        Contender(name, "torchvision", photos, recipe, batch_size=batch_size, options={"decoder": decoder})
        for name, decoder in TORCHVISION.items()
    ]


def _against_all(
    job: Job, title: str, photos: Path, recipe: str, bound: float, batch_size: int = 64
) -> Result:
    others = [
        ("WebDataset", "webdataset", data.converted(photos, "webdataset")),
        ("DALI on the CPU", "dali", photos),
        ("FFCV, re-encoded", "ffcv", data.converted(photos, "ffcv", mode="jpg")),
        ("SPDL", "spdl", photos),
    ]
    peers = torchvision_contenders(photos, recipe, batch_size)
    peers += [Contender(*other, recipe, batch_size=batch_size) for other in others]
    ours = Contender(OURS, "lumi_pack", data.packed(photos), recipe, batch_size=batch_size)
    result = _race(job, title, [ours, *peers])
    result.compare(OURS, [peer.name for peer in peers], ">=", bound)
    return result


def train(job: Job) -> Result:
    return _against_all(
        job, "ImageNet photos, RandomResizedCrop(224) and flip", data.photos(job.data), "train", 7.5
    )


def camera(job: Job) -> Result:
    title = "Photos of 8 to 12 megapixels, RandomResizedCrop(224) and flip"
    return _against_all(job, title, data.camera_photos(job.data), "train", 5, batch_size=8)


def builds(job: Job) -> Result:
    """This build beside another, each on the pack that it makes."""
    result = Result("Two builds of lumi-pack", "images/s", {})
    batch_sizes = {"train": 64, "eval": 64, "resnet": 64, "deit": 64, "simclr": 32, "dino": 32, "flip": 256}
    for recipe, batch_size in batch_sizes.items():
        source = data.tiny(job.data) if recipe == "flip" else data.photos(job.data)
        pair = [
            Contender(
                f"{recipe}, {name}",
                "lumi_pack",
                data.packed(source, build),
                recipe,
                batch_size=batch_size,
                options={"whole_epochs": recipe not in ("simclr", "dino")},  # Theirs take too long.
                build=build,
            )
            for name, build in [("this build", None), ("the other build", job.other_build)]
        ]
        rows, versions = race(pair, job.repeats, job.seconds)
        result.rows |= rows
        result.versions |= versions
        result.compare(pair[0].name, [pair[1].name], ">=", 0.97)
    return result


def evaluate(job: Job) -> Result:
    return _against_all(
        job, "ImageNet photos, Resize(256) and CenterCrop(224)", data.photos(job.data), "eval", 6
    )


def resized(job: Job) -> Result:
    photos = data.photos(job.data)
    copies = [
        ("lumi-pack, JPEG", "lumi_pack", data.packed(photos, resize=256, encode="jpeg")),
        ("FFCV, JPEG", "ffcv", data.converted(photos, "ffcv", mode="jpg", resize=256)),
        ("lumi-pack, raw", "lumi_pack", data.packed(photos, resize=256, encode="raw")),
        ("FFCV, raw", "ffcv", data.converted(photos, "ffcv", mode="raw", resize=256)),
    ]
    title = "Photos stored at 256 pixels, RandomResizedCrop(224) and flip"
    result = _race(job, title, [Contender(*copy, "train") for copy in copies])
    result.compare("lumi-pack, JPEG", ["FFCV, JPEG"], ">=", 2.5)
    result.compare("lumi-pack, raw", ["FFCV, raw"], ">=", 2.5)
    return result


def tiny(job: Job) -> Result:
    pictures = data.tiny(job.data)
    copies = [
        ("lumi-pack, JPEG", "lumi_pack", data.packed(pictures)),
        # FFCV must encode anew. At the originals' quality its files are as large as they are.
        ("FFCV, JPEG", "ffcv", data.converted(pictures, "ffcv", mode="jpg", quality=75)),
        ("lumi-pack, raw", "lumi_pack", data.packed(pictures, encode="raw")),
        ("FFCV, raw", "ffcv", data.converted(pictures, "ffcv", mode="raw")),
        ("h5py, raw", "h5py", data.converted(pictures, "h5py", side=64)),
    ]
    result = _race(job, "Tiny ImageNet, flip", [Contender(*copy, "flip", batch_size=256) for copy in copies])
    result.compare("lumi-pack, JPEG", ["FFCV, JPEG"], ">=", 1.2)
    result.compare("lumi-pack, raw", ["FFCV, raw"], ">=", 2)
    return result


def variants(job: Job) -> Result:
    photos = data.photos(job.data)
    formats = {name: data.packed(photos, format=name) for name in ["hdf5", "squashfs"]}
    formats["zip"] = data.packed(photos)
    contenders = [
        *(Contender(name, "lumi_pack", path, "train") for name, path in formats.items()),
        Contender("zip, from C++", "c++", formats["zip"], "train"),
        Contender("zip, 1 thread", "lumi_pack", formats["zip"], "train", workers=1),
    ]
    if contenders[0].workers != 2:
        contenders.append(Contender("zip, 2 threads", "lumi_pack", formats["zip"], "train", workers=2))
    result = _race(job, "lumi-pack by format, language and threads", contenders)
    two = result.median("zip, 2 threads" if "zip, 2 threads" in result.rows else "zip")
    result.targets.append(Target("2 threads / 1 thread", two / result.median("zip, 1 thread"), ">=", 1.85))
    result.compare(min(formats, key=result.median), list(formats), ">=", 0.95)
    result.compare("zip", ["zip, from C++"], ">=", 0.95)
    return result
