"""The one Trainer that every neural method uses."""

import copy
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import EvalPrediction, PrinterCallback, ProgressCallback, Trainer

from hmc_emotion.errors import UserError
from hmc_emotion.evaluation.metrics import EmotionMetric, HealthMetric
from hmc_emotion.hub.push import check_destination, push
from hmc_emotion.models.modeling_common import IGNORED, emotion_loss, health_loss
from hmc_emotion.models.padding_free import padding_free
from hmc_emotion.pretrained import save_pretrained
from hmc_emotion.training.batches import EpochSampler, with_emotion_rows
from hmc_emotion.training.callbacks import ExactResume, Progress
from hmc_emotion.training.hardware import on_main_process
from hmc_emotion.training.rates import rate_factors, scale_rates


class DivergedError(UserError):
    def __init__(self, message: str = "Training diverged. Lower --learning_rate.") -> None:
        super().__init__(message)


def compute_metrics(prediction: EvalPrediction) -> dict[str, float]:
    """Macro-F1 and its companions, for this Trainer or a stock one."""
    logits, targets = np.asarray(prediction.predictions), np.asarray(prediction.label_ids)
    if not np.isfinite(logits).all():
        raise DivergedError
    multi_label = targets.ndim == 2
    metric = EmotionMetric() if multi_label else HealthMetric()
    chosen = logits >= 0 if multi_label else logits.argmax(axis=1)
    scores: Any = metric.compute(
        predictions=chosen.astype(int).tolist(), references=targets.astype(int).tolist()
    )
    return dict(scores)


class HealthTrainer(Trainer):
    """A `Trainer` that computes no padding, resumes exactly, and publishes only what is safe to.

    A `soft_labels` column, such as a teacher's probabilities, is learned in place of `labels`.
    It takes the stock arguments, and:

    Args:
        class_weights: One weight per label; for emotions, the weight of the positive cells.
        head_rate_factor: Multiplies the learning rate of all that lies outside the encoders.
        layer_rate_decay: Multiplies the learning rate once for each layer below an encoder's top.
        emotion_dataset: For `MultiTaskBert`: `input_ids`, and 0/1 rows as `labels`. Each batch of
            health posts is joined by as many of these.
    """

    loss_is_scaled_for_ga = True

    def __init__(
        self,
        model: Any = None,
        args: Any = None,
        *,
        class_weights: Tensor | None = None,
        head_rate_factor: float = 1.0,
        layer_rate_decay: float = 1.0,
        emotion_dataset: Any = None,
        **kwargs: Any,
    ) -> None:
        self._push_when_done = bool(args and args.push_to_hub)
        if self._push_when_done:  # the stock Trainer would upload at every save
            args = copy.copy(args)
            args.push_to_hub = False
        super().__init__(model, args, **{"compute_metrics": compute_metrics, **kwargs})
        self.class_weights, self.emotion_dataset = class_weights, emotion_dataset
        self.head_rate_factor, self.layer_rate_decay = head_rate_factor, layer_rate_decay
        self.model_accepts_loss_kwargs = False
        self.remove_callback(PrinterCallback)
        self.remove_callback(ProgressCallback)
        self._progress = Progress()
        self.add_callback(self._progress)
        self.add_callback(ExactResume)

    def train(self, *args: Any, **kwargs: Any) -> Any:
        if self._push_when_done:
            on_main_process(lambda: check_destination(**self._destination()))
        try:
            result = super().train(*args, **kwargs)
        finally:
            self._progress.close()
        if self._push_when_done:
            self.push_to_hub()
        return result

    def create_optimizer(self, model: Any = None) -> Any:
        is_new = self.optimizer is None
        optimizer = super().create_optimizer(model)
        if is_new and (self.head_rate_factor, self.layer_rate_decay) != (1, 1):
            whole: Any = self.model
            scale_rates(
                optimizer, rate_factors(whole, self.head_rate_factor, self.layer_rate_decay)
            )
        return optimizer

    def get_batch_samples(self, epoch_iterator: Any, num_batches: int, device: Any) -> Any:
        """One optimiser step's batches, and their number of posts."""
        batches, _ = super().get_batch_samples(epoch_iterator, num_batches, device)
        posts = sum(len(batch["labels"]) for batch in batches)
        if self.emotion_dataset is not None:
            args = self.args
            for position, batch in enumerate(batches):
                turn = self.state.global_step * args.gradient_accumulation_steps + position
                start = (turn * args.world_size + args.process_index) * args.train_batch_size
                batches[position] = with_emotion_rows(
                    batch, self.emotion_dataset, start, args.seed, self.processing_class
                )
        return batches, posts

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        features = dict(inputs)
        labels, soft_labels = features.pop("labels"), features.pop("soft_labels", None)
        # `DataParallel` replicas and compiled graphs would not follow the swapped `forward`.
        as_it_is = self.args.n_gpu > 1 or self.args.torch_compile
        with nullcontext() if as_it_is else padding_free(self.model):
            outputs = model(**features)

        weights = None if self.class_weights is None else self.class_weights.to(labels.device)
        if labels.ndim == 2:
            targets = labels if soft_labels is None else soft_labels
            loss, posts = emotion_loss(outputs.logits, targets, weights), len(labels)
        elif soft_labels is not None:
            loss, posts = cross_entropy(outputs.logits.float(), soft_labels), len(labels)
        else:
            loss = health_loss(outputs.logits, labels, weights, self.args.label_smoothing_factor)
            posts = (labels != IGNORED).sum()
        if outputs.loss is not None:  # the multi-task model's weighted emotion loss
            loss = loss + outputs.loss.mean()
        if num_items_in_batch:  # so that accumulated batches add up to one large batch
            loss = loss * posts / num_items_in_batch
        return (loss, outputs) if return_outputs else loss

    def _get_train_sampler(self, train_dataset: Any = None) -> Any:
        dataset: Any = self.train_dataset if train_dataset is None else train_dataset
        args, strategy = self.args, self.args.train_sampling_strategy
        if strategy not in ("random", "group_by_length"):
            return super()._get_train_sampler(dataset)
        return EpochSampler(
            len(dataset),
            args.seed if args.data_seed is None else args.data_seed,
            epoch=lambda: int(self.state.epoch or 0),
            lengths=[len(row["input_ids"]) for row in dataset] if strategy != "random" else None,
            batch_size=args.train_batch_size * args.gradient_accumulation_steps,
        )

    def _get_eval_sampler(self, eval_dataset: Any) -> Any:
        # The stock one reorders predictions when training groups by length.
        return torch.utils.data.SequentialSampler(eval_dataset)

    def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
        """Without the stock `training_args.bin`, a pickle that would hold the Hub token."""
        if self.args.should_save:
            folder = Path(output_dir or str(self.args.output_dir))
            save_pretrained(self.model, self.processing_class, folder, state_dict)

    def push_to_hub(  # type: ignore[override]
        self,
        commit_message: str | None = None,
        token: str | None = None,
        revision: str | None = None,
    ) -> str:
        """Save the model and publish it by the rules of `hmc_emotion.push`. Returns its address."""
        self.save_model()
        destination: dict[str, Any] = self._destination() | {
            name: value for name, value in (("token", token), ("revision", revision)) if value
        }
        return on_main_process(
            lambda: push(str(self.args.output_dir), message=commit_message, **destination).url
        )

    def _destination(self) -> dict[str, Any]:
        return {
            "repo_id": self.args.hub_model_id or Path(str(self.args.output_dir)).resolve().name,
            "public": self.args.hub_private_repo is False,
            "token": self.args.hub_token,
            "revision": self.args.hub_revision,
        }
