"""The methods. Each says what else it needs and which model it trains."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from hmc_emotion.arrays import Array
from hmc_emotion.batching import TOKEN_BUDGET, in_batches
from hmc_emotion.data.posts import Posts
from hmc_emotion.encoders import Encoder
from hmc_emotion.errors import UserError
from hmc_emotion.methods.bose import BOSE
from hmc_emotion.methods.features import FEATURES
from hmc_emotion.methods.first_stage import first_stage
from hmc_emotion.models import FusionForSequenceClassification, MultiTaskBert
from hmc_emotion.models.padding_free import padding_free
from hmc_emotion.pretrained import model_inputs
from hmc_emotion.training.fine_tuning import fine_tune, tokens_for, with_encoder
from hmc_emotion.training.heads import start_at_base_rates
from hmc_emotion.training.method import Fitted, Job, Method

_EMOTION_PAPER = (
    "Aduragba, Yu and Cristea. Incorporating Emotions into Health Mention Classification Task on "
    "Social Media."
)
_MULTITASK_PAPER = (
    "Aduragba et al. Multi-task Learning for Personal Health Mention Detection on Social Media."
)
_NEURAL = frozenset(
    {"encoder", "max_length", "masking", "dropout", "class_weights"}
    | {"head_rate_factor", "layer_rate_decay"}
)
_EMOTION_DATA = frozenset({"emotion_data", "emotions", "emotion_columns"})
_EMOTION_STAGE = _EMOTION_DATA | {"emotion_model", "emotion_epochs"}


def _with_emotions(job: Job) -> Job:
    settings = job.settings
    if settings.emotion_model:
        return replace(job, emotion_model=job.shelf.encoder(settings.emotion_model))
    data = "goemotions" if settings.emotion_data is None else settings.emotion_data
    return replace(job, settings=replace(settings, emotion_data=data)).with_auxiliary(
        data, "emotion"
    )


def _after_first_task(job: Job) -> Encoder:
    return job.emotion_model or first_stage(
        job, EMOTION if job.settings.source_data is None else BASELINE
    )


def _head_settings(job: Job, *encoders: Any) -> dict[str, Any]:
    settings = job.settings
    for encoder in encoders:
        if settings.pooling == "pooler" and getattr(encoder, "pooler", None) is None:
            raise UserError(
                f"{encoder.config.model_type} encoders have no pooler. "
                "Give --pooling first_token or mean."
            )
    dropout = {} if settings.dropout is None else {"classifier_dropout": settings.dropout}
    return {"pooling": settings.pooling, **dropout}


def _fit_single_encoder(job: Job, folder: Path, start: Encoder | None = None) -> Fitted:
    start = start or job.encoder
    assert start
    return fine_tune(job, folder, partial(start.with_new_head, job.settings.dropout))


def _prepare_intermediate(job: Job) -> Job:
    settings = job.settings
    if settings.source_data is not None:
        return with_encoder(job.with_auxiliary(settings.source_data, "health"))
    job = _with_emotions(job)
    if job.emotion_model and "encoder" in settings.given:
        job.shelf.encoder(settings.given["encoder"]).check_same_vocabulary(job.emotion_model)
    return with_encoder(replace(job, encoder=job.emotion_model))


def _prepare_fusion(job: Job) -> Job:
    job = with_encoder(job if job.settings.control else _with_emotions(job))
    assert job.encoder
    if job.emotion_model:
        job.encoder.check_same_vocabulary(job.emotion_model)
    if job.settings.pooling == "pooler":  # find out now, not after the emotion stage
        _head_settings(job, *(start.bare() for start in job.starting_points))
    return job


def _fit_fusion(job: Job, folder: Path) -> Fitted:
    health, frozen = job.encoder, job.settings.freeze_emotion_encoder
    assert health
    emotion = health if job.settings.control else _after_first_task(job)

    def build_model(**task: Any) -> FusionForSequenceClassification:
        return FusionForSequenceClassification.from_encoders(
            health.bare(),
            emotion.bare(),
            freeze_emotion_encoder=frozen,
            **_head_settings(job),
            **task,
        )

    def frozen_vectors(model: Any, posts: Posts) -> dict[str, Array]:
        """A frozen encoder gives the same vectors in every epoch, so they are computed once."""
        tokens = tokens_for(job)

        def run(batch: list[Any]) -> Any:
            with torch.inference_mode(), padding_free(model):
                inputs = model_inputs(batch, tokens.tokenizer, model.device)
                return model.pool(model.emotion_encoder, **inputs).cpu().numpy()

        if not frozen:
            return {}
        return {"emotion_vectors": in_batches(run, tokens.of(posts.texts), TOKEN_BUDGET)}

    return fine_tune(job, folder, build_model, frozen_vectors)


def _fit_multitask(job: Job, folder: Path) -> Fitted:
    start, emotions = job.encoder, job.auxiliary
    assert start and emotions

    def build_model(**task: Any) -> MultiTaskBert:
        encoder = start.bare()
        model = MultiTaskBert.from_encoder(
            encoder,
            emotion_labels=emotions.train.label_names,
            emotion_weight=job.settings.emotion_weight,
            **_head_settings(job, encoder),
            **task,
        )
        start_at_base_rates(model.emotion_classifier, emotions.train)
        return model

    return fine_tune(
        job, folder, build_model, emotion_dataset=tokens_for(job).dataset(emotions.train)
    )


BASELINE = Method(
    about="an encoder with a softmax head",
    citation=_EMOTION_PAPER,
    prepare=with_encoder,
    fit=_fit_single_encoder,
    uses=_NEURAL,
)
EMOTION = Method(
    about="an encoder with a sigmoid output for each emotion",
    citation=_EMOTION_PAPER,
    prepare=partial(with_encoder, epochs=1),
    fit=_fit_single_encoder,
    uses=_NEURAL | {"emotions", "emotion_columns"},
    task="emotion",
)
INTERMEDIATE = Method(
    about="an encoder trained on a first task, then on this one with a new head",
    citation=_EMOTION_PAPER,
    prepare=_prepare_intermediate,
    fit=lambda job, folder: _fit_single_encoder(job, folder, _after_first_task(job)),
    uses=_NEURAL | _EMOTION_STAGE | {"source_data"},
)
FUSION = Method(
    about="two encoders whose pooled vectors feed one linear layer",
    citation=_EMOTION_PAPER,
    prepare=_prepare_fusion,
    fit=_fit_fusion,
    uses=_NEURAL | _EMOTION_STAGE | {"pooling", "freeze_emotion_encoder", "control"},
)
MULTITASK = Method(
    about="one encoder shared by a health head and an emotion head",
    citation=_MULTITASK_PAPER,
    prepare=lambda job: with_encoder(_with_emotions(job)),
    fit=_fit_multitask,
    uses=_NEURAL | _EMOTION_DATA | {"pooling", "emotion_weight"},
)
METHODS = {
    "baseline": BASELINE,
    "emotion": EMOTION,
    "intermediate": INTERMEDIATE,
    "fusion": FUSION,
    "multitask": MULTITASK,
    "features": FEATURES,
    "bose": BOSE,
}
