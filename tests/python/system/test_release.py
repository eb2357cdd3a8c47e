"""What was written against a release, or stored by it, keeps working. Each has a folder in tests/releases,
which is never written again: when a test here fails, mend the product."""

import json
import os
import shutil

import pytest
import released
from launch import run
from places import TESTS
from released import contents, evaluate
from test_native import build

import lumi_pack as lp

RELEASES = sorted(path.parent for path in TESTS.glob("releases/*/states.json"))


def stored(release, name):
    """Releases before 0.3.0 have no packs.json. test_stored_packs.py reads their formats."""
    path = release / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def each_case(kind):
    cases = [
        pytest.param(release, name, case, id=f"{release.name}-{name}")
        for release in RELEASES
        for name, case in stored(release, kind).items()
    ]
    assert cases
    return pytest.mark.parametrize(("release", "name", "case"), cases)


@pytest.fixture(autouse=True)
def _where_stored_paths_start(monkeypatch):
    monkeypatch.chdir(TESTS)


@each_case("packs")
def test_a_stored_pack_gives_what_was_put_into_it(release, name, case):
    pack = release / "packs" / name
    assert lp.verify(pack, progress=False).problems == []
    assert {code: contents(evaluate(code)) for code in case} == case


@each_case("packs")
def test_a_stored_pack_gives_the_same_when_indexed_or_packed_anew(release, name, case, tmp_path, monkeypatch):
    pack = release / "packs" / name
    copy = tmp_path / pack.relative_to(TESTS)
    if pack.is_dir():
        shutil.copytree(pack, copy, ignore=shutil.ignore_patterns("manifest.json", "*.index", "*.table"))
        run("lumi-pack", "index", copy)
    else:
        copy.parent.mkdir(parents=True)
        lp.pack(pack, copy, progress=False)
    monkeypatch.chdir(tmp_path)
    assert {code: contents(evaluate(code)) for code in case} == case


@each_case("steps")
def test_a_step_keeps_its_random_numbers_and_bytes(release, name, case):
    assert {code: released.fingerprint(evaluate(code)) for code in case} == case


@each_case("states")
def test_a_stored_state_goes_on_with_the_batches_that_the_release_gave(release, name, case):
    is_early = release.name in ("0.1.0", "0.2.0")
    for code, batches in case["resumed"].items():
        # With the upgrade step for an unshuffled loader, which the early releases padded.
        needs_pad = is_early and "pad=" not in code
        loader = evaluate(code.replace("rank=", "pad=True, rank=") if needs_pad else code)
        loader.load_state_dict(case["state"])
        # At the last batch of an epoch they began with an empty pass, so two passes now reach further.
        goes_further = is_early and loader.epoch > case["state"]["epoch"] and not case["state"]["ended"]
        found = contents(loader, case.get("most"))
        assert batches, code
        assert (found[: len(batches)] if goes_further else found) == batches, code


@pytest.mark.parametrize(
    "release", [each for each in RELEASES if (each / "program").exists()], ids=lambda release: release.name
)
@pytest.mark.slow
def test_a_cpp_program_written_against_a_release_builds_and_runs(release, tmp_path):
    run("cmake", "--install", os.environ["LUMI_PACK_BUILD"], "--prefix", tmp_path / "installed")
    program = build(release / "program", tmp_path / "installed", "program")
    assert run(program, TESTS / "packs/v1", tmp_path).stdout == "all is well\n"
