from xml.etree import ElementTree

import pytest
from sources import opened, pack_files, pictures, voc
from torchvision.datasets import VOCDetection

import lumi_pack as lp

ROOT = "VOCdevkit/VOC2012"
FILES = pictures(f"{ROOT}/JPEGImages", "a.jpg b.jpg c.jpg") | {
    f"{ROOT}/Annotations/a.xml": voc(("dog", 1, 2, 30, 40, 0), ("cat", 5.5, 6, 7, 8, 1)),
    f"{ROOT}/Annotations/b.xml": voc(("dog", 3, 3, 9, 9, 0)),
    f"{ROOT}/Annotations/c.xml": voc(),
}


def objects_of(data, index):
    label = data.label(index)
    rows = zip(label["labels"], label["boxes"].tolist(), label["difficult"].tolist(), strict=True)
    return [(data.classes[kind], box, difficult) for kind, box, difficult in rows]


def objects_by_torchvision(parsed):
    return [
        (
            each["name"],
            [float(each["bndbox"][key]) for key in ("xmin", "ymin", "xmax", "ymax")],
            int(each["difficult"]),
        )
        for each in parsed["annotation"]["object"]
    ]


def test_splits_order_and_boxes_are_those_of_torchvision(tmp_path):
    lists = {
        "Main/train": "b\na\n",
        "Main/val": "c\n",
        "Main/trainval": "a\nb\nc\n",
        "Main/dog_train": "a 1\n",
        "Segmentation/val": "a\n",
    }
    pack_files(tmp_path, FILES | {f"{ROOT}/ImageSets/{name}.txt": text for name, text in lists.items()})
    for split in ("train", "val", "trainval"):
        data, truth = lp.Dataset(tmp_path / "pack", split), VOCDetection(tmp_path / "source", image_set=split)
        assert [str(tmp_path / "source" / name) for name, _ in data.samples] == truth.images
        assert [objects_of(data, i) for i in range(len(data))] == [
            objects_by_torchvision(label) for _, label in truth
        ]


def test_a_real_dataset_gives_what_torchvision_reads(real_data, tmp_path):
    source = real_data / "annotated/voc-bccd"
    assert lp.pack(source, tmp_path, progress=False).problems == []
    data = lp.Dataset(tmp_path)
    names = (source / "ImageSets/Main/train.txt").read_text().split()
    parsed = [
        VOCDetection.parse_voc_xml(ElementTree.parse(source / f"Annotations/{name}.xml").getroot())
        for name in names
    ]
    assert [objects_of(data, i) for i in range(len(data))] == list(map(objects_by_torchvision, parsed))


def test_files_beside_their_pictures_need_no_lists(tmp_path):
    files = {
        "train/a.xml": voc(("dog", 1, 2, 3, 4, 0)),
        "valid/a.xml": voc(("cat", 1, 2, 3, 4, 1), size=(0, 0)),
    }
    data = opened(tmp_path, pictures("train valid", "a.jpg") | files, "val")
    assert (data.classes, objects_of(data, 0)) == (["cat", "dog"], [("cat", [1, 2, 3, 4], 1)])


def corners(*values):
    tags = zip(["xmin", "ymin", "xmax", "ymax"], values, strict=True)
    return "<bndbox>" + "".join(f"<{tag}>{value}</{tag}>" for tag, value in tags) + "</bndbox>"


@pytest.mark.parametrize(
    ("inside", "boxes"),
    [
        (corners(1, 2, 3, 4) + corners(5, 6, 7, 8), [[1, 2, 3, 4], [5, 6, 7, 8]]),
        (corners(1, 2, 30, 40) + f"<part><name>head</name>{corners(5, 6, 7, 8)}</part>", [[1, 2, 30, 40]]),
        (
            corners(10, 20, 40, 30)
            + "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>",
            [[20, 10, 30, 40]],
        ),
        (
            "<robndbox><cx>25</cx><cy>25</cy><w>30</w><h>10</h><angle>1.570796</angle></robndbox>",
            [[20, 10, 30, 40]],
        ),
        ("<polygon><x1>1</x1><y1>2</y1><x2>9</x2><y2>2</y2><x3>5</x3><y3>8</y3></polygon>", [[1, 2, 9, 8]]),
    ],
    ids=["two boxes", "part", "CVAT", "roLabelImg", "polygon"],
)
def test_what_tools_add_to_an_object_is_applied(inside, boxes, tmp_path):
    text = f"<annotation><objects><object><name>ant</name>{inside}</object></objects></annotation>"
    assert (
        opened(tmp_path, pictures("a.jpg") | {"a.xml": text}).label(0)["boxes"].round(decimals=2).tolist()
        == boxes
    )


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (voc(("dog", 1, 2, "wide", 4, 0)), 3, "expected a number for xmax"),
        (voc(("dog", 1, 2, 3, 4, 0))[:-30], 3, "not valid XML"),
        ('<!DOCTYPE a [<!ENTITY a "b">]>' + voc(("&a;", 1, 2, 3, 4, 0)), 1, "entities"),
        ("<annotation>" + "<a>" * 100_000, 1, "limit of 32 levels"),
    ],
    ids=["word", "cut", "entity", "deep"],
)
def test_a_file_that_cannot_be_used_is_reported_by_line(text, line, cause, tmp_path):
    [problem] = pack_files(tmp_path, FILES | {f"{ROOT}/Annotations/b.xml": text}).problems
    assert problem.file == f"{ROOT}/Annotations/b.xml:{line}"
    assert cause in problem.cause
    assert len(lp.Dataset(tmp_path / "pack")) == 2
