"""Servers and settings for the tests of remote packs. Every endpoint is on loopback."""

import os
import shutil
import subprocess

import pytest
from s3 import KEY_ID, SECRET, Proxy, is_setting, rclone_server


@pytest.fixture(scope="session")
def buckets(tmp_path_factory):
    root = tmp_path_factory.mktemp("server") / "buckets"
    root.mkdir()
    return root


@pytest.fixture(scope="module")
def signed_port(need_tool, buckets):
    with rclone_server(need_tool("rclone"), buckets, f"--auth-key={KEY_ID},{SECRET}") as port:
        yield port


@pytest.fixture(scope="module")
def public_port(need_tool, buckets):
    with rclone_server(need_tool("rclone"), buckets) as port:
        yield port


@pytest.fixture(scope="session")
def certificate(need_tool, tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "server.pem"
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", path, "-keyout", path.with_suffix(".key")]
    subprocess.run([need_tool("openssl"), *options.split(), *names], check=True, capture_output=True)
    return path


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home and working folder, with none of the user's settings."""
    for name in filter(is_setting, list(os.environ)):
        monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "home")
    return tmp_path / "home"


@pytest.fixture
def proxy(home, signed_port, monkeypatch):
    """s3:// leads through it."""
    with Proxy(signed_port) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        yield proxy


@pytest.fixture
def bucket(buckets):
    """The folder of an empty bucket."""
    path = buckets / f"b{len(list(buckets.iterdir())):03}"
    path.mkdir()
    return path


@pytest.fixture
def address(proxy, bucket, packed):
    """Of a copy of `packed`."""
    shutil.copytree(packed, bucket / "pack")
    return f"s3://{bucket.name}/pack"
