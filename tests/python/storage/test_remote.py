"""A pack in S3 or on a web server reads as the local one does, with the keys that users already have."""

import json
import pickle
import shutil
import subprocess
from pathlib import Path

import pytest
from drawn import contents, run_python
from manual import run_page
from s3 import KEY_ID, SECRET, Proxy, command, flip, loader, tree

import lumi_pack as lp

pytest_plugins = ["s3_fixtures"]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


@pytest.fixture
def no_variables(address, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)


def test_batches_and_states_are_those_of_the_local_pack(address, packed, home):
    remote, local = loader(address, rank=1, world_size=2), loader(packed, rank=1, world_size=2)
    assert contents(remote) == contents(local)
    batches = iter(local)
    next(batches), next(batches)
    remote.load_state_dict(local.state_dict())
    assert contents(remote) == contents(batches)
    assert remote.state_dict() == local.state_dict()
    assert not list(home.iterdir())


def test_ranks_fetch_each_byte_once_on_kept_connections(address, proxy, packed):
    for rank in range(3):
        list(loader(address, rank=rank, world_size=3, pad=False))
    assert 0 < proxy.shard_bytes() <= sum(path.stat().st_size for path in packed.glob("train-*"))
    proxy.log.clear()
    data = lp.Dataset(address)
    assert [data.read(id) for id in range(20)] == [lp.Dataset(packed).read(id) for id in range(20)]
    assert len({seen.connection for seen in proxy.log}) == 1


def test_the_commands_read_it(address, proxy, packed, folder, home):
    assert json.loads(command("info", address + "/", "--json").stdout) == lp.info(packed)
    assert command("verify", address, "--source", folder).returncode == 0
    proxy.log.clear()
    assert command("unpack", address, "restored").returncode == 0
    assert tree(home / "restored") == tree(folder)
    blocks_read = [seen for seen in proxy.log if ".zip" in seen.path and seen.answered_bytes > 1]
    assert len(blocks_read) == len(list(packed.glob("*.zip")))  # And not one for each picture.
    for name, root in [("remote.png", address), ("local.png", packed)]:
        assert command("preview", root, "-o", name).returncode == 0
    assert Path("remote.png").read_bytes() == Path("local.png").read_bytes()
    assert "61 images" in command("bench", address).stdout


@pytest.mark.slow
def test_a_mount_shows_it(address, folder, home):
    subprocess.run(["lumi-pack", "mount", address, "files"], check=True)
    try:
        assert tree(home / "files") == tree(folder)
    finally:
        subprocess.run(["umount", "files"], check=True)


def test_verify_finds_what_it_finds_in_the_local_pack(address, bucket):
    (bucket / "pack/train-00001.zip").unlink()
    flip(bucket / "pack/train-00000.zip", 20_000)
    remote, local = (lp.verify(root, progress=False).problems for root in (address, bucket / "pack"))
    assert [problem.file for problem in remote] == [problem.file for problem in local]
    assert len(remote) == 2


@pytest.mark.parametrize("name", ["one.zip", "one.sqfs", "v1.2", "a b+ä%20=&/x"])
def test_any_name_and_shard_format_is_read(name, proxy, bucket, folder, packed):
    (bucket / name).parent.mkdir(exist_ok=True)
    lp.pack(folder, bucket / name, progress=False)
    assert contents(loader(f"s3://{bucket.name}/{name}")) == contents(loader(bucket / name))


def test_pathlib_and_the_top_of_a_bucket_work(address, bucket, packed):
    assert len(lp.Dataset(Path(address))) == 61
    shutil.copytree(packed, bucket, dirs_exist_ok=True)
    assert lp.info(f"s3://{bucket.name}") == lp.info(packed)


def test_forked_and_spawned_workers_read_beside_their_parent(address, packed):
    script = """
        import multiprocessing, sys
        import lumi_pack as lp

        data, local = lp.Dataset(sys.argv[1]), lp.Dataset(sys.argv[2])
        def check():
            assert all(data.read(id) == local.read(id) for id in range(30))
        check()
        children = [multiprocessing.get_context("fork").Process(target=check) for _ in range(3)]
        for child in children:
            child.start()
        check()
        for child in children:
            child.join()
            assert child.exitcode == 0
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            assert pool.apply(data.read, [5]) == local.read(5)
    """
    assert run_python(script, address, packed).stderr == ""


