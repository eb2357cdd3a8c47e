"""Labelme, CVAT, Label Studio, KITTI and captions."""

import base64
import json
import random
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask
from sources import JPEG, classes_by_name, encoded, opened, pack_files, pictures, save, sideways, zipped

import lumi_pack as lp


def objects_of(data, index=0):
    label = data.label(index)
    boxes = np.asarray(label["boxes"], float).round(2).tolist()
    return [(data.classes[kind], box) for kind, box in zip(label["labels"], boxes, strict=True)]


def drawn_mask(label, index, height=48, width=64):
    parts = label["polygons"][index].split(label["polygon_parts"][index].tolist())
    runs = coco_mask.frPyObjects([part.flatten().tolist() for part in parts], height, width)
    return coco_mask.decode(coco_mask.merge(runs)).astype(bool)


def shape(label, kind, *points, **more):
    return {"label": label, "shape_type": kind, "points": points, "group_id": None, "flags": {}} | more


def labelme(*shapes, **more):
    sizes = {"imageHeight": 48, "imageWidth": 64}
    return (
        {"version": "5", "flags": {}, "shapes": shapes, "imagePath": "old.jpg", "imageData": None}
        | sizes
        | more
    )


def cvat(*images, labels="ant bee"):
    declared = "".join(f"<label><name>{name}</name></label>" for name in labels.split())
    return (
        f"<annotations><meta><task><labels>{declared}</labels></task></meta>\n{''.join(images)}</annotations>"
    )


def image(name, *shapes, more=""):
    return f'<image name="{name}" width="64" height="48" {more}>{"".join(shapes)}</image>\n'


def task(name, *values, **more):
    sizes = {"original_width": 64, "original_height": 48}
    results = [
        {"id": value.pop("id", f"r{i}"), "from_name": value.pop("from_name", "label"), "value": value}
        | (sizes if set(value) & {"x", "points", "rle"} else {})
        | ({"parentID": value["parent"]} if "parent" in value else {})
        for i, value in enumerate(map(dict, values))
    ]
    return {"data": {"image": f"/data/upload/1/{name}"}, "annotations": [{"result": results}]} | more


BOX = '<box label="bee" xtl="10" ytl="20" xbr="40" ybr="30" occluded="1" {}/>'
STUDIO_BOX = {"x": 25, "y": 25, "width": 50, "height": 25, "rotation": 0, "rectanglelabels": ["ant"]}
KITTI_ROW = "Car 0.25 1 1.85 10 20 40.5 30 1.5 1.75 3.5 -16.5 2.25 58.5 1.5\n"


def test_each_shape_of_labelme_is_an_object(tmp_path):
    shapes = [
        shape("box", "rectangle", [30, 20], [10, 5]),
        shape("box", "rectangle", [1, 2], [5, 2], [5, 9], [1, 9]),
        shape("disc", "circle", [20, 20], [23, 24]),
        shape("sofa", "polygon", [0, 0], [9, 0], [9, 9], group_id=3),
        shape("line", "line", [10, 20], [40, 20]),
        shape("sofa", "polygon", [20, 20], [29, 20], [29, 39], group_id=3),
        shape("__ignore__", "point", [30, 30]),
        shape("box", "rectangle", [7, 7], [7, 9]),
    ]
    data = opened(
        tmp_path, pictures("a.jpg") | {"a.json": labelme(*shapes, flags={"day": True, "wet": False})}
    )
    assert objects_of(data) == [
        ("box", [10, 5, 30, 20]),
        ("box", [1, 2, 5, 9]),
        ("disc", [15, 15, 25, 25]),
        ("sofa", [0, 0, 29, 39]),
        ("line", [10, 15, 40, 25]),
        ("__ignore__", [25, 25, 35, 35]),
    ]
    label = data.label(0)
    assert (label["iscrowd"].tolist(), label["polygon_parts"][3].tolist()) == ([0] * 5 + [1], [3, 3])
    assert data.column("attributes")[0][label["annotation_ids"][4]] == {"points": [[10, 20], [40, 20]]}
    assert data.column("tags") == [["day"]]


