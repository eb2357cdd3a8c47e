"""Subsets and weights on a split that is planned in pages."""

import struct

import numpy as np
import pytest

import lumi_pack as lp

PART = 9000  # More than one page of ids.
COPIES = 60


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """One sample in a hundred has class 1."""
    source = tmp_path_factory.mktemp("source")
    labels = (np.arange(PART) % 100 == 0).astype(np.uint8)
    (source / "train-images-idx3-ubyte").write_bytes(struct.pack(">4I", 0x803, PART, 2, 2) + bytes(4 * PART))
    (source / "train-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 0x801, PART) + labels.tobytes())
    pack = tmp_path_factory.mktemp("packs") / "pack"
    lp.pack(source, pack, progress=False)
    return lp.concat([lp.Dataset(pack)] * COPIES)


def epoch_ids(data, **options):
    return np.concatenate([batch.ids for batch in lp.Loader(data, 500, output="numpy", seed=0, **options)])


@pytest.mark.parametrize("shuffle", [True, False])
def test_an_epoch_has_exactly_the_subset(large, shuffle):
    scattered = np.random.default_rng(0).integers(len(large), size=20)
    indices = np.concatenate(
        [np.arange(PART - 300, PART + 300), scattered, scattered[:5], [0, len(large) - 1]]
    )
    ids = epoch_ids(lp.Subset(large, indices), shuffle=shuffle)
    assert sorted(ids) == sorted(indices)
    assert (ids.tolist() == indices.tolist()) != shuffle


def test_weights_decide_the_chances_and_are_the_loaders_own(large):
    weights = np.zeros(len(large))
    weights[:1000], weights[-1000:] = 1, 3
    loader = lp.Loader(large, 500, output="numpy", seed=0, weights=weights, samples_per_epoch=2000)
    weights[:] = 1
    ids = np.concatenate([batch.ids for batch in loader])
    assert np.all((ids < 1000) | (ids >= len(large) - 1000))
    assert np.mean(ids < 1000) == pytest.approx(0.25, abs=0.03)


def test_balanced_weights_draw_a_rare_class_half_of_the_time(large):
    ids = epoch_ids(large, weights="balanced", samples_per_epoch=4000)
    assert np.mean(ids % 100 == 0) == pytest.approx(0.5, abs=0.1)
