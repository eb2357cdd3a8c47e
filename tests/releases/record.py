"""Stores what this version promises, in a folder named after it, for tests/python/system/test_release.py.

Run it once for each release, on that release's build: tools/dev run python tests/releases/record.py
First replace the cases here, and the packs in samples.py, with what is new: the older folders pin the rest.
Afterwards write a C++ program for what is new, in the folder's `program`. What is stored is never written again.
"""

# ruff: noqa: E501 (a case is easier to read on one line)

import itertools
import json
import os
import sys
import tempfile
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python/support"))
from places import TESTS
from released import contents, described, digest, evaluate, fingerprint
from samples import PACKS

import lumi_pack as lp

FOLDER = Path("releases", lp.__version__)
PHOTOS, POLYGONS = "'releases/0.2.0/packs/photos'", "'releases/0.2.0/packs/polygons.zip'"
FIELDS, ARRAYS, DEEP, SEEKABLE, SCENES, MASKS, COCO, PIECES, APPENDED, PAGES = (
    f"'{FOLDER}/packs/{name}'"
    for name in [
        "fields",
        "arrays.h5",
        "deep",
        "seekable.zip",
        "scenes",
        "masks.sqfs",
        "coco.zip",
        "pieces",
        "appended",
        "pages",
    ]
)
ALL_DEEP = f"lp.Dataset({DEEP}, image_field=['image', 'drone', 'height', 'radar', 'stack'])"
PAIRS = (
    f"lp.Dataset({FIELDS}, image_field=['image', 'sketch'], label_field=['road_mask', 'caption', 'tokens'])"
)
CROP = "T.RandomResizedCrop(8), T.RandomHorizontalFlip()"

# These run on photos, on objects with instance masks, and on deep pictures with masks.
MOVES = {
    "RandomRotate90": ["", "0.5"],
    "Transpose": [""],
    "RandomShortestSize": ["[10, 17, 30], 36"],
    "RandomResize": ["6, 30, 'bicubic'"],
    "ScaleJitter": ["(20, 16), (0.5, 2)"],
    "RandomSizeCrop": ["4, 20"],
    "RandomZoomOut": ["9, (1, 2), 0.8"],
    "Resize": ["(13, 11), 'lanczos'"],
}
# Older steps, on the kinds of data that are new.
OLDER_MOVES = ["RandomResizedCrop(7)", "RandomCrop(12, 3)", "RandomAffine(20, (0.1, 0.2), (0.8, 1.2), 10)"]
# The data, a transform, and more arguments for the Loader.
CHAINS = {
    "RandomIoUCrop": [(data, "[T.RandomIoUCrop()]", "ragged=True") for data in (COCO, POLYGONS)],
    "SanitizeBoundingBoxes": [(COCO, "[T.RandomCrop(16), T.SanitizeBoundingBoxes(5, 30)]", "")],
    "ConvertBoundingBoxFormat": [
        (COCO, f"[T.ConvertBoundingBoxFormat('{form}'), T.RandomCrop(20)]", "") for form in ("XYWH", "CXCYWH")
    ],
    "RandomPhotometricDistort": [(PHOTOS, f"[{CROP}, T.RandomPhotometricDistort()]", "")],
    "RGB": [(f"lp.Dataset({PHOTOS}, mode='L')", f"[{CROP}, T.RGB()]", "")],
    "BucketCrop": [
        (PHOTOS, f"[T.BucketCrop({random})]", "buckets=lp.aspect_buckets(16, 4, 2)")
        for random in (False, True)
    ],
    "PercentileScale": [(ALL_DEEP, f"[T.PercentileScale({each})]", "") for each in ("", "10, 80, True")],
    "FillNoData": [(ALL_DEEP, f"[T.FillNoData({each})]", "") for each in ("", "0.5, 65535")],
    "On": [(PAIRS, "[T.RandomCrop(6), T.On('image', [T.ColorJitter(0.4)]), T.ToTensor()]", "")],
    "deep values": [
        (ALL_DEEP, "[T.ToTensor(), T.Normalize(0.5, 0.25)]", ""),
        (DEEP, "[T.Normalize(30000, 9000), T.ToDtype('bfloat16')]", "channels_last=True"),
        (ALL_DEEP, "[T.GaussianBlur(3)]", ""),
        (
            f"lp.Dataset({SEEKABLE}, image_field=['image', 'radar', 'drone', 'photo'])",
            "[T.RandomCrop(40)]",
            "",
        ),
    ],
    "pad_to": [(data, "[T.RandomSizeCrop(4, 20)]", "pad_to=8") for data in (COCO, SCENES)],
    "recipes": [(PHOTOS, "lp.recipes.dinov2(16, 12, 2)", "")],
    "chains": [
        (ARRAYS, "None", ""),
        (
            COCO,
            "v2.Compose([v2.RandomZoomOut(), v2.RandomIoUCrop(), v2.SanitizeBoundingBoxes()])",
            "ragged=True",
        ),
    ],
}
# Each states what differs between the defaults of Albumentations' releases.
ALBUMENTATIONS_MOVES = [
    "Resize(13, 17)",
    "LongestMaxSize([20, 30])",
    "SmallestMaxSize([10, 14])",
    "PadIfNeeded(80, 80, position='random', border_mode=0)",
    "CenterCrop(7, 6)",
    "RandomCrop(7, 6)",
    "RandomResizedCrop(size=(9, 12))",
    "RandomSizedCrop(min_max_height=(4, 8), size=(9, 12))",
    "HorizontalFlip()",
    "VerticalFlip()",
    "Transpose()",
    "RandomRotate90(p=1)",
    "D4()",
    "Affine(scale=(0.8, 1.2), translate_percent=(-0.1, 0.1), rotate=(-20, 20), shear=(-5, 5), p=1)",
    "Rotate(border_mode=0, p=1)",
]
ALBUMENTATIONS_OTHERS = [
    "Rotate(border_mode=4, p=1)",
    "GridDistortion(p=1)",
    "OpticalDistortion(distort_limit=(-0.3, 0.3), p=1)",
    "ElasticTransform(alpha=20, sigma=3, p=1)",
    "RandomBrightnessContrast(p=1)",
    "HueSaturationValue(p=1)",
    "RandomGamma(p=1)",
    "RGBShift(p=1)",
    "ToGray()",
    "CLAHE(p=1)",
    "Blur(p=1)",
    "MedianBlur(p=1)",
    "GaussianBlur(blur_limit=(3, 7), sigma_limit=(0.5, 2), p=1)",
    "MotionBlur(p=1)",
    "GaussNoise(p=1)",
    "ImageCompression(quality_range=(30, 90), p=1)",
    "CoarseDropout(p=1)",
    "Normalize()",
    "OneOf([A.RGBShift(), A.NoOp(p=0.2), A.Sequential([A.Blur(), A.RandomGamma()])], p=0.9)",
    "SomeOf([A.RGBShift(), A.Blur(), A.RandomGamma()], 2)",
]