def test_points_in_the_group_of_a_box_are_its_keypoints(tmp_path):
    shapes = [
        shape("right_eye", "point", [8, 9], group_id=1),
        shape("cat", "rectangle", [1, 2], [30, 30], group_id=1),
        shape("cat", "rectangle", [31, 2], [60, 30], group_id=2),
        shape("left_eye", "point", [40, 9], group_id=2),
    ]
    data = opened(tmp_path, pictures("a.jpg") | {"a.json": labelme(*shapes)})
    assert data.label(0)["keypoints"].tolist() == [[[0, 0, 0], [8, 9, 2]], [[40, 9, 2], [0, 0, 0]]]
    data.transform = [lp.transforms.RandomHorizontalFlip(1)]
    assert data[0][1]["keypoints"][0].tolist() == [[56, 9, 2], [0, 0, 0]]


def test_labelmes_list_of_labels_numbers_the_classes(tmp_path):
    shapes = [shape(name, "rectangle", [1, 2], [3, 4]) for name in ("ant", "__ignore__", "bee")]
    files = {"labels.txt": "__ignore__\n_background_\nwasp\nant", "data/a.json": labelme(*shapes)}
    data = opened(tmp_path, pictures("data/a.jpg") | files)
    assert data.classes == ["_background_", "wasp", "ant", "__ignore__", "bee"]


def test_flags_alone_are_classes(tmp_path):
    files = {f"{name}.json": labelme(flags={"cat": name == "a", "dog": name == "b"}) for name in "ab"}
    opened(tmp_path, pictures("a.jpg b.jpg") | files)
    assert classes_by_name(tmp_path / "pack") == {"train": {"a.jpg": "cat", "b.jpg": "dog"}}
    data = opened(tmp_path, {"b.json": labelme(flags={"cat": True, "dog": True})})
    assert data.column("multi_hot").tolist() == [[1, 0], [1, 1]]


def test_a_picture_within_labelmes_file_is_the_sample_unless_the_source_has_it(tmp_path):
    png = encoded(np.zeros((48, 64, 3), np.uint8))
    content = labelme(shape("ant", "rectangle", [1, 2], [3, 4]), imageData=base64.b64encode(png).decode())
    files = {"train/a.json": content, "val/a.json": content, "val/a.jpg": JPEG}
    data = opened(tmp_path, files)
    assert (data.name(0), data.read(0), objects_of(data)) == ("train/a.png", png, [("ant", [1, 2, 3, 4])])
    assert lp.Dataset(tmp_path / "pack", "val").read(0) == JPEG
    assert lp.verify(tmp_path / "pack", tmp_path / "source", progress=False).problems == []
    save(tmp_path, {"own.zip": zipped(files)})
    assert lp.Dataset(tmp_path / "own.zip").read(0) == png


def runs_of(mask):
    edges = np.flatnonzero(np.diff(np.concatenate([[0], mask.ravel(), [2]])))
    return np.diff(edges, prepend=0).tolist()


def as_brush(mask, chance):
    """Label Studio's stream of bits, with repeated and spelt-out stretches at random."""
    values = np.repeat(mask.ravel() * 255, 4)
    bits, done = f"{len(values):032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}", 0
    while done < len(values):
        stretch = values[done : done + chance.randint(1, 8)]
        repeats = len(set(stretch)) == 1
        bits += f"{repeats:b}00{len(stretch) - 1:03b}" + "".join(
            f"{v:08b}" for v in stretch[: 1 if repeats else 8]
        )
        done += len(stretch)
    return np.packbits([int(bit) for bit in bits]).tolist()


@pytest.mark.parametrize("tool", ["labelme", "cvat", "label-studio"])
def test_any_painted_mask_comes_back_exactly(tool, tmp_path):
    chance, patches, masks = np.random.default_rng(0), [], []
    for share in (0.05, 0.3, 0.5, 0.8, 0.97, 1):
        patches.append(chance.random((30, 41)) < share)
        masks.append(np.pad(patches[-1], ((3, 15), (7, 16))))
    if tool == "labelme":
        texts = [base64.b64encode(encoded(patch.astype(np.uint8))).decode() for patch in patches]
        files = {"a.json": labelme(*(shape("ant", "mask", [7, 3], [47, 32], mask=text) for text in texts))}
    elif tool == "cvat":
        form = '<mask label="ant" rle="{}" left="7" top="3" width="41" height="30"/>'
        files = {
            "annotations.xml": cvat(image("a.jpg", *(form.format(str(runs_of(p))[1:-1]) for p in patches)))
        }
    else:
        strokes = [{"rle": as_brush(mask, random.Random(0)), "brushlabels": ["ant"]} for mask in masks]
        files = {"project.json": [task("a.jpg", *strokes)]}
    label = opened(tmp_path, pictures("a.jpg") | files).label(0)
    for i, mask in enumerate(masks):
        assert np.array_equal(drawn_mask(label, i), mask)
        assert label["boxes"][i].tolist() == list(Image.fromarray(mask).getbbox())


