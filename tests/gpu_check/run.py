"""Proves that lumi-pack feeds this machine's GPU rightly, and measures how fast. It takes a few minutes.

It needs torch, torchvision and pytest, installs nothing, and writes only to the temporary folder ($TMPDIR).
The status is 0 only if every test ran on the GPU and passed, and the benchmark ended.
"""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
DESCRIBE_GPU = """
import sys, torch, lumi_pack
if not torch.cuda.is_available():
    sys.exit(f"torch {torch.__version__} finds no GPU. Under Slurm, ask for one with --gpus-per-node=1.")
print(f"lumi-pack {lumi_pack.__version__}, torch {torch.__version__}, {torch.cuda.get_device_name()}")
"""


def find_wheel() -> Path:
    version = "{}.{}".format(*sys.version_info)
    for wheel in HERE.glob(f"lumi_pack-*-cp{version.replace('.', '')}-*.whl"):
        return wheel
    sys.exit(f"{HERE} has no wheel for this Python. Gather it again with: tools/gpu-check {version}")


def run(what: str, *words: object) -> None:
    if subprocess.run([sys.executable, *map(str, words)]).returncode != 0:
        sys.exit(f"FAILED: {what}")


def run_tests(marks: str, work: Path) -> int:
    """Gives how many passed. pytest would also be content with tests that were skipped."""
    report = work / "report.xml"
    places = f"--basetemp={work / 'tests'}", f"--junitxml={report}"
    run("the tests", "-m", "pytest", HERE / "test_gpu.py", "-m", marks, *places)
    counts = ElementTree.parse(report).getroot()[0].attrib
    if int(counts["skipped"]):
        sys.exit(f"FAILED: {counts['skipped']} tests were skipped")
    return int(counts["tests"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--source", type=Path, help="class folders to measure with; by default JPEGs are drawn"
    )
    parser.add_argument(
        "--rehearse", action="store_true", help="try this folder on the CPU, with a stand-in GPU"
    )
    args = parser.parse_args()
    if missing := [name for name in ("torch", "torchvision", "pytest") if not importlib.util.find_spec(name)]:
        sys.exit(f"{sys.executable} lacks {' and '.join(missing)}")

    with tempfile.TemporaryDirectory(prefix="gpu-check-") as folder, zipfile.ZipFile(find_wheel()) as wheel:
        work = Path(folder)
        wheel.extractall(work / "packages")
        # A container may need its own PYTHONPATH to find torch.
        paths = filter(None, [str(work / "packages"), os.environ.get("PYTHONPATH")])
        os.environ.update(
            PYTHONPATH=os.pathsep.join(paths),
            PYTHONDONTWRITEBYTECODE="1",
            PYTEST_ADDOPTS="",
            PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
        )
        for name in (
            "MIOPEN_USER_DB_PATH",
            "MIOPEN_CUSTOM_CACHE_DIR",
        ):  # ROCm would write to the home folder.
            os.environ.setdefault(name, folder)
        if not args.rehearse:
            run("the look for a GPU", "-c", DESCRIBE_GPU)
        passed = run_tests("not gpu" if args.rehearse else "gpu", work)
        source = [f"--source={args.source}"] if args.source else []
        run("the benchmark", HERE / "benchmark.py", *source, *(["--rehearse"] if args.rehearse else []))
    if args.rehearse:
        print(f"REHEARSED: {passed} tests passed on a stand-in. This proves nothing about a GPU.")
    else:
        print(f"PASSED: all {passed} tests, on the GPU.")


if __name__ == "__main__":
    main()
