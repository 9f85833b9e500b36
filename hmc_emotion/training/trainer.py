"""The one Trainer that every neural method uses."""

import copy
import inspect
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.utils.data import RandomSampler, SequentialSampler
from transformers import EvalPrediction, PrinterCallback, ProgressCallback, Trainer
from transformers.trainer_pt_utils import LengthGroupedSampler

from hmc_emotion.errors import UserError
from hmc_emotion.evaluation.metrics import EmotionMetric, HealthMetric
from hmc_emotion.hub.push import Destination
from hmc_emotion.models.modeling_common import emotion_loss, health_loss
from hmc_emotion.models.padding_free import is_known_classifier, padding_free
from hmc_emotion.pretrained import save_pretrained
from hmc_emotion.processes import on_main_process
from hmc_emotion.training.batches import EpochSampler, with_emotion_rows
from hmc_emotion.training.callbacks import Progress, SeedEachStep
from hmc_emotion.training.pieces import in_pieces
from hmc_emotion.training.rates import rate_factors, scale_rates

_RICHER_LABELS = ("soft_labels", "allowed_labels")


class DivergedError(UserError):
    def __init__(self, message: str = "Training diverged. Lower --learning_rate.") -> None:
        super().__init__(message)


def compute_metrics(prediction: EvalPrediction, groups: Any = None) -> dict[str, float]:
    """Macro-F1 and its companions, for this Trainer or a stock one. See `Posts.groups`."""
    outputs = prediction.predictions
    parts: Any = (outputs[0] if isinstance(outputs, tuple) else outputs, prediction.label_ids)
    logits, targets = (np.concatenate(each) if isinstance(each, list) else each for each in parts)
    if not np.isfinite(logits).all():
        raise DivergedError
    multi_label = np.ndim(targets) == 2
    metric = EmotionMetric() if multi_label else HealthMetric()
    if np.issubdtype(logits.dtype, np.integer):  # `preprocess_logits_for_metrics` has decided
        chosen = logits
    else:
        chosen = logits >= 0 if multi_label else logits.argmax(axis=1)
    if groups is not None and not multi_label:
        chosen, targets = groups[chosen], groups[targets]
    scores: Any = metric.compute(
        predictions=chosen.astype(int).tolist(), references=np.asarray(targets, int).tolist()
    )
    return dict(scores)