def test_cvats_shapes_are_turned_and_keep_what_is_said_of_them(tmp_path):
    shapes = [
        BOX.format('rotation="90"'),
        '<ellipse label="ant" cx="30" cy="20" rx="10" ry="4" rotation="90">'
        '<attribute name="colour">red "ish"</attribute></ellipse>',
        '<polygon label="ant" points="1,2;9,2;9,8.5"/>',
        '<skeleton label="bee"><points label="tail" points="20,20" occluded="1" outside="0"/>'
        '<points label="head" points="30,25" outside="1"/></skeleton>',
        '<tag label="night"/>',
    ]
    text = cvat(image("b.jpg", *shapes), image("a.jpg"), labels="wasp bee ant")
    data = opened(tmp_path, pictures("images", "a.jpg b.jpg") | {"annotations.xml": text})
    assert data.classes == ["wasp", "bee", "ant"]
    assert objects_of(data)[:3] == [
        ("bee", [20, 10, 30, 40]),
        ("ant", [26, 10, 34, 30]),
        ("ant", [1, 2, 9, 8.5]),
    ]
    assert (data.label(0)["occluded"].tolist(), objects_of(data, 1)) == ([1, 0, 0, 0], [])
    assert data.label(0)["keypoints"][3].tolist() == [[0, 0, 0], [20, 20, 1]]
    assert (data.column("attributes")[0][1], data.column("tags")) == (
        {"colour": 'red "ish"'},
        [["night"], []],
    )


def test_the_subsets_of_a_cvat_project_are_its_splits(tmp_path):
    tagged = {"Train": "ant", "Validation": "bee", "holdout": "ant"}
    images = [
        image("a.jpg", f'<tag label="{tag}"/>', more=f'subset="{name}"') for name, tag in tagged.items()
    ]
    opened(tmp_path, pictures("images", " ".join(tagged), "a.jpg") | {"annotations.xml": cvat(*images)})
    assert classes_by_name(tmp_path / "pack") == {
        "train": {"images/Train/a.jpg": "ant"},
        "val": {"images/Validation/a.jpg": "bee"},
        "holdout": {"images/holdout/a.jpg": "ant"},
    }


def test_cvats_tracks_label_the_frames_of_a_video(tmp_path):
    boxes = BOX.format('frame="0" outside="0"') + BOX.format('frame="1" outside="1"')
    text = cvat(f'<track id="7" label="ant">{boxes}</track>').replace(
        "<task>", "<task><stop_frame>1</stop_frame>"
    )
    data = opened(
        tmp_path, pictures("images", "frame_000000.jpg frame_000001.jpg") | {"annotations.xml": text}
    )
    assert (objects_of(data, 0), objects_of(data, 1)) == ([("ant", [10, 20, 40, 30])], [])
    assert data.label(0)["track_id"].tolist() == [7]


def test_label_studios_regions_are_in_pixels_and_turn_about_their_corner(tmp_path):
    regions = [
        STUDIO_BOX,
        STUDIO_BOX | {"rotation": 90},
        {"points": [[0, 0], [50, 0], [50, 50]], "polygonlabels": ["bee"]},
        {"x": 50, "y": 50, "radiusX": 25, "radiusY": 25, "ellipselabels": ["bee"]},
        {"id": "word", "from_name": "box", "x": 0, "y": 0, "width": 50, "height": 50},
        {"id": "word", "x": 0, "y": 0, "width": 50, "height": 50, "labels": ["sign"]},
        {"id": "word", "from_name": "says", "text": ["STOP"]},
        {"x": 25, "y": 50, "width": 0.5, "keypointlabels": ["head"], "parent": "r0"},
    ]
    skipped = task("c.jpg", annotations=[{"result": [], "was_cancelled": True}])
    tasks = [task("0123abcd-a%20b.jpg", *regions), task("b.jpg"), skipped]
    data = opened(tmp_path, {"images/a b.jpg": JPEG} | pictures("images", "b.jpg c.jpg") | {"p.json": tasks})
    assert objects_of(data) == [
        ("ant", [16, 12, 48, 24]),
        ("ant", [4, 12, 16, 44]),
        ("bee", [0, 0, 32, 24]),
        ("bee", [16, 12, 48, 36]),
        ("sign", [0, 0, 32, 24]),
    ]
    assert (len(data), objects_of(data, 1), data.column("attributes")[0][4]) == (2, [], {"says": ["STOP"]})
    assert data.label(0)["keypoints"][0].tolist() == [[16, 24, 2]]


