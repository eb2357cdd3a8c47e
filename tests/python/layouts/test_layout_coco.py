import json
import subprocess

import numpy as np
import pytest
from drawn import run_python
from PIL import Image
from places import SUPPORT
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sources import coco, encoded, opened, pack_files, pictures, save, sideways, zipped
from torchvision.transforms import v2

import lumi_pack as lp
from lumi_pack import transforms as T

NAMES = ["a.jpg", "b.jpg"]
INSTANCES = "annotations/instances_train2017.json"
FILES = pictures("train2017", "a.jpg b.jpg") | {INSTANCES: coco(NAMES)}


def check_against_pycocotools(data, file):
    truth = COCO(file)
    assert data.category_ids == sorted(truth.cats)
    assert data.classes == [truth.cats[id]["name"] for id in data.category_ids]
    assert (
        [label["image_id"] for label in data.targets]
        == sorted(truth.imgs)
        == data.column("image_id").tolist()
    )
    for name, label in data.samples:
        assert name.endswith(truth.imgs[label["image_id"]]["file_name"])
        notes = truth.imgToAnns[label["image_id"]]
        assert label["annotation_ids"].tolist() == [note["id"] for note in notes]
        for i, note in enumerate(notes):
            x, y, width, height = note["bbox"]
            assert label["boxes"][i].tolist() == pytest.approx([x, y, x + width, y + height], abs=1e-3)
            assert (data.category_ids[label["labels"][i]], label["iscrowd"][i]) == (
                note["category_id"],
                note["iscrowd"],
            )
            if "polygons" in label and not note["iscrowd"]:
                parts = label["polygons"][i].split(label["polygon_parts"][i].tolist())
                outlines = note["segmentation"]
                assert [part.flatten().tolist() for part in parts] == [
                    np.float32(each).tolist() for each in outlines
                ]
            if "keypoints" in note:
                assert label["keypoints"][i].flatten().tolist() == note["keypoints"]


def test_objects_are_those_that_pycocotools_reads_also_in_place_and_converted(tmp_path):
    data = opened(tmp_path, FILES)
    save(tmp_path, {"own.zip": zipped(FILES)})
    lp.pack(tmp_path / "pack", tmp_path / "again.h5", progress=False)
    for each in (data, lp.Dataset(tmp_path / "own.zip"), lp.Dataset(tmp_path / "again.h5")):
        check_against_pycocotools(each, tmp_path / "source" / INSTANCES)
    subprocess.run(["lumi-pack", "index", tmp_path / "own.zip"], check=True)
    check_against_pycocotools(lp.Dataset(tmp_path / "own.zip"), tmp_path / "source" / INSTANCES)


@pytest.mark.parametrize(
    ("name", "file", "told"),
    [
        ("coco2017", INSTANCES, False),
        ("coco2017", "annotations/person_keypoints_train2017.json", True),
        ("coco-roboflow-chess", "test/_annotations.coco.json", False),
    ],
)
@pytest.mark.slow
def test_real_files_give_what_pycocotools_reads(name, file, told, real_data, tmp_path):
    source = real_data / "annotated" / name
    assert lp.pack(source, tmp_path, labels=source / file if told else None, progress=False).problems == []
    check_against_pycocotools(lp.Dataset(tmp_path), source / file)


def test_the_labels_of_a_loader_score_perfectly_in_pycocotools(tmp_path):
    data = opened(tmp_path, FILES)
    results = [
        {
            "image_id": label["image_id"],
            "category_id": data.category_ids[kind],
            "bbox": [x1, y1, x2 - x1, y2 - y1],
            "score": 1,
        }
        for _, labels in lp.Loader(data, 2)
        for label in labels
        for (x1, y1, x2, y2), kind in zip(label["boxes"].tolist(), label["labels"], strict=True)
    ]
    truth = COCO(tmp_path / "source" / INSTANCES)
    truth.dataset["info"] = {}
    score = COCOeval(truth, truth.loadRes(results), "bbox")
    score.evaluate(), score.accumulate(), score.summarize()
    assert score.stats[0] == pytest.approx(1)


