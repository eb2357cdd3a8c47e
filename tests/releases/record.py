"""Stores what this version promises, in a folder named after it, for tests/python/system/test_release.py.

Run it once for each release, on that release's build: tools/dev run python tests/releases/record.py
First add cases here for what is new, and afterwards a C++ program for it in the folder's `program`.
What is stored is never written again.
"""

# ruff: noqa: E501 (a case is easier to read on one line)

import itertools
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python/support"))
from drawn import draw_yolo
from places import TESTS
from released import contents, evaluate, fingerprint

import lumi_pack as lp

FOLDER = Path("releases", lp.__version__)
ZIP, HDF5, SQUASHFS, YOLO = (f"'packs/v1/{name}'" for name in ("zip", "hdf5", "squashfs", "yolo.sqfs"))
PHOTOS = f"'{FOLDER}/packs/photos'"
KINDS = ["boxes", "polygons", "keypoints"]
CROP = "T.RandomResizedCrop(8), T.RandomHorizontalFlip()"
NORMALIZE = "Normalize([0.5, 0.4, 0.3], [0.2, 0.3, 0.4])"

# These run on RGB, on L, and on each kind of object.
MOVES = {
    "Resize": ["20", "(150, 17), 'bicubic'", "30, max_size=33", "3"],
    "CenterCrop": ["15", "(130, 21)"],
    "RandomCrop": [
        "20",
        "(130, 20), pad_if_needed=True, fill=9",
        *(
            f"24, (1, 2, 3, 4), padding_mode='{mode}'"
            for mode in ("constant", "edge", "reflect", "symmetric")
        ),
    ],
    "RandomResizedCrop": ["24", "(16, 40), (0.5, 0.9), (0.5, 2), 'bicubic'", "8, (1, 1), (9, 10)"],
    "Letterbox": ["32", "(128, 140), 7, False", "(130, 150), interpolation='bicubic'"],
    "RandomHorizontalFlip": ["", "0.8"],
    "RandomVerticalFlip": ["", "0.8"],
    "Grayscale": ["", "3"],
    "Pad": ["(1, 2, 3, 4), 9", "3, padding_mode='reflect'"],
    "RandomRotation": ["30", "90, 'bilinear', True"],
    "RandomAffine": ["20, (0.1, 0.2), (0.8, 1.2), 10"],
    "RandomPerspective": ["0.4, 0.8"],
    "RandomWarp": ["32", "40, 20, shear=5, perspective=0.001, cut_polygons=False"],
    "RandAugment": [""],
    "TrivialAugmentWide": [""],
    "AutoAugment": [""],
    "TimmRandAugment": [""],
}
# These run on RGB.
COLOURS = {
    "ColorJitter": "0.4, 0.4, 0.4, 0.1",
    "RandomGrayscale": "0.5",
    "GaussianBlur": "5",
    "PillowBlur": "",
    "RandomSolarize": "100",
    "RandomPosterize": "3",
    "RandomAdjustSharpness": "2",
    "RandomInvert": "",
    "RandomAutocontrast": "",
    "RandomEqualize": "",
    "RandomHSV": "",
    "RandomErasing": "",
    "RandomApply": "[T.Grayscale(3)]",
    "RandomChoice": "[T.Grayscale(3), T.RandomInvert(1)], [1, 2]",
}
# A transform, and more arguments for the Loader.
CHAINS = {
    "ToTensor": [
        (f"[{CROP}, T.ToTensor()]", ""),
        ("[T.ToTensor(), T.RandomCrop(9), T.RandomVerticalFlip()]", ""),
    ],
    "ToDtype": [
        (f"[{CROP}, T.ToDtype('{dtype}', {scale})]", "")
        for dtype in ("uint8", "float32", "float16", "bfloat16")
        for scale in (False, True)
    ],
    "Normalize": [
        (f"[{CROP}, T.Normalize(0.5, 0.25)]", ""),
        (f"[{CROP}, T.ToTensor(), T.{NORMALIZE}]", ", channels_last=True"),
        (f"[{CROP}, T.{NORMALIZE}, T.ToDtype('bfloat16')]", ""),
        (f"[{CROP}, T.ToDtype('float16', True), T.{NORMALIZE}]", ", output='numpy'"),
        (f"[{CROP}, T.{NORMALIZE}]", ", device='cpu'"),
    ],
    "Views": [
        (f"T.Views([{CROP}], [{CROP}], [T.RandomCrop(9), T.ToTensor()])", ""),
        (f"[T.Resize(24), T.Views([{CROP}], T.RandomCrop(9)), T.RandomVerticalFlip()]", ""),
    ],
    **{name: [(f"[{CROP}, T.{name}({arguments})]", "")] for name, arguments in COLOURS.items()},
    "recipes": [(f"lp.recipes.{name}(16)", "") for name in ("simclr", "byol", "dino", "deit3")],
    "chains": [
        ("None", ", ragged=True"),
        ("[T.Resize(30), T.RandomCrop(28, 4), T.RandomVerticalFlip(), T.Grayscale(), " + CROP + "]", ""),
        ("[T.Resize((6, 6))]", ", dct_scaling=True"),
        ("[T.RandomCrop(30, 8, fill=(1, 2, 3)), T.Letterbox((20, 30), (4, 5, 6))]", ""),
        (
            f"v1.Compose([v1.RandomResizedCrop(8), v1.RandomHorizontalFlip(), v1.ToTensor(), v1.{NORMALIZE}])",
            "",
        ),
        (
            "v2.Compose([v2.ToImage(), v2.RandomCrop(9), v2.RandomVerticalFlip(), v2.ToDtype(torch.float32, True)])",
            "",
        ),
    ],
}

