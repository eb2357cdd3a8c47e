"""Fields and other labels in a Dataset and a Loader."""

import pickle

import numpy as np
import pytest
import torch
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
        "row": "int64",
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


def test_any_stored_file_can_be_read(pack):
    data = lp.Dataset(pack)
    assert (data.read_file("t.csv"), data.read_file("images/2.jpg")) == (TABLE.encode(), JPEG)
    with pytest.raises(lp.UsageError, match="holds no file"):
        data.read_file("u.csv")
    data = type("Mine", (lp.Dataset,), {})(pack)
    data.fields = data.column = data.category_ids = data.label_field = "mine"
    assert data[1][1] == 1
