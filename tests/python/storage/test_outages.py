"""Storage that fails, hangs or goes away for a time, under loading and under packing."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from drawn import run_python
from places import SUPPORT

import lumi_pack as lp

PRELUDE = f"""
        import os, signal, sys, threading, time
        from errno import *
        sys.path.append({str(SUPPORT)!r})
        import lumi_pack as lp
        from drawn import contents, ids_of
        from lumi_pack import transforms as T
        from trouble import begin, end

        pack = sys.argv[1]
        signal.signal(signal.SIGINT, signal.default_int_handler)

        def make(data=pack, *rest, **options):
            options.update(output="numpy", seed=0)
            return lp.Loader(data, 8, transform=[T.RandomResizedCrop(16), *rest], **options)

        def raised(call):
            try:
                call()
            except (lp.Error, KeyboardInterrupt) as error:
                return f"{{type(error).__name__}}: {{error}}"
"""


@pytest.fixture
def run(troubled):
    return lambda script, *arguments: run_python(PRELUDE + script, *arguments, env=os.environ | troubled)


def test_an_outage_gives_one_warning_and_the_batches_of_an_unbroken_run(run, packed):
    script = """
        loader = make(max_bad_samples=5)
        expected = contents(loader)
        for error, seconds in [(EIO, 0.2), (ESTALE, 0.2), (EAGAIN, 0.2), (ETIMEDOUT, 0.2), (-ESTALE, None)]:
            loader.set_epoch(0)
            begin(error, seconds)
            assert contents(loader) == expected, error
        print(loader.stats()["bad_samples"])
    """
    result = run(script, packed)
    assert result.stdout == "0\n"
    causes = ["Input/output error", "Stale file handle", "temporarily unavailable", "timed out"]
    for cause, line in zip(causes, result.stderr.splitlines(), strict=True):
        assert line.endswith(f"{cause}; trying again for up to 300 s")


def test_an_outage_that_lasts_is_an_error_and_no_damage_and_the_state_resumes(run, packed):
    script = """
        expected = contents(make())
        loader = make(max_bad_samples=100, retry_seconds=0.1)
        begin(EIO)
        print(raised(lambda: list(loader)), loader.stats()["bad_samples"])
        print(raised(lambda: lp.Dataset(pack, retry_seconds=0)[0]))
        print(raised(lambda: lp.verify(pack, retry_seconds=0, progress=False)))
        end()
        loader.load_state_dict(loader.state_dict())
        assert contents(loader) == expected
    """
    loading, reading, verifying = run(script, packed).stdout.splitlines()
    assert loading.endswith("Input/output error; the storage did not come back within retry_seconds=0.1 0")
    assert all(line.startswith("IoError: ") and "did not come back" in line for line in (reading, verifying))


@pytest.mark.parametrize("patience", [0.1, pytest.param(300, marks=pytest.mark.slow)])
def test_a_range_that_keeps_failing_while_the_rest_reads_is_damage(run, folder, tmp_path, patience):
    lp.pack(folder, tmp_path / "pack", progress=False)
    content = (folder / "train/ant/12.jpg").read_bytes()
    middle = (tmp_path / "pack/train-00000.zip").read_bytes().index(content) + len(content) // 2
    script = f"""
        begin(EIO, ending="train-00000.zip", first={middle}, last={middle})
        loader = make(max_bad_samples=1, retry_seconds={patience})
        seen = ids_of(loader)
        print([name for id, (name, _) in enumerate(loader.dataset.samples) if id not in seen], len(seen))
    """
    assert run(script, tmp_path / "pack").stdout == "['train/ant/12.jpg'] 61\n"


def test_a_file_that_was_replaced_during_an_outage_is_not_read(run, packed, tmp_path):
    shutil.copytree(packed, tmp_path / "pack")
    script = """
        loader = make(max_bad_samples=100)
        list(loader)
        os.rename(pack + "/train-00001.zip", pack + "/train-00000.zip")
        begin(-ESTALE, ending=")")  # Linux calls the old file "train-00000.zip (deleted)".
        print(raised(lambda: list(loader)))
    """
    assert "train-00000.zip: was replaced or changed" in run(script, tmp_path / "pack").stdout


def test_a_pack_whose_folder_is_away_for_a_moment_loses_no_sample(run, packed, tmp_path):
    shutil.copytree(packed, tmp_path / "pack")
    script = """
        loader = make(max_bad_samples=100)
        os.rename(pack, pack + "-away")
        threading.Timer(0.2, os.rename, (pack + "-away", pack)).start()
        print(sorted(ids_of(loader)) == list(range(61)))
    """
    assert run(script, tmp_path / "pack").stdout == "True\n"


CALLS = {
    "a pass": "list(make())",
    "workers": "list(make(pack, lambda image: image))",
    "sizes in an archive": "list(lp.Loader(archive, ragged=True, output='numpy'))",
    "opening": "lp.Dataset(pack)",
    "verify": "lp.verify(pack, progress=False)",
    "pack": "lp.pack(pack, sys.argv[2] + '-again', progress=False)",
}


@pytest.mark.parametrize("error", ["0", "EIO"], ids=["hangs", "fails"])
@pytest.mark.parametrize(
    "call", [pytest.param(name, marks=[] if name == "a pass" else pytest.mark.slow) for name in CALLS]
)
def test_signal_handlers_and_ctrl_c_act_while_storage_is_in_trouble(
    run, packed, folder, tmp_path, call, error
):
    # The trouble never ends, so the script ends only if both signals are acted on.
    script = f"""
        archive = lp.Dataset(sys.argv[2])
        signal.signal(signal.SIGALRM, lambda *_: (print("handled"), os.kill(os.getpid(), signal.SIGINT)))
        begin({error}, ending={".index" if call == "opening" else ".zip"!r})
        print(raised(lambda: (signal.setitimer(signal.ITIMER_REAL, 0.2), {CALLS[call]})))
    """
    archive = shutil.make_archive(tmp_path / "own", "zip", folder)
    assert run(script, packed, archive).stdout == "handled\nKeyboardInterrupt: \n"


def test_a_timeout_ends_the_wait_for_a_read_that_hangs(run, packed):
    script = """
        loaders = [make(timeout=0.2), make(pack, lambda image: image, timeout=0.2)]
        begin(0)
        for loader in loaders:
            print(raised(lambda: list(loader)))
    """
    message = "TimedOut: the Loader timed out after 0.2 seconds, while it waited for storage or decoding\n"
    assert run(script, packed).stdout == 2 * message


def test_sigterm_ends_the_command_while_a_read_hangs(troubled, folder, tmp_path):
    Path(troubled["TROUBLE_FILE"]).write_text(f"0 0 {1 << 60} .jpg")
    command = ["lumi-pack", "pack", folder, tmp_path / "pack"]
    with subprocess.Popen(command, env=os.environ | troubled, stderr=subprocess.PIPE) as process:
        while not list(tmp_path.glob("pack/.lumi-pack-build-*/.*")):
            time.sleep(0.02)
        process.terminate()
        assert process.wait(30) == -signal.SIGTERM


def test_an_open_shard_may_block(packed):
    data = lp.Dataset(packed)
    data.read(0)
    links = [link for link in Path("/proc/self/fd").iterdir() if link.resolve().parent == packed]
    assert links
    assert all(os.get_blocking(int(link.name)) for link in links)


def test_packing_waits_for_a_source_that_is_away_or_fails(run, packed, folder, tmp_path):
    shutil.copytree(folder, tmp_path / "source")
    script = """
        source = sys.argv[2]

        def leave():
            while not os.path.exists(source + "-pack"):
                time.sleep(0.02)
            time.sleep(0.3)
            os.rename(source, source + "-away")
            end()
            time.sleep(0.3)
            os.rename(source + "-away", source)

        begin(EIO, ending="g")
        threading.Thread(target=leave).start()
        print(lp.pack(source, source + "-pack", shard_size="64K", strict=False, progress=False).problems)
    """
    assert run(script, packed, tmp_path / "source").stdout == "[]\n"
    assert lp.info(tmp_path / "source-pack") == lp.info(packed)


def test_a_source_that_stays_away_fails_the_pack_and_finished_shards_are_kept(
    troubled, packed, folder, tmp_path
):
    source = shutil.copytree(folder, tmp_path / "source")
    name = lp.Dataset(packed, "val").name(0)
    Path(troubled["TROUBLE_FILE"]).write_text(f"0 0 {1 << 60} {name}")
    command = ["lumi-pack", "pack", source, tmp_path / "pack", "--shard-size=64K", "--retry-seconds=0.2"]
    with subprocess.Popen(
        [*command, "--threads=1"], env=os.environ | troubled, stderr=subprocess.PIPE
    ) as process:
        while not list(tmp_path.glob("pack/.lumi-pack-build-*/.*val*")):
            time.sleep(0.02)
        source.rename(tmp_path / "away")
        Path(troubled["TROUBLE_FILE"]).unlink()
        assert b"did not come back within retry_seconds=0.2" in process.communicate(timeout=60)[1]
    assert process.returncode == 1
    (tmp_path / "away").rename(source)
    result = lp.pack(source, tmp_path / "pack", shard_size="64K", progress=False)
    assert result.kept_shards == len(list(packed.glob("train-*")))
    assert result.info == lp.info(packed)


def test_one_unreadable_file_is_reported_but_many_fail_the_pack(run, packed, folder, tmp_path):
    script = """
        import json
        begin(EIO, ending="train/ant/12.jpg")
        result = lp.pack(sys.argv[2], sys.argv[3] + "/one", retry_seconds=0, strict=False, progress=False)
        print(json.dumps(result.problems))
        begin(EIO, ending="0.jpg")
        options = {"retry_seconds": 0, "strict": False, "progress": False}
        print(raised(lambda: lp.pack(sys.argv[2], sys.argv[3] + "/many", **options)))
    """
    one, many = run(script, packed, folder, tmp_path).stdout.splitlines()
    assert json.loads(one) == [["train/ant/12.jpg", "cannot read: Input/output error (not stored)"]]
    assert many.startswith("IoError: ")
    assert not (tmp_path / "many/manifest.json").exists()
