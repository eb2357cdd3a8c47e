"""Loads pictures with their captions in buckets, as fine-tuning SDXL needs them.

python bucket_captions.py PACK [--caption txt] [--size 1024]

A tiny network stands in for the diffusion model: it learns to take noise out of the pictures.
"""

import argparse

import torch

import lumi_pack as lp
from lumi_pack import transforms as T

parser = argparse.ArgumentParser()
parser.add_argument("pack")
parser.add_argument("--caption", default="txt", help="the field that holds it; `lumi-pack info` lists them")
parser.add_argument("--size", type=int, default=1024)
parser.add_argument("--batch-size", type=int, default=4)
parser.add_argument("--epochs", type=int, default=3)
args = parser.parse_args()

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
steps = [T.BucketCrop(random=True, interpolation="lanczos"), T.Normalize(0.5, 0.5)]
data = lp.Dataset(args.pack, transform=steps, label_field=args.caption, mode="RGB")
buckets = lp.aspect_buckets(args.size, step=args.size // 16)
loader = lp.Loader(data, args.batch_size, buckets=buckets, device=device)

network = torch.nn.Conv2d(3, 3, 3, padding=1).to(device)
optimizer = torch.optim.Adam(network.parameters(), 0.02)
for epoch in range(args.epochs):
    losses = []
    for batch in loader:
        images, captions = batch
        # SDXL's six numbers for each picture: its original size, the crop's top and left, and the bucket.
        corners = -batch.geometry[:, [1, 0], 2].round().long()
        conditioning = torch.cat([batch.original_sizes, corners, batch.sizes], dim=1)

        loss = torch.nn.functional.mse_loss(network(images + 0.3 * torch.randn_like(images)), images)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    print(f"epoch {epoch}: loss {sum(losses) / len(losses):.3f}, {conditioning[0].tolist()} {captions[0]!r}")
