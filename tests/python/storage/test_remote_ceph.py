"""Remote packs against radosgw, which LUMI-O runs. It needs Debian's radosgw, ceph-mon and ceph-osd."""

import contextlib
import shutil
import socket
import subprocess
import time
import uuid

import numpy as np
import pytest
from drawn import contents
from PIL import Image
from s3 import KEY_ID, SECRET, Proxy, loader, private_variables, tree

import lumi_pack as lp

pytest_plugins = ["s3_fixtures"]
pytestmark = pytest.mark.slow

SETTINGS = """
[global]
fsid = {fsid}
mon host = v2:127.0.0.1:{monitor}
public addr = 127.0.0.1
cluster addr = 127.0.0.1
auth cluster required = none
auth service required = none
auth client required = none
ms mon client mode = crc
run dir = {root}
crash dir = {root}
log file = {root}/$name.log
mon cluster log file = {root}/cluster.log
mon data = {root}/mon
mon data avail crit = 0
osd data = {root}/osd
osd objectstore = memstore
osd pool default size = 1
osd pool default pg num = 1
osd crush chooseleaf type = 0
rgw data = {root}
rgw frontends = beast endpoint=127.0.0.1:{gateway}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    """The port of a one-disk cluster in memory."""
    if not all(map(shutil.which, ["radosgw", "ceph-mon", "ceph-osd"])):
        pytest.skip("Ceph is not installed")
    root, fsid, monitor, port = tmp_path_factory.mktemp("ceph"), str(uuid.uuid4()), free_port(), free_port()
    (root / "osd").mkdir()
    (root / "ceph.conf").write_text(SETTINGS.format(fsid=fsid, root=root, monitor=monitor, gateway=port))
    variables = private_variables(root) | {
        "CEPH_CONF": str(root / "ceph.conf"),
        "PATH": "/usr/bin:/bin",
        "PYTHONPATH": "",
    }
    with contextlib.ExitStack() as stack:

        def run(*words):
            subprocess.run(words, env=variables, check=True, timeout=120, stdout=subprocess.DEVNULL)

        def start(*words):
            stack.callback(stack.enter_context(subprocess.Popen([*words, "-f"], env=variables)).kill)

        run(
            "monmaptool", "--create", "--fsid", fsid, "--addv", "a", f"[v2:127.0.0.1:{monitor}]", root / "map"
        )
        run("ceph-mon", "--mkfs", "-i", "a", "--monmap", root / "map")
        start("ceph-mon", "-i", "a")
        run("ceph", "osd", "create")
        run("ceph-osd", "-i", "0", "--mkfs")
        start("ceph-osd", "-i", "0")
        for tenant, key in [("465", KEY_ID), ("466", "OTHERKEY")]:
            user = f"--tenant={tenant} --uid=me --display-name=me --access-key={key} --secret={SECRET}"
            run("radosgw-admin", "user", "create", *user.split())
        start("radosgw")
        for _ in range(600):
            with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.1)
        yield port


@pytest.fixture
def ceph(gateway, home, need_tool):
    """A proxy, which the remotes lead through. The bucket "data" exists."""
    with Proxy(gateway) as proxy:
        common = f"type = s3\nprovider = Ceph\nendpoint = {proxy.url}\n"
        remotes = {
            "private": (KEY_ID, SECRET, "private"),
            "public": (KEY_ID, SECRET, "public-read"),
            "other": ("OTHERKEY", SECRET, "private"),
            "expired": ("GONE", SECRET, "private"),
            "wrong": (KEY_ID, "wrong", "private"),
        }
        section = "[{}]\n{}access_key_id = {}\nsecret_access_key = {}\nacl = {}\n"
        (home / ".rclone.conf").write_text(
            "".join(section.format(name, common, *rest) for name, rest in remotes.items())
        )
        subprocess.run([need_tool("rclone"), "mkdir", "private:data"], check=True)
        yield proxy


def test_a_pack_is_copied_and_streamed(ceph, packed, home):
    address = "private:data/a b+ä=%/pack"
    lp.copy(packed, address, progress=False)
    assert contents(loader(address)) == contents(loader(packed))
    assert lp.copy(packed, address, progress=False).files == 0
    lp.copy(address, "back", progress=False)
    assert tree(home / "back") == tree(packed)


def test_a_public_pack_is_read_by_another_project_and_by_anybody(ceph, packed):
    lp.copy(packed, "public:data/shared.v2", progress=False)
    for address in ["other:465:data/shared.v2", f"{ceph.url}/465:data/shared.v2"]:
        assert contents(loader(address)) == contents(loader(packed))


def test_parts_are_checked_and_those_of_a_killed_upload_are_taken_back(ceph, home):
    (home / "source/noise").mkdir(parents=True)
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (2500, 2500, 3), np.uint8)).save(
        "source/noise/0.bmp"
    )
    lp.pack("source", "large.zip", progress=False)
    ceph.fault = lambda exchange: "partNumber=3" in exchange.path and exchange.stall()
    with subprocess.Popen(["lumi-pack", "copy", "large.zip", "private:data/large.zip"]) as process:
        assert ceph.stalled.wait(60)
        process.kill()
    changed = []

    def change_one_part(exchange):
        if "partNumber=2" in exchange.path and not changed:
            changed.append(exchange)
            exchange.body = bytes(8) + exchange.body[8:]

    ceph.fault = change_one_part
    lp.copy("large.zip", "private:data/large.zip", progress=False)
    assert changed
    assert lp.verify("private:data/large.zip", progress=False).problems == []
    left = subprocess.check_output(["rclone", "backend", "list-multipart-uploads", "private:data"], text=True)
    assert "UploadId" not in left


def test_its_refusals_are_understood(ceph, packed):
    lp.copy(packed, "private:data/mine", progress=False)
    for address, cause in [
        ("expired:data/mine", "has expired or is unknown"),
        ("wrong:data/mine", "secret key .* is wrong"),
        ("other:465:data/mine", "access is denied"),
        ("private:missing/mine", "no such bucket"),
        ("private:data/yours", "no pack at this address"),
        (f"{ceph.url}/465:data/mine", "is not public"),
    ]:
        with pytest.raises(lp.Error, match=cause):
            lp.Dataset(address)
