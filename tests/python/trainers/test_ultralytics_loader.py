"""The trainer's loaders beside Ultralytics' own. ultralytics_loaders.py takes the measurements."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from test_ultralytics import run
from yolo_draws import draw_objects

import lumi_pack as lp

CASES = ["detect", "segment", "pose", "obb", "slanted", "closed", "apart", "single"]


def measure(folder, *words, **variables):
    return run(folder, *words, script="ultralytics_loaders.py", **variables)


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    return measure(tmp_path_factory.mktemp("loaders"), "quick")


def assert_agreement(case, coarse=False):
    """The few that may differ lie on a threshold, or are cut by the mosaic's outer edge."""
    errors, cut = np.array(case["box_error"]), np.array(case["cut"])
    assert case["native"]
    assert len(errors) >= 20
    assert case["unmatched"] <= 0.01 * len(errors)
    assert (errors < np.where(cut & coarse, 8, 1)).mean() > 0.98
    if case["exact"] and not case["iou"]:  # A slanted quadrangle has two smallest rectangles.
        assert errors.max() < 2
    assert max(case["keypoint_error"], default=0) < 1
    assert np.mean(case["visibility"] or 1) == 1
    assert np.mean(np.array(case["iou"] or [1]) >= 0.95) > 0.97
    assert np.mean(case["same_classes"] or 1) > 0.999


@pytest.mark.parametrize("name", CASES)
@pytest.mark.slow
def test_the_same_draws_give_ultralytics_objects_and_pixels(found, name):
    case = found["agreement"][name]
    assert_agreement(case)
    assert max(np.compress(np.logical_not(case["cut"]), case["box_error"])) < 1
    assert bool(case["iou"]) == (name in ("segment", "apart", "single"))
    assert bool(case["keypoint_error"]) == (name in ("pose", "closed"))
    assert np.mean(case["pixel_error"]) < 2.5


@pytest.mark.parametrize("name", CASES)
def test_a_batch_has_the_keys_types_and_shapes_of_ultralytics(found, name):
    ours, theirs = found["agreement"][name]["form"]
    theirs.pop("ratio_pad", None)  # Only validation reads it.
    if "masks" in theirs:  # An empty picture turns theirs into floats.
        theirs["masks"] = theirs["masks"].replace("float32", "uint8")
    assert ours == theirs


@pytest.mark.parametrize("name", ["Blur", "MedianBlur", "ToGray", "CLAHE"])
def test_albumentations_defaults_give_its_pixels(found, name):
    assert 0 < found["filters"][name] < 0.2


@pytest.mark.parametrize("task", ["detect", "segment", "pose", "obb", "classify"])
def test_validation_gives_the_very_batches_of_the_folder_with_no_single_read(found, task):
    assert found["validation"][task]


def test_classification_is_native_and_applies_exif_rotation(found):
    assert found["classification"] == {
        "kinds": ["TrainLoader"] * 2,
        "form": ["torch.float32", 8, 3, 32, 32],
        "counts": [10, 11, 10],
        "upright": [1],
    }


def test_a_coco_file_s_objects_get_masks_of_all_their_parts_and_crowds_get_none(found):
    expected = np.zeros((1, 16, 16))
    expected[0, 2:6, 2:6] = expected[0, 2:6, 10:14] = 2
    expected[0, 10:14, 8:14] = 3
    expected[0, 7:15, 1:7], expected[0, 9:13, 3:5] = 1, 0
    assert found["coco"] == {"cls": [[1], [0], [1]], "masks": expected.tolist()}


def test_the_seed_decides_an_epoch_and_the_workers_do_not(found):
    assert (found["settings"]["same_seed"], found["settings"]["other_seed"]) == (True, False)


def test_fraction_takes_that_part_of_the_pictures(found):
    assert found["settings"]["fraction"] == 12


def test_closing_the_mosaic_acts_on_the_epoch_that_has_just_begun(found):
    before, after, labelled = found["settings"]["objects"]
    assert before > 2 * labelled
    assert 0.9 * labelled <= after <= labelled


@pytest.mark.parametrize(
    ("name", "cause"),
    {
        "rect": "rect=True is not native",
        "cutmix": "cutmix=0.5 is not native",
        "copy_paste": "copy_paste=0.5 is not native",
        "augmix": "AugMix",
        "albumentations": "the augmentation Sharpen is not native",
        "labels": "labels or im_files were changed",
        "later": "the step <lambda> is not native",
        "patched": "RandomHSV.__call__ is not Ultralytics' own",
        "version": "Ultralytics 8.3.100 is older than 8.4.25",
        "attribute": "Format.sharpen is not native",
        "rtdetr": "RTDETRDataset is not native",
        "forced": "LUMI_PACK_AUGMENT=ultralytics is set",
    }.items(),
)
def test_what_is_not_native_falls_back_with_one_notice_of_the_cause(found, name, cause):
    fell_back, [notice] = found["fallbacks"][name]
    assert fell_back
    assert cause in notice