SAMPLER = "[18, 0, 3, 3, 7, 11, 2, 9, 16, 5, 1]"
TORCHS = "torch.utils.data"
SHARDED = f"{TORCHS}.DistributedSampler(range(19), 2, 1, shuffle=False)"
# The data, the options, the world size, the batches taken and, if it is not `set_epoch`, what came before.
STATES = {
    "drawn-seed": (PHOTOS, "batch_size=2", 1, 3, ["pass"]),
    "second-pass": (PHOTOS, "batch_size=4, seed=20", 2, 1, ["set_epoch", "pass"]),
    "sharded-sampler": (PHOTOS, f"batch_size=3, seed=21, sampler={SHARDED}", 2, 1),
    "uneven-evaluation": (PHOTOS, "batch_size=3, shuffle=False, seed=1", 2, 1),
    "last-batch": (PIECES, "batch_size=4, seed=2", 1, 2),
    "pieces": (PIECES, "batch_size=2, seed=3", 2, 1),
    "appended": (APPENDED, "batch_size=2, seed=4, weights='balanced'", 1, 1),
    "fields": (PAIRS, "batch_size=1, seed=5", 1, 1),
    "whole-scenes": (
        f"lp.random_split(lp.Dataset({SCENES}), [0.5, 0.5], 1)[0]",
        "batch_size=2, seed=6",
        1,
        1,
    ),
    "buckets": (PHOTOS, "batch_size=2, seed=7, buckets=[(12, 8), (8, 8), (8, 12)]", 2, 2),
    "sampler": (PHOTOS, f"batch_size=2, seed=8, sampler={SAMPLER}", 2, 1),
    "batch-sampler": (PHOTOS, "seed=9, batch_sampler=[[4, 1, 1], [17], [0, 8], [9, 2, 6, 12]]", 1, 1),
    "torchs-sampler": (
        PHOTOS,
        f"batch_size=2, seed=10, sampler={TORCHS}.SubsetRandomSampler({SAMPLER})",
        1,
        2,
    ),
}
# Joined copies of a pack have more samples than the whole planner takes. Only one of the splits is stored shuffled.
TRAIN, TEST = f"[lp.Dataset({PAGES})]", f"[lp.Dataset({PAGES}, 'test')]"
LARGE, HELD_OUT = f"lp.concat({TRAIN} * 64)", f"lp.concat({TEST} * 512)"
BOTH = f"lp.concat({TRAIN} * 48 + {TEST} * 128)"
LARGE_STATES = {
    "large": (LARGE, "seed=11, window_bytes='4K'", 2, 3),
    "large-many-ranks": (LARGE, "seed=12", 1000, 1),
    "large-held-out": (HELD_OUT, "seed=13, shuffle=True", 3, 1),
    "large-stored": (LARGE, "seed=14, shuffle='stored'", 2, 1),
    "large-local": (LARGE, "seed=15, shuffle='local', window_bytes='4K'", 2, 1),
    "large-subset": (f"lp.Subset({LARGE}, [*range(5, 524800, 499), 5, 5])", "seed=16", 2, 1),
    "large-weights": (LARGE, "seed=17, weights=torch.arange(524800) % 9, samples_per_epoch=2000", 2, 2),
    "large-balanced": (LARGE, "seed=18, weights='balanced', repeats=3, window_bytes='4K'", 1, 2),
    "large-buckets": (BOTH, "seed=19, buckets=[(2, 2), (1, 4)], window_bytes='4K'", 2, 2),
}
LARGE_BATCH_SIZE, LARGE_BATCHES = 200, 6  # So many batches of each pass are stored.


