import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from places import SUPPORT

import lumi_pack as lp

pytest_plugins = ["s3_fixtures"]

ULTRALYTICS = Path(importlib.util.find_spec("ultralytics").origin).parent
needs_semantic = pytest.mark.skipif(
    not (ULTRALYTICS / "models/yolo/semantic").is_dir(),
    reason="this Ultralytics has no semantic segmentation",
)


def run(folder, *words, script="ultralytics_script.py", **variables):
    os.environ.pop("PYTEST_CURRENT_TEST", None)  # With it, Ultralytics saves runs beside its own package.
    folder.mkdir(exist_ok=True)
    (folder / "settings").mkdir(exist_ok=True)
    offline = {
        "YOLO_OFFLINE": "true",
        "YOLO_AUTOINSTALL": "false",
        "YOLO_CONFIG_DIR": str(folder / "settings"),
        "NO_ALBUMENTATIONS_UPDATE": "1",
        **variables,
    }
    command = [sys.executable, SUPPORT / script, *words]
    done = subprocess.run(command, cwd=folder, env={**os.environ, **offline}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return json.loads((folder / "result.json").read_text())


@pytest.mark.parametrize(
    ("task", "dest"),
    [
        ("detect", "pack.zip"),
        pytest.param("classify", "pack", marks=pytest.mark.slow),
        pytest.param("segment", "pack.h5", marks=pytest.mark.slow),
        pytest.param("pose", "pack", marks=pytest.mark.slow),
        pytest.param("obb", "pack.sqfs", marks=pytest.mark.slow),
        pytest.param("semantic", "pack", marks=[pytest.mark.slow, needs_semantic]),
    ],
)
@pytest.mark.slow
def test_a_model_trained_from_a_pack_scores_the_same_on_the_pack_and_the_folder(task, dest, tmp_path):
    result = run(tmp_path, "compare", task, dest)
    assert result["pack"] == result["folder"]
    assert all(scores["fitness"] > 0 for scores in result["pack"])
    assert result["opened"] == []


@pytest.mark.slow
def test_every_format_trains_and_a_new_process_resumes_from_elsewhere(tmp_path):
    run(tmp_path, "interrupt")
    assert (tmp_path / "from-hdf5/weights/best.pt").exists()
    assert (tmp_path / "from-squashfs/weights/best.pt").exists()
    result = run(tmp_path / "elsewhere", "resume", tmp_path / "run/weights/last.pt")
    assert result == {"first_epoch": 1, "last_epoch": 2, "loader": "TrainLoader", "shuffled_as": [1, 2]}
    run(tmp_path, "launch", "zip")
    assert (tmp_path / "child/weights/best.pt").exists()


@pytest.mark.slow
def test_a_real_voc_set_trains_from_s3_as_from_disk(real_data, proxy, bucket, tmp_path):
    lp.pack(real_data / "annotated/voc-bccd", bucket / "pack", progress=False)
    local, remote = (run(tmp_path, "train", data) for data in (bucket / "pack", f"s3://{bucket.name}/pack"))
    assert local == remote
    assert (remote["loader"], list(remote["names"].values())) == ("TrainLoader", ["Platelets", "RBC", "WBC"])


@pytest.mark.slow
def test_a_connection_string_is_refused_before_ultralytics_can_print_it(tmp_path):
    script = """if True:
        import lumi_pack as lp
        from lumi_pack.ultralytics._packs import pack_root
        for path in ("b/p", "b/data.yaml"):
            try:
                pack_root(':s3,secret_access_key=hush,endpoint="https://store.invalid":' + path)
            except lp.UsageError as error:
                print(error)
    """
    settings = {"YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": str(tmp_path)}
    said = subprocess.check_output([sys.executable, "-c", script], env=os.environ | settings, text=True)
    assert (said.count("is a connection string"), "hush" in said) == (2, False)