@pytest.mark.parametrize("change", ["number", "attribute", "idle_step"])
def test_a_later_version_that_makes_the_same_samples_keeps_the_native_loader(found, change):
    assert found["later_versions"][change] == ["TrainLoader", []]


@pytest.mark.parametrize(
    ("change", "cause"),
    {
        "step": "the step Fog is not native",
        "rare": "the pixels differ",
        "boxes": "the objects differ",
        "key": "its batches also have 'weight'",
        "renamed": "built in an unknown way",
    }.items(),
)
def test_a_later_version_that_makes_other_samples_gets_its_own_loader(found, change, cause):
    kind, [notice] = found["later_versions"][change]
    assert kind == "InfiniteDataLoader"
    assert cause in notice


def test_the_comparison_leaves_the_random_generators_as_they_were(found):
    assert found["later_versions"]["same_states"]


def test_a_user_s_dataset_class_and_sampler_are_not_bypassed(found):
    assert found["own_classes"] == {"classes": [0], "copied": [3, 64, 64], "sampled": True}


@pytest.mark.parametrize("loader", ["native", "stock", "val"])
def test_a_voc_picture_comes_as_it_was_labelled_and_without_its_difficult_objects(found, loader):
    assert found["voc"][loader] == [["cat"], [32, 64]]


def test_only_a_cache_that_goes_unused_gets_a_notice_from_the_native_loader(found):
    assert found["fallbacks"]["none"] == [False, []]
    for name in ("ram", "disk"):
        fell_back, [notice] = found["fallbacks"][name]
        assert not fell_back
        assert "is not used" in notice


@pytest.mark.slow
def test_two_gloo_ranks_share_each_epoch_and_the_validation(tmp_path):
    lp.pack(draw_objects(tmp_path / "source", "segment", [("train", 25), ("val", 10)]), tmp_path / "pack")

    def rank(number):
        variables = {"RANK": str(number), "LOCAL_RANK": str(number), "GLOO_SOCKET_IFNAME": "lo"}
        return measure(tmp_path / str(number), "on_rank", tmp_path / "pack", **variables)

    first, second = ThreadPoolExecutor(2).map(rank, range(2))
    assert first["kind"] == second["kind"] == "TrainLoader"
    assert first["length"] == second["length"] == [4, 13]
    for mine, theirs in zip(first["epochs"], second["epochs"], strict=True):
        assert (len(mine), len(theirs), len({*mine, *theirs})) == (13, 13, 25)
    assert first["epochs"][0] == first["epochs"][2] != first["epochs"][1]
    assert len(first["val"] + second["val"]) == len({*first["val"], *second["val"]}) == 10


@pytest.mark.slow
@pytest.mark.parametrize("task", ["detect", "segment"])
def test_objects_sizes_and_colours_have_ultralytics_distributions(task, tmp_path):
    found = measure(tmp_path, "distributions", task)
    for ours, theirs in zip(*(np.array(found[kind]).T for kind in ("pack", "folder")), strict=True):
        levels = np.concatenate([ours, theirs])[:, None]
        # Kolmogorov and Smirnov's distance, which chance exceeds once in 1,000 for 2,400 pictures each.
        assert np.abs((ours <= levels).mean(1) - (theirs <= levels).mean(1)).max() < 0.056


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "name"),
    {"detect": "coco128", "segment": "coco8-seg", "pose": "coco8-pose", "obb": "dota8"}.items(),
)
def test_the_same_draws_give_ultralytics_objects_on_real_data(task, name, real_data, tmp_path):
    source = shutil.copytree(real_data / "yolo" / name, tmp_path / name)
    settings = source / f"{name}.yaml"
    kept = [line for line in settings.read_text().splitlines() if not line.startswith("path:")]
    settings.write_text("\n".join(kept))
    case = measure(tmp_path, "real", task, settings)
    # Older versions end the box of a cut polygon at the last of its 1,000 points that is in sight.
    assert_agreement(case, coarse=task == "segment" and not case["exact"])


@pytest.mark.slow
def test_a_model_learns_as_well_as_from_ultralytics_loader(tmp_path):
    scores = run(tmp_path, "learn")
    ours, theirs = np.array(scores["pack"]), np.array(scores["folder"])
    assert theirs.min() > 0.25  # The set can be learned.
    assert ours.mean() >= theirs.mean() - max(np.ptp(theirs), np.ptp(ours))
