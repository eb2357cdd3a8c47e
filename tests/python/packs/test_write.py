"""Packs that are written from Python."""

import io
import os
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from drawn import run_python
from launch import EXAMPLES, run
from PIL import Image
from sources import JPEG
from torchvision.tv_tensors import BoundingBoxes

import lumi_pack as lp

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
BOX = {"boxes": [[1, 1, 4, 5]], "labels": [1]}


def written(folder, samples, **options):
    assert lp.write(folder / "pack", {"train": iter(samples)}, progress=False, **options).problems == []
    assert [path.name for path in folder.iterdir()] == ["pack"]
    return lp.Dataset(folder / "pack")


def test_every_kind_of_image_is_written_with_its_pixels(tmp_path):
    images = [
        PIXELS,
        Image.fromarray(PIXELS),
        torch.from_numpy(PIXELS).permute(2, 0, 1),
        JPEG,
        {"bytes": JPEG, "path": None},
    ]
    data = written(
        tmp_path, zip(images, [2, 0, 2, np.int64(1), torch.tensor(0)], strict=True), classes=["a", "b", "c"]
    )
    assert (data.classes, data.targets, data.read(3)) == (["a", "b", "c"], [2, 0, 2, 1, 0], JPEG)
    for i in range(5):
        assert np.array_equal(data[i][0], PIXELS if i < 3 else Image.open(io.BytesIO(JPEG)))


@pytest.mark.parametrize(
    "label",
    [
        1.0,
        0.25,
        np.float32([0.1, 1]),
        np.arange(6.0).reshape(2, 3),
        Image.fromarray(PIXELS[..., 0] % 5),
    ],
    ids=["whole float", "float", "vector", "array", "mask"],
)
def test_a_written_label_comes_back_as_it_was(label, tmp_path):
    data = written(tmp_path, [(PIXELS, label)])
    assert np.array_equal(data[0][1], label)
    assert isinstance(data[0][1], float) == isinstance(label, float)
    assert np.array_equal(next(iter(lp.Loader(data))).labels[0], label)


def test_written_dicts_give_objects_fields_and_splits_of_any_name(tmp_path):
    label = {"boxes": torch.tensor([[1, 2, 5, 6.0]]), "labels": torch.tensor([3])}
    fields = {"split": "test", "id": "007", "blob": b"\0\1", "more": {"a": [1]}, "long": "x" * 2000}
    sample = {"image": PIXELS, "label": label} | fields
    lp.write(tmp_path, {"train": [sample], "hard cases": [sample] * 2}, progress=False)
    data = lp.Dataset(tmp_path, "hard cases")
    assert {key: data.column(key) for key in fields} == {key: [value] * 2 for key, value in fields.items()}
    assert {key: value.tolist() for key, value in data[1][1].items()} == {
        key: value.tolist() for key, value in label.items()
    } | {"area": [16]}


def test_a_bad_sample_is_named_and_leaves_nothing_behind(tmp_path):
    with pytest.raises(lp.UsageError, match="sample 1 of train: an image"):
        written(tmp_path, [(PIXELS, 0), (PIXELS[None], 0)])
    assert list(tmp_path.iterdir()) == []
    written(tmp_path, [(PIXELS, 0)])
    with pytest.raises(lp.UsageError, match="already holds"):
        written(tmp_path, map(pytest.fail, ["the samples were used up"]))


def test_writing_holds_few_pictures_in_memory(tmp_path):
    script = """
        import re, sys, lumi_pack as lp
        peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
        before, picture = peak(), b"P5 512 512 255 " + bytes(512 * 512)
        lp.write(sys.argv[1], {"train": ((picture, i % 3) for i in range(400))}, threads=1, progress=False)
        print(peak() - before)
    """
    assert int(run_python(script, tmp_path / "pack").stdout) < 400 * 512 * 512 / 3


@pytest.mark.slow
def test_the_example_packs_a_database(tmp_path):
    assert "120 pictures" in run(sys.executable, EXAMPLES / "write_stream.py", tmp_path / "pack").stdout
    assert lp.Dataset(tmp_path / "pack").fields["brightness"] == "float64"


