"""Trains a torchvision classifier with DistributedDataParallel, on a pack with train and val splits.

    torchrun --nproc-per-node 8 ddp.py PACK
    MASTER_ADDR=$(hostname) MASTER_PORT=29500 srun python ddp.py PACK     # or mpirun

Run it again to continue from the checkpoint, on any number of ranks.
"""

import argparse
import os
import time
from pathlib import Path

import torch
import torch.distributed as dist
import torchvision

import lumi_pack as lp
from lumi_pack import transforms as T

# For torch.distributed: the rank, the world size and the rank on this node.
LAUNCHERS = [
    ("RANK", "WORLD_SIZE", "LOCAL_RANK"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"),
]


def parse(words: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pack", type=Path)
    parser.add_argument("--model", default="resnet50")
    parser.add_argument("--size", type=int, default=224, help="of the crops, in pixels")
    parser.add_argument("--epochs", type=int, default=90)
    parser.add_argument("--batch-size", type=int, default=128, help="for each rank")
    parser.add_argument("--learning-rate", type=float, default=1e-3)
    parser.add_argument("--checkpoint", type=Path, default="checkpoint.pt")
    parser.add_argument("--save-every", type=int, default=500, help="steps")
    parser.add_argument("--stop-at", type=float, help="stop at the first checkpoint after this Unix time")
    parser.add_argument("--init-method", default="env://", help="as in init_process_group")
    return parser.parse_args(words)


def join(init_method: str) -> torch.device:
    """Joins the process group, and gives this rank's device."""
    names = next((names for names in LAUNCHERS if all(name in os.environ for name in names)), None)
    rank, world_size, local_rank = (int(os.environ[name]) for name in names) if names else (0, 1, 0)
    device = torch.device("cpu")
    if torch.cuda.is_available():  # On ROCm too. A rank that is shown only its own GPU takes that one.
        device = torch.device("cuda", local_rank % torch.cuda.device_count())
        torch.cuda.set_device(device)
    meeting = {"init_method": init_method} if world_size > 1 else {"store": dist.HashStore()}
    backend = "nccl" if device.type == "cuda" else "gloo"
    dist.init_process_group(backend, rank=rank, world_size=world_size, **meeting)
    return device


def save(parts: dict, path: Path) -> None:
    """Every rank has the same state, the loader's included, so one rank writes it."""
    if dist.get_rank() == 0:
        with open(partial := path.with_name(path.name + ".partial"), "wb") as file:
            torch.save({name: part.state_dict() for name, part in parts.items()}, file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)


def time_is_up(stop_at: float | None, device: torch.device) -> bool:
    """Clocks differ a little, so all ranks take the answer of rank 0."""
    late = torch.tensor(int(stop_at is not None and time.time() >= stop_at), device=device)
    dist.broadcast(late, 0)
    return bool(late)


@torch.no_grad()
def evaluate(model: torch.nn.Module, loader: lp.Loader, device: torch.device) -> list[int]:
    """How many samples were right, and how many there were, on all ranks together."""
    model.eval()
    counts = torch.zeros(2, dtype=torch.int64, device=device)
    for batch in loader:
        right = model(batch.images).argmax(1) == batch.labels
        real = len(right) - batch.padding
        counts[0] += right[:real].sum()
        counts[1] += real
    dist.all_reduce(counts)
    return counts.tolist()


def train(args: argparse.Namespace, device: torch.device) -> None:
    data, held_out = (lp.Dataset(args.pack, split, mode="RGB") for split in ("train", "val"))
    normalize = T.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    augment = [T.RandomResizedCrop(args.size), T.RandomHorizontalFlip(), normalize]
    centre = [T.Resize(args.size * 8 // 7), T.CenterCrop(args.size), normalize]
    loader = lp.Loader(data, args.batch_size, transform=augment, drop_last=True, device=device)
    val_loader = lp.Loader(held_out, args.batch_size, transform=centre, device=device)

    torch.manual_seed(0)
    model = torchvision.models.get_model(args.model, num_classes=len(data.classes)).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), args.learning_rate)
    parts = {"model": model, "optimizer": optimizer, "loader": loader}
    if args.checkpoint.exists():
        for name, state in torch.load(args.checkpoint, map_location="cpu").items():
            parts[name].load_state_dict(state)
    parallel = torch.nn.parallel.DistributedDataParallel(model)

    for epoch in range(loader.epoch, args.epochs):
        parallel.train()
        total, steps = torch.zeros((), device=device), 0
        for steps, (images, labels) in enumerate(loader, 1):
            loss = torch.nn.functional.cross_entropy(parallel(images), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.detach()
            if steps % args.save_every == 0:
                save(parts, args.checkpoint)
                if time_is_up(args.stop_at, device):
                    return
        right, count = evaluate(model, val_loader, device)
        if dist.get_rank() == 0:
            mean = total.item() / steps
            print(f"epoch {epoch}: {steps} steps, loss {mean:.3f}, {right} of {count} right", flush=True)
        loader.set_epoch(epoch + 1)
        save(parts, args.checkpoint)
        if time_is_up(args.stop_at, device):
            return


if __name__ == "__main__":
    arguments = parse()
    train(arguments, join(arguments.init_method))
    dist.destroy_process_group()
