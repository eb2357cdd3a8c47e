"""With its random choices fixed, each native step gives what its reference gives on a Pillow image."""

import numpy as np
import pytest
import torch
import torchvision.transforms as v1
from PIL import Image, ImageFilter
from torchvision.transforms import functional as F
from torchvision.transforms import v2

import lumi_pack as lp
from lumi_pack import transforms as T

FILTERS = [v1.InterpolationMode(name) for name in ("nearest", "bilinear", "bicubic")]
SIZES = [(1, 1), (2, 7), (33, 5), (64, 64), (97, 71)]


def noise(size, mode, seed=0):
    """Noise over slopes, with no pure black or white, and flat at the top left."""
    width, height = size
    random = np.random.default_rng(seed)
    pixels = random.integers(9, 170, (height, width, 3)) + np.linspace(0, 70, width)[:, None]
    pixels[: height // 4, : width // 4] = 200, 31, 90
    return Image.fromarray(pixels.astype(np.uint8)).convert(mode)


@pytest.fixture(scope="module")
def pictures():
    return [noise(size, mode) for size in SIZES for mode in ("RGB", "L")]


def error(ours, theirs):
    assert (ours.size, ours.mode) == (theirs.size, theirs.mode)
    return np.abs(np.asarray(ours, int) - np.asarray(theirs, int))


def exactly(value):
    return value, value


# The name of a step in both libraries, its arguments, and the most levels by which they may differ.
FIXED = [
    *[
        ("ColorJitter", {name: exactly(factor)}, 0)
        for name in ("brightness", "contrast", "saturation")
        for factor in (0, 0.37, 1.9)
    ],
    *[("ColorJitter", {"hue": exactly(turn)}, 1) for turn in (-0.5, -0.07, 0.001, 0.3)],
    ("RandomGrayscale", {"p": 1}, 0),
    *[
        ("GaussianBlur", {"kernel_size": size, "sigma": sigma}, 1)
        for size, sigma in [(3, 0.1), ((9, 3), 1.3), (23, 2), (127, 30)]
    ],
    *[("RandomSolarize", {"threshold": threshold, "p": 1}, 0) for threshold in (0, 90, 178.5, 256)],
    *[("RandomPosterize", {"bits": bits, "p": 1}, 0) for bits in (0, 1, 5, 8)],
    *[(name, {"p": 1}, 0) for name in ("RandomInvert", "RandomAutocontrast", "RandomEqualize")],
    *[("RandomAdjustSharpness", {"sharpness_factor": factor, "p": 1}, 0) for factor in (0, 0.6, 2)],
    *[
        ("Pad", {"padding": (3, 0, 9, 2), "fill": 7, "padding_mode": mode}, 0)
        for mode in ("constant", "edge", "reflect", "symmetric")
    ],
    *[("Resize", {"size": size, "interpolation": FILTERS[0]}, 0) for size in [(48, 30), (3, 2), (150, 201)]],
]
for each in FILTERS:
    common = {"interpolation": each, "fill": 77}
    FIXED += [
        (name, arguments | common, 0 if each is FILTERS[0] else 2)
        for name, arguments in [
            ("RandomRotation", {"degrees": exactly(-31.5)}),
            ("RandomRotation", {"degrees": exactly(135), "expand": True}),
            ("RandomRotation", {"degrees": exactly(270), "expand": True}),
            ("RandomRotation", {"degrees": exactly(12), "center": (3, 20)}),
            ("RandomAffine", {"degrees": exactly(0), "scale": exactly(0.71875)}),
            ("RandomAffine", {"degrees": exactly(20), "scale": exactly(1.25), "shear": (-9, -9, 14, 14)}),
            ("RandomAffine", {"degrees": exactly(-70), "shear": exactly(30), "center": (0, 5)}),
        ]
    ]


@pytest.mark.parametrize(
    ("name", "arguments", "levels"), FIXED, ids=lambda value: value if isinstance(value, str) else ""
)
def test_a_step_gives_torchvisions_pixels(pictures, name, arguments, levels):
    ours, theirs = getattr(T, name)(**arguments), getattr(v1, name)(**arguments)
    for picture in [*pictures, noise((140, 130), "RGB")]:
        if name != "GaussianBlur" or min(picture.size) > max(theirs.kernel_size) // 2:  # Or torch refuses.
            assert error(ours(picture), theirs(picture)).max() <= levels, (arguments, picture)


def test_a_turn_of_hue_is_within_a_level_for_colours_of_every_hue_and_chroma():
    high, drop, chroma = np.meshgrid([255, 180, 77], np.arange(256), np.arange(256), indexing="ij")
    colours = np.stack([high, high - drop, high - chroma], -1).clip(0).reshape(-1, 256, 3).astype(np.uint8)
    picture = Image.fromarray(np.hstack([np.roll(colours, shift, -1) for shift in range(3)]))
    errors = error(T.ColorJitter(hue=exactly(0.13))(picture), F.adjust_hue(picture, 0.13))
    assert errors.max() <= 1
    assert errors.mean() < 1e-3


def test_blends_give_pillows_pixels_for_any_factor():
    """Most factors are done on integers, and those near a simple fraction on floats."""
    levels = np.arange(256, dtype=np.uint8)
    picture = Image.fromarray(np.dstack(np.broadcast_arrays(levels, levels[::15, None], levels[::-15, None])))
    random = np.random.default_rng(0)
    near_fractions = random.integers(1, 60, 40) / random.integers(1, 30, 40) + random.normal(0, 1e-7, 40)
    for factor in map(float, [*random.uniform(0, 2, 60), *near_fractions, 126.93, 127.3, 1e6]):
        for name in ("brightness", "contrast", "saturation"):
            ours = T.ColorJitter(**{name: exactly(factor)})(picture)
            assert error(ours, getattr(F, f"adjust_{name}")(picture, factor)).max() == 0, (name, factor)


def test_pillow_blur_gives_pillows_pixels_for_any_small_radius():
    """A few of these radii are too exacting for the short way."""
    pixels = np.random.default_rng(0).integers(0, 256, (70, 90), np.uint8)
    picture = Image.fromarray(pixels)
    for radius in np.linspace(0.05, 2.5, 400).tolist():
        theirs = picture.filter(ImageFilter.GaussianBlur(radius))
        assert error(T.PillowBlur(radius)(picture), theirs).max() == 0, radius


@pytest.mark.parametrize("radius", [0, 0.1, 0.8, 1.5, 2, 7.3, 60])
def test_pillow_blur_gives_pillows_pixels(pictures, radius):
    for picture in pictures:
        assert (
            error(T.PillowBlur(radius)(picture), picture.filter(ImageFilter.GaussianBlur(radius))).max() == 0
        )


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_tables_in_a_row_give_what_they_give_one_by_one(packed, mode):
    steps = [
        v1.RandomSolarize(150, p=1),
        v1.RandomAutocontrast(p=1),
        v1.RandomHorizontalFlip(p=1),
        v1.RandomEqualize(p=1),
        v1.CenterCrop(20),
        v1.ColorJitter(contrast=exactly(0.5)),
        v1.RandomPosterize(6, p=1),
        v1.ToTensor(),
    ]
    data = lp.Dataset(packed, "val", mode=mode)
    [batch] = lp.Loader(data, len(data), transform=steps)
    assert torch.equal(batch.images, torch.stack([v1.Compose(steps)(image) for image, _ in data]))


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    """A picture, and a pack in which it has one object: a box whose keypoints are near its corners."""
    root = tmp_path_factory.mktemp("marked")
    picture = noise((80, 60), "RGB")
    for folder in ("images", "labels"):
        (root / "source" / folder / "train").mkdir(parents=True)
    picture.save(root / "source/images/train/a.png")
    corners = " ".join(f"{x / 80} {y / 60} 2" for x, y in [(0, 0), (79, 0), (79, 59), (0, 59), (35, 25)])
    (root / "source/labels/train/a.txt").write_text(f"0 0.5 0.5 0.25 0.2 {corners}")
    (root / "source/data.yaml").write_text("train: images/train\nnames: [a]\nkpt_shape: [5, 3]\n")
    lp.pack(root / "source", root / "pack", progress=False)
    return picture, root / "pack"


@pytest.mark.parametrize("interpolation", FILTERS)
def test_a_perspective_is_torchvisions_for_the_corners_that_its_keypoints_show(marked, interpolation):
    picture, pack = marked
    data = lp.Dataset(pack, transform=[T.RandomPerspective(0.6, 1, interpolation, (1, 2, 3))])
    torch.manual_seed(0)
    for _ in range(10):
        ours, label = data[0]
        ends = label["keypoints"][0, :4, :2].round().tolist()
        if label["keypoints"][0, :, 2].min() > 0:  # A corner that stays on the edge may be rounded off it.
            theirs = F.perspective(
                picture, [[0, 0], [79, 0], [79, 59], [0, 59]], ends, interpolation, [1, 2, 3]
            )
            assert error(ours, theirs).max() <= 2
            return
    pytest.fail("every draw lost a corner")


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("RandomRotation", {"degrees": exactly(25)}),
        ("RandomAffine", {"degrees": exactly(-10), "scale": exactly(1.2), "shear": (5, 5, -8, -8)}),
        ("Pad", {"padding": (1, 2, 3, 4)}),
    ],
)
def test_boxes_and_keypoints_move_as_torchvision_moves_them(marked, name, arguments):
    step = getattr(v2, name)(**arguments)
    _, ours = lp.Dataset(marked[1], transform=[step])[0]
    _, theirs = lp.Dataset(marked[1], transform=[lambda image, label: (image, label), step])[0]
    torch.testing.assert_close(ours["boxes"], theirs["boxes"].as_subclass(torch.Tensor), atol=1e-3, rtol=0)
    torch.testing.assert_close(ours["keypoints"][0, 4], theirs["keypoints"][0, 4], atol=1e-3, rtol=0)


