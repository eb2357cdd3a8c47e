"""What a user's step makes of a label reaches the batch as it is, on the host and on a device."""

import dataclasses
from collections import UserDict
from typing import NamedTuple

import numpy as np
import pytest
import torch
from drawn import draw_yolo
from PIL import Image
from sources import coco, pictures, save
from torchvision import tv_tensors
from torchvision.transforms import v2

import lumi_pack as lp
from lumi_pack import transforms as T

MASK = np.repeat(np.array([[0] * 21 + [9] * 19], np.uint8), 40, 0)


@pytest.fixture(scope="module")
def masks(tmp_path_factory):
    pack = tmp_path_factory.mktemp("masks") / "pack"
    lp.write(pack, {"train": [(Image.new("RGB", (40, 40)), Image.fromarray(MASK))] * 2}, progress=False)
    return pack


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    root = tmp_path_factory.mktemp("objects")
    for kind in ("boxes", "polygons"):
        draw_yolo(root / kind, kind)
        lp.pack(root / kind, root / f"{kind}.zip", progress=False)
    return root


CHANGES = {
    "ignored pixels": lambda mask: torch.where(mask == 0, -100, mask),
    "soft": lambda mask: (mask > 0) * 0.9,
    "class 900": lambda mask: mask * 100,
    "one plane": lambda mask: mask[None].to(torch.uint8),
    "two planes": lambda mask: torch.stack([mask == 0, mask > 0]),
}


def changing(name):
    return lambda image, label: (image, CHANGES[name](torch.from_numpy(np.array(label)).long()))


@pytest.mark.parametrize("name", CHANGES)
def test_a_mask_keeps_the_values_type_and_shape_that_a_step_gave_it(masks, name):
    expected = CHANGES[name](torch.from_numpy(MASK).long())
    data = lp.Dataset(masks, transform=changing(name))
    [batch] = lp.Loader(data, 2, threads=1)
    torch.testing.assert_close([data[0][1], *batch.labels], [expected] * 3, rtol=0, atol=0)


def test_a_native_step_moves_such_a_mask_or_refuses_it(masks):
    flip = T.RandomHorizontalFlip(1)
    [batch] = lp.Loader(masks, 2, transform=[changing("one plane"), flip], threads=1)
    torch.testing.assert_close(batch.labels[0], torch.from_numpy(MASK).flip(-1)[None])
    with pytest.raises(lp.UsageError, match="from 0 to 255"):
        list(lp.Loader(masks, 2, transform=[changing("class 900"), flip], threads=1))


class Holder:
    def __init__(self, *steps):
        self.steps = v2.Compose(steps)

    def __call__(self, picture, label):
        return self.steps(picture, label)


def test_a_mask_stays_a_mask_inside_a_wrapper_round_v2(masks):
    holder = Holder(
        v2.Resize((25, 25)), v2.Pad(2, fill={tv_tensors.Mask: 255, "others": 0}), v2.RandomInvert(1)
    )
    [batch] = lp.Loader(masks, 2, transform=holder, threads=1)
    assert (batch.labels.dtype, batch.labels.shape) == (torch.int64, (2, 29, 29))
    assert batch.labels.unique().tolist() == [0, 9, 255]


def test_boxes_move_inside_a_wrapper_round_v2_and_polygons_are_not_left_behind(objects):
    steps = [v2.Resize((30, 50)), v2.RandomHorizontalFlip(1)]
    wrapped, plain = (lp.Dataset(objects / "boxes.zip", transform=each) for each in (Holder(*steps), steps))
    torch.testing.assert_close(wrapped[0][1]["boxes"].data, plain[0][1]["boxes"])
    with pytest.raises(lp.UsageError, match="leave its polygons"):
        lp.Dataset(objects / "polygons.zip", transform=Holder(*steps))[0]


def test_category_ids_are_found_by_label_also_with_an_offset(tmp_path):
    notes = coco(["a.jpg"])
    save(tmp_path / "coco", pictures("train2017", "a.jpg") | {"annotations/instances_train2017.json": notes})
    lp.pack(tmp_path / "coco", tmp_path / "pack", progress=False)
    for offset in (0, 1):
        data = lp.Dataset(tmp_path / "pack", label_offset=offset)
        found = [data.category_ids[label] for label in data[0][1]["labels"]]
        assert found == [each["category_id"] for each in notes["annotations"]]


class Pair(NamedTuple):
    fine: int
    coarse: int


@dataclasses.dataclass(frozen=True)
class Record:
    boxes: torch.Tensor


def test_labels_keep_their_types_on_a_device(packed, objects):
    def labels(pack, change):
        data = lp.Dataset(pack, transform=T.Resize((4, 4)), target_transform=change)
        return next(iter(lp.Loader(data, 4, device="meta"))).labels

    pair, mapping = (
        labels(packed, lambda label: Pair(label, 0)),
        labels(packed, lambda label: UserDict(fine=label)),
    )
    assert (type(pair), pair.coarse.is_meta, type(mapping), mapping["fine"].is_meta) == (
        Pair,
        True,
        UserDict,
        True,
    )

    def as_record(label):
        return Record(tv_tensors.BoundingBoxes(label["boxes"], format="XYXY", canvas_size=(4, 4))), "text"

    for label in labels(objects / "boxes.zip", as_record):
        assert (type(label), label[1], label[0].boxes.is_meta) == (tuple, "text", True)
        assert (type(label[0].boxes), label[0].boxes.canvas_size) == (tv_tensors.BoundingBoxes, (4, 4))


def test_the_objects_of_a_batch_cross_in_one_copy_for_each_dtype(objects, monkeypatch):
    copies, to = [], torch.Tensor.to

    def counting(tensor, *arguments, **options):
        copies.append(tensor.dtype)
        return to(tensor, *arguments, **options)

    def load(device):
        return next(
            iter(lp.Loader(objects / "polygons.zip", 8, transform=T.Resize((4, 4)), seed=0, device=device))
        )

    host = load(None)
    monkeypatch.setattr(torch.Tensor, "to", counting)
    load("meta")
    assert sorted(map(str, copies)) == ["torch.float32", "torch.int64", "torch.uint8"]
    monkeypatch.undo()
    torch.testing.assert_close(list(host.to("cpu")), list(host), rtol=0, atol=0)
