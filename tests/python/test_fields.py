"""Fields and other labels in a Dataset and a Loader, and packs that are written from Python."""

import io
import pickle
import sys

import numpy as np
import pytest
import torch
from drawn import run_python
from launch import EXAMPLES, run
from PIL import Image
from sources import JPEG, opened, pictures

import lumi_pack as lp

TABLE = "image,label,age,note,spot\n" + "".join(
    f'{i},{"xy"[i % 2]},{i / 2},n{i},"[{i}, 2]"\n' for i in range(7)
)


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fields")
    return opened(folder, pictures("images", " ".join(f"{i}.jpg" for i in range(7))) | {"t.csv": TABLE}).root


@pytest.mark.parametrize("transform", [None, [lambda image: image]], ids=["native", "python"])
def test_a_batch_has_the_fields_and_names_of_its_samples(transform, pack):
    data = lp.Dataset(pack, label_field=["age", "note", "spot"], transform=transform)
    assert data.fields == {
        "image": "text",
        "label": "text",
        "age": "float64",
        "note": "text",
        "spot": "int64[2]",
    }
    assert (data[3][1]["age"], data[3][1]["note"], data[3][1]["spot"].tolist()) == (1.5, "n3", [3, 2])
    for batch in lp.Loader(data, 4, threads=1):
        ids = batch.ids.tolist()
        assert batch.names == batch.to("cpu").names == [f"images/{id}.jpg" for id in ids]
        assert torch.equal(batch.labels["age"], batch.ids.double() / 2)
        assert (batch.labels["note"], batch.labels["spot"].tolist()) == (
            [f"n{id}" for id in ids],
            [[id, 2] for id in ids],
        )


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"label_field": "age"}, [0, 0.5]),
        ({"label_field": "note", "target_transform": len}, [2, 2]),
        ({"targets": np.arange(7, dtype=np.int8) * 3}, [0, 3]),
        ({"targets": torch.eye(7, 2)}, [[1, 0], [0, 1]]),
        ({"targets": list("abcdefg")}, ["a", "b"]),
    ],
)
def test_a_dataset_its_pickle_and_a_loader_agree_on_other_labels(options, expected, pack):
    data = pickle.loads(pickle.dumps(lp.Dataset(pack, **options)))
    assert [np.asarray(data[i][1]).tolist() for i in (0, 1)] == expected
    for output in ("torch", "numpy"):
        [(_, labels)] = lp.Loader(lp.Subset(data, [0, 1]), 2, shuffle=False, output=output)
        assert (labels if isinstance(labels, list) else labels.tolist()) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label_field": "aeg"}, 'did you mean "age"'),
        ({"targets": [1]}, "1 labels, but there are 7"),
        ({"targets": [0] * 7, "label_field": "age"}, "not both"),
        ({"layout": "folders"}, "was packed with"),
    ],
)
def test_labels_that_do_not_fit_are_refused(options, message, pack):
    with pytest.raises(lp.UsageError, match=message):
        lp.Dataset(pack, **options)


def test_any_stored_file_can_be_read_and_a_subclass_may_take_the_new_names(pack):
    data = lp.Dataset(pack)
    assert (data.read_file("t.csv"), data.read_file("images/2.jpg")) == (TABLE.encode(), JPEG)
    with pytest.raises(lp.UsageError, match="holds no file"):
        data.read_file("u.csv")
    data.fields = data.column = data.category_ids = data.label_field = "mine"
    assert data[1][1] == 1


PIXELS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)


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
        "a photo of an ant",
        np.arange(6.0).reshape(2, 3),
        Image.fromarray(PIXELS[..., 0] % 5),
    ],
    ids=["whole float", "float", "vector", "caption", "array", "mask"],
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
    }


def test_a_bad_sample_is_named_and_leaves_nothing_behind(tmp_path):
    with pytest.raises(lp.UsageError, match="sample 1 of train: an image needs uint8"):
        written(tmp_path, [(PIXELS, 0), (PIXELS / 255, 0)])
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


def test_the_example_packs_a_database(tmp_path):
    assert "120 pictures" in run(sys.executable, EXAMPLES / "write_stream.py", tmp_path / "pack").stdout
    assert lp.Dataset(tmp_path / "pack").fields["brightness"] == "float64"