@pytest.mark.parametrize(
    ("labels", "options", "expected", "classes"),
    [
        ([7, 2, -1], {}, [7, 2, -1], list("01234567")),
        ([10**9, -5, 0], {}, [10**9, -5, 0], []),
        ([1, 0, 1], {"kinds": {"label": "number"}}, [1, 0, 1], []),
        ([0, 0.5, 2], {}, [0, 0.5, 2], []),
        (["30", "4", None], {}, [0, 1, -1], ["30", "4"]),
        (["sea lion", "sea", "a|b"], {}, [2, 1, 0], ["a|b", "sea", "sea lion"]),
        (["b", "a", "b"], {"classes": ["b", "c", "a"]}, [0, 2, 0], ["b", "c", "a"]),
        (["an ant", "a bee", ""], {"kinds": {"label": "text"}}, ["an ant", "a bee", ""], []),
        ([[1], [2, 3], []], {}, [[1], [2, 3], []], []),
    ],
)
def test_integers_keep_their_numbers_and_strings_are_names(labels, options, expected, classes, tmp_path):
    data = written(tmp_path, [(PIXELS, label) for label in labels], **options)
    assert (list(data.targets), data.classes) == (expected, classes)


@pytest.mark.parametrize("key", ["gt", "mask", "text", "caption", "class"])
def test_no_other_key_displaces_the_label(key, tmp_path):
    value = Image.new("L", (8, 6), 1) if key in ("gt", "mask") else "a b c"
    assert list(written(tmp_path, [{key: value, "image": PIXELS, "label": i} for i in (1, 0)]).targets) == [
        1,
        0,
    ]


def test_a_field_widens_to_hold_all_of_its_values(tmp_path):
    given = {
        "number": [True, 2, 0.5],
        "vector": [[1, 2], [0.5, 1], [3, 4]],
        "tokens": [[1], [2, 3], list(range(200))],
        "mixed": ["short", "x" * 2000, {"a": 1}],
        "late": [None, None, "here"],
    }
    data = written(
        tmp_path,
        [{"image": PIXELS, **{key: given[key][i] for key in given}} for i in range(3)],
        label_field="number",
    )
    kinds = ["float64", "float64[2]", "json", "json", "text"]
    assert data.fields == dict(zip(given, kinds, strict=True))
    found = {key: [np.asarray(value).tolist() for value in data.column(key)] for key in given}
    assert found == given | {"late": ["", "", "here"]}


def test_objects_keep_their_shapes_and_may_name_their_classes(tmp_path):
    label = {
        "boxes": [[1, 2, 5, 6], [0, 0, 2, 2]],
        "labels": ["dog", "cat"],
        "keypoints": [[[1, 2, 2]], [[0, 0, 0]]],
        "iscrowd": torch.tensor([0, 1]),
    }
    data = written(tmp_path, [(PIXELS, {"boxes": [], "labels": []}), (PIXELS, label)])
    assert (data.classes, len(data[0][1]["boxes"])) == (["cat", "dog"], 0)
    assert {key: value.tolist() for key, value in data[1][1].items()} == label | {
        "labels": [1, 0],
        "iscrowd": [0, 1],
        "area": [16, 4],
    }


