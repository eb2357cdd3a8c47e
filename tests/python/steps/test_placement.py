"""pad_to, and what a batch says of its pictures' sizes and geometry."""

import re

import numpy as np
import pytest
import torch
from PIL import Image
from places import ROOT
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sources import coco, encoded, save
from torchvision.transforms import v2

import lumi_pack as lp
from lumi_pack import transforms as T

SIZES = [(48, 64), (90, 70), (51, 133), (64, 64), (77, 101)]
NORMALIZE = T.Normalize([0.4, 0.5, 0.6], [0.2] * 3)


def noise(*shape):
    return np.random.default_rng(0).integers(1, 200, shape, np.uint8)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    file = coco([f"{number}.png" for number in range(len(SIZES))])
    files = {}
    for image, (height, width) in zip(file["images"][::-1], SIZES, strict=True):
        image.update(height=height, width=width)
        files[f"train/{image['file_name']}"] = encoded(noise(height, width, 3))
    file["annotations"] = [
        note | {"id": id} for id, note in enumerate(file["annotations"]) if not note["iscrowd"]
    ]
    for note in file["annotations"]:
        note["id"] += 1
    return save(tmp_path_factory.mktemp("sizes"), files | {"train/_annotations.coco.json": file})


@pytest.fixture(scope="module")
def pack(source, tmp_path_factory):
    dest = tmp_path_factory.mktemp("sizes") / "pack"
    lp.pack(source, dest, progress=False)
    return dest


def first(data, **options):
    return next(iter(lp.Loader(data, len(SIZES), seed=0, shuffle=False, threads=1, **options)))


def untouched(image, label):
    return image, label


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize(
    "steps",
    [
        [],
        [T.RandomShortestSize([30, 41], 60)],
        [T.RandomHorizontalFlip(), NORMALIZE],
        [T.ToTensor(), T.RandomErasing(1)],
        [T.PercentileScale()],
        [untouched, NORMALIZE],
    ],
)
def test_padding_is_zeros_around_the_pictures_of_a_ragged_batch(steps, channels_last, pack):
    pictures = first(pack, transform=steps, ragged=True).images
    batch = first(pack, transform=steps, pad_to=32, channels_last=channels_last)
    assert batch.sizes.tolist() == [list(picture.shape[1:]) for picture in pictures]
    assert list(batch.original_sizes.tolist()) == list(map(list, SIZES))
    height, width = (-(-batch.sizes.amax(0) // 32) * 32).tolist()
    padded = [torch.nn.functional.pad(p, (0, width - p.shape[2], 0, height - p.shape[1])) for p in pictures]
    assert torch.equal(batch.images, torch.stack(padded))
    assert batch.images.is_contiguous(memory_format=torch.channels_last) == channels_last


@pytest.mark.parametrize("steps", [[], [untouched]])
def test_a_mask_is_padded_with_255(steps, tmp_path):
    samples = [(noise(*size, 3), Image.fromarray(noise(*size))) for size in SIZES]
    lp.write(tmp_path / "pack", {"train": samples}, progress=False)
    batch = first(tmp_path / "pack", transform=steps, pad_to=1)
    assert (batch.labels.shape, batch.labels.dtype) == ((5, 90, 133), torch.int64)
    assert torch.equal(batch.labels == 255, batch.images[:, 0] == 0)
    assert np.array_equal(batch.labels[0, :48, :64], noise(48, 64))


@pytest.mark.parametrize(
    "step", [v2.RandomRotation((30, 30)), v2.Pad(2, fill=1), v2.RandomApply([v2.CenterCrop(20)], 1)]
)
def test_a_v2_step_in_python_pads_labels_as_a_native_one(step, tmp_path):
    labels = {
        "mask": np.full((16, 16), 3),
        "wide_mask": Image.new("I", (16, 16), 300),
        "depth": np.ones((16, 16), np.uint16),
    }
    lp.write(tmp_path, {"train": [{"image": noise(16, 16, 3)} | labels]}, progress=False)
    steps = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), step]
    found = lp.Dataset(tmp_path, transform=steps, label_field=list(labels))[0][1]
    assert [np.unique(each).tolist() for each in found.values()] == [[3, 255], [-1, 300], [0, 1]]


@pytest.mark.parametrize("fill", [1.0, -9999, float("nan")])
def test_no_fill_of_a_v2_step_in_python_reaches_a_depth_map(fill, tmp_path):
    sample = {"image": noise(4, 4, 3), "label": np.full((4, 4), 2, np.float32)}
    lp.write(tmp_path, {"train": [sample]}, progress=False)
    steps = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Pad(1, fill=fill)]
    assert np.array_equal(lp.Dataset(tmp_path, transform=steps)[0][1], np.pad(sample["label"], 1))