def test_label_studios_choices_texts_and_short_form_are_read(tmp_path):
    tasks = [task("a.jpg", {"choices": ["cat"]}), task("b.jpg", {"choices": ["dog"]})]
    opened(tmp_path, pictures("a.jpg b.jpg") | {"p.json": tasks})
    assert classes_by_name(tmp_path / "pack") == {"train": {"a.jpg": "cat", "b.jpg": "dog"}}
    tasks = [task(f"{name}.jpg", {"from_name": "caption", "text": [f"an {name}"]}) for name in "ab"]
    assert opened(tmp_path, {"p.json": tasks}).label(1) == "an b"
    region = STUDIO_BOX | {"original_width": 64, "original_height": 48}
    tasks = [{"image": f"/data/local-files/?d=set/{name}.jpg", "label": [region]} for name in "ab"]
    assert objects_of(opened(tmp_path, {"p.json": tasks})) == [("ant", [16, 12, 48, 24])]


def test_kittis_rows_label_the_left_camera(tmp_path):
    files = pictures("training testing", "image_2", "000000.png 000001.png") | {
        "training/label_2/000000.txt": KITTI_ROW
        + "DontCare -1 -1 -10 1 2 3 4 -1 -1 -1 -1000 -1000 -1000 -10",
        "training/label_2/000001.txt": "",
        "training/calib/000000.txt": "P0: 1 0 0 0 0 1 0 0 0 0 1 0",
        "training/calib/000001.txt": "P0: 1 0 0 0 0 1 0 0 0 0 1 0",
    }
    data = opened(tmp_path, files)
    assert objects_of(data) == [("Car", [10, 20, 40.5, 30]), ("DontCare", [1, 2, 3, 4])]
    assert (data.label(0)["iscrowd"].tolist(), objects_of(data, 1)) == ([0, 1], [])
    assert data.column("attributes")[0][0]["location"] == [-16.5, 2.25, 58.5]
    assert len(lp.Dataset(tmp_path / "pack", "test")) == 2


def test_kittis_rows_in_a_folder_named_labels_are_not_yolos(tmp_path):
    data = opened(tmp_path, pictures("images/a.jpg") | {"labels/a.txt": KITTI_ROW})
    assert objects_of(data) == [("Car", [10, 20, 40.5, 30])]


@pytest.mark.parametrize("folders", ["set", "00000 00001"])
def test_a_text_beside_each_picture_is_its_caption(folders, tmp_path):
    files = pictures(folders, "a.1.jpg b.jpg")
    for name in list(files):
        files |= {f"{name[:-4]}.txt": f"\ufeffyö, {name}\r\n", f"{name[:-4]}.json": {"url": name}}
    data = opened(tmp_path, files)
    assert [label for _, label in data.samples] == [f"yö, {name}" for name, _ in data.samples]
    assert data.column("json")[0] == {"url": data.name(0)}


@pytest.mark.parametrize(
    "files",
    [
        {"a.json": labelme(shape("ant", "rectangle", [1, 2], [3, 4]), imageWidth=48, imageHeight=64)},
        {
            "annotations.xml": cvat(image("a.jpg", BOX.format(""))).replace(
                '"64" height="48"', '"48" height="64"'
            )
        },
        {"p.json": [task("a.jpg", {"choices": ["cat"]})]},
    ],
)
def test_labels_are_for_the_upright_picture_that_these_tools_show(files, tmp_path):
    assert opened(tmp_path, {"a.jpg": sideways()} | files)[0][0].size == (48, 64)


GOOD = {
    "labelme": {"a.json": labelme(shape("ant", "rectangle", [1, 2], [3, 4]))},
    "kitti": {"a.txt": KITTI_ROW},
}


