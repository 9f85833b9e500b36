"""The method `bose`: a bag of sub-emotions, tf-idf, χ² selection and a linear SVM."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import chi2

from hmc_emotion.data.corpora.catalogue import CORPORA
from hmc_emotion.errors import UserError
from hmc_emotion.features.bags import Bag, BagOfEmotions, BagOfWords, tfidf
from hmc_emotion.features.lexicons import DEFAULT_LEXICON, Lexicon, read_lexicon
from hmc_emotion.features.sub_emotions import BagOfSubEmotions
from hmc_emotion.features.word_vectors import FastTextVectors, TokenVectors
from hmc_emotion.inference.bose_classifier import BoseClassifier
from hmc_emotion.model_folder import DEFAULT_ENCODER, stamp
from hmc_emotion.storage import digest, file_digest
from hmc_emotion.training.classical import calibrated, learn, without_trainer_settings
from hmc_emotion.training.heads import task_config
from hmc_emotion.training.method import Fitted, Job, Method
from hmc_emotion.training.records import public_value

_SVM_STRENGTH = 3  # a few hundred users and thousands of n-grams need a smooth SVM
_NEEDS = {
    "sub_emotions": {"lexicon", "encoder", "word_vectors"},
    "emotions": {"lexicon"},
    "words": set(),
}


def _prepare(job: Job) -> Job:
    job = without_trainer_settings(job)
    settings, needs, inputs = job.settings, _NEEDS[job.settings.bag], {}
    for name in sorted(_NEEDS["sub_emotions"] - needs):
        # A study gives its encoder to all its methods.
        if name != "encoder" and getattr(settings, name):
            raise UserError(f"--{name} does not apply to --bag {settings.bag}.")
    job = replace(job, settings=replace(settings, encoder=None))
    if "lexicon" in needs:
        inputs["lexicon"] = digest(_lexicon(job))
    if path := settings.word_vectors:
        inputs["word_vectors"] = job.shelf.get(("checksum", path), lambda: file_digest(Path(path)))
    elif "encoder" in needs:
        encoder = job.shelf.encoder(settings.encoder or DEFAULT_ENCODER)
        job = replace(job, settings=replace(settings, encoder=encoder.name), encoder=encoder)
    return replace(job, other_inputs=inputs).without_posts_seen_earlier()


def _lexicon(job: Job) -> Lexicon:
    source = job.settings.lexicon or DEFAULT_LEXICON
    return job.shelf.get(("lexicon", source), lambda: read_lexicon(source))


def _bag(job: Job) -> Bag:
    """A copy of the prepared bag: runs share its clusters and its memory of words."""
    settings = job.settings

    def prepare() -> Bag:
        if settings.bag == "words":
            return BagOfWords().prepare()
        if settings.bag == "emotions":
            return BagOfEmotions(_lexicon(job)).prepare()
        vectors = (
            FastTextVectors(settings.word_vectors)
            if settings.word_vectors
            else TokenVectors(str(settings.encoder))
        )
        return BagOfSubEmotions(_lexicon(job), vectors).prepare()

    key = ("bag", settings.bag, settings.encoder, job.other_inputs)
    bag: Bag = copy.copy(job.shelf.get(key, prepare)).set_params(ngram=settings.ngram)
    return bag


def _fit(job: Job, folder: Path) -> Fitted:
    settings, train, validation = job.settings, job.splits.train, job.splits.validation
    bag = _bag(job).learn(train.texts)
    counts = bag.transform(train.texts)
    idf = TfidfTransformer().fit(counts).idf_.astype(np.float32)
    dependence, _ = chi2(tfidf(counts, idf), train.targets)
    chosen = np.sort(np.argsort(-dependence, kind="stable")[: settings.selected_features])
    bag.codes_, idf = bag.codes_[chosen], idf[chosen]
    # Scaled again, so that a history's state is the counts of the chosen n-grams alone.
    arrays = learn(job, "svm", {"ngrams": tfidf(counts[:, chosen], idf)}, train, _SVM_STRENGTH)
    arrays |= {"codes": bag.codes_, "idf": idf}
    if isinstance(bag, BagOfSubEmotions):
        arrays |= {"centre": bag.centre_, "centroids": bag.centroids_}

    names = {"lexicon": settings.lexicon or DEFAULT_LEXICON, "word_vectors": settings.word_vectors}
    outside = {
        setting: {"name": public_value(names[setting]), "checksum": checksum}
        for setting, checksum in job.other_inputs.items()
    }
    config = {
        "model_type": "hmc-bose",
        "hmc_emotion": stamp("bose") | {"runtime": "sklearn"},
        **task_config(train.label_names, multi_label=False),
        "bag": settings.bag,
        "ngram": settings.ngram,
        "symbols": getattr(bag, "names_", []),
        **outside,
    }
    classifier = BoseClassifier(config, arrays)
    classifier.bag = bag
    logits = classifier.logits(bag.transform(validation.texts))
    sources = [_credit(setting, each["name"]) for setting, each in outside.items()]
    return calibrated(job, classifier, logits, validation, {"other_sources": sources})


def _credit(setting: str, name: str) -> dict[str, Any]:
    known = CORPORA[name] if name == DEFAULT_LEXICON else None
    facts = {each: getattr(known, each, None) for each in ("terms", "licence", "citation")}
    return {"name": name, "role": setting.replace("_", " "), **facts}


BOSE = Method(
    about="a linear SVM on n-grams of sub-emotions, emotions or hashed words",
    citation="Aragón, López-Monroy and Montes-y-Gómez. Bag of Sub-Emotions, at eRisk 2019.",
    prepare=_prepare,
    fit=_fit,
    uses=frozenset(
        {"encoder", "class_weights", "regularization"}
        | {"bag", "lexicon", "word_vectors", "ngram", "selected_features"}
    ),
)
