"""Whether one method really scores above another."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy import stats

from hmc_emotion.arrays import Array
from hmc_emotion.evaluation.scores import interval, macro_f1, resampled_counts


def t_test(scores: Sequence[float], baseline_scores: Sequence[float]) -> float:
    """The papers' two-sample t-test over seeds. NaN where there is no variation to test against."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        result = stats.ttest_ind(scores, baseline_scores)
    return float(result.pvalue) if np.isfinite(result.statistic) else np.nan


def mean_interval(outcomes: Array) -> list[float]:
    """The 95% interval of the runs' mean macro-F1, resampled as in `paired_bootstrap`."""
    return interval(macro_f1(resampled_counts(outcomes)).mean(axis=1))


def paired_bootstrap(outcomes: Array, baseline_outcomes: Array) -> tuple[list[float], float]:
    """The 95% interval and two-sided p-value of the difference in mean macro-F1.

    Both arrays are [posts, runs, 3, classes], all zero where a run did not test a post. Each draw
    resamples the posts once for all runs, so more seeds on the same posts bring no false certainty.
    """
    counts = resampled_counts(np.stack([outcomes, baseline_outcomes], axis=1))
    method, baseline = macro_f1(counts).mean(axis=2).T
    differences = method - baseline
    rarer_side = min((differences <= 0).sum(), (differences >= 0).sum())
    return interval(differences), min(1.0, 2 * (rarer_side + 1) / (len(differences) + 1))


def holm(p_values: Sequence[float]) -> Array:
    """Holm's adjustment for many comparisons. NaNs are not counted as comparisons."""
    given = np.asarray(p_values, dtype=float)
    order = np.argsort(given)[: np.count_nonzero(~np.isnan(given))]
    adjusted = np.full(len(given), np.nan)
    adjusted[order] = np.maximum.accumulate(given[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
