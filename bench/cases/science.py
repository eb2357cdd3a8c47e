"""Loading pictures of many bands, and aligned pairs, beside the readers that their users have."""

import functools
import shutil
from pathlib import Path

from harness import data
from harness.cache import made
from harness.results import Result
from harness.timing import Contender, race

from . import Job
from .speed import OURS

_READERS = {"tifffile": "readers", "rasterio": "readers", "DALI": "dali_bands"}
_SEEKABLE = f"{OURS}, seekable"


def _copy(sources: list[Path], count: int, folder: Path) -> None:
    folder.mkdir(parents=True)
    for number in range(count):
        source = sources[number % len(sources)]
        shutil.copyfile(source, folder / f"{number:05}{source.suffix}")


def _bands(science: Path, kind: str, folder: Path) -> None:
    import tifffile

    if kind == "eurosat":
        return _copy(sorted(science.glob("multiband/EuroSAT_MS/*/*.tif")), 8_192, folder / "all")
    source = science / "multiband/Hydro/patch_0.tif"
    if kind == "deflate":
        values, source = tifffile.imread(source), folder.with_name("deflate.tif")
        options = {"photometric": "minisblack", "planarconfig": "contig", "rowsperstrip": 16}
        tifffile.imwrite(source, values, compression="zlib", predictor=True, **options)  # type: ignore[arg-type]
    _copy([source], 1_024, folder / "all")


def bands(job: Job) -> Result:
    result = Result("Crop, flip and normalise of many 16-bit bands", "images/s", {})
    for kind, least in {"eurosat": 5, "lzw": 2.5, "deflate": 2.5}.items():
        files = made(f"data/bands-{kind}", functools.partial(_bands, job.data / "science", kind))
        recipe = "small_bands" if kind == "eurosat" else "bands"
        ours = {OURS: (data.packed(files), least)}
        if kind != "eurosat":
            ours[_SEEKABLE] = data.packed(files, encode="seekable"), 8
        field = [
            Contender(f"{name}, {kind}", "lumi_pack", pack, recipe, batch_size=16)
            for name, (pack, _) in ours.items()
        ]
        peers = [
            Contender(f"{name}, {kind}", peer, files, recipe, batch_size=16, options={"reader": name})
            for name, peer in _READERS.items()
        ]
        result.rows.update(race(field + peers, job.repeats, job.seconds)[0])
        for name, (_, ratio) in ours.items():
            result.compare(f"{name}, {kind}", [peer.name for peer in peers], ">=", ratio)
    return result


def _pairs(science: Path, recipe: str, folder: Path) -> None:
    """The folders `first` and `second`, and a pack of them."""
    import lumi_pack as lp

    if recipe == "super_resolution":
        seconds = sorted(science.glob("super-resolution/HR/*.png"))
        firsts = [science / f"super-resolution/LR_bicubic/X4/{path.stem}x4.png" for path in seconds]
    else:
        firsts, seconds = sorted(science.glob("depth/*.color.jpg")), sorted(science.glob("depth/*.depth.png"))
    _copy(firsts, 2_048, folder / "files/first")
    _copy(seconds, 2_048, folder / "files/second")
    match = {"first": "first/{id}.*", "second": "second/{id}.png"}
    for encode in ("keep", "seekable"):
        lp.pack(folder / "files", folder / encode, match=match, encode=encode, progress=False)


def pairs(job: Job) -> Result:
    result = Result("Shared crops and flips of two pictures", "pairs/s", {})
    for recipe in ("super_resolution", "depth"):
        folder = made(f"data/{recipe}", functools.partial(_pairs, job.data / "science", recipe))
        kept, seekable = (
            Contender(f"{name}, {recipe}", "lumi_pack", folder / encode, recipe, batch_size=16)
            for name, encode in [(OURS, "keep"), (_SEEKABLE, "seekable")]
        )
        peer = Contender(f"OpenCV, {recipe}", "readers", folder / "files", recipe, batch_size=16)
        result.rows.update(race([kept, seekable, peer], job.repeats, job.seconds)[0])
        for ours in (kept, seekable):
            result.compare(ours.name, [peer.name], ">=", 6)
    return result
