"""What test_launchers.py has a launcher run: `on_each_rank.py FOLDER ARGUMENTS_OF_DDP...`."""

import json
import os
import sys
from pathlib import Path
from unittest import mock

import ddp
import torch.distributed as dist
from drawn import ids_of

import lumi_pack as lp

folder, arguments = Path(sys.argv[1]), ddp.parse(sys.argv[2:])
data = lp.Dataset(arguments.pack)
seen = {"threads": lp._core.default_threads(), "cores": len(os.sched_getaffinity(0))}

# With no process group yet, the rank comes from the launcher's variables.
loader = lp.Loader(data, 16)
seen["ids"] = ids_of(loader)

device = ddp.join(arguments.init_method)
rank = dist.get_rank()
if rank == 0:
    next(iter(loader))
seen["ids after a peek"] = ids_of(loader)
seen["epoch"] = loader.epoch

for name, seed in {"same": 0, "different": 1 + rank}.items():
    try:
        list(lp.Loader(lp.random_split(data, [0.5, 0.5], seed=seed)[0], 16))
    except lp.UsageError as error:
        seen[f"{name} subsets"] = str(error)


def save_and_copy(parts, path, save=ddp.save):
    """Also keeps what a job would leave that was killed in the middle of the last epoch."""
    save(parts, path)
    if parts["loader"].epoch == arguments.epochs - 1:
        save(parts, folder / "resumed.pt")


arguments.checkpoint = folder / "unbroken.pt"
with mock.patch.object(ddp, "save", save_and_copy):
    ddp.train(arguments, device)
arguments.checkpoint = folder / "resumed.pt"
ddp.train(arguments, device)

(folder / f"{rank}.json").write_text(json.dumps(seen))
dist.destroy_process_group()
