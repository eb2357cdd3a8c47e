"""Trains with Lightning and torchvision's MixUp. Run it again, and it goes on from its last checkpoint.

python train_lightning.py PACK [--epochs 3] [--out FOLDER]
"""

import argparse

import lightning
import torch
import torchvision
from lightning.pytorch.callbacks import ModelCheckpoint
from torchvision.transforms import v2

import lumi_pack as lp
from lumi_pack import transforms as T


class Classifier(lightning.LightningModule):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.net = torchvision.models.resnet18(num_classes=classes)

    def training_step(self, batch: lp.Batch) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(self.net(batch.images), batch.labels)

    def validation_step(self, batch: lp.Batch) -> None:
        right = self.net(batch.images).argmax(1) == batch.labels
        if real := len(right) - batch.padding:
            self.log("accuracy", right[:real].float().mean(), batch_size=real, sync_dist=True)

    def configure_optimizers(self) -> dict[str, object]:
        optimizer = torch.optim.AdamW(self.parameters(), 1e-3)
        slowing = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda epoch: 1 / (1 + epoch))
        return {"optimizer": optimizer, "lr_scheduler": slowing}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("pack")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--out", default="checkpoints")
    args = parser.parse_args()

    lightning.seed_everything(0)
    classes = len(lp.Dataset(args.pack).classes)
    normalize = T.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    crop = [T.RandomResizedCrop(args.size, scale=(0.5, 1)), T.RandomHorizontalFlip(), normalize]
    centre = [T.Resize(args.size), T.CenterCrop(args.size), normalize]
    mix = v2.MixUp(alpha=0.2, num_classes=classes)
    train = lp.Loader(args.pack, 32, transform=crop, batch_transform=mix, drop_last=True)
    val = lp.Loader(args.pack, 32, split="val", transform=centre)

    saver = ModelCheckpoint(args.out, save_last=True)
    trainer = lightning.Trainer(max_epochs=args.epochs, callbacks=[saver], logger=False)
    trainer.fit(Classifier(classes), train, val, ckpt_path="last")
    print(f"step {trainer.global_step}: accuracy {trainer.callback_metrics['accuracy']:.3f}")


if __name__ == "__main__":
    main()
