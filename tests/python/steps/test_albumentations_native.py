"""The native counterparts of Albumentations' steps give what the installed release of it gives."""

import inspect
import io
import os
import random

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import albumentations as A
import cv2
import deep
import numpy as np
import pytest
from PIL import Image

import lumi_pack as lp
from lumi_pack._translate.form import Form
from lumi_pack._translate.from_albumentations import translate

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")

RELEASE = tuple(int(part) for part in A.__version__.split("."))
OLDEST = RELEASE == (1, 4, 10)
OLD_NAMES = {
    "fill": ["cval", "value", "fill_value"],
    "fill_mask": ["cval_mask", "mask_value", "mask_fill_value"],
    "border_mode": ["mode"],
}
CONSTANT, EDGE, SYMMETRIC, WRAP, REFLECT = range(5)
NEAREST, LINEAR, CUBIC, AREA, LANCZOS = range(5)


def make(name, *given, p=1, **settings):
    """The step, with its settings under the names that this release has for them."""
    if not hasattr(A, name):
        pytest.skip(f"this release has no {name}")
    known, renamed = inspect.signature(getattr(A, name).__init__).parameters, {}
    for key, value in settings.items():
        own = next((each for each in [key, *OLD_NAMES.get(key, [])] if each in known), None)
        if own is None:
            pytest.skip(f"this release has no {key}")
        renamed[own] = value
    return getattr(A, name)(*given, p=p, **renamed)


def slow(*values):
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


def both(value):
    return value, value


