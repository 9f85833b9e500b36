"""Sub-emotions: clusters of a lexicon category's words, such as `fear19`."""

import warnings
from collections.abc import Iterable
from itertools import batched, chain
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.cluster import AffinityPropagation
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from hmc_emotion.arrays import Array
from hmc_emotion.errors import UserError
from hmc_emotion.features.bags import Bag
from hmc_emotion.features.lexicons import DEFAULT_LEXICON, Lexicon, read_lexicon
from hmc_emotion.features.word_vectors import TokenVectors
from hmc_emotion.notices import notice, progress

_DAMPINGS = (0.7, 0.9, 0.97)  # more is slower, and steadier
_BLOCK_WORDS = 8_192


class BagOfSubEmotions(Bag):
    """Each word stands for the sub-emotion whose centroid is nearest to it by cosine.

    Args:
        vectors: A transformer from words to vectors of length 1; by default `TokenVectors()`.
    """

    vectors_: Any
    centre_: Array
    centroids_: Array
    names_: list[str]

    def __init__(
        self, lexicon: str | Lexicon = DEFAULT_LEXICON, vectors: Any = None, ngram: int = 2
    ) -> None:
        self.lexicon, self.vectors, self.ngram = lexicon, vectors, ngram

    def prepare(self) -> Self:
        lexicon = self.lexicon if isinstance(self.lexicon, dict) else read_lexicon(self.lexicon)
        self.vectors_ = clone(self.vectors or TokenVectors()).fit()
        vectors = self.vectors_.transform(sorted(set(chain(*lexicon.values()))))
        if len(np.unique(vectors[vectors.any(axis=1)], axis=0)) < 2:
            raise UserError("The word vectors have none of the lexicon's words, or only one.")
        self.centre_ = vectors[vectors.any(axis=1)].mean(axis=0)
        centroids, self.names_ = [], []
        with progress("Clustering", len(lexicon), "category") as bar:
            for category, words in lexicon.items():
                vectors = self._embed(words)
                found = _centroids(vectors[vectors.any(axis=1)], category)
                centroids += found
                self.names_ += [f"{category}{number}" for number in range(1, len(found) + 1)]
                bar.update()
        self.centroids_ = normalize(np.stack(centroids))
        return super().prepare()

    def symbols(self, words: list[str]) -> Iterable[tuple[int, ...]]:
        for block in batched(words, _BLOCK_WORDS):
            vectors = self._embed(list(block))
            nearest = (vectors @ self.centroids_.T).argmax(axis=1).tolist()
            for symbol, vector in zip(nearest, vectors, strict=True):
                yield (symbol,) if vector.any() else ()

    def members(self, lexicon: Lexicon) -> dict[str, list[str]]:
        """Each sub-emotion's words of the lexicon, the most central first."""
        members: dict[str, list[str]] = {name: [] for name in self.names_}
        for category, words in lexicon.items():
            names = [f"{category}{number}" for number in range(1, len(words) + 1)]
            own = [self.names_.index(name) for name in names if name in members]
            if not own:
                continue
            cosines = self._embed(words) @ self.centroids_[own].T
            for row in np.argsort(-cosines.max(axis=1), kind="stable"):
                if cosines[row].any():
                    members[self.names_[own[cosines[row].argmax()]]].append(words[row])
        return members

    def _embed(self, words: list[str]) -> Array:
        """Less what all the lexicon's words share, or most others would fall to a few clusters."""
        vectors = self.vectors_.transform(words)
        centred: Array = normalize(vectors - self.centre_) * vectors.any(axis=1, keepdims=True)
        return centred


def _centroids(vectors: Array, category: str) -> list[Array]:
    if len(vectors) < 3:
        return list(vectors)
    # Rounded, so that a machine's last digits cannot change the clusters.
    cosines = (vectors.astype(float) @ vectors.T).round(4)
    for damping in _DAMPINGS:
        clustering = AffinityPropagation(
            damping=damping, max_iter=1_000, affinity="precomputed", random_state=0
        )
        with warnings.catch_warnings(record=True, action="always") as raised:
            clusters = clustering.fit_predict(cosines)
        if not any(issubclass(each.category, ConvergenceWarning) for each in raised):
            return [vectors[clusters == each].mean(axis=0) for each in np.unique(clusters)]
    notice(f"The clusters of {category} did not converge, so it is one sub-emotion.")
    return [vectors.mean(axis=0)]
