import pytest
import torch
import torchvision.transforms as v1
from drawn import draw_yolo
from torchvision.transforms import v2

import lumi_pack as lp
from lumi_pack import transforms as T


@pytest.fixture(scope="module")
def packs(tmp_path_factory):
    root = tmp_path_factory.mktemp("yolo")
    for kind in ("boxes", "polygons", "keypoints"):
        draw_yolo(root / "source" / kind, kind)
        lp.pack(root / "source" / kind, root / kind, progress=False)
    return root


def assert_marks_the_white_rectangle(image, label):
    rows, columns = (image[0] > image.max() * 0.7).nonzero(as_tuple=True)
    white = torch.tensor([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], dtype=torch.float32)
    [box] = label["boxes"].tolist()
    assert box == pytest.approx(white.tolist(), abs=1.5)
    for polygon in label.get("polygons", []):
        assert torch.cat([polygon.amin(0), polygon.amax(0)]).tolist() == pytest.approx(box, abs=1e-3)
    for x, y, _ in label.get("keypoints", torch.empty(0, 3)).reshape(-1, 3):
        assert white[0] < x < white[2]
        assert white[1] < y < white[3]


def in_python(image, label):
    return image, label


RECIPES = {
    "native": [T.Letterbox(64), T.RandomHorizontalFlip(), v1.RandomVerticalFlip(), T.ToTensor()],
    "warps": [
        T.Letterbox(64),
        v1.RandomApply([v1.RandomRotation((90, 90))]),
        v2.RandomAffine(0, (0.05, 0.05), (0.8, 1), interpolation=v2.InterpolationMode.BILINEAR),
        T.RandomChoice([T.Pad((4, 0, 0, 2)), T.Pad((0, 2, 4, 0))]),
        v2.ColorJitter(0.1),
        T.ToTensor(),
    ],
    "v2": [
        T.Resize((60, 70)),
        in_python,
        v2.Pad([9, 3, 0, 0]),
        v2.RandomVerticalFlip(),
        v2.ToImage(),
        v2.SanitizeBoundingBoxes(),
    ],
    "mixed": [
        v1.ColorJitter(0.1),
        in_python,
        v2.Pad(7),
        T.Letterbox(64),
        v1.ToTensor(),
    ],
}


@pytest.mark.parametrize("kind", ["boxes", "polygons", "keypoints"])
@pytest.mark.parametrize("recipe", RECIPES)
def test_objects_follow_the_picture_in_a_loader_and_a_dataset(packs, kind, recipe):
    data = lp.Dataset(packs / kind, transform=RECIPES[recipe], label_offset=1)
    [batch] = lp.Loader(data, 8, shuffle=False, threads=2)
    for samples in (list(zip(*batch, strict=True)), list(data)):
        for number, (image, label) in enumerate(samples[:-1]):
            assert_marks_the_white_rectangle(image, label)
            assert label["labels"].tolist() == [number % 2 + 1]
            assert set(label) == {"boxes", "labels", "area", kind}
        background = samples[-1][1]
        assert background["boxes"].shape == (0, 4)
        assert len(background[kind]) == 0


def test_a_native_flip_after_a_python_step_swaps_left_and_right_keypoints(packs):
    transform = [in_python, v2.Pad(2), T.RandomHorizontalFlip(1), T.Letterbox(64)]
    left, right = next(iter(lp.Loader(packs / "keypoints", transform=transform, shuffle=False))).labels[0][
        "keypoints"
    ][0]
    assert left[0] < right[0]
    assert (left[2], right[2]) == (1, 2)


def test_a_dropped_box_takes_its_polygon_along(packs):
    transform = [T.Letterbox(64), v2.ToImage(), v2.SanitizeBoundingBoxes(min_size=20)]
    [batch] = lp.Loader(packs / "polygons", 8, transform=transform)
    counts = [{len(value) for value in label.values()} for label in batch.labels]
    assert 1 < counts.count({0}) < 8
    assert counts.count({0}) + counts.count({1}) == 8


@pytest.mark.parametrize(
    "step",
    [
        v1.ElasticTransform(),
        v1.RandomApply([v1.Pad(-1)]),
        v2.AugMix(),
        v2.Lambda(abs),
        lambda image: image,
    ],
)
def test_a_step_that_may_leave_the_boxes_behind_is_refused(packs, step):
    with pytest.raises(lp.UsageError, match="not its boxes"):
        lp.Loader(packs / "boxes", transform=[T.Letterbox(64), in_python, step])


@pytest.mark.parametrize(
    "flip",
    [
        v2.RandomHorizontalFlip(1),
        v2.RandomVerticalFlip(1),
        v2.RandomApply([v2.Pad(1), v2.RandomChoice([v2.RandomVerticalFlip(1)])], p=1),
        T.RandomApply([v2.RandomOrder([v2.RandomHorizontalFlip(1)]), in_python], p=1),
    ],
)
def test_keypoints_do_not_depend_on_whether_a_flip_ran_natively(packs, flip):
    def keypoints(*steps):
        [batch] = lp.Loader(packs / "keypoints", 8, transform=steps, shuffle=False, ragged=True)
        return torch.cat([label["keypoints"] for label in batch.labels])

    native = T.RandomHorizontalFlip(1) if isinstance(flip, T.RandomApply) else flip
    torch.testing.assert_close(keypoints(in_python, flip), keypoints(native))
    assert keypoints(native)[0, :, 2].tolist() == keypoints()[0, :, 2].tolist()[::-1] == [1, 2]
