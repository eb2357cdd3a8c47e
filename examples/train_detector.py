"""Trains one of torchvision's detectors on a pack of a COCO dataset, and scores it with pycocotools.

python train_detector.py PACK VAL_JSON [--model maskrcnn_resnet50_fpn --masks] [--weights DEFAULT]

The pack needs the splits train and val, and VAL_JSON is the source's annotation file for val.
"""

import argparse

import torch
import torchvision
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import lumi_pack as lp
from lumi_pack import transforms as T

parser = argparse.ArgumentParser()
parser.add_argument("pack")
parser.add_argument("val_json")
parser.add_argument("--model", default="fasterrcnn_mobilenet_v3_large_fpn")
parser.add_argument("--masks", action="store_true", help="for a Mask R-CNN")
parser.add_argument("--weights", help="of the backbone, such as DEFAULT, which torchvision downloads")
parser.add_argument("--epochs", type=int, default=12)
parser.add_argument("--size", type=int, default=800, help="the shorter side of a picture")
args = parser.parse_args()

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
longest = args.size * 5 // 3
# The model would resize the pictures itself. Here that is done while they are decoded.
steps = [T.Resize(args.size, max_size=longest), T.ToTensor()]
# torchvision's detectors keep the label 0 for the background.
train_data = lp.Dataset(args.pack, "train", label_offset=1, masks=args.masks, crowds=False)
val_data = lp.Dataset(args.pack, "val", label_offset=1, masks=False)
train = lp.Loader(train_data, 4, transform=[T.RandomHorizontalFlip(), *steps], ragged=True, device=device)
val = lp.Loader(val_data, 4, transform=steps, ragged=True, device=device)

model = torchvision.models.get_model(
    args.model,
    weights_backbone=args.weights,
    num_classes=1 + len(train_data.classes),
    min_size=args.size,
    max_size=longest,
).to(device)
optimizer = torch.optim.AdamW(model.parameters(), 2e-4)
for epoch in range(args.epochs):
    total = 0.0
    for images, targets in train:
        loss = sum(model(images, targets).values())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        total += loss.item()
    print(f"epoch {epoch}: loss {total / len(train):.3f}")

model.eval()
results = []
for batch in val:
    with torch.no_grad():
        found = model(batch.images)
    # The annotation file is in the pixels of the source, so the boxes must be too.
    all_boxes = batch.to_original([each["boxes"] for each in found])
    for target, each, boxes in zip(batch.labels, found, all_boxes, strict=True):
        rows = torchvision.ops.box_convert(boxes, "xyxy", "xywh").tolist()
        for box, label, score in zip(rows, each["labels"].tolist(), each["scores"].tolist(), strict=True):
            category = val_data.category_ids[label]
            results.append(
                {"image_id": target["image_id"], "category_id": category, "bbox": box, "score": score}
            )
if not results:
    raise SystemExit("the model finds nothing yet; train it for longer")

truth = COCO(args.val_json)
truth.dataset.setdefault("info", {})  # pycocotools copies it, and not every file has it.
scoring = COCOeval(truth, truth.loadRes(results), "bbox")
scoring.evaluate()
scoring.accumulate()
scoring.summarize()
print(f"AP at 0.5: {scoring.stats[1]:.3f}")
