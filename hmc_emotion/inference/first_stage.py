"""A linear model of hashed tokens and their pairs, which answers the posts that it is sure of."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors.numpy import load_file, save_file

from hmc_emotion.arrays import Array
from hmc_emotion.evaluation.calibration import log_probabilities
from hmc_emotion.model_folder import CLASSICAL_WEIGHTS

BUCKETS = 2**18
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_LONG_POST = 128  # tokens


class Terms(NamedTuple):
    """Two for each token: itself, and its pair with the one before."""

    buckets: Array
    lengths: Array  # of each post, in tokens

    @classmethod
    def of(cls, tokens: Sequence[Any]) -> Terms:
        lengths = np.array(list(map(len, tokens)))
        ids = np.fromiter(chain.from_iterable(tokens), np.uint64) + np.uint64(1)
        before = np.roll(ids, 1)
        before[lengths.cumsum() - lengths] = 0
        codes = np.column_stack([ids, ids + (before << np.uint64(32))]).ravel()
        mixed = (codes * _MIXER ^ (codes * _MIXER) >> np.uint64(29)) * _MIXER
        return cls((mixed >> np.uint64(64 - BUCKETS.bit_length() + 1)).astype(int), lengths)

    @property
    def starts(self) -> Array:
        return np.asarray(2 * (self.lengths.cumsum() - self.lengths))

    def values(self, idf: Array) -> Array:
        """Tf-idf, of length 1 in each post."""
        weights = idf[self.buckets]
        norms = np.sqrt(np.add.reduceat(weights**2, self.starts)).clip(1e-9)
        return np.asarray(weights / np.repeat(norms, 2 * self.lengths))


@dataclass(frozen=True)
class FirstStage:
    idf: Array
    weight: Array  # [buckets, labels]
    bias: Array
    temperature: Any = 1.0  # for the posts that it answers
    threshold: Any = 0.0  # of `urgency`, above which the encoder answers

    @classmethod
    def load(cls, folder: Path) -> FirstStage:
        return cls(**load_file(folder / CLASSICAL_WEIGHTS))

    def save(self, folder: Path) -> None:
        arrays = {name: np.array(each, np.float32, order="C") for name, each in vars(self).items()}
        save_file(arrays, folder / CLASSICAL_WEIGHTS)

    def judge(self, tokens: Sequence[Any]) -> tuple[Array, Array]:
        """Each post's logits, and its urgency: the chance of an error, less for a costly post."""
        terms = Terms.of(tokens)
        products = self.weight[terms.buckets] * terms.values(self.idf)[:, None]
        logits = np.add.reduceat(products, terms.starts) + self.bias
        doubt = 1 - np.exp(log_probabilities(logits, False).max(axis=1))
        return logits / self.temperature, doubt / np.sqrt(terms.lengths.clip(max=_LONG_POST))