@pytest.mark.parametrize(
    ("good", "bad", "options", "message"),
    [
        ((PIXELS, 0), (JPEG[: len(JPEG) // 2], 0), {"strict": True}, "image "),
        ((PIXELS, 0), (PIXELS, "cat"), {}, "name here, but numbers"),
        ((PIXELS, 0), (PIXELS, 2), {"classes": ["a", "b"]}, "the class 2, but classes lists 2"),
        ((PIXELS, "a"), (PIXELS, "c"), {"classes": ["a", "b"]}, 'unknown class "c"'),
        ((PIXELS, Image.new("L", (8, 6))), (PIXELS, Image.new("L", (6, 8))), {"strict": True}, "is 6 x 8"),
        ((PIXELS, 0), {"label": 0}, {}, "has no image"),
        (
            {"image": PIXELS, "x": 1},
            {"image": PIXELS, "x": b"1"},
            {"label_field": "x"},
            "x is bytes here, but int64",
        ),
        ({"image": PIXELS}, (PIXELS, 0), {}, "the first sample has none"),
        ((PIXELS, BOX), (PIXELS, BOX | {"boxes": [[100, 100, 500, 500]]}), {}, "far outside"),
        ((PIXELS, None), (PIXELS, BOX | {"masks": np.ones((1, 3, 3))}), {}, "is for 3 x 3"),
        ((PIXELS, None), (PIXELS, BOX | {"keypoints": [[1, 2]]}), {}, "rows of x, y"),
        ((PIXELS, None), (PIXELS, {"bbox": [[1, 1, 2, 2]], "category": [0]}), {}, "as corners"),
        ((PIXELS, None), {"image": PIXELS} | BOX, {}, "would not follow"),
        ((PIXELS, [1]), (PIXELS, np.uint64([2**63])), {}, "too large"),
        ((PIXELS, [1.0]), (PIXELS, [1, np.inf]), {}, "no infinity"),
        ((PIXELS, None), (PIXELS, {"boxes": [[5, 5, 2, 2]], "labels": [0]}), {}, "is not x1, y1, x2, y2"),
    ],
)
def test_a_bad_sample_raises_when_it_is_met(good, bad, options, message, tmp_path):
    def samples():
        yield from (good, bad)
        pytest.fail("the writer went on")

    with pytest.raises(lp.UsageError, match=f"sample 1 of train: .*{message}"):
        written(tmp_path, samples(), **options)


@pytest.mark.parametrize(
    "options",
    [
        {"encode": "jpg"},
        {"shard_size": 5},
        {"layout": "coco"},
        {"kinds": {"label": "caption"}},
        {"classes": [1, 2, 3]},
    ],
)
def test_a_bad_option_raises_before_a_sample_is_taken(options, tmp_path):
    with pytest.raises(lp.UsageError):
        written(tmp_path, map(pytest.fail, ["the samples were used up"]), **options)


def test_waiting_samples_have_no_name_and_are_gone_afterwards(tmp_path):
    def spooled():
        files = [file for file in Path("/proc/self/fd").iterdir() if file.exists()]
        return sum(file.stat().st_size for file in files if file.readlink().parent == tmp_path)

    def samples():
        for _ in range(200):
            yield b"P5 256 256 255 " + os.urandom(256 * 256), 0
        assert (list(tmp_path.iterdir()), spooled() > 100 << 16) == ([], True)

    written(tmp_path, samples())
    assert spooled() == 0


def test_training_samples_are_stored_mixed_whatever_order_they_came_in(tmp_path):
    data = written(tmp_path, [(JPEG, i // 200) for i in range(400)])
    first = next(iter(lp.Loader(data, 100, shuffle="stored", output="numpy")))
    assert 0.3 < first.labels.mean() < 0.7


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list) else np.asarray(value).tolist()


def repacked(folder):
    lp.unpack(folder / "pack", folder / "back", progress=False)
    assert lp.pack(folder / "back", folder / "again", progress=False).problems == []
    return lp.Dataset(folder / "again")


def turned_jpeg():
    file, exif = io.BytesIO(), Image.Exif()
    exif[274] = 6
    Image.new("RGB", (60, 40)).save(file, "JPEG", exif=exif)
    return file.getvalue()


@pytest.mark.parametrize(
    ("samples", "options"),
    [
        ([(turned_jpeg(), BOX | {"image_id": 7, "area": [2.5], "iscrowd": [0]})], {}),
        ([(turned_jpeg(), BOX)], {"resize": 20}),
        ([(PIXELS, BOX | {"masks": PIXELS[None, ..., 0] > 99, "keypoints": [[[1, 2]]]})], {}),
        ([(PIXELS, 1), (PIXELS, None), (PIXELS, 0)], {"classes": np.array(["zebra", "ant", "unseen"])}),
        ([{"latent": np.float16([[1, 2]]), "text": "007"}], {}),
        (
            [{"image": PIXELS, "label": 3, "mask": PIXELS[..., 0] // 128 * 255, "b": Image.new("L", (8, 6))}],
            {},
        ),
        ([{"image": PIXELS, "label": [np.inf, 0.1], "file_name": "1", "j": {"a": [True]}, "n": 2**62}], {}),
    ],
)
def test_an_unpacked_pack_gives_the_same_pack_again(samples, options, tmp_path):
    data, again = written(tmp_path, samples, **options), repacked(tmp_path)
    assert (again.fields, again.classes, len(again)) == (data.fields, data.classes, len(data))
    assert all(plain(list(again[i])) == plain(list(data[i])) for i in range(len(data)))
    assert all(plain(again.column(key)) == plain(data.column(key)) for key in data.fields)


def test_one_written_pack_is_appended_to_another(tmp_path):
    written(tmp_path, [(PIXELS, "b")])
    lp.write(tmp_path / "more", {"train": [(PIXELS, "a"), (PIXELS, "b")]}, progress=False)
    for _ in range(2):
        lp.append(tmp_path / "pack", tmp_path / "more", progress=False)
    data, again = lp.Dataset(tmp_path / "pack"), repacked(tmp_path)
    assert (data.classes, data.targets) == (["b", "a"], [0, 1, 0])
    assert {name: again.classes[label] for name, label in again.samples} == {
        name: data.classes[label] for name, label in data.samples
    }


def test_an_edited_row_counts_or_is_named(tmp_path):
    written(tmp_path, [(PIXELS, "a"), (PIXELS, "b")])
    lp.unpack(tmp_path / "pack", tmp_path / "back", progress=False)
    [table] = tmp_path.glob("back/train/*/samples.jsonl")
    rows = table.read_text()
    table.write_text(rows.replace('"b"', '"c"'))
    with pytest.raises(lp.DataError, match='line 2: unknown class "c"'):
        lp.pack(tmp_path / "back", tmp_path / "again", progress=False)
    table.write_text(rows.replace('"b"', '"a"'))
    lp.pack(tmp_path / "back", tmp_path / "again", progress=False)
    assert lp.Dataset(tmp_path / "again").targets == [0, 0]


@pytest.mark.parametrize(
    ("key", "values", "options", "expected", "classes"),
    [
        ("class", "ba", {}, [1, 0], ["a", "b"]),
        ("labels", [1, 0], {"classes": range(3)}, [1, 0], ["0", "1", "2"]),
        ("text", ["a b", "c"], {}, ["a b", "c"], []),
        ("species", "ba", {"label_field": "species"}, [1, 0], ["a", "b"]),
        ("species", "ba", {"kinds": {"species": "class"}}, [1, 0], ["a", "b"]),
        ("mask", [np.full((6, 8), 1)], {}, [[[1] * 8] * 6], ["0", "1"]),
    ],
)
def test_the_label_may_have_another_key(key, values, options, expected, classes, tmp_path):
    data = written(tmp_path, [{"image": PIXELS, key: value} for value in values], **options)
    assert (plain(list(data.targets)), data.classes) == (expected, classes)


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        ([{"image": PIXELS, "species": "a"}], {}, "label_field .there are species"),
        ([(PIXELS, "a cat")], {"kinds": {"lable": "text"}}, '"lable", which kinds names'),
        ([], {}, "train has no sample"),
    ],
)
def test_what_would_be_lost_in_silence_is_refused(samples, options, message, tmp_path):
    with pytest.raises(lp.UsageError, match=message):
        written(tmp_path, samples, **options)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (np.uint8([0, 255]), [0, 1]),
        (np.bool_([0, 1]), [0, 1]),
        (np.uint8([0] * 900 + [*range(100, 199)] + [255]), [0] * 928 + [1] * 72),
        (np.uint8([0, 1, 255]), [0, 1, 255]),
        (np.uint16([0, 300]), [0, 300]),
        (np.int32([-5, 100_000]), [-5, 100_000]),
    ],
)
def test_a_mask_keeps_its_numbers_unless_it_is_black_and_white(given, expected, tmp_path):
    data = written(tmp_path, [(Image.new("L", (len(given), 1)), Image.fromarray(given[None]))])
    assert next(iter(lp.Loader(data))).labels.flatten().tolist() == expected


def test_a_mask_may_be_a_jpeg_only_if_it_is_black_and_white(tmp_path):
    def sample(numbers):
        Image.fromarray(np.uint8(numbers)).save(file := io.BytesIO(), "jpeg")
        return {"image": Image.new("L", (64, 48)), "mask": file.getvalue()}

    disc = np.hypot(*np.mgrid[-20:28, -30:34]) < 14
    with pytest.raises(lp.UsageError, match="is a JPEG, which cannot keep class numbers"):
        written(tmp_path, [sample(disc * 3)])
    assert np.array_equal(next(iter(lp.Loader(written(tmp_path, [sample(disc * 255)])))).labels[0], disc)


def test_a_picture_of_32_bits_is_not_clipped(tmp_path):
    assert written(tmp_path, [(Image.new("I", (2, 2), 100_000), 0)])[0][0].unique().tolist() == [100_000]


@pytest.mark.parametrize(("form", "box"), [("XYWH", [1, 1, 4, 2]), ("CXCYWH", [3, 2, 4, 2])])
def test_the_usual_target_of_torchvision_is_kept_and_follows_a_flip(form, box, tmp_path):
    masks = torch.zeros(1, 6, 8, dtype=torch.uint8)
    masks[0, 1:3, 1:5:3] = 1
    target = {
        "boxes": BoundingBoxes([box], format=form, canvas_size=(6, 8)),
        "labels": torch.tensor([1]),
        "area": torch.tensor([3.5]),
        "image_id": torch.tensor([9]),
        "masks": masks,
        "keypoints": torch.tensor([[[2.0, 1]]]),
    }
    written(tmp_path, [{"image": PIXELS, "label": target, "parts": {"boxes": [[0, 0, 1, 1]], "label": [2]}}])
    flip = lp.transforms.RandomHorizontalFlip(1)
    found, parts = lp.Dataset(tmp_path / "pack", transform=flip, label_field=["label", "parts"])[0][
        1
    ].values()
    assert plain([found[key] for key in ("boxes", "area", "image_id", "keypoints")]) == [
        [[3, 1, 7, 3]],
        [3.5],
        9,
        [[[6, 1, 2]]],
    ]
    assert torch.equal(found["masks"], masks.flip(-1))
    assert plain([parts["boxes"], parts["labels"]]) == [[[7, 0, 8, 1]], [2]]
