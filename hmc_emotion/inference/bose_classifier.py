"""A `bose` model: a bag of n-grams, tf-idf and a linear SVM, kept as arrays."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from tokenizers import Tokenizer

from hmc_emotion.arrays import Array
from hmc_emotion.errors import UserError
from hmc_emotion.evaluation.calibration import log_probabilities
from hmc_emotion.features import learners
from hmc_emotion.features.bags import Bag, BagOfEmotions, BagOfWords, tfidf
from hmc_emotion.features.lexicons import DEFAULT_LEXICON, Lexicon, read_lexicon
from hmc_emotion.features.sub_emotions import BagOfSubEmotions
from hmc_emotion.features.word_vectors import FastTextVectors, TokenVectors
from hmc_emotion.inference.classifier import Classifier, Source
from hmc_emotion.inference.feature_classifier import load_arrays, save_classical
from hmc_emotion.model_folder import SETTINGS, TOKENIZER
from hmc_emotion.options import read_yaml
from hmc_emotion.storage import digest, file_digest


class BoseClassifier(Classifier):
    """Counts add up, so a history is scored as a whole, and can be fed post by post."""

    def __init__(
        self,
        config: Mapping[str, Any],
        arrays: learners.Arrays,
        source: Source | None = None,
        bag: Bag | None = None,
    ) -> None:
        super().__init__(config, source)
        self.arrays, self._given_bag = arrays, bag

    @classmethod
    def load(cls, source: Source, config: Mapping[str, Any]) -> Self:
        return cls(config, load_arrays(source.folder), source)

    def save(self, folder: Path) -> None:
        arrays = dict(self.arrays)
        if isinstance(vectors := getattr(self.bag, "vectors_", None), TokenVectors):
            arrays["token_vectors"] = vectors.table_
            vectors.tokenizer_.save(str(folder / TOKENIZER[0]))
        save_classical(folder, self.config, arrays)

    def evidence(self, posts: Sequence[str]) -> Array:
        counts: Array = self.bag.transform(posts).toarray()
        return counts

    def logits(self, texts: Sequence[str]) -> Array:
        return self._weigh(self.bag.transform(texts))

    def _weigh(self, counts: Any) -> Array:
        return learners.logits(self.arrays, tfidf(counts, self.arrays["idf"]))

    def from_evidence(self, totals: Any) -> Array:
        logits = self._weigh(totals).astype(float) / self.config["temperature"]
        probabilities: Array = np.exp(log_probabilities(logits, False))
        return probabilities

    def _compute(self, texts: Sequence[str]) -> Array:
        return self.from_evidence(self.bag.transform(texts))

    @cached_property
    def bag(self) -> Bag:
        """Made when first needed, since it may need one of the user's files."""
        if self._given_bag:
            return self._given_bag
        config, bag = self.config, Bag()
        if config["bag"] == "words":
            bag = BagOfWords(config["ngram"]).prepare()
        elif config["bag"] == "emotions":
            bag = BagOfEmotions(self.lexicon(), config["ngram"]).prepare()
        else:
            bag = BagOfSubEmotions(ngram=config["ngram"])
            bag.centre_, bag.centroids_ = self.arrays["centre"], self.arrays["centroids"]
            bag.names_ = config["symbols"]
            bag.vectors_, bag.known_ = self._word_vectors(), {}
        bag.codes_ = self.arrays["codes"]
        return bag

    def lexicon(self) -> Lexicon:
        source = self._find("lexicon")
        lexicon = read_lexicon(source)
        self._check("lexicon", source, digest(lexicon))
        return lexicon

    def _word_vectors(self) -> Any:
        assert self.folder
        if "word_vectors" not in self.config:
            vectors = TokenVectors()
            vectors.table_ = self.arrays["token_vectors"]
            vectors.tokenizer_ = Tokenizer.from_buffer((self.folder / TOKENIZER[0]).read_bytes())
            return vectors
        source = self._find("word_vectors")
        self._check("word_vectors", source, file_digest(Path(source)))
        return FastTextVectors(source).fit()

    def _find(self, setting: str) -> str:
        """The file that the user gave now, or else the one that they gave for training."""
        name = self.config[setting]["name"]
        if given := self.source and self.source.files.get(setting):
            return str(given)
        if name == DEFAULT_LEXICON:
            return DEFAULT_LEXICON
        has_settings = self.folder and (self.folder / SETTINGS).is_file()
        earlier = read_yaml(self.folder / SETTINGS) if self.folder and has_settings else {}
        if Path(earlier.get(setting, "")).is_file():
            return str(earlier[setting])
        raise UserError(f"This model does not hold {name}, which it needs. Give --{setting} FILE.")

    def _check(self, setting: str, source: str, checksum: str) -> None:
        if checksum != self.config[setting]["checksum"]:
            raise UserError(
                f"{source} is not the {self.config[setting]['name']} that this model was trained "
                f"with. Give that file with --{setting}."
            )