ERASE = T.RandomErasing(1, value=(3, 0, 1))
ERASED = {
    "bytes": lambda erase: [v1.PILToTensor(), erase, v1.ConvertImageDtype(torch.float16)],
    "before normalising": lambda erase: [v1.ToTensor(), erase, v1.Normalize((1, 2, 3), (4, 5, 6))],
    "before a flip": lambda erase: [
        v1.ToTensor(),
        erase,
        v1.RandomHorizontalFlip(1),
        v1.RandomVerticalFlip(1),
    ],
}


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("place", ERASED)
def test_erasing_has_its_value_at_its_own_place_among_the_conversions(packed, place, channels_last):
    def load(steps):
        [batch] = lp.Loader(
            packed, 13, split="val", transform=[T.CenterCrop(20), *steps], channels_last=channels_last, seed=0
        )
        return batch.images

    # The same draws paint a value that shows where they fall.
    rectangles = load([T.ToTensor(), T.RandomErasing(1, value=-1)]) == -1
    value = torch.tensor(ERASE.value)[:, None, None]
    for ours, (image, _), inside in zip(
        load(ERASED[place](ERASE)), lp.Dataset(packed, "val"), rectangles, strict=True
    ):
        steps = ERASED[place](
            lambda tensor, inside=inside: torch.where(inside, value.to(tensor.dtype), tensor)
        )
        assert inside.any()
        assert torch.equal(ours, v1.Compose([v1.CenterCrop(20), *steps])(image))


