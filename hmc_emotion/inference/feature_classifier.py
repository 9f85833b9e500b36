"""A `features` model: transformers of posts, and a classical classifier kept as arrays."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from hmc_emotion.arrays import Array
from hmc_emotion.errors import UserError, first_line
from hmc_emotion.evaluation.calibration import log_probabilities
from hmc_emotion.features import learners
from hmc_emotion.features.concepts import MatchedConcepts, MetaMapConcepts
from hmc_emotion.features.metamap import concepts_by_text
from hmc_emotion.features.semantic_types import SEMANTIC_TYPES, parse_types
from hmc_emotion.features.words import HashedTfidf
from hmc_emotion.inference.classifier import Classifier, Source
from hmc_emotion.model_folder import CLASSICAL_WEIGHTS, CONFIG, TERMS, write_config
from hmc_emotion.storage import file_digest, write_text


class FeatureClassifier(Classifier):
    """`transformers` holds a fitted scikit-learn transformer for each kind of feature."""

    def __init__(
        self,
        config: Mapping[str, Any],
        transformers: dict[str, Any],
        arrays: learners.Arrays,
        source: Source | None = None,
    ) -> None:
        super().__init__(config, source)
        self.transformers, self.arrays = transformers, arrays
        self.needs_ids, self._concepts_digest = config["uses_metamap"], ""
        if embeddings := transformers.get("embeddings"):
            self.max_length = embeddings.tokenizer_.model_max_length

    def backend_tokenizer(self) -> Any:
        # Concepts from outside belong to whole posts.
        if self.needs_ids or not (embeddings := self.transformers.get("embeddings")):
            return None
        return getattr(embeddings.tokenizer_, "backend_tokenizer", None)

    def logits(self, texts: Sequence[str]) -> Array:
        features = learners.joined([each.transform(texts) for each in self.transformers.values()])
        return learners.logits(self.arrays, features)

    def _compute(self, texts: Sequence[str]) -> Array:
        probabilities: Array = np.exp(
            log_probabilities(self.logits(texts) / self.config["temperature"], False)
        )
        return probabilities

    def identify(self, posts: Iterable[tuple[str, str]], files: Mapping[str, Any]) -> None:
        given = files.get("metamap") or (self.source and self.source.files.get("metamap"))
        paths = [str(given)] if isinstance(given, str | Path) else given or []
        self.transformers["concepts"] = MetaMapConcepts(
            concepts_by_text(paths, posts) if paths else None
        )
        self._concepts_digest = file_digest(*map(Path, paths))

    def fingerprint(self) -> str:
        return super().fingerprint() + self._concepts_digest

    def save(self, folder: Path) -> None:
        """With its encoder and its vocabulary, so that the folder needs nothing else."""
        arrays, config = dict(self.arrays), dict(self.config)
        if embeddings := self.transformers.get("embeddings"):
            from hmc_emotion.pretrained import save_pretrained

            save_pretrained(embeddings.model_, embeddings.tokenizer_, folder)
            config["encoder_config"] = json.loads((folder / CONFIG).read_bytes())
        if isinstance(concepts := self.transformers.get("concepts"), MatchedConcepts):
            terms = {
                term: [SEMANTIC_TYPES[each] for each in sorted(types)]
                for term, types in concepts.terms_.items()
            }
            write_text(folder / TERMS, json.dumps(terms))
        if words := self.transformers.get("tfidf"):
            arrays["idf"] = words.idf_
        save_classical(folder, config, arrays)

    @classmethod
    def load(cls, source: Source, config: Mapping[str, Any]) -> Self:
        folder, arrays = source.folder, load_arrays(source.folder)
        restore = {
            "embeddings": lambda: _embeddings(folder, config["encoder_config"], source.device),
            "concepts": lambda: MetaMapConcepts() if config["uses_metamap"] else _matcher(folder),
            "tfidf": lambda: _tfidf(arrays.pop("idf")),
        }
        try:
            return cls(
                config, {kind: restore[kind]() for kind in config["features"]}, arrays, source
            )
        except (OSError, KeyError, json.JSONDecodeError) as error:
            raise UserError(f"Cannot load {folder}: {first_line(error)}") from None


def load_arrays(folder: Path) -> learners.Arrays:
    try:
        return load_file(folder / CLASSICAL_WEIGHTS)
    except (OSError, SafetensorError) as error:
        raise UserError(f"Cannot load {folder}: {first_line(error)}") from None


def save_classical(folder: Path, config: Mapping[str, Any], arrays: learners.Arrays) -> None:
    contiguous = {name: np.ascontiguousarray(each) for name, each in arrays.items()}
    save_file(contiguous, folder / CLASSICAL_WEIGHTS)
    write_config(folder, config)


def _matcher(folder: Path) -> MatchedConcepts:
    terms = json.loads((folder / TERMS).read_bytes())
    return MatchedConcepts({term: parse_types(names, TERMS) for term, names in terms.items()}).fit()


def _tfidf(idf: Array) -> HashedTfidf:
    words = HashedTfidf(len(idf))
    words.idf_ = idf
    return words


def _embeddings(folder: Path, encoder_config: Mapping[str, Any], device: str | None) -> Any:
    from transformers import AutoConfig, AutoModel

    from hmc_emotion.features.embeddings import EncoderEmbeddings
    from hmc_emotion.pretrained import best_device, from_folder, load_tokenizer

    # Not cached: millions of posts that are labelled once would only fill the disk.
    embeddings, config = EncoderEmbeddings(cache=False), AutoConfig.for_model(**encoder_config)
    embeddings.model_ = from_folder(AutoModel, folder, config=config, use_safetensors=True).to(
        device or best_device()
    )
    embeddings.tokenizer_ = load_tokenizer(folder, {"hmc_emotion": {}}, config=config)
    return embeddings
