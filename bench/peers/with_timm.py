"""timm's transform in a DataLoader. Its prefetcher needs a GPU, so the workers normalise and erase."""

from serve import Stream, serve
from torch_parts import data_loader, deit
from torchvision.datasets import ImageFolder


def load(path: str, recipe: str, workers: int, batch_size: int) -> Stream:
    return data_loader(ImageFolder(path, {"deit": deit}[recipe]()), workers, batch_size)


serve(load, ["timm", "PIL"])