def test_erasing_can_be_called_on_floats_and_leaves_them_as_they_were():
    image = torch.full((3, 20, 30), 0.5, dtype=torch.float64)
    erased = T.RandomErasing(1, (0.25, 0.25), (1.5, 1.5), value=2)(image)
    assert (erased.dtype, (erased == 2).sum(), (erased == 0.5).sum()) == (torch.float64, 450, 1350)
    assert (image == 0.5).all()


def test_a_size_that_is_left_to_chance_gives_a_ragged_batch(packed):
    steps = [T.CenterCrop(20), T.RandomChoice([T.Resize(8), T.RandomRotation(exactly(45), expand=True)])]
    [batch] = lp.Loader(packed, 13, split="val", transform=steps, ragged=True)
    assert {image.shape[1:] for image in batch.images} == {(8, 8), (30, 30)}
    torch.manual_seed(0)
    assert {image.size for image, _ in lp.Dataset(packed, "val", steps)} == {(8, 8), (30, 30)}


def test_a_very_thin_picture_loads(tmp_path):
    (tmp_path / "source/a").mkdir(parents=True)
    Image.new("RGB", (3, 20_000), (9, 99, 199)).save(tmp_path / "source/a/thin.png")
    lp.pack(tmp_path / "source", tmp_path / "pack", progress=False)
    [batch] = lp.Loader(tmp_path / "pack", transform=[T.Resize(256), T.CenterCrop(224)])
    assert torch.equal(
        batch.images[0], torch.tensor([9, 99, 199], dtype=torch.uint8)[:, None, None].expand(3, 224, 224)
    )


