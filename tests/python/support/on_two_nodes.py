"""What test_two_nodes.py has each rank run: `on_two_nodes.py PACK FOLDER`. It trains for two epochs.

In the first run, storage goes away as the second epoch begins, and the last rank is killed later in it.
"""

import errno
import json
import os
import signal
import sys
from pathlib import Path

import ddp
import torch
import torch.distributed as dist
import trouble

import lumi_pack as lp
from lumi_pack import transforms as T

folder = Path(sys.argv[2])
ddp.join("env://")
rank, world_size = dist.get_rank(), dist.get_world_size()
steps = [T.RandomResizedCrop(16), T.ToTensor()]
loader = lp.Loader(sys.argv[1], 4, transform=steps, max_bad_samples=10, seed=0)
torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * 16 * 16, 3))
optimizer = torch.optim.SGD(model.parameters(), 0.01)
parts = {"model": model, "optimizer": optimizer, "loader": loader}
resumed = (folder / "last.pt").exists()
if resumed:
    for name, state in torch.load(folder / "last.pt").items():
        parts[name].load_state_dict(state)
parallel = torch.nn.parallel.DistributedDataParallel(model)

for epoch in range(loader.epoch, 2):
    if epoch == 1 and not resumed:
        if rank == 0:
            trouble.begin(errno.EIO)
        dist.barrier()
    unsaved = []
    for step, batch in enumerate(loader, 1):
        if (epoch, step, rank, resumed) == (1, 8, world_size - 1, False):
            os.kill(os.getpid(), signal.SIGKILL)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(parallel(batch.images), batch.labels).backward()
        optimizer.step()
        unsaved += batch.ids.tolist()[: len(batch.ids) - batch.padding]
        # A sample counts once it is in a checkpoint, or in the model at the end of its epoch.
        if step % 3 == 0:
            ddp.save(parts, folder / "last.pt")
            with (folder / f"seen-{epoch}-{world_size}-{rank}").open("a") as log:
                print(*unsaved, file=log)
            unsaved = []
    with (folder / f"seen-{epoch}-{world_size}-{rank}").open("a") as log:
        print(*unsaved, file=log)

weights = model[1].weight.sum().item()
(folder / f"end-{rank}").write_text(json.dumps([os.uname().nodename, loader.stats()["bad_samples"], weights]))
dist.destroy_process_group()
