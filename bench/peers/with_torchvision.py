"""ImageFolder in a DataLoader, decoding with Pillow or with torchvision.io.decode_image."""

from serve import Stream, serve
from torch_parts import data_loader, transform
from torchvision.datasets.folder import ImageFolder, pil_loader
from torchvision.io import decode_image

DECODERS = {"pillow": pil_loader, "decode_image": lambda path: decode_image(path, mode="RGB")}


def load(path: str, recipe: str, workers: int, batch_size: int, decoder: str = "decode_image") -> Stream:
    dataset = ImageFolder(path, transform(recipe, pillow=decoder == "pillow"), loader=DECODERS[decoder])
    return data_loader(dataset, workers, batch_size)


serve(load, ["torch", "torchvision", "PIL"])
