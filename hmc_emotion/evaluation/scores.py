"""Precision, recall and F1 with bootstrap intervals, for one label per post or several."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hmc_emotion.arrays import Array

BOOTSTRAP_DRAWS = 2_000
_CROSS_VALIDATION_WIDTH = 1.3  # at 1, intervals from 24 to 128 labels held 88 times in 100


def decide(probabilities: Array, multi_label: bool) -> Array:
    """Predictions in the form of targets: a class for each post, or a 0/1 row."""
    return (probabilities >= 0.5).astype(np.int64) if multi_label else probabilities.argmax(axis=1)


def outcomes(targets: Array, predictions: Array, classes: int) -> Array:
    """[posts, 3, classes]: whether each class was a hit, a false alarm or a miss."""
    if targets.ndim == 1:
        targets, predictions = (
            np.eye(classes, dtype=bool)[each] for each in (targets, predictions)
        )
    true, predicted = targets.astype(bool), predictions.astype(bool)
    return np.stack([true & predicted, ~true & predicted, true & ~predicted], axis=1)


def f1_by_class(counts: Array) -> Array:
    hits, false_alarms, misses = np.moveaxis(counts, -2, 0)
    return _ratio(2 * hits, 2 * hits + false_alarms + misses)


def macro_f1(counts: Array) -> Array:
    """Like scikit-learn, leaves out a class that is neither present nor predicted."""
    return _ratio(f1_by_class(counts).sum(axis=-1), counts.any(axis=-2).sum(axis=-1))


def expected_macro_f1(predictions: Array, probabilities: Array) -> float:
    """Where no label is known, and each post is taken to have each with these `probabilities`."""
    chosen = predictions if predictions.ndim == 2 else np.eye(probabilities.shape[1])[predictions]
    hits = (chosen * probabilities).sum(axis=0)
    return float(_ratio(2 * hits, chosen.sum(axis=0) + probabilities.sum(axis=0)).mean())


def resampled_counts(per_post: Array, seed: int = 0) -> Array:
    """Sums of `per_post` over bootstrap samples. Posts with equal outcomes are drawn together."""
    flat = np.ascontiguousarray(per_post.reshape(len(per_post), -1))
    _, first, sizes = np.unique(
        flat.view(f"V{flat[0].nbytes}"), return_index=True, return_counts=True
    )
    draws = np.random.default_rng(seed).multinomial(len(flat), sizes / len(flat), BOOTSTRAP_DRAWS)
    totals: Array = draws.astype(float) @ flat[first].astype(float)
    return totals.reshape(BOOTSTRAP_DRAWS, *per_post.shape[1:])


def interval(draws: Array) -> list[float]:
    """The central 95%."""
    return [float(bound) for bound in np.quantile(draws, [0.025, 0.975])]


def summary(targets: Array, predictions: Array, classes: int) -> dict[str, float]:
    per_post = outcomes(targets, predictions, classes)
    counts = per_post.sum(axis=0)
    micro_f1 = f1_by_class(counts.sum(axis=1, keepdims=True))[0]
    scores = {"macro_f1": float(macro_f1(counts[:, _present(counts)])), "micro_f1": float(micro_f1)}
    if targets.ndim == 1:
        return scores | {"accuracy": float(np.mean(targets == predictions))}
    # Rightly predicting no emotion at all counts as 1.
    union = per_post.sum(axis=(1, 2))
    overlap = np.where(union, _ratio(per_post[:, 0].sum(axis=1), union), 1.0)
    return scores | {"jaccard": float(overlap.mean())}


def report(
    targets: Array,
    predictions: Array,
    names: Sequence[str],
    weights: Array | None = None,
    cautious: bool = False,
) -> dict[str, Any]:
    """All that `evaluate` and `metrics.json` say of one set of posts.

    Args:
        weights: For a sample with unequal chances. Support and the confusion matrix stay counts.
        cautious: For tens of posts, whose plain bootstrap rules out any error that they lack.
    """
    per_post = outcomes(targets, predictions, len(names))
    support, scores = (
        per_post[:, [0, 2]].sum(axis=(0, 1)),
        summary(targets, predictions, len(names)),
    )
    if weights is not None and np.ptp(weights):
        per_post = per_post * (weights / weights.mean())[:, None, None]
        accuracy = float(np.average(targets == predictions, weights=weights))
        scores = {"micro_f1": accuracy, "accuracy": accuracy}
    counts, draws = per_post.sum(axis=0), resampled_counts(per_post)
    if cautious:
        draws = np.concatenate([draws[::4], draws + _imagined_counts(len(names))])
    hits, false_alarms, misses = counts
    f1, f1_draws = f1_by_class(counts), f1_by_class(draws)
    occurs: Array = draws.sum(axis=1) > 0  # a draw without a class says nothing of its F1
    whole: dict[str, Any] = {
        "rows": len(targets),
        "macro_f1": float(macro_f1(counts[:, _present(counts)])),
        **scores,
        "macro_f1_interval": interval(macro_f1(draws[..., _present(counts)])),
        "per_class": {
            name: {
                "precision": float(_ratio(hits[k], hits[k] + false_alarms[k])),
                "recall": float(_ratio(hits[k], hits[k] + misses[k])),
                "f1": float(f1[k]),
                "f1_interval": interval(f1_draws[occurs[:, k] | ~occurs[:, k].any(), k]),
                "support": int(support[k]),
            }
            for k, name in enumerate(names)
        },
    }
    if targets.ndim == 1:
        whole["confusion_matrix"] = confusion_matrix(targets, predictions, len(names)).tolist()
    return whole


def as_cross_validated(scores: dict[str, Any]) -> dict[str, Any]:
    """A `report` with wider intervals: folds share their training posts, and so their errors."""

    def wider(entry: dict[str, Any], name: str) -> dict[str, Any]:
        point, bounds = entry[name], np.array(entry[f"{name}_interval"])
        widened = (point + _CROSS_VALIDATION_WIDTH * (bounds - point)).clip(0, 1)
        return entry | {f"{name}_interval": widened.tolist()}

    per_class = {label: wider(each, "f1") for label, each in scores["per_class"].items()}
    return wider(scores, "macro_f1") | {"per_class": per_class}


def _imagined_counts(classes: int) -> Array:
    """[draws, 3, classes] of further posts: half a hit and half a miss of each class."""
    true, predicted = np.divmod(np.arange(classes**2), classes)
    sizes = np.where(true == predicted, 0.5, 0.5 / (classes - 1))
    posts = np.random.default_rng(0).gamma(sizes, size=(BOOTSTRAP_DRAWS, len(sizes)))
    return np.tensordot(posts, outcomes(true, predicted, classes), axes=1)


def confusion_matrix(targets: Array, predictions: Array, classes: int) -> Array:
    """Rows are true classes, and columns predicted ones."""
    return np.bincount(targets * classes + predictions, minlength=classes**2).reshape(classes, -1)


def _present(counts: Array) -> Array:
    """The classes that some post has. The data says nothing of the F1 of any other."""
    present: Array = counts[0] + counts[2] > 0
    return present


def _ratio(part: Array, whole: Array) -> Array:
    ratio: Array = part / np.where(whole > 0, whole, 1)
    return ratio
