"""How a model's probabilities fall on held-out posts of each label, as sums that hold no post."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hmc_emotion.arrays import Array

_SUMS = ("posts", "sums", "products")


@dataclass(frozen=True)
class Moments:
    """The first axis of each is the true label, then each of `label_sets`."""

    posts: Array
    sums: Array  # of the probability vectors
    products: Array  # of their outer products
    label_sets: Sequence[Sequence[int]] = ()

    @classmethod
    def of(
        cls,
        targets: Array,
        probabilities: Array,
        label_sets: Sequence[Sequence[int]] = (),
        weights: Array | None = None,
    ) -> Moments:
        """Posts of unequal `weights` count as the fewer equal ones that would be as precise."""
        codes = np.arange(probabilities.shape[1] + len(label_sets))
        shares = (targets == codes[:, None]) * (1.0 if weights is None else weights)
        shares = shares / shares.sum(axis=1, keepdims=True).clip(1e-300)
        squares = (shares**2).sum(axis=1)
        posts = (1 / np.where(squares, squares, np.inf)).round().astype(int)
        worth, values = shares * posts[:, None], probabilities.astype(float)
        products = np.array([(values.T * each) @ values for each in worth])
        return cls(posts, worth @ values, products, label_sets)

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Moments:
        posts, sums, products = (np.array(record[name]) for name in _SUMS)
        return cls(posts, sums, products, record.get("label_sets", ()))

    def record(self) -> dict[str, Any]:
        sets = {"label_sets": list(map(list, self.label_sets))} if self.label_sets else {}
        return {name: getattr(self, name).round(6).tolist() for name in _SUMS} | sets

    def moved(self, before: Array, after: Array) -> Moments:
        """For a model that gives `after` where this one gives `before`, on posts without labels.

        Each post is taken to have each label with this model's probability.
        """
        worth = np.column_stack(
            [before, *(before[:, list(s)].sum(axis=1) for s in self.label_sets)]
        )
        old = self.means
        new = old + worth.T @ (after - before) / worth.sum(axis=0).clip(1e-9)[:, None]
        spread = np.einsum("k,ki,kj->kij", self.posts, new, new)
        spread -= np.einsum("k,ki,kj->kij", self.posts, old, old)
        return replace(self, sums=new * self.posts[:, None], products=self.products + spread)

    def following(self, chosen: Sequence[int]) -> Moments:
        """A row for each label. A set's posts count as its first's, unless it is partly chosen."""
        labels = self.sums.shape[1]
        sets = [
            each[0] if len({k in chosen for k in each}) == 1 else -1 for each in self.label_sets
        ]
        rows = np.arange(labels)[:, None] == [*range(labels), *sets]
        sums: Any = {name: np.tensordot(rows, getattr(self, name), axes=1) for name in _SUMS}
        return Moments(**sums)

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
