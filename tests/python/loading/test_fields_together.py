"""Several fields in one sample: they keep one geometry, natively and in Python steps."""

import pickle
import random

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms import v2

import lumi_pack as lp
from lumi_pack import transforms as T

COUNT, HEIGHT, WIDTH = 6, 24, 32
Y, X = np.mgrid[:HEIGHT, :WIDTH]
SPOT = (slice(6, 14), slice(8, 20))


def sample(number):
    """Every pixel says where it lies, in each field in another way. None is 0, as padding is."""
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    mask[SPOT] = 1
    return {
        "image": np.dstack([X + 1, Y + 1, X * 0 + number]).astype(np.uint8),
        "after": Image.fromarray((X + 101).astype(np.uint8)),
        "label": {"boxes": [[8, 6, 20, 14]], "labels": [number % 2]},
        "spot_mask": Image.fromarray(mask),
        "depth": ((Y + 1) * 1000.5).astype(np.float32),
        "flow": np.dstack([X + 1, Y + 1]).astype(np.int16),
        "latent": np.full((2, 3), number, np.float16),
        "text": f"picture {number} on the left",
    }


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    root = tmp_path_factory.mktemp("together") / "pack"
    lp.write(root, {"train": map(sample, range(COUNT))}, progress=False)
    return root


LABELS = ["objects", "spot_mask", "after", "depth", "flow", "latent", "text"]
NATIVE = [T.RandomCrop(20), T.RandomHorizontalFlip(), T.RandomVerticalFlip()]


class PythonCrop(v2.RandomCrop):
    """A subclass is never translated."""

    __module__ = v2.RandomCrop.__module__


def untouched(image, label):
    return image, label


def wrapped(image, label):
    return v2.RandomVerticalFlip()(*v2.RandomHorizontalFlip()(image, label))


def as_array(picture):
    return (
        np.atleast_3d(picture).transpose(2, 0, 1) if isinstance(picture, Image.Image) else np.asarray(picture)
    )


def require_aligned(image, label):
    x, y, number = as_array(image).astype(int)
    assert np.array_equal(as_array(label["after"])[0], x + 100)
    assert np.array_equal(label["depth"], y * 1000.5)
    assert np.array_equal(label["flow"], np.dstack([x, y]))
    inside = (x > 8) & (x <= 20) & (y > 6) & (y <= 14)
    assert np.array_equal(label["spot_mask"], inside)
    rows, columns = inside.nonzero()
    assert label["objects"]["boxes"].tolist() == [[min(columns), min(rows), max(columns) + 1, max(rows) + 1]]
    assert (label["latent"].tolist(), label["text"]) == (
        [[number[0, 0]] * 3] * 2,
        f"picture {number[0, 0]} on the left",
    )


@pytest.mark.parametrize(
    "transform",
    [
        NATIVE,
        [untouched, *NATIVE],
        [NATIVE[0], untouched, PythonCrop(18), v2.RandomHorizontalFlip()],
        wrapped,
    ],
    ids=["native", "native after Python", "v2", "v2 in a function"],
)
def test_labels_of_every_kind_follow_one_geometry(transform, pack):
    data = lp.Dataset(pack, label_field=LABELS, transform=transform)
    for id in range(COUNT):
        require_aligned(*data[id])
    [(images, labels)] = lp.Loader(data, COUNT, threads=1, seed=1)
    assert (labels["spot_mask"].dtype, labels["flow"].dtype) == (torch.int64, torch.int16)
    assert len({tuple(image[:2, 0, 0].tolist()) for image in images}) > 1
    for slot, image in enumerate(images):
        require_aligned(image, {key: values[slot] for key, values in labels.items()})


def test_padding_is_255_in_a_mask_and_0_in_a_picture_or_array(pack):
    steps = [T.RandomRotation((20, 70)), T.Resize((40, 50), "nearest"), T.Pad(2)]
    [(images, labels)] = lp.Loader(lp.Dataset(pack, label_field=LABELS, transform=steps), COUNT)
    assert torch.equal(labels["flow"].movedim(-1, 1), images[:, :2].short())
    assert torch.equal(labels["spot_mask"] == 255, images[:, 0] == 0)
    assert torch.equal(labels["after"][:, 0] == 0, images[:, 0] == 0)


