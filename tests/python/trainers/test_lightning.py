import lightning
import pytest
import torch
from drawn import contents
from lightning.pytorch.callbacks import ModelCheckpoint

import lumi_pack as lp
from lumi_pack import transforms as T


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(3 * 4 * 4, 3)
        self.trained, self.validated = [], []

    def training_step(self, batch, _):
        self.trained += contents([batch])
        return torch.nn.functional.cross_entropy(self.layer(batch.images.flatten(1)), batch.labels)

    def validation_step(self, batch, _):
        self.validated += batch.ids.tolist()
        self.log("mean", batch.images.mean())

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def fit(packed, rest, callbacks=(), checkpoint=None):
    torch.manual_seed(0)  # From a checkpoint between two epochs, Lightning loads no state of a loader.
    transform = [T.RandomResizedCrop(4), *rest, T.ToTensor()]
    loaders = [
        lp.Loader(packed, 16, split=split, transform=transform, threads=1) for split in ("train", "val")
    ]
    model = Recorder()
    trainer = lightning.Trainer(
        accelerator="cpu",
        max_epochs=3,
        callbacks=list(callbacks),
        enable_checkpointing=bool(callbacks),
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(model, *loaders, ckpt_path=checkpoint)
    return model


@pytest.mark.parametrize("rest", [[], [lambda image: image]], ids=["native", "python"])
def test_the_trainer_resumes_inside_an_epoch_and_at_its_end(packed, tmp_path, rest):
    by_step = ModelCheckpoint(tmp_path, "{step}", every_n_train_steps=1, save_top_k=-1)
    by_epoch = ModelCheckpoint(tmp_path, "{epoch}", save_top_k=-1)
    unbroken = fit(packed, rest, [by_step, by_epoch])
    assert len({images for images, *_ in unbroken.trained}) == 12
    assert unbroken.validated == list(range(13)) * 4  # One is the check before training.

    for name, step in [("step=1", 1), ("step=6", 6), ("step=8", 8), ("epoch=0", 4)]:
        resumed = fit(packed, rest, checkpoint=tmp_path / f"{name}.ckpt")
        assert resumed.trained == unbroken.trained[step:], name
        assert torch.equal(resumed.layer.weight, unbroken.layer.weight)


class PairRecorder(Recorder):
    def training_step(self, batch, _):
        return super().training_step(batch["short"], _)


def quiet_trainer(**options):
    return lightning.Trainer(
        accelerator="cpu", logger=False, enable_progress_bar=False, enable_model_summary=False, **options
    )


def test_a_cycled_loader_gives_new_batches_in_every_cycle_and_resumes(packed, tmp_path, capfd):
    def fit_pair(checkpoint=None):
        torch.manual_seed(0)
        transform = [T.RandomResizedCrop(4), T.ToTensor()]
        long = lp.Loader(packed, 13, transform=transform, threads=1)
        short = lp.Loader(packed, 7, split="val", shuffle=True, transform=transform, threads=1)
        saver = ModelCheckpoint(tmp_path, "{step}", every_n_train_steps=1, save_top_k=-1)
        model = PairRecorder()
        trainer = quiet_trainer(max_epochs=3, callbacks=[saver], limit_val_batches=0)
        trainer.fit(model, {"long": long, "short": short}, ckpt_path=checkpoint)
        return model.trained

    unbroken = fit_pair()
    assert len({images for images, *_ in unbroken}) == 15
    for step in (3, 4, 5, 7):
        assert fit_pair(tmp_path / f"step={step}.ckpt") == unbroken[step:], step
    assert "lumi-pack: warning" not in capfd.readouterr().err


@pytest.mark.parametrize("shuffle", [None, False])
@pytest.mark.parametrize("batches", [1, 2])
def test_overfit_batches_repeats_the_first_batches(packed, shuffle, batches):
    loader = lp.Loader(packed, 2, shuffle=shuffle, transform=[T.CenterCrop(4), T.ToTensor()])
    model = Recorder()
    quiet_trainer(overfit_batches=batches, max_epochs=3, enable_checkpointing=False).fit(model, loader)
    loader.set_epoch(0)
    assert model.trained == contents(loader)[:batches] * 3
    model = Recorder()
    quiet_trainer(limit_train_batches=batches, max_epochs=3, enable_checkpointing=False).fit(model, loader)
    assert (model.trained[0] == model.trained[batches]) == (shuffle is False)