def photo(height, width):
    """Smooth colours with sharp edges, some noise, and a grey corner."""
    chance = np.random.default_rng(height)
    pixels = cv2.resize(chance.integers(0, 256, (5, 6, 3), np.uint8), (width, height), interpolation=CUBIC)
    pixels[height // 3 : height // 2, width // 4 : width // 2] = (250, 10, 120)
    pixels = np.clip(pixels + chance.normal(0, 12, pixels.shape), 0, 255).astype(np.uint8)
    pixels[:6, :6] = pixels[:6, :6, :1]
    return pixels


def classes(height, width):
    return np.random.default_rng(1).integers(1, 200, (height, width), np.uint8)


def written(folder, image, label, copies=1):
    """A pack of one sample. A label that is an array is its mask."""
    is_photo = image.dtype == np.uint8
    sample = {"image": encoded(image) if is_photo else deep.tiff(image.transpose(2, 0, 1))}
    if isinstance(label, np.ndarray):
        sample["mask"] = encoded(label) if label.dtype == np.uint8 else deep.tiff(label[None])
    else:
        sample["label"] = label
    lp.write(folder / "pack", {"train": [sample] * copies}, label_field=list(sample)[1], progress=False)
    return folder / "pack"


def encoded(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def reason(step, form=None):
    found = translate(step, form or Form("array", beside="masks"), None)
    return found if isinstance(found, str) else None


def natively(path, compose, **options):
    """The pictures of the pack, as (H, W, C), each with its label."""
    data = lp.Dataset(path, **options)
    loader = lp.Loader(data, len(data), transform=compose, threads=1, seed=0)
    assert "Python" not in str(loader), str(loader)
    [(images, labels)] = loader
    return list(zip(images.numpy().transpose(0, 2, 3, 1), labels, strict=True))


def difference(ours, theirs):
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    return np.abs(ours.astype(float) - theirs).max()


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    """Each is a pack of one picture with its mask, and the two as arrays."""
    image, mask = photo(75, 101), classes(75, 101)
    grey = image[..., 1].copy()
    bands = np.dstack([image, image[::-1, :, :2]])
    kinds = {
        "colour": (image, mask),
        "grey": (grey, mask),
        "uint16": (bands.astype(np.uint16) * 200, mask.astype(np.int32) * 1000 - 5000),
        "float32": (bands.astype(np.float32) - 100, mask),
    }
    return {
        name: (written(tmp_path_factory.mktemp(name), image, mask), image, mask)
        for name, (image, mask) in kinds.items()
    }


def warp(**more):
    return make("Affine", scale=both(0.8), rotate=both(25), translate_percent=both(0.07), **more)


# Each has its settings fixed, and the most levels by which a photo may differ. Masks may not.
MOVES = {
    "HorizontalFlip": (lambda: make("HorizontalFlip"), 0),
    "VerticalFlip": (lambda: make("VerticalFlip"), 0),
    "Transpose": (lambda: make("Transpose"), 0),
    "CenterCrop": (lambda: make("CenterCrop", 32, 50), 0),
    "CenterCrop padded": (lambda: make("CenterCrop", 90, 50, pad_if_needed=True, fill=9, fill_mask=0), 0),
    "Resize down": (lambda: make("Resize", 30, 12), 1),
    "Resize up": (lambda: make("Resize", 160, 130), 1),
    "Resize nearest": (lambda: make("Resize", 45, 202, interpolation=NEAREST), 0),
    "Resize cubic": (lambda: make("Resize", 45, 130, interpolation=CUBIC), 1),
    "Resize area": (lambda: make("Resize", 45, 30, interpolation=AREA), 1),
    "Resize lanczos": (lambda: make("Resize", 45, 130, interpolation=LANCZOS), 1),
    "Resize area_for_downscale": (lambda: make("Resize", 45, 30, area_for_downscale="image"), 1),
    "LongestMaxSize": (lambda: make("LongestMaxSize", 64), 1),
    "LongestMaxSize of a height": (lambda: make("LongestMaxSize", None, max_size_hw=(50, None)), 1),
    "SmallestMaxSize": (lambda: make("SmallestMaxSize", 90), 1),
    "SmallestMaxSize of both": (lambda: make("SmallestMaxSize", None, max_size_hw=(50, 90)), 1),
    "PadIfNeeded": (lambda: make("PadIfNeeded", 90, 128), 0),
    "PadIfNeeded filled": (
        lambda: make(
            "PadIfNeeded", 90, 64, position="bottom_left", border_mode=CONSTANT, fill=(1, 2, 3), fill_mask=222
        ),
        0,
    ),
    "PadIfNeeded far": (
        lambda: make("PadIfNeeded", 300, 300, position="top_right", border_mode=SYMMETRIC),
        0,
    ),
    "PadIfNeeded to multiples": (lambda: make("PadIfNeeded", None, None, 32, 16, border_mode=EDGE), 0),
    "Rotate": (lambda: make("Rotate", both(33)), 0),
    "Rotate a quarter": (lambda: make("Rotate", both(90), border_mode=CONSTANT, fill=70, fill_mask=222), 0),
    "ShiftScaleRotate": (lambda: make("ShiftScaleRotate", both(-0.05), both(0.2), both(-40)), 0),
    "Affine": (warp, 0),
    "Affine filled": (lambda: warp(fill=(10, 20, 30), fill_mask=222), 0),
    "Affine reflected": (lambda: warp(border_mode=REFLECT), 0),
    "Affine symmetric": (lambda: warp(border_mode=SYMMETRIC), 0),
    "Affine edge cubic": (lambda: warp(border_mode=EDGE, interpolation=CUBIC), 0),
    "Affine nearest": (lambda: warp(interpolation=NEAREST, fill=(10, 20, 30)), 0),
    "Affine far": (lambda: make("Affine", scale=both(0.13), rotate=both(10), border_mode=REFLECT), 0),
    "Affine in pixels": (
        lambda: make(
            "Affine", scale={"x": 1.3, "y": 0.7}, translate_px={"x": both(-7), "y": both(4)}, rotate=both(5)
        ),
        0,
    ),
    "Affine sheared": (
        lambda: (
            make("Affine", shear={"x": both(12), "y": both(-5)}, rotate=both(15), fill_mask=0)
            if not OLDEST
            else pytest.skip("stays in Python")
        ),
        0,
    ),
    "GridDistortion": (lambda: make("GridDistortion", 4, both(0.2), normalized=False), 0),
    "GridDistortion normalized": (lambda: make("GridDistortion", 5, both(0.2), normalized=True), 0),
    "OpticalDistortion": (lambda: make("OpticalDistortion", both(0.4)), 0),
    "OpticalDistortion filled": (
        lambda: make("OpticalDistortion", both(0.9), border_mode=CONSTANT, fill=99, fill_mask=222),
        0,
    ),
}
COLOURS = {
    "RandomBrightnessContrast": (lambda: make("RandomBrightnessContrast", both(-0.13), both(0.31)), 0),
    "RandomGamma": (lambda: make("RandomGamma", both(73)), 0),
    "RGBShift": (lambda: make("RGBShift", both(-12.7), both(30.6), both(5.5)), 0),
    "HueSaturationValue": (lambda: make("HueSaturationValue", both(-17.3), both(25.7), both(-11.6)), 1),
    "HueSaturationValue paler": (lambda: make("HueSaturationValue", both(8.6), both(-40.7), both(30.6)), 1),
    "HueSaturationValue hue": (lambda: make("HueSaturationValue", both(50), both(0), both(0)), 1),
    "ToGray": (lambda: make("ToGray"), 1),
    "CLAHE": (lambda: make("CLAHE", both(3), (4, 6)), 0),
    "ImageCompression": (lambda: make("ImageCompression", quality_range=both(40)), 0),
    "Blur": (lambda: make("Blur", both(5)), 0),
    "MedianBlur": (lambda: make("MedianBlur", both(7)), 0),
    "GaussianBlur": (lambda: make("GaussianBlur", both(7), both(1.3)), 1),
    "GaussianBlur by sigma": (lambda: make("GaussianBlur", both(0), both(2.2)), 1),
    "MotionBlur": (
        lambda: make("MotionBlur", both(9), False, angle_range=both(37), direction_range=both(0.4)),
        1,
    ),
    "MotionBlur back": (
        lambda: make("MotionBlur", both(15), False, angle_range=both(250), direction_range=both(-0.7)),
        1,
    ),
    "CoarseDropout": (
        lambda: make(
            "CoarseDropout", hole_height_range=(75, 75), hole_width_range=(101, 101), fill=7, fill_mask=222
        ),
        0,
    ),
    "Normalize": (lambda: make("Normalize"), 1e-6),
    "Normalize to levels": (lambda: make("Normalize", 100, 50, 1), 1e-6),
}
FIXED = MOVES | COLOURS


@pytest.mark.parametrize("name", FIXED)
@pytest.mark.parametrize("kind", ["colour", *slow("grey", "grey as RGB")])
def test_a_step_with_fixed_settings_gives_the_same_picture_and_mask(pairs, name, kind):
    path, image, mask = pairs[kind.split()[0]]
    if kind == "grey" and name == "RGBShift":
        pytest.skip("it is for three channels")
    step, bound = FIXED[name]
    image = np.dstack([image] * 3) if kind == "grey as RGB" else image
    # The crop and the flips make it work on a part of the picture, and on rows that run upwards.
    for steps in [
        [step()],
        [make("VerticalFlip"), step(), make("CenterCrop", 21, 11), make("HorizontalFlip")],
    ]:
        compose = A.Compose(steps)
        theirs = compose(image=image, mask=mask)
        ours, our_mask = natively(path, compose, mode="L" if kind == "grey" else "RGB")[0]
        assert difference(np.squeeze(ours), np.squeeze(theirs["image"])) <= bound
        assert difference(our_mask, theirs["mask"].astype(np.int64)) == 0


@pytest.mark.parametrize("name", [*MOVES, "Normalize to levels"])
@pytest.mark.parametrize("kind", ["uint16", *slow("float32")])
def test_a_deep_picture_and_a_wide_mask_move_as_they_do_there(pairs, name, kind):
    path, image, mask = pairs[kind]
    compose = A.Compose([FIXED[name][0](), make("CenterCrop", 21, 11)])
    if reason(compose[0], Form("array", deep=True, beside="more" if kind == "uint16" else "masks")):
        assert any(
            word in name for word in ("filled", "nearest", "quarter", "padded")
        )  # Only a fill can be why.
        return
    theirs = compose(image=image, mask=mask)
    ours, our_mask = natively(path, compose)[0]
    assert difference(ours, theirs["image"]) <= (1 if kind == "uint16" else 1e-3)
    assert difference(our_mask, theirs["mask"].astype(np.int64)) == 0


def test_any_warp_of_any_part_gives_the_same_pixels(tmp_path):
    chance = random.Random(0)
    for round, (height, width) in enumerate([(1, 1), (2, 37), (64, 64), (129, 95)]):
        image, mask = photo(height, width), classes(height, width)
        (tmp_path / str(round)).mkdir()
        path = written(tmp_path / str(round), image, mask)
        for _ in range(15):
            affine = make(
                "Affine",
                scale=both(2 ** chance.uniform(-2, 2)),
                rotate=both(chance.uniform(-180, 180)),
                translate_percent=both(chance.uniform(-1, 1)),
                border_mode=chance.choice([CONSTANT, CONSTANT, REFLECT, REFLECT, SYMMETRIC, EDGE]),
                interpolation=chance.choice([LINEAR, LINEAR, NEAREST, LANCZOS]),
            )
            compose = A.Compose(
                [affine, make("CenterCrop", chance.randint(1, height), chance.randint(1, width))]
            )
            theirs = compose(image=image, mask=mask)
            ours, our_mask = natively(path, compose)[0]
            assert (
                difference(ours, theirs["image"])
                == difference(our_mask, theirs["mask"].astype(np.int64))
                == 0
            ), affine


def test_holes_after_normalize_have_their_fill_itself(pairs):
    holes = make(
        "CoarseDropout", hole_height_range=(9, 9), hole_width_range=(5, 5), num_holes_range=(1, 1), fill=-3.5
    )
    image, _ = natively(pairs["colour"][0], A.Compose([make("Normalize"), holes, make("HorizontalFlip")]))[0]
    assert (image == -3.5).sum() == 9 * 5 * 3


def some_of(**settings):
    steps = [
        make("RandomGamma", both(200), p=0.9),
        make("HorizontalFlip", p=0.5),
        make("RandomBrightnessContrast", both(0.2), both(0), p=0.2),
    ]
    return A.SomeOf(steps, 2, p=0.8, **settings)


def noise(**settings):
    return (
        make("GaussNoise", (10, 900) if OLDEST else None, **settings)
        if RELEASE < (2,)
        else make("GaussNoise", (0.01, 0.3), **settings)
    )


DRAWN = {
    "p": lambda: make("HorizontalFlip", p=0.3),
    "D4": lambda: A.Compose([make("CenterCrop", 24, 24), make("D4")]),
    "Flip": lambda: make("Flip"),
    "RandomRotate90": lambda: A.Sequential([make("CenterCrop", 24, 24), make("RandomRotate90", p=0.7)], p=1),
    "RandomCrop": lambda: make("RandomCrop", 20, 12),
    "RandomResizedCrop": lambda: make("RandomResizedCrop", size=(16, 20), scale=(0.2, 0.9)),
    "RandomSizedCrop": lambda: make("RandomSizedCrop", (6, 18), size=(16, 20), w2h_ratio=1.5),
    "LongestMaxSize": lambda: A.Compose(
        [make("LongestMaxSize", [16, 24, 28]), make("PadIfNeeded", 32, 32, position="random")]
    ),
    "Rotate": lambda: make("Rotate", (-20, 70)),
    "ShiftScaleRotate": lambda: make("ShiftScaleRotate", 0.2, 0.4, 20),
    "Affine": lambda: make("Affine", scale=(0.4, 1.2), translate_px=(-5, 2), keep_ratio=True),
    "Affine balanced": lambda: make("Affine", scale=(0.4, 1.1), shear=(-20, 30), balanced_scale=True),
    "GridDistortion": lambda: make("GridDistortion", 3, 0.6),
    "OpticalDistortion": lambda: make("OpticalDistortion", 0.9, *[3] * OLDEST),
    "ElasticTransform": lambda: make("ElasticTransform", 80, 3, *[3] * OLDEST),
    "ElasticTransform approximate": lambda: make(
        "ElasticTransform", 90, 9, *[0] * OLDEST, approximate=True, same_dxdy=True
    ),
    "RandomBrightnessContrast": lambda: make("RandomBrightnessContrast", (-0.1, 0.3), 0.5),
    "HueSaturationValue": lambda: make("HueSaturationValue", 30, 60, 40),
    "RGBShift": lambda: make("RGBShift", 10, 30, (0, 60)),
    "RandomGamma": lambda: make("RandomGamma", (50, 200)),
    "CLAHE": lambda: make("CLAHE", 20, (2, 2)),
    "ImageCompression": lambda: make("ImageCompression", quality_range=(2, 30)),
    "Blur": lambda: make("Blur", (3, 9)),
    "GaussianBlur": lambda: make("GaussianBlur"),
    "GaussianBlur of sizes": lambda: make("GaussianBlur", (3, 9), (1, 4)),
    "MotionBlur": lambda: make("MotionBlur", (3, 11)),
    "MotionBlur centred": lambda: make("MotionBlur", (5, 13), False),
    "GaussNoise": noise,
    "GaussNoise shared": lambda: noise(per_channel=False),
    "CoarseDropout": lambda: make(
        "CoarseDropout", num_holes_range=(1, 4), hole_height_range=(0.1, 0.5), hole_width_range=(0.2, 0.3)
    ),
    "CoarseDropout in pixels": lambda: make(
        "CoarseDropout",
        num_holes_range=(2, 3),
        hole_height_range=(2, 40),
        hole_width_range=(4, 6),
        fill=(255, 0, 9),
    ),
    "OneOf": lambda: A.OneOf(
        [make("VerticalFlip", p=0.2), A.Sequential([make("HorizontalFlip", p=0.5), make("ToGray")], p=0.6)],
        p=0.7,
    ),
    "SomeOf": lambda: some_of(replace=False),
    "SomeOf again": lambda: some_of(replace=True),
}
QUICK_DRAWS = [name for name in DRAWN if " " not in name and name not in ("CLAHE", "ImageCompression")]
DRAWS = 500
# Two samples of one distribution differ by more once in 10,000 times. Rounding may shift a figure a little.
MOST_DISTANCE, ROUNDING = 0.141, 0.5


def figures(pictures):
    """For each picture, in levels: the means of its channels and quarters, its roughness and its change."""
    values = np.array(pictures, float)
    count, height, width, _ = values.shape
    quarters = values.reshape(count, 2, height // 2, 2, width // 2, 3).mean((2, 4, 5)).reshape(count, 4)
    roughness = [np.abs(np.diff(values, axis=axis)).mean((1, 2, 3)) for axis in (1, 2, 3)]
    first = np.abs(values - photo(24, 32)[:height, :width]).mean((1, 2, 3)) if height <= 24 else roughness[0]
    return np.column_stack([values.mean((1, 2)), quarters, *roughness, first])


def distance(first, second):
    """Kolmogorov and Smirnov's, where values within ROUNDING count as equal."""
    return max(
        ((np.arange(DRAWS) + 1 - np.searchsorted(np.sort(b), np.sort(a) + ROUNDING, "right")) / DRAWS).max()
        for a, b in [(first, second), (second, first)]
    )


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    return written(tmp_path_factory.mktemp("copies"), photo(24, 32), 0, DRAWS)


@pytest.mark.parametrize("name", [*QUICK_DRAWS, *slow(*(name for name in DRAWN if name not in QUICK_DRAWS))])
@pytest.mark.slow
def test_a_step_draws_as_it_does_there(copies, name):
    if (name, RELEASE) == ("CoarseDropout", (1, 4, 24)):
        pytest.skip("this release takes holes only in pixels")
    image = photo(24, 32)
    compose = A.Compose([DRAWN[name]()])
    np.random.seed(0)
    if not OLDEST:
        compose.set_random_state(np.random.default_rng(0), random.Random(0))
    theirs = figures([compose(image=image)["image"] for _ in range(DRAWS)])
    ours = figures([picture for picture, _ in natively(copies, compose)])
    assert np.ptp(theirs, axis=0).max() > 4 * ROUNDING
    assert max(map(distance, ours.T, theirs.T)) <= MOST_DISTANCE


def test_a_mask_follows_the_same_elastic_shifts_as_its_picture(tmp_path):
    mask = classes(40, 50)
    compose = A.Compose([make("ElasticTransform", 100, 4, interpolation=NEAREST)])
    image, moved = natively(written(tmp_path, mask, mask), compose, mode="L")[0]
    assert difference(np.int64(image[..., 0]), moved) == 0 < difference(moved, np.int64(mask))


BOX_STEPS = [
    "HorizontalFlip",
    "VerticalFlip",
    "Transpose",
    "CenterCrop",
    "CenterCrop padded",
    "Resize down",
    "LongestMaxSize",
    "PadIfNeeded filled",
    "Rotate a quarter",
    "Affine",
    "Affine sheared",
]
BOX_LIMITS = [{}, {"min_visibility": 0.6}, {"min_area": 150, "min_width": 7}, {"min_height": 9}]


@pytest.mark.skipif(OLDEST, reason="boxes stay in Python")
@pytest.mark.parametrize("name", BOX_STEPS)
def test_boxes_and_keypoints_are_moved_and_dropped_as_they_are_there(tmp_path, name):
    chance, image = np.random.default_rng(0), photo(75, 101)
    corners = chance.uniform(0, [70, 50], (40, 2))
    boxes = np.float32(np.hstack([corners, corners + chance.uniform(2, 25, (40, 2))]))
    points = np.float32(chance.uniform(1, [99, 73], (40, 2)))
    keypoints = np.hstack([points, np.ones((40, 1), np.float32)])[:, None]
    path = written(tmp_path, image, {"boxes": boxes, "labels": np.arange(40), "keypoints": keypoints})
    for limits in BOX_LIMITS:
        compose = A.Compose(
            [
                MOVES[name][0](),
                A.Sequential(
                    [make("HorizontalFlip"), make("CenterCrop", 28, 12 if "Resize" in name else 44)], p=1
                ),
            ],
            bbox_params=A.BboxParams("pascal_voc", ["labels"], **limits),
            keypoint_params=A.KeypointParams("xy", ["owners"]),
        )
        theirs = compose(
            image=image, bboxes=boxes, labels=np.arange(40), keypoints=points, owners=np.arange(40)
        )
        ours = {key: np.asarray(value) for key, value in natively(path, compose)[0][1].items()}
        assert ours["labels"].tolist() == list(theirs["labels"])
        assert ours["boxes"] == pytest.approx(np.reshape(theirs["bboxes"], (-1, 4)), abs=1e-3)
        seen = dict(zip(theirs["owners"], np.asarray(theirs["keypoints"]).tolist(), strict=True))
        expected = [[*seen[label], 1] if label in seen else [0, 0, 0] for label in ours["labels"]]
        assert ours["keypoints"].reshape(-1, 3) == pytest.approx(np.reshape(expected, (-1, 3)), abs=1e-3)


@pytest.mark.skipif(OLDEST, reason="boxes stay in Python")
def test_an_outline_follows_and_changes_no_box(tmp_path):
    polygons = [[(0, 0), (60, 0), (0, 60)], [(0, 0), (40, 0), (0, 20)], [(40, 30), (50, 30), (40, 40)]]
    boxes = np.float32([[0, 0, 60, 60], [0, 0, 40, 20], [40, 30, 50, 40]])
    path = written(tmp_path, photo(75, 101), {"boxes": boxes, "labels": [0, 1, 2], "polygons": polygons})
    label = natively(path, A.Compose([make("CenterCrop", 55, 41)]))[0][1]  # It begins at x = 30 and y = 10.
    assert label["boxes"].tolist() == [[0, 0, 30, 50], [0, 0, 10, 10], [10, 20, 20, 30]]
    assert [sorted(map(tuple, polygon.round(decimals=3).tolist())) for polygon in label["polygons"]] == [
        [(0, 0), (0, 20), (20, 0)],
        [],
        [(10, 20), (10, 30), (20, 20)],
    ]


def test_additional_targets_come_out_as_they_do_there(tmp_path):
    fields = {"image": photo(40, 50), "after": photo(41, 50)[1:], "mask": classes(40, 50)}
    flow = np.random.default_rng(0).normal(size=(40, 50, 2)).astype(np.float32)
    sample = {name: Image.fromarray(pixels) for name, pixels in fields.items()} | {"flow": flow}
    lp.write(tmp_path / "pack", {"train": [sample]}, label_field="mask", encode="png", progress=False)
    steps = [make("PadIfNeeded", 48, 64, border_mode=CONSTANT, fill=0), warp(), make("RandomGamma", both(70))]
    compose = A.Compose(steps, additional_targets={"after": "image", "flow": "mask"})
    data = lp.Dataset(tmp_path / "pack", image_field=["image", "after"], label_field=["mask", "flow"])
    loader = lp.Loader(data, 1, transform=compose)
    assert "Python" not in str(loader)
    [(images, labels)] = loader
    theirs = compose(**fields, flow=flow)
    for name in images:
        assert difference(images[name][0].permute(1, 2, 0), theirs[name]) == 0
    assert (
        difference(labels["mask"][0].byte(), theirs["mask"])
        == difference(labels["flow"][0], theirs["flow"])
        == 0
    )


@pytest.mark.parametrize("on_device", [False, True])
def test_a_large_picture_is_normalised_as_it_is_there(pairs, on_device, request):
    if on_device:
        request.getfixturevalue("forced_device")
    path, image, _ = pairs["colour"]
    for mirror in (0, 1):
        steps = [
            make("Resize", 224, 224, interpolation=NEAREST),
            make("RandomGamma", both(70)),
            make("Transpose"),
        ]
        compose = A.Compose([*steps, make("HorizontalFlip", p=mirror), make("Normalize")])
        [(images, _)] = lp.Loader(path, 1, transform=compose)
        assert difference(images[0].cpu().permute(1, 2, 0), compose(image=image)["image"]) <= 1e-6


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (lambda: make("Affine", 2, fit_output=True), "fit_output=True"),
        (lambda: make("Affine", 2, mask_interpolation=LINEAR), "mask_interpolation=1"),
        (lambda: make("Rotate", border_mode=WRAP), "border_mode=3"),
        (lambda: make("Rotate", crop_border=True), "crop_border=True"),
        (lambda: make("Resize", 8, 8, interpolation=cv2.INTER_LINEAR_EXACT), "interpolation=5"),
        (lambda: make("CoarseDropout", fill="random"), "fill='random'"),
        (lambda: make("GaussNoise", noise_scale_factor=0.5), "noise_scale_factor=0.5"),
        (lambda: make("RandomBrightnessContrast", brightness_by_max=False), "brightness_by_max=False"),
        (lambda: make("Normalize", normalization="min_max"), "normalization='min_max'"),
        (lambda: make("Normalize", p=0.5), "type of its result to chance"),
        (lambda: make("Blur", (3, 201)), "sizes"),
        (lambda: A.OneOf([make("Blur"), make("Solarize")]), "holds Solarize"),
        (lambda: A.Sequential([make("Normalize"), make("Resize", 8, 8)]), "conversion to floats"),
    ],
)
def test_a_setting_that_is_not_reproduced_stays_in_python(step, words):
    assert words in reason(step())


def test_a_colour_step_for_a_deep_picture_stays_in_python():
    assert "8-bit" in reason(make("RandomBrightnessContrast"), Form("array", deep=True))


def test_an_unchecked_release_is_translated_only_where_its_neighbours_agree(monkeypatch):
    flip, blur = make("HorizontalFlip"), make("HueSaturationValue")
    monkeypatch.setattr(A, "__version__", "2.0.3")
    assert reason(flip) is None
    assert "is not known" in reason(blur)
    monkeypatch.setattr(A, "__version__", "2.1.0")
    assert "not among the releases" in reason(flip)