@pytest.mark.parametrize(
    ("files", "place", "cause"),
    [
        (GOOD["labelme"] | {"b.json": labelme(shape("ant", "spline", [1, 2]))}, "b.json", "unknown type"),
        (GOOD["labelme"] | {"b.json": labelme(shape("ant", "polygon", [1, "x"]))}, "b.json", "a number"),
        (GOOD["labelme"] | {"b.json": '{"shapes": [{"label": '}, "b.json", "cut short"),
        (GOOD["labelme"] | {"b.json": '{"shapes": ' + "[" * 99 + "]" * 99 + "}"}, "b.json", "32 levels"),
        (GOOD["kitti"] | {"b.txt": KITTI_ROW + "Car 1 2 3"}, "b.txt:2", "14 numbers"),
        (GOOD["kitti"] | {"b.txt": KITTI_ROW.replace("40.5", "900")}, "b.jpg", "far outside"),
        (
            {"c.xml": cvat(image("a.jpg", BOX.format("")), image("b.jpg", '<blob label="ant"/>'))},
            "c.xml:3",
            "blob",
        ),
        (
            {
                "c.xml": cvat(
                    image("a.jpg"),
                    image("b.jpg", '<mask label="a" rle="1, 9" left="0" top="0" width="3" height="3"/>'),
                )
            },
            "c.xml:3",
            "more pixels",
        ),
        (
            {"p.json": [task("a.jpg"), task("b.jpg", annotations=[{"result": []}] * 2)]},
            "p.json:2",
            "ground truth",
        ),
        ({"p.json": [task("a.jpg"), task("b.jpg", STUDIO_BOX | {"width": 900})]}, "p.json:2", "far outside"),
        ({"p.json": [task("a.jpg"), task("b.jpg", {"rle": [0, 0, 48]})]}, "p.json:2", "cut short"),
    ],
)
def test_what_cannot_be_applied_is_reported_and_makes_no_background(files, place, cause, tmp_path):
    [problem] = pack_files(tmp_path, pictures("a.jpg b.jpg") | files, strict=False).problems
    assert (problem.file, cause in problem.cause) == (place, True)
    assert [name for name, _ in lp.Dataset(tmp_path / "pack").samples] == ["a.jpg"]


def test_real_labelme_files_give_a_box_around_each_instance(real_data, tmp_path):
    source = real_data / "annotated/labelme/instance_segmentation"
    lp.pack(source, tmp_path, progress=False)
    data = lp.Dataset(tmp_path)
    for i, file in enumerate(sorted(source.rglob("*.json"))):
        instances = {}
        for number, each in enumerate(json.loads(file.read_text())["shapes"]):
            group = -1 - number if each["group_id"] is None else each["group_id"]
            instances.setdefault((each["label"], group), []).extend(each["points"])
        boxes = [[*np.min(points, 0), *np.max(points, 0)] for points in instances.values()]
        assert [name for name, _ in objects_of(data, i)] == [name for name, _ in instances]
        np.testing.assert_allclose(data.label(i)["boxes"], boxes, atol=0.01)


@pytest.mark.slow
def test_real_cvat_masks_come_back_exactly(real_data, tmp_path):
    source = real_data / "annotated/cvat"
    lp.pack(source, tmp_path, progress=False)
    data, first = lp.Dataset(tmp_path), ElementTree.parse(source / "annotations.xml").find("image")
    for i, mask in enumerate(first.findall("mask")[:3]):
        left, top, width, height = (int(mask.get(key)) for key in ("left", "top", "width", "height"))
        runs = json.loads(f"[{mask.get('rle')}]")
        patch = np.repeat(np.arange(len(runs)) % 2, runs).reshape(height, width)
        found = drawn_mask(data.label(0), i, int(first.get("height")), int(first.get("width")))
        assert np.array_equal(found[top : top + height, left : left + width], patch)
        assert found.sum() == patch.sum()


def test_real_kitti_rows_give_their_classes_and_boxes(real_data, tmp_path):
    source = real_data / "annotated/kitti"
    lp.pack(source, tmp_path, progress=False)
    for split in ("train", "val"):
        data = lp.Dataset(tmp_path, split)
        for i, name in enumerate((source / f"{split}.txt").read_text().split()):
            rows = map(str.split, (source / f"training/label_2/{name}.txt").read_text().splitlines())
            assert objects_of(data, i) == [(row[0], list(map(float, row[4:8]))) for row in rows]