def test_the_rclone_file_of_lumio_conf_names_a_remote(no_variables, proxy, bucket, home, packed):
    remote = f"type = s3\r\nprovider = Ceph\r\nenv_auth = false\r\naccess_key_id = {KEY_ID}\r\n"
    remote += f"secret_access_key = {SECRET}\r\nendpoint = {proxy.url}/\r\nacl = public-read\r\n"
    write(
        home / ".config/rclone/rclone.conf",
        f"\ufeff[drive]\ntype = drive\n\n; mine\n[lumi-465-public]\r\n{remote}",
    )
    assert contents(loader(f"lumi-465-public:{bucket.name}/pack")) == contents(loader(packed))
    lp.copy(packed, f"lumi-465-public:{bucket.name}/new", progress=False)
    assert {seen.headers["x-amz-acl"] for seen in proxy.log if seen.method == "PUT"} == {"public-read"}
    with pytest.raises(lp.IoError, match='did you mean "lumi-465-public"'):
        lp.copy(packed, "lumi-465-publc:data/new")
    with pytest.raises(lp.IoError, match='has the type "drive"'):
        lp.Dataset("drive:data")


def test_the_aws_files_of_lumio_conf_give_the_keys(no_variables, address, proxy, home, monkeypatch):
    keys = f"aws_access_key_id = {KEY_ID}\naws_secret_access_key = {SECRET}\nservices = lumi-465\n"
    write(home / ".aws/credentials", f"[default]\n{keys.replace(SECRET, 'other')}\n[lumi-465]\n{keys}")
    with pytest.raises(lp.IoError, match=r"the secret key from \[default\] in .*/.aws/credentials is wrong"):
        lp.Dataset(address)
    monkeypatch.setenv("AWS_PROFILE", "lumi-465")
    assert len(lp.Dataset(address)) == 61


def test_the_s3cmd_file_gives_the_server_and_the_keys(no_variables, address, proxy, home, packed):
    # AWS_ENDPOINT_URL stays, so that no fault can lead away from this machine. The C++ tests go without it.
    host = proxy.url.removeprefix("http://")
    keys = f"access_key = {KEY_ID}\nsecret_key = {SECRET}\n"
    write(home / ".s3cfg", f"[lumi-465]\n{keys}host_base = {host}\nuse_https = False\nacl_public = True\n")
    lp.copy(packed, address + "2", progress=False)
    assert contents(loader(address + "2")) == contents(loader(packed))
    assert not any("x-amz-acl" in seen.headers for seen in proxy.log)


def test_an_address_with_a_key_in_it_is_neither_repeated_nor_made_a_folder(proxy, folder, packed, home):
    settings = f"access_key_id={KEY_ID},secret_access_key={SECRET},endpoint='{proxy.url}'"
    for typed in [
        f":s3,{settings}:data/pack",
        f"lumi,env_auth,{settings}:data",
        "lumi,session_token=7f3a:data",
    ]:
        for work in [
            lp.Dataset,
            lp.info,
            lambda typed: lp.copy(packed, typed),
            lambda typed: lp.pack(folder, typed),
            lambda typed: lp.pack(typed, "new"),
            lambda typed: lp.unpack(packed, typed),
            lambda typed: lp.Dataset(packed, cache_dir=typed),
        ]:
            with pytest.raises(lp.UsageError, match="connection string") as raised:
                work(typed)
            assert "7f3a" not in str(raised.value)
    assert "7f3a" not in command("info", Path(f"s3a://{KEY_ID}:{SECRET}@data/pack")).stderr
    assert (list(home.iterdir()), proxy.log) == ([], [])
    for local in ["lr=0.1,size=64/pack", "./run,lr=0.1/12:30"]:
        lp.copy(packed, local, progress=False)
        assert lp.info(local) == lp.info(packed)