def test_the_padding_of_a_v2_step_in_python_belongs_to_no_object(tmp_path):
    objects = {"boxes": [[0, 0, 4, 4]], "labels": [0], "masks": np.ones((1, 4, 4), np.uint8)}
    lp.write(tmp_path, {"train": [(noise(4, 4, 3), objects)]}, progress=False)
    steps = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Pad(1, fill=1.0)]
    assert np.array_equal(
        lp.Dataset(tmp_path, transform=steps)[0][1]["masks"][0], np.pad(objects["masks"][0], 1)
    )


@pytest.mark.parametrize("resize", [None, 40])
def test_the_true_boxes_score_perfectly_through_letterbox_and_back(resize, source, tmp_path):
    lp.pack(source, tmp_path / "pack", resize=resize, progress=False)
    data = lp.Dataset(tmp_path / "pack")
    results = []
    for batch in lp.Loader(data, 2, transform=T.Letterbox(96)):
        assert batch.original_sizes.tolist() == [list(SIZES[id]) for id in batch.ids]
        mapped = batch.to_original([label["boxes"] for label in batch.labels])
        for label, boxes in zip(batch.labels, mapped, strict=True):
            for (x1, y1, x2, y2), kind in zip(boxes.tolist(), label["labels"], strict=True):
                found = {"category_id": data.category_ids[kind], "bbox": [x1, y1, x2 - x1, y2 - y1]}
                results.append(found | {"image_id": label["image_id"], "score": 1})
    truth = COCO(source / "train/_annotations.coco.json")
    truth.dataset["info"] = {}
    score = COCOeval(truth, truth.loadRes(results), "bbox")
    score.evaluate(), score.accumulate(), score.summarize()
    assert score.stats[0] == pytest.approx(1)


@pytest.mark.parametrize("resize", [None, 30])
def test_a_pack_of_a_shrunk_pack_still_knows_the_sources_pixels(resize, source, pack, tmp_path):
    lp.pack(source, tmp_path / "small", resize=40, progress=False)
    lp.pack(tmp_path / "small", tmp_path / "again", resize=resize, progress=False)
    batch = first(tmp_path / "again", ragged=True)
    assert batch.original_sizes.tolist() == list(map(list, SIZES))
    boxes = batch.to_original([label["boxes"] for label in batch.labels])
    torch.testing.assert_close(boxes, [label["boxes"] for label in lp.Dataset(pack).targets])


def test_shrunk_deep_pictures_keep_their_original_sizes(tmp_path):
    samples = [(noise(*size, 4).astype(np.uint16) * 300, 0) for size in SIZES]
    lp.write(tmp_path / "pack", {"train": samples}, resize=40, progress=False)
    assert first(tmp_path / "pack", ragged=True).original_sizes.tolist() == list(map(list, SIZES))


@pytest.mark.parametrize(
    "steps",
    [
        [T.RandomResizedCrop(70, interpolation="nearest"), T.RandomHorizontalFlip(), T.RandomRotate90()],
        [T.RandomZoomOut(side_range=(1, 1.3)), T.RandomVerticalFlip(), T.RandomSizeCrop(40, 60)],
        [T.RandomAffine(40, (0.1, 0.1), shear=10), T.RandomPerspective(p=1, interpolation="nearest")],
        [T.RandomHorizontalFlip(), T.Pad(3), v2.ToImage(), v2.JPEG(100)],
    ],
)
def test_the_geometry_says_where_each_pixel_came_from(steps, tmp_path):
    # A pixel's red and green are its place, and blue tells it from a fill.
    places = [np.dstack([*np.mgrid[:h, :w][::-1], np.full((h, w), 255)]).astype(np.uint8) for h, w in SIZES]
    lp.write(tmp_path / "pack", {"train": [(each, 0) for each in places]}, progress=False)
    batch = first(tmp_path / "pack", transform=steps, ragged=True)
    for picture, matrix in zip(batch.images, batch.geometry, strict=True):
        y, x = torch.nonzero(picture[2] > 250).T
        origin = matrix.inverse() @ torch.stack([x + 0.5, y + 0.5, torch.ones(len(x))]).double()
        error = (origin[:2] / origin[2] - 0.5 - picture[:2, y, x]).abs()
        assert error.median() < 0.51


