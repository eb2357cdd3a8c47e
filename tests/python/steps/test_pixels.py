"""The native steps against torchvision on Pillow images."""

import itertools

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import transforms as v1
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as F

import lumi_pack as lp
from lumi_pack import transforms as T

FILTERS = [Image.BILINEAR, Image.BICUBIC]
SIZES = [(500, 375), (333, 500), (256, 256), (97, 61), (40, 41), (1400, 300), (3, 7), (64, 1)]


def pack(root, pictures, suffix="png"):
    (root / "source/class").mkdir(parents=True)
    for index, picture in enumerate(pictures):
        picture.save(root / f"source/class/{index:03}.{suffix}")
    lp.pack(root / "source", root / "pack", progress=False)
    return lp.Dataset(root / "pack")


def load(data, steps, **options):
    """Each result as height, width, channels."""
    loader = lp.Loader(
        data, transform=steps, shuffle=False, output="numpy", channels_last=True, **{"seed": 0, **options}
    )
    return [image for batch in loader for image in batch.images]


def repeated(data, count):
    return torch.utils.data.Subset(data, [0] * count)


def distance(ours, picture):
    theirs = np.atleast_3d(picture)
    assert ours.shape == theirs.shape
    return np.abs(ours.astype(np.int16) - theirs)


def check_resized(data, pictures, ours, theirs):
    levels = np.zeros(256, np.int64)
    for got, picture in zip(load(data, ours), pictures, strict=True):
        levels += np.bincount(distance(got, theirs(picture)).ravel(), minlength=256)
    assert levels[3:].sum() == 0
    assert levels[2] <= levels.sum() / 10_000


def noise(width, height):
    """Black and white noise is the worst case for rounding and for overshoot."""
    levels = np.random.default_rng(width).integers(-200, 456, (height, width, 3))
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8))


@pytest.fixture(scope="module")
def jpegs(tmp_path_factory):
    root = tmp_path_factory.mktemp("jpegs")
    data = pack(root, [noise(*size) for size in SIZES], "jpg")
    return data, [Image.open(path).convert("RGB") for path in sorted(root.glob("source/class/*"))]


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    """64 by 48 pixels whose red is x and whose green is y."""
    y, x = np.mgrid[:48, :64].astype(np.uint8)
    picture = Image.fromarray(np.dstack([x, y, x * y]))
    return pack(tmp_path_factory.mktemp("grid"), [picture]), picture


@pytest.fixture(autouse=True)
def bicubic_goes_across_first(monkeypatch):
    """As in Pillow 12 and before. Pillow 13 picks the order by the sizes, which moves clipped overshoots."""
    resize = Image.Image.resize

    def in_two_passes(picture, size, resample, *box):
        if resample == Image.BICUBIC and not box:
            picture = resize(picture, (size[0], picture.height), resample)
        return resize(picture, size, resample, *box)

    monkeypatch.setattr(Image.Image, "resize", in_two_passes)


@pytest.mark.parametrize("interpolation", FILTERS)
@pytest.mark.parametrize(
    "recipe",
    [
        lambda t, how: [t.Resize(256, how), t.CenterCrop(224)],
        lambda t, how: [t.Resize(33, how, max_size=2000), t.CenterCrop((31, 45))],
        lambda t, how: [t.Resize((5, 300), how), t.RandomVerticalFlip(1)],
        lambda t, how: [t.CenterCrop((90, 75)), t.RandomHorizontalFlip(1), t.Resize(128, how)],
        lambda t, how: [t.Grayscale(), t.Resize((224, 9), how)],
    ],
)
def test_resizing_is_within_two_levels_of_torchvision(jpegs, recipe, interpolation):
    check_resized(*jpegs, recipe(T, interpolation), v1.Compose(recipe(v1, interpolation)))


@pytest.mark.slow
def test_the_imagenet_recipe_is_within_two_levels_on_real_photos(real_data, tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "source/photos").symlink_to(real_data / "imagenet-photos")
    lp.pack(tmp_path / "source", tmp_path / "pack", progress=False)
    data = lp.Dataset(tmp_path / "pack")
    photos = (Image.open(tmp_path / "source" / data.name(index)).convert("RGB") for index in range(len(data)))
    theirs = v1.Compose([v1.Resize(256), v1.CenterCrop(224)])
    check_resized(data, photos, [T.Resize(256), T.CenterCrop(224)], theirs)


