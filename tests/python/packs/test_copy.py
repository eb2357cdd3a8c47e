"""`copy` moves a pack either way, checks it, and goes on after an interruption."""

import fcntl
import itertools
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from drawn import contents, draw_class_folders
from PIL import Image
from s3 import KEY_ID, SECRET, command, flip, loader, tree

import lumi_pack as lp

pytest_plugins = ["s3_fixtures"]


def copy(*paths):
    return lp.copy(*paths, progress=False, retry_seconds=20)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A pack in one file, which is uploaded in two parts."""
    root = tmp_path_factory.mktemp("large")
    (root / "source/noise").mkdir(parents=True)
    noise = np.random.default_rng(0).integers(0, 256, (1800, 1800, 3), np.uint8)
    Image.fromarray(noise).save(root / "source/noise/0.bmp")
    lp.pack(root / "source", root / "large.zip", progress=False)
    return root / "large.zip"


def test_a_pack_goes_up_and_down_with_the_manifest_last(proxy, bucket, packed, home):
    count = len(tree(packed))
    assert command("copy", packed, f"s3://{bucket.name}/a b/pack").stdout.startswith(f"{count} files copied")
    assert tree(bucket / "a b/pack") == tree(packed)
    written = [seen.path.endswith("manifest.json") for seen in proxy.log if seen.method == "PUT"]
    assert written == [False] * (count - 1) + [True]
    assert copy(packed, f"s3://{bucket.name}/a b/pack") == lp.CopyResult(0, 0, count)
    assert copy(f"s3://{bucket.name}/a b/pack", "down/here").bytes == sum(map(len, tree(packed).values()))
    assert tree(home / "down/here") == tree(packed)


def test_a_pack_that_rclone_uploaded_reads(proxy, bucket, packed, home, need_tool):
    keys = f"access_key_id = {KEY_ID}\nsecret_access_key = {SECRET}\n"
    (home / ".rclone.conf").write_text(f"[lumi]\ntype = s3\nprovider = Ceph\n{keys}endpoint = {proxy.url}\n")
    subprocess.run([need_tool("rclone"), "copy", packed, f"lumi:{bucket.name}/pack"], check=True)
    assert contents(loader(f"lumi:{bucket.name}/pack")) == contents(loader(packed))
    assert copy(packed, f"lumi:{bucket.name}/pack").files == 0


@pytest.mark.parametrize("up", [True, False])
def test_a_killed_copy_is_no_pack_and_goes_on(up, address, proxy, bucket, packed, home):
    paths, folder = ((packed, address + "2"), bucket / "pack2") if up else ((address, "new"), home / "new")
    proxy.fault = lambda each: (
        "val.index" in each.path and each.command == ("PUT" if up else "GET") and each.stall()
    )
    with subprocess.Popen(["lumi-pack", "copy", *paths]) as process:
        assert proxy.stalled.wait(60)
        process.kill()
    assert not (folder / "manifest.json").exists()
    proxy.fault = lambda _: False
    assert copy(*paths).kept_files > 0
    assert tree(folder) == tree(packed)


def test_damage_is_not_passed_on_and_a_damaged_download_is_mended(address, bucket, packed, home):
    copy(address, "here")
    flip(home / "here/train-00001.zip", 9000)
    with pytest.raises(lp.DataError, match=r"here/train-00001\.zip: fails its checksum"):
        copy("here", address + "2")
    assert not {"train-00001.zip", "manifest.json"} & {path.name for path in bucket.glob("pack2/*")}
    assert copy(address, "here").files == 1
    assert tree(home / "here") == tree(packed)


def test_nothing_else_is_replaced(address, bucket, folder, packed, home):
    lp.pack(folder, "other", seed=1, progress=False)
    with pytest.raises(lp.UsageError, match="already holds another pack"):
        copy("other", address)
    assert tree(bucket / "pack") == tree(packed)
    for name in ["manifest.json", "train-00000.zip"]:
        shutil.rmtree("mine", ignore_errors=True)
        (home / "mine").mkdir()
        (home / "mine" / name).write_text("{}")
        with pytest.raises(lp.UsageError, match=f"{name}: is in the way"):
            copy(address, "mine")
        assert list(tree(home / "mine").values()) == [b"{}"]


def test_a_large_file_goes_in_parts_through_faults(large, proxy, bucket, home):
    parts, completions = itertools.count(), itertools.count()

    def fault(exchange):
        if "partNumber" in exchange.path and next(parts) == 0:
            exchange.body = b"x" + exchange.body[1:]  # The server must find this by the MD5 sum.
        if exchange.command != "POST" or "uploadId" not in exchange.path:
            return False
        attempt = next(completions)
        if attempt == 1:
            exchange.forward()
            return exchange.reset()
        return attempt == 0 and exchange.refuse(200, "InternalError")

    proxy.fault = fault
    copy(large, f"s3://{bucket.name}/large.zip")
    assert (next(parts), next(completions)) == (3, 3)
    copy(f"s3://{bucket.name}/large.zip", "back.zip")
    assert (home / "back.zip").read_bytes() == large.read_bytes()
    with pytest.raises(lp.UsageError, match=r"must end in \.zip"):
        copy(large, f"s3://{bucket.name}/folder")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_parts_of_a_stopped_upload_are_taken_back(how, large, proxy, bucket):
    proxy.fault = lambda exchange: "partNumber=2" in exchange.path and exchange.stall()
    with subprocess.Popen(["lumi-pack", "copy", large, f"s3://{bucket.name}/large.zip"]) as process:
        assert proxy.stalled.wait(60)
        process.send_signal(how)
    upload = next(seen.path.partition("uploadId=")[2] for seen in proxy.log if seen.method == "PUT")
    if how == signal.SIGKILL:
        proxy.fault = lambda _: False
        copy(large, f"s3://{bucket.name}/large.zip")
    assert [seen.path.partition("uploadId=")[2] for seen in proxy.log if seen.method == "DELETE"] == [upload]


def test_a_full_quota_and_a_missing_bucket_are_named(proxy, bucket, packed):
    with pytest.raises(lp.IoError, match="no such bucket"):
        copy(packed, "s3://missing/pack")
    with pytest.raises(lp.UsageError, match="can only be read"):
        copy(packed, f"{proxy.url}/{bucket.name}/pack")
    proxy.fault = lambda exchange: exchange.command == "PUT" and exchange.refuse(403, "QuotaExceeded")
    with pytest.raises(lp.IoError, match="quota of bytes or of objects is used up"):
        copy(packed, f"s3://{bucket.name}/pack")


@pytest.mark.slow
def test_after_an_append_only_the_new_files_are_copied(address, packed, home):
    shutil.copytree(packed, "grown")
    draw_class_folders(home / "more/train", 4, classes=["dog"])
    lp.append("grown", "more", progress=False)
    new = {name for name, content in tree(home / "grown").items() if tree(packed).get(name) != content}
    assert copy("grown", address).files == len(new) == 4  # A shard, its index and table, and the manifest.
    assert contents(loader(address)) == contents(loader("grown"))
    assert lp.verify(address, progress=False).problems == []


def test_nothing_is_sent_without_keys(proxy, bucket, packed, home, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    (home / ".rclone.conf").write_text(f"[open]\ntype = s3\nendpoint = {proxy.url}\n")
    for dest in (f"s3://{bucket.name}/pack", f"open:{bucket.name}/pack"):
        with pytest.raises(lp.UsageError, match=f"nothing was sent to {proxy.url}, since no keys"):
            copy(packed, dest)
    assert proxy.log == []


def test_an_append_that_was_killed_after_its_commit_counts_on_either_side(packed, home):
    for name in ("killed", "grown"):
        shutil.copytree(packed, name)
    draw_class_folders(home / "more/train", 4, classes=["dog"])
    lp.append("grown", "more", progress=False)
    (home / "killed/.lumi-pack-ready").mkdir()
    for name, content in tree(home / "grown").items() - tree(packed).items():
        (home / "killed/.lumi-pack-ready" / name).write_bytes(content)
    copy("killed", "copy")
    assert tree(home / "copy") == tree(home / "grown")

    draw_class_folders(home / "last/train", 4, classes=["eel"])
    lp.append("grown", "last", progress=False)
    copy("grown", "killed")
    assert tree(home / "killed") == tree(home / "grown")


@pytest.mark.parametrize("locks", [True, False])
@pytest.mark.parametrize("name", ["pack", "large.zip"])
def test_ranks_that_copy_to_one_place_all_succeed(locks, name, packed, large, home):
    source = packed if name == "pack" else large
    if not locks:  # A folder in the place of the lock file leaves a copy without its lock.
        lock = home / (
            "pack/.manifest.json.lumi-pack-lock" if name == "pack" else ".large.zip.lumi-pack-lock"
        )
        lock.mkdir(parents=True)
    with ThreadPoolExecutor(8) as ranks:
        results = list(ranks.map(lambda _: copy(source, name), range(8)))
    assert len({result.files + result.kept_files for result in results}) == 1
    assert lp.verify(name, progress=False).problems == []
    assert [path for path in home.rglob(".*") if path.is_file()] == []


def test_a_copy_waits_for_the_one_under_way_and_takes_over_if_that_ends(packed, home):
    (home / "new").mkdir()
    with (home / "new/.manifest.json.lumi-pack-lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with subprocess.Popen(
            ["lumi-pack", "copy", packed, "new"], stderr=subprocess.PIPE, text=True
        ) as process:
            told, names = process.stderr.readline(), len(tree(home / "new"))
            lock.close()
            process.communicate()
    assert ("so this one waits" in told, names, process.returncode) == (True, 1, 0)
    assert tree(home / "new") == tree(packed)


def test_two_uploads_of_one_file_both_succeed(large, proxy, bucket):
    held, go_on = threading.Event(), threading.Event()

    def hold_first(exchange):
        if "partNumber=2" in exchange.path and not held.is_set():
            held.set()
            go_on.wait(60)

    proxy.fault = hold_first
    with ThreadPoolExecutor(1) as other:
        first = other.submit(copy, large, f"s3://{bucket.name}/large.zip")
        assert held.wait(60)
        copy(large, f"s3://{bucket.name}/large.zip")
        go_on.set()
        first.result()
    assert (bucket / "large.zip").read_bytes() == large.read_bytes()
