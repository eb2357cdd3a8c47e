"""What was written against a release, or stored by it, keeps working. Each has a folder in tests/releases,
which is never written again: when a test here fails, mend the product."""

import json
import os
import pickle

import pytest
import released
from launch import run
from released import TESTS, broken_names, contents, evaluate, python_surface
from test_native import build

import lumi_pack as lp

RELEASES = sorted(path.parent for path in TESTS.glob("releases/*/python.json"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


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


@each_release
def test_every_public_name_is_still_there_and_takes_the_same_calls(release):
    old = stored(release, "python")
    assert broken_names(old["names"], python_surface(old["examples"])) == []


@each_release
def test_every_command_and_flag_is_still_there(release):
    assert set(stored(release, "command")) - set(released.command_surface()) == set()


@pytest.mark.parametrize(
    ("new", "compatible"),
    [
        (lambda a, b=1, *, c=2: 0, True),
        (lambda a, b=1, d=3, *, e=4, c=2: 0, True),
        (lambda a=0, b=1, c=2, **more: 0, True),
        (lambda a, *, c=2: 0, False),
        (lambda x, b=1, *, c=2: 0, False),
        (lambda a, d=3, b=1, *, c=2: 0, False),
        (lambda a, *, b=1, c=2: 0, False),
        (lambda a, /, b=1, *, c=2: 0, False),
        (lambda a, b, *, c=2: 0, False),
        (lambda a, b=1, *, c=3: 0, False),
        (lambda a, b=1, *, c=2, d: 0, False),
    ],
)
def test_only_a_change_that_breaks_a_call_counts_as_a_break(new, compatible):
    old = released.parameters(lambda a, b=1, *, c=2: 0)
    assert released.accepts_every_call(old, released.parameters(new)) == compatible


def test_a_lost_name_and_a_changed_default_are_noticed(monkeypatch):
    old = stored(RELEASES[0], "python")
    monkeypatch.delattr(lp.Dataset, "imgs")
    monkeypatch.setitem(lp.pack.__kwdefaults__, "quality", 75)
    found = broken_names(old["names"], python_surface(old["examples"]))
    assert found == ["lumi_pack.Dataset.imgs", "lumi_pack.pack"]


@each_case("steps")
def test_a_step_keeps_its_random_numbers_and_bytes(release, name, case):
    assert {code: released.fingerprint(evaluate(code)) for code in case} == case


@each_case("states")
def test_a_stored_state_goes_on_with_the_batches_that_the_release_gave(release, name, case):
    for code, batches in case["resumed"].items():
        loader = evaluate(code)
        loader.load_state_dict(case["state"])
        assert contents(loader) == batches, code


@each_case("pickles")
def test_a_stored_pickle_loads_and_gives_what_the_release_gave(release, name, case):
    thing = pickle.loads((release / "pickles" / f"{name}.pickle").read_bytes())
    assert type(thing) is getattr(lp, case["class"])
    copy = pickle.loads(pickle.dumps(thing))
    assert contents(thing, case["exact"]) == case["contents"]
    if name.endswith("mid-epoch"):  # A job that is resumed saves again.
        assert contents(copy, case["exact"]) == case["contents"]


@each_release
def test_a_cpp_program_written_against_the_release_builds_and_runs(release, tmp_path):
    run("cmake", "--install", os.environ["LUMI_PACK_BUILD"], "--prefix", tmp_path / "installed")
    program = build(release / "program", tmp_path / "installed", "program")
    assert run(program, TESTS / "packs/v1", tmp_path).stdout == "all is well\n"
