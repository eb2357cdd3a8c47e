"""Instance masks and areas, against pycocotools."""

import json

import numpy as np
import pytest
import torch
from PIL import Image
from pycocotools import mask as rle
from pycocotools.coco import COCO
from sources import JPEG, coco, save
from torchvision.transforms import v2

import lumi_pack as lp
from lumi_pack import transforms as T

HEIGHT, WIDTH = 48, 64
FILE = "train/_annotations.coco.json"


def blobs(chance):
    """A mask with holes and islands."""
    coarse = Image.fromarray(chance.integers(0, 256, (5, 7), np.uint8))
    return (np.array(coarse.resize((WIDTH, HEIGHT), Image.BICUBIC)) > 140).astype(np.uint8, order="F")


def drawn_segmentation(number, chance):
    if number % 4 < 2:
        # Tenths are where pycocotools' rounding turns, and some points lie outside the picture.
        parts = [chance.uniform(-3, [WIDTH + 3, HEIGHT + 3], (chance.integers(3, 9), 2)) for _ in range(2)]
        nudge = chance.choice([0, 0, 1e-9, -1e-9])
        return [(part.round(chance.choice([0, 1, 2, 15])) + nudge).ravel().tolist() for part in parts]
    mask = blobs(chance)
    if number % 4 == 2:
        return {"size": [HEIGHT, WIDTH], "counts": rle.encode(mask)["counts"].decode()}
    changes = np.flatnonzero(np.diff(mask.ravel("F"), prepend=0, append=2))
    return {"size": [HEIGHT, WIDTH], "counts": np.diff(changes, prepend=0).tolist()}


def write_source(root, pictures=12, each=11):
    chance = np.random.default_rng(0)
    file = coco([f"{number}.jpg" for number in range(pictures)], first_id=0) | {"annotations": []}
    for id in range(pictures * each):
        note = {"id": id, "image_id": id // each, "category_id": 3, "iscrowd": int(id % 8 == 7)}
        file["annotations"].append(
            note | {"segmentation": drawn_segmentation(id, chance), "area": 100.5 + id}
        )
    return save(root, {f"train/{image['file_name']}": JPEG for image in file["images"]} | {FILE: file})


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    root = tmp_path_factory.mktemp("instances")
    lp.pack(write_source(root / "source"), root / "pack", progress=False)
    return root / "pack", COCO(root / "source" / FILE)


def true_masks(truth, label):
    return np.array([truth.annToMask(truth.anns[id]) for id in label["annotation_ids"].tolist()])


def check_masks(data, truth):
    in_batches = [label for _, labels in lp.Loader(data, 3, ragged=True) for label in labels]
    for label in [*in_batches, *data.targets, data[0][1]]:
        notes = truth.imgToAnns[label["image_id"]]
        assert label["annotation_ids"].tolist() == [note["id"] for note in notes]
        assert label["area"].tolist() == pytest.approx([note["area"] for note in notes])
        assert label["masks"].dtype == torch.uint8
        assert not notes or np.array_equal(label["masks"], true_masks(truth, label))


def test_masks_equal_those_of_pycocotools_and_are_on_where_there_are_run_lengths(drawn):
    check_masks(lp.Dataset(drawn[0]), drawn[1])
    assert "masks" not in lp.Dataset(drawn[0], masks=False)[0][1]


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("coco2017", "annotations/instances_train2017.json"),
        ("coco-run-lengths", "instances.json"),
        ("coco-panoptic", "panoptic_coco_detection_format.json"),
    ],
)
def test_real_masks_equal_those_of_pycocotools(name, file, real_data, tmp_path):
    source = real_data / "annotated" / name
    lp.pack(source, tmp_path, labels=source / file, progress=False)
    assert ("masks" in lp.Dataset(tmp_path).label(0)) == (name != "coco2017")
    check_masks(lp.Dataset(tmp_path, masks=True), COCO(source / file))


def untouched(image, label):
    return image, label


@pytest.mark.parametrize("python_at", [None, 0, 2])
@pytest.mark.parametrize(
    ("steps", "by_pillow"),
    [
        (
            [T.Resize((70, 90)), T.RandomHorizontalFlip(1), T.CenterCrop(40)],
            lambda mask: mask.resize((90, 70), 0).transpose(0).crop((25, 15, 65, 55)),
        ),
        (
            [T.Pad(5, fill=9), T.RandomVerticalFlip(1), T.RandomRotation((30, 30))],
            lambda mask: mask.crop((-5, -5, WIDTH + 5, HEIGHT + 5)).transpose(1).rotate(30),
        ),
    ],
)
def test_masks_move_as_pillow_moves_them(steps, by_pillow, python_at, drawn):
    steps = steps if python_at is None else [*steps[:python_at], untouched, *steps[python_at:]]
    data = lp.Dataset(drawn[0], transform=steps)
    for id in range(3):
        label = data[id][1]
        expected = [np.array(by_pillow(Image.fromarray(mask))) for mask in true_masks(drawn[1], label)]
        assert np.array_equal(label["masks"], expected)


def test_masks_follow_torchvisions_steps_in_python(drawn):
    steps = [untouched, v2.RandomHorizontalFlip(1), v2.CenterCrop(16), v2.SanitizeBoundingBoxes()]
    for label in next(iter(lp.Loader(drawn[0], 4, transform=steps, threads=1))).labels:
        assert np.array_equal(label["masks"], true_masks(drawn[1], label)[:, 16:32, ::-1][..., 24:40])
        assert len(label["area"]) == len(label["boxes"])


