import gc
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from drawn import draw_class_folders
from forced_device import force
from places import STAND_IN, SUPPORT
from trouble import STARTER

# Once imported, Ultralytics would go online, and install packages when Pillow cannot open a file.
os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # Its import would go online too.


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What the tests import stays to the end, so the garbage collector need never look at it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(autouse=True)
def _seeded():
    """A Loader without a seed draws one from these."""
    random.seed(0)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)


# The tests of these files run twice: as they are written, and with every Loader forced onto the stand-in GPU.
ALSO_FORCED = {
    "test_batch_transform",
    "test_concat",
    "test_fields",
    "test_huggingface",
    "test_layout_masks",
    "test_lightning",
    "test_loader",
    "test_loops",
    "test_placement",
    "test_python_labels",
    "test_resume",
    "test_trainer_examples",
    "test_trainer_on_two_gpus",
    "test_transforms",
    "test_transforms_detection",
}


@pytest.fixture
def forced_device(tmp_path_factory):
    """Acts in the programs that the test starts too. Gives a function that counts the batches so far."""
    import lumi_pack as lp

    log = tmp_path_factory.mktemp("stand-in") / "log"
    log.touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(STAND_IN), prepend=os.pathsep)
        patch.setenv("STAND_IN_LOG", str(log))
        force(lp.Loader, patch.setattr)
        yield lambda: len(log.read_text().splitlines())


@pytest.fixture(autouse=True)
def _place(request):
    if getattr(request, "param", None) == "forced":
        request.getfixturevalue("forced_device")


def pytest_generate_tests(metafunc):
    if metafunc.module.__name__ in ALSO_FORCED:
        metafunc.parametrize("_place", ["host", "forced"], indirect=True)


@pytest.fixture(scope="session")
def real_data():
    """The folder of public datasets, for the tests that do more with it."""
    folder = os.environ.get("LUMI_PACK_TEST_DATA")
    if not folder:
        pytest.skip("LUMI_PACK_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def need_tool():
    """Gives a program's path. Without the program the test is skipped, or fails in CI."""

    def need(name):
        path = shutil.which(name)
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return path

    return need


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """Class folders: 61 pictures in train and 13 in val, of 3 classes and many sizes. Do not change it."""
    root = tmp_path_factory.mktemp("folder")
    draw_class_folders(root / "train", 61)
    draw_class_folders(root / "val", 13, seed=1)
    return root


@pytest.fixture(scope="session")
def packed(folder, tmp_path_factory):
    """`folder` as zip shards. Do not change it."""
    import lumi_pack as lp

    dest = tmp_path_factory.mktemp("packed") / "pack"
    lp.pack(folder, dest, shard_size="64K", progress=False)
    return dest


@pytest.fixture(scope="session")
def trouble_library(need_tool, tmp_path_factory):
    library = tmp_path_factory.mktemp("trouble") / "trouble.so"
    compiler = need_tool(os.environ.get("CC", "cc"))
    subprocess.run([compiler, "-shared", "-fPIC", SUPPORT / "trouble.c", "-o", library], check=True)
    return library


@pytest.fixture
def troubled(trouble_library, tmp_path):
    """The variables for a program that may call `trouble.begin`."""
    return {"LD_PRELOAD": str(trouble_library), "TROUBLE_FILE": str(tmp_path / "trouble")}


@pytest.fixture
def singularity(tmp_path):
    """The words that start a command in a stand-in for a container."""
    (tmp_path / "singularity").write_text(STARTER)
    (tmp_path / "singularity").chmod(0o755)
    return [tmp_path / "singularity", "exec", "image.sif"]