class HealthTrainer(Trainer):
    """A `Trainer` that computes no padding, resumes exactly, and publishes only what is safe to.

    A `soft_labels` column, such as a teacher's probabilities, is learned in place of `labels`.
    So is `allowed_labels`, which marks a set of labels for each post, of which it has one.
    It takes the stock arguments, and:

    Args:
        class_weights: One weight per label; for emotions, the weight of the positive cells.
        head_rate_factor: Multiplies the learning rate of all that lies outside the encoders.
        layer_rate_decay: Multiplies the learning rate once for each layer below an encoder's top.
        emotion_dataset: For `MultiTaskBert`: `input_ids`, and 0/1 rows as `labels`. Each batch of
            health posts is joined by as many of these.
    """

    loss_is_scaled_for_ga = True
    _posts_in_step = 0

    def __init__(
        self,
        model: Any = None,
        args: Any = None,
        *stock: Any,
        class_weights: Tensor | None = None,
        head_rate_factor: float = 1.0,
        layer_rate_decay: float = 1.0,
        emotion_dataset: Any = None,
        **named: Any,
    ) -> None:
        self._push_when_done = bool(args and args.push_to_hub)
        if self._push_when_done:  # the stock Trainer would upload at every save
            if args.hub_always_push or "checkpoint" in args.hub_strategy:
                raise UserError("HealthTrainer pushes once, at the end, and never a checkpoint.")
            args = copy.copy(args)
            args.push_to_hub = False
        given = inspect.signature(Trainer).bind(model, args, *stock, **named).arguments
        super().__init__(**{"compute_metrics": compute_metrics, **given})
        # With several GPUs in one process, the stock Trainer multiplies the batch, drops bf16 and
        # averages the losses of unlike halves. `accelerate launch` uses them and does none of that.
        self.args._n_gpu = min(self.args.n_gpu, 1)
        self._train_batch_size = self.args.train_batch_size
        if not hasattr(self.model, "save_pretrained"):
            raise UserError("HealthTrainer needs a PreTrainedModel. For others, use the stock one.")
        self.class_weights, self.emotion_dataset = class_weights, emotion_dataset
        self.rate_factors = (head_rate_factor, layer_rate_decay)
        if self.optimizer is not None and self.rate_factors != (1, 1):
            raise UserError("Your own optimizer sets the rates. Leave out the rate factors.")
        if self.compute_loss_func and class_weights is not None:
            raise UserError("Your compute_loss_func is the whole loss. Leave out class_weights.")
        if self.compute_loss_func:
            _check_signature(self.compute_loss_func)
        self.model_accepts_loss_kwargs = False
        self._emotion_losses: list[Tensor] = []
        self.remove_callback(PrinterCallback if self.args.disable_tqdm else ProgressCallback)
        self._progress = Progress()
        self.add_callback(self._progress)
        self.add_callback(SeedEachStep)

    def train(self, *args: Any, **kwargs: Any) -> Any:
        if self._push_when_done:
            on_main_process(self._destination().check)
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
        if is_new and self.rate_factors != (1, 1):
            whole: Any = self.model
            scale_rates(optimizer, rate_factors(whole, *self.rate_factors))
        return optimizer

    def get_batch_samples(self, epoch_iterator: Any, num_batches: int, device: Any) -> Any:
        """One optimiser step's batches. Each learns its share of the step's posts."""
        batches, labels = super().get_batch_samples(epoch_iterator, num_batches, device)
        self._posts_in_step = sum(map(_size, batches))
        if self.emotion_dataset is not None:
            args = self.args
            for position, batch in enumerate(batches):
                turn = self.state.global_step * args.gradient_accumulation_steps + position
                start = (turn * args.world_size + args.process_index) * args.train_batch_size
                batches[position] = with_emotion_rows(
                    batch, self.emotion_dataset, start, args.seed, self.processing_class
                )
        return batches, labels

    def training_step(self, model: Any, inputs: Any, num_items_in_batch: Any = None) -> Any:
        """A batch that would not fit in memory is learned in pieces, whose gradients add up."""
        step = partial(super().training_step, model, num_items_in_batch=num_items_in_batch)
        # Somebody's own loss or model may compare the posts of a batch with one another.
        if self.compute_loss_func or not is_known_classifier(self.model):
            return step(inputs)
        *earlier, last = in_pieces(inputs, self.model, self.emotion_dataset is not None)
        with self.accelerator.no_sync(model) if earlier else nullcontext():
            loss = sum(map(step, earlier))
        return loss + step(last)

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        features, args = dict(inputs), self.args
        labels = features.get("labels")
        richer = {name: features.pop(name) for name in _RICHER_LABELS if name in features}
        if richer and self.compute_loss_func:
            raise UserError(
                "Your compute_loss_func takes one label a post: not a set, or soft ones."
            )
        has_emotion_rows = model.training and self.emotion_dataset is not None
        posts = _size(inputs) // (2 if has_emotion_rows else 1)
        # So that accumulated batches add up to one large batch.
        share = posts / self._posts_in_step if model.training and self._posts_in_step else 1
        # A compiled graph would not follow the swapped `forward`, and NEFTune scales its noise by
        # the padded length.
        as_it_is = args.torch_compile or args.neftune_noise_alpha
        with nullcontext() if as_it_is else padding_free(self.model):
            if not (has_emotion_rows or richer or self._takes_our_loss(labels)):
                loss, outputs = super().compute_loss(model, features, True, num_items_in_batch)
                loss = loss if self.compute_loss_func else loss * share
                return (loss, outputs) if return_outputs else loss
            labels = features.pop("labels")
            outputs = model(**features)

        outputs.logits = outputs.logits[:posts]
        if self.compute_loss_func:
            loss = self.compute_loss_func(
                outputs, labels[:posts], num_items_in_batch=num_items_in_batch
            )
            loss = loss * (args.world_size if args.average_tokens_across_devices else 1)
        else:
            loss = share * self._our_loss(outputs.logits, labels[:posts], **richer)
        if outputs.get("loss") is not None:  # the multi-task model's weighted emotion loss
            loss = loss + share * outputs.loss.mean()
            unweighted = emotion_loss(outputs.emotion_logits.detach(), features["emotion_targets"])
            self._emotion_losses += [unweighted] * model.training
        return (loss, outputs) if return_outputs else loss

    def _takes_our_loss(self, labels: Tensor | None) -> bool:
        if labels is None or self.compute_loss_func:
            return False
        if self.class_weights is not None:
            return True
        return is_known_classifier(self.model) and not labels.is_floating_point()

    def _our_loss(
        self,
        logits: Tensor,
        labels: Tensor,
        soft_labels: Tensor | None = None,
        allowed_labels: Tensor | None = None,
    ) -> Tensor:
        weights = None if self.class_weights is None else self.class_weights.to(labels.device)
        if labels.ndim == 2:
            return emotion_loss(logits, labels if soft_labels is None else soft_labels, weights)
        if soft_labels is not None:
            return cross_entropy(logits.float(), soft_labels)
        if allowed_labels is not None:
            return _set_loss(logits, allowed_labels, weights, self.args.label_smoothing_factor)
        return health_loss(logits, labels, weights, self.args.label_smoothing_factor)

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        if self._emotion_losses and ("loss" in logs or "train_loss" in logs):
            logs["emotion_loss"] = torch.stack(self._emotion_losses).mean().item()
            self._emotion_losses.clear()
        super().log(logs, *args, **kwargs)

    def _get_train_sampler(self, train_dataset: Any = None) -> Any:
        stock: Any = super()._get_train_sampler(train_dataset)
        if not isinstance(stock, RandomSampler | LengthGroupedSampler):
            return stock
        args = self.args
        return EpochSampler(
            len(stock),
            args.seed if args.data_seed is None else args.data_seed,
            epoch=lambda: int(self.state.epoch or 0),
            lengths=list(stock.lengths) if isinstance(stock, LengthGroupedSampler) else None,
            batch_size=args.train_batch_size * args.gradient_accumulation_steps,
        )

    def _get_eval_sampler(self, eval_dataset: Any) -> Any:
        stock = super()._get_eval_sampler(eval_dataset)
        # Grouping by length would reorder the predictions.
        return SequentialSampler(eval_dataset) if isinstance(stock, LengthGroupedSampler) else stock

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
        hub = self._destination(token, revision)
        return on_main_process(lambda: hub.push(str(self.args.output_dir), commit_message).url)

    def _destination(self, token: str | None = None, revision: str | None = None) -> Destination:
        args, folder = self.args, Path(str(self.args.output_dir))
        token, revision = token or args.hub_token, revision or args.hub_revision
        return Destination.of(
            folder, args.hub_model_id, args.hub_private_repo is False, token, revision
        )


def _check_signature(loss: Any) -> None:
    try:
        inspect.signature(getattr(loss, "forward", loss)).bind(None, None, num_items_in_batch=1)
    except TypeError:
        raise UserError(
            "compute_loss_func must take (outputs, labels, num_items_in_batch)."
        ) from None


def _set_loss(logits: Tensor, allowed: Tensor, weights: Tensor | None, smoothing: float) -> Tensor:
    """Cross-entropy of each set's summed probability."""
    logs = logits.float().log_softmax(dim=1)
    right = logs.masked_fill(~allowed, -torch.inf).logsumexp(dim=1)
    losses = -(1 - smoothing) * right - smoothing * logs.mean(dim=1)
    return (losses * (1 if weights is None else (allowed * weights).sum(1) / allowed.sum(1))).mean()


def _size(batch: Any) -> int:
    return next(len(value) for value in batch.values() if isinstance(value, Tensor))
