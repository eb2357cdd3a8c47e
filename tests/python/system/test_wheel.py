"""Wheels and pip installs, in fresh environments. These compile the library and download from PyPI.

LUMI_PACK_WHEELS names a folder of wheels to take instead of building them.
"""

import functools
import os
import re
import shutil
import stat
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from manual import blocks
from places import ROOT, SUPPORT
from s3 import KEY_ID, SECRET, Proxy

pytest_plugins = ["s3_fixtures"]
pytestmark = pytest.mark.slow

SCRIPT = SUPPORT / "after_install.py"
VERSION = "{}.{}".format(*sys.version_info)
CONDA_TOOLS = ["micromamba", "mamba", "conda"]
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


@functools.cache
def wheel_for(version):
    folder = os.environ.get("LUMI_PACK_WHEELS")
    if not folder:
        if not any(map(shutil.which, CONDA_TOOLS)):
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


def test_the_wheel_has_under_120_files_and_40_megabytes(wheel):
    assert sum(not entry.is_dir() for entry in zipfile.ZipFile(wheel).infolist()) < 120
    assert wheel.stat().st_size < 40e6


def test_every_bundled_library_has_its_licence_and_none_is_plain_gpl(wheel):
    archive = zipfile.ZipFile(wheel)
    (text,) = [archive.read(name).decode() for name in archive.namelist() if name.endswith("BUNDLED.txt")]
    listed = re.findall(r"^(\S+)-[^-]+-[^-]+: (.+) \((.+)\)$", text.split("\n=====")[0], re.MULTILINE)
    libraries = set(re.findall(r"\.libs/(\S+)-\w{8}\.so", " ".join(archive.namelist())))
    covered = {file.split(".")[0] for _, _, files in listed for file in files.split(", ")}
    assert libraries - covered == {"liblumi_pack_left_out", "libzlib"}
    assert "libz" in covered
    assert all(f"===== {package}: " in text for package, _, _ in listed)
    # Of libfuse, only programs that are not bundled are GPL. libstdc++ has GCC's runtime exception.
    assert {name for name, licence, _ in listed if re.search(r"\bGPL", licence)} == {"libfuse", "libstdcxx"}


def test_every_symbol_comes_from_the_wheel_glibc_or_the_cpp_runtime(alone):
    (package,) = alone.glob("lib/*/site-packages/lumi_pack")
    report = run("ldd", "-r", package / "lumi-pack")
    assert not re.search("undefined symbol|not found|no version information", report), report
    outside = {name for name, path in re.findall(r"(\S+)\.so\S* => (\S+)", report) if str(alone) not in path}
    assert outside <= {"libc", "libdl", "libgcc_s", "libm", "libpthread", "libresolv", "librt", "libstdc++"}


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


def conda_environment(prefix, *packages):
    tool = next(filter(shutil.which, CONDA_TOOLS))
    channel = "--override-channels", "-c", "conda-forge"
    subprocess.run([tool, "create", "-qy", "--copy", "-p", prefix, *channel, *packages], check=True)
    return prefix


def old_system(root, version):
    """Fills `root` with AlmaLinux 8's glibc 2.28, the C++ runtime of GCC 8.5, and a Python without one."""
    parts = conda_environment(
        root / "parts", "--no-deps", "sysroot_linux-64=2.28", "libstdcxx-ng=8.5", "libgcc-ng=8.5"
    )
    (parts / "x86_64-conda-linux-gnu/sysroot/lib64").rename(root / "lib64")
    python = conda_environment(root / "python", f"python={version}", "pip")
    for name in ("libstdc++.so*", "libgcc_s.so*"):
        for old in (parts / "lib").glob(name):
            shutil.copy(old, root / "lib64")
        for new in (python / "lib").glob(name):
            new.unlink()
    shutil.rmtree(parts)
    for folder in ("dev", "proc", "tmp", "home", "etc/pki/tls/certs"):
        (root / folder).mkdir(parents=True)
    for folder in (root, root / "tmp", root / "home"):
        folder.chmod(0o777)
    os.mknod(root / "dev/null", 0o666 | stat.S_IFCHR, os.makedev(1, 3))
    os.mknod(root / "dev/urandom", 0o666 | stat.S_IFCHR, os.makedev(1, 9))
    (root / "dev/null").chmod(0o666)