def test_the_fill_of_a_step_in_python_is_no_part_of_an_object(drawn):
    label = lp.Dataset(drawn[0], transform=[v2.Pad([3, 0, -1, 0], fill=114)])[0][1]
    assert np.array_equal(
        label["masks"], np.pad(true_masks(drawn[1], label)[..., :-1], [(0, 0), (0, 0), (3, 0)])
    )


def test_no_object_gets_the_keys_of_one_that_a_users_step_has_dropped(drawn):
    def without_first(image, label):
        return image, label | {"boxes": label["boxes"][1:], "labels": label["labels"][1:]}

    label = lp.Dataset(drawn[0], transform=[without_first, v2.RandomHorizontalFlip(1)])[0][1]
    assert [len(label[key]) for key in ("boxes", "area", "polygons", "iscrowd")] == [10, 10, 11, 11]
    assert np.array_equal(label["masks"], true_masks(drawn[1], label)[..., ::-1])


def test_a_mosaic_has_the_masks_of_all_its_pictures(drawn):
    for label in next(iter(lp.Loader(drawn[0], 4, transform=T.Mosaic(64), seed=0))).labels:
        assert label["masks"].shape == (len(label["boxes"]), 128, 128)
        assert len(label["boxes"]) > 11
        for mask, box in zip(label["masks"], label["boxes"].round().int().tolist(), strict=True):
            assert mask[max(box[1] - 1, 0) : box[3] + 1, max(box[0] - 1, 0) : box[2] + 1].sum() == mask.sum()


def test_masks_shrink_with_the_pack_and_survive_a_join(drawn, tmp_path):
    lp.pack(drawn[0].with_name("source"), tmp_path / "small", resize=24, progress=False)
    label = lp.Dataset(tmp_path / "small").label(0)
    assert label["masks"].shape == (11, 24, 32)
    assert label["area"][0] == 100.5 / 4
    assert abs(label["masks"].numpy().mean() - true_masks(drawn[1], label).mean()) < 0.01
    joined = lp.concat([lp.Dataset(tmp_path / "small"), lp.Dataset(drawn[0])])
    assert np.array_equal(joined.label(12)["masks"], true_masks(drawn[1], joined.label(12)))


def test_crowds_can_be_left_out(drawn):
    wanted = [id for id, note in drawn[1].anns.items() if not note["iscrowd"]]
    labels = [label for batch in lp.Loader(lp.Dataset(drawn[0], crowds=False), 4) for label in batch.labels]
    assert sorted(id for label in labels for id in label["annotation_ids"].tolist()) == wanted
    assert sum(len(label["masks"]) for label in labels) == len(wanted)


def test_the_rows_for_ultralytics_enclose_the_run_lengths(drawn):
    data = lp.Dataset(drawn[0], crowds=False)
    for row, mask in list(zip(data.label_rows(0), data.label(0)["masks"], strict=True))[2:4]:
        outline = (np.reshape(row[1:], (-1, 2)) * [WIDTH, HEIGHT]).round().ravel().tolist()
        assert (rle.decode(rle.frPyObjects([outline], HEIGHT, WIDTH))[..., 0] != mask.numpy()).mean() < 0.002


@pytest.mark.parametrize(
    ("segmentation", "cause"),
    [
        ({"size": [WIDTH, HEIGHT], "counts": [1, 2]}, "run lengths for 48 x 64 pixels"),
        ({"size": [HEIGHT, WIDTH], "counts": [1, 4000]}, "more pixels than its size"),
        ({"size": [HEIGHT, WIDTH], "counts": [1, -2]}, "not whole numbers"),
        ({"size": [HEIGHT, WIDTH], "counts": "1 2"}, "not in COCO's form"),
        ({"counts": [1, 2]}, "without a size"),
    ],
)
def test_bad_run_lengths_are_named(segmentation, cause, tmp_path):
    file = json.loads((write_source(tmp_path / "source", 2, 1) / FILE).read_text())
    file["annotations"][1]["segmentation"] = segmentation
    with pytest.raises(lp.DataError, match=f"annotation 1 .*{cause}"):
        lp.pack(save(tmp_path / "source", {FILE: file}), tmp_path / "pack", progress=False)


@pytest.fixture
def boxes(tmp_path):
    label = {"boxes": [[0, 0, 20, 10], [5, 5, 5, 30], [50, 40, 60, 46]], "labels": [0, 1, 2]}
    lp.write(tmp_path / "pack", {"train": [(JPEG, label)]}, progress=False)
    return tmp_path / "pack"


@pytest.mark.parametrize("in_python", [False, True])
def test_the_area_follows_and_no_object_is_without_one(in_python, boxes):
    assert lp.Dataset(boxes).label(0)["area"].tolist() == [200, 60]
    steps = [*[untouched] * in_python, v2.Resize(96), v2.CenterCrop((96, 64))]
    label = lp.Dataset(boxes, transform=steps)[0][1]
    assert (label["labels"].tolist(), label["boxes"].tolist()) == ([0], [[0, 0, 8, 20]])
    assert label["area"].tolist() == pytest.approx([160])


def test_masks_need_outlines(boxes):
    with pytest.raises(lp.UsageError, match="masks needs objects with outlines"):
        lp.Dataset(boxes, masks=True)
