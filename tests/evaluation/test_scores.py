import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from scipy.stats import bootstrap
from sklearn import metrics

from hmc_emotion.evaluation.calibration import fit_temperature
from hmc_emotion.evaluation.metrics import EmotionMetric, HealthMetric
from hmc_emotion.evaluation.scores import report


@pytest.mark.filterwarnings("ignore:A single label")
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30))
def test_scores_equal_scikit_learns(pairs):
    true, predicted = np.array(pairs).T
    scores, options = report(true, predicted, "abcd"), {"labels": range(4)}
    present = {"labels": np.unique(true), "average": "macro"}
    assert scores["macro_f1"] == pytest.approx(metrics.f1_score(true, predicted, **present))
    assert (
        scores["confusion_matrix"] == metrics.confusion_matrix(true, predicted, **options).tolist()
    )
    expected = metrics.precision_recall_fscore_support(true, predicted, zero_division=0, **options)
    for key, values in zip(["precision", "recall", "f1", "support"], expected, strict=True):
        assert [each[key] for each in scores["per_class"].values()] == pytest.approx(values)


def test_the_evaluate_modules_equal_scikit_learn():
    true, predicted = np.random.default_rng(0).integers(0, 2, (2, 60, 3))
    assert EmotionMetric().compute(predictions=predicted, references=true) == pytest.approx(
        {
            "macro_f1": metrics.f1_score(true, predicted, average="macro"),
            "micro_f1": metrics.f1_score(true, predicted, average="micro"),
            "jaccard": metrics.jaccard_score(true, predicted, average="samples", zero_division=1),
        }
    )
    assert HealthMetric().compute(predictions=[0, 1, 1], references=[0, 1, 0])["accuracy"] == 2 / 3


def test_the_interval_is_scipys_percentile_bootstrap():
    chance = np.random.default_rng(0)
    true = chance.integers(0, 3, 200)
    predicted = np.where(chance.random(200) < 0.7, true, 0)
    expected = bootstrap(
        (true, predicted),
        lambda *pair: metrics.f1_score(*pair, average="macro"),
        paired=True,
        n_resamples=600,
        method="percentile",
        rng=0,
    ).confidence_interval
    assert report(true, predicted, "abc")["macro_f1_interval"] == pytest.approx(expected, abs=0.012)


def test_the_temperature_undoes_overconfidence():
    chance = np.random.default_rng(0)
    logits = chance.normal(0, 2, (5000, 3))
    classes = chance.multinomial(1, softmax(logits, axis=1)).argmax(axis=1)
    assert fit_temperature(3 * logits, classes) == pytest.approx(3, rel=0.07)
    assert fit_temperature(logits / 2, chance.binomial(1, expit(logits))) == pytest.approx(
        0.5, rel=0.07
    )


def test_a_few_right_answers_do_not_bring_certainty():
    logits, targets = np.array([[2.0, -2.0], [-2.0, 2.0]] * 10), np.array([0, 1] * 10)
    assert softmax(logits[0] / fit_temperature(logits, targets)).max() < 0.99


def test_draws_that_lack_a_class_do_not_count_against_it():
    true = np.array([0, 0, 1, 1, 2, 2])
    assert report(true, true, "abcd")["per_class"]["a"]["f1_interval"] == [1, 1]