@pytest.mark.parametrize("in_python", [False, True])
def test_keys_and_polygons_stay_in_step_when_a_crop_drops_objects(in_python, tmp_path):
    opened(tmp_path, FILES)
    # The crop keeps x from 16 to 48, and y from 8 to 40.
    steps = [lambda image, label: (image, label)] * in_python + [T.CenterCrop(32)]
    label = next(iter(lp.Loader(tmp_path / "pack", transform=steps, shuffle=False))).labels[0]
    assert label["annotation_ids"].tolist() == [2**53 + 100, 2**53 + 101]
    assert (label["iscrowd"].tolist(), label["image_id"]) == ([0, 1], 10)
    assert label["boxes"].tolist() == [[4, 0, 14.5, 16], [0, 22, 9, 32]]
    assert [parts.tolist() for parts in label["polygon_parts"]] == [[4], [4]]


def test_keys_stay_in_step_when_torchvision_drops_objects(tmp_path):
    opened(tmp_path, FILES)
    _, label = lp.Dataset(tmp_path / "pack", transform=v2.SanitizeBoundingBoxes(min_size=11))[0]
    assert label["annotation_ids"].tolist() == [2**53 + 100, 2**53 + 102]
    assert [parts.tolist() for parts in label["polygon_parts"]] == [[3, 4], [3]]


def test_resizing_scales_objects_with_their_picture(tmp_path):
    image, label = opened(tmp_path, FILES, resize=24)[0]
    assert (image.size, label["boxes"][0].tolist()) == ((32, 24), [1, 2, 15.25, 12])
    assert label["polygons"][2].tolist() == [[25, 5], [31, 5], [31, 11]]
    lp.pack(tmp_path / "pack", tmp_path / "smaller", resize=12, progress=False)
    assert lp.Dataset(tmp_path / "smaller").label(0)["boxes"][0].tolist() == [0.5, 1, 7.625, 6]


def test_yolo_rows_have_one_outline_an_object_and_no_crowd(tmp_path):
    first, second = opened(tmp_path, FILES)._native.label_rows(0)
    x, y = (np.reshape(first[1:], (-1, 2)) * [64, 48]).T
    assert (first[0], second[0]) == (1, 0)
    assert abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 == pytest.approx(8 * 20 / 2 + 10.5 * 20, abs=0.01)


def test_captions_are_a_field_and_labels_names_another_task_for_every_split(tmp_path):
    files = pictures("train2017 val2017", "a.jpg b.jpg")
    for split in ("train", "val"):
        poses = coco(NAMES)
        poses["categories"][0]["keypoints"] = ["nose", "left_eye", "right_eye"]
        for note in poses["annotations"]:
            note["keypoints"] = [3, 5, 2, 0, 0, 0, 9, 6, 1]
        captions = [
            {"id": 1, "image_id": 11, "caption": f"yö {split}"},
            {"id": 2, "image_id": 11, "caption": "2"},
        ]
        files |= {
            f"annotations/instances_{split}2017.json": coco(NAMES),
            f"annotations/person_keypoints_{split}2017.json": poses,
            f"annotations/captions_{split}2017.json": {"images": poses["images"], "annotations": captions},
        }
    data = opened(tmp_path, files, "val")
    assert (data.column("captions"), "keypoints" in data.label(0)) == ([None, ["yö val", "2"]], False)
    data = opened(tmp_path, {}, "val", labels="annotations/person_keypoints_train2017.json")
    data.transform = [T.RandomHorizontalFlip(1)]
    assert data[0][1]["keypoints"][0].tolist() == [[61, 5, 2], [55, 6, 1], [0, 0, 0]]
    assert opened(tmp_path, {}, labels="annotations/captions_val2017.json").label(1) == ["yö train", "2"]


def test_exif_rotation_is_applied_only_where_the_stated_size_shows_that_it_was(tmp_path):
    notes = coco(["a.jpg", "b.jpg", "c.jpg"])
    notes["annotations"] = notes["annotations"][::3]
    notes["images"][1] |= {"width": 48, "height": 64}
    notes["images"][0] |= {"width": 640, "height": 480}
    files = {f"images/{name}.jpg": sideways() for name in "abc"} | {"notes.json": notes}
    [problem] = pack_files(tmp_path, files).problems
    assert problem == ("images/c.jpg", "is 48 x 64, but its annotation is for 640 x 480")
    data = lp.Dataset(tmp_path / "pack")
    assert [data[0][0].size, data[1][0].size] == [(64, 48), (48, 64)]


