import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import f1_score

from hmc_emotion.evaluation.scores import outcomes
from hmc_emotion.evaluation.significance import holm, mean_interval, paired_bootstrap, t_test


def test_the_t_test_is_students_and_needs_variation():
    assert t_test([1, 2, 3], [3, 4, 5]) == pytest.approx(2 * stats.t.sf(2 / (2 / 3) ** 0.5, df=4))
    assert np.isnan([t_test([1], [2]), t_test([1, 1], [2, 2])]).all()


def test_the_paired_interval_is_scipys_and_repeating_a_run_does_not_narrow_it():
    chance = np.random.default_rng(0)
    true = chance.integers(0, 2, 260)
    baseline = np.where(chance.random(260) < 0.8, true, 1 - true)
    better = np.where(chance.random(260) < 0.3, true, baseline)

    def difference(true, better, baseline):
        return f1_score(true, better, average="macro") - f1_score(true, baseline, average="macro")

    expected = stats.bootstrap(
        (true, better, baseline),
        difference,
        paired=True,
        n_resamples=600,
        method="percentile",
        rng=0,
    )
    ours, theirs = (outcomes(true, each, 2)[:, None] for each in (better, baseline))
    bounds, p_value = paired_bootstrap(ours, theirs)
    assert bounds == pytest.approx(expected.confidence_interval, abs=0.006)
    assert p_value < 0.01
    assert paired_bootstrap(ours.repeat(5, 1), theirs.repeat(5, 1))[0] == pytest.approx(
        bounds, abs=0.004
    )
    assert paired_bootstrap(ours, ours) == ([0, 0], 1)


@pytest.mark.parametrize("seed_spread", [0, 0.05])
@pytest.mark.parametrize("folds", [False, True])
def test_the_interval_of_a_difference_holds_though_seeds_differ(seed_spread, folds):
    chance, posts, runs = np.random.default_rng(0), 300, 5
    tested = np.arange(posts)[:, None] % runs == np.arange(runs) if folds else True

    def of_a_method(true):
        is_right = chance.random((runs, posts)) < chance.normal(0.85, seed_spread, (runs, 1))
        each = [outcomes(true, np.where(right, true, 1 - true), 2) for right in is_right]
        return np.stack(each, axis=1) & np.reshape(tested, (*np.shape(tested), 1, 1))

    trues = chance.integers(0, 2, (40, posts))
    bounds = np.array([paired_bootstrap(*map(of_a_method, [true, true]))[0] for true in trues])
    assert ((bounds[:, 0] < 0) & (bounds[:, 1] > 0)).mean() >= 0.9
    # Nor is it much wider than the spread of its own middle calls for.
    assert np.median(np.diff(bounds)) < 2 * 2 * 1.96 * bounds.mean(axis=1).std()


def test_the_interval_of_a_mean_over_runs_is_scipys():
    chance = np.random.default_rng(0)
    true = chance.integers(0, 2, 260)
    runs = [np.where(chance.random(260) < right, true, 1 - true) for right in (0.7, 0.9)]

    def mean_score(true, *runs):
        return np.mean([f1_score(true, run, average="macro") for run in runs])

    expected = stats.bootstrap(
        (true, *runs), mean_score, paired=True, n_resamples=400, method="percentile", rng=0
    )
    bounds = mean_interval(np.stack([outcomes(true, run, 2) for run in runs], axis=1))
    assert bounds == pytest.approx(expected.confidence_interval, abs=0.007)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_rejects_what_the_stepwise_procedure_rejects(p_values):
    rejected = 0
    while (
        rejected < len(p_values) and sorted(p_values)[rejected] * (len(p_values) - rejected) <= 0.3
    ):
        rejected += 1
    adjusted = holm([*p_values, np.nan])
    assert sorted(np.array(p_values)[adjusted[:-1] <= 0.3]) == sorted(p_values)[:rejected]
    assert np.isnan(adjusted[-1])
