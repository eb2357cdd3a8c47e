import os
import random
import signal

import numpy as np
import pytest
import torch
import torchvision.transforms as v1
from drawn import contents
from torchvision import models
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

import lumi_pack as lp
from lumi_pack import transforms as T
from lumi_pack._workers import crew

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BICUBIC, HAMMING = v1.InterpolationMode.BICUBIC, v1.InterpolationMode.HAMMING


@pytest.fixture(autouse=True)
def _forget_notices():
    crew._noticed.clear()


def load(packed, transform, **options):
    [batch] = lp.Loader(packed, 13, split="val", transform=transform, **{"seed": 0, **options})
    return batch.images


def assert_same_as_torchvision(folder, packed, transform, tolerance):
    expected = torch.stack([image for image, _ in ImageFolder(folder / "val", transform)])
    torch.testing.assert_close(load(packed, transform), expected, rtol=0, atol=tolerance)


def padded_to_its_size(version):
    # The crop has the padded size, so it has no choice to make.
    crop = version.RandomCrop((20 + 2 + 4, 20 + 1 + 3), padding=(1, 2, 3, 4), fill=(9, 8, 7))
    return version.Compose([version.CenterCrop(20), crop, version.PILToTensor()])


NATIVE = {
    "v1": (v1.Compose([v1.Resize(32), v1.CenterCrop(24), v1.ToTensor(), v1.Normalize(MEAN, STD)]), 0.036),
    "v2": (
        v2.Compose(
            [v2.ToImage(), v2.Resize((20, 30)), v2.ToDtype(torch.float32, scale=True), v2.ToPureTensor()]
        ),
        2.01 / 255,
    ),
    "weights": (models.Swin_T_Weights.DEFAULT.transforms(), 0.036),
    "bicubic": (
        v2.Compose([v2.Resize((50, 30), BICUBIC), v2.PILToTensor(), v2.ToDtype(torch.uint8, True)]),
        2,
    ),
    "grey": (v1.Compose([v1.CenterCrop(50), v1.Grayscale(3), v1.ToTensor(), v1.RandomVerticalFlip(1)]), 0),
    "half": (
        torch.nn.Sequential(
            v2.CenterCrop(9), v2.ToImage(), v2.ToDtype(torch.bfloat16, True), v2.Normalize(MEAN, STD)
        ),
        0,
    ),
    "v1 padding": (padded_to_its_size(v1), 0),
    "v2 padding": (padded_to_its_size(v2), 0),
}


@pytest.mark.parametrize("name", NATIVE)
def test_a_recipe_with_native_twins_gives_torchvisions_result_without_workers(
    folder, packed, name, monkeypatch
):
    monkeypatch.delattr(os, "fork")
    assert_same_as_torchvision(folder, packed, *NATIVE[name])


class Inverted(v1.CenterCrop):
    def forward(self, image):
        return v1.functional.invert(super().forward(image))


PARTLY_NATIVE = {
    "another filter": v1.Compose([v1.Resize((9, 9), HAMMING), v1.ToTensor()]),
    "no antialiasing": v2.Compose([v2.ToImage(), v2.Resize((9, 9), antialias=False)]),
    "resizing floats": v1.Compose([v1.ToTensor(), v1.Resize((9, 9)), v1.Normalize(MEAN, STD)]),
    "a subclass": v1.Compose([Inverted(9), v1.PILToTensor()]),
    "bfloat16": v2.Compose(
        [v2.CenterCrop(9), v2.ToImage(), v2.ToDtype(torch.bfloat16), lambda x: x.flatten()]
    ),
}


@pytest.mark.parametrize("name", PARTLY_NATIVE)
def test_a_step_with_no_twin_runs_as_it_is(folder, packed, name):
    assert_same_as_torchvision(folder, packed, PARTLY_NATIVE[name], 1e-6)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([], "Image RGB"),
        ([v1.Grayscale()], "Image L"),
        ([v1.PILToTensor()], "Tensor torch.uint8"),
        ([v1.ToTensor()], "Tensor torch.float32"),
        ([T.ToTensor()], "Tensor torch.float32"),
        ([v2.ToImage(), v2.ToDtype(torch.float16)], "Image torch.float16"),
    ],
)
def test_a_python_step_receives_the_type_that_it_would_have(packed, steps, expected):
    def has_expected_type(image):
        return f"{type(image).__name__} {getattr(image, 'dtype', None) or image.mode}" == expected

    assert load(packed, [T.CenterCrop(8), *steps, has_expected_type]).tolist() == [True] * 13


