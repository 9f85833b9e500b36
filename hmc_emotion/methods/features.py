"""The method `features`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from hmc_emotion.data.options import as_tuple
from hmc_emotion.errors import UserError
from hmc_emotion.model_folder import DEFAULT_ENCODER
from hmc_emotion.options import option
from hmc_emotion.run_record import public_value
from hmc_emotion.storage import digest
from hmc_emotion.training.classical import ClassicalMethod, ClassicalOptions
from hmc_emotion.training.method import Fitted
from hmc_emotion.training.neural import TokenOptions

_KINDS = ("embeddings", "concepts", "tfidf")


@dataclass(frozen=True, kw_only=True)
class FeaturesOptions(ClassicalOptions, TokenOptions):
    features: list[str] | str | None = option(
        None, "features: any of embeddings, concepts and tfidf (default: embeddings concepts)"
    )
    classifier: Literal["logistic_regression", "random_forest", "naive_bayes", "svm"] = option(
        "logistic_regression", "features: what learns from them"
    )
    terms: str | None = option(
        None, "features: the matcher's term table or PubTator file", is_input=True
    )


class Features(ClassicalMethod):
    """a classical classifier on a frozen encoder's embeddings, medical concepts or tf-idf"""

    options: FeaturesOptions
    citation = "Roitero et al. Twitter goes to the Doctor."
    reads = ("metamap", "id_column")

    def prepare(self) -> None:
        super().prepare()
        options, metamap = self.options, self.settings.metamap
        asked = set(re.findall(r"[^,+\s]+", " ".join(as_tuple(options.features)))) or {*_KINDS[:2]}
        for unknown in asked - set(_KINDS):
            raise UserError(f"Unknown feature {unknown!r}. Choose from {', '.join(_KINDS)}.")
        if (metamap or options.terms) and "concepts" not in asked:
            raise UserError("--metamap and --terms are for concepts. Add concepts to --features.")
        if metamap and options.terms:
            raise UserError("Give only one of --metamap and --terms.")
        self.settle(features=[kind for kind in _KINDS if kind in asked])
        if "embeddings" in asked:
            encoder = self.start_from(options.encoder or DEFAULT_ENCODER)
            self.settle(encoder=encoder.name, max_length=encoder.max_length(options.max_length))
        if "concepts" in asked:
            key = ("concepts", metamap, options.terms, self.posts.fingerprint)
            self.concepts, self.other_inputs["concepts"] = self.shelf.get(key, self._read_concepts)

    def fit(self, folder: Path) -> Fitted:
        from hmc_emotion.inference.feature_classifier import FeatureClassifier

        options, metamap, train = self.options, self.settings.metamap, self.splits.train.single
        transformers = {kind: self._transformer(kind) for kind in as_tuple(options.features)}
        blocks = {kind: each.transform(train.texts) for kind, each in transformers.items()}
        config = self.config(
            features=list(transformers), classifier=options.classifier, uses_metamap=bool(metamap)
        )
        arrays = self.learn(options.classifier, blocks, train)
        vocabulary = "MetaMap" if metamap else public_value(options.terms) or "bundled terms"
        facts = {"vocabulary": vocabulary} if "concepts" in transformers else {}
        classifier = FeatureClassifier(config, transformers, arrays)
        return self.calibrated(classifier, self.splits.validation.single, facts)

    def _read_concepts(self) -> tuple[Any, str]:
        """The transformer, and a fingerprint of what it knows."""
        from hmc_emotion.features.concepts import MatchedConcepts, MetaMapConcepts
        from hmc_emotion.features.metamap import concepts_by_text

        if files := as_tuple(self.settings.metamap):
            known = concepts_by_text(files, self.posts.ids_and_texts())
            transformer: Any = MetaMapConcepts(known)
        else:
            transformer = MatchedConcepts(self.options.terms).fit()
            known = transformer.terms_
        return transformer, digest({name: sorted(types) for name, types in known.items()})

    def _transformer(self, kind: str) -> Any:
        from hmc_emotion.features.embeddings import EncoderEmbeddings
        from hmc_emotion.features.words import HashedTfidf

        if kind == "concepts":
            return self.concepts
        if kind == "tfidf":
            return HashedTfidf().fit(self.splits.train.single.texts)
        options = self.options
        embeddings = EncoderEmbeddings(str(options.encoder), options.max_length, options.masking)
        return self.shelf.get(embeddings.get_params(), embeddings.fit)
