"""From logits to probabilities that mean what they say."""

import numpy as np

from hmc_emotion.arrays import Array

_TEMPERATURES = np.geomspace(0.1, 100, 301)  # naive Bayes needs the high ones


def log_probabilities(logits: Array, multi_label: bool) -> Array:
    normaliser = np.logaddexp(0, logits) if multi_label else np.logaddexp.reduce(logits, 1)[:, None]
    result: Array = logits - normaliser
    return result


def fit_temperature(logits: Array, targets: Array) -> float:
    """The divisor of the logits under which the validation labels are likeliest."""
    multi_label = targets.ndim == 2
    if multi_label:  # each cell is a choice between two classes
        logits, targets = np.stack([np.zeros(logits.size), logits.ravel()], 1), targets.ravel()
    # One imagined error, or a small set without any would ask for total certainty.
    doubt = 1 / (len(targets) + 1)
    truth = (1 - doubt) * np.eye(logits.shape[1])[targets] + doubt / logits.shape[1]
    fits = [(truth * log_probabilities(logits / each, False)).sum() for each in _TEMPERATURES]
    return float(_TEMPERATURES[np.argmax(fits)])
