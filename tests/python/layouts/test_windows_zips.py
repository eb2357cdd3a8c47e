import os

import numpy as np
import pytest
from archives import windows_zip
from sources import JPEG

import lumi_pack as lp


# In Shift JIS the second byte of 表 is a backslash.
@pytest.mark.parametrize(
    ("code_page", "classes"), [("cp850", "bjørn ræv"), ("gbk", "正常 裂纹"), ("cp932", "表 表示")]
)
def test_names_in_a_code_page_are_a_question_that_name_encoding_answers(code_page, classes, tmp_path):
    files = {f"{name}\\1.jpg".encode(code_page): JPEG for name in classes.split()}
    (tmp_path / "set.zip").write_bytes(windows_zip(files))
    with pytest.raises(lp.UsageError, match=f'--name-encoding {code_page} gives "{classes.split()[0]}'):
        lp.pack(tmp_path / "set.zip", tmp_path / "pack", progress=False)
    with pytest.raises(lp.UsageError, match="cannot be read with --name-encoding klingon"):
        lp.pack(tmp_path / "set.zip", tmp_path / "pack", name_encoding="klingon", progress=False)
    lp.pack(tmp_path / "set.zip", tmp_path / "pack", name_encoding=code_page, progress=False)
    assert lp.Dataset(tmp_path / "pack").classes == classes.split()


def test_deflate64_is_read_when_packing_in_place_and_after_a_fork(tmp_path):
    noise = np.random.default_rng(0).bytes(40_000)
    files = {b"ant/1.jpg": JPEG + noise + bytes(2_000_000), b"bee/1.jpg": JPEG}
    content = windows_zip(files, method=9)
    (tmp_path / "set.zip").write_bytes(content)
    lp.pack(tmp_path / "set.zip", tmp_path / "pack", progress=False)
    for data in (lp.Dataset(tmp_path / "pack"), lp.Dataset(tmp_path / "set.zip")):
        assert [data.read(0), data.read(1)] == list(files.values())
    if (child := os.fork()) == 0:
        try:
            os._exit(data.read(0) != files[b"ant/1.jpg"])
        finally:
            os._exit(2)
    assert (data.read(1), os.waitpid(child, 0)[1]) == (JPEG, 0)

    (tmp_path / "bad.zip").write_bytes(content[:9000] + bytes(99) + content[9099:])
    with pytest.raises(lp.DataError, match=r"ant/1\.jpg"):
        lp.pack(tmp_path / "bad.zip", tmp_path / "other", strict=True, progress=False)
