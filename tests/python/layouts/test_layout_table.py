import io
import json
import random

import numpy as np
import pandas as pd
import pytest
from sources import JPEG, classes_by_name, opened, pack_files, pictures, save, sideways

import lumi_pack as lp

IMAGES = pictures("images", "a.jpg b.jpg c.jpg")
CLEAN = "image,label,age,weight,kids\na.jpg,T-Shirt,3,1.5,True\n"
CLEAN += "b.jpg,Not sure,40,,False\nc.jpg,T-Shirt,5,2,False\n"


def check_against_pandas(data, frame):
    assert list(data.fields) == [*frame.columns, "row"]
    for name in frame.columns:
        found = data.column(name)
        if isinstance(found, list):
            assert found == frame[name].fillna("").tolist()
        else:
            np.testing.assert_array_equal(found, frame[name].to_numpy(), strict=True)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",,\r\n"),
        "\ufeff" + CLEAN,
        "sep=,\n" + CLEAN,
        "\n".join(",".join(f' "{cell}"' for cell in line.split(",")) for line in CLEAN.split("\n")),
        CLEAN.replace("\n", "\n\n,,,,\n"),
        "Clothes, as of May,,,,\nby the lab\n\n" + CLEAN,
        CLEAN.replace("True", "TRUE"),
    ],
)
def test_a_table_as_people_save_it_gives_what_pandas_reads_of_the_clean_one(text, tmp_path):
    data = opened(tmp_path, IMAGES | {"clothes.csv": text})
    check_against_pandas(data, pd.read_csv(io.StringIO(CLEAN)))
    assert (data.classes, data.targets) == (["Not sure", "T-Shirt"], [1, 0, 1])


def test_any_text_that_pandas_writes_comes_back(tmp_path):
    chance = random.Random(0)
    texts = ["x" + "".join(chance.choices('a,;"\n\t|ä ', k=8)) + "y" for _ in range(30)]
    frame = pd.DataFrame(
        {
            "file": [f"{i:02}.jpg" for i in range(30)],
            "note": texts,
            "n": [chance.getrandbits(62) for _ in texts],
        }
    )
    for separator in ",;\t":
        files = pictures(" ".join(frame.file)) | {"t.csv": frame.to_csv(index=False, sep=separator)}
        check_against_pandas(opened(tmp_path, files), frame)


@pytest.mark.parametrize(
    "files",
    [
        {"t.csv": "IMAGE,Label\nA.JPG,x\nB.jpg,y\nc.Jpg,x"},
        {"t.csv": "id,class\nc,x\nb,y\na,x"},
        {"t.csv": "a.jpg,x\nb.jpg,y\nc.jpg,x"},
        {"t.csv": ",label,path\n0,x,C:\\me\\images\\a.jpg\n1,y,/content/b.jpg\n2,x,./images/c.jpg"},
        {"labels.txt": "a.jpg x\nb.jpg y\nc.jpg x"},
        {"train.csv": "id,breed\na,x\nb,y\nc,x", "sample_submission.csv": "id,breed\na,y\nb,y\nc,y"},
        {
            "images/metadata.jsonl": "\n".join(
                json.dumps({"file_name": f"{n}.jpg", "label": v}) for n, v in zip("abc", "xyx", strict=True)
            )
        },
        {
            "export.json": [
                {"image": f"/data/upload/1/{n}.jpg", "id": 4, "choice": v}
                for n, v in zip("abc", "xyx", strict=True)
            ]
        },
    ],
)
def test_rows_find_their_pictures_and_classes_as_tools_write_them(files, tmp_path):
    opened(tmp_path, IMAGES | files)
    assert classes_by_name(tmp_path / "pack") == {"train": dict(zip(IMAGES, "xyx", strict=True))}


def test_names_in_a_list_of_pictures_and_labels_may_have_spaces(tmp_path):
    files = {"img/a 1.jpg": JPEG, "img/c.jpg": JPEG, "file_list.txt": "img/a 1.jpg 1\nimg/c.jpg 0"}
    assert list(opened(tmp_path, files).samples) == [("img/a 1.jpg", 1), ("img/c.jpg", 0)]


