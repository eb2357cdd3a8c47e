"""The steps of the detection, segmentation and CLIP recipes, against torchvision's own."""

import numpy as np
import PIL.Image
import pytest
import torch
import torchvision.transforms as v1
from scipy.stats import ks_2samp
from torchvision import tv_tensors
from torchvision.transforms import v2

import lumi_pack as lp
from lumi_pack import transforms as T

BOXES = [[2, 2, 20, 20], [30, 8, 48, 39], [10, 25, 12.5, 27.5], [45, 1, 50.5, 9]]
PICTURE = PIL.Image.fromarray(np.random.default_rng(0).integers(0, 256, (6, 7, 3), np.uint8)).resize((50, 40))
MASK = PIL.Image.fromarray(np.arange(2000, dtype=np.uint8).reshape(40, 50) % 5)
DRAWS = 400
TO_FLOAT = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    dest = tmp_path_factory.mktemp("presets") / "pack"
    sample = {"image": PICTURE, "label": {"boxes": BOXES, "labels": [0, 1, 2, 3]}, "class_mask": MASK}
    lp.write(dest, {"train": [sample]}, progress=False)
    return dest


def natively(pack, steps, count=1, **options):
    data = lp.Subset(lp.Dataset(pack, **options), [0] * count)
    loader = lp.Loader(data, count, transform=steps, ragged=True, seed=0, threads=1)
    [(images, labels)] = loader
    assert loader.stats()["transform_seconds"] == 0
    return list(zip(images, labels, strict=True))


def by_torchvision(steps):
    boxes = tv_tensors.BoundingBoxes(torch.tensor(BOXES), format="XYXY", canvas_size=(40, 50))
    return v2.Compose([*steps, v2.ToImage()])(PICTURE, {"boxes": boxes, "labels": torch.arange(4)})


def measures(image, label):
    first = label["boxes"][0].tolist()
    return [*image.shape[1:], len(label["boxes"]), *first, *image.float().mean((1, 2)), image.float().std()]


