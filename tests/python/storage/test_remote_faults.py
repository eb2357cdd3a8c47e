"""Trouble that passes is ridden out, and all other trouble gets a message with its cause."""

import email.utils
import itertools
import signal
import subprocess
import time

import pytest
from drawn import contents, python_command
from s3 import command, flip, loader

import lumi_pack as lp

pytest_plugins = ["s3_fixtures"]


def cut_short(exchange, share=0.5):
    status, headers, body = exchange.forward()
    return exchange.answer(status, headers, body, only=int(len(body) * share))


PASSING = {
    "throttling": lambda exchange: exchange.refuse(503, "SlowDown"),
    "429": lambda exchange: exchange.answer(429, {}, b""),
    "500": lambda exchange: exchange.refuse(500, "InternalError"),
    "a gateway's page": lambda exchange: exchange.answer(502, {}, b"<html><body>Bad Gateway</body></html>"),
    "reset": lambda exchange: exchange.reset(),
    "half a body": cut_short,
    "no body": lambda exchange: cut_short(exchange, 0),
}


def first_attempts(fault):
    """Applies `fault` to the first attempt of each request, whichever byte it starts from."""
    tried = {}

    def inject(exchange):
        key = exchange.command, exchange.path, exchange.headers.get("Range", "").partition("-")[2]
        return tried.setdefault(key, exchange.seen) is exchange.seen and fault(exchange)

    return inject


@pytest.mark.parametrize("name", PASSING)
def test_passing_faults_change_no_batch(name, address, proxy, packed):
    proxy.fault = first_attempts(PASSING[name])
    assert contents(loader(address, retry_seconds=20)) == contents(loader(packed))


def test_a_stalled_request_is_made_again(address, proxy, packed):
    count = itertools.count()
    proxy.fault = lambda exchange: exchange.reads_samples and next(count) == 0 and exchange.stall()
    assert contents(loader(address, retry_seconds=8)) == contents(loader(packed))
    assert proxy.stalled.is_set()


def test_retry_after_is_obeyed(address, proxy):
    times = []

    def throttle(exchange):
        times.append(time.monotonic())
        return len(times) == 1 and exchange.refuse(503, "SlowDown", Retry_After=1)

    proxy.fault = throttle
    lp.Dataset(address)
    assert times[1] - times[0] >= 1


def test_a_lasting_fault_ends_with_retry_seconds_and_replaces_no_sample(address, proxy):
    proxy.fault = lambda exchange: exchange.reads_samples and exchange.refuse(503, "SlowDown")
    with pytest.raises(lp.IoError, match=r"the server is busy \(HTTP 503 SlowDown .* retry_seconds=0.2"):
        list(loader(address, retry_seconds=0.2, max_bad_samples=100))


def ignore_range(exchange):
    del exchange.headers["Range"]
    return False


def shift_range(exchange):
    exchange.headers.replace_header("Range", "bytes=1-9")
    return False


def an_hour_later(exchange):
    return exchange.refuse(
        403, "RequestTimeTooSkewed", Date=email.utils.formatdate(time.time() + 3600, usegmt=True)
    )


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (ignore_range, "ignores requests for a range"),
        (shift_range, "ignores requests for a range"),
        (an_hour_later, "clock is 60 minutes behind the server's"),
        (
            lambda exchange: exchange.refuse(403, "InvalidAccessKeyId"),
            "from AWS_ACCESS_KEY_ID .* has expired",
        ),
        (lambda exchange: exchange.refuse(400, "ExpiredToken"), "has expired"),
        (
            lambda exchange: exchange.refuse(301, "PermanentRedirect", x_amz_bucket_region="eu-north-1"),
            "eu-north-1",
        ),
    ],
)
def test_a_refusal_in_mid_job_names_its_cause_and_is_not_taken_for_damage(fault, cause, address, proxy):
    proxy.fault = lambda exchange: ".zip" in exchange.path and fault(exchange)
    with pytest.raises(lp.IoError, match=cause):
        list(loader(address, max_bad_samples=100))
    with pytest.raises(lp.IoError, match=cause):
        lp.verify(address, progress=False)


def test_what_is_missing_is_named(address, bucket, monkeypatch):
    with pytest.raises(lp.IoError, match="no such bucket"):
        lp.Dataset("s3://missing/pack")
    with pytest.raises(lp.DataError, match="no pack at this address"):
        lp.Dataset(address + "s")
    (bucket / "pack/train-00000.zip").unlink()
    with pytest.raises(lp.IoError, match=r"train-00000\.zip: cannot open: there is no such file"):
        list(loader(address))
    (bucket / "pack/manifest.json").unlink()
    assert "wait for the copy, or run it again" in command("info", address).stderr
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "UNKNOWNKEY")
    assert "has expired or is unknown" in command("info", address).stderr


def test_a_replaced_object_or_pack_is_noticed(address, bucket, folder):
    reading, waiting = lp.Dataset(address), lp.Dataset(address)
    reading.read(0)
    for shard in (bucket / "pack").glob("train-*"):
        flip(shard, 0)
    with pytest.raises(lp.IoError, match="was replaced while it was open"):
        reading.read(0)
    lp.pack(folder, bucket / "pack", shard_size="64K", seed=1, overwrite=True, progress=False)
    with pytest.raises(lp.DataError, match="was replaced by another pack"):
        waiting.read(0)


@pytest.mark.parametrize(
    ("stalls", "code"),
    [
        ("manifest", "lp.Dataset(root)"),
        ("manifest", "lp.info(root)"),
        ("train-", "lp.Dataset(root).read(0)"),
        ("train-", "list(lp.Loader(root, output='numpy'))"),
        ("train-", "lp.copy(root, 'here')"),
    ],
)
@pytest.mark.slow
def test_ctrl_c_acts_within_a_second(stalls, code, address, proxy):
    proxy.fault = lambda exchange: stalls in exchange.path and exchange.stall()
    script = f"""
        import signal, sys, lumi_pack as lp
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
        root = sys.argv[1]
        try:
            {code}
        except KeyboardInterrupt:
            print("stopped", flush=True)
    """
    with subprocess.Popen(python_command(script, address), stdout=subprocess.PIPE, text=True) as process:
        assert proxy.stalled.wait(60)
        process.send_signal(signal.SIGINT)
        start = time.monotonic()
        assert process.stdout.readline() == "stopped\n"
        assert time.monotonic() - start < 1
        assert process.wait(10) == 0