def test_a_column_like_classes_under_another_name_is_a_question(tmp_path):
    files = pictures("a.jpg b.jpg c.jpg d.jpg") | {"t.csv": "file,dx,age\na,x,1\nb,y,2\nc,x,3\nd,y,4"}
    with pytest.raises(lp.UsageError, match=r"(?s)--label-field dx.*--layout table"):
        pack_files(tmp_path, files)
    assert opened(tmp_path, {}, layout="table").targets == [-1] * 4


def test_a_table_that_labels_more_than_the_class_folders_is_not_passed_over(tmp_path):
    files = pictures("train/0/a.jpg train/1/b.jpg test/c.jpg") | {
        "train.csv": "path,label\ntrain/0/a.jpg,0\ntrain/1/b.jpg,1",
        "test.csv": "path,label\ntest/c.jpg,1",
    }
    with pytest.raises(lp.UsageError, match="--layout table"):
        pack_files(tmp_path, files)
    assert opened(tmp_path, {}, "test", layout="table").targets == [1]


def test_a_count_above_the_header_is_not_the_picture_of_that_number(tmp_path):
    files = pictures("01.jpg 02.jpg") | {"labels.txt": "2\nBald Male\n01.jpg -1  1\n02.jpg  1  1"}
    assert opened(tmp_path, files).column("multi_hot").tolist() == [[0, 1], [1, 1]]


def test_whole_numbers_are_their_own_classes_and_each_table_serves_its_split(tmp_path):
    files = {"train.csv": "id,label,site\n1,10,7\n2,2,8", "test.csv": "id,site\n1,9"}
    data = opened(tmp_path, pictures("train_images/001.jpg train_images/002.jpg test_images/001.jpg") | files)
    test = lp.Dataset(tmp_path / "pack", "test")
    assert (data.targets, len(data.classes), data.fields["label"]) == ([10, 2], 11, "int64")
    assert (list(test.samples), test.column("site").tolist()) == ([("test_images/001.jpg", -1)], [9])


@pytest.mark.parametrize(
    "text",
    [
        "3\ncat dog\na.jpg  1 -1\nb.jpg  1  1\nc.jpg -1  1",
        "filename, cat, dog\na.jpg, 1, 0\nb.jpg, 1, 1\nc.jpg, 0, 1",
        *(f"file,cat,dog\na.jpg,1,{gap}\nb.jpg,1,1\nc.jpg,0,1" for gap in ("", "NA", "NaN", "n/a")),
        "image,label\na,['cat']\nb,\"['cat', 'dog']\"\nc,['dog']",
    ],
)
def test_several_classes_a_picture_give_a_multi_hot_vector(text, tmp_path):
    data = opened(tmp_path, IMAGES | {"t.csv": text})
    [(_, labels)] = lp.Loader(data, 3, shuffle=False)
    assert (data.classes, labels.tolist(), str(labels.dtype)) == (
        ["cat", "dog"],
        [[1, 0], [1, 1], [0, 1]],
        "torch.float32",
    )


@pytest.mark.parametrize("foxes", [(-1, 0, 1), (-1, "", 1)])
def test_a_class_with_unsure_marks_is_not_misread_in_silence(foxes, tmp_path):
    files = IMAGES | {"t.csv": "file,dog,fox\na.jpg,0,{}\nb.jpg,1,{}\nc.jpg,1,{}".format(*foxes)}
    with pytest.raises(lp.UsageError, match=r"t\.csv: has -1 in 1 column, such as fox"):
        pack_files(tmp_path, files)
    assert opened(tmp_path, {}, label_field="dog").targets == [0, 1, 1]


