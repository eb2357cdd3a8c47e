"""A whole job on a Slurm cluster of two nodes, which are network namespaces joined by a virtual cable."""

import contextlib
import json
import os
import re
import sys
import time
from pathlib import Path

import pytest
from launch import EXAMPLES, draw_shapes, private_slurm, run, started, wait_until
from places import SUPPORT

import lumi_pack as lp

pytestmark = pytest.mark.slow

NODES = {"node1": "10.0.0.1", "node2": "10.0.0.2"}
OUTAGE_SECONDS = 30


@contextlib.contextmanager
def two_nodes(folder, need_tool):
    """Gives, for each node, a prefix that runs a command there. They can reach nothing but each other."""
    if os.geteuid() != 0:
        pytest.skip("a network namespace needs root")
    names = "".join(f"{address} {name}\n" for name, address in {"localhost": "127.0.0.1", **NODES}.items())
    (folder / "hosts").write_text(names)
    setup = 'mount --bind "$1" /etc/hosts && hostname "$2" && ip link set lo up && echo up && exec cat'
    spaces = ["--net", "--uts", "--mount"]
    need_tool("ip")
    with contextlib.ExitStack() as stack:
        hosts = {}
        for name in NODES:
            command = [need_tool("unshare"), *spaces, "sh", "-c", setup, "sh", folder / "hosts", name]
            holder = stack.enter_context(started(*command))
            assert holder.stdout.readline() == "up\n", holder.stderr.read()
            hosts[name] = [need_tool("nsenter"), f"--target={holder.pid}", *spaces, "--wd"]
        run(*hosts["node1"], "ip", "link", "add", "hsn", "type", "veth", "peer", "hsn", "netns", holder.pid)
        for name, address in NODES.items():
            run(*hosts[name], "ip", "address", "add", f"{address}/24", "dev", "hsn")
            run(*hosts[name], "ip", "link", "set", "hsn", "up")
        yield hosts


@pytest.fixture(scope="module")
def srun(need_tool, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with two_nodes(folder, need_tool) as hosts, private_slurm(hosts, folder, need_tool, cpus=14) as prefix:
        yield [*prefix, "srun", "--nodes=2", "--cpus-per-task=7", "--kill-on-bad-exit"]


def test_a_job_packs_trains_survives_an_outage_and_a_kill_and_resumes_on_fewer_ranks(
    srun, singularity, troubled, tmp_path
):
    source, pack = draw_shapes(tmp_path / "source"), tmp_path / "pack"
    run(
        *srun,
        "--ntasks=4",
        *singularity,
        "lumi-pack",
        "pack",
        source,
        pack,
        "--shard-size=64K",
        "--distributed",
    )
    assert not lp.verify(pack, source, progress=False).problems

    variables = {"MASTER_ADDR": "node1", "MASTER_PORT": 29500, "GLOO_SOCKET_IFNAME": "hsn"}
    variables["PYTHONPATH"] = f"{os.environ['PYTHONPATH']}:{EXAMPLES}"
    # Each task seems to be bound to its 7 cores.
    python = ["env", "TROUBLE_CORES=7", *map("=".join, troubled.items()), *singularity, sys.executable]
    examined = run(*srun, "--ntasks=4", *python, "-m", "lumi_pack.doctor", pack, "--seconds=0.2", **variables)
    assert sorted(re.findall(r"rank (\d) of 4 on (\w+): 7 cores, 7 threads", examined.stdout)) == [
        (str(rank), f"node{1 + rank // 2}") for rank in range(4)
    ]

    script = [*python, SUPPORT / "on_two_nodes.py", pack, tmp_path]
    log, outage = tmp_path / "log", Path(troubled["TROUBLE_FILE"])
    with log.open("w") as output, started(*srun, "--ntasks=4", *script, output=output, **variables) as job:
        wait_until(outage.exists, log)
        time.sleep(OUTAGE_SECONDS)
        assert job.poll() is None, log.read_text()
        outage.unlink()
        assert job.wait(300) != 0
    assert log.read_text().count("it uses 7 threads, since it has 7 cores to itself") == 4
    assert log.read_text().count("Input/output error; trying again") == 4

    def seen(pattern):
        return sorted(int(id) for path in tmp_path.glob(pattern) for id in path.read_text().split())

    assert len(seen("seen-1-*")) == 6 * 4 * 4, log.read_text()  # Steps, ranks and batch size.
    run(*srun, "--ntasks=3", *script, **variables)
    ends = [json.loads(path.read_text()) for path in tmp_path.glob("end-*")]
    assert sorted(node for node, _, _ in ends) == ["node1", "node1", "node2"]
    assert {(bad, weights) for _, bad, weights in ends} == {(0, ends[0][2])}
    assert seen("seen-0-*") == seen("seen-1-*") == list(range(240))
