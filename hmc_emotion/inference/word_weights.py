"""Which words of a post mattered, for any model: what changes when each is left out."""

import re

import numpy as np
from scipy.special import logit

from hmc_emotion.inference.classifier import Classifier

MAX_WORDS = 100  # each costs a prediction


def word_weights(classifier: Classifier, post: str) -> list[tuple[str, float | None]]:
    """The post in pieces. A word's weight is what it adds to the log-odds of the top label."""
    pieces = re.split(r"(\s+)", post.strip(), maxsplit=MAX_WORDS)
    words = range(0, min(len(pieces), 2 * MAX_WORDS), 2)
    shortened = ["".join(pieces[:place] + pieces[place + 2 :]) for place in words]
    probabilities = classifier.predict_proba([post, *shortened])
    whole, *without = logit(probabilities[:, probabilities[0].argmax()].clip(1e-6, 1 - 1e-6))
    weights = dict(zip(words, np.nan_to_num(whole - np.array(without)).tolist(), strict=True))
    return [(piece, weights.get(place)) for place, piece in enumerate(pieces)]
