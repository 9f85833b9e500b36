"""A share of the whole stream from a probability sample: prediction-powered inference.

The labels are regressed on the model's probability, with each post weighted by the inverse of its
chance, and the line is read at the stream's mean probability. This is PPI++ (Angelopoulos, Duchi
and Zrnic 2023). A model that knows nothing gives a flat line, and so the sample's own share.
"""

from dataclasses import dataclass

import numpy as np

from hmc_emotion.arrays import Array
from hmc_emotion.evaluation.scores import BOOTSTRAP_DRAWS, interval

_DRAWS_AT_ONCE = 100


@dataclass(frozen=True)
class Overall:
    share: float
    low: float
    high: float
    labels: int
    since: str | None = None  # the first and the last period, if the audit reaches only some
    until: str | None = None

    @property
    def labels_to_halve(self) -> int:
        return labels_to_halve(self.labels)


def labels_to_halve(labels: int) -> int:
    """How many more would halve an interval, whose width falls with the root of their number."""
    return 3 * labels


def overall_share(
    has_label: Array, probabilities: Array, weights: Array, stream_mean: float
) -> Overall:
    share = float(_at(stream_mean, probabilities, has_label, weights[None])[0].clip(0, 1))
    # A Bayesian bootstrap with two imagined halves of a post, on which the model is sure and wrong.
    # A small sample often lacks such posts, though they weigh most.
    sure = np.array([probabilities.argmin(), probabilities.argmax()])
    x, y = np.append(probabilities, probabilities[sure]), np.append(has_label, [1, 0])
    sizes, worth = np.append(np.ones(len(weights)), [0.5, 0.5]), np.append(weights, weights[sure])
    random = np.random.default_rng(0)
    draws = [
        _at(stream_mean, x, y, worth * random.gamma(sizes, size=(_DRAWS_AT_ONCE, len(sizes))))
        for _ in range(BOOTSTRAP_DRAWS // _DRAWS_AT_ONCE)
    ]
    low, high = interval(np.concatenate(draws).clip(0, 1))
    return Overall(share, min(low, share), max(high, share), len(weights))


def _at(point: float, x: Array, y: Array, weights: Array) -> Array:
    """The fitted line's value, for each row of `weights`."""
    shares = weights / weights.sum(axis=1, keepdims=True)
    mean_x, mean_y = shares @ x, shares @ y
    slope = (shares @ (x * y) - mean_x * mean_y) / (shares @ x**2 - mean_x**2 + 1e-6)
    values: Array = mean_y + slope * (point - mean_x)
    return values
