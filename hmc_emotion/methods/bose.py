"""The method `bose`: a bag of sub-emotions, tf-idf, χ² selection and a linear SVM."""

import copy
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from annotated_types import Ge, Le

from hmc_emotion.data.corpora.catalogue import CORPORA
from hmc_emotion.errors import UserError
from hmc_emotion.model_folder import DEFAULT_ENCODER, DEFAULT_LEXICON
from hmc_emotion.options import option
from hmc_emotion.run_record import public_value
from hmc_emotion.storage import digest, file_digest
from hmc_emotion.training.classical import ClassicalMethod, ClassicalOptions
from hmc_emotion.training.method import Fitted

if TYPE_CHECKING:
    from hmc_emotion.features.bags import Bag

_SVM_STRENGTH = 3  # a few hundred users and thousands of n-grams need a smooth SVM
_FILES = {"sub_emotions": ("lexicon", "word_vectors"), "emotions": ("lexicon",), "words": ()}


@dataclass(frozen=True, kw_only=True)
class BoseOptions(ClassicalOptions):
    bag: Literal["sub_emotions", "emotions", "words"] = option(
        "sub_emotions", "bose: what stands for a word; the last two are the paper's baselines"
    )
    ngram: Annotated[int, Ge(1), Le(3)] = option(2, "bose: the longest n-grams")
    selected_features: Annotated[int, Ge(1), Le(100_000)] = option(
        10_000, "bose: how many n-grams chi-squared selects"
    )


class Bose(ClassicalMethod):
    """a linear SVM on n-grams of sub-emotions, emotions or hashed words"""

    options: BoseOptions
    citation = "Aragón, López-Monroy and Montes-y-Gómez. Bag of Sub-Emotions, at eRisk 2019."
    reads = ("lexicon", "word_vectors")

    def prepare(self) -> None:
        from hmc_emotion.features.lexicons import read_lexicon

        super().prepare()
        bag, encoder, files = self.options.bag, None, self.settings.outside_files
        for name in (name for name in self.reads if files[name] and name not in _FILES[bag]):
            raise UserError(f"--{name} does not apply to --bag {bag}.")
        if bag != "words":
            source = files["lexicon"] or DEFAULT_LEXICON
            self.lexicon = self.shelf.get(("lexicon", source), lambda: read_lexicon(source))
            self.other_inputs["lexicon"] = digest(self.lexicon)
        if path := files["word_vectors"]:
            checksum = self.shelf.get(("checksum", path), lambda: file_digest(Path(path)))
            self.other_inputs["word_vectors"] = checksum
        elif bag == "sub_emotions":
            encoder = self.start_from(self.options.encoder or DEFAULT_ENCODER).name
        self.settle(encoder=encoder)

    def space(self, paper: bool) -> dict[str, Any]:
        selected = {"low": 300, "high": 30_000, "log": True}
        return super().space(paper) | {
            "selected_features": selected,
            "ngram": {"low": 1, "high": 3},
        }

    def fit(self, folder: Path) -> Fitted:
        from hmc_emotion.inference.bose_classifier import BoseClassifier

        options, train = self.options, self.splits.train
        # A copy: runs share the clusters and the memory of words.
        key = ("bag", options.bag, options.encoder, self.other_inputs)
        bag = copy.copy(self.shelf.get(key, self._prepared_bag)).set_params(ngram=options.ngram)
        features, idf = bag.select(train.texts, train.targets, options.selected_features)
        arrays = self.learn("svm", {"ngrams": features}, train, _SVM_STRENGTH)
        arrays |= {"codes": bag.codes_, "idf": idf}
        if options.bag == "sub_emotions":
            arrays |= {"centre": bag.centre_, "centroids": bag.centroids_}

        files = self.settings.outside_files
        outside = {
            setting: {"name": public_value(files[setting] or DEFAULT_LEXICON), "checksum": checksum}
            for setting, checksum in self.other_inputs.items()
        }
        symbols = getattr(bag, "names_", [])
        config = self.config(bag=options.bag, ngram=options.ngram, symbols=symbols, **outside)
        facts = {"other_sources": [_credit(name, each["name"]) for name, each in outside.items()]}
        return self.calibrated(
            BoseClassifier(config, arrays, bag=bag), self.splits.validation, facts
        )

    def _prepared_bag(self) -> Bag:
        from hmc_emotion.features.bags import BagOfEmotions, BagOfWords
        from hmc_emotion.features.sub_emotions import BagOfSubEmotions
        from hmc_emotion.features.word_vectors import FastTextVectors, TokenVectors

        if self.options.bag == "words":
            return BagOfWords().prepare()
        if self.options.bag == "emotions":
            return BagOfEmotions(self.lexicon).prepare()
        path = self.settings.word_vectors
        vectors = FastTextVectors(path) if path else TokenVectors(str(self.options.encoder))
        return BagOfSubEmotions(self.lexicon, vectors).prepare()


def _credit(setting: str, name: str) -> dict[str, Any]:
    known = CORPORA[name] if name == DEFAULT_LEXICON else None
    facts = {each: getattr(known, each, None) for each in ("terms", "licence", "citation")}
    return {"name": name, "role": setting.replace("_", " "), **facts}
