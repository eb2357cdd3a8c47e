"""Sends known bytes to this rank's GPU, in the way that a Loader does."""

import os
import time
from typing import Any, NamedTuple

from .._arrays import torch_installed
from .._loading import gpu

_COPY_BYTES = 64 << 20
_COPIES = 8
_LOCAL_RANKS = ("LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID")


class Gpu(NamedTuple):
    missing: str = ""  # Why there is none, and what to change.
    name: str = ""
    intact: bool = True
    bytes_per_second: float = 0

    def describe(self) -> str:
        if self.missing:
            return "no GPU"
        state = "intact" if self.intact else "DAMAGED"
        return f"{self.name}, pinned copies {state} at {self.bytes_per_second / 1e9:.1f} GB/s"


def examine() -> Gpu:
    if not torch_installed():
        return Gpu(
            "torch is not installed, so no GPU was tried; run this in the container that you train in."
        )
    import torch

    cuda: Any = torch.cuda
    if not cuda.is_available():
        if torch.version.hip or torch.version.cuda:
            return Gpu("torch finds no GPU; ask Slurm for one, with a GPU partition and --gpus-per-node.")
        return Gpu(f"torch {torch.__version__} is built without GPU support; use a build for ROCm or CUDA.")
    local_rank = next(
        (int(os.environ[name]) for name in _LOCAL_RANKS if os.environ.get(name, "").isdigit()), 0
    )
    index = local_rank % cuda.device_count()
    cuda.set_device(index)
    device = torch.device("cuda", index)
    side = gpu.SideStream(device)
    intact, quickest = True, float("inf")
    for _ in range(_COPIES):
        sent = gpu.allocate_pinned(_COPY_BYTES)
        sent.view(torch.int64).random_()
        started = time.perf_counter()
        with side.enter():
            arrived = sent.to(device, non_blocking=True)
        side.mark().synchronize()
        quickest = min(quickest, time.perf_counter() - started)
        intact &= torch.equal(arrived.cpu(), sent)
    return Gpu("", f"GPU {index} ({cuda.get_device_name(index)})", intact, _COPY_BYTES / quickest)
