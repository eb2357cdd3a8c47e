"""Whole recipes: the user's own objects run natively, and those that cannot be recognised have presets."""

import os
import pickle

import pytest
import timm.data
import torch
import torchvision.transforms as v1
from drawn import contents
from manual import blocks
from PIL import ImageOps
from torchvision.transforms import v2

import lumi_pack as lp
from lumi_pack import recipes
from lumi_pack import transforms as T
from lumi_pack._workers import crew

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def resnet(module, to_tensor):
    return module.Compose(
        [
            module.RandomResizedCrop(16),
            module.RandomHorizontalFlip(),
            module.TrivialAugmentWide(interpolation=v1.InterpolationMode.BILINEAR),
            to_tensor,
            module.ConvertImageDtype(torch.float),
            module.Normalize(MEAN, STD),
            module.RandomErasing(0.1),
        ]
    )


def nested(module):
    blur = module.RandomApply(torch.nn.ModuleList([module.GaussianBlur(3), module.RandomSolarize(9)]))
    choice = module.RandomChoice([module.Compose([blur, module.Pad(1)]), module.RandomPerspective()])
    return module.Compose([module.PILToTensor(), choice, module.RandomCrop(16), module.RandomGrayscale()])


RECOGNISED = {
    "ResNet v1": resnet(v1, v1.PILToTensor()),
    "ResNet v2": resnet(v2, v2.ToImage()),
    "nested v1": nested(v1),
    "nested v2": nested(v2),
    "timm": timm.data.create_transform(16, is_training=True, interpolation="random"),
    "timm's prefetcher": timm.data.create_transform(16, is_training=True, use_prefetcher=True),
    "timm's extras": timm.data.create_transform(
        16, is_training=True, color_jitter_prob=0.8, grayscale_prob=0.2, vflip=0.5
    ),
    "DeiT": timm.data.create_transform(
        16, is_training=True, auto_augment="rand-m9-mstd0.5-inc1", re_prob=0.25, re_mode="pixel"
    ),
    "timm's evaluation": timm.data.create_transform(16, interpolation="bicubic"),
    "timm without augmentation": timm.data.create_transform(16, is_training=True, no_aug=True),
}


@pytest.mark.parametrize("name", RECOGNISED)
def test_a_recipe_runs_without_workers_and_gives_its_own_type_and_shape(packed, name, monkeypatch):
    monkeypatch.delattr(os, "fork")
    expected = RECOGNISED[name](lp.Dataset(packed)[0][0])
    batch = next(iter(lp.Loader(packed, 4, transform=RECOGNISED[name])))
    assert (batch.images.shape[1:], batch.images.dtype) == (expected.shape, expected.dtype)


PRESETS = {
    "simclr": (recipes.simclr(32), [32, 32]),
    "byol": (recipes.byol(16), [16, 16]),
    "dino": (recipes.dino(24, 8, 3), [24, 24, 8, 8, 8]),
    "deit3": (T.Views(recipes.deit3(16), recipes.deit3(12, simple_crop=True)), [16, 12]),
}


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_is_native_and_a_pure_function_of_the_position(packed, name, mode, monkeypatch):
    monkeypatch.delattr(os, "fork")
    transform, sides = PRESETS[name]
    if mode == "L":
        transform = T.Views(
            *([*view.transforms[:-1], T.Normalize(0.5, 0.2)] for view in transform.transforms)
        )
    data = lp.Dataset(packed, mode=mode)
    loader = lp.Loader(data, 16, transform=transform, threads=1, seed=0)
    batches = iter(loader)
    assert [view.shape for view in next(batches).images] == [(16, len(mode), side, side) for side in sides]
    other = lp.Loader(data, 16, transform=pickle.loads(pickle.dumps(transform)), threads=3)
    other.load_state_dict(loader.state_dict())
    for ours, resumed in zip(batches, other, strict=True):
        assert all(map(torch.equal, ours.images, resumed.images))


def test_a_view_has_the_same_pixels_whether_it_shares_a_decode_or_not(packed):
    small = [T.RandomResizedCrop(8, (0.01, 0.02)), T.RandomInvert()]

    def first_view(*others):
        return [
            batch.images[0].tolist()
            for batch in lp.Loader(packed, 64, transform=T.Views(small, *others), seed=0)
        ]

    assert first_view() == first_view(small) == first_view([T.RandomEqualize(1), T.Resize((9, 9))])


class Jitter(v1.ColorJitter):
    def forward(self, image):
        return ImageOps.invert(image)


class GaussianBlur:
    kernel_size, sigma = (3, 3), (1, 1)

    def __call__(self, image):
        return ImageOps.invert(image)


class Preset:
    transforms = v1.Compose([v1.RandomInvert(1)])

    def __call__(self, image):
        return self.transforms(image)


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (Jitter(), "Jitter is not native (lumi_pack.transforms.ColorJitter is)"),
        (
            v1.RandomApply([v1.Pad(0), GaussianBlur()], 1),
            "GaussianBlur is not native (lumi_pack.transforms.GaussianBlur or PillowBlur is)",
        ),
        (T.RandomChoice([ImageOps.invert]), "invert is not native, so"),
        (Preset(), "its .transforms"),
    ],
)
def test_a_subclass_or_a_look_alike_runs_as_it_is_and_the_notice_names_its_counterpart(
    packed, step, words, capfd
):
    crew._noticed.clear()

    def load(step):
        return contents(lp.Loader(packed, 64, transform=[T.CenterCrop(8), step], seed=0))

    assert load(step) == load(T.RandomInvert(1))
    [line] = capfd.readouterr().err.splitlines()
    assert words in line


def test_a_colour_step_on_floats_stays_in_python_and_the_notice_says_where_to_put_it(packed, capfd):
    list(lp.Loader(packed, 64, transform=[v2.CenterCrop(8), v1.ToTensor(), v2.RandomSolarize(0.5)]))
    assert "before ToTensor" in capfd.readouterr().err


def test_a_choice_may_hold_conversions_and_torchvisions_steps(packed):
    choice = T.RandomChoice([[v1.RandomInvert(1), T.ToTensor()], [T.RandomInvert(1), v1.ToTensor()]])
    expected = contents(
        lp.Loader(packed, 64, transform=[T.CenterCrop(8), T.RandomInvert(1), T.ToTensor()], seed=0)
    )
    assert contents(lp.Loader(packed, 64, transform=[T.CenterCrop(8), choice], seed=0)) == expected


def test_the_code_on_the_transforms_page_runs(packed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "packed").symlink_to(packed)
    names = {}
    exec("\n".join(blocks("docs/reference/transforms.md", "python")), names)
    assert blocks("docs/reference/transforms.md", "text")[0] in capsys.readouterr().out
    assert names["images"].shape[1:] == (3, 224, 224)
