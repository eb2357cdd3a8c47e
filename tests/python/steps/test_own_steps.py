"""A step of the user's costs only itself, and the Loader says where each step runs."""

import os
import re
import time

import numpy as np
import pytest
import torch
import torchvision.transforms as v1
from drawn import contents, draw_picture
from PIL import Image, ImageOps
from torchvision import tv_tensors
from torchvision.transforms import v2

import lumi_pack as lp
from lumi_pack import recipes
from lumi_pack import transforms as T

NORMALIZE = [v1.ToTensor(), v1.Normalize([0.4, 0.5, 0.6], [0.2] * 3)]


def load(packed, steps, **options):
    loader = lp.Loader(packed, 13, split="val", transform=steps, **{"seed": 0, "num_workers": 0, **options})
    [batch] = loader
    return batch, loader


def in_python(loader):
    return {key.removeprefix("step_seconds/") for key in loader.stats() if key.startswith("step_seconds/")}


def places(loader):
    """The first two columns of its table."""
    return [tuple(re.split(r"  +", line.strip())[:2]) for line in str(loader).splitlines()[3:]]


def as_array(image):
    return np.array(image)


def as_floats(image):
    return v1.functional.to_tensor(image)


def with_alpha(image):
    return image.convert("RGBA")


def negative(image):
    return 255 - image


FLIP = v1.RandomHorizontalFlip(1)
CASES = {
    "Pillow": ([ImageOps.invert, v1.CenterCrop(9), FLIP, *NORMALIZE], {"invert"}),
    "twice": ([ImageOps.invert, v1.CenterCrop(9), ImageOps.flip, FLIP, *NORMALIZE], {"invert", "flip"}),
    "tensor": ([v1.PILToTensor(), negative, v1.CenterCrop(9), v2.ToDtype(torch.float16, True)], {"negative"}),
    "array": ([as_array, v1.ToPILImage(), v1.CenterCrop(9), *NORMALIZE], {"as_array"}),
    "grey": ([ImageOps.grayscale, v1.CenterCrop(9), v1.ToTensor()], {"grayscale"}),
    "floats": ([as_floats, v1.CenterCrop(9)], {"as_floats", "CenterCrop"}),
    "four channels": (
        [with_alpha, v1.CenterCrop(9), v1.ToTensor()],
        {"with_alpha", "CenterCrop", "ToTensor"},
    ),
    "back from floats": ([v1.ToTensor(), v1.ToPILImage(), v1.CenterCrop(9), v1.ToTensor()], {"ToPILImage"}),
}


@pytest.mark.parametrize("name", CASES)
def test_the_steps_after_a_python_step_are_native_if_they_get_a_photo(packed, name):
    steps, python = CASES[name]
    expected = torch.stack([v1.Compose(steps)(image) for image, _ in lp.Dataset(packed, "val")])
    batch, loader = load(packed, steps)
    torch.testing.assert_close(batch.images, expected, rtol=0, atol=0)
    assert in_python(loader) == python


def test_each_sample_is_planned_for_the_form_that_it_has(packed):
    def sometimes(image):
        return with_alpha(image) if image.width % 2 else image

    steps = [sometimes, v1.CenterCrop(9), ImageOps.grayscale, v1.PILToTensor()]
    expected = torch.stack([v1.Compose(steps)(image) for image, _ in lp.Dataset(packed, "val")])
    assert torch.equal(load(packed, steps)[0].images, expected)


def test_a_step_after_native_ones_gets_the_type_that_it_would_have(packed):
    steps = [
        ImageOps.invert,
        v2.CenterCrop(4),
        v2.ToImage(),
        lambda image: isinstance(image, tv_tensors.Image),
    ]
    assert load(packed, steps)[0].images.all()


def test_the_draws_after_a_python_step_follow_the_sample_and_not_the_workers(packed):
    steps = [ImageOps.invert, v1.RandomResizedCrop(8), ImageOps.flip, v1.ColorJitter(0.5), v1.ToTensor()]
    loader = lp.Loader(packed, 16, transform=steps, seed=0, num_workers=2)
    first = contents(loader)
    assert first == contents(loader.replace(num_workers=0))
    batches = iter(loader)
    next(batches)
    other = loader.replace(num_workers=1)
    other.load_state_dict(loader.state_dict())
    assert contents(other) == contents(batches) != first[1:]


def test_a_mask_follows_those_steps_and_one_that_a_step_has_remade_is_left_to_torchvision(tmp_path):
    mask = np.arange(400, dtype=np.uint8).reshape(20, 20)
    pair = (draw_picture(np.random.default_rng(0), 20, 20), Image.fromarray(mask))
    lp.write(tmp_path / "pack", {"val": [pair] * 13}, progress=False)

    def untouched(image, label):
        return image, label

    def soften(image, label):
        return image, torch.from_numpy(np.array(label)) / 2

    batch, loader = load(tmp_path / "pack", [untouched, FLIP])
    assert (batch.labels[0].tolist(), in_python(loader)) == (mask[:, ::-1].tolist(), {"untouched"})
    batch, loader = load(tmp_path / "pack", [soften, v2.RandomHorizontalFlip(1)])
    assert batch.labels[0].tolist() == (mask[:, ::-1] / 2).tolist()
    assert places(loader)[1] == ("RandomHorizontalFlip", "in Python")


