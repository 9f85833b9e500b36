"""Which of the 127 semantic types each post mentions."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from hmc_emotion.errors import UserError
from hmc_emotion.features.base import PostTransformer
from hmc_emotion.features.matching import Matcher
from hmc_emotion.features.semantic_types import Types, multi_hot
from hmc_emotion.features.vocabularies import read_terms


class MatchedConcepts(PostTransformer):
    """From a vocabulary: a file, a mapping from terms to types, or by default the bundled one."""

    def __init__(self, terms: str | Mapping[str, Types] | None = None) -> None:
        self.terms = terms

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Reads the vocabulary. Nothing is learned."""
        self.terms_ = self.terms if isinstance(self.terms, Mapping) else read_terms(self.terms)
        self.matcher_ = Matcher(self.terms_)
        return self

    def transform(self, X: Iterable[str]) -> Any:
        check_is_fitted(self)
        terms, find = self.terms_, self.matcher_.find
        return multi_hot([{each for term in find(text) for each in terms[term]} for text in X])


class MetaMapConcepts(PostTransformer):
    """From MetaMap's output, as `metamap.concepts_by_text` has joined it to the posts."""

    def __init__(self, concepts: Mapping[str, Types] | None = None) -> None:
        self.concepts = concepts

    def fit(self, X: Any = None, y: Any = None) -> Self:
        return self

    def transform(self, X: Iterable[str]) -> Any:
        try:
            return multi_hot([(self.concepts or {})[text] for text in X])
        except KeyError:
            raise UserError(
                "This model was trained on MetaMap's output, and needs it for these posts too. Run "
                "MetaMap on the file from `hmc-emotion metamap-input`, "
                "and give its output as --metamap."
            ) from None

    def __sklearn_is_fitted__(self) -> bool:
        return True