@pytest.mark.parametrize("separator", ["|", " ", ";"])
def test_only_the_separator_cuts_a_cell_into_classes(separator, tmp_path):
    files = IMAGES | {"t.csv": f"image,label\na,sea\nb,sea{separator}lion\nc,lion"}
    with pytest.raises(lp.UsageError, match=r"(?s)--separator '.'.*--separator none"):
        pack_files(tmp_path, files)
    assert opened(tmp_path, {}, separator=separator).column("multi_hot").tolist() == [[0, 1], [1, 1], [1, 0]]
    assert opened(tmp_path, {}, separator="none").classes == ["lion", "sea", f"sea{separator}lion"]


def test_samples_come_in_the_order_of_the_rows_and_know_their_numbers(tmp_path):
    names = [f"{number}.jpg" for number in np.random.default_rng(0).permutation(12)]
    frame = pd.DataFrame({"file": names, "label": list("xyz") * 4, "split": ["train", "val"] * 6})
    pack_files(tmp_path, pictures(" ".join(names)) | {"t.csv": frame.to_csv(index=False)})
    for split, rows in frame.groupby("split"):
        data = lp.Dataset(tmp_path / "pack", split)
        assert (data.column("row").tolist(), data.column("file")) == (rows.index.tolist(), rows.file.tolist())


@pytest.mark.parametrize(("name", "size"), [("metadata.csv", (48, 64)), ("labels.csv", (64, 48))])
def test_hugging_faces_metadata_is_for_upright_pictures(name, size, tmp_path):
    assert opened(tmp_path, {"a.jpg": sideways(), name: "file_name,label\na.jpg,x"})[0][0].size == size


def test_an_appended_table_keeps_its_own_rule_for_rotation_and_may_have_new_row_numbers(tmp_path):
    pack_files(tmp_path, {"a.jpg": sideways(), "labels.csv": "file_name,label\na.jpg,x"})
    more = {"a.jpg": sideways(), "b.jpg": sideways(), "metadata.csv": "file_name,label\nb.jpg,y\na.jpg,x"}
    lp.append(tmp_path / "pack", save(tmp_path / "more", more), progress=False)
    assert [picture.size for picture, _ in lp.Dataset(tmp_path / "pack")] == [(64, 48), (48, 64)]


def test_metadata_that_was_read_without_rotation_stays_so_in_a_repack_and_in_appends(tmp_path):
    written_by_0_2_0 = '{"file_name": "a.jpg", ".split": "train", "label": "x"}'
    pack_files(tmp_path, {"a.jpg": sideways(), "metadata.jsonl": written_by_0_2_0})
    for name in "bc":
        more = {f"{name}/a.jpg": sideways(), f"{name}/metadata.jsonl": '{"file_name": "a.jpg", "label": "x"}'}
        lp.append(tmp_path / "pack", save(tmp_path / name, more), progress=False)
    assert [picture.size for picture, _ in lp.Dataset(tmp_path / "pack")] == [(64, 48)] * 3


def test_keys_that_few_rows_have_share_a_field(tmp_path):
    rows = [json.dumps({"file_name": f"{i}.jpg", "label": "x", f"tag{i}": 2}) for i in range(50)]
    data = opened(tmp_path, pictures(" ".join(f"{i}.jpg" for i in range(50))) | {"t.jsonl": "\n".join(rows)})
    assert (data.column("tag0")[0], data.column("rare_keys")[49], len(data.fields)) == (2, {"tag49": 2}, 36)