@pytest.mark.parametrize("labels", ["coco", "masks"])
@pytest.mark.parametrize("applied", [False, True])
def test_an_upside_down_picture_is_turned_if_the_labels_of_sideways_ones_are_upright(
    applied, labels, tmp_path
):
    exif = Image.Exif()
    exif[0x0112] = 3
    stored = Image.linear_gradient("L").resize((64, 48)).convert("RGB")
    files = {"images/a.jpg": encoded(stored, "JPEG", exif=exif), "images/b.jpg": sideways()}
    sizes = [(64, 48), (48, 64) if applied else (64, 48)]
    notes = coco(["a.jpg", "b.jpg"])
    notes["annotations"] = notes["annotations"][::3]
    for image in notes["images"]:
        name = image["file_name"][0]
        image["width"], image["height"] = size = sizes["ab".index(name)]
        if labels == "masks":
            files[f"masks/{name}.png"] = encoded(Image.new("L", size, 1), "PNG")
    assert not pack_files(tmp_path, files | ({"notes.json": notes} if labels == "coco" else {})).problems
    data = lp.Dataset(tmp_path / "pack")
    picture = next(data[i][0] for i in range(2) if data.name(i) == "images/a.jpg")
    assert (picture.getpixel((0, 0))[0] > 200) == applied


@pytest.mark.parametrize(
    "change", [{"category_id": 99}, {"bbox": [1, 2, 3]}, {"segmentation": [[1, 2, 3, 4, 5, 6, 7]]}]
)
def test_a_picture_with_a_faulty_annotation_is_reported_and_is_no_background(change, tmp_path):
    notes = coco(NAMES)
    notes["annotations"][0] |= change
    [problem] = pack_files(tmp_path, FILES | {INSTANCES: notes}).problems
    assert problem.file == INSTANCES
    assert str(2**53 + 100) in problem.cause
    assert [name for name, _ in lp.Dataset(tmp_path / "pack").samples] == ["train2017/b.jpg"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps(coco(NAMES))[:-90], "cut short"),
        ('{"images": [{"file_name": "a.jpg"}], "annotations": ' + "[" * 100_000, "limit of 32 levels"),
        (coco(["x.jpg", "y.jpg"]), "labels none of its pictures"),
    ],
    ids=["cut", "deep", "other pictures"],
)
def test_a_file_that_labels_nothing_is_an_error(text, message, tmp_path):
    with pytest.raises(lp.Error, match=message):
        pack_files(tmp_path, FILES | {INSTANCES: text})


def test_brackets_and_quotes_in_texts_do_not_end_an_entry(tmp_path):
    notes = coco(NAMES)
    # Long enough to span the pieces in which a file is read.
    name = '}]\\"{' * 1000 + "\\"
    notes["info"] = {"annotations": [name] * 900}
    notes["categories"][0]["name"] = name
    text = json.dumps({"images": notes["images"], "info": None} | notes, indent=1)
    data = opened(tmp_path, FILES | {INSTANCES: "\ufeff" + text})
    assert (data.classes, len(data.label(1)["labels"])) == (["bee", name], 3)


def test_splits_whose_category_ids_differ_are_matched_by_name(tmp_path):
    other = coco(NAMES)
    other["categories"] = [{"id": 3, "name": "ant"}, {"id": 7, "name": "bee"}]
    files = {"train/_annotations.coco.json": coco(NAMES), "valid/_annotations.coco.json": other}
    data = opened(tmp_path, pictures("train valid", "a.jpg b.jpg") | files, "val")
    assert [data.classes[label] for label in data.label(0)["labels"]] == ["bee", "ant", "ant"]


