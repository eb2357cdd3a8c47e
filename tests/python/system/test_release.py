"""What was written against a release, or stored by it, keeps working. Each has a folder in tests/releases,
which is never written again: when a test here fails, mend the product."""

import json
import os

import pytest
import released
from launch import run
from places import TESTS
from released import contents, evaluate
from test_native import build

RELEASES = sorted(path.parent for path in TESTS.glob("releases/*/states.json"))


def stored(release, name):
    return json.loads((release / f"{name}.json").read_text())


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


@each_case("steps")
def test_a_step_keeps_its_random_numbers_and_bytes(release, name, case):
    assert {code: released.fingerprint(evaluate(code)) for code in case} == case


@each_case("states")
def test_a_stored_state_goes_on_with_the_batches_that_the_release_gave(release, name, case):
    for code, batches in case["resumed"].items():
        # With the upgrade step for an unshuffled loader, which these releases padded.
        loader = evaluate(code if "pad=" in code else code.replace("rank=", "pad=True, rank="))
        loader.load_state_dict(case["state"])
        # At the last batch of an epoch they began with an empty pass, so two passes now reach further.
        goes_further = loader.epoch > case["state"]["epoch"] and not case["state"]["ended"]
        found = contents(loader)
        assert batches, code
        assert (found[: len(batches)] if goes_further else found) == batches, code


@pytest.mark.parametrize("release", [RELEASES[-1]], ids=lambda release: release.name)
@pytest.mark.slow
def test_a_cpp_program_written_against_the_last_release_builds_and_runs(release, tmp_path):
    run("cmake", "--install", os.environ["LUMI_PACK_BUILD"], "--prefix", tmp_path / "installed")
    program = build(release / "program", tmp_path / "installed", "program")
    assert run(program, TESTS / "packs/v1", tmp_path).stdout == "all is well\n"
