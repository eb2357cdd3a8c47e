"""All that an object has stays together, whoever's steps move it."""

import albumentations as A
import pytest
import torch
from PIL import Image
from sources import JPEG, coco, save
from torchvision.ops import masks_to_boxes
from torchvision.transforms import v2

import lumi_pack as lp
from lumi_pack import transforms as T

FLOATS = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]  # v2's later steps run in Python.


def square(x, y, side):
    outline = [x, y, x + side, y, x + side, y + side, x, y + side]
    return {"bbox": [x, y, side, side], "segmentation": [outline], "area": side * side}


@pytest.fixture
def label(tmp_path):
    """The label of a 64 x 48 picture with these objects, after the steps."""

    def load(objects, steps, **options):
        notes = coco(["a.jpg"], first_id=0)
        notes["annotations"] = [
            {"id": i, "image_id": 0, "category_id": 3} | each for i, each in enumerate(objects)
        ]
        notes["categories"] = [{"id": 3, "name": "face", "keypoints": ["left_eye", "right_eye"]}]
        source = save(tmp_path / "source", {"train/a.jpg": JPEG, "train/_annotations.coco.json": notes})
        lp.pack(source, tmp_path / "pack", progress=False, overwrite=True)
        data = lp.Dataset(tmp_path / "pack", **options)
        return next(iter(lp.Loader(data, transform=steps, num_workers=0))).labels[0]

    return load


def mirrored(image, label):
    boxes = label["boxes"].clone()
    boxes[:, [0, 2]] = image.width - boxes[:, [2, 0]]
    return image.transpose(Image.FLIP_LEFT_RIGHT), label | {"boxes": boxes}


def copied(image, label):
    return image, label | {"polygons": list(label["polygons"])}


@pytest.mark.parametrize(
    "crop", [[v2.CenterCrop(48)], [copied, T.CenterCrop(48)], [*FLOATS, v2.CenterCrop(48)]]
)
def test_a_box_that_a_users_step_has_moved_is_not_put_back_on_its_polygon(label, crop):
    found = label([square(4, 10, 20)], [mirrored, *crop])
    assert found["boxes"].tolist() == [[32, 10, 48, 30]]
    assert "polygons" not in found


def test_a_users_step_that_leaves_the_boxes_keeps_the_polygons(label):
    def clamped(image, label):
        return image, label | {"boxes": label["boxes"].clamp(min=0)}

    found = label([square(4, -1, 20)], [clamped, T.CenterCrop(48)])
    assert found["polygons"][0].amax(0).tolist() == [16, 19]


def test_a_resize_in_python_keeps_the_corners_that_lie_outside(label):
    turned = square(0, 10, 20) | {"segmentation": [[-1, 20, 10, 10, 20, 20, 10, 30]]}
    assert label([turned], [*FLOATS, v2.Resize(96)])["polygons"][0][:, 0].tolist() == [-2, 20, 40, 20]


def test_instance_masks_follow_v2_within_a_users_step(label):
    flip = v2.Compose([v2.RandomHorizontalFlip(1), v2.Pad([0, 0, 3, 3], fill=114)])
    steps = [
        lambda image, label: (image, {key: label[key] for key in ("boxes", "labels", "masks")}),
        lambda image, label: flip(image, label),
    ]
    found = label([square(4, 10, 20)], steps, masks=True)
    assert found["boxes"].tolist() == [[40, 10, 60, 30]]
    assert masks_to_boxes(found["masks"]).tolist() == [[40, 10, 59, 29]]


@pytest.mark.parametrize("outline", [square(25, 15, 5)["segmentation"], [[0] * 8]])
def test_a_crop_leaves_a_box_that_it_does_not_touch(label, outline):
    found = label([square(20, 10, 20) | {"segmentation": outline}], [v2.CenterCrop(48)])
    assert found["boxes"].tolist() == [[12, 10, 32, 30]]


def test_an_object_whose_outline_is_one_point_moves_as_its_box(label):
    found = label([square(22, 14, 20) | {"segmentation": [[0] * 8]}], [v2.RandomRotation((45, 45))])
    assert found["boxes"][0].tolist() == pytest.approx([17.86, 9.86, 46.14, 38.14], abs=0.01)


@pytest.mark.parametrize("in_python", [False, True])
@pytest.mark.parametrize("fill", [1, 255])
def test_albumentations_fill_is_no_part_of_an_instance(label, fill, in_python):
    steps = [A.Lambda()] * in_python + [A.PadIfNeeded(80, 80, border_mode=0, fill_mask=fill)]
    masks = label([square(4, 10, 20)], A.Compose(steps), masks=True)["masks"]
    assert (masks.dtype, masks.sum()) == (torch.uint8, 400)


@pytest.mark.parametrize(
    ("steps", "masks"),
    [
        ([v2.RandomRotation((45, 45))], False),
        ([*FLOATS, v2.RandomRotation((45, 45))], False),
        (A.Compose([A.Rotate((45, 45), p=1)]), True),
    ],
)
def test_a_rotation_keeps_the_area(label, steps, masks):
    assert label([square(22, 14, 20)], steps, masks=masks)["area"].item() == pytest.approx(400, rel=0.06)


@pytest.mark.parametrize("first", [[], FLOATS])
def test_a_crop_cuts_polygons(label, first):
    found = label([square(22, 14, 20)], [*first, v2.CenterCrop(10), v2.Pad(30)])
    assert (found["polygons"][0].min(), found["polygons"][0].max(), found["area"].item()) == (30, 40, 100)


def test_a_users_own_key_loses_the_items_of_dropped_objects(label):
    own = {"weight": torch.tensor([1, 2]), "orig_size": torch.tensor([48, 64])}
    steps = [lambda image, label: (image, label | own), T.CenterCrop(20)]
    found = label([square(0, 0, 9), square(28, 20, 8)], steps)
    assert (found["weight"].tolist(), found["annotation_ids"].tolist()) == ([2], [1])
    assert found["orig_size"].tolist() == [48, 64]


@pytest.mark.parametrize("crop", [[T.CenterCrop(20)], [*FLOATS, v2.CenterCrop(20)], [A.CenterCrop(20, 20)]])
def test_a_packs_own_key_named_size_belongs_to_the_objects(crop, tmp_path):
    objects = {"boxes": [[0, 0, 9, 9], [28, 20, 36, 28]], "labels": [0, 1], "size": [7, 8]}
    lp.write(tmp_path / "pack", {"train": [(JPEG, objects)]}, progress=False)
    data = lp.Dataset(tmp_path / "pack", transform=[lambda image, label: (image, label), *crop])
    assert data[0][1]["size"].tolist() == [8]


def test_a_negative_scale_is_refused_as_a_mirror_of_keypoints(label):
    mirror = A.Affine(scale={"x": (-1, -1), "y": (1, 1)}, p=1)
    with pytest.raises(lp.UsageError, match="Affine would mirror"):
        label([square(4, 10, 20) | {"keypoints": [8, 12, 2, 16, 12, 2]}], A.Compose([mirror]))


def test_views_say_where_they_cannot_move_boxes(label):
    with pytest.raises(lp.UsageError, match="put the others into each view"):
        label([square(4, 10, 20)], [T.RandomHorizontalFlip(), T.Views([T.Resize(8)], [T.Resize(4)])])
