"""The method `features`: fixed features of each post, and a classical classifier."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from hmc_emotion.data.options import as_tuple
from hmc_emotion.errors import UserError
from hmc_emotion.features.concepts import MatchedConcepts, MetaMapConcepts
from hmc_emotion.features.embeddings import EncoderEmbeddings
from hmc_emotion.features.metamap import concepts_by_text
from hmc_emotion.features.words import HashedTfidf
from hmc_emotion.inference.feature_classifier import FeatureClassifier
from hmc_emotion.model_folder import DEFAULT_ENCODER, stamp
from hmc_emotion.storage import digest
from hmc_emotion.training.classical import calibrated, learn, without_trainer_settings
from hmc_emotion.training.heads import task_config
from hmc_emotion.training.method import Fitted, Job, Method
from hmc_emotion.training.records import public_value

_KINDS = ("embeddings", "concepts", "tfidf")


def _prepare(job: Job) -> Job:
    job = without_trainer_settings(job)
    settings = job.settings
    asked = set(re.findall(r"[^,+\s]+", " ".join(as_tuple(settings.features)))) or set(_KINDS[:2])
    for unknown in asked - set(_KINDS):
        raise UserError(f"Unknown feature {unknown!r}. Choose from {', '.join(_KINDS)}.")
    if (settings.metamap or settings.terms) and "concepts" not in asked:
        raise UserError("--metamap and --terms are for concepts. Add concepts to --features.")
    if settings.metamap and settings.terms:
        raise UserError("Give only one of --metamap and --terms.")

    settled = replace(settings, features=[kind for kind in _KINDS if kind in asked])
    job = replace(job, settings=settled)
    if "embeddings" in asked:
        encoder = job.shelf.encoder(settings.encoder or DEFAULT_ENCODER)
        settled = replace(
            settled, encoder=encoder.name, max_length=encoder.max_length(settings.max_length)
        )
        job = replace(job, settings=settled, encoder=encoder).without_posts_seen_earlier()
    if "concepts" in asked:
        job = replace(job, other_inputs={"concepts": _concepts(job)[1]})
    return job


def _concepts(job: Job) -> tuple[Any, str]:
    """The transformer, and a fingerprint of what it knows."""
    settings = job.settings

    def read() -> tuple[Any, str]:
        if settings.metamap:
            known = concepts_by_text(as_tuple(settings.metamap), job.posts.ids_and_texts())
            return MetaMapConcepts(known), digest(
                {text: sorted(types) for text, types in known.items()}
            )
        matcher = MatchedConcepts(settings.terms).fit()
        return matcher, digest({term: sorted(types) for term, types in matcher.terms_.items()})

    return job.shelf.get(
        ("concepts", settings.metamap, settings.terms, job.posts.fingerprint), read
    )


def _transformer(job: Job, kind: str) -> Any:
    settings = job.settings
    if kind == "concepts":
        return _concepts(job)[0]
    if kind == "tfidf":
        return HashedTfidf().fit(job.splits.train.single.texts)
    embeddings = EncoderEmbeddings(str(settings.encoder), settings.max_length, settings.masking)
    return job.shelf.get(embeddings.get_params(), embeddings.fit)


def _fit(job: Job, folder: Path) -> Fitted:
    settings, train = job.settings, job.splits.train.single
    transformers = {kind: _transformer(job, kind) for kind in as_tuple(settings.features)}
    blocks = {kind: each.transform(train.texts) for kind, each in transformers.items()}
    arrays = learn(job, settings.classifier, blocks, train)
    config = {
        "model_type": "hmc-features",
        "hmc_emotion": stamp("features") | {"runtime": "sklearn"},
        **task_config(train.label_names, multi_label=False),
        "features": list(transformers),
        "classifier": settings.classifier,
        "uses_metamap": bool(settings.metamap),
    }
    classifier = FeatureClassifier(config, transformers, arrays)
    facts = {}
    if "concepts" in transformers:
        facts["vocabulary"] = (
            "MetaMap" if settings.metamap else public_value(settings.terms) or "bundled terms"
        )
    validation = job.splits.validation.single
    return calibrated(job, classifier, classifier.logits(validation.texts), validation, facts)


FEATURES = Method(
    about="a classical classifier on a frozen encoder's embeddings, medical concepts or tf-idf",
    citation="Roitero et al. Twitter goes to the Doctor.",
    prepare=_prepare,
    fit=_fit,
    uses=frozenset(
        {"encoder", "max_length", "masking", "class_weights"}
        | {"features", "classifier", "regularization", "terms", "metamap", "id_column"}
    ),
)
