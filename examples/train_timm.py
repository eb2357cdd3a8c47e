"""Fine-tunes a timm model with timm's own augmentation, MixUp and CutMix, on balanced classes.

python train_timm.py PACK [--model resnet18.a1_in1k] [--epochs 3]
"""

import argparse

import timm
import timm.data
import torch

import lumi_pack as lp

parser = argparse.ArgumentParser()
parser.add_argument("pack")
parser.add_argument("--model", default="resnet18.a1_in1k")
parser.add_argument("--from-scratch", action="store_true")
parser.add_argument("--epochs", type=int, default=3)
parser.add_argument("--size", type=int, default=224)
args = parser.parse_args()

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
classes = len(lp.Dataset(args.pack).classes)
model = timm.create_model(args.model, pretrained=not args.from_scratch, num_classes=classes).to(device)
config = timm.data.resolve_data_config({"img_size": args.size}, model=model)
train = lp.Loader(
    args.pack,
    32,
    transform=timm.data.create_transform(**config, is_training=True, scale=(0.5, 1)),
    weights="balanced",
    batch_transform=timm.data.Mixup(mixup_alpha=0.2, cutmix_alpha=1, num_classes=classes),
    drop_last=True,  # timm's Mixup needs an even number of pictures.
    device=device,
)
val = lp.Loader(args.pack, 32, split="val", transform=timm.data.create_transform(**config), device=device)

optimizer = torch.optim.AdamW(model.parameters(), 1e-3)
for epoch in range(args.epochs):
    model.train()
    for images, labels in train:
        torch.nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
        optimizer.zero_grad()
    model.eval()
    with torch.no_grad():
        right = sum((model(images).argmax(1) == labels).sum().item() for images, labels in val)
    print(f"epoch {epoch}: accuracy {right / len(val.dataset):.3f}")
