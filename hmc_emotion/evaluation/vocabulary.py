"""How often posts use which words, as counts in buckets so few that they give no word away."""

import re
import zlib
from collections.abc import Sequence

import numpy as np

from hmc_emotion.arrays import Array
from hmc_emotion.data.masking import without_links

SAMPLED_POSTS = 2_000
_BUCKETS = 128
_WORD = re.compile(r"[\u3040-\u9fff]|\w+")  # Chinese and Japanese have no spaces


def word_shares(posts: Sequence[str]) -> Array:
    """[posts, buckets]: the share of each post's words in each."""
    shares = np.zeros((len(posts), _BUCKETS))
    for row, post in zip(shares, posts, strict=True):
        words = _WORD.findall(without_links(post).lower()) or [""]
        buckets = [zlib.crc32(word.encode()) % _BUCKETS for word in words]
        row += np.bincount(buckets, minlength=_BUCKETS) / len(words)
    return shares
