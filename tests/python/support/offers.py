"""Packing a drawn source as a user would: unasked, or by the commands that a question offers."""

import io
import subprocess

import numpy as np
from sources import encoded, save

import lumi_pack as lp


def photo(seed, kind="JPEG"):
    """Each seed gives another scene."""
    random = np.random.default_rng(seed)
    scene = np.kron(random.integers(0, 200, (6, 8, 3)), np.ones((8, 8, 1))) + random.integers(
        0, 56, (48, 64, 3)
    )
    return encoded(scene.astype(np.uint8), kind)


MASK = encoded(np.kron(np.arange(48).reshape(6, 8) % 3, np.ones((8, 8))).astype(np.uint8))


ARRAY = io.BytesIO()
np.save(ARRAY, np.arange(3))
ARRAY = ARRAY.getvalue()


def drawn(*patterns, **values):
    """A file for each pattern and each combination of the space-separated values. After "mask:" it is one."""
    files = {}
    for pattern in patterns:
        names = [pattern]
        for key, words in values.items():
            names = [name.replace(f"<{key}>", word) for name in names for word in words.split()]
        for name in dict.fromkeys(names):
            kind = "JPEG" if name.lower().endswith(".jpg") else "PNG"
            is_mask = name.startswith("mask:")
            files[name.removeprefix("mask:")] = MASK if is_mask else photo(list(name.encode()), kind)
    return files


def offered(folder, files, **options):
    """The commands of the question. None if the source was packed unasked."""
    try:
        lp.pack(save(folder / "source", files), folder / "pack", progress=False, overwrite=True, **options)
    except lp.UsageError as question:
        return [line.strip() for line in str(question).split("\n") if line.startswith("  lumi-pack ")]
    return None


def outcome(pack):
    """Such as "train 4, test 2; cat dog; mask": the splits, the classes or masks, and the named fields."""
    info = lp.info(pack)
    data = lp.Dataset(pack, info["splits"][0]["name"])
    parts = [", ".join(f"{split['name']} {split['samples']}" for split in info["splits"])]
    parts.append("masks" if data.schema.masks else " ".join(info["classes"]))
    parts.append(" ".join(data.fields))
    return "; ".join(parts).rstrip("; ")


def outcomes(folder, commands):
    """Runs each command in a shell, in turn."""
    for command in commands:
        done = subprocess.run(["bash", "-c", command], capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        yield outcome(folder / "pack")
