"""From logits to probabilities that mean what they say."""

import numpy as np

from hmc_emotion.arrays import Array

_TEMPERATURES = np.geomspace(0.1, 100, 301)  # naive Bayes needs the high ones


def log_probabilities(logits: Array, multi_label: bool) -> Array:
    normaliser = np.logaddexp(0, logits) if multi_label else np.logaddexp.reduce(logits, 1)[:, None]
    result: Array = logits - normaliser
    return result


def fit_temperature(
    logits: Array, targets: Array, allowed: Array | None = None, weights: Array | None = None
) -> float:
    """The divisor of the logits under which the validation labels are likeliest.

    `allowed` is [posts, labels], where a post's label may be any of a set.
    """
    multi_label = targets.ndim == 2
    if multi_label:  # each cell is a choice between two classes
        logits, targets = np.stack([np.zeros(logits.size), logits.ravel()], 1), targets.ravel()
    # One imagined error, or a small set without any would ask for total certainty.
    doubt = 1 / (len(targets) + 1)
    allowed = np.eye(logits.shape[1], dtype=bool)[targets] if allowed is None else allowed
    fits = [
        np.average(
            (1 - doubt) * np.logaddexp.reduce(logs, 1, where=allowed, initial=-np.inf)
            + doubt * logs.mean(axis=1),
            weights=weights,
        )
        for logs in (log_probabilities(logits / each, False) for each in _TEMPERATURES)
    ]
    return float(_TEMPERATURES[np.argmax(fits)])