def test_python_randomness_follows_the_sample_and_not_the_worker(packed):
    def draw(_):
        return np.array([random.random(), np.random.rand(), torch.rand(()).item()])

    def draws(epoch=0, batch_size=16, **options):
        loader = lp.Loader(packed, batch_size, transform=draw, **{"seed": 0, **options})
        loader.set_epoch(epoch)
        return {
            id: row
            for batch in loader
            for id, row in zip(batch.ids.tolist(), batch.images.tolist(), strict=True)
        }

    before = torch.get_rng_state()
    first = draws(threads=1)
    assert first == draws(batch_size=5, threads=3)
    assert len({number for each in (first, draws(epoch=1)) for row in each.values() for number in row}) == 366
    assert torch.equal(torch.get_rng_state(), before)


def test_one_notice_names_the_first_step_that_is_not_native(packed, capfd):
    loader = lp.Loader(packed, 64, transform=[v2.RandomResizedCrop(8), v2.AugMix(), v2.ToImage()])
    assert contents(loader) != contents(loader)
    [line] = capfd.readouterr().err.splitlines()
    assert "AugMix" in line


def test_native_steps_give_the_same_after_a_python_step_and_when_called(packed):
    steps = [T.Letterbox(20), T.RandomHorizontalFlip(1), T.ToTensor(), T.Normalize(MEAN, STD)]
    expected = load(packed, steps)
    assert torch.equal(load(packed, [lambda image: image, *steps]), expected)
    assert torch.equal(T.Compose(steps)(lp.Dataset(packed, "val")[4][0]), expected[4])


def test_views_share_the_steps_before_them_and_differ_after(packed):
    crop = T.RandomResizedCrop(16)
    plain, flipped, inverted = load(
        packed, [crop, T.Views([], T.RandomHorizontalFlip(1), v1.RandomInvert(1))]
    )
    assert torch.equal(flipped, plain.flip(-1))
    assert torch.equal(inverted, 255 - plain)
    for before in ([], [lambda image: image]):
        first, second = load(packed, [*before, T.Views(crop, crop), T.ToTensor()])
        assert (first.shape, first.dtype) == (second.shape, second.dtype) == ((13, 3, 16, 16), torch.float32)
        assert not any(map(torch.equal, first, second))


def test_nested_results_are_collated_as_a_data_loader_does(folder, packed):
    def several(image):
        return {"crops": v1.FiveCrop(7)(v1.PILToTensor()(image)), "width": image.width}

    expected, _ = torch.utils.data.default_collate(list(ImageFolder(folder / "val", several)))
    torch.testing.assert_close(load(packed, several, threads=3), expected)


def fail_on(packed, id, fail):
    data = lp.Dataset(packed)
    size = data[id][0].size
    assert [image.size for image, _ in data].count(size) == 1
    transform = [lambda image: fail() if image.size == size else image, T.CenterCrop(4)]
    return data.name(id), iter(lp.Loader(data, 4, transform=transform, shuffle=False, threads=2))


def test_an_error_in_a_worker_names_the_file_and_comes_in_its_turn(packed):
    name, batches = fail_on(packed, 6, lambda: 1 / 0)
    assert next(batches).ids.tolist() == [0, 1, 2, 3]
    with pytest.raises(lp.Error, match=f"(?s){name}: .*ZeroDivisionError.*test_transforms.py"):
        next(batches)


def test_a_killed_worker_is_an_error_and_leaves_nothing_in_dev_shm(packed):
    before = set(os.listdir("/dev/shm"))
    _, batches = fail_on(packed, 6, lambda: os.kill(os.getpid(), signal.SIGKILL))
    with pytest.raises(lp.Error, match=r"was killed.*train/Bee/"):
        list(batches)
    assert not {
        name for name in set(os.listdir("/dev/shm")) - before if f"{os.getpid()}" in name or "lumi" in name
    }


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: T.Resize(0), "size"),
        (lambda: T.Resize((1, 2, 3)), "size"),
        (lambda: T.Resize(8, HAMMING), "'bilinear', 'bicubic'"),
        (lambda: T.RandomCrop(8, padding=(1, 2, 3)), "padding"),
        (lambda: T.RandomResizedCrop(8, scale=0.5), "scale"),
        (lambda: T.ToDtype(torch.float64), "'float32'"),
    ],
)
def test_a_bad_argument_is_named_where_the_step_is_made(make, message):
    with pytest.raises(lp.UsageError, match=message):
        make()