def packs():
    """Writes each pack, and checks that it gives what was drawn."""
    cases = {}
    for name, write in PACKS.items():
        path = FOLDER / "packs" / name
        with tempfile.TemporaryDirectory() as source:
            reads = write(Path(source), path)
        cases[name] = {code.format(f"'{path}'"): list(map(digest, items)) for code, items in reads.items()}
        for code, expected in cases[name].items():
            assert (found := contents(evaluate(code))) == expected, (code, found, expected)
    return cases


def steps():
    def loader(data, transform, more="ragged=True"):
        return f"lp.Loader({data}, 4, transform={transform}, seed=11, {more})".replace(", )", ")")

    cases = {
        name: [loader(data, f"[T.{name}({each})]") for each in arguments for data in (PHOTOS, COCO, SCENES)]
        for name, arguments in MOVES.items()
    }
    cases |= {name: [loader(*chain) for chain in chains] for name, chains in CHAINS.items()}
    wide_masks = f"lp.Dataset({MASKS}, label_field='cell_mask')"
    cases["older moves"] = [
        loader(data, f"[T.{step}]") for step in OLDER_MOVES for data in (COCO, ALL_DEEP, PAIRS, wide_masks)
    ]
    with_boxes = "bbox_params=A.BboxParams('pascal_voc', min_visibility=0.3)"
    cases["Albumentations' moves"] = [
        loader(data, f"A.Compose([A.{step}]{more})")
        for step in ALBUMENTATIONS_MOVES
        for data, more in [(SCENES, ""), (f"lp.Dataset({COCO}, masks=False)", f", {with_boxes}")]
    ]
    cases["Albumentations' others"] = [
        loader(PHOTOS, f"A.Compose([A.{step}])") for step in ALBUMENTATIONS_OTHERS
    ]
    for code in itertools.chain(*cases.values()):
        assert "in Python" not in (listing := str(evaluate(code))), f"{code} would pin a peer:\n{listing}"
    return {name: {code: fingerprint(evaluate(code)) for code in codes} for name, codes in cases.items()}


def state_case(data, options, world_size, batches, before=("set_epoch",), transform=CROP, most=None):
    """Resumes on as many ranks and on others, and checks that the former goes on as an unbroken run does."""

    def code(rank, ranks):
        steps = "T.BucketCrop(True)" if "buckets=" in options else transform
        return f"lp.Loader({data}, transform=[{steps}], {options}, rank={rank}, world_size={ranks})"

    unbroken = evaluate(code(world_size - 1, world_size))
    if "set_epoch" in before:
        unbroken.set_epoch(3)
    if "pass" in before:
        list(unbroken)
    running = iter(unbroken)
    list(itertools.islice(running, batches))
    state = unbroken.state_dict()
    rest = [described(unbroken, batch) for batch in itertools.islice(running, most)]
    resumed = {}
    on_other_ranks = [] if SHARDED in options else [code(0, world_size % 3 + 1)]
    for each in (code(world_size - 1, world_size), *on_other_ranks):
        loader = evaluate(each)
        loader.load_state_dict(state)
        resumed[each] = contents(loader, most)
    assert resumed[code(world_size - 1, world_size)][: len(rest)] == rest, code(world_size - 1, world_size)
    return {"state": state, "resumed": resumed} | ({"most": most} if most else {})


def states():
    torch.manual_seed(
        123
    )  # Not the seed that the tests have, so that the drawn seed must come from the state.
    cases = {name: state_case(*case) for name, case in STATES.items()}
    for name, (data, options, *position) in LARGE_STATES.items():
        options = f"batch_size={LARGE_BATCH_SIZE}, {options}"
        cases[name] = state_case(data, options, *position, transform="T.RandomCrop(2, 1)", most=LARGE_BATCHES)
        assert cases[name]["state"]["order_version"] == 4
    return cases


def main():
    os.chdir(TESTS)
    if (FOLDER / "states.json").exists():
        sys.exit(f"tests/{FOLDER} is stored already, and is never written again")
    (FOLDER / "packs").mkdir(parents=True)
    for name, content in {"packs": packs(), "steps": steps(), "states": states()}.items():
        (FOLDER / f"{name}.json").write_text(json.dumps(content, indent=1) + "\n")


if __name__ == "__main__":
    main()