@pytest.mark.parametrize("version", ["3.10", "3.11", "3.12", "3.13"])
def test_the_wheel_works_for_a_plain_user_of_glibc_2_28_and_reads_s3_over_tls(
    version, signed_port, certificate, bucket, packed, tmp_path
):
    if os.geteuid() != 0:
        pytest.skip("another root folder needs root")
    old_system(tmp_path, version)
    beside = ["torch", "torchvision"] if version == VERSION else []
    packages = tmp_path / "home/packages"
    target = f"--python-version={version}", "--only-binary=:all:", "--target", packages
    run(sys.executable, "-m", "pip", "install", "--no-compile", *target, wheel_for(version), *beside)
    launcher = packages / "bin/lumi-pack"
    launcher.write_text("#!/python/bin/python\n" + launcher.read_text().partition("\n")[2])
    shutil.copy(SCRIPT, tmp_path / "home")
    shutil.copy(certificate, tmp_path / "etc/pki/tls/certs/ca-bundle.crt")  # Where RHEL has them.
    shutil.copytree(packed, bucket / "pack")
    with Proxy(signed_port, certificate) as proxy:
        variables = ["HOME=/home", "PATH=/home/packages/bin", "PYTHONPATH=/home/packages"]
        variables += [
            f"AWS_ENDPOINT_URL={proxy.url}",
            f"AWS_ACCESS_KEY_ID={KEY_ID}",
            f"AWS_SECRET_ACCESS_KEY={SECRET}",
        ]
        user = (
            f"--root={tmp_path}",
            "--wd=/home",
            "--pid",
            "--fork",
            "--mount-proc",
            "--setuid=1000",
            "--setgid=1000",
        )
        python = ["env", "-i", *variables, shutil.which("unshare"), *user, "/python/bin/python"]
        assert run(*python, "-c", "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))") == "glibc 2.28\n"
        assert f"ok, torch is {'installed' if beside else 'absent'}" in run(*python, SCRIPT.name, *beside)
        count = (
            f"import lumi_pack as lp; print(len(list(lp.Loader('s3://{bucket.name}/pack', output='numpy'))))"
        )
        assert proxy.url.startswith("https://")
        assert run(*python, "-c", count) == "61\n"


def test_the_manual_s_commands_install_from_a_git_url_for_a_plain_user():
    packages, install = blocks("docs/install.md", "sh")[1:3]
    if os.geteuid() != 0 or attempt("dpkg", "--status", *packages.replace("\\", "").split()[3:]).returncode:
        pytest.skip("needs root, and the system's packages that docs/install.md lists")
    with tempfile.TemporaryDirectory() as home:
        run("git", "clone", "--bare", ROOT, f"{home}/lumi-pack.git")
        shutil.copy(SCRIPT, home)
        run("chown", "-R", "1000:1000", home)
        steps = install.replace("/path/to/lumi-pack", f"{home}/lumi-pack.git")
        steps += f"pip install --no-compile torchvision\npython {SCRIPT.name} lumi_pack torch torchvision"
        user = "setpriv", "--reuid=1000", "--regid=1000", "--clear-groups", "env", f"HOME={home}"
        assert "ok, torch is installed" in run(*user, "bash", "-ec", steps, cwd=home)


def test_pip_names_the_package_of_a_missing_library(tmp_path):
    hidden = "--config-settings=cmake.define.CMAKE_DISABLE_FIND_PACKAGE_HDF5=ON"
    result = attempt("pip", "install", hidden, ROOT, venv=make_venv(tmp_path))
    assert result.returncode != 0
    assert re.search("sudo apt install .*libhdf5-dev", result.stdout)
    assert re.search("conda install -c conda-forge .*hdf5", result.stdout)
