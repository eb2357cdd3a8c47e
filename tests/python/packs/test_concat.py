import pickle
import shutil
from itertools import islice

import numpy as np
import pytest
import torch
from drawn import contents, draw_class_folders, draw_yolo, ids_of
from PIL import Image
from torchvision import transforms as v1

import lumi_pack as lp
from lumi_pack import transforms as T

CROP = [T.CenterCrop(8)]


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    """40 pictures of a known class and a new one: as a folder, a zip to open in place, and two packs."""
    root = tmp_path_factory.mktemp("other")
    draw_class_folders(root / "source", 40, seed=5, classes=("cow", "dog"))
    shutil.make_archive(root / "own", "zip", root / "source")
    lp.pack(root / "source", root / "hdf5", format="hdf5", progress=False)
    lp.pack(root / "source", root / "one.sqfs", progress=False)
    return root


def by_id(loader):
    return {
        id: (image.numpy().tobytes(), label)
        for batch in loader
        for id, image, label in zip(batch.ids.tolist(), batch.images, batch.labels.tolist(), strict=True)
    }


def test_any_mix_of_formats_and_subsets_gives_the_files_and_their_classes(folder, packed, other):
    ids = [39, 3, 3, 20]
    parts = [lp.Dataset(other / "hdf5"), lp.Dataset(packed), lp.Subset(lp.Dataset(other / "own.zip"), ids)]
    data = lp.concat([lp.concat(parts), lp.Dataset(other / "one.sqfs")])
    assert isinstance(data, lp.Dataset)
    assert data.classes == ["cow", "dog", "Bee", "ant"]
    roots = [other / "source"] * 40 + [folder] * 61 + [other / "source"] * 44
    loaded = by_id(lp.Loader(data, 16, transform=CROP))
    assert len(loaded) == len(data) == len(roots)
    for id, root in enumerate(roots):
        file = root / data.name(id)
        expected = v1.CenterCrop(8)(Image.open(file).convert("RGB"))
        assert data.read(id) == data.read_file(data.name(id)) == file.read_bytes()
        assert loaded[id] == (v1.PILToTensor()(expected).numpy().tobytes(), data.targets[id])
        assert data.classes[data.targets[id]] == file.parent.name
    assert [data.name(101 + i) for i in range(4)] == [parts[2].dataset.name(id) for id in ids]


def test_every_batch_mixes_the_parts_and_resumes(packed, other):
    data = lp.concat([lp.Dataset(packed), lp.Dataset(other / "hdf5")])
    loader = lp.Loader(data, 20, transform=[T.RandomCrop(8), lambda image: image], drop_last=True, threads=1)
    assert all(batch.ids.min() < 61 <= batch.ids.max() for batch in loader)
    batches = iter(loader)
    list(islice(batches, 2))
    resumed = lp.Loader(pickle.loads(pickle.dumps(data)), 20, transform=[T.RandomCrop(8)], drop_last=True)
    resumed.load_state_dict(loader.state_dict())
    assert contents(resumed) == contents(batches)
    with pytest.raises(lp.UsageError, match="another dataset"):
        lp.Loader(lp.concat([lp.Dataset(other / "hdf5"), lp.Dataset(packed)])).load_state_dict(
            loader.state_dict()
        )


def test_weights_set_the_share_of_each_part(packed, other):
    data = lp.concat([lp.Dataset(packed), lp.Dataset(other / "hdf5")])
    loader = lp.Loader(
        data, 500, transform=CROP, weights=[1 / 61] * 61 + [3 / 40] * 40, samples_per_epoch=2000
    )
    assert np.mean(np.array(ids_of(loader)) >= 61) == pytest.approx(0.75, abs=0.04)


@pytest.mark.parametrize(
    "second",
    [{"label_offset": 3}, {"target_transform": lambda label: 10 - label}, {"targets": range(40)}],
)
def test_a_sum_has_the_labels_that_torch_gives(packed, other, second):
    a, b = (
        lp.Dataset(packed, transform=T.CenterCrop(8)),
        lp.Dataset(other / "hdf5", None, T.CenterCrop(8), **second),
    )
    both = torch.utils.data.Subset(a + b + lp.Subset(b, [1, 30]), range(50, 103))
    loaded = by_id(lp.Loader(both, 16))
    assert [loaded[id][1] for id in both.indices] == [label for _, label in both]


@pytest.mark.parametrize("change", [None, float])
def test_a_sum_in_which_a_number_means_two_classes_is_refused(packed, other, change):
    a, b = (lp.Dataset(pack, target_transform=change) for pack in (packed, other / "hdf5"))
    for join in (lambda: a + b, lambda: lp.Loader(torch.utils.data.ConcatDataset([lp.Subset(a, [0]), b]))):
        with pytest.raises(lp.UsageError, match=r'label 0 means both "Bee" and "cow".*lumi_pack.concat'):
            join()


def test_objects_get_the_class_numbers_of_their_names(tmp_path):
    parts = []
    for name, classes in [("a", "[even, odd]"), ("b", "[new, even]")]:
        draw_yolo(tmp_path / name, "boxes")
        (tmp_path / name / "data.yaml").write_text(f"train: images/train\nnames: {classes}\n")
        lp.pack(tmp_path / name, tmp_path / f"{name}.zip", progress=False)
        parts.append(lp.Dataset(tmp_path / f"{name}.zip"))
    data = lp.concat(parts)
    (batch,) = lp.Loader(data, 16, shuffle=False, ragged=True)
    named = [[data.classes[number] for number in label["labels"]] for label in batch.labels]
    assert named == [["even"], ["odd"]] * 3 + [["even"], []] + [["new"], ["even"]] * 3 + [["new"], []]
    assert torch.equal(batch.labels[9]["boxes"], parts[1].label(1)["boxes"])


def test_what_does_not_fit_is_refused_with_the_reason(packed, tmp_path):
    for kind in ("boxes", "keypoints"):
        draw_yolo(tmp_path / kind, kind)
        lp.pack(tmp_path / kind, tmp_path / f"{kind}.zip", progress=False)
    plain, boxes = lp.Dataset(packed), lp.Dataset(tmp_path / "boxes.zip")
    for parts, reason in [
        ([plain, plain, boxes], "dataset 3 .* one are classes, and of the other boxes"),
        ([boxes, lp.Dataset(tmp_path / "keypoints.zip")], "boxes with 2 keypoints"),
        ([plain, lp.Dataset(packed, label_offset=1)], "label_offset"),
        ([plain, lp.Dataset(packed, transform=CROP)], "different transforms"),
        ([plain, lp.Dataset(packed, target_transform=abs)], "target_transform"),
        ([plain, [1, 2]], "not list"),
        ([lp.Subset(plain + plain, [0])], "take Subsets of a and of b"),
        (plain, "a list of"),
        ([], "at least one"),
    ]:
        with pytest.raises(lp.UsageError, match=reason):
            lp.concat(parts)


def test_damage_in_a_pack_is_found_beside_an_archive_without_checksums(other, tmp_path):
    shutil.copytree(other / "hdf5", tmp_path / "pack")
    shard = next((tmp_path / "pack").glob("*.h5"))
    content = bytearray(shard.read_bytes())
    content[content.find(lp.Dataset(other / "hdf5").read(0)) + 700] ^= 1
    shard.write_bytes(content)
    with pytest.raises(lp.DataError, match=f"{shard.name}: cow/0.jpg fails its checksum"):
        list(
            lp.Loader(lp.concat([lp.Dataset(other / "own.zip"), lp.Dataset(shard.parent)]), 8, transform=CROP)
        )
