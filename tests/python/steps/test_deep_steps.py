"""Native steps on deep pictures, against torchvision's v2, Pillow and NumPy."""

import itertools

import numpy as np
import PIL.Image
import pytest
import torch
from deep import batches, packed, same, tiff, values
from torchvision.transforms import v2

import lumi_pack as lp
from lumi_pack import transforms as T

BANDS = 9
MEAN, STD = [100.0 * band for band in range(BANDS)], [50.0 + band for band in range(BANDS)]


@pytest.fixture(scope="module", params=["uint16", "int16", "float32"])
def picture(request, tmp_path_factory):
    array = values(request.param, BANDS)
    return packed(tmp_path_factory.mktemp("deep"), {"a.tif": tiff(array, compression="lzw")}), array


def loaded(pack, steps, **options):
    return next(iter(batches(pack, steps, **options)))[0][0].cpu()


def test_crops_flips_turns_and_borders_are_exact_and_keep_the_type(picture):
    pack, array = picture
    cases = [
        ([T.RandomHorizontalFlip(1), T.CenterCrop((11, 21))], array[:, 13:24, ::-1][..., 16:37]),
        ([T.RandomVerticalFlip(1), T.Transpose(1)], array[:, ::-1].transpose(0, 2, 1)),
        ([T.Pad((1, 2, 3, 4), 7)], np.pad(array, [(0, 0), (2, 4), (1, 3)], constant_values=7)),
        ([T.Pad(5, padding_mode="reflect")], np.pad(array, [(0, 0), (5, 5), (5, 5)], "reflect")),
        ([T.RandomRotation((90, 90), expand=True)], np.rot90(array, 1, (1, 2))),
    ]
    for steps, expected in cases:
        assert same(loaded(pack, steps), expected), steps
        assert same(loaded(pack, steps, channels_last=True), expected), steps
        assert same(T.Compose(steps)(torch.from_numpy(array)), expected), steps
    turns = [np.rot90(array, count, (1, 2)) for count in range(4)]
    seen = [loaded(pack, [T.RandomRotate90()], seed=seed) for seed in range(16)]
    assert {[same(found, turn) for turn in turns].index(True) for found in seen} == {0, 1, 2, 3}


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize(("dtype", "bands"), [("uint8", 4), ("uint16", 1), ("int16", 3), ("float32", 2)])
def test_padding_a_batch_changes_no_value(dtype, bands, channels_last, tmp_path):
    array = values(dtype, bands)
    pack = packed(tmp_path, {"a.tif": tiff(array, nodata=array[0, -2, 5])})
    moves = [], [T.RandomHorizontalFlip(1)], [T.RandomVerticalFlip(1)], [T.Resize(30)], [T.Transpose(1)]
    changes = [], [T.Normalize(3, 7)], [T.Normalize(3, 7)] * 2, [T.PercentileScale()], [T.FillNoData(9)]
    for move, change in itertools.product(moves, changes):
        expected = loaded(pack, move + change).numpy()
        borders = [(0, 0), *((0, -side % 32) for side in expected.shape[1:])]
        padded = loaded(pack, move + change, pad_to=32, channels_last=channels_last)
        assert same(padded, np.pad(expected, borders)), move + change


def test_no_data_is_filled_before_a_python_step_or_named_after_it(tmp_path):
    pack = packed(tmp_path, {"a.tif": tiff(np.int16([[[5, -9999]]]), nodata=-9999)})
    for steps in [T.FillNoData(0), torch.clone], [torch.clone, T.FillNoData(0, nodata=-9999)]:
        assert lp.Dataset(pack, transform=steps)[0][0].flatten().tolist() == [5, 0]


@pytest.mark.parametrize("step", [T.FillNoData(0), T.PercentileScale(0, 100)])
def test_after_a_python_step_only_a_file_that_names_no_data_is_refused(tmp_path, step):
    named = packed(tmp_path / "named", {"a.tif": tiff(np.float32([[[5, 7, -9999]]]), nodata=-9999)})
    plain = packed(tmp_path / "plain", {"a.tif": tiff(np.float32([[[5, 7, np.nan]]]))})
    expected = [5, 7, 0] if isinstance(step, T.FillNoData) else [0, 1, np.nan]
    assert np.array_equal(loaded(plain, [torch.clone, step]).flatten(), expected, equal_nan=True)
    assert loaded(named, [step, torch.clone]).flatten().tolist() == np.nan_to_num(expected).tolist()
    for later in step, T.RandomApply([step], 1), T.On("image", [step]), T.Views([step], [step]):
        with pytest.raises(lp.UsageError, match="after clone; put it before that step"):
            lp.Dataset(named, transform=[torch.clone, later])[0]
    photo = packed(tmp_path / "photo", {"a.tif": tiff(np.uint8([[[5, 7, 255]]]), nodata=255)})
    with pytest.raises(lp.UsageError, match="after <lambda>; put it before that step"):
        loaded(photo, [lambda image: image, step])
    kept = loaded(named, [T.FillNoData(np.nan), torch.clone, step])
    assert np.array_equal(kept.flatten(), expected, equal_nan=True)
    again = [T.FillNoData(1), torch.clone, step]
    for steps in [torch.clone, step], again, T.Views([step], [torch.clone, step]):
        with pytest.raises(lp.UsageError, match="after clone; put it before that step"):
            loaded(named, steps)


