"""A logistic head on frozen vectors. It fits in milliseconds, so it can be cross-validated."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression
from threadpoolctl import ThreadpoolController

from hmc_emotion.arrays import Array

_PENALTY = 0.2  # for vectors of unit variance; from 0.1 to 1, validation scores hardly differ
_UNSEEN = -10.0  # the logit of a label without an example
_THREADS = ThreadpoolController()


@dataclass(frozen=True)
class Head:
    weight: Array
    bias: Array

    def logits(self, vectors: Array) -> Array:
        logits: Array = vectors @ self.weight.T + self.bias
        return logits


@dataclass(frozen=True)
class Learner:
    labels: int
    regularization: float = 1.0
    balanced: bool = True

    def fit(self, vectors: Array, targets: Array) -> Head:
        weight, bias = np.zeros((self.labels, vectors.shape[1])), np.full(self.labels, _UNSEEN)
        seen = np.unique(targets)
        bias[seen] = 0
        if len(seen) > 1:
            centre = vectors.mean(axis=0)
            spread = max(np.sqrt(vectors.var(axis=0).sum()), 1e-6)
            balance = "balanced" if self.balanced else None
            model = LogisticRegression(
                alpha=_PENALTY * self.regularization, class_weight=balance, max_iter=1_000
            )
            with _THREADS.limit(limits=1):  # more only slow so small a fit
                model.fit((vectors - centre) / spread, targets)
            rows = seen[-len(model.coef_) :]  # of two labels, the first keeps the logit 0
            weight[rows] = model.coef_ / spread
            bias[rows] = model.intercept_ - weight[rows] @ centre
        return Head(weight, bias)

    def cross_validated(
        self, vectors: Array, targets: Array, folds: Array, known: int | None = None
    ) -> Array:
        """Each post's logits from a head that did not learn from its fold. Fold -1 gets none.

        With `known`, the heads learn from only so many of the first posts.
        """
        logits = np.full((len(targets), self.labels), np.nan)
        is_known = np.arange(len(targets)) < (known or len(targets))
        for fold in np.unique(folds[folds >= 0]):
            learned = is_known & (folds != fold)
            head = self.fit(vectors[learned], targets[learned])
            logits[folds == fold] = head.logits(vectors[folds == fold])
        return logits