@pytest.mark.parametrize(
    "files",
    [
        {"t.csv": "a.jpg,16,12,32,24,ant\nb.jpg,,,,,\na.jpg,0,0,8,6,bee"},
        {"t.csv": "id,x,y,w,h,label\na,16,12,16,12,0\na,0,0,8,6,1\nb,,,,,"},
        {"t.csv": 'id,bbox,label\na,"[16, 12, 16, 12]",0\na,"[0, 0, 8, 6]",1\nb,,'},
        {
            "t.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\n"
            "a.jpg,64,48,0,16,12,32,24\na.jpg,64,48,1,0,0,8,6\nb.jpg,64,48,,,,,"
        },
        {"t.csv": "ImageID,LabelName,XMin,YMin,XMax,YMax\na,0,.25,.25,.5,.5\na,1,0,0,.125,.125\nb,,,,,"},
        {
            "images/metadata.jsonl": '{"file_name": "a.jpg", "objects": '
            '{"bbox": [[16, 12, 16, 12], [0, 0, 8, 6]], "category": [0, 1]}}\n'
            '{"file_name": "b.jpg", "objects": {"bbox": [], "category": []}}'
        },
    ],
)
def test_boxes_in_a_table_are_objects(files, tmp_path):
    first, second = opened(tmp_path, IMAGES | files).targets
    assert (first["boxes"].tolist(), first["labels"].tolist()) == ([[16, 12, 32, 24], [0, 0, 8, 6]], [0, 1])
    assert second["boxes"].shape == (0, 4)


def test_corners_under_cocos_name_show_by_the_size_of_their_picture(tmp_path):
    row = {"file_name": "a.jpg", "objects": [{"bbox": [40, 30, 60, 45], "category": "ant"}]}
    assert opened(tmp_path, pictures("a.jpg") | {"t.jsonl": row}).label(0)["boxes"].tolist() == [
        [40, 30, 60, 45]
    ]


@pytest.mark.parametrize(
    ("table", "cell"), [("{},{}", '"1,040.25"'), ("{};{}", "1.040,25"), ("{};{}", "1 040,25")]
)
def test_a_number_with_thousands_and_decimals_is_read(table, cell, tmp_path):
    rows = [table.format(*row) for row in [("file", "target"), ("a", 2), ("b", cell), ("c", 3)]]
    assert list(opened(tmp_path, IMAGES | {"t.csv": "\n".join(rows)}).targets) == [2, 1040.25, 3]


def test_captions_and_measures_stay_as_they_are(tmp_path):
    assert opened(
        tmp_path, IMAGES | {"t.csv": "file,caption\na.jpg,an ant\na.jpg,it is\nb.jpg,a bee\nc.jpg,a cow"}
    ).label(0) == ["an ant", "it is"]
    assert opened(tmp_path, {"t.csv": CLEAN}, label_field="weight").label(0) == 1.5
    assert opened(tmp_path, {"t.csv": "file,age,size\na.jpg,3,4\nb.jpg,5,6\nc.jpg,7,8"}).targets == [
        -1,
        -1,
        -1,
    ]


def test_a_split_column_gives_the_splits(tmp_path):
    opened(tmp_path, IMAGES | {"t.csv": "file,label,Split\na,x,Training\nb,y,valid\nc,x,train"})
    assert {split: len(samples) for split, samples in classes_by_name(tmp_path / "pack").items()} == {
        "train": 2,
        "val": 1,
    }


