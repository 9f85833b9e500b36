"""How far a model's errors on a stream may be from the measured ones, judged without labels.

Errors are in the units of `Correction`, where posts without the label average 0, and those with it
1. The constants were fitted to pairs of corpora, with benchmarks/shift.py.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from hmc_emotion.arrays import Array
from hmc_emotion.evaluation.moments import Moments

# From where a sign starts to count, to where it counts in full.
_WORD_DISTANCES, _DOUBT_DEVIATIONS = (0.01, 0.025), (2.5, 4.5)
# On strange posts, false positives grow with the model's doubt, and some more reports are missed.
_FALSE_PER_DOUBT, _FALSE_PER_DOUBT_SPREAD, _FALSE_SPREAD = 4.5, 1.0, 0.3
_MISSED, _MISSED_SPREAD = 0.18, 0.12
_LEAST_SEPARATION = 0.15
FALSE_RATE_ON_A_TOPIC = 0.07  # how far it may be from the measured one, as a standard deviation


class Shift(NamedTuple):
    """Each has a value for each set of posts, or one for all."""

    strangeness: Array | float = 0.0  # from 0, for posts like the measured ones, to 1
    doubt: Array | float = 0.0  # the mean p (1 - p), less what the measured posts would give
    false_rate: Array | float = 0.0  # the measured one
    is_topic: Array | float = 0.0  # 1 for the posts on one illness

    def undo(self, shares: Array, noise: Array) -> Array:
        """From draws of the corrected share to those of the true one. `noise` is [2, draws]."""
        spread = _FALSE_PER_DOUBT_SPREAD * np.abs(self.doubt) + _FALSE_SPREAD * self.false_rate
        spread = spread + FALSE_RATE_ON_A_TOPIC * self.is_topic
        false = self.strangeness * (_FALSE_PER_DOUBT * self.doubt + spread * noise[0][:, None])
        missed = self.strangeness * (_MISSED + _MISSED_SPREAD * noise[1][:, None])
        return np.asarray((shares - false) / np.maximum(1 - missed - false, _LEAST_SEPARATION))


def shift_of(
    measured: Moments, chosen: Sequence[int], means: Array, doubt: float, people: int, words: float
) -> Shift:
    """From the stream's mean probabilities and doubt, and its `Vocabulary.distance`."""
    inside = np.isin(np.arange(len(means)), chosen)
    posts = measured.posts.clip(1)
    doubts = measured.products @ inside @ ~inside / posts
    mix = nnls(measured.means.T, means)[0]
    mix /= max(mix.sum(), 1e-9)
    excess = doubt - mix @ doubts
    # Doubt lies from 0 to 1/4, and its variance is about half of the most that this allows.
    variances = (doubts * (0.25 - doubts)).clip(1e-4) / 2
    deviations = abs(excess) / np.sqrt(mix**2 @ (variances / posts) + mix @ variances / people)
    signs = (
        np.interp(words, _WORD_DISTANCES, (0, 1)),
        np.interp(deviations, _DOUBT_DEVIATIONS, (0, 1)),
    )
    false, true = measured.merged(np.column_stack([~inside, inside]).astype(int)).means[:, 1]
    return Shift(float(max(signs)), float(excess), float(false / (true - false)))
