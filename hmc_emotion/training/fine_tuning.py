"""Fitting a neural method: train, keep the best weights, and calibrate them."""

from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import torch
from transformers import set_seed

from hmc_emotion.arrays import Array
from hmc_emotion.data.posts import Posts
from hmc_emotion.evaluation.calibration import fit_temperature, log_probabilities
from hmc_emotion.inference.evaluate import macro_f1_of
from hmc_emotion.inference.streaming import with_progress
from hmc_emotion.inference.torch_classifier import TorchClassifier
from hmc_emotion.model_folder import ADAPTER, stamp, task_config
from hmc_emotion.models.padding_free import supported_encoders
from hmc_emotion.notices import notice
from hmc_emotion.pretrained import best_device
from hmc_emotion.processes import on_main_process
from hmc_emotion.training import hardware
from hmc_emotion.training.batches import Collator
from hmc_emotion.training.callbacks import KeepBest, SaveEachEpoch, last_whole_checkpoint
from hmc_emotion.training.defaults import training_arguments
from hmc_emotion.training.heads import divide_logits, last_layer, start_at_base_rates
from hmc_emotion.training.method import Fitted
from hmc_emotion.training.neural import NeuralMethod
from hmc_emotion.training.rates import freeze_lowest
from hmc_emotion.training.trackers import Trackers
from hmc_emotion.training.trainer import DivergedError, HealthTrainer, compute_metrics


def fine_tune(job: NeuralMethod, folder: Path) -> Fitted:
    options, tokenizer = job.options, job.tokens.tokenizer
    train, validation = job.splits.train.single, job.splits.validation.single
    share_cut = job.tokens.share_cut(job.posts.single.texts)
    notice(f"Posts cut at {job.max_length} tokens for training: {share_cut:.1%}.")
    set_seed(job.trainer["seed"])
    task = task_config(train.label_names, train.multi_label)
    for special in ("pad_token_id", "bos_token_id", "eos_token_id"):
        task[special] = getattr(tokenizer, special)
    model = job.build_model(**task, hmc_emotion=stamp(job.name))
    if train.multi_label:
        start_at_base_rates(last_layer(model), train)
    if options.frozen_layers is not None:
        freeze_lowest(model, options.frozen_layers)
    adapter = None
    if options.lora:
        from hmc_emotion.training.lora import Adapter  # peft is slow to import

        adapter = Adapter(model, options.lora_rank)
    model.to(best_device(job.trainer.get("use_cpu")))
    args = training_arguments(job.trainer, folder, bool(supported_encoders(model)))
    model.to(args.device)

    checkpoint = on_main_process(lambda: last_whole_checkpoint(folder))
    if checkpoint:
        notice(f"Resuming from {checkpoint}.")
    keep_best = KeepBest(job.trainer["load_best_model_at_end"], checkpoint)
    trainer = HealthTrainer(
        model,
        args,
        **{
            "train_dataset": job.dataset(model, train),
            "eval_dataset": job.dataset(model, validation),
            "data_collator": Collator(tokenizer),
            "processing_class": tokenizer,
            "compute_metrics": partial(compute_metrics, groups=validation.groups),
            "class_weights": class_weights(train) if options.class_weights else None,
            "head_rate_factor": options.head_rate_factor,
            "layer_rate_decay": options.layer_rate_decay,
            "callbacks": [keep_best, *job.callbacks, SaveEachEpoch()],
        }
        | job.trainer_arguments(),
    )
    trackers = Trackers(trainer)
    try:
        result = trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
    except BaseException:  # such as a pruned trial
        trackers.finish({})
        raise
    model = trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)
    trainer.accelerator.free_memory()

    if adapter:
        adapter.merge()
    # Only a stock classifier can be put together again from a base model and an adapter.
    base = job.start if type(model).__module__.startswith("transformers.") else None
    classifier = TorchClassifier(model, tokenizer)
    temperature, score = _calibrate(classifier, job.splits.validation)
    facts = {
        "max_length": job.max_length,
        "share_cut": share_cut,
        "temperature": temperature,
        "steps": trainer.state.global_step,
        "posts_per_second": result.metrics["train_samples_per_second"],
        "hardware": hardware.describe(args.device),
        "processes": args.world_size,
        "precision": "bf16" if args.bf16 else "fp16" if args.fp16 else "fp32",
    }
    extras = {ADAPTER: partial(adapter.save, base=base)} if adapter and base else {}
    return Fitted(classifier, score, facts, trackers.finish, extras)


def class_weights(posts: Posts) -> torch.Tensor:
    counts = np.maximum(list(posts.label_counts().values()), 1)
    weights = (
        (len(posts) - counts) / counts if posts.multi_label else len(posts) / len(counts) / counts
    )
    return torch.tensor(weights, dtype=torch.float32)


def _calibrate(classifier: TorchClassifier, validation: Posts) -> tuple[float | None, float]:
    """Fit the temperature and fold it in. Returns it with the validation macro-F1."""
    texts, labels = validation.single.texts, len(classifier.labels)
    logits = with_progress(classifier.logits, texts, "Calibrating")[:, :labels]
    if not np.isfinite(logits).all():
        raise DivergedError
    allowed = validation.single.allowed if validation.label_sets else None
    temperature = fit_temperature(logits, validation.single.targets, allowed)
    layer = last_layer(classifier.model)
    divide_logits(layer, temperature)
    folded = classifier.logits(texts[:8])[:, :labels]
    is_folded = np.allclose(folded * temperature, logits[:8], atol=1e-2)
    if not is_folded:
        divide_logits(layer, 1 / temperature)
        notice("The model's logits do not come from a last linear layer, so it is not calibrated.")
    probabilities = _as_predicted(
        classifier, validation, logits / (temperature if is_folded else 1)
    )
    return temperature if is_folded else None, macro_f1_of(validation, probabilities)


def _as_predicted(classifier: TorchClassifier, posts: Posts, logits: Array) -> Array:
    """The probabilities that users would get. Only posts that `logits` saw cut are read again."""
    labels = len(classifier.labels)
    if posts.of_users:
        return classifier.outputs(posts.texts, every_post=True)[:, :labels]
    probabilities: Array = np.exp(log_probabilities(logits, posts.multi_label))
    is_cut = np.array(list(map(len, classifier.tokenize(posts.texts)))) >= classifier.max_length
    whole = classifier.outputs(list(compress(posts.texts, is_cut)), every_post=True)
    probabilities[is_cut] = whole[:, :labels]
    return probabilities
