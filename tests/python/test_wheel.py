"""Wheels and pip installs, in fresh environments. These compile the library and download from PyPI.

LUMI_PACK_WHEELS names a folder of wheels to take instead of building them.
"""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
SCRIPT = Path(__file__).with_name("after_install.py")
VERSION = "{}.{}".format(*sys.version_info)
# What the development environment sets so that its own libraries are found.
DEVELOPMENT = {"CC", "CXX", "CMAKE_PREFIX_PATH", "CONDA_PREFIX", "PKG_CONFIG_PATH", "PYTHONPATH"}


def attempt(*command, venv=None, cwd=None):
    """Runs `command` outside the development environment, with the system's PATH."""
    environment = {name: value for name, value in os.environ.items() if name not in DEVELOPMENT}
    environment["PATH"] = (f"{venv}/bin:" if venv else "") + "/usr/bin:/bin:/usr/sbin:/sbin"
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(list(map(str, command)), env=environment, cwd=cwd, text=True, **streams)


def run(*command, **options):
    result = attempt(*command, **options)
    assert result.returncode == 0, result.stdout
    return result.stdout


def wheel_for(version):
    folder = os.environ.get("LUMI_PACK_WHEELS")
    if not folder:
        if not any(map(shutil.which, ["micromamba", "mamba", "conda"])):
            pytest.skip("tools/wheel needs a conda tool")
        subprocess.run([ROOT / "tools/wheel", version], check=True)
    wheels = Path(folder or ROOT / "dist").resolve().glob(f"*-cp{version.replace('.', '')}-*.whl")
    return max(wheels, key=os.path.getmtime)


def make_venv(folder, *packages, python=sys.executable):
    run(python, "-m", "venv", folder)
    if packages:
        run("pip", "install", "--no-compile", *packages, venv=folder)
    return folder


@pytest.fixture(scope="module")
def wheel():
    return wheel_for(VERSION)


@pytest.fixture(scope="module")
def alone(wheel, tmp_path_factory):
    return make_venv(tmp_path_factory.mktemp("alone"), wheel)


@pytest.fixture(scope="module")
def crowded(wheel, tmp_path_factory):
    others = "h5py", "opencv-python-headless", "torchvision"
    return make_venv(tmp_path_factory.mktemp("crowded"), wheel, *others)


def test_the_wheel_has_under_100_files_and_60_megabytes(wheel):
    assert sum(not entry.is_dir() for entry in zipfile.ZipFile(wheel).infolist()) < 100
    assert wheel.stat().st_size < 60e6


def test_every_bundled_library_has_its_licence_and_none_is_plain_gpl(wheel):
    archive = zipfile.ZipFile(wheel)
    (text,) = [archive.read(name).decode() for name in archive.namelist() if name.endswith("BUNDLED.txt")]
    listed = re.findall(r"^(\S+)-[^-]+-[^-]+: (.+) \((.+)\)$", text.split("\n=====")[0], re.MULTILINE)
    libraries = set(re.findall(r"\.libs/(\S+)-\w{8}\.so", " ".join(archive.namelist())))
    covered = {file.split(".")[0] for _, _, files in listed for file in files.split(", ")}
    assert libraries - covered == {"liblumi_pack_left_out", "libzlib"}
    assert "libz" in covered
    assert all(f"===== {package}: " in text for package, _, _ in listed)
    # Of libfuse, only programs that are not bundled are GPL. libgomp has GCC's runtime exception.
    assert {name for name, licence, _ in listed if re.search(r"\bGPL", licence)} == {"libfuse", "libgomp"}


def test_every_symbol_comes_from_the_wheel_glibc_or_the_cpp_runtime(alone):
    (package,) = alone.glob("lib/*/site-packages/lumi_pack")
    report = run("ldd", "-r", package / "lumi-pack")
    assert not re.search("undefined symbol|not found|no version information", report), report
    outside = {name for name, path in re.findall(r"(\S+)\.so\S* => (\S+)", report) if str(alone) not in path}
    assert outside <= {"libc", "libdl", "libgcc_s", "libm", "libpthread", "librt", "libstdc++"}


