"""Well-known layouts are packed rightly: unasked, or by one of the commands that the question offers."""

import io
import subprocess

import numpy as np
import pytest
from deep import tiff
from offers import ARRAY, MASK, drawn, offered, outcome, outcomes, photo
from PIL import Image
from sources import encoded, save, zipped

import lumi_pack as lp

N = "1 2 3"


def lines(pattern, words):
    return "".join(pattern.format(word) + "\n" for word in words.split())


def darkened(seed):
    return encoded(np.asarray(Image.open(io.BytesIO(photo(seed)))) // 4)


UNASKED = {
    "numbered classes": (drawn("<c>/<n>.jpg", c="cat dog", n=N), "train 6; cat dog"),
    "Caltech": (drawn("<c>/image_000<n>.jpg", c="ant bass crab", n=N), "train 9; ant bass crab"),
    "EuroSAT": (drawn("2750/<c>/<c>_<n>.jpg", c="Forest River", n=N), "train 6; Forest River"),
    "GTSRB": (drawn("Images/0000<c>/0000<n>_0000<m>.png", c="0 1", n=N, m="0 1"), "train 12; 00000 00001"),
    "short names": (drawn("<c>/p<n>.jpg", c="cat dog", n=N), "train 6; cat dog"),
    "a few photos": (drawn("trip/<n>.jpg", n="beach city hill"), "train 3; trip"),
    "GlaS": (
        drawn("<s>_<n>.png", "mask:<s>_<n>_anno.png", s="train testA testB", n=N),
        "train 3, testA 3, testB 3; masks",
    ),
    "splits in the names": (
        drawn("<c>/<s>_<n>.jpg", c="ant bee", s="train test", n=N),
        "train 6, test 6; ant bee",
    ),
    "face masks": (drawn("<c>/<n>.jpg", c="with_mask without_mask", n=N), "train 6; with_mask without_mask"),
    "vehicles": (drawn("<s>/<c>/<n>.jpg", s="train test", c="bus train", n=N), "train 6, test 6; bus train"),
    "brain MRI": (drawn("<s>/<c>/<n>.jpg", s="Training Testing", c="no yes", n=N), "train 6, test 6; no yes"),
    "Intel scenes": (
        drawn(
            "seg_<s>/seg_<s>/<c>/<n>.jpg", "seg_pred/seg_pred/<n>.jpg", s="train test", c="sea street", n=N
        ),
        "seg_pred 3, seg_test 6, seg_train 6; sea street",
    ),
    "splits within classes": (
        drawn("<c>/<s>/<n>.jpg", c="hill lake", s="train test", n=N),
        "train 6, test 6; hill lake",
    ),
    "Food-101": (
        drawn("images/<c>/<n>.jpg", c="pie soup", n=N)
        | {"meta/train.txt": "pie/1\npie/3\nsoup/1\nsoup/2", "meta/test.txt": "pie/2\nsoup/3"}
        | {"meta/train.json": {"pie": ["pie/1", "pie/3"]}, "meta/classes.txt": "pie\nsoup"},
        "train 4, test 2; pie soup",
    ),
    "MIT Indoor": (
        drawn("Images/<c>/<c><n>.jpg", c="bar gym", n="1 2")
        | {"TrainImages.txt": "bar/bar1.jpg\ngym/gym1.jpg", "TestImages.txt": "bar/bar2.jpg\ngym/gym2.jpg"},
        "train 2, test 2; bar gym",
    ),
    "CycleGAN": (
        drawn("<s>/<s><n>.jpg", s="trainA trainB testA testB", n="1"),
        "testA 1, testB 1, trainA 1, trainB 1",
    ),
    "ADE20K": (
        drawn(
            "images/<s>/ADE_<s>_<n>.jpg", "mask:annotations/<s>/ADE_<s>_<n>.png", s="training validation", n=N
        ),
        "train 3, val 3; masks",
    ),
    "Cityscapes": (
        drawn(
            "leftImg8bit/<s>/<c><s>/<c>_00<n>_019_leftImg8bit.png",
            "mask:gtFine/<s>/<c><s>/<c>_00<n>_019_gtFine_<k>.png",
            s="train val",
            c="ulm bonn",
            n="1 2",
            k="labelIds instanceIds color",
        ),
        "train 4, val 4; masks; folder",
    ),
    "Carvana": (
        drawn("train/a<n>f_01.jpg", "mask:train_masks/a<n>f_01_mask.png", "test/b<n>f_01.jpg", n=N),
        "train 3, test 3; masks",
    ),
    "CamVid": (
        drawn("<s>/x<s><n>.png", "mask:<s>annot/x<s><n>.png", s="train val", n=N),
        "train 3, val 3; masks",
    ),
    "ISIC": (
        drawn(
            "ISIC_<s>_Input/ISIC_0<n>.jpg",
            "mask:ISIC_<s>_GroundTruth/ISIC_0<n>_segmentation.png",
            s="Training Test",
            n=N,
        ),
        "train 3, test 3; masks",
    ),
    "DAVIS": (
        drawn(
            "JPEGImages/480p/<c>/0000<n>.jpg", "mask:Annotations/480p/<c>/0000<n>.png", c="bear boat car", n=N
        )
        | {"ImageSets/2017/train.txt": "bear\nboat", "ImageSets/2017/val.txt": "car"},
        "train 6, val 3; masks; folder",
    ),
    "a folder for each patient": (
        drawn("TCGA_<p>/TCGA_<p>_<n>.png", "mask:TCGA_<p>/TCGA_<p>_<n>_mask.png", p="CS_49 DU_58", n=N),
        "train 6; masks; folder",
    ),
    "mixed endings": (drawn("images/a.jpg", "images/b.png", "mask:masks/<n>.png", n="a b"), "train 2; masks"),
}

ASKED = {
    "dogs and cats": (
        drawn("train/<c>.<n>.jpg", "test1/<n>.jpg", c="cat dog", n=N),
        "train 6, test 3; cat dog",
    ),
    "UTKFace": (
        drawn("UTKFace/<a>_<s>_2_2017<a><s><n>.jpg.chip.jpg", a="9 25", s="0 1", n="1 2"),
        "train 8; ; number1 number2 number3",
    ),
    "Market-1501": (
        drawn(
            "bounding_box_train/000<p>_c<n>s1_0045_03.jpg",
            "<s>/001<p>_c<n>s2_0051_00.jpg",
            s="bounding_box_test query",
            p="2 7",
            n=N,
        ),
        "train 6, test 6, query 6; 0002 0007 0012 0017",
    ),
    "Oxford Pets": (
        drawn("images/<c>_<n>.jpg", "mask:annotations/trimaps/<c>_<n>.png", c="pug great_dane", n=N)
        | {"annotations/trainval.txt": lines("{} 1 1 1", "pug_1 pug_2 great_dane_1 great_dane_2")}
        | {"annotations/test.txt": lines("{} 1 1 1", "pug_3 great_dane_3")},
        "train 4, test 2; great_dane pug",
    ),
    "CUB": (
        drawn("images/00<c>/bird<c>_<n>.jpg", c="1.Auk 2.Tern", n="1 2")
        | {
            "images.txt": "".join(
                f"{i + 1} 00{c}/bird{c}_{i % 2 + 1}.jpg\n"
                for i, c in enumerate(["1.Auk"] * 2 + ["2.Tern"] * 2)
            )
        }
        | {"train_test_split.txt": "1 0\n2 1\n3 1\n4 1\n"},
        "train 3, test 1; 001.Auk 002.Tern",
    ),
    "DTD": (
        drawn("images/<c>/<c>_000<n>.jpg", c="dotted woven", n="1 2")
        | {
            f"labels/{split}{fold}.txt": lines(f"{{0}}/{{0}}_000{(fold + i) % 2 + 1}.jpg", "dotted woven")
            for i, split in enumerate(["train", "test"])
            for fold in (1, 2)
        },
        "train 2, test 2; dotted woven",
    ),
    "MVTec": (
        drawn(
            "<k>/train/good/00<n>.png",
            "<k>/test/<c>/00<n>.png",
            "mask:<k>/ground_truth/<d>/00<n>_mask.png",
            k="nut tile",
            c="good cut hole",
            d="cut hole",
            n="0 1",
        ),
        "train 4, test 12; cut good hole; mask folder",
    ),
    "one category of MVTec": (
        drawn(
            "train/good/00<n>.png",
            "test/<c>/00<n>.png",
            "mask:ground_truth/cut/00<n>_mask.png",
            c="good cut",
            n="0 1",
        ),
        "train 2, test 4; cut good; mask",
    ),
    "classes with masks": (
        drawn("<c>/images/<c>-<n>.png", "mask:<c>/masks/<c>-<n>.png", c="COVID Normal", n=N),
        "train 6; COVID Normal; mask",
    ),
    "DIV2K": (
        drawn("DIV2K_<s>_HR/000<n>.png", "DIV2K_<s>_LR_bicubic/X2/000<n>x2.png", s="train valid", n=N),
        "train 3, val 3; ; hr lr_bicubic_x2",
    ),
    "LEVIR": (
        drawn("<s>/<k>/<s>_<n>.png", "mask:<s>/label/<s>_<n>.png", s="train val", k="A B", n=N),
        "train 3, val 3; masks; a b",
    ),
    "LOL": (
        drawn("our485/<k>/<n>.png", "eval15/<k>/9.png", k="high low", n=N),
        "train 3, val 1; ; high low folder",
    ),
    "pairs that only their content shows": (
        {f"{k}/{n}.png": make(n) for k, make in [("day", photo), ("night", darkened)] for n in (1, 2, 3)},
        "train 3; ; day night",
    ),
    "pairs by name": (drawn("<k>/<n>.jpg", k="photo sketch", n="anna bert carl"), "train 3; ; photo sketch"),
    "7-Scenes": (
        drawn("seq/frame-00<n>.color.png", "seq/frame-00<n>.depth.png", n=N)
        | {f"seq/frame-00{n}.pose.txt": "1 0" for n in (1, 2, 3)},
        "train 3; ; color depth pose",
    ),
    "DRIVE": (
        drawn(
            "<s>/images/2<n>_<s>.png",
            "mask:<s>/1st_manual/2<n>_manual1.png",
            "mask:<s>/mask/2<n>_<s>_mask.png",
            s="training test",
            n=N,
        ),
        "train 3, test 3; masks",
    ),
    "a mask under the same name": (drawn("<n>.jpg", "mask:<n>.png", n=N), "train 3; masks"),
    "a sidecar in class folders": (
        drawn("<c>/<c><n>.jpg", c="cat dog", n=N)
        | {f"{c}/{c}{n}.json": {"age": n} for c in ("cat", "dog") for n in (1, 2, 3)},
        "train 6; cat dog; json",
    ),
    "Places": (drawn("<c>/<n>.jpg", c="a/alley a/attic b/barn", n="1"), "train 3; a/alley a/attic b/barn"),
    "PlantVillage": (drawn("<k>/<c>/<c><n>.jpg", k="color grey", c="rust scab", n=N), "train 6; rust scab"),
    "patients above classes": (
        drawn("<p>/<c>/<p>_x<n>_<c>.png", p="8863 8864", c="0 1", n="1"),
        "train 4; 0 1",
    ),
    "a level under splits": (
        drawn("<s>/<k>/<c>/<k><c><n>.jpg", s="train val", k="old new", c="ring star", n="1"),
        "train 4, val 4; ring star",
    ),
    "a copy inside": (
        drawn("cells/<c>/<n>.jpg", "cells/cells/<c>/<n>.jpg", c="ill well", n="1"),
        "train 2; ill well",
    ),
    "a test folder among classes": (
        drawn("<c>/<c><n>.jpg", c="cat dog test", n=N),
        "train 6, test 3; cat dog",
    ),
    "letter case and spaces": (
        drawn("<c>/1.jpg", c="train/Cat train/sea_lion val/cat") | drawn("val/Sea Lion/1.jpg"),
        "train 2, val 2; Cat sea_lion",
    ),
    "previews beside masks": (
        drawn(
            "train/image/<n>.png",
            "mask:train/label/<n>.png",
            "train/aug/image_<n>_7<n>.png",
            "mask:train/aug/mask_<n>_7<n>.png",
            "test/<n>.png",
            "test/<n>_predict.png",
            n=N,
        ),
        "train 3, test 3; masks",
    ),
    "arrays": (
        {f"{s}/{k}/{n}.npy": ARRAY for s in ("train", "val") for k in "xy" for n in "ab"},
        "train 2, val 2; ; x y",
    ),
    "a copy of splits inside": (
        drawn("xray/<s>/<c>/<c><s>.jpg", "xray/xray/<s>/<c>/<c><s>.jpg", s="train val test", c="ill well"),
        "train 2, val 2, test 2; ill well",
    ),
    "a list with a name of its own": (
        drawn("<c>/<n>.jpg", c="cat dog", n=N) | {"unseen.txt": "cat/1.jpg\ndog/1.jpg"},
        "train 4, test 2; cat dog",
    ),
    "masks that are photos": (
        drawn("<s>_<k>/<n>.jpg", s="train val", k="images masks", n="a b c"),
        "train 3, val 3; ; images masks",
    ),
    "a table with a name of its own": (
        drawn("img/<n>.jpg", n="a b c") | {"mine.txt": "img/a.jpg 0\nimg/b.jpg 1\nimg/c.jpg 0"},
        "train 3; 0 1; file label row",
    ),
    "Office-31": (
        drawn("<d>/images/<c>/frame_<n>.jpg", d="amazon webcam", c="ant bee", n=N),
        "train 12; ant bee",
    ),
    "VisDA": (
        drawn("<s>/<c>/<n>.jpg", "test/trunk0<n>/a<n>.jpg", s="train validation", c="ant bee", n=N),
        "train 6, val 6, test 3; ant bee",
    ),
    "test labels only in a table": (
        drawn("Train/<c>/<c><n>.png", "Test/t<n>.png", c="0 1", n="1 2")
        | {"Train.csv": "ClassId,Path\n" + lines("{0[0]},Train/{0[0]}/{0}.png", "01 02 11 12")}
        | {"Test.csv": "ClassId,Path\n0,Test/t1.png\n1,Test/t2.png"},
        "train 4, test 2; 0 1; ClassId Path row",
    ),
    "parts": (drawn("images_part_<p>/<p><n>.jpg", p="1 2", n=N), "train 6"),
    "a cover": (drawn("<c>/<n>.jpg", "cover.jpg", c="cat dog", n=N), "train 6; cat dog"),
    "names that a shell or a pattern would misread": (
        drawn("it's {a}*=$(x)/<k>/<n>.jpg", k="in\x01`x` out,\\put", n="anna bert"),
        "train 2; ; in_x out_put",
    ),
}


@pytest.mark.parametrize("name", UNASKED)
def test_an_evident_layout_needs_no_flag(name, tmp_path):
    files, expected = UNASKED[name]
    assert offered(tmp_path, files) is None
    assert outcome(tmp_path / "pack") == expected


@pytest.mark.parametrize("name", ASKED)
def test_a_doubtful_layout_is_a_question_with_a_command_that_is_right(name, tmp_path):
    files, expected = ASKED[name]
    commands = offered(tmp_path, files)
    assert commands
    assert not (tmp_path / "pack").exists()
    assert expected in outcomes(tmp_path, commands), "\n".join(commands)


def test_a_question_keeps_the_other_options_and_ends_with_status_2(tmp_path):
    save(tmp_path / "-my photos", ASKED["dogs and cats"][0])
    command = ["lumi-pack", "pack", "--resize", "24", "--", "-my photos", "pack"]
    asked = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert asked.returncode == 2
    first, counts, example = asked.stderr.split("\n")[2:5]
    assert (counts.strip(), example.strip()) == (
        "train 6, test 3; 2 classes: cat, dog",
        "train/dog.1.jpg has the class dog",
    )
    subprocess.run(["bash", "-c", first], cwd=tmp_path, check=True)
    assert lp.Dataset(tmp_path / "pack")[0][0].size == (32, 24)


def test_an_archive_in_place_is_asked_about_too_and_its_index_keeps_the_answer(tmp_path):
    files = drawn("<k>/<n>.jpg", k="photo scan", n="anna bert") | {"outline/anna.png": MASK}
    archive = save(tmp_path, {"own.zip": zipped(files)}) / "own.zip"
    with pytest.raises(lp.UsageError, match="lumi-pack index") as question:
        lp.Dataset(archive)
    command = next(line for line in str(question.value).split("\n") if "--layout folders" in line)
    subprocess.run(["bash", "-c", command], check=True)
    assert lp.Dataset(archive).classes == ["outline", "photo", "scan"]


@pytest.mark.parametrize("path", ["<n>/<n>_<b>.tif", "<n>_<b>.tif", "<n>/<b>.tif"])
def test_the_first_offer_for_a_file_for_each_band_stacks_them(tmp_path, path):
    bands = {"B02": 2, "B8A": 8, "B11": 11}
    files = {
        path.replace("<n>", f"S2A_{name}").replace("<b>", band): tiff(np.full((1, 8, 8), number, np.uint16))
        for name in ("north_1", "north_2", "south_1")
        for band, number in bands.items()
    }
    assert next(outcomes(tmp_path, offered(tmp_path, files))) == "train 3"
    assert lp.Dataset(tmp_path / "pack")[0][0][:, 0, 0].tolist() == [2, 8, 11]


def test_the_first_offer_for_photos_with_depth_gives_the_photos_first(tmp_path):
    depth = np.kron(np.arange(48).reshape(6, 8) * 100, np.ones((8, 8))).astype(np.uint16)
    files = drawn("rgb/<n>.png", n=N) | {f"depth/{name}.png": encoded(depth) for name in N.split()}
    next(outcomes(tmp_path, offered(tmp_path, files)))
    data = lp.Dataset(tmp_path / "pack", label_field="depth")
    assert data.name(0).startswith("rgb/")
    assert np.array_equal(data[0][1][0], depth)
