"""Mosaic, RandomWarp and RandomHSV in a Loader. test_ultralytics_loader.py compares them with Ultralytics."""

import itertools

import cv2
import numpy as np
import pytest
from drawn import draw_picture, ids_of
from PIL import Image
from yolo_draws import SplitMix

import lumi_pack as lp
from lumi_pack import transforms as T

COUNT = 200
YOLO = [T.Mosaic(48, p=0.9, mixup=0.3), T.RandomWarp(48), T.RandomHSV(), T.RandomHorizontalFlip()]


def level_of(label):
    return 255 - label


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    """Picture n is black, and has one object of class n, whose red level tells that class."""
    root, random = tmp_path_factory.mktemp("mosaic"), np.random.default_rng(0)
    for part in ("images", "labels"):
        (root / "source" / part / "train").mkdir(parents=True)
    for number in range(COUNT):
        width, height = 8 * random.integers(6, 16, 2)
        pixels = np.zeros((height, width, 3), np.uint8)
        pixels[height // 8 : height * 6 // 8, width // 4 : width * 7 // 8] = level_of(number), 255, 0
        Image.fromarray(pixels).save(root / f"source/images/train/{number:03}.png", compress_level=0)
        corners = "0.25 0.125 0.875 0.125 0.875 0.75 0.25 0.75"
        (root / f"source/labels/train/{number:03}.txt").write_text(f"{number} {corners}")
    (root / "source/data.yaml").write_text(f"train: images/train\nnc: {COUNT}\n")
    lp.pack(root / "source", root / "pack", progress=False)
    return root / "pack"


def loader(data, steps, batch_size=8, **options):
    return lp.Loader(
        data, batch_size, transform=steps, output="numpy", channels_last=True, **{"seed": 0, **options}
    )


def samples(batches):
    return [pair for batch in batches for pair in zip(batch.images, batch.labels, strict=True)]


def comparable(batches):
    return [
        (image.tobytes(), label["boxes"].tolist(), label["labels"].tolist())
        for image, label in samples(batches)
    ]


@pytest.mark.parametrize(
    "steps",
    [
        [T.Mosaic(64)],
        [T.Mosaic(96, p=0.7), T.RandomWarp(96), T.RandomHorizontalFlip(), T.RandomVerticalFlip()],
        [T.Mosaic(96), T.RandomWarp(96, degrees=180, shear=10, perspective=0.002)],
        [T.Mosaic(96), T.RandomWarp(128, fill=0), T.RandomCrop(96)],
        [T.RandomWarp(96)],
        [T.RandomVerticalFlip(), T.RandomWarp(96, degrees=45)],
    ],
    ids=range(6),
)
def test_polygons_lie_on_their_own_pixels_and_no_object_lacks_one(pack, steps):
    square = np.ones((3, 3), np.uint8)
    seen = 0
    for image, label in samples(itertools.islice(loader(pack, steps), 6)):
        covered = np.zeros(image.shape[:2], np.uint8)
        for polygon, number in zip(label["polygons"], label["labels"], strict=True):
            mask = cv2.fillPoly(np.zeros_like(covered), [np.int32((polygon - 0.5) * 16)], 1, shift=4)
            inner = cv2.erode(mask, square, iterations=3, borderValue=0) > 0
            assert np.abs(image[inner] - np.array([level_of(number), 255, 0])).max(initial=0) <= 1
            covered |= mask
            seen += inner.any()
        stray = (image[..., 1] > 200) & (cv2.dilate(covered, square) == 0)
        # What is left is no more than the slivers of objects that were dropped.
        assert not cv2.erode(np.uint8(stray), square, iterations=3, borderValue=0).any()
    assert seen > 40


def test_a_box_ends_at_the_mosaic_s_edge_even_if_its_polygon_stays_whole(pack):
    def labels(cut):
        warp = T.RandomWarp(64, degrees=30, scale=(0.3, 0.6), cut_polygons=cut)
        steps = [T.Mosaic(64, cut_polygons=cut), warp]
        return [label for _, label in samples(loader(pack, steps))]

    for whole, cut in zip(labels(False), labels(True), strict=True):
        assert whole["boxes"] == pytest.approx(cut["boxes"])
        assert [len(polygon) for polygon in whole["polygons"]] == [4] * len(cut["labels"])


def test_a_mosaic_begins_with_its_own_picture_and_takes_three_of_the_last_128(pack):
    batches = list(loader(pack, [T.Mosaic(32)]))
    order = ids_of(batches)
    distances = []
    for place, (_, label) in enumerate(samples(batches)):
        own, *others = label["labels"].tolist()
        assert (own, len(others)) == (order[place], 3)
        distances += [place - order.index(other) for other in others if place >= 128]
    assert 0 <= min(distances) < 5
    assert 120 < max(distances) < 128


@pytest.mark.parametrize(
    "options", [{}, {"window_bytes": "256K", "drop_last": True}, {"rank": 1, "world_size": 3}]
)
def test_a_resume_at_any_batch_gives_the_same_mosaics(pack, options):
    whole = loader(pack, YOLO, 9, threads=1, **options)
    batches, states = zip(*((batch, whole.state_dict()) for batch in whole), strict=True)
    for done in [0, 1, len(batches) // 2, len(batches) - 2]:
        resumed = loader(pack, YOLO, 9, threads=3, **options)
        resumed.load_state_dict(states[done])
        assert comparable(resumed) == comparable(batches[done + 1 :])


def test_the_batch_size_changes_no_mosaic(pack):
    few = lp.Subset(lp.Dataset(pack), range(11))
    assert comparable(loader(few, YOLO, 4, drop_last=True)) == comparable(loader(few, YOLO, 1))[:8]


def test_partners_stay_within_the_subset_and_the_rank(pack):
    batches = list(loader(lp.Subset(lp.Dataset(pack), range(0, COUNT, 2)), YOLO, rank=0, world_size=2))
    assert {number for _, label in samples(batches) for number in label["labels"]} <= set(ids_of(batches))


def test_partners_cost_no_read(pack):
    def reading(steps):
        one = loader(pack, steps, window_bytes="1M")
        return ids_of(one), one.stats()["reads"], one.stats()["bytes_read"]

    assert reading(YOLO) == reading([T.Letterbox(48)])


def test_mixup_blends_two_pictures_about_evenly_and_keeps_the_objects_of_both(pack):
    shares = []
    for image, label in samples(loader(pack, [T.Mosaic(32, p=0, mixup=1)])):
        first, second = level_of(label["labels"]).tolist()
        if abs(first - second) > 60:
            shares.append((image[30, 33, 0] + 0.5 - second) / (first - second))
    # Beta(32, 32) has a standard deviation of 0.062.
    assert (np.mean(shares), np.std(shares)) == pytest.approx((0.5, 0.062), abs=0.02)


def test_a_damaged_picture_is_named_once_and_is_nobody_s_partner(pack, tmp_path):
    broken = tmp_path / "pack"
    broken.mkdir()
    stored = lp.Dataset(pack).read(17)
    for file in pack.iterdir():
        (broken / file.name).write_bytes(file.read_bytes().replace(stored, stored[:-9] + bytes(9)))
    with pytest.raises(lp.DataError, match=r"017\.png fails its checksum"):
        list(loader(broken, YOLO))
    forgiving = loader(broken, YOLO, max_bad_samples=1)
    assert all(17 not in label["labels"] for _, label in samples(forgiving))
    assert forgiving.stats()["bad_samples"] == 1


def test_a_python_step_gets_real_mosaics_whatever_their_size(pack):
    steps = [
        T.Mosaic(32),
        T.RandomRotation(30, expand=True),
        lambda image, label: (image, label),
        T.Resize((32, 32)),
    ]
    assert max(len(set(label["labels"])) for _, label in samples([next(iter(loader(pack, steps)))])) == 4


def test_a_reduced_decode_gives_nearly_the_same_mosaic(tmp_path):
    random = np.random.default_rng(0)
    for part in ("images", "labels"):
        (tmp_path / "source" / part / "train").mkdir(parents=True)
    for number in range(8):
        exif = Image.Exif()
        exif[0x112] = number + 1
        draw_picture(random, 403, 301).save(tmp_path / f"source/images/train/{number}.jpg", exif=exif)
        (tmp_path / f"source/labels/train/{number}.txt").write_text("0 0.5 0.5 0.5 0.5")
    (tmp_path / "source/data.yaml").write_text("train: images/train\nnc: 1\n")
    lp.pack(tmp_path / "source", tmp_path / "pack", progress=False)
    steps = [T.Mosaic(64), T.RandomWarp(64)]
    exact, reduced = (
        next(iter(loader(tmp_path / "pack", steps, dct_scaling=on))).images for on in (False, True)
    )
    assert 0 < np.abs(exact.astype(int) - reduced).mean() < 1.5


def test_mode_l_gives_the_grey_of_the_mosaic(pack):
    steps = [T.Mosaic(48), T.RandomWarp(48, degrees=20)]
    colour, grey = (next(iter(loader(lp.Dataset(pack, mode=mode), steps))).images for mode in ("RGB", "L"))
    assert np.abs(colour @ [0.299, 0.587, 0.114] - grey[..., 0]).max() < 2


def test_extreme_warps_give_finite_boxes_inside_the_picture(pack):
    wild = T.RandomWarp(48, degrees=180, translate=1, scale=1, shear=180, perspective=0.05)
    for steps in (
        [T.Mosaic(48), wild],
        [wild],
        [T.Mosaic(48), T.RandomWarp(48, scale=(0, 0.05))],
        [T.Mosaic(1)],
    ):
        for image, label in samples(loader(pack, steps)):
            assert ((label["boxes"] >= 0) & (label["boxes"] <= len(image))).all()


def test_hsv_is_within_a_level_of_opencv_s(tmp_path):
    random = np.random.default_rng(0)
    pixels = random.integers(0, 256, (96, 160, 3), np.uint8)
    pixels[:48] //= random.integers(1, 30, (48, 160, 1), np.uint8)
    (tmp_path / "source/a").mkdir(parents=True)
    Image.fromarray(pixels).save(tmp_path / "source/a/0.png")
    lp.pack(tmp_path / "source", tmp_path / "pack", progress=False)
    for seed in range(12):
        hue, *gains = (2 * np.array(SplitMix(seed, 0, 0, 0, 0).fractions(3)) - 1) * [1, 0.9, 0.6]
        hsv = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV).astype(float)
        changed = np.dstack([(hsv[..., 0] + 180 * hue) % 180, (hsv[..., 1:] * np.add(gains, 1)).clip(0, 255)])
        expected = cv2.cvtColor(changed.astype(np.uint8), cv2.COLOR_HSV2RGB)
        [batch] = loader(tmp_path / "pack", [T.RandomHSV(1, 0.9, 0.6)], seed=seed)
        assert np.abs(batch.images[0].astype(int) - expected).max() <= 1


def test_a_mosaic_that_could_not_be_right_is_refused(pack, packed):
    with pytest.raises(lp.UsageError, match="Mosaic: must be the first step"):
        loader(pack, [T.RandomHSV(), T.Mosaic(32)])
    with pytest.raises(lp.UsageError, match="cannot stand inside another"):
        loader(pack, [T.RandomApply([T.Mosaic(32)])])
    with pytest.raises(lp.UsageError, match="labels are objects"):
        loader(packed, [T.Mosaic(32)])
    with pytest.raises(lp.UsageError, match="only as the first step of a Loader"):
        lp.Dataset(pack, transform=T.Mosaic(32))[0]
    with pytest.raises(lp.UsageError, match="RandomWarp: scale must be from 0"):
        T.RandomWarp(32, scale=1.5)
