"""Detection, segmentation and CLIP recipes, in the DataLoader of their reference scripts or in lumi-pack."""

from pathlib import Path
from typing import Any

import torch
import torchvision.transforms as v1
from PIL import Image
from serve import MEAN, STD, Stream, counted, epochs, serve
from torchvision import datasets, tv_tensors
from torchvision.transforms import v2

import lumi_pack as lp


class SizeCrop(v2.Transform):  # type: ignore[misc]
    """DETR's RandomSizeCrop, which torchvision lacks."""

    def forward(self, image: Any, target: Any) -> Any:
        size = [int(torch.randint(384, min(side, 600) + 1, ())) for side in (image.height, image.width)]
        return v2.RandomCrop(size)(image, target)


def steps_of(recipe: str, ours: bool) -> Any:
    to_float = [v2.PILToTensor(), v2.ToDtype(torch.float32, scale=True)]
    flip, normalize = v2.RandomHorizontalFlip(), v2.Normalize(MEAN, STD)
    if recipe == "detr":
        resize = v2.RandomShortestSize(list(range(480, 801, 32)), 1333)
        crop = lp.transforms.RandomSizeCrop(384, 600) if ours else SizeCrop()
        zoom = v2.Compose([v2.RandomShortestSize([400, 500, 600]), crop, resize])
        ending = [v2.SanitizeBoundingBoxes(), *to_float, normalize, v2.ConvertBoundingBoxFormat("CXCYWH")]
        return v2.Compose([flip, v2.RandomChoice([resize, zoom]), *ending, v2.ToPureTensor()])
    if recipe == "mask_rcnn":
        ending = [v2.ConvertBoundingBoxFormat("XYXY"), v2.SanitizeBoundingBoxes(), v2.ToPureTensor()]
        return v2.Compose([flip, *to_float, *ending])
    if recipe == "deeplab":
        crop = v2.RandomCrop(480, pad_if_needed=True, fill={tv_tensors.Mask: 255, "others": 0})
        dtypes = {torch.Tensor: torch.float32, tv_tensors.Mask: torch.int64, "others": None}
        ending = [v2.PILToTensor(), v2.ToDtype(dtypes, scale=True), normalize, v2.ToPureTensor()]
        return v2.Compose([v2.RandomResize(260, 1040), flip, crop, *ending])
    crop = v1.RandomResizedCrop(224, (0.9, 1), interpolation=v1.InterpolationMode.BICUBIC)
    return v1.Compose([crop, v1.ToTensor(), v1.Normalize(MEAN, STD)])


class Pairs(torch.utils.data.Dataset[Any]):
    def __init__(self, folder: Path, steps: Any) -> None:
        self.pictures, self.masks, self.steps = sorted((folder / "images").iterdir()), folder / "masks", steps

    def __len__(self) -> int:
        return len(self.pictures)

    def __getitem__(self, index: int) -> Any:
        picture = self.pictures[index]
        mask = tv_tensors.Mask(Image.open(self.masks / f"{picture.stem}.png"))
        return self.steps(Image.open(picture).convert("RGB"), mask)


def padding_mask(images: Any, sizes: Any) -> Any:
    rows, columns = (torch.arange(images.shape[2 + axis]) >= sizes[:, axis, None] for axis in (0, 1))
    return rows[:, :, None] | columns[:, None]


def as_lists(samples: list[Any]) -> Any:
    return tuple(zip(*samples, strict=True))


def padded(samples: list[Any]) -> Any:
    pictures, targets = as_lists(samples)
    sizes = torch.tensor([picture.shape[1:] for picture in pictures])
    images = torch.zeros(len(pictures), 3, *sizes.amax(0).tolist())
    for slot, picture in zip(images, pictures, strict=True):
        slot[:, : picture.shape[1], : picture.shape[2]] = picture
    return images, (padding_mask(images, sizes), targets)


def stock(folder: Path, recipe: str, workers: int, batch_size: int) -> Stream:
    steps = steps_of(recipe, ours=False)
    collate = {"detr": padded, "mask_rcnn": as_lists}.get(recipe)
    if collate:
        found = datasets.CocoDetection(folder / "train", folder / "instances_train.json", transforms=steps)
        keys = ["boxes", "labels", "image_id", *["masks"] * (recipe == "mask_rcnn")]
        data = datasets.wrap_dataset_for_transforms_v2(found, target_keys=keys)
    else:
        data = Pairs(folder, steps) if recipe == "deeplab" else datasets.ImageFolder(folder, steps)
    loader = torch.utils.data.DataLoader(
        data, batch_size, True, num_workers=workers, collate_fn=collate, persistent_workers=True
    )
    return Stream(counted(epochs(loader)) if collate else epochs(loader), period=workers)


def packed(pack: Path, recipe: str, workers: int, batch_size: int) -> Stream:
    forms: dict[str, dict[str, Any]] = {"detr": {"pad_to": 1}, "mask_rcnn": {"ragged": True}}
    data = lp.Dataset(pack, transform=steps_of(recipe, ours=True), masks=recipe == "mask_rcnn")
    loader = lp.Loader(data, batch_size, threads=workers, **forms.get(recipe, {}))

    def batches() -> Any:
        while True:
            for batch in loader:
                if recipe == "detr":
                    padding_mask(batch.images, batch.sizes)
                yield batch.images

    return Stream(counted(batches()) if recipe in forms else batches(), period=len(loader))


def load(path: str, recipe: str, workers: int, batch_size: int, ours: bool) -> Stream:
    torch.set_num_threads(1)  # As torchrun sets it.
    return (packed if ours else stock)(Path(path), recipe, workers, batch_size)


if __name__ == "__main__":
    serve(load, ["torch", "torchvision", "PIL"])
