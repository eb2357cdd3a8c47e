"""Loading arrays of one size, beside a DataLoader over .npy files."""

import functools
from pathlib import Path

import numpy as np
from harness.cache import made
from harness.results import Result
from harness.timing import Contender, race

from . import Job
from .speed import OURS

# The count, shape and type of each kind. Their content makes no difference to either loader.
_KINDS = {
    "latents": (8_192, (4, 64, 64), np.float16),  # Stable Diffusion's, of pictures of 512 pixels.
    "embeddings": (32_768, (768,), np.float32),
}
_CLASSES = 16


def _write(kind: str, folder: Path) -> None:
    """The same arrays as files in class folders, and as a pack."""
    import lumi_pack as lp

    count, shape, dtype = _KINDS[kind]
    chance = np.random.default_rng(0)
    paths = [folder / f"files/{number % _CLASSES:02}/{number}.npy" for number in range(count)]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, chance.standard_normal(shape).astype(dtype))
    samples = ({"array": np.load(path), "label": int(path.parent.name)} for path in paths)
    lp.write(folder / "pack", {"train": samples}, progress=False)


def run(job: Job) -> Result:
    result = Result("Arrays of one size with their classes", "arrays/s", {})
    for kind in _KINDS:
        folder = made(f"data/{kind}", functools.partial(_write, kind))
        ours = Contender(f"{OURS}, {kind}", "lumi_pack", folder / "pack", kind)
        peer = Contender(f"DataLoader, {kind}", "npy_files", folder / "files", kind)
        result.rows.update(race([ours, peer], job.repeats, job.seconds)[0])
        result.compare(ours.name, [peer.name], ">=", 5)
    return result
