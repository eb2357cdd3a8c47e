"""Pictures and their masks through torchvision v2 in a DataLoader, with the masks as int64."""

from pathlib import Path
from typing import Any

import torch
from PIL import Image
from serve import Stream, serve
from torch_parts import data_loader, transform
from torchvision import tv_tensors
from torchvision.io import decode_image


class Pairs(torch.utils.data.Dataset[Any]):
    def __init__(self, folder: Path, recipe: str, pillow: bool) -> None:
        self.pictures = sorted((folder / "images").iterdir())
        self.masks = [folder / "masks" / f"{picture.stem}.png" for picture in self.pictures]
        self.pillow = pillow
        self.transform: Any = transform(recipe, pillow)

    def __len__(self) -> int:
        return len(self.pictures)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        picture, mask = self.pictures[index], self.masks[index]
        if self.pillow:
            pair = Image.open(picture).convert("RGB"), tv_tensors.Mask(Image.open(mask))
        else:
            pair = decode_image(str(picture), mode="RGB"), tv_tensors.Mask(decode_image(str(mask)))
        image, classes = self.transform(*pair)
        return image, classes[0].long()


def load(path: str, recipe: str, workers: int, batch_size: int, decoder: str) -> Stream:
    return data_loader(Pairs(Path(path), recipe, decoder == "pillow"), workers, batch_size)


serve(load, ["torch", "torchvision", "PIL"])