class Blur(v1.RandomApply):
    """As DINOv2 writes it."""

    def __init__(self, p):
        super().__init__([v1.GaussianBlur(9, (0.1, 2))], 1 - p)


class Crop(v2.RandomResizedCrop):
    def __init__(self):
        super().__init__(8)


class Preset(v1.Compose):
    def __init__(self):
        super().__init__([Crop(), Blur(0.3)])


class TwoViews(T.Views):
    def __init__(self):
        super().__init__(Preset(), torch.nn.Sequential(Crop()))


def test_a_subclass_that_defines_only_init_is_recognised(packed, monkeypatch):
    monkeypatch.delattr(os, "fork")
    crop = T.RandomResizedCrop(8)
    expected = load(packed, T.Views([crop, T.RandomApply([T.GaussianBlur(9)], 0.7)], crop))[0].images
    assert all(map(torch.equal, load(packed, TwoViews(), num_workers=1)[0].images, expected))


class Inverting:
    def __call__(self, image):
        return ImageOps.invert(super().__call__(image))


class Mixed(Inverting, v1.CenterCrop):
    def __init__(self):
        super().__init__(8)


class Patched(v1.CenterCrop):
    def __init__(self):
        super().__init__(8)
        self.forward = lambda image: ImageOps.invert(v1.CenterCrop.forward(self, image))


class Hooked(v1.CenterCrop):
    def __init__(self):
        super().__init__(8)
        self.register_forward_hook(lambda module, inputs, image: ImageOps.invert(image))


class Ours(Inverting, T.CenterCrop):
    def __init__(self):
        super().__init__(8)


@pytest.mark.parametrize("kind", [Mixed, Patched, Hooked, Ours])
def test_any_other_code_in_a_subclass_is_run(packed, kind):
    expected = load(packed, [T.CenterCrop(8), T.RandomInvert(1)])[0].images
    assert torch.equal(load(packed, kind())[0].images, expected)


def test_dinov2_has_the_steps_of_its_code(packed):
    def view(size, scale, *last):
        crop = v1.RandomResizedCrop(size, scale, interpolation=v1.InterpolationMode.BICUBIC)
        colour = [v1.RandomApply([v1.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8), v1.RandomGrayscale(0.2)]
        normalize = v1.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
        return [crop, v1.RandomHorizontalFlip(), *colour, *last, v1.ToTensor(), normalize]

    large, small = (0.32, 1), (0.05, 0.32)
    second = view(24, large, Blur(0.1), v1.RandomSolarize(128, 0.2))
    theirs = T.Views(view(24, large, Blur(1)), second, *[view(12, small, Blur(0.5))] * 2)
    ours, expected = (load(packed, each)[0].images for each in (recipes.dinov2(24, 12, 2), theirs))
    assert len(ours) == 4
    assert all(map(torch.equal, ours, expected))


def test_printing_a_loader_shows_where_each_step_runs_and_why(packed):
    steps = [v1.RandomResizedCrop(8), ImageOps.invert, FLIP, *NORMALIZE]
    loader = lp.Loader(packed, 8, transform=steps, device="meta", batch_transform=lambda *batch: batch)
    assert places(loader) == [
        ("RandomResizedCrop", "in C++"),
        ("invert", "in Python"),
        ("RandomHorizontalFlip", "in C++"),
        ("ToTensor", "on the device"),
        ("Normalize", "on the device"),
        ("batch_transform", "in Python"),
    ]
    assert re.search(r"invert +in Python +it is not native\n", str(loader))
    loader.transform = recipes.dino(8, 4, 3)
    assert [row[0] for row in places(loader) if ":" in row[0]] == ["view 1:", "view 2:", "views 3 to 5:"]


def test_the_table_is_corrected_by_what_has_run(packed):
    loader = lp.Loader(packed, 64, transform=CASES["floats"][0], num_workers=0)
    assert places(loader)[1] == ("CenterCrop", "in C++")
    list(loader)
    assert places(loader)[1] == ("CenterCrop", "in Python")


def test_stats_have_the_time_of_each_python_step_in_all_workers(packed):
    steps = [T.CenterCrop(4), lambda image: image, lambda image: time.sleep(0.003) or image]
    data = lp.Dataset(packed, "val", transform=steps, sample_transform=lambda sample: sample["image"])
    loader = lp.Loader(data, 13, num_workers=2)
    list(loader)
    assert in_python(loader) == {"<lambda>", "<lambda> 2", "sample_transform"}
    assert loader.stats()["step_seconds/<lambda> 2"] >= 13 * 0.003
    assert [name for name, _ in places(loader)] == [
        "CenterCrop",
        "<lambda>",
        "<lambda> 2",
        "sample_transform",
    ]
