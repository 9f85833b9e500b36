"""How a model's probabilities fall on held-out posts of each label, as sums that hold no post."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hmc_emotion.arrays import Array


@dataclass(frozen=True)
class Moments:
    """The first axis of each is the true label."""

    posts: Array
    sums: Array  # of the probability vectors
    products: Array  # of their outer products

    @classmethod
    def of(cls, targets: Array, probabilities: Array) -> Moments:
        labels = range(probabilities.shape[1])
        parts = [probabilities[targets == label].astype(float) for label in labels]
        return cls(
            np.array([len(part) for part in parts]),
            np.array([part.sum(axis=0) for part in parts]),
            np.array([part.T @ part for part in parts]),
        )

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Moments:
        return cls(**{name: np.array(values) for name, values in record.items()})

    def record(self) -> dict[str, Any]:
        return {name: values.round(6).tolist() for name, values in vars(self).items()}

    @property
    def means(self) -> Array:
        """[true label, label]: a confusion matrix of probabilities."""
        means: Array = self.sums / np.maximum(self.posts, 1)[:, None]
        return means

    def merged(self, membership: Array) -> Moments:
        """For groups of labels. `membership` is [labels, groups] of 0 and 1."""
        products = membership.T @ self.products @ membership
        return Moments(
            self.posts @ membership,
            membership.T @ self.sums @ membership,
            np.tensordot(membership.T, products, axes=1),
        )