def test_conversions_have_the_bits_of_torchvision(picture):
    pack, array = picture
    given = torch.from_numpy(array)
    floats, scaled = given.float(), v2.ToDtype(torch.float32, scale=True)(given)
    cases = [
        ([T.ToTensor()], scaled),
        (
            [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.5], [0.2])],
            (scaled - 0.5) / 0.2,
        ),
        ([T.Normalize(MEAN, STD), T.RandomHorizontalFlip(1)], v2.Normalize(MEAN, STD)(floats).flip(-1)),
        ([T.Normalize(3, 7), T.Normalize(0.1, 1), T.Normalize(0, 3)], ((floats - 3) / 7 - 0.1) / 3),
        ([T.Normalize(3, 1), T.Normalize(0, 7)], (floats - 3) / 7),
        ([T.ToDtype(torch.bfloat16)], floats.bfloat16()),
        ([T.Normalize(0, 1e4), T.ToDtype(torch.float16)], (floats / 1e4).half()),
    ]
    if array.dtype == np.uint16:
        cases.append(([T.ToDtype(torch.uint8, scale=True)], v2.ToDtype(torch.uint8, scale=True)(given)))
    for steps, expected in cases:
        for found in (
            loaded(pack, steps),
            loaded(pack, steps, device="cpu"),
            lp.Dataset(pack, None, steps)[0][0],
        ):
            assert found.dtype == expected.dtype, steps
            assert torch.equal(found, expected), steps


def test_filters_have_the_values_of_torchvision_and_pillow(picture):
    pack, array = picture
    floats = torch.from_numpy(array).float()

    def by_pillow(change):
        return torch.tensor(np.stack([change(PIL.Image.fromarray(band)) for band in floats.numpy()]))

    bicubic = v2.InterpolationMode.BICUBIC
    cases = [
        (v2.Resize((20, 71)), v2.Resize((20, 71))(floats)),
        (v2.Resize(24, bicubic), v2.Resize(24, bicubic)(floats)),
        (v2.GaussianBlur((5, 7), 1.3), v2.GaussianBlur((5, 7), 1.3)(floats)),
        (T.Resize((50, 20), "nearest"), by_pillow(lambda band: band.resize((20, 50), 0))),
        (T.RandomRotation((25, 25), "bilinear"), by_pillow(lambda band: band.rotate(25, 2))),
        (T.RandomRotation((25, 25), "bicubic"), by_pillow(lambda band: band.rotate(25, 3))),
    ]
    for step, expected in cases:
        assert (loaded(pack, [T.ToDtype(torch.float32), step]) - expected).abs().max() < 0.5, step
        found = loaded(pack, [step, T.CenterCrop(12)]).numpy()
        if array.dtype.kind != "f":
            expected = expected.clamp(np.iinfo(array.dtype).min, np.iinfo(array.dtype).max)
        assert found.dtype == array.dtype
        assert np.abs(found - v2.CenterCrop(12)(expected).numpy()).max() < 1, step


def test_percentiles_are_those_of_numpy_over_the_whole_picture(picture):
    pack, array = picture
    low, high = np.percentile(array, [2, 97], axis=(1, 2), keepdims=True)
    expected = ((array - low) / (high - low))[:, 13:24, 21:32]
    assert np.allclose(loaded(pack, [T.PercentileScale(2, 97), T.CenterCrop(11)]), expected, atol=1e-5)
    clipped = loaded(pack, [T.PercentileScale(2, 97, clip=True), T.CenterCrop(11)])
    assert np.allclose(clipped, expected.clip(0, 1), atol=1e-5)


@pytest.mark.parametrize(("dtype", "hole", "tag"), [("float32", np.nan, None), ("int16", -9999, -9999)])
def test_no_data_never_leaks_into_its_neighbours(tmp_path, dtype, hole, tag):
    array = np.full((2, 40, 40), 500, dtype)
    array[:, 10:22, 15:27] = array[1, ::7, ::5] = hole
    pack = packed(tmp_path, {"a.tif": tiff(array, nodata=tag)})
    filters = [T.Resize(23), T.Resize(61, "bicubic"), T.GaussianBlur(7, 2), T.RandomRotation(40, "bilinear")]
    for step in filters:
        found = loaded(pack, [step, T.CenterCrop(20)]).numpy()
        holes = np.isnan(found) | (found == hole)
        assert 0.03 < holes.mean() < 0.9, step
        assert np.allclose(found[~holes], 500), step
        for steps in (
            [T.FillNoData(-1), T.Normalize(1, 2), step],
            [step, T.FillNoData(-1), T.Normalize(1, 2)],
        ):
            filled = loaded(pack, [*steps, T.CenterCrop(20)]).numpy()
            assert set(np.unique(filled.round(2))) == {-1, 249.5}, steps


