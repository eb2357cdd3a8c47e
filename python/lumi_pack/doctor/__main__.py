"""Prints one line for this rank, and then what is wrong and what to change."""

import argparse
import os
import socket
import sys
from collections.abc import Iterator

from .. import _core
from .._dataset import Dataset
from .._loading import ranks
from .._log import printable
from . import _gpu, _lustre, _rates

_ENOUGH_THREADS = 4
_SLOW_COPY = 4e9  # Bytes a second. PCIe 3 gives three times that.
_LUMI_TARGETS = 32


def main(words: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "python -m lumi_pack.doctor", description=sys.modules[__package__].__doc__
    )
    parser.add_argument("pack", nargs="?", metavar="PACK", help="without it, storage is not checked")
    parser.add_argument("--split", help="by default train")
    parser.add_argument(
        "--seconds", type=float, default=10, help="for reading, and for decoding (default 10)"
    )
    arguments = parser.parse_args(words)
    if not arguments.seconds > 0:
        parser.error("--seconds must be above 0")
    try:
        return _examine(arguments.pack, arguments.split, arguments.seconds)
    except _core.Error as error:
        print(f"lumi-pack: {error}", file=sys.stderr)
        return 2 if isinstance(error, _core.UsageError) else 1


def _examine(pack: str | None, split: str | None, seconds: float) -> int:
    rank = ranks.find_rank()
    threads, reason = _core.find_threads(rank.world_size)
    data = None if pack is None else Dataset(pack, split)
    gpu = _gpu.examine()
    cores = len(os.sched_getaffinity(0))
    facts = [ranks.counted(cores, "core"), ranks.counted(threads, "thread"), gpu.describe()]
    findings = [*_of_launch(rank, threads, reason), *_of_gpu(gpu)]
    if data is not None:
        rates = _rates.measure(data, rank, threads, seconds)
        facts.append(f"reads {rates.read_bytes / 1e6:,.0f} MB/s ({rates.read_images:,.0f} images/s)")
        facts.append(f"decodes {rates.decoded_images:,.0f} images/s")
        findings += _of_storage(data, rank, rates)
        if rank.rank == 0 and (advice := _core.dct_scaling_advice(data._native)):
            findings.append(advice)
    lines = [f"rank {rank.rank} of {rank.world_size} on {socket.gethostname()}: {', '.join(facts)}"]
    lines += [f"rank {rank.rank}: {finding}" for finding in findings]
    if not findings and rank.rank == 0:
        lines.append("rank 0: Nothing is wrong here. Another rank says more only if it finds a fault.")
    # One write, so that the lines of several ranks do not mix.
    print("".join(printable(line) + "\n" for line in lines), end="", flush=True)
    return 0 if gpu.intact else 1


def _of_launch(rank: ranks.Rank, threads: int, reason: str) -> Iterator[str]:
    tasks = os.environ.get("SLURM_NTASKS", "1")
    if not rank.source and tasks != "1":
        yield f"The job has {tasks} tasks, but this process runs alone; put srun in front of the command."
    if "--pty" in rank.source:
        yield "This runs under srun --pty, not as a job's ranks do; use the srun line of your job script."
    if threads < _ENOUGH_THREADS:
        yield (
            f"It gets only {ranks.counted(threads, 'thread')}, since {reason}; give each rank more cores: "
            "srun --cpus-per-task=7 on LUMI, or mpirun --map-by slot:PE=7."
        )


def _of_gpu(gpu: _gpu.Gpu) -> Iterator[str]:
    if gpu.missing:
        yield gpu.missing
    elif not gpu.intact:
        yield "Pinned copies reach the GPU with wrong bytes; do not train on this node, and report it."
    elif gpu.bytes_per_second < _SLOW_COPY:
        yield "Pinned copies are slow; bind each rank to the cores next to its GPU, with srun --cpu-bind."


def _of_storage(data: Dataset, rank: ranks.Rank, rates: _rates.Rates) -> Iterator[str]:
    shards = _lustre.shards_of(data)
    if not shards:
        if rank.rank == 0:
            yield "This archive is read one picture at a time; `lumi-pack pack` makes that faster."
        return
    wanted = min(rank.world_size, _LUMI_TARGETS)
    targets = _lustre.targets_of(shards[: 4 * _LUMI_TARGETS]) if rank.rank == 0 else set()
    if 0 < len(targets) < wanted:
        yield (
            f"The split's {ranks.counted(len(shards), 'shard')} use only {len(targets)} of Lustre's storage "
            f"targets, too few for {rank.world_size} ranks; pack it again with a smaller --shard-size, or "
            f"copy it into a new folder after `lfs setstripe -c {max(2, -(-wanted // len(shards)))}` on that."
        )
    elif rates.read_images < rates.decoded_images:
        yield (
            "Storage gives pictures more slowly than this rank decodes them; if your GPU needs more than "
            f"{rates.read_images:,.0f} a second, move the pack to flash, stripe it, or pack with --resize."
        )


if __name__ == "__main__":
    sys.exit(main())
