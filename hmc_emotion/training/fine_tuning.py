"""What all neural methods share: settle the defaults, train, keep the best, calibrate."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import set_seed

from hmc_emotion.arrays import Array
from hmc_emotion.data.posts import Posts
from hmc_emotion.evaluation.calibration import fit_temperature, log_probabilities
from hmc_emotion.evaluation.scores import decide, summary
from hmc_emotion.inference.torch_classifier import TorchClassifier
from hmc_emotion.model_folder import DEFAULT_ENCODER, stamp
from hmc_emotion.models.padding_free import supported_encoders
from hmc_emotion.notices import notice
from hmc_emotion.training import hardware
from hmc_emotion.training.batches import Collator, Tokens
from hmc_emotion.training.callbacks import KeepBest, Report, last_whole_checkpoint
from hmc_emotion.training.defaults import schedule, training_arguments
from hmc_emotion.training.heads import divide_logits, last_layer, start_at_base_rates, task_config
from hmc_emotion.training.method import Fitted, Job
from hmc_emotion.training.trainer import DivergedError, HealthTrainer


def with_encoder(job: Job, epochs: int = 3, posts: int | None = None) -> Job:
    """Load the encoder, and settle the settings that depend on it and on the data."""
    settings, corpus = job.settings, job.posts.origin.corpus
    encoder = job.encoder or job.shelf.encoder(settings.encoder or DEFAULT_ENCODER)
    trainer = dict(settings.trainer)
    if settings.preset == "paper" and corpus and corpus.paper_batch_size:
        batch = "per_device_train_batch_size"
        trainer[batch] = settings.given.get(batch, corpus.paper_batch_size)
    trainer = schedule(
        trainer, posts or len(job.splits.train.single), encoder.config.hidden_size, epochs
    )
    training_arguments(trainer, ".", padding_free=True)  # refuses what does not fit together
    job = replace(job, encoder=encoder)
    max_length = min(start.max_length(settings.max_length) for start in job.starting_points)
    resolved = replace(settings, encoder=encoder.name, max_length=max_length, trainer=trainer)
    return replace(job, settings=resolved).without_posts_seen_earlier()


def tokens_for(job: Job) -> Tokens:
    encoder, masking, max_length = job.encoder, job.settings.masking, job.settings.max_length
    assert encoder and max_length
    key = ("tokens", encoder.fingerprint, masking, max_length)
    return job.shelf.get(key, lambda: Tokens(encoder.tokenizer(masking, max_length)))


def fine_tune(
    job: Job,
    folder: Path,
    build_model: Callable[..., Any],
    extra_columns: Callable[[Any, Posts], dict[str, Array]] = lambda model, posts: {},
    train_dataset: Any = None,
    emotion_dataset: Any = None,
) -> Fitted:
    """Train the model that `build_model` makes from the task's configuration entries."""
    settings, tokens = job.settings, tokens_for(job)
    train, validation = job.splits.train.single, job.splits.validation.single
    share_cut = tokens.share_cut(job.posts.single.texts)
    notice(f"Posts cut at {settings.max_length} tokens: {share_cut:.1%}.")
    set_seed(settings.trainer["seed"])
    task = task_config(job.posts.label_names, job.posts.multi_label)
    for special in ("pad_token_id", "bos_token_id", "eos_token_id"):
        task[special] = getattr(tokens.tokenizer, special)
    model = build_model(**task, hmc_emotion=stamp(settings.method))
    if job.posts.multi_label:
        start_at_base_rates(last_layer(model), train)
    args = training_arguments(settings.trainer, folder, bool(supported_encoders(model)))
    model.to(args.device)

    checkpoint = hardware.on_main_process(lambda: last_whole_checkpoint(folder))
    if checkpoint:
        notice(f"Resuming from {checkpoint}.")
    callbacks = [KeepBest(settings.trainer["load_best_model_at_end"], checkpoint)]
    trainer = HealthTrainer(
        model,
        args,
        train_dataset=train_dataset or tokens.dataset(train, **extra_columns(model, train)),
        eval_dataset=tokens.dataset(validation, **extra_columns(model, validation)),
        data_collator=Collator(tokens.tokenizer),
        processing_class=tokens.tokenizer,
        class_weights=_class_weights(train) if settings.class_weights else None,
        head_rate_factor=settings.head_rate_factor,
        layer_rate_decay=settings.layer_rate_decay,
        callbacks=[*callbacks, *([Report(job.listener)] if job.listener else [])],
        emotion_dataset=emotion_dataset,
    )
    result = trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
    model = trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)
    trainer.accelerator.free_memory()

    classifier = TorchClassifier(model, tokens.tokenizer)
    temperature, score = _calibrate(classifier, job.splits.validation)
    facts = {
        "max_length": settings.max_length,
        "share_cut": share_cut,
        "temperature": temperature,
        "steps": trainer.state.global_step,
        "posts_per_second": result.metrics["train_samples_per_second"],
        "hardware": hardware.describe(args.device),
        "processes": args.world_size,
        "precision": "bf16" if args.bf16 else "fp16" if args.fp16 else "fp32",
    }
    return Fitted(classifier, classifier.save, score, facts)


def _class_weights(posts: Posts) -> torch.Tensor:
    counts = np.maximum(list(posts.label_counts().values()), 1)
    weights = (
        (len(posts) - counts) / counts if posts.multi_label else len(posts) / len(counts) / counts
    )
    return torch.tensor(weights, dtype=torch.float32)


def _calibrate(classifier: TorchClassifier, validation: Posts) -> tuple[float, float]:
    """Fit the temperature and fold it in. Returns it with the validation macro-F1."""
    logits = classifier.logits(validation.single.texts)[:, : len(classifier.labels)]
    if not np.isfinite(logits).all():
        raise DivergedError
    temperature = fit_temperature(logits, validation.single.targets)
    divide_logits(last_layer(classifier.model), temperature)
    probabilities = np.exp(log_probabilities(logits, validation.multi_label))
    if validation.of_users:
        probabilities = classifier.predict_proba(validation.texts)
    predictions = decide(probabilities, validation.multi_label)
    return temperature, summary(validation.targets, predictions, logits.shape[1])["macro_f1"]