# The data, the options, the world size, and the batches taken. None takes the whole epoch.
STATES = {
    "fresh": (ZIP, "seed=1", 1, 0),
    "mid-epoch": (ZIP, "seed=2", 1, 2),
    "last-batch": (HDF5, "seed=3", 1, 3),
    "ended": (SQUASHFS, "seed=4", 1, None),
    "two-ranks": (ZIP, "seed=5", 2, 1),
    "subset": (f"lp.Subset(lp.Dataset({ZIP}), [5, 0, 0, 3, 1])", "seed=6", 1, 1),
    "shuffle-off": (ZIP, "shuffle=False", 2, 1),
    "shuffle-stored": (HDF5, "shuffle='stored'", 1, 1),
    "small-window": (PHOTOS, "seed=7, window_bytes='8K'", 3, 2),
    "drop-last": (PHOTOS, "seed=8, drop_last=True", 4, 1),
    "no-padding": (PHOTOS, "seed=9, pad=False", 2, 4),
    "local": (PHOTOS, "shuffle='local'", 2, 2),
    "balanced": (PHOTOS, "weights='balanced', samples_per_epoch=30", 2, 2),
    "weights": (PHOTOS, "weights=range(19)", 1, 3),
    "repeats": (PHOTOS, "repeats=3", 3, 1),
    "concat": (f"lp.concat([lp.Dataset({ZIP}), lp.Dataset({PHOTOS})])", "seed=10", 2, 2),
    "appended": ("'packs/v2/appended-tiles'", "seed=11", 1, 1),
    "masks": ("'packs/v2/masks.h5'", "seed=12", 1, 0),
}


def write_packs(source):
    """Those in packs/v1 have one shard a split, and no polygons."""
    random = np.random.default_rng(0)
    for number in range(19):
        picture = Image.fromarray(random.integers(0, 256, (4, 4, 3), np.uint8))
        picture = picture.resize(
            random.integers(24, 72, 2).tolist(), Image.BICUBIC if number % 4 else Image.NEAREST
        )
        path = source / "photos/train" / "abc"[number % 3] / f"{number}.{'jpg' if number % 4 else 'png'}"
        path.parent.mkdir(parents=True, exist_ok=True)
        picture.convert("RGB" if number % 5 else "L").save(path, subsampling=number % 3)
    lp.pack(source / "photos", FOLDER / "packs/photos", shard_size="6K", progress=False)
    for kind in KINDS:
        draw_yolo(source / kind, kind, count=4)
        lp.pack(source / kind, FOLDER / f"packs/{kind}.zip", progress=False)


def steps():
    def loader(data, transform, more):
        return f"lp.Loader({data}, 4, transform={transform}, seed=11{more})"

    objects = [f"'{FOLDER}/packs/{kind}.zip'" for kind in KINDS]
    cases = {
        name: [
            loader(data, f"[T.{name}({each})]", ", ragged=True")
            for each in arguments
            for data in (PHOTOS, f"lp.Dataset({PHOTOS}, mode='L')", *objects)
        ]
        for name, arguments in MOVES.items()
    }
    cases |= {name: [loader(PHOTOS, *chain) for chain in chains] for name, chains in CHAINS.items()}
    cases["Mosaic"] = [loader(data, "[T.Mosaic(24, 0.8, 0.5), T.RandomWarp(24)]", "") for data in objects]
    cases["Views"] += [loader(data, *CHAINS["Views"][1]) for data in objects]
    cases["Normalize"].append(loader(f"lp.Dataset({PHOTOS}, mode='L')", *CHAINS["Normalize"][0]))
    cases["chains"].append(f"lp.Dataset({PHOTOS}, transform=[{CROP}])")
    return {name: {code: fingerprint(evaluate(code)) for code in codes} for name, codes in cases.items()}


def advanced(loader, batches):
    loader.set_epoch(3)
    list(itertools.islice(loader, batches))
    return loader


def state_case(data, options, world_size, batches):
    def code(rank, ranks):
        return f"lp.Loader({data}, 2, transform=[{CROP}], {options}, rank={rank}, world_size={ranks})"

    state = advanced(evaluate(code(0, world_size)), batches).state_dict()
    resumed = {}
    for each in (code(world_size - 1, world_size), code(0, world_size % 3 + 1)):
        loader = evaluate(each)
        loader.load_state_dict(state)
        resumed[each] = contents(loader)
    return {"state": state, "resumed": resumed}


def main():
    os.chdir(TESTS)
    if (FOLDER / "states.json").exists():
        sys.exit(f"tests/{FOLDER} is stored already, and is never written again")
    (FOLDER / "packs").mkdir(parents=True)
    with tempfile.TemporaryDirectory() as source:
        write_packs(Path(source))
    files = {
        "steps": steps(),
        "states": {name: state_case(*case) for name, case in STATES.items()},
    }
    for name, content in files.items():
        (FOLDER / f"{name}.json").write_text(json.dumps(content, indent=1) + "\n")


if __name__ == "__main__":
    main()