@pytest.mark.parametrize(
    ("row", "cause", "count"),
    [
        ("c.jpg,x,y", "has 3 cells", 3),
        ("c.jpg,y", "another label than t.csv:5", 2),
        ("twin.jpg,x", "may be", 3),
    ],
)
def test_a_row_that_cannot_be_used_is_reported_by_file_and_line(row, cause, count, tmp_path):
    files = (
        IMAGES
        | pictures("images/p images/q", "twin.jpg")
        | {"t.csv": f'file,label\na.jpg,"x\nx"\nb.jpg,y\nc.jpg,x\n{row}\n'}
    )
    [problem] = pack_files(tmp_path, files, layout="table").problems
    assert problem.file == "t.csv:6"
    assert cause in problem.cause
    assert len(lp.Dataset(tmp_path / "pack")) == count


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"t.csv": "file,label\nx.jpg,1\ny.jpg,2"}, r"(?s)t\.csv:2.*labels none of its pictures"),
        ({"t.csv": 'file,label\na.jpg,1\nb.jpg,"2\nc.jpg,3'}, r"t\.csv:3: has a quote that is never closed"),
        ({"t.csv": "file,label\na.jpg,yö".encode("cp1252")}, "not UTF-8"),
        ({"t.csv": "file,label\na.jpg,x".encode("utf-16")}, "not UTF-8"),
        ({"t.jsonl": '{"file": "a.jpg", "x": ' + "[" * 100_000}, "limit of 32 levels"),
        ({"t.csv": "file,label\na.jpg,x" + "," * 20_000}, "limit of 10,000 columns"),
        ({"t.csv": "file,label" + ",n" * 10_001 + "\na.jpg,x" + ",2" * 10_001}, "limit of 10,000 columns"),
        ({"t.csv": "file,label,Label\na,x,y\nb,y,y"}, "two columns named label"),
        ({"t.csv": "file,label\na,Sea lion\nb,sea  lion"}, "differ only in"),
        ({"t.csv": "a.jpg,1,2\nb.jpg,3,4"}, "no header"),
        ({"t.csv": "file,xmin,ymin,xmax,ymax,xmin2\na,1,2,3,4,5"}, "further boxes"),
        ({"t.csv": "file,xmin,ymin,xmax,ymax,angle\na,1,2,3,4,5"}, "turned box"),
        ({"t.json": [{"image": "a.jpg", "annotations": [{"coordinates": {"x": 1}}]}]}, "not read as objects"),
        (
            {"t.csv": "file,label\na,x\nb,y", "u.csv": "file,label\na,y\nb,y"},
            "(?s)--labels t.csv.*--labels u.csv",
        ),
    ],
)
def test_a_table_that_cannot_label_its_pictures_is_an_error(files, message, tmp_path):
    with pytest.raises(lp.Error, match=message):
        pack_files(tmp_path, IMAGES | files)


@pytest.mark.parametrize(
    ("header", "cells", "classes"), [("cat,dog", "1,0", ["cat", "dog"]), ("label,n", "0.5,3", [])]
)
def test_one_odd_cell_is_reported_and_changes_no_other_label(header, cells, classes, tmp_path):
    rows = [f"file,{header}", "0.jpg,about 1,1", *(f"{i}.jpg,{cells}" for i in range(1, 12))]
    result = pack_files(
        tmp_path, pictures(" ".join(f"{i}.jpg" for i in range(12))) | {"t.csv": "\n".join(rows)}
    )
    assert ([problem.file for problem in result.problems], result.info["classes"]) == (["t.csv:2"], classes)
    assert np.asarray(lp.Dataset(tmp_path / "pack").label(0)).tolist() == ([1, 0] if classes else 0.5)


@pytest.mark.parametrize("cells", ["0,0 1,1 2,2 3,2a", "0;5 1;7 2;900 3;1,250", "0,1.5 1,2 2,3 3,#REF!"])
def test_an_odd_cell_among_few_numbers_stops_the_pack(cells, tmp_path):
    text = "\n".join([f"file{cells[1]}label", *cells.split()])
    with pytest.raises(lp.DataError, match=r"t\.csv:5"):
        pack_files(tmp_path, pictures("0.jpg 1.jpg 2.jpg 3.jpg") | {"t.csv": text}, strict=True)


def test_an_odd_cell_among_a_fields_decimals_is_reported_and_is_a_gap(tmp_path):
    result = pack_files(
        tmp_path, IMAGES | {"t.csv": "file,label,kg\na,x,\u22121.5\nb,x,2kg\nc,x,3"}, strict=False
    )
    assert [problem.file for problem in result.problems] == ["t.csv:3"]
    np.testing.assert_array_equal(lp.Dataset(tmp_path / "pack").column("kg"), [-1.5, np.nan, 3])


def test_labels_may_name_a_table_outside_the_source(tmp_path):
    (tmp_path / "mine.tsv").write_text("name\tage\nb\t7\n")
    data = opened(tmp_path, IMAGES | {"t.csv": CLEAN}, labels=tmp_path / "mine.tsv", label_field="age")
    assert list(data.samples) == [("images/b.jpg", 7)]


