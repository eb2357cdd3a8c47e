"""Hugging Face's Trainer in one process that sees two GPUs. It then deals each step out with DataParallel."""

import hugging_script
import pytest
import torch

import lumi_pack as lp
from lumi_pack import huggingface
from lumi_pack import transforms as T


@pytest.fixture
def shares(monkeypatch):
    """Makes DataParallel use the CPU twice, and lists how many pictures each "GPU" gets in each step."""
    import accelerate

    seen = []

    def forward(parallel, pixel_values, labels):
        parts = list(zip(pixel_values.chunk(2), labels.chunk(2), strict=False))
        seen.append([len(images) for images, _ in parts])
        results = [parallel.module(*part) for part in parts]
        return {key: torch.cat([torch.atleast_1d(each[key]) for each in results]) for key in results[0]}

    monkeypatch.setattr(torch.nn.DataParallel, "forward", forward)
    yield seen
    accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)


def test_each_gpu_gets_the_loaders_batch_size_and_every_sample_is_scored_once(packed, shares, tmp_path):
    import transformers

    class TwoGpus(transformers.TrainingArguments):
        n_gpu = 2

    sizes = {"per_device_train_batch_size": 4, "per_device_eval_batch_size": 4}
    quiet = {"disable_tqdm": True, "report_to": [], "save_strategy": "no"}
    settings = TwoGpus(tmp_path, **sizes, num_train_epochs=1, use_cpu=True, **quiet)
    val = lp.Loader(packed, 4, split="val", transform=[T.CenterCrop(4), T.ToTensor()])
    trainer = huggingface.Trainer(
        hugging_script.Model(),
        settings,
        train_dataset=hugging_script.training_loader(packed),
        eval_dataset=val,
        compute_metrics=lambda found: {"labels": found.label_ids.tolist()},
    )
    assert trainer.train().global_step == 8
    assert shares == [[4, 4]] * 7 + [[3, 2]]
    assert hugging_script.weights(trainer.model) != hugging_script.weights(hugging_script.Model())
    shares.clear()
    assert trainer.evaluate()["eval_labels"] == val.dataset.targets
    assert shares == [[4, 4], [3, 2]]