def test_a_colour_step_and_a_wrong_number_of_means_are_refused(picture):
    pack, _ = picture
    for step in (T.ColorJitter(0.2), T.RandomApply([T.RandomGrayscale()]), T.RandAugment()):
        with pytest.raises(lp.UsageError, match="no meaning for 9 bands"):
            loaded(pack, [step])
    with pytest.raises(lp.UsageError, match="the pictures have 9"):
        loaded(pack, [T.Normalize([1, 2, 3], 1)])


def test_python_steps_get_tensors_and_erasing_reaches_every_band(picture):
    pack, array = picture
    found = loaded(pack, [T.CenterCrop(11), lambda image: image.float() + 1, T.RandomVerticalFlip(1)])
    assert same(found, array[:, 13:24, 21:32][:, ::-1].astype(np.float32) + 1)
    erased = loaded(pack, [T.RandomErasing(1, value=77), T.RandomHorizontalFlip(1)]).numpy()[..., ::-1]
    changed = (erased != array).any(0)
    assert changed.any()
    assert (erased[:, changed] == 77).all()


def test_16_bit_values_cross_to_the_device_as_16_bits(tmp_path, monkeypatch):
    from lumi_pack._loading import gpu

    pack = packed(tmp_path, {"a.tif": tiff(values("uint16", BANDS))})
    crossed, send = [], gpu.sent
    monkeypatch.setattr(
        gpu, "sent", lambda tree, *rest: crossed.append(tree[0][0].dtype) or send(tree, *rest)
    )
    steps = [T.RandomCrop(16), T.On("image", [T.Normalize(MEAN, STD)]), T.RandomRotate90()]
    assert next(iter(batches(pack, steps, device="meta")))[0].dtype == torch.float32
    assert crossed == [torch.uint16]


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
def test_real_values_that_equal_the_fill_stay_real(tmp_path, dtype):
    rain = np.zeros((2, 16, 16), dtype)
    rain[:, :, ::2] = 11
    rain[:, -1, -1] = 99
    pack = packed(tmp_path, {"a.tif": tiff(rain, nodata=99)})
    for step in (T.Resize(7), T.GaussianBlur(3, 1), T.PercentileScale(20, 80)):
        filled, plain = loaded(pack, [T.FillNoData(0), step]), loaded(pack, [step])
        assert same(filled, torch.where(plain == 99, 0, plain).numpy()), step
    stretched = loaded(pack, [T.PercentileScale(clip=True), T.Resize(8)])
    assert np.allclose(stretched[:, :6, 1:6], 0.5)


@pytest.mark.parametrize("tag", [None, -1])
def test_a_stated_no_data_value_counts_from_the_first_step(tmp_path, tag):
    array = np.full((1, 12, 12), 500, np.int16)
    array[0, 4:8, 4:8] = -9999
    pack = packed(tmp_path, {"a.tif": tiff(array, nodata=tag)})
    found = loaded(pack, [T.Resize(7), T.Normalize(100, 2), T.FillNoData(3, nodata=-9999)])
    assert set(np.unique(found.numpy().round(2))) == {3, 200}


def test_an_8_bit_geotiff_has_no_data_too(tmp_path):
    array = np.uint8([[[10, 255], [30, 255]]])
    pack = packed(tmp_path, {"a.tif": tiff(array, nodata=255)})
    assert loaded(pack, [T.FillNoData(1)])[0].tolist() == [[10, 1], [30, 1]]
    assert lp.statistics(lp.Dataset(pack)).mean[0] == pytest.approx(20 / 255)


@pytest.mark.parametrize("device", [None, "cpu"])
def test_statistics_of_stored_values_are_refused_for_scaled_ones(tmp_path, device):
    pack = packed(tmp_path, {"a.tif": tiff(values("uint16", 2))})
    stats = lp.statistics(lp.Dataset(pack))
    with pytest.raises(lp.UsageError, match="leave out ToTensor"):
        loaded(pack, [T.ToTensor(), T.Normalize(stats.mean, stats.std)], device=device)
    found = loaded(pack, [T.ToTensor(), T.Normalize(stats.mean / 65535, stats.std / 65535)], device=device)
    assert found.std().item() == pytest.approx(1, abs=0.01)