@pytest.mark.parametrize(
    "steps",
    [
        [v2.RandomShortestSize([24, 30, 45], 50)],
        [v2.RandomResize(20, 25)],
        [v2.ScaleJitter((30, 60), (0.5, 1.5))],
        [v2.RandomZoomOut({PIL.Image.Image: (9, 200, 90), "others": 0}, (1, 2))],
        [v2.RandomHorizontalFlip(), v2.RandomIoUCrop(), v2.SanitizeBoundingBoxes()],
        [v2.RandomPhotometricDistort()],
    ],
    ids=lambda steps: type(steps[len(steps) // 2]).__name__,
)
@pytest.mark.slow
def test_the_results_have_the_distribution_of_torchvisions(steps, pack):
    ours = np.array([measures(*each) for each in natively(pack, steps, DRAWS) if len(each[1]["boxes"])])
    results = (by_torchvision(steps) for _ in range(DRAWS))
    theirs = np.array([measures(*each) for each in results if len(each[1]["boxes"])])
    # Sizes and boxes, and then levels.
    for column, digits in enumerate([2] * 7 + [0] * 4):
        assert ks_2samp(ours[:, column].round(digits), theirs[:, column].round(digits)).pvalue > 1e-4, column


@pytest.mark.parametrize(
    "steps",
    [
        [v2.RandomShortestSize(33, 70)],
        [v2.RandomResize(27, 28)],
        [v2.ScaleJitter((30, 60), (1.25, 1.25))],
        [v2.Resize((23, 31), v2.InterpolationMode.LANCZOS)],
        [v2.Resize((91, 77), PIL.Image.LANCZOS)],
        [v2.SanitizeBoundingBoxes(min_size=3)],
        [*TO_FLOAT, v2.SanitizeBoundingBoxes(min_area=400)],
        [v2.ConvertBoundingBoxFormat("XYWH"), v2.RandomHorizontalFlip(1)],
        [*TO_FLOAT, v2.ConvertBoundingBoxFormat(tv_tensors.BoundingBoxFormat.CXCYWH), v2.ToPureTensor()],
    ],
)
def test_a_step_without_chance_gives_what_torchvision_gives(steps, pack):
    [(image, label)], (true_image, true_label) = natively(pack, steps), by_torchvision(steps)
    assert image.shape == true_image.shape
    assert (image.float() - true_image.float()).abs().max() <= (2 if image.dtype == torch.uint8 else 0)
    assert label["labels"].tolist() == true_label["labels"].tolist()
    assert torch.allclose(label["boxes"], true_label["boxes"], atol=1e-4)


def test_detrs_crop_has_sides_of_their_own(pack):
    shapes = {image.shape[1:] for image, _ in natively(pack, [T.RandomSizeCrop(38, 41)], 200)}
    assert shapes == {(height, width) for height in range(38, 41) for width in range(38, 42)}


def test_a_later_python_step_knows_the_format_of_the_boxes(pack):
    steps = [v2.ConvertBoundingBoxFormat("CXCYWH"), v2.Pad(-1)]
    label = lp.Dataset(pack, transform=steps)[0][1]
    assert label["boxes"].tolist() == by_torchvision(steps)[1]["boxes"].tolist()
    with pytest.raises(lp.UsageError, match="put ConvertBoundingBoxFormat after it"):
        lp.Loader(pack, transform=[T.ConvertBoundingBoxFormat("CXCYWH"), v2.Pad(-1)])


def test_the_segmentation_preset_is_native(pack):
    dtypes = {torch.Tensor: torch.float32, tv_tensors.Mask: torch.int64, "others": None}
    steps = [
        v2.RandomResize(30, 31),
        v2.Pad(4, fill={tv_tensors.Mask: 255, "others": 7}),
        v2.PILToTensor(),
        v2.ToDtype(dtypes, scale=True),
        v2.Normalize([0.5] * 3, [0.25] * 3),
        v2.ToPureTensor(),
    ]
    [(image, mask)] = natively(pack, steps, label_field="class_mask")
    true_image, true_mask = v2.Compose(steps)(PICTURE, tv_tensors.Mask(MASK))
    assert torch.allclose(image, true_image, atol=0.02)
    assert mask.dtype == torch.int64
    assert torch.equal(mask == 255, true_mask[0] == 255)


def test_another_fill_for_the_mask_is_kept(pack):
    steps = [v2.Pad(4, fill={tv_tensors.Mask: 3, "others": 7})]
    assert np.array(lp.Dataset(pack, transform=steps, label_field="class_mask")[0][1])[0, 0] == 3
    with pytest.raises(lp.UsageError, match="fills a mask with 255"):
        T.Pad(4, fill={tv_tensors.Mask: 3})


def test_a_warp_refuses_lanczos():
    with pytest.raises(lp.UsageError, match="lanczos is only for resizing"):
        T.RandomRotation(5, interpolation="lanczos")


def open_clip(name, base=object, **members):
    """A class that seems to come from OpenCLIP. Its ToTensor is a subclass, and its jitter holds v1's."""
    return type(name, (base,), {"__module__": "open_clip.transform", "__call__": None, **members})()


def _convert_to_rgb(image):
    return image.convert("RGB")


_convert_to_rgb.__module__ = "open_clip.transform"


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("to_rgb", [_convert_to_rgb, open_clip("MaybeConvertMode", mode="RGB")])
def test_open_clips_transform_is_native(to_rgb, mode, pack):
    crop = [v1.Resize(32, v1.InterpolationMode.BICUBIC), v1.CenterCrop(32)]
    jitter, normalize = v1.ColorJitter(brightness=(0.5, 0.5)), v1.Normalize([0.4, 0.5, 0.6], [0.3] * 3)
    theirs = [
        to_rgb,
        open_clip("color_jitter", transf=jitter, p=1),
        open_clip("gray_scale", transf=v1.Grayscale(3), p=0),
        open_clip("MaybeToTensor", v1.ToTensor),
    ]
    [(image, _)] = natively(pack, v1.Compose([*crop, *theirs, normalize]), mode=mode)
    expected = v1.Compose([*crop, _convert_to_rgb, jitter, v1.ToTensor(), normalize])(PICTURE.convert(mode))
    assert torch.allclose(image, expected, atol=0.03)
