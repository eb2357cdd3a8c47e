"""Starts programs, private hosts and a private Slurm for the tests of the examples."""

import contextlib
import os
import subprocess
import time

import numpy as np
import pytest
from PIL import Image, ImageDraw
from places import ROOT

EXAMPLES = ROOT / "examples"

SLURM_CONF = """
ClusterName=test
SlurmctldHost={first}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket={folder}/munge.socket,cred_expire=10
SlurmUser=root
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=2
SlurmdParameters=config_overrides
NodeName={nodes} CPUs={cpus} {hardware}
PartitionName=all Nodes={nodes} Default=YES State=UP
"""


def draw_shapes(root):
    """Discs, rings and bars on noise, in class folders: 240 in train and 31 in val."""
    random = np.random.default_rng(0)
    for number in range(271):
        name = ("bar", "disc", "ring")[number % 3]
        picture = Image.fromarray(random.integers(0, 90, (48, 48, 3), np.uint8))
        x, y = random.integers(20, 28, 2).tolist()
        height = 4 if name == "bar" else 15
        style = {"outline" if name == "ring" else "fill": tuple(random.integers(140, 256, 3).tolist())}
        ImageDraw.Draw(picture).ellipse((x - 15, y - height, x + 15, y + height), width=3, **style)
        path = root / ("train" if number < 240 else "val") / name / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        picture.save(path)
    return root


@contextlib.contextmanager
def started(*command, output=subprocess.PIPE, **variables):
    """A process with more variables in its environment. A launcher that is told to end ends its ranks."""
    environment = (
        os.environ | {"OMP_NUM_THREADS": "1"} | {key: str(value) for key, value in variables.items()}
    )
    with subprocess.Popen(
        list(map(str, command)),
        env=environment,
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def finished(process):
    stdout, stderr = process.communicate(timeout=600)
    assert process.returncode == 0, stdout + stderr
    return subprocess.CompletedProcess(process.args, 0, stdout, stderr)


def run(*command, **variables):
    with started(*command, **variables) as process:
        return finished(process)


@contextlib.contextmanager
def private_host(need_tool):
    """Gives a prefix that runs a command on a host with only loopback, since launchers listen everywhere."""
    if os.geteuid() != 0:
        pytest.skip("a network namespace needs root")
    # With 127.0.0.1 alone, getaddrinfo takes IPv4 to be unconfigured.
    setup = (
        "ip link set lo up && ip address add 127.0.0.2/8 dev lo && hostname localhost && echo up && exec cat"
    )
    need_tool("ip")
    with started(need_tool("unshare"), "--net", "--uts", "sh", "-c", setup) as holder:
        assert holder.stdout.readline() == "up\n", holder.stderr.read()
        yield [need_tool("nsenter"), f"--target={holder.pid}", "--net", "--uts"]


def wait_until(condition, log):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.2)


@contextlib.contextmanager
def private_slurm(hosts, folder, need_tool, cpus=8, hardware="", more=""):
    """Makes a cluster of `hosts`, which are prefixes by name. Gives a prefix that runs a command in it."""
    first = next(iter(hosts))
    settings = SLURM_CONF.format(
        folder=folder, first=first, nodes=",".join(hosts), cpus=cpus, hardware=hardware
    )
    (folder / "slurm.conf").write_text(settings + more)
    (folder / "munge.key").write_bytes(os.urandom(128))
    (folder / "munge.key").chmod(0o600)
    prefixes = [[*host, "env", f"SLURM_CONF={folder}/slurm.conf"] for host in hosts.values()]
    prefix = prefixes[0]
    files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
    munged = [need_tool("munged"), "--foreground", "--force", f"--socket={folder}/munge.socket", *files]
    log = folder / "log"
    with contextlib.ExitStack() as stack:
        output = stack.enter_context(log.open("w"))
        stack.enter_context(started(*prefix, *munged, output=output))
        wait_until((folder / "munge.socket").exists, log)
        for host, daemon in [(prefix, "slurmctld"), *((each, "slurmd") for each in prefixes)]:
            stack.enter_context(started(*host, need_tool(daemon), "-D", output=output))
        state = [*prefix, "sinfo", "--noheader", "--format=%t"]
        wait_until(lambda: subprocess.run(state, capture_output=True).stdout == b"idle\n", log)
        yield prefix
