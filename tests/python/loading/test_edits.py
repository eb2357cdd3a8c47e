"""An edit to a Dataset or a Loader acts, or raises."""

import pickle

import pytest
import torch
import torchvision.transforms as v1
from drawn import contents

import lumi_pack as lp
from lumi_pack import transforms as T


def make(data, **options):
    return lp.Loader(data, 8, **{"transform": T.Resize((8, 8)), "output": "numpy", "seed": 0, **options})


def side(loader):
    return next(iter(loader)).images.shape[-1]


@pytest.mark.parametrize("rest", [[], [lambda image: image]], ids=["native", "python"])
def test_set_transform_acts_from_the_next_pass_and_keeps_the_position(packed, rest):
    loader = make(packed, transform=[T.RandomResizedCrop(8), *rest], persistent_workers=True)
    for batch in loader:
        loader.set_transform([T.RandomResizedCrop(12), *rest])
        assert batch.images.shape[-1] == 8
    expected = make(packed, transform=T.RandomResizedCrop(12))
    expected.set_epoch(1)
    assert contents(loader) == contents(expected)
    with pytest.raises(lp.UsageError):
        loader.set_transform("resize")
    assert side(loader) == 12


def test_the_loaders_transform_overrides_the_datasets_and_survives_pickling(packed):
    loader = lp.Loader(lp.Dataset(packed, transform=T.RandomResizedCrop(8)), 8)
    loader.transform = T.RandomResizedCrop(12)
    assert (
        side(loader) == side(pickle.loads(pickle.dumps(loader))) == side(loader.replace(batch_size=2)) == 12
    )
    assert loader.dataset[0][0].size == (8, 8)


def test_the_datasets_transforms_act_from_the_next_pass(packed):
    loader = lp.Loader(lp.Dataset(packed, transform=T.CenterCrop(8)), 8, shuffle=False)
    loader.dataset.transform = T.CenterCrop(16)
    loader.dataset.target_transform = lambda label: label + 7
    images, labels = next(iter(loader))
    assert (images.shape[-1], labels[0]) == (16, 7)


@pytest.mark.parametrize("steps", [T, v1], ids=["ours", "torchvision"])
def test_a_step_that_is_edited_in_place_acts_in_the_loader_and_the_dataset(packed, steps):
    data = lp.Dataset(packed, transform=steps.Compose([steps.RandomResizedCrop(8)]))
    loader = lp.Loader(data, 8)
    assert (side(loader), data[0][0].width) == (8, 8)
    data.transform.transforms[0].size = (12, 12)
    assert (side(loader), data[0][0].width) == (12, 12)
    data.transform.transforms[0] = steps.RandomResizedCrop(16)
    assert (side(loader), data[0][0].width) == (16, 16)


def test_an_edit_that_spoils_a_step_raises(packed):
    loader = make(packed, transform=(step := T.RandomResizedCrop(8)))
    step.size = -1
    with pytest.raises(lp.UsageError, match="size"):
        side(loader)


@pytest.mark.parametrize("name", ["targets", "mode", "label_offset", "classes", "samples", "transforms"])
def test_what_a_dataset_would_ignore_cannot_be_assigned(packed, name):
    for data in (lp.Dataset(packed), lp.concat([lp.Dataset(packed)])):
        with pytest.raises(AttributeError, match=f"{name}.* Dataset|Dataset.*{name}"):
            setattr(data, name, 1)


@pytest.mark.parametrize("name", ["drop_last", "batch_size", "shuffle", "dataset", "epoch", "num_workers"])
def test_what_a_loader_would_ignore_cannot_be_assigned(packed, name):
    with pytest.raises(AttributeError, match=name):
        setattr(make(packed), name, 1)


def test_a_subclass_may_have_attributes_of_its_own(packed):
    class Mine(lp.Dataset):
        pass

    data = Mine(packed)
    data.fold = 3
    assert data.fold == 3
    for name in ("mode", "targets"):
        with pytest.raises(AttributeError, match=name):
            setattr(data, name, "L")


def test_targets_are_a_list_that_cannot_be_edited(packed):
    data = lp.Dataset(packed)
    assert torch.tensor(data.targets).tolist() == data.targets[:] == pickle.loads(pickle.dumps(data.targets))
    with pytest.raises(TypeError, match="targets=labels"):
        data.targets[0] = 2


@pytest.mark.parametrize("kind", [lp.Subset, torch.utils.data.Subset])
def test_a_subset_that_is_edited_under_a_loader_stops_it(packed, kind):
    subset = kind(lp.Dataset(packed), [3, 4, 5])
    loader = make(subset)
    subset.indices[0] = 9
    with pytest.raises(lp.UsageError, match="make a new Loader"):
        side(loader)
    with pytest.raises(AttributeError, match="transform"):
        lp.Subset(subset, [0]).transform = T.CenterCrop(4)


def test_a_part_of_a_sum_that_is_edited_under_a_loader_stops_it(packed):
    part = lp.Dataset(packed)
    loader = make(part + part)
    joined = lp.concat([part, part])
    part.target_transform = str
    for use in (lambda: side(loader), lambda: side(make(joined)), lambda: joined[0]):
        with pytest.raises(lp.UsageError, match="join them again"):
            use()


def test_a_new_transform_of_the_dataset_that_the_loaders_own_would_hide_stops_it(packed):
    loader = make(packed)
    loader.dataset.transform = T.CenterCrop(4)
    with pytest.raises(lp.UsageError, match=r"assign loader\.transform"):
        side(loader)