def test_two_pictures_and_a_mask_get_the_same_draws_in_each_view(pack):
    data = lp.Dataset(pack, image_field=["after", "image"], label_field="spot_mask")
    steps = [*NATIVE, T.RandomInvert()]
    [(views, masks)] = lp.Loader(data, COUNT, transform=T.Views(steps, steps), seed=0)
    assert not torch.equal(views[0]["image"], views[1]["image"])
    for images, mask in zip(views, masks, strict=True):
        assert (images["after"].shape, images["image"].shape) == ((COUNT, 1, 20, 20), (COUNT, 3, 20, 20))
        inverted = images["image"][:, :1] > 200
        after, image = (torch.where(inverted, 255 - each, each) for each in images.values())
        assert torch.equal(after[:, 0], image[:, 0] + 100)
        x, y = image[:, 0], image[:, 1]
        assert torch.equal(mask == 1, (x > 8) & (x <= 20) & (y > 6) & (y <= 14))
    data.transform = v2.RandomCrop(9)
    after, image = map(as_array, pickle.loads(pickle.dumps(data))[0][0].values())
    assert (after.shape, (after[0] - image[0]).tolist()) == ((1, 9, 9), [[100] * 9] * 9)


def test_pictures_of_two_sizes_load_and_move_in_proportion(tmp_path):
    pair = {"lr": Image.new("RGB", (8, 8)), "hr": Image.new("RGB", (16, 16))}
    lp.write(tmp_path / "pack", {"train": [pair]}, progress=False)
    data = lp.Dataset(tmp_path / "pack", image_field=["lr", "hr"])
    assert [each.shape[-1] for each in next(iter(lp.Loader(data))).images.values()] == [8, 16]
    [(images, _)] = lp.Loader(data, transform=T.RandomCrop(4))
    assert [each.shape[-1] for each in images.values()] == [4, 8]


def test_resizing_a_pack_keeps_its_fields_aligned(pack, tmp_path):
    lp.pack(pack, tmp_path / "small", resize=12, progress=False)
    image, label = lp.Dataset(tmp_path / "small", label_field=LABELS)[1]
    assert (image.size, label["after"].size, label["latent"].shape) == ((16, 12), (16, 12), (2, 3))
    assert np.array_equal(label["flow"], sample(1)["flow"][1::2, 1::2])
    assert np.array_equal(label["spot_mask"], np.asarray(sample(1)["spot_mask"])[1::2, 1::2])
    assert label["objects"]["boxes"].tolist() == [[4, 3, 10, 7]]


def test_joined_packs_keep_all_of_their_fields(pack):
    data = lp.Dataset(pack, label_field=LABELS, transform=NATIVE)
    require_aligned(*lp.concat([data, lp.Subset(data, [4])])[COUNT])


def test_a_class_comes_with_a_mask(tmp_path):
    samples = [{"image": sample(0)["image"], "label": name, "mask": sample(0)["spot_mask"]} for name in "ba"]
    lp.write(tmp_path / "pack", {"val": samples}, progress=False)
    data = lp.Dataset(tmp_path / "pack", label_field=["label", "mask"], label_offset=1)
    [(_, labels)] = lp.Loader(data, 2)
    assert (labels["label"].tolist(), labels["mask"].sum().item()) == ([2, 1], 2 * 8 * 12)


@pytest.mark.parametrize("label", ["depth", "after", "spot_mask"])
def test_a_step_that_may_leave_a_label_behind_is_refused(label, pack):
    with pytest.raises(lp.UsageError, match="may move the picture and not its"):
        list(lp.Loader(lp.Dataset(pack, label_field=label), transform=lambda image: image, threads=1))


def test_a_step_of_two_arguments_gets_every_kind_of_label(pack):
    def step(image, label):
        return image, label.replace("left", "right") if isinstance(label, str) else label + 1

    for options, expected in [
        ({"label_field": "text"}, "picture 2 on the right"),
        ({"label_field": "latent"}, [[3] * 3] * 2),
        ({"targets": range(COUNT)}, 3),
    ]:
        data = lp.Dataset(pack, transform=[T.RandomApply([step], 1), T.CenterCrop(4)], **options)
        [(_, labels)] = lp.Loader(data, COUNT, shuffle=False, threads=1)
        assert np.asarray(data[2][1]).tolist() == np.asarray(labels[2]).tolist() == expected


def test_an_array_is_batched_in_place_of_the_picture_without_a_worker(pack, tmp_path, monkeypatch):
    monkeypatch.setattr("os.fork", None)
    samples = ({key: sample(number)[key] for key in ("text", "latent")} for number in range(COUNT))
    lp.write(tmp_path / "pack", {"train": samples}, label_field="text", progress=False)
    for data in lp.Dataset(pack, image_field="latent", label_field="text"), lp.Dataset(tmp_path / "pack"):
        [batch] = lp.Loader(data, COUNT)
        assert torch.equal(batch.images, batch.ids.half()[:, None, None].expand(-1, 2, 3))
        assert batch.labels == [f"picture {id} on the left" for id in batch.ids]
        assert (data[4][0].tolist(), data.column("latent").shape) == ([[4] * 3] * 2, (COUNT, 2, 3))
        with pytest.raises(lp.UsageError, match="sample_transform"):
            lp.Loader(data, transform=T.CenterCrop(2))