def with_annotations(*changes, **more):
    notes = coco(NAMES)
    plain = {"id": 1, "image_id": 10, "category_id": 3, "bbox": [10, 20, 30, 10]}
    return FILES | {INSTANCES: notes | {"annotations": [plain | change for change in changes]} | more}


def test_cvats_rotation_is_applied_and_a_box_without_area_is_left_out(tmp_path):
    files = with_annotations({"attributes": {"occluded": False, "rotation": 90}}, {"bbox": [5, 5, 2, 0]})
    label = opened(tmp_path, files).label(0)
    assert label["boxes"].tolist() == [[20, 10, 30, 40]]
    assert label["polygons"][0].tolist() == [[30, 10], [30, 40], [20, 40], [20, 10]]


def test_ids_that_are_texts_stay_texts(tmp_path):
    ids = ["007", "7"]
    images = [{"id": id, "file_name": name} for id, name in zip(ids, NAMES, strict=True)]
    categories = [{"id": name[0], "name": name} for name in ("wasp", "ant", "bee")]
    data = opened(
        tmp_path,
        with_annotations({"image_id": "7", "category_id": "a"}, images=images, categories=categories),
    )
    assert (data.classes, data.column("image_id")) == (["wasp", "ant", "bee"], ids)
    assert [label["labels"].tolist() for label in data.targets] == [[], [1]]
    for steps in ([T.CenterCrop(32)], [lambda image, label: (image, label), T.CenterCrop(32)]):
        [(_, labels)] = lp.Loader(data, 2, transform=steps, shuffle=False)
        assert [label["image_id"] for label in labels] == ids


def test_many_categories_may_come_first(tmp_path):
    categories = [{"id": id, "name": f"the species number {id}"} for id in range(8000)]
    files = FILES | {INSTANCES: {"categories": categories} | coco(NAMES) | {"categories": categories}}
    assert len(opened(tmp_path, files).classes) == 8000


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (with_annotations({"bbox": [50, 30, 60, 45]}), "far outside its 64 x 48"),
        (with_annotations({"bbox": [0.1, 0.2, 0.5, 0.5]}), "shares of the picture"),
        (with_annotations({"angle": 0.5}), "turned box"),
        (with_annotations({"segmentation": "1 2 3"}), "neither polygons nor"),
        (with_annotations({"segments_info": []}), "panoptic"),
        (with_annotations(annotations={"10": [{"bbox": [1, 2, 3, 4]}]}), "not a list of objects"),
        (with_annotations(annotations=[[{"bbox": [1, 2, 3, 4]}]]), "not a list of objects"),
        (
            FILES | {INSTANCES: json.dumps(coco(NAMES)).replace('"annotations"', '"boxes"')},
            'the list "boxes"',
        ),
    ],
)
def test_what_would_give_other_labels_than_were_meant_is_refused(files, message, tmp_path):
    with pytest.raises(lp.DataError, match=message):
        pack_files(tmp_path, files, strict=True)


def test_a_preview_draws_objects_with_several_polygons(tmp_path):
    opened(tmp_path, FILES)
    subprocess.run(["lumi-pack", "preview", tmp_path / "pack", "-o", tmp_path / "sheet.png"], check=True)
    assert Image.open(tmp_path / "sheet.png").width > 640


@pytest.mark.slow
@pytest.mark.parametrize("task", ["detect", "segment"])
def test_ultralytics_trains_on_the_objects_without_the_crowds(task, tmp_path, monkeypatch):
    files = {f"{split}/_annotations.coco.json": coco(NAMES) for split in ("train", "valid")}
    opened(tmp_path, pictures("train valid", "a.jpg b.jpg") | files)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # With it, Ultralytics saves runs beside its own package.
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    script = """
        import sys
        sys.path.append(sys.argv[2])
        from ultralytics_script import TRAINING, small_model
        model = small_model(sys.argv[1])
        model.train(data="pack", epochs=1, **TRAINING)
        label = model.trainer.train_loader.dataset.labels[0]
        assert label["cls"].ravel().tolist() == [1, 0], label
        assert (label["bboxes"][1] * [64, 48, 64, 48]).round().tolist() == [56, 16, 12, 12], label
    """
    run_python(script, task, SUPPORT)
