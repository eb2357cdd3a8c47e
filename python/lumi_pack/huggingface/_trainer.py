"""The Trainer of transformers, fed by Loaders."""

import functools
from collections.abc import Mapping
from typing import Any

import torch
import transformers

from .. import Dataset, Loader, Subset, UsageError
from ._prepared import PreparedLoader, drop_padding_from_metrics
from ._steps import IN_ORDER, Steps


class Trainer(transformers.Trainer):
    """Takes a Loader, or a lumi_pack Dataset or Subset with a transform, wherever it takes a dataset.

    The model gets `pixel_values` and `labels`, or else the dict that the Loader's `batch_transform` returns.
    A Loader's batch size must be the `per_device` one in the arguments, and a Loader without a seed gets
    theirs. `data_collator` and the `dataloader_*` arguments are not used, except `dataloader_drop_last` for a
    training Dataset. `evaluate` and `predict` give each sample once, in the dataset's order.
    """

    def create_accelerator_and_postprocess(self) -> None:
        super().create_accelerator_and_postprocess()
        drop_padding_from_metrics(self.accelerator)
        self.gather_function = functools.partial(
            self.accelerator.gather_for_metrics, use_gather_object=self.args.eval_use_gather_object
        )

    def get_train_dataloader(self) -> Any:
        data, args = self.train_dataset, self.args
        if isinstance(data, Dataset | Subset):
            data = Loader(data, self._train_batch_size, shuffle=True, drop_last=args.dataloader_drop_last)
        if not isinstance(data, Loader):
            return super().get_train_dataloader()
        return self._prepared(data, self._train_batch_size, "per_device_train_batch_size")

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        own: Any = self.eval_dataset
        data = own if eval_dataset is None else eval_dataset
        scored = self._for_scoring(own[data] if isinstance(data, str) else data)
        return super().get_eval_dataloader(eval_dataset) if scored is None else scored

    def get_test_dataloader(self, test_dataset: Any) -> Any:
        scored = self._for_scoring(test_dataset)
        return super().get_test_dataloader(test_dataset) if scored is None else scored

    # A Loader draws its seed from torch. A run that resumes at an epoch's end skips that epoch's evaluation,
    # and must still get the same random numbers.
    @torch.random.fork_rng(devices=[])
    def _for_scoring(self, data: Any) -> PreparedLoader | None:
        """Predictions come in the dataset's order, even if the Loader would shuffle."""
        if isinstance(data, Dataset | Subset):
            data = Loader(data, self.args.eval_batch_size, shuffle=False)
        if not isinstance(data, Loader):
            return None
        return self._prepared(data, self.args.eval_batch_size, "per_device_eval_batch_size", in_order=True)

    def _prepared(
        self, loader: Loader, batch_size: int, argument: str, in_order: bool = False
    ) -> PreparedLoader:
        """`batch_size` is that of a step, which the Trainer deals out to all GPUs that this process sees."""
        args = self.args
        if loader.batch_size not in (batch_size, getattr(args, argument)):
            raise UsageError(
                f"the Loader has batches of {loader.batch_size}, but {argument} is "
                f"{getattr(args, argument)}; make them agree"
            )
        options: dict[str, Any] = dict(IN_ORDER) if in_order and loader.shuffle else {}
        if options or loader.batch_size != batch_size:
            options["batch_size"] = batch_size
        steps = Steps(loader, **options)
        # The Trainer saves no state of the Loader, so a resumed run must come by the same seed.
        steps.use_seed(args.seed if args.data_seed is None else args.data_seed)
        return PreparedLoader(self.accelerator, steps, _as_inputs)


def _as_inputs(batch: Any) -> Any:
    if isinstance(batch, Mapping):
        return batch
    images, labels = batch
    return {"pixel_values": images, **(labels if isinstance(labels, Mapping) else {"labels": labels})}