def test_real_photos_come_out_as_torchvision_gives_them(real_data):
    photos = [
        Image.open(path).convert("RGB") for path in sorted(real_data.glob("imagenet-photos/*.JPEG"))[:3]
    ]
    for number, (name, arguments, levels) in enumerate(FIXED):
        photo = photos[number % 3].resize((200, 150))
        if arguments.get("kernel_size") != 127:  # torch takes seconds.
            assert (
                error(getattr(T, name)(**arguments)(photo), getattr(v1, name)(**arguments)(photo)).max()
                <= levels
            ), (name, arguments)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: T.ColorJitter(-1), "brightness"),
        (lambda: T.ColorJitter(hue=0.6), "hue must be from -0.5 to 0.5"),
        (lambda: T.ColorJitter(contrast=(2, 1)), r"contrast must be \(min, max\)"),
        (lambda: T.GaussianBlur(4), "odd"),
        (lambda: T.GaussianBlur(3, 0), "sigma"),
        (lambda: T.PillowBlur(float("nan")), "radius"),
        (lambda: T.RandomSolarize("high"), "wrong type"),
        (lambda: T.RandomPosterize(9), "bits"),
        (lambda: T.RandomInvert(1.5), "p must be from 0 to 1"),
        (lambda: T.RandomHorizontalFlip(-1), "p must be from 0 to 1"),
        (lambda: T.RandomRotation(-3), "degrees"),
        (lambda: T.RandomAffine(0, translate=(0, 2)), "translate"),
        (lambda: T.RandomAffine(0, scale=(0, 1)), "scale"),
        (lambda: T.RandomPerspective(2), "distortion_scale"),
        (lambda: T.Pad(1, fill=256), "fill"),
        (lambda: T.RandomErasing(value="noise"), "random"),
        (lambda: T.RandomErasing(value=(1, 2)), "value"),
        (lambda: T.RandAugment(magnitude=31), "magnitude"),
        (lambda: T.TrivialAugmentWide(1), "num_magnitude_bins"),
        (lambda: T.AutoAugment("mnist"), "cifar10"),
        (lambda: T.TimmRandAugment("rand-m9-q3"), "config"),
        (lambda: T.TimmRandAugment(transforms=["Swirl"]), "Swirl"),
        (lambda: T.RandomApply([T.RandomInvert()], 2), "p must be from 0 to 1"),
        (lambda: T.RandomApply([T.RandomInvert]), r"write RandomInvert\("),
        (lambda: T.RandomChoice([]), "choose"),
        (lambda: T.RandomChoice([T.RandomInvert()], [0]), "weights"),
    ],
)
def test_a_bad_argument_is_refused_when_the_step_is_made(make, message):
    with pytest.raises(lp.UsageError, match=message):
        make()
