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
    The p-value is for other posts. The interval is for other posts and other seeds.
    """
    both = np.stack([outcomes, baseline_outcomes], axis=1)
    by_run = np.subtract(*macro_f1(both.sum(axis=0)))
    drawn = np.subtract(*macro_f1(resampled_counts(both)).swapaxes(0, 1))
    differences, mean = drawn.mean(axis=1), by_run.mean()
    below, above = _with_seeds(abs(interval(differences) - mean), by_run, drawn)
    rarer_side = min((differences <= 0).sum(), (differences >= 0).sum())
    p_value = min(1.0, 2 * (rarer_side + 1) / (len(differences) + 1))
    return [float(mean - below), float(mean + above)], p_value


def _with_seeds(margins: Array, by_run: Array, drawn: Array) -> Array:
    """The runs' t interval, and that part of the bootstrap's `margins` which all runs share."""
    runs, variance = len(by_run), drawn.mean(axis=1).var()
    if runs < 2:
        return margins
    # Where runs differ by the luck of their posts, the t interval has counted that already.
    counted = (drawn - by_run).var(axis=1, ddof=1).mean() / runs
    shared = np.sqrt(max(0, 1 - counted / variance)) if variance else 0
    return np.asarray(np.maximum(margins, np.hypot(shared * margins, t_margin(by_run))))


def t_margin(values: Array) -> float:
    """Half the width of their mean's 95% interval."""
    return float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))


def holm(p_values: Sequence[float]) -> Array:
    """Holm's adjustment for many comparisons. NaNs are not counted as comparisons."""
    given = np.asarray(p_values, dtype=float)
    order = np.argsort(given)[: np.count_nonzero(~np.isnan(given))]
    adjusted = np.full(len(given), np.nan)
    adjusted[order] = np.maximum.accumulate(given[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
