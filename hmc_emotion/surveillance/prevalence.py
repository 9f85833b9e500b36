"""A label's share of some posts, corrected for the model's errors: probabilistic adjusted counting.

Each post gets a value, a weighted sum of its probabilities. The weights make that value average 1
on held-out posts that have the label and 0 on those of each other label, so its mean is the share.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from hmc_emotion.arrays import Array
from hmc_emotion.errors import UserError
from hmc_emotion.evaluation.moments import Moments
from hmc_emotion.evaluation.scores import BOOTSTRAP_DRAWS
from hmc_emotion.surveillance.shift import Shift

MIN_POSTS = 10
# The correction divides by this gap between two labels' mean probabilities, and so does its error.
MIN_SEPARATION = 0.1
_TAILS = (0.025, 0.975)
_ROWS_AT_ONCE = 1_000


@dataclass(frozen=True)
class Estimates:
    """For each set of posts. An interval is [low and high, sets]."""

    share: Array
    interval: Array
    from_sample_size: Array  # the interval if the error rates were known
    from_error_rates: Array  # the interval if the set were endless
    is_impossible: Array  # no share explains the model's output: its errors differ on these posts


class Correction:
    def __init__(self, held_out: Moments, chosen: Sequence[int]) -> None:
        is_chosen = np.isin(np.arange(len(held_out.posts)), chosen)
        self.measured = held_out
        self.posts, self._random = int(held_out.posts.sum()), np.random.default_rng(0)
        self._check(held_out.merged(np.column_stack([~is_chosen, is_chosen]).astype(int)))
        membership = _groups(held_out, is_chosen)
        grouped, wanted = held_out.merged(membership), membership[is_chosen].max(axis=0)
        self.weights = membership @ np.linalg.solve(grouped.means, wanted)
        self._weight_draws = np.linalg.solve(self._mean_draws(grouped), wanted) @ membership.T
        self._noise, *self._shift_noise = self._random.standard_normal((3, BOOTSTRAP_DRAWS))

    def estimate(
        self, posts: Array, sums: Array, squares: Array, shift: Shift | None = None
    ) -> Estimates:
        """From each set's size, sum of probability vectors, and sum of squared values."""
        means = sums / posts[:, None]
        raw = means @ self.weights
        # As Agresti and Coull do, two imagined posts of each kind keep small sets from certainty.
        centre = (raw * posts + 2) / (posts + 4)
        spread = np.sqrt(((squares + 2) / (posts + 4) - centre**2) / (posts + 4))
        rates, both = list[Array](), list[Array]()
        for start in range(0, len(posts), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            draws = self._weight_draws @ means[rows].T
            own = Shift(*(np.broadcast_to(each, len(posts))[rows] for each in shift or Shift()))
            sampled = draws + (centre - raw)[rows] + np.outer(self._noise, spread[rows])
            for bounds, each in ((rates, draws), (both, sampled)):
                bounds.append(
                    np.quantile(own.undo(each, np.array(self._shift_noise)), _TAILS, axis=0)
                )
        share, whole = raw.clip(0, 1), np.hstack(both)

        def around_share(bounds: Array) -> Array:
            low, high = bounds + (share - raw)  # so that a clipped share keeps its doubt
            return np.stack([low.clip(0, share), high.clip(share, 1)])

        alone = around_share(centre + np.outer(ndtri(_TAILS), spread))
        low, high = around_share(whole)
        return Estimates(
            share,
            np.stack([np.minimum(low, alone[0]), np.maximum(high, alone[1])]),
            alone,
            around_share(np.hstack(rates)),
            (whole[1] < 0) | (whole[0] > 1),
        )

    def _mean_draws(self, moments: Moments) -> Array:
        """[draws, true label, label]: the means that another held-out sample might have given."""
        draws = []
        for posts, mean, products in zip(
            moments.posts, moments.means, moments.products, strict=True
        ):
            # One imagined post of any label, or a sample without errors would rule them out.
            imagined = np.eye(len(mean)) - mean
            scatter = products - posts * np.outer(mean, mean) + imagined.T @ imagined / len(mean)
            covariance = scatter / (posts * (posts - 1))
            draws.append(
                self._random.multivariate_normal(mean, covariance, BOOTSTRAP_DRAWS, "ignore")
            )
        return np.stack(draws, axis=1)

    def _check(self, two_sides: Moments) -> None:
        without, with_label = two_sides.posts.tolist()
        if min(without, with_label) < MIN_POSTS:
            raise UserError(
                f"The model's errors were measured on {with_label:,} posts with the label and "
                f"{without:,} without, and it takes {MIN_POSTS} of each. Give --calibration_data; "
                "or label a `label next --audit` batch, and `train adapt` again."
            )
        draws = self._mean_draws(two_sides)[:, :, 1]
        if np.quantile(draws[:, 1] - draws[:, 0], _TAILS[0]) < MIN_SEPARATION:
            false, true = two_sides.means[:, 1]
            raise UserError(
                f"The model is too weak to correct. On {self.posts:,} held-out posts it gives the "
                f"label a mean probability of {true:.2f} where it is true and {false:.2f} where it "
                f"is not, and these must surely differ by {MIN_SEPARATION}. Train a better model."
            )


class Uncorrected:
    """In place of a `Correction`, where the model's errors cannot be measured."""

    posts = 0

    def __init__(self, labels: int, chosen: Sequence[int]) -> None:
        self.weights = np.isin(np.arange(labels), chosen).astype(float)

    def estimate(self, posts: Array, sums: Array, squares: Array, shift: Shift) -> Estimates:
        anything = np.repeat([[0.0], [1.0]], len(posts), axis=1)
        share = (sums @ self.weights / posts).clip(0, 1)
        return Estimates(share, anything, anything, anything, np.zeros(len(posts), bool))


def _groups(held_out: Moments, is_chosen: Array) -> Array:
    """[labels, groups]. A label that is rare, or not told apart, joins the commonest on its side.

    The others stay apart, so that a wave of news, say, does not change the false-positive rate.
    """
    means, labels = held_out.means, np.arange(len(is_chosen))
    separation = means.diagonal() - (means - np.diag(means.diagonal())).max(axis=0)
    stands_alone = (held_out.posts >= MIN_POSTS) & (separation >= 2 * MIN_SEPARATION)
    commonest = [np.argmax(held_out.posts * (is_chosen == side)) for side in is_chosen]
    group = np.where(stands_alone, labels, commonest)
    membership: Array = (group[:, None] == np.unique(group)).astype(int)
    return membership