@pytest.mark.parametrize(("size", "max_size"), [(7, None), (100, None), (100, 130), (99, 120)])
def test_resize_rounds_sizes_as_torchvision_does(jpegs, size, max_size):
    data, pictures = jpegs
    for got, picture in zip(load(data, [T.Resize(size, max_size=max_size)]), pictures, strict=True):
        assert got.shape[1::-1] == v1.Resize(size, max_size=max_size)(picture).size


@pytest.mark.parametrize(
    "recipe",
    [
        lambda t: [t.CenterCrop(40)],
        lambda t: [t.CenterCrop((62, 99)), t.RandomHorizontalFlip(1), t.CenterCrop((59, 102))],
        lambda t: [t.RandomVerticalFlip(1), t.Grayscale(3), t.RandomHorizontalFlip(0)],
    ],
)
def test_crops_flips_and_grey_are_exact(jpegs, recipe):
    data, pictures = jpegs
    for got, picture in zip(load(data, recipe(T)), pictures, strict=True):
        assert distance(got, v1.Compose(recipe(v1))(picture)).max() == 0


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric"])
def test_padding_is_exact_even_when_wider_than_the_picture(grid, mode):
    data, picture = grid
    arguments = {"size": (48 + 107, 64 + 143), "padding": [3, 100, 140, 7], "padding_mode": mode}
    if mode == "constant":
        arguments["fill"] = (1, 2, 3)
    (got,) = load(data, [T.RandomCrop(**arguments)])
    assert distance(got, v1.RandomCrop(**arguments)(picture)).max() == 0


def test_random_crop_reaches_every_place_in_the_padded_picture(grid):
    data, picture = grid
    padded = np.array(F.pad(picture, [2, 0, 2, 0], fill=9))
    places = {padded[y : y + 46, x : x + 66].tobytes() for y in range(3) for x in range(3)}
    step = T.RandomCrop((46, 66), pad_if_needed=True, fill=9)
    assert {image.tobytes() for image in load(repeated(data, 200), [step], batch_size=50)} == places


@pytest.mark.parametrize("interpolation", FILTERS)
def test_a_random_resized_crop_sees_nothing_outside_the_crop(tmp_path, interpolation):
    picture = noise(24, 24)
    step = T.RandomResizedCrop(13, scale=(400 / 576,) * 2, ratio=(1, 1), interpolation=interpolation)
    places = itertools.product(range(5), repeat=2)
    crops = [F.resized_crop(picture, y, x, 20, 20, [13, 13], interpolation) for y, x in places]
    for got in load(repeated(pack(tmp_path, [picture]), 20), [step]):
        assert min(distance(got, crop).max() for crop in crops) <= 2


@pytest.mark.parametrize(
    ("scale", "ratio"), [((0.08, 1), (3 / 4, 4 / 3)), ((0.7, 1), (0.3, 0.9)), ((0.9, 1), (3, 4))]
)
def test_random_resized_crops_are_distributed_as_in_torchvision(grid, scale, ratio):
    data, picture = grid
    count = 2000
    # Enlarging keeps the corners, which tell where the crop was.
    images = np.array(load(repeated(data, count), [T.RandomResizedCrop(64, scale, ratio)], batch_size=500))
    first, last = images[:, 0, 0, 1::-1].astype(int), images[:, -1, -1, 1::-1].astype(int)
    ours = np.hstack([first, last - first + 1])
    torch.manual_seed(0)
    theirs = np.array([v1.RandomResizedCrop.get_params(picture, scale, ratio) for _ in range(count)])
    for a, b in zip(ours.T, theirs.T, strict=True):
        gap = np.cumsum(np.bincount(a, minlength=65) - np.bincount(b, minlength=65))
        assert np.abs(gap).max() / count < 0.062  # Kolmogorov-Smirnov at p = 0.001.