def test_the_wheel_packs_and_streams_with_numpy_and_pillow_alone(alone, tmp_path):
    installed = set(re.findall(r"(\S+)==", run("pip", "list", "--format=freeze", venv=alone).lower()))
    assert installed - {"pip", "setuptools"} == {"lumi-pack", "numpy", "pillow"}
    assert "ok, torch is absent" in run("python", SCRIPT, venv=alone, cwd=tmp_path)


def test_the_command_keeps_its_exit_status_through_pips_launcher(alone, tmp_path):
    assert attempt("lumi-pack", "info", tmp_path / "missing", venv=alone).returncode == 1
    assert attempt("lumi-pack", "--no-such-option", venv=alone).returncode == 2


@pytest.mark.parametrize("compression", ["gzip", "lz4", "xz", "zstd", "lzo"])
def test_the_wheel_reads_compressed_squashfs_and_refuses_lzo_by_name(
    alone, compression, folder, need_tool, tmp_path
):
    run(need_tool("mksquashfs"), folder, tmp_path / "a.sqfs", "-comp", compression)
    result = attempt("lumi-pack", "pack", "a.sqfs", "pack", "--strict", venv=alone, cwd=tmp_path)
    refused = compression == "lzo"
    assert (result.returncode, "LZO compression" in result.stdout) == (int(refused), refused), result.stdout


@pytest.mark.parametrize("step", [1, -1], ids=["first", "last"])
def test_the_wheel_shares_a_process_with_other_copies_of_its_libraries(crowded, step, tmp_path):
    modules = ["lumi_pack", "h5py", "cv2", "PIL.Image", "torch", "torchvision"][::step]
    assert "ok, torch is installed" in run("python", SCRIPT, *modules, venv=crowded, cwd=tmp_path)


def test_the_wheel_works_for_a_plain_user_of_a_minimal_debian_12(need_tool, tmp_path):
    if os.geteuid() != 0:
        pytest.skip("debootstrap needs root")
    run(need_tool("debootstrap"), "--variant=minbase", "--include=python3-venv", "bookworm", tmp_path)
    home = tmp_path / "home/user"
    home.mkdir()
    wheel = wheel_for("3.11")
    target = "--python-version=3.11", "--only-binary=:all:"
    run(sys.executable, "-m", "pip", "download", *target, "-d", home / "wheels", wheel)
    shutil.copy(SCRIPT, home)
    shutil.chown(home, 1000)
    tmp_path.chmod(0o755)
    steps = f"""cd /home/user && python3 -m venv venv && . venv/bin/activate
        pip install --no-index --no-cache-dir wheels/* && python {SCRIPT.name}"""
    root = (
        "unshare",
        f"--root={tmp_path}",
        "--pid",
        "--fork",
        "--mount-proc",
        "--setuid=1000",
        "--setgid=1000",
    )
    assert "ok, torch is absent" in run(*root, "sh", "-c", steps)


def test_pip_installs_from_a_git_url_against_the_systems_libraries(tmp_path):
    if attempt("pkg-config", "--exists", "squashfuse", "libhwy", "libzip").returncode:
        pytest.skip("the system's development packages are not installed")
    venv = make_venv(tmp_path / "venv", f"git+file://{ROOT}", python="python3")
    assert "ok, torch is absent" in run("python", SCRIPT, venv=venv, cwd=tmp_path)
    run("pip", "install", "--no-compile", "torchvision", venv=venv)
    (tmp_path / "again").mkdir()
    modules = "lumi_pack", "torch", "torchvision"
    assert "ok, torch is installed" in run("python", SCRIPT, *modules, venv=venv, cwd=tmp_path / "again")


def test_pip_names_the_package_of_a_missing_library(tmp_path):
    hidden = "--config-settings=cmake.define.CMAKE_DISABLE_FIND_PACKAGE_HDF5=ON"
    result = attempt("pip", "install", hidden, ROOT, venv=make_venv(tmp_path))
    assert result.returncode != 0
    assert "libhdf5-dev (Debian, Ubuntu) or hdf5 (conda-forge)" in result.stdout
