"""Pictures and masks of one sample stay aligned, whatever their sizes and types."""

import io
import random

import numpy as np
import PIL.Image
import pytest
import tifffile
import torch
from deep import batches, npy, packed, tiff, values
from PIL import Image

import lumi_pack as lp
from lumi_pack import transforms as T

HEIGHT, WIDTH, SCALE = 24, 32, 4
# Each coarse pixel is marked with its own number, in every field.
MARKS = np.arange(1, HEIGHT * WIDTH + 1).reshape(HEIGHT, WIDTH)


def enlarged(array):
    return array.repeat(SCALE, -2).repeat(SCALE, -1)


def as_colours(marks):
    return np.stack([marks % 256, marks // 256, 0 * marks], -1).astype(np.uint8)


def marks_in(colours):
    return colours[:, 0].astype(int) + 256 * colours[:, 1].astype(int)


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    sample = {
        "image": as_colours(enlarged(MARKS)),
        "lr": PIL.Image.fromarray(as_colours(MARKS)),
        "radar": np.stack([MARKS, -MARKS], -1).astype(np.float32),
        "depth": enlarged(MARKS).astype(np.uint16),
        "mask": enlarged(MARKS) + 2**30,
        "fine": enlarged(MARKS),
        "coarse": MARKS,
    }
    dest = tmp_path_factory.mktemp("marked") / "pack"
    kinds = {"radar": "picture", "depth": "picture", "mask": "mask"}
    lp.write(dest, {"train": [sample] * 3}, kinds=kinds, encode="seekable", progress=False)
    return dest


def exact_steps(chance, unit):
    """`unit` is a coarse pixel in the first field's pixels."""
    some = [
        T.RandomHorizontalFlip(),
        T.RandomVerticalFlip(),
        T.RandomRotate90(),
        T.Transpose(),
        T.Pad(
            [unit * chance.randrange(3) for _ in range(4)], padding_mode=chance.choice(["edge", "constant"])
        ),
        T.RandomCrop(20 * unit, padding=chance.randrange(4) * unit, pad_if_needed=True),
        T.RandomApply([T.CenterCrop(21 * unit)]),
        T.On("lr", [T.RandomInvert(0)]),
    ]
    return [*chance.sample(some, 4), T.RandomCrop((9 * unit, 12 * unit))]


@pytest.mark.parametrize("first", ["image", "lr"])
def test_marked_pixels_stay_together_through_random_crops_turns_and_borders(marked, first):
    names = [first, *({"image", "lr", "radar"} - {first})]
    data = lp.Dataset(marked, image_field=names, label_field=["mask", "depth", "fine", "coarse"])
    for seed in range(25):
        steps = exact_steps(random.Random(seed), SCALE if first == "image" else 1)
        [(images, labels)] = batches(data, steps, seed=seed, output="numpy")
        coarse = marks_in(images["lr"])
        assert coarse.shape == (3, 9, 12)
        assert np.array_equal(labels["coarse"], coarse), steps
        assert np.array_equal(labels["fine"], enlarged(coarse)), steps
        assert np.array_equal(images["radar"], np.stack([coarse, -coarse], 1)), steps
        assert np.array_equal(marks_in(images["image"]), enlarged(coarse)), steps
        assert labels["depth"].dtype == np.uint16
        assert np.array_equal(labels["depth"][:, 0], enlarged(coarse)), steps
        assert np.array_equal(labels["mask"], enlarged(np.where(coarse == 0, -1, coarse + 2**30))), steps


def test_fields_show_one_place_through_random_resizes_and_warps(marked):
    data = lp.Dataset(marked, image_field=["image", "radar"], label_field=["mask", "depth"])
    warps = [
        T.RandomAffine(40, (0.1, 0.1), (0.9, 1.3), 10),
        T.RandomRotation(180, expand=True),
        T.RandomPerspective(0.3, 1, "nearest"),
    ]
    for seed in range(15):
        steps = [
            warps[seed % 3],
            T.RandomRotate90(),
            T.RandomResizedCrop(96, (0.4, 1), interpolation="nearest"),
        ]
        [(images, labels)] = batches(data, steps, seed=seed, output="numpy")
        fine, coarse = marks_in(images["image"]), images["radar"][:, 0].astype(int)
        assert (labels["depth"][:, 0] == fine).mean() > 0.999
        assert np.array_equal(labels["depth"][:, 0], np.maximum(labels["mask"] - 2**30, 0))
        middles = fine[:, 2::SCALE, 2::SCALE]
        shown = (middles > 0) & (coarse > 0)
        shifts = np.subtract(np.divmod(middles[shown] - 1, WIDTH), np.divmod(coarse[shown] - 1, WIDTH))
        assert shown.mean() > 0.2
        assert np.abs(shifts).max() <= 2
        assert np.abs(shifts.mean(1)).max() < 0.5


def test_on_gives_steps_to_some_fields_and_changes_no_other_draw(marked):
    data = lp.Dataset(marked, image_field=["lr", "image", "radar"])

    def load(blur, **options):
        steps = [T.On("lr", blur), T.RandomCrop(8), T.On(["lr", "image"], T.ToTensor())]
        return next(iter(batches(data, [*steps, T.On("radar", T.Normalize([1, 2], 4))], **options)))[0]

    plain, blurred, on_device = load([]), load([T.GaussianBlur(3, 2)]), load([], device="cpu")
    assert [torch.equal(plain[name], blurred[name]) for name in plain] == [False, True, True]
    assert all(torch.equal(plain[name], on_device[name]) for name in plain)
    assert np.array_equal(plain["radar"][:, 0] * 4 + 1, marks_in((plain["lr"] * 255).round().numpy()))


def test_what_would_break_the_alignment_is_refused(marked):
    data = lp.Dataset(marked, image_field=["image", "lr", "radar"])
    with pytest.raises(lp.UsageError, match="multiples of 4"):
        list(batches(data, [T.RandomCrop(30)]))
    with pytest.raises(lp.UsageError, match="move a picture"):
        T.On("lr", [T.RandomHorizontalFlip()])
    with pytest.raises(lp.UsageError, match="image field"):
        batches(data, [T.On("hr", [T.GaussianBlur(3)])])
    with pytest.raises(lp.UsageError, match="with On"):
        batches(data, [T.ColorJitter(0.3)])


def test_each_field_has_its_own_bands_and_statistics(marked):
    data = lp.Dataset(marked, image_field=["lr", "radar"], label_field="depth", bands={"radar": [1]})
    images, depth = data[0]
    assert np.array_equal(images["radar"], -MARKS[None])
    assert (depth.dtype, depth.shape) == (torch.uint16, (1, SCALE * HEIGHT, SCALE * WIDTH))
    found = lp.statistics(data)
    assert found["radar"].mean == pytest.approx([-MARKS.mean()])
    assert found["lr"].mean == pytest.approx(as_colours(MARKS).mean((0, 1)) / 255)


@pytest.mark.parametrize("dtype", ["int16", "uint16", "int64", "float32"])
def test_a_mask_file_keeps_any_whole_numbers(tmp_path, dtype):
    mask = (MARKS - (0 if dtype == "uint16" else 2)).astype(dtype)
    picture = tiff(values("uint16", 2, HEIGHT, WIDTH))
    for ending, encode in [("tif", lambda array: tiff(array[None])), ("npy", npy)]:
        files = {
            "a.tif": picture,
            "b.tif": picture,
            f"m/a.{ending}": encode(mask * 0),
            f"m/b.{ending}": encode(mask),
        }
        pack = packed(tmp_path / ending, files, match={"image": "{id}.tif", "mask": f"m/{{id}}.{ending}"})
        [(_, masks)] = batches(pack, [T.Pad(1)], shuffle=False)
        assert masks.dtype == torch.int64
        assert np.array_equal(masks[1], np.pad(mask.astype(int), 1, constant_values=-1))
        assert np.array_equal(lp.Dataset(pack)[1][1], mask)


def places(tmp_path, fine, coarse, scale=SCALE):
    """A pair whose pixels hold their own middles, in the pixels of the finer."""
    files = {
        f"{name}/a.tif": tiff((np.indices(size, np.float32) + 0.5) * unit)
        for name, size, unit in [("hr", fine, 1), ("lr", coarse, scale)]
    }
    return lp.Dataset(
        packed(tmp_path, files, match={"hr": "hr/{id}.tif", "lr": "lr/{id}.tif"}), image_field=["hr", "lr"]
    )


def test_a_crop_after_a_step_of_any_size_shows_one_place(tmp_path):
    data = places(tmp_path, (120, 160), (30, 40))
    for steps in (
        [T.Resize(100), T.RandomCrop(64)],
        [T.Resize(101), T.RandomHorizontalFlip(), T.RandomRotate90(), T.RandomCrop(64)],
        [T.Resize(102), T.Normalize(0, 1), T.CenterCrop(48)],
        [T.Resize(102), T.RandomCrop(64, padding=6, padding_mode="edge")],
        [T.Resize(102), T.RandomRotation(30, "bilinear"), T.CenterCrop(48)],
        [T.Resize(102), T.RandomResizedCrop(48)],
        [T.Letterbox(100), T.CenterCrop(48)],
        [T.RandomRotation(30, "bilinear", expand=True), T.CenterCrop(48)],
        [T.RandomZoomOut(side_range=(1, 1.2), p=1), T.CenterCrop(48)],
    ):
        for seed in range(6):
            [(images, _)] = batches(data, steps, seed=seed, output="numpy")
            side = images["lr"].shape[-1]
            middles = images["hr"].reshape(2, side, SCALE, side, SCALE).mean((2, 4))
            assert abs(np.median(middles - images["lr"][0], (1, 2))).max() < 0.2
    with pytest.raises(lp.UsageError, match="multiples of 4"):
        list(batches(data, [T.RandomCrop(64, padding=1)]))
    with pytest.raises(lp.UsageError, match="multiples of 4"):
        list(batches(data, [T.Resize(102), T.RandomCrop(62)]))
    with pytest.raises(lp.UsageError, match="of a fixed size"):
        list(batches(data, [T.RandomSizeCrop(61, 63)], ragged=True))


def test_a_pair_with_pixels_left_over_is_not_cropped(tmp_path):
    data = places(tmp_path, (128, 128), (42, 42), 3)
    assert next(iter(batches(data, [T.Transpose()])))[0]["lr"].shape == (1, 2, 42, 42)
    with pytest.raises(lp.DataError, match=r"a\.tif.*126 x 126"):
        list(batches(data, [T.RandomCrop(48)]))


def test_resizing_when_packing_makes_up_no_depth(tmp_path):
    depth = np.where(MARKS % 3 == 0, 0, 4000).astype(np.uint16)
    files = {"a.tif": tiff(values("uint16", 2, HEIGHT, WIDTH)), "d/a.tif": tiff(depth[None])}
    pack = packed(tmp_path, files, match={"image": "{id}.tif", "depth": "d/{id}.tif"}, resize=12)
    assert np.array_equal(lp.Dataset(pack, label_field="depth")[0][1][0], depth[1::2, 1::2])


def written(mask, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, mask, **options)
    assert np.array_equal(tifffile.imread(io.BytesIO(file.getvalue())), mask)
    return mask, file.getvalue()


CLASSES = (MARKS % 4).astype(np.uint8)


def land_cover():
    colours = np.random.default_rng(0).integers(0, 65536, (3, 256), np.uint16)
    return written(CLASSES, photometric="palette", colormap=colours)


def grey_palette(**options):
    greys = np.tile(np.arange(256, dtype=np.uint16) * 20000, (3, 1))
    mask, file = written(CLASSES, photometric="palette", colormap=greys, **options)
    assert options or np.array_equal(Image.open(io.BytesIO(file)), mask)
    return mask, file


def turned():
    mask, file = grey_palette(extratags=[(274, "H", 1, 6)])
    return np.rot90(mask, -1), file


def white_is_zero():
    return written(CLASSES, photometric="miniswhite")


def booleans():
    return written(CLASSES == 1)


def two_bits():
    return written(CLASSES, bitspersample=2)


def four_bits():
    return written(CLASSES, bitspersample=4)


def cells():
    mask = np.zeros((4 * HEIGHT, 4 * WIDTH), np.uint16)
    mask.flat[:250] = np.arange(250)
    return mask, tiff(mask[None])


def large_numbers():
    mask = np.where(MARKS % 2, 20, 65300).astype(np.uint16)
    return mask, tiff(mask[None])


@pytest.mark.parametrize("tile", [None, 128])
@pytest.mark.parametrize(
    "kind",
    [land_cover, grey_palette, turned, white_is_zero, booleans, two_bits, four_bits, cells, large_numbers],
)
def test_a_tiff_mask_gives_the_numbers_that_tifffile_reads(tmp_path, kind, tile):
    mask, file = kind()
    files = {"a.tif": tiff(values("uint16", 2, *mask.shape)), "m/a.tif": file}
    pack = packed(tmp_path, files, match={"image": "{id}.tif", "mask": "m/{id}.tif"}, tile=tile)
    assert np.array_equal(lp.Dataset(pack)[0][1], mask)
