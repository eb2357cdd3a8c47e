"""A Compose of Albumentations is taken as it is. These tests hold for its versions 1.3 to 2.0."""

import os
import sys

import albumentations as A
import cv2
import numpy as np
import pytest
import torch
import torchvision.transforms as v1
from albumentations.pytorch import ToTensorV2
from drawn import contents, draw_picture, draw_yolo, run_python
from launch import run
from PIL import Image
from places import ROOT

import lumi_pack as lp
from lumi_pack import transforms as T

pytestmark = pytest.mark.filterwarnings("ignore:Using lambda")

IS_OLD = A.__version__.startswith("1.")
IS_OLDEST = A.__version__ in ("1.3.1", "1.4.10")
PICTURE, OTHER = (np.array(draw_picture(np.random.default_rng(seed), 30, 20)) for seed in (0, 1))
MASK = np.arange(600, dtype=np.uint8).reshape(20, 30) % 7
FLOW = np.random.default_rng(0).random((2, 20, 30), np.float32)
BOXES = [[2, 2, 10, 10], [14, 4, 28, 18], [24, 1, 30.5, 9]]


def own(step):
    """The same step, as a subclass that cannot be translated."""
    step.__class__ = type(type(step).__name__, (type(step),), {"is_own": True})
    return step


class Invert(A.ImageOnlyTransform):
    def __init__(self):
        super().__init__(p=1)

    def apply(self, image, **_):
        return 255 - image