def test_flips_happen_as_often_as_asked_and_independently(grid):
    steps = [T.RandomHorizontalFlip(0.3), T.RandomVerticalFlip()]
    corners = np.array(load(repeated(grid[0], 2000), steps, batch_size=500))[:, 0, 0, :2] > 0
    assert corners.mean(0) == pytest.approx([0.3, 0.5], abs=0.035)
    assert corners.all(1).mean() == pytest.approx(0.15, abs=0.03)


@pytest.mark.parametrize("scale_up", [True, False])
def test_letterbox_puts_the_picture_where_ultralytics_does(jpegs, scale_up):
    augment = pytest.importorskip("ultralytics.data.augment")
    data, pictures = jpegs
    ours = load(data, [T.Letterbox((161, 224), scale_up=scale_up)])
    for got, picture in zip(ours, pictures, strict=True):
        theirs = augment.LetterBox((161, 224), scaleup=scale_up)(image=np.zeros_like(picture))
        ys, xs = np.nonzero(theirs[..., 0] == 0)
        expected = Image.fromarray(theirs)
        expected.paste(picture.resize((np.ptp(xs) + 1, np.ptp(ys) + 1), Image.BILINEAR), (xs.min(), ys.min()))
        assert distance(got, expected).max() <= 2


@pytest.mark.parametrize("channels_last", [False, True])
def test_values_equal_torch_bit_for_bit(tmp_path, channels_last):
    levels = np.arange(256, dtype=np.uint8).reshape(8, 32)
    picture = Image.fromarray(np.dstack([levels, levels[::-1], levels[:, ::-1]]))
    data = pack(tmp_path, [picture])
    stats = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]

    def check(steps, expected):
        ((images, _),) = lp.Loader(data, transform=steps, channels_last=channels_last)
        assert images.dtype == expected.dtype
        assert torch.equal(images[0], expected), steps

    check([T.ToTensor()], v1.ToTensor()(picture))
    check([T.Normalize(*stats)], v1.Normalize(*stats)(v1.ToTensor()(picture)))
    for dtype in torch.float32, torch.float16, torch.bfloat16:
        for recipe in (
            lambda t, dtype: [t.ToDtype(dtype)],
            lambda t, dtype: [t.ToDtype(dtype, scale=True), t.RandomHorizontalFlip(1)],
            lambda t, dtype: [t.ToDtype(dtype, scale=True), t.Normalize(*stats), t.CenterCrop((6, 31))],
            lambda t, dtype: [t.ToDtype(torch.float32, scale=True), t.Normalize(*stats), t.ToDtype(dtype)],
            lambda t, dtype: [t.ToDtype(dtype), t.Normalize([1.0], [6e4]), t.Normalize([0.0], [300.0])],
            lambda t, dtype: [t.ToDtype(torch.float32, scale=True), t.ToDtype(torch.uint8, scale=True)],
        ):
            check(recipe(T, dtype), v2.Compose(recipe(v2, dtype))(F.pil_to_tensor(picture)))


@pytest.mark.parametrize("width", [3, 61, 96])
@pytest.mark.parametrize("flip", [0, 1])
def test_any_mean_and_deviation_give_the_bits_of_torch(tmp_path, width, flip):
    picture = noise(width, 90)
    data = pack(tmp_path, [picture])
    random = np.random.default_rng(width)
    for mean, std in random.uniform(0.01, 1, (10, 2, 3)).tolist():
        steps = [v1.RandomHorizontalFlip(flip), v1.ToTensor(), v1.Normalize(mean, std)]
        ((images, _),) = lp.Loader(data, transform=steps)
        assert torch.equal(images[0], v1.Compose(steps)(picture)), (mean, std)


def test_dct_scaling_gives_what_pillow_gives_after_draft(tmp_path):
    data = pack(tmp_path, [noise(403, 301)], "jpg")
    for width in 200, 90, 30:
        picture = Image.open(tmp_path / "source/class/000.jpg")
        _, box = picture.draft("RGB", (width, width // 2))
        assert picture.width < 403
        (got,) = load(data, [T.Resize((width // 2, width))], dct_scaling=True)
        assert distance(got, picture.resize((width, width // 2), Image.BILINEAR, box)).max() <= 2
