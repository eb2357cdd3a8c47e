"""Trains, scores and resumes with Accelerate and the Trainer, and writes what this rank saw as JSON."""

import json
import sys
from pathlib import Path

import accelerate
import torch

import lumi_pack as lp
from lumi_pack import huggingface
from lumi_pack import transforms as T


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        # DDP reorders several parameters after a run's first step, and sums of three then round otherwise.
        last = torch.nn.Linear(48, 3, bias=False)
        self.layers = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Dropout(0.2), last)

    def forward(self, pixel_values, labels):
        logits = self.layers(pixel_values)
        return {"loss": torch.nn.functional.cross_entropy(logits, labels), "logits": logits}


def weights(model):
    return torch.cat([values.flatten() for values in model.parameters()]).tolist()


def training_loader(packed, **options):
    return lp.Loader(packed, 4, transform=[T.RandomResizedCrop(4), T.ToTensor()], threads=1, **options)


def with_accelerate(packed, out):
    def train(resume, **options):
        accelerator, model = accelerate.Accelerator(cpu=True), Model()
        own = training_loader(packed, **options)
        model, optimizer, loader = accelerator.prepare(
            model, torch.optim.SGD(model.parameters(), 0.1, 0.9), huggingface.prepare(accelerator, own)
        )
        if resume:
            accelerator.load_state(out / "state")
        for epoch in range(resume, 3):
            skip = 2 if resume and epoch == 1 else 0
            for step, batch in enumerate(
                accelerate.skip_first_batches(loader, skip) if skip else loader, skip
            ):
                accelerator.backward(model(*batch)["loss"])
                optimizer.step()
                optimizer.zero_grad()
                if (epoch, step) == (1, 1):
                    accelerator.save_state(out / "state")
                    accelerator.wait_for_everyone()
        return weights(model)

    seen = {"unbroken": train(False), "resumed": train(True)}
    seen |= {"unbroken in order": train(False, shuffle=False), "resumed in order": train(True, shuffle=False)}
    accelerator = accelerate.Accelerator(cpu=True)
    for name, options in {"in order": {"shuffle": False, "pad": False}, "shuffled": {}}.items():
        seen[name], seen[f"names {name}"] = [], []
        for batch in huggingface.prepare(accelerator, training_loader(packed, **options)):
            seen[name] += accelerator.gather_for_metrics({"ids": batch.ids})["ids"].tolist()
            seen[f"names {name}"] += accelerator.gather_for_metrics(batch.names)
    own = training_loader(packed)
    loader = huggingface.prepare(accelerator, own)
    seen["skipped"] = [batch.ids.tolist() for batch in accelerator.skip_first_batches(loader, 3)]
    seen["decoded"] = own.stats()["images"]
    own.set_epoch(0)
    seen["whole"] = [batch.ids.tolist() for batch in own]
    return seen


def with_trainer(packed, out):
    import transformers

    # With several ranks, the Trainer loads its optimizer onto "cpu:0", a name that torch.load does not know.
    torch.serialization.register_package(
        9, lambda _: None, lambda kept, place: kept if place == "cpu:0" else None
    )

    def train(checkpoint):
        arguments = transformers.TrainingArguments(
            out / "runs",
            per_device_train_batch_size=4,
            per_device_eval_batch_size=4,
            gradient_accumulation_steps=2,
            num_train_epochs=2,
            learning_rate=0.1,
            save_steps=1,
            eval_strategy="epoch",
            use_cpu=True,
            ddp_backend="gloo",
            disable_tqdm=True,
            report_to=[],
        )
        loader = training_loader(packed)
        trainer = huggingface.Trainer(
            Model(),
            arguments,
            train_dataset=loader,
            eval_dataset=lp.Dataset(packed, "val", [T.CenterCrop(4), T.ToTensor()]),
            compute_metrics=lambda found: {"scored": len(found.label_ids)},
        )
        trainer.train(resume_from_checkpoint=checkpoint and str(out / f"runs/checkpoint-{checkpoint}"))
        return trainer, loader.stats()["images"]

    trainer, decoded = train(None)
    seen = {"unbroken": weights(trainer.model), "decoded": decoded, "resumed": {}}
    seen["scored"] = trainer.evaluate()["eval_scored"]
    seen["predicted"] = trainer.predict(training_loader(packed)).label_ids.tolist()
    for step in (1, 4, 5):
        trainer, decoded = train(step)
        seen["resumed"][step] = weights(trainer.model), decoded
    return seen


if __name__ == "__main__":
    kind, packed, out = sys.argv[1], sys.argv[2], Path(sys.argv[3])
    seen = {"accelerate": with_accelerate, "trainer": with_trainer}[kind](packed, out)
    (out / f"{torch.distributed.get_rank()}.json").write_text(json.dumps(seen))
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