def test_arrays_of_several_shapes_need_a_ragged_loader(tmp_path):
    lp.write(tmp_path / "pack", {"val": [{"tokens": np.arange(count)} for count in (2, 3)]}, progress=False)
    assert list(map(len, next(iter(lp.Loader(tmp_path / "pack", 2, ragged=True))).images)) == [2, 3]
    with pytest.raises(lp.UsageError, match="ragged=True"):
        list(lp.Loader(tmp_path / "pack", 2))


def own_item(sample):
    both = torch.cat([sample["image"], sample["after"]])
    return {"both": both, "words": sample["text"].upper(), "id": sample["id"], "draw": random.random()}


def test_a_sample_transform_is_the_users_own_getitem_and_resumes(pack):
    data = lp.Dataset(
        pack,
        transform=[T.CenterCrop(8), T.ToTensor()],
        image_field=["image", "after"],
        label_field="text",
        sample_transform=own_item,
    )
    loader = lp.Loader(data, 2, threads=2)
    batches = iter(loader)
    first, state, rest = next(batches), loader.state_dict(), list(batches)
    expected = torch.utils.data.default_collate([data[id] for id in first.ids.tolist()])
    assert torch.equal(first["both"], expected["both"])
    assert (first["words"], first["id"].tolist()) == (expected["words"], first.ids.tolist())
    assert first["draw"][0] != first["draw"][1]

    resumed = lp.Loader(data, 2, threads=1)
    resumed.load_state_dict(state)
    assert [batch["draw"].tolist() for batch in resumed] == [batch["draw"].tolist() for batch in rest]


@pytest.mark.parametrize("image_field", ["image", "latent"])
def test_a_sample_transform_that_returns_pairs_gives_batches(image_field, pack):
    def pair(sample):
        return torch.zeros(sample["id"] + 1), (sample["name"], sample["label"]["labels"])

    data = lp.Dataset(pack, image_field=image_field, sample_transform=pair)
    [batch] = lp.Loader(data, COUNT, ragged=True, threads=1)
    assert [len(each) - 1 for each in batch.images] == batch.ids.tolist()
    assert [(name, int(number)) for name, number in batch.labels] == list(
        zip(batch.names, (batch.ids % 2).tolist(), strict=True)
    )


@pytest.mark.parametrize("form", [np.uint8, lambda plane: Image.fromarray(np.uint8(plane))])
def test_targets_of_the_pictures_size_are_never_left_behind(form, pack):
    def flip(image, label):
        return image.transpose(Image.Transpose.FLIP_LEFT_RIGHT), np.asarray(label)[:, ::-1].copy()

    data = lp.Dataset(pack, targets=[form(X)] * COUNT, transform=[T.RandomHorizontalFlip()])
    for read in (lambda: data[0], lambda: next(iter(lp.Loader(data)))):
        with pytest.raises(lp.UsageError, match="not its target"):
            read()
    data.transform = [flip, T.ColorJitter(0.1), T.ToTensor()]
    assert np.array_equal(data[0][1], X[:, ::-1])


def test_a_step_whose_label_is_optional_gets_a_class(tmp_path):
    lp.write(tmp_path / "pack", {"val": [(sample(0)["image"], label) for label in (0, 1)]}, progress=False)
    steps = [lambda image, label=None: (image, 1 - label), lambda image, target=None: image]
    data = lp.Dataset(tmp_path / "pack", transform=steps)
    assert next(iter(lp.Loader(data, 2, shuffle=False, threads=1))).labels.tolist() == [1, 0]
    assert data[0][1] == 1


def test_a_sample_transform_may_hand_on_a_mask_and_mix_numbers(pack):
    def item(sample):
        return {"mask": sample["label"].crop((0, 0, 9, 7)), "weight": 0.5 if sample["id"] else 1}

    data = lp.Dataset(pack, label_field="spot_mask", sample_transform=item)
    batch = next(iter(lp.Loader(data, 2, shuffle=False, threads=1)))
    assert (batch["mask"].dtype, batch["mask"].shape, batch["mask"].sum()) == (torch.int64, (2, 7, 9), 2)
    assert batch["weight"].tolist() == [1, 0.5]


def test_the_first_picture_answers_to_image(tmp_path):
    pair = {"lr": Image.new("L", (2, 2)), "hr": Image.new("L", (4, 4))}
    lp.write(tmp_path / "pack", {"train": [pair]}, progress=False)
    assert lp.Dataset(tmp_path / "pack", image_field="image")[0][0].size == (2, 2)
    assert lp.Dataset(tmp_path / "pack", sample_transform=lambda sample: sample["image"].size)[0] == (2, 2)
