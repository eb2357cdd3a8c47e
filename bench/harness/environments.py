"""The peers' environments, from conda-forge and PyPI."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from .cache import made


class Packages(NamedTuple):
    conda: list[str]
    pypi: list[str]


_TORCH = ["pytorch >=2.10 cpu*", "torchvision=*=cpu*"]
_FFCV_NEEDS = ["py-opencv=4.*=headless*", "numba", "libjpeg-turbo", "pkg-config", "cxx-compiler"]

ENVIRONMENTS = {
    "torch": Packages(
        ["python=3.12", *_TORCH, "h5py", "python-lmdb", "py-opencv=4.*=headless*", "timm"],
        ["webdataset", "albumentations"],
    ),
    "readers": Packages(
        ["python=3.12", *_TORCH, "tifffile", "imagecodecs", "rasterio", "py-opencv=4.*=headless*"], []
    ),
    "dali": Packages(["python=3.12", "numpy"], ["nvidia-dali-cuda120>=2"]),
    "ffcv": Packages(["python=3.11", *_TORCH, *_FFCV_NEEDS], ["ffcv"]),
    "spdl": Packages(["python=3.12", "ffmpeg=8", "numpy"], ["spdl"]),
    "streaming": Packages(
        ["python=3.12", *_TORCH, "numpy<2.2"], ["mosaicml-streaming", "litdata", "webdataset"]
    ),
}


def _variables(prefix: Path) -> dict[str, str]:
    return {
        **os.environ,
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "PYTHONPATH": "",
        "CONDA_PREFIX": str(prefix),
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
        "CC": "gcc",
        "CXX": "g++",
    }


def _create(prefix: Path, packages: Packages) -> None:
    tool = next(filter(shutil.which, ["micromamba", "mamba", "conda"]), None)
    if tool is None:
        sys.exit("the peers' environments need micromamba, mamba or conda on the PATH")
    channel = ["--override-channels", "-c", "conda-forge"]
    subprocess.run([tool, "create", "-qy", "-p", prefix, *channel, "pip", *packages.conda], check=True)
    if packages.pypi:
        install = [prefix / "bin/python", "-m", "pip", "install", "-q", "--root-user-action=ignore"]
        subprocess.run([*install, *packages.pypi], env=_variables(prefix), check=True)


def python_of(name: str | None) -> tuple[Path, dict[str, str]]:
    """The interpreter and variables of an environment, which is created if missing. None is this one."""
    if name is None:
        return Path(sys.executable), dict(os.environ)
    packages = ENVIRONMENTS[name]
    fingerprint = hashlib.sha256(repr(packages).encode()).hexdigest()[:8]
    prefix = made(f"environments/{name}-{fingerprint}", lambda prefix: _create(prefix, packages))
    # SPDL's wheel looks for FFmpeg on the library path.
    return prefix / "bin/python", _variables(prefix) | {"LD_LIBRARY_PATH": f"{prefix}/lib"}