def test_each_view_has_its_own_geometry(pack):
    batch = first(pack, transform=T.Views(T.Resize((24, 32)), T.Letterbox(32)))
    assert [sizes[0].tolist() for sizes in batch.sizes] == [[24, 32], [32, 32]]
    assert batch.geometry[1][0].tolist() == [[0.5, 0, 0], [0, 0.5, 4], [0, 0, 1]]
    boxes = batch.to_original([np.array([[1, 0, 16, 20]]), *[[]] * 4], view=1)
    assert [each.tolist() for each in boxes] == [[[2, 0, 32, 32]], [], [], [], []]


def test_a_batch_of_dicts_has_the_geometry_of_its_transform(pack):
    data = lp.Dataset(pack, transform=T.Resize(24), sample_transform=lambda sample: (sample["image"], 0))
    assert first(data, ragged=True).geometry[0].diagonal().tolist() == [0.5, 0.5, 1]
    data.transform, data.sample_transform = T.Letterbox(32), lambda sample: {"x": sample["image"]}
    assert first(data).geometry[0, 1].tolist() == [0, 0.5, 4]


@pytest.mark.parametrize(
    ("steps", "cause"), [([untouched], "untouched runs in Python"), (T.Mosaic(32), "Mosaic")]
)
def test_a_geometry_that_is_not_known_is_refused(steps, cause, pack):
    batch = first(pack, transform=steps, ragged=True)
    with pytest.raises(lp.UsageError, match=cause):
        batch.to_original([[]] * 5)


def test_bucket_crop_needs_buckets(pack):
    with pytest.raises(lp.UsageError, match="BucketCrop needs a Loader with buckets"):
        first(pack, transform=T.BucketCrop(), max_bad_samples=9)


BUCKETS = [(40, 28), (32, 32), (24, 48)]


@pytest.mark.parametrize("in_python", [[], [v2.ToImage(), v2.RandomChannelPermutation()]])
def test_bucket_crop_covers_its_bucket_as_pillow_does(in_python, pack):
    steps = [T.BucketCrop(interpolation="lanczos"), *in_python]
    batches = list(lp.Loader(pack, 1, transform=steps, buckets=BUCKETS, threads=1))
    assert {tuple(batch.images.shape[2:]) for batch in batches} == set(BUCKETS)
    for batch in batches:
        size, bucket = np.array(SIZES[batch.ids[0]]), np.array(batch.images.shape[2:])
        cover = v2.Resize((size * max(bucket / size)).round().astype(int).tolist(), Image.LANCZOS)
        expected = v2.CenterCrop(bucket.tolist())(cover(Image.fromarray(noise(*size, 3))))
        assert np.abs(batch.images[0].sum(0).numpy() - np.array(expected, int).sum(2)).max() <= 3


def test_the_manuals_line_gives_the_corner_of_a_random_crop(pack):
    [line] = re.findall(r"`(-\(g\[.*?)`", (ROOT / "docs/captions.md").read_text())
    steps = [T.RandomHorizontalFlip(), T.BucketCrop(random=True)]
    corners = set()
    for batch in lp.Loader(lp.Subset(lp.Dataset(pack), [2] * 20), 4, transform=steps, buckets=BUCKETS):
        g = batch.geometry
        scaled = lp.Dataset(pack, transform=T.Resize((24, 63)))[2][0]
        for picture, corner, matrix in zip(
            batch.images, eval(line, {"g": g, "batch": batch}), g, strict=True
        ):
            top, left = corner.round().int().tolist()
            whole = np.array(scaled)[:, :: 1 if matrix[0, 0] > 0 else -1]
            assert np.array_equal(picture.permute(1, 2, 0), whole[top:, left : left + 48])
            corners.add((top, left))
    assert len(corners) > 5


def test_a_damaged_picture_is_replaced_within_the_padding(source, tmp_path):
    lp.pack(source, tmp_path / "pack", progress=False)
    data = lp.Dataset(tmp_path / "pack")
    pictures, content = [np.array(image) for image, _ in data], data.read(2)
    [shard] = [path for path in (tmp_path / "pack").iterdir() if content in path.read_bytes()]
    shard.write_bytes(shard.read_bytes().replace(content, bytes(len(content))))
    batch = first(tmp_path / "pack", pad_to=1, max_bad_samples=1, output="numpy", channels_last=True)
    assert 2 not in batch.ids
    for id, image, (height, width) in zip(batch.ids, batch.images, batch.sizes, strict=True):
        assert np.array_equal(image[:height, :width], pictures[id])
        assert image.sum() == pictures[id].sum()