def crop():
    return A.Crop(4, 2, 20, 14)


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    dest = tmp_path_factory.mktemp("albumentations") / "pack"
    sample = {
        "image": PICTURE,
        "label": {"boxes": BOXES, "labels": [0, 1, 2]},
        "number": 3,
        "after": Image.fromarray(OTHER),
        "class_mask": Image.fromarray(MASK),
        "edge_mask": Image.fromarray(MASK // 2),
        "flow": FLOW,
    }
    lp.write(dest, {"train": [sample] * 8}, progress=False)
    return dest


@pytest.fixture(scope="module")
def yolo(tmp_path_factory):
    root = tmp_path_factory.mktemp("yolo")
    for kind in ("polygons", "keypoints"):
        draw_yolo(root / kind, kind)
        lp.pack(root / kind, root / f"{kind}.zip", progress=False)
    return root


def first_batch(data, **options):
    return next(iter(lp.Loader(data, 2, num_workers=0, shuffle=False, **options)))


def assert_close(found, expected):
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(np.asarray(found), np.asarray(expected), atol=1e-4)


STEPS = {
    "known": lambda: [crop(), A.HorizontalFlip(p=1), A.Normalize()],
    "own first": lambda: [Invert(), crop(), A.HorizontalFlip(p=1), A.Normalize()],
    "own between": lambda: [crop(), own(A.VerticalFlip(p=1)), A.HorizontalFlip(p=1), A.Normalize()],
    "own last": lambda: [crop(), Invert()],
    "nested": lambda: [A.Compose([A.OneOf([crop()], p=1)]), Invert(), A.Transpose(p=1)],
}


@pytest.mark.parametrize("ending", [[], [ToTensorV2()]], ids=["array", "tensor"])
@pytest.mark.parametrize("name", STEPS)
def test_a_picture_and_its_mask_come_as_the_compose_gives_them(pack, name, ending):
    compose = A.Compose(STEPS[name]() + ending)
    expected = compose(image=PICTURE, mask=MASK)
    data = lp.Dataset(pack, transform=compose, label_field="class_mask")
    for image, mask in (data[0], first_batch(data, collate_fn=list)[0]):
        assert (type(image), type(mask)) == (type(expected["image"]), type(expected["mask"]))
        assert_close(image, expected["image"])
        assert_close(mask, expected["mask"])
    images, masks = first_batch(data)
    assert_close(images[0], expected["image"] if ending else expected["image"].transpose(2, 0, 1))
    assert_close(masks[0], expected["mask"])
    assert masks.dtype == torch.int64
    on_device = first_batch(data, device="meta").images
    assert (on_device.shape, on_device.dtype) == (images.shape, images.dtype)


@pytest.mark.parametrize("step", [crop, lambda: own(crop())], ids=["known", "own"])
def test_it_stands_among_other_steps_and_in_views(pack, step):
    data = lp.Dataset(pack, label_field="number")
    expected = torch.from_numpy(PICTURE[2:14, 4:20]).permute(2, 0, 1)
    compose, flip = A.Compose([step()]), T.RandomHorizontalFlip(1)
    for steps in ([step()], [flip, flip, compose], [compose, flip, flip], [compose, v1.ToPILImage()]):
        assert_close(first_batch(data, transform=steps).images[0], expected)
    assert_close(first_batch(data, transform=v1.Compose([compose, v1.ToTensor()])).images[0], expected / 255)
    for before in ([], [lambda image: image]):
        views = first_batch(data, transform=[*before, T.Views(compose, [compose, flip])]).images
        assert_close(torch.stack(views)[:, 0], torch.stack([expected, expected.flip(-1)]))
    data.transform = T.Views(compose, compose)
    assert_close(data[0][0][1], PICTURE[2:14, 4:20])
    with pytest.raises(lp.UsageError, match="its own OneOf"):
        lp.Loader(pack, transform=T.RandomApply([compose]))


def test_grey_and_deep_pictures_go_in_as_it_expects_them(pack, tmp_path):
    def shape(image, **_):
        seen.append((image.shape, image.dtype.name))
        return image

    seen, deep = [], np.random.default_rng(0).integers(0, 9999, (20, 30, 5), np.uint16)
    lp.write(tmp_path / "deep", {"train": [(deep, 0)] * 2}, progress=False)
    compose = A.Compose([A.Lambda(image=shape), crop()])
    grey = first_batch(lp.Dataset(pack, transform=compose, mode="L", label_field="number"))
    assert grey.images.shape == (2, 1, 12, 16)
    found = first_batch(lp.Dataset(tmp_path / "deep", transform=compose)).images
    assert_close(found[0], deep[2:14, 4:20].transpose(2, 0, 1))
    assert set(seen) == {((20, 30), "uint8"), ((20, 30, 5), "uint16")}


def test_a_step_that_puts_the_channels_first_is_not_undone(pack):
    compose = A.Compose([crop(), A.Lambda(image=lambda image, **_: image.transpose(2, 0, 1))])
    found = first_batch(lp.Dataset(pack, transform=compose, label_field="number")).images
    assert_close(found[0], PICTURE[2:14, 4:20].transpose(2, 0, 1))


@pytest.mark.parametrize("name", ["known", "own first", "own between"])
def test_further_fields_are_its_additional_targets(pack, name):
    targets = {"image2": "image", "flow": "mask", "mask2": "mask"}
    compose = A.Compose([*STEPS[name](), ToTensorV2()], additional_targets=targets)
    flow = FLOW.transpose(1, 2, 0)
    expected = compose(image=PICTURE, image2=OTHER, mask=MASK, mask2=MASK // 2, flow=flow)
    fields = {"image_field": ["image", "after"], "label_field": ["flow", "class_mask", "edge_mask", "number"]}
    data = lp.Dataset(pack, transform=compose, **fields)
    batch = first_batch(data)
    for images, labels in (data[0], [{key: value[0] for key, value in each.items()} for each in batch]):
        assert_close(images["image"], expected["image"])
        assert_close(images["after"], expected["image2"])
        assert_close(labels["class_mask"], expected["mask"])
        assert_close(labels["edge_mask"], expected["mask2"])
        assert_close(labels["flow"], expected["flow"].permute(2, 0, 1))
        assert labels["number"] == 3
    with pytest.raises(lp.UsageError, match=r"additional_targets=\{'after': 'image'\}"):
        lp.Loader(lp.Dataset(pack, transform=A.Compose(STEPS[name]()), **fields))


def test_a_picture_among_the_labels_is_an_image_only_if_the_compose_says_so(pack):
    for targets, key in ({}, "mask"), ({"target": "image"}, "target"):
        compose = A.Compose([crop(), Invert(), ToTensorV2()], additional_targets=targets)
        expected = compose(image=PICTURE, **{key: OTHER})[key]
        data = lp.Dataset(pack, transform=compose, label_field="after")
        for found in (data[0][1], first_batch(data).labels[0]):
            assert_close(found, expected if targets else expected.permute(2, 0, 1))


@pytest.mark.parametrize("form", ["pascal_voc", "coco", "yolo", "albumentations", None])
@pytest.mark.parametrize("wrap", [own, lambda step: step], ids=["own", "known"])
def test_boxes_come_as_corners_whatever_its_format_and_its_rules_drop_them(pack, form, wrap):
    params = form and A.BboxParams(form, ["class_labels"], min_visibility=0.5)
    compose = A.Compose([wrap(crop()), wrap(A.HorizontalFlip(p=1)), ToTensorV2()], bbox_params=params)
    data = lp.Dataset(pack, transform=compose)
    for label in (data[0][1], first_batch(data).labels[0]):
        assert_close(label["boxes"], [[10, 0, 16, 8], [0, 2, 6, 12]][: 1 if form else 2])
        assert_close(label["area"], [48, 60][: 1 if form else 2])
        assert label["labels"].tolist() == [0, 1][: 1 if form else 2]


@pytest.mark.parametrize("params", [None, A.BboxParams("coco", ["labels"])], ids=["plain", "with params"])
@pytest.mark.parametrize("wrap", [own, lambda step: step], ids=["own", "known"])
def test_a_box_that_a_crop_leaves_out_does_not_come_back_in_a_rotation(pack, wrap, params):
    # The third box lies to the right of the crop.
    steps = [wrap(A.CenterCrop(16, 16)), A.Rotate((30, 30), border_mode=cv2.BORDER_CONSTANT, p=1)]
    # In the oldest releases, Sequential has no place for a filter between its steps.
    for items in [steps] if IS_OLDEST else [steps, [A.Sequential(steps, p=1)]]:
        data = lp.Dataset(pack, transform=A.Compose(items, bbox_params=params))
        for label in (data[0][1], first_batch(data).labels[0]):
            assert label["labels"].tolist() == [0, 1]


def test_a_compose_that_is_also_part_of_another_still_moves_boxes(pack):
    validation = A.Compose([crop()])
    A.Compose([A.Blur(), validation])
    data = lp.Dataset(pack, transform=validation)
    for label in (data[0][1], first_batch(data).labels[0]):
        assert_close(label["boxes"], [[0, 0, 6, 8], [10, 2, 16, 12]])


def on_mask(change):
    return A.Lambda(mask=lambda mask, **_: change(mask))


REMAKING = {
    "one-hot": lambda: [on_mask(lambda mask: np.dstack([mask == 1, mask == 2]).astype(np.float32))],
    "one channel": lambda: [on_mask(lambda mask: mask[..., None]), A.Normalize()],
    "in two steps": lambda: [
        on_mask(lambda mask: np.stack([mask, mask + 1])),
        on_mask(lambda mask: mask[1:]),
    ],
}


@pytest.mark.parametrize("transposes", [False, True])
@pytest.mark.parametrize("name", REMAKING)
def test_a_mask_that_a_step_remakes_comes_as_the_compose_gives_it(pack, name, transposes):
    compose = A.Compose([A.CenterCrop(12, 16), *REMAKING[name](), ToTensorV2(transpose_mask=transposes)])
    data = lp.Dataset(pack, transform=compose, label_field="class_mask")
    for mask in (data[0][1], first_batch(data).labels[0]):
        assert_close(mask, compose(image=PICTURE, mask=MASK)["mask"])


@pytest.mark.parametrize("channels", [1, 2])
def test_transpose_mask_puts_the_channels_of_an_array_first(tmp_path, channels):
    heat = FLOW[:channels].transpose(1, 2, 0).copy()
    lp.write(
        tmp_path / "pack", {"train": [{"image": PICTURE, "heat": heat}]}, label_field="heat", progress=False
    )
    compose = A.Compose([A.HorizontalFlip(p=1), ToTensorV2(transpose_mask=True)])
    data = lp.Dataset(tmp_path / "pack", transform=compose)
    for found in (data[0][1], first_batch(data).labels[0]):
        assert_close(found, FLOW[:channels, :, ::-1])


def test_a_step_may_follow_one_that_puts_the_channels_of_the_picture_first(pack):
    first, scaled = (lambda image, **_: image.transpose(2, 0, 1)), (lambda image, **_: image / 255)
    compose = A.Compose([A.Lambda(image=first), A.Lambda(image=scaled)])
    images, masks = first_batch(lp.Dataset(pack, transform=compose, label_field="class_mask"))
    assert_close(images[0], PICTURE.transpose(2, 0, 1) / 255)
    assert_close(masks[0], MASK)


@pytest.mark.skipif(A.__version__ == "1.3.1", reason="it darkens by itself")
def test_weak_noise_does_not_darken_the_picture(tmp_path):
    lp.write(tmp_path / "pack", {"train": [(np.full((64, 64, 3), 100, np.uint8), 0)]}, progress=False)
    noise = A.GaussNoise((9, 9), p=1) if IS_OLDEST else A.GaussNoise(std_range=(3 / 255, 3 / 255), p=1)
    data = lp.Dataset(tmp_path / "pack", transform=A.Compose([noise]))
    for image in (data[0][0], first_batch(data).images):
        assert abs(np.asarray(image).mean() - 100) < 0.2  # Seven standard deviations.


def test_instance_masks_follow_and_polygons_are_not_left_behind(yolo):
    still = lp.Dataset(yolo / "polygons.zip", transform=A.Compose([Invert()]))
    assert_close(still[0][1]["polygons"][0], still.label(0)["polygons"][0])
    compose = A.Compose([own(A.Crop(0, 0, 60, 70)), A.HorizontalFlip(p=1), ToTensorV2()])
    data = lp.Dataset(yolo / "polygons.zip", transform=compose, masks=True)
    [batch] = lp.Loader(data, 8, shuffle=False, num_workers=0)
    for image, label in [*data, *zip(*batch, strict=True)]:
        assert "polygons" not in label
        assert label["masks"].shape == (len(label["boxes"]), 70, 60)
        assert torch.equal(label["masks"].sum(0) > 0, image[0] > 0)


@pytest.mark.parametrize("form", ["xy", "yx", "xyas", None])
def test_keypoints_follow_and_change_sides_in_a_mirror(yolo, form):
    params = form and A.KeypointParams(form, ["names"])
    steps = [own(A.Crop(0, 0, 30, 70)), A.HorizontalFlip()]
    data = lp.Dataset(yolo / "keypoints.zip", transform=A.Compose(steps, keypoint_params=params))
    x, y, _ = data.label(0)["keypoints"][0, 0].tolist()
    mirrored = 0
    for image, label in (data[0] for _ in range(20)):
        mirrored += (is_mirrored := bool(image[:, 0].any()))
        expected = [[0, 0, 0], [29 - x, y, 2]] if is_mirrored else [[x, y, 2], [0, 0, 0]]
        assert_close(label["keypoints"][0], expected)
    assert 0 < mirrored < 20
    assert data[7][1]["keypoints"].shape == (0, 2, 3)
    data.transform = A.Compose([A.OneOf([A.HorizontalFlip()])], keypoint_params=params)
    with pytest.raises(lp.UsageError, match="left keypoints"):
        data[0]


@pytest.mark.skipif(IS_OLD, reason="it copies no object")
def test_copies_in_a_mirrored_border_keep_their_class_or_are_refused(pack, yolo):
    compose = A.Compose([A.PadIfNeeded(300, 300, border_mode=cv2.BORDER_REFLECT_101)])
    label = lp.Dataset(pack, transform=compose)[0][1]
    assert len(label["labels"]) == len(label["boxes"]) == len(label["area"]) > 3
    with pytest.raises(lp.UsageError, match="BORDER_CONSTANT"):
        lp.Dataset(yolo / "keypoints.zip", transform=compose)[0]


def noisy():
    steps = [own(A.RandomCrop(12, 12)), A.HorizontalFlip(), own(A.GaussNoise(p=1))]
    return A.Compose([A.Compose(steps), A.RandomCrop(8, 8)], **({} if IS_OLD else {"seed": 7}))


def test_draws_differ_by_sample_and_epoch_and_repeat_whatever_the_workers_and_after_a_resume(pack):
    data = lp.Dataset(pack, transform=noisy(), label_field="number")
    loader = lp.Loader(data, 4, seed=0, num_workers=2)
    epochs = [list(loader), list(loader)]
    assert (
        len({image.numpy().tobytes() for epoch in epochs for batch in epoch for image in batch.images}) == 16
    )
    other = lp.Loader(data, 4, seed=0, num_workers=0)
    other.set_epoch(1)
    assert contents([next(iter(other))]) == contents(epochs[1][:1])
    batches = iter(loader)
    next(batches)
    other.load_state_dict(loader.state_dict())
    assert contents(other) == contents(batches)
    assert "unseeded_step" not in loader.state_dict()


def test_a_data_loaders_workers_draw_differently_and_follow_torchs_seed(pack):
    data = lp.Dataset(pack, transform=noisy(), label_field="number")

    def two_epochs():
        torch.manual_seed(0)
        loader = torch.utils.data.DataLoader(data, 4, num_workers=2)
        return [image.numpy().tobytes() for _ in range(2) for images, _ in loader for image in images]

    first = two_epochs()
    assert len(set(first)) == 16
    assert two_epochs() == first


def test_the_chance_of_the_whole_compose_is_kept(pack):
    compose = A.Compose([Invert(), A.HorizontalFlip(p=1)], p=0.3)
    data = lp.Subset(lp.Dataset(pack, transform=compose, label_field="number"), [0] * 200)
    [(images, _)] = lp.Loader(data, 200, seed=0, num_workers=0)
    changed = [not np.array_equal(image.permute(1, 2, 0), PICTURE) for image in images]
    assert 35 < sum(changed) < 85  # 60, with a standard deviation of 6.5.
    assert_close(images[changed.index(True)].permute(1, 2, 0), 255 - PICTURE[:, ::-1])


def test_a_subclass_that_takes_the_picture_by_position_is_an_ordinary_step(pack):
    class Adapter(A.Compose):
        def __call__(self, image):
            return Image.fromarray(super().__call__(image=np.array(image))["image"])

    assert lp.Dataset(pack, transform=Adapter([crop()]), label_field="number")[0][0].size == (16, 12)


def test_the_package_does_not_import_it(pack):
    script = """
        import sys, lumi_pack as lp
        list(lp.Loader(lp.Dataset(sys.argv[1], label_field="number"), transform=lambda x: x, output="numpy"))
        assert "albumentations" not in sys.modules
    """
    run_python(script, pack)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "core"), [("1.3.1", "qudida"), ("1.4.10", "albucore==0.0.12"), ("1.4.24", "albucore==0.0.23")]
)
def test_the_same_holds_for_an_old_version(version, core, tmp_path, monkeypatch):
    wanted = [f"albumentations=={version}", core]
    if version != "1.4.24":
        wanted += ["scikit-image", "lazy_loader", "scikit-learn", "joblib", "narwhals", "threadpoolctl"]
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path, *wanted)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert run_python("import albumentations as A; print(A.__version__)").stdout == f"{version}\n"
    # No step of 1.3.1 is translated.
    files = "test_albumentations.py" if version == "1.3.1" else "test_albumentations*.py"
    run(
        sys.executable,
        "-m",
        "pytest",
        "-m",
        "not gpu",
        "-k",
        "not old_version",
        *ROOT.glob(f"tests/python/steps/{files}"),
    )
