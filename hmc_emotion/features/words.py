"""Tf-idf without a vocabulary."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.utils.validation import check_is_fitted

from hmc_emotion.features.base import PostTransformer, words_only


class HashedTfidf(PostTransformer):
    """Words and word pairs, hashed into `buckets` columns, so that no word is stored."""

    def __init__(self, buckets: int = 2**18) -> None:
        self.buckets = buckets

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        self.idf_ = TfidfTransformer().fit(self._counts(X)).idf_
        return self

    def transform(self, X: Iterable[str]) -> Any:
        check_is_fitted(self)
        weighting = TfidfTransformer(sublinear_tf=True)
        weighting.idf_ = self.idf_
        return weighting.transform(self._counts(X))

    def _counts(self, texts: Iterable[str]) -> Any:
        return HashingVectorizer(
            preprocessor=words_only,
            ngram_range=(1, 2),
            n_features=self.buckets,
            alternate_sign=False,
            norm=None,
            dtype=np.float32,
        ).transform(texts)
