"""How often posts use which words, in buckets so few that they give no word away."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hmc_emotion.arrays import Array
from hmc_emotion.data.masking import without_links

SAMPLED_POSTS = 2_000
_BUCKETS = 128
_WORD = re.compile(r"[\u3040-\u9fff]|\b[^\W\d_]+\b")  # Chinese and Japanese have no spaces


@dataclass(frozen=True)
class Vocabulary:
    """For each label, or for all posts as one."""

    means: Array  # [labels, buckets]: of the share of a post's words in each
    noise: Array  # the squared error of each label's means, summed

    @classmethod
    def of(cls, posts: Sequence[str], targets: Array | None = None) -> Vocabulary:
        targets = np.zeros(len(posts)) if targets is None else targets
        rows = (np.flatnonzero(targets == label)[:SAMPLED_POSTS] for label in np.unique(targets))
        shares = [np.array([_shares(posts[row]) for row in each.tolist()]) for each in rows]
        noise = [
            each.var(axis=0).sum() / (len(each) - 1) if len(each) > 1 else 1 for each in shares
        ]
        return cls(np.array([each.mean(axis=0) for each in shares]), np.array(noise))

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Vocabulary:
        return cls(*(np.array(record[name].split(), float) for name in ("means", "noise")))

    def record(self) -> dict[str, Any]:
        """As text, since indented JSON would take a line for each number."""
        return {
            name: " ".join(map("{:.3g}".format, each.ravel())) for name, each in vars(self).items()
        }

    def distance(self, stream: Vocabulary) -> float:
        """From the nearest mix of the labels, less the most that chance is likely to explain."""
        from scipy.optimize import nnls

        means = self.means.reshape(-1, _BUCKETS)
        mix, gap = nnls(means.T, stream.means[0])
        by_chance = mix**2 @ self.noise + stream.noise[0]
        return float(np.sqrt(max(0, gap**2 - 2.5 * by_chance)))


def _shares(post: str) -> Array:
    words = _WORD.findall(without_links(post).lower()) or [""]
    buckets = [zlib.crc32(word.encode()) % _BUCKETS for word in words]
    return np.bincount(buckets, minlength=_BUCKETS) / len(words)