def test_a_local_path_wins(address, proxy, packed, home):
    shutil.copytree(packed, home / address)
    assert len(lp.Dataset(address)) == 61
    assert lp.info(address) == lp.info(packed)
    assert proxy.log == []


def test_a_public_bucket_needs_no_keys(no_variables, address, proxy, public_port):
    proxy.upstream = public_port
    assert len(list(loader(address))) == 8
    assert not any("Authorization" in seen.headers for seen in proxy.log)
    proxy.fault = lambda exchange: exchange.refuse(403, "AccessDenied")
    with pytest.raises(lp.IoError, match="no keys were found"):
        lp.Dataset(address)


def test_https_is_verified_and_never_signed(address, public_port, certificate, bucket, packed, monkeypatch):
    with Proxy(public_port, certificate) as web, Proxy(public_port) as plain:
        url = f"{web.url}/{bucket.name}/pack"
        with pytest.raises(lp.IoError, match="certificate cannot be verified"):
            lp.Dataset(url)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert contents(loader(url)) == contents(loader(packed))
        assert not any("Authorization" in seen.headers for seen in web.log)
        with pytest.raises(lp.IoError, match="certificate cannot be verified"):
            lp.Dataset(url.replace("127.0.0.1", "localhost"))

        plain.fault = lambda exchange: exchange.answer(302, {"Location": web.url + exchange.path}, b"moved")
        assert contents(loader(f"{plain.url}/{bucket.name}/pack")) == contents(loader(packed))
        web.fault = lambda exchange: exchange.answer(302, {"Location": plain.url + exchange.path}, b"")
        with pytest.raises(lp.IoError, match="redirects to an address that is not https"):
            lp.Dataset(url)


def test_no_secret_reaches_a_pickle_a_message_or_another_host(address, proxy, signed_port, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "token7f3a")
    first = loader(address)
    next(iter(first))
    told = [pickle.dumps(first).decode("latin-1"), repr(first.state_dict()), repr(first.dataset)]
    assert len(list(pickle.loads(pickle.dumps(first)))) == 7
    assert proxy.log[0].headers["x-amz-security-token"] == "token7f3a"
    with Proxy(signed_port) as other:
        proxy.fault = lambda exchange: exchange.refuse(
            307, "TemporaryRedirect", Location=other.url + exchange.path
        )
        host = proxy.url.removeprefix("http://")
        for root, cause in [
            (address, "keys are sent only to the endpoint"),
            (f"http://me:{SECRET}@{host}/data", "may hold no user, password"),
            (f"http://{host}/data.zip?X-Amz-Signature=token7f3a", "may hold no user, password"),
        ]:
            with pytest.raises(lp.Error, match=cause) as raised:
                lp.Dataset(root)
            told.append(str(raised.value))
        assert other.log == []
    assert not [text for text in told if "7f3a" in text or KEY_ID in text]


def test_work_that_needs_a_local_path_says_so(address, folder, packed, home):
    for words in [
        ("pack", folder, address),
        ("pack", address, "new"),
        ("unpack", packed, address),
        ("index", address),
    ]:
        result = command(*words)
        assert (result.returncode, "`lumi-pack copy` moves a pack" in result.stderr) == (2, True)
    assert not list(home.iterdir())


@pytest.mark.parametrize(
    ("page", "bucket"),
    [
        ("docs/s3.md", "data"),
        pytest.param("tests/releases/0.2.0/manual/s3.md", "old", marks=pytest.mark.slow),
    ],
)
def test_the_page_runs(page, bucket, proxy, folder, home):
    keys = f"access_key_id = {KEY_ID}\nsecret_access_key = {SECRET}\nendpoint = {proxy.url}\n"
    write(
        home / ".config/rclone/rclone.conf", f"[lumi-465000001-private]\ntype = s3\nprovider = Ceph\n{keys}"
    )
    (home / "photos").symlink_to(folder)
    names = run_page(page, [(":data", f":{bucket}")])
    assert names["images"].shape == (61, 3, 224, 224)