@pytest.mark.parametrize(
    ("name", "file"), [("table-clothing", "images.csv"), ("table-roboflow-multilabel", "test/_classes.csv")]
)
def test_real_tables_give_what_pandas_reads(name, file, real_data, tmp_path):
    lp.pack(real_data / "annotated" / name, tmp_path, progress=False)
    data, frame = lp.Dataset(tmp_path), pd.read_csv(real_data / "annotated" / name / file)
    if data.fields.pop("multi_hot", None):
        assert np.array_equal(data.column("multi_hot"), frame[data.classes])
    else:
        assert [data.classes[label] for label in data.targets] == frame.label.tolist()
    check_against_pandas(data, frame)


@pytest.mark.parametrize(
    ("folders", "cells", "listed", "classes", "training", "held_out"),
    [
        ("cat dog", "dog dog", None, ["cat", "dog"], [0, 1], [1, 1]),
        ("00003 00007", "7 3", None, ["00003", "00007"], [0, 1], [1, 0]),
        ("07 7 cat", "7 cat", None, ["07", "7", "cat"], [0, 1, 2], [1, 2]),
        ("07 7 cat", "07 cat", None, ["07", "7", "cat"], [0, 1, 2], [0, 2]),
        ("cat dog", "0 1", "dog\ncat", ["dog", "cat"], [1, 0], [0, 1]),
    ],
)
def test_a_table_of_held_out_pictures_completes_the_class_folders(
    folders, cells, listed, classes, training, held_out, tmp_path
):
    files = pictures("train", folders, "t.jpg") | pictures("val", "a.jpg b.jpg")
    files["val.txt"] = "a.jpg {}\nb.jpg {}".format(*cells.split())
    options = {"labels": "val.txt"}
    if listed:
        for told in ({}, options):
            with pytest.raises(lp.UsageError, match='has the class "0", but no class folder'):
                pack_files(tmp_path, files, **told)
        options["classes"] = save(tmp_path, {"order.txt": listed}) / "order.txt"
    pack_files(tmp_path, files, **options)
    train, val = (lp.Dataset(tmp_path / "pack", split) for split in ("train", "val"))
    assert (train.classes, train.targets, val.targets) == (classes, training, held_out)


@pytest.mark.parametrize(("cells", "held_out"), [("7 07", [1, 0]), ("07 07", [0, 0])])
def test_classes_that_are_one_number_stay_two_once_they_are_listed(cells, held_out, tmp_path):
    files = pictures("train", "07 7", "t.jpg") | pictures("val", "a.jpg b.jpg")
    files["val.txt"] = "a.jpg {}\nb.jpg {}".format(*cells.split())
    with pytest.raises(lp.UsageError, match='"07" and "7" are the same number'):
        pack_files(tmp_path, files, labels="val.txt")
    pack_files(tmp_path, files, labels="val.txt", classes=save(tmp_path, {"order": "07\n7"}) / "order")
    train, val = (lp.Dataset(tmp_path / "pack", split) for split in ("train", "val"))
    assert (train.classes, train.targets, val.targets) == (["07", "7"], [0, 1], held_out)


@pytest.mark.parametrize("slip", ["Cat", "cat.", "c at", "\uff43\uff41\uff54"])
def test_a_slip_in_a_class_name_is_no_further_class(slip, tmp_path):
    with pytest.raises(lp.UsageError, match="differ only in"):
        pack_files(tmp_path, IMAGES | {"t.csv": f"file,label\na.jpg,cat\nb.jpg,dog\nc.jpg,{slip}"})


def test_long_ids_with_a_gap_keep_their_digits_as_classes(tmp_path):
    first, second = str(2**60 + 1), str(2**60 + 2)
    data = opened(tmp_path, IMAGES | {"t.csv": f"image,label\na.jpg,{first}\nb.jpg,NA\nc.jpg,{second}"})
    assert (data.classes, data.targets) == ([first, second], [0, -1, 1])
