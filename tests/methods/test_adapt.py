import numpy as np
import pandas as pd
import pytest
from support.encoders import health_posts
from transformers import pipeline

import hmc_emotion
from hmc_emotion import UserError
from hmc_emotion.evaluation.moments import Moments
from hmc_emotion.evaluation.scores import report


def few(rows=60, seed=11):
    posts = health_posts(rows, seed)
    return posts.assign(label=np.where(posts["label"] == "health", "ill", "well"))


@pytest.fixture
def adapt(trained, tmp_path):
    def train(posts, folder="model", **settings):
        settings = {"encoder": trained().output_dir} | settings
        return hmc_emotion.train("adapt", posts, tmp_path / folder, **settings)

    return train


def test_it_learns_from_every_label_and_is_a_model_like_any_other(adapt, tmp_path):
    run, new = adapt(few()), few(90, seed=12)
    assert run.metrics["run"]["rows"] == {"train": 60, "validation": 0, "test": 0}
    assert run.metrics["test"]["rows"] == 60
    assert "cross-validation" in (run.output_dir / "README.md").read_text()
    assert hmc_emotion.evaluate(run.output_dir, new)["macro_f1"] > 0.9
    texts = new["text"].tolist()
    ours = hmc_emotion.load(run.output_dir).predict_proba(texts)
    stock = pipeline("text-classification", str(run.output_dir))(texts)
    np.testing.assert_allclose([each["score"] for each in stock], ours.max(axis=1), atol=1e-4)

    fast = hmc_emotion.export(run.output_dir, few(), tmp_path / "fast")
    assert fast.metrics["test"] == run.metrics["test"]
    new.assign(date="2024-01-01").to_csv(tmp_path / "posts.csv")
    curve = hmc_emotion.trend(fast.output_dir, tmp_path / "posts.csv", "ill", tmp_path / "weekly")
    assert curve.table["share"][0] == pytest.approx(1 / 3, abs=0.05)
    with pytest.raises(UserError, match="on every post"):
        hmc_emotion.evaluate(run.output_dir, few())
    again = adapt(few(), "again", config=run.output_dir / "run.yaml")
    assert again.metrics["test"] == run.metrics["test"]


def test_cross_validation_does_not_flatter_labels_that_mean_nothing(adapt):
    labels = np.random.default_rng(0).choice(["a", "b"], 40)
    posts = health_posts(40, seed=11).assign(label=labels)
    scores = adapt(pd.concat([posts] * 3), regularization=0.001).metrics["test"]
    assert scores["macro_f1"] < 0.65


def test_picked_posts_are_learned_from_but_never_scored(adapt, quick, tmp_path, capsys):
    drawn, picked = few(48).assign(sampling_chance=0.01), few(30, 13).assign(sampling_chance=0)
    both = pd.concat([drawn, picked])
    metrics = adapt(both).metrics
    assert metrics["test"]["rows"] == sum(metrics["held_out"]["posts"]) == 48
    assert metrics["run"]["rows"]["train"] == 78

    unscored = adapt(picked, "unscored")
    assert "test" not in unscored.metrics and "held_out" not in unscored.metrics
    assert hmc_emotion.evaluate(unscored.output_dir, both)["rows"] == 48
    capsys.readouterr()
    other = hmc_emotion.train("baseline", output_dir=tmp_path / "other", **quick(data=both))
    assert other.metrics["run"]["rows"]["test"] == 5
    assert "`train adapt`" in capsys.readouterr().err


def test_posts_that_the_encoder_has_learned_are_not_scored(adapt):
    assert 0 < adapt(few(240, seed=0)).metrics["test"]["rows"] <= 48


def test_fine_tuning_changes_the_upper_layers_and_is_cross_validated_too(adapt, trained):
    run = adapt(few(), fine_tune=True)
    assert (run.metrics["run"]["cross_validated"], run.metrics["test"]["rows"]) == (4, 60)
    assert run.metrics["test"]["macro_f1"] > 0.9
    before, after = (
        hmc_emotion.load(each.output_dir).model.bert.encoder.layer for each in (trained(), run)
    )
    is_same = [
        a.output.dense.weight.equal(b.output.dense.weight)
        for a, b in zip(before, after, strict=True)
    ]
    assert is_same == [True, False]


def test_a_label_may_have_one_example(adapt):
    posts = few(24)
    posts.loc[0, "label"] = "rare"
    assert hmc_emotion.load(adapt(posts).output_dir).labels == ["ill", "rare", "well"]


def test_a_study_tests_it_on_the_same_posts_as_the_others(quick, tiny, tmp_path):
    study = {"corpora": [str(quick()["data"])], "methods": ["features", "adapt"], "seeds": 1}
    results = hmc_emotion.compare(study | {"encoders": [tiny()]}, tmp_path).results
    assert results["method"].tolist() == ["features", "adapt"]


def test_weights_count_as_copies_would():
    random = np.random.default_rng(0)
    true, found, weights = (
        random.integers(0, 3, 50),
        random.integers(0, 3, 50),
        np.arange(50) % 3 + 1,
    )
    copies = report(true.repeat(weights), found.repeat(weights), "abc")
    weighted = report(true, found, "abc", weights)
    for key in ("macro_f1", "accuracy"):
        assert weighted[key] == pytest.approx(copies[key])
    probabilities = random.dirichlet(np.ones(3), 50)
    moments = Moments.of(true, probabilities, weights=weights)
    repeated = Moments.of(true.repeat(weights), probabilities.repeat(weights, axis=0))
    np.testing.assert_allclose(moments.means, repeated.means)
    assert moments.posts.sum() < 50


def test_a_few_posts_without_an_error_do_not_prove_a_perfect_model():
    true = np.arange(20) % 2
    assert report(true, true, "ab", cautious=True)["macro_f1_interval"][0] < 0.9


@pytest.mark.parametrize(
    ("flags", "tested"), [({"folds": 3}, 20), ({"validation_seed": 0}, 6), ({"train_size": 30}, 6)]
)
def test_a_flag_that_asks_for_a_split_gets_one(adapt, flags, tested, capsys):
    assert adapt(few(), **flags).metrics["run"]["rows"]["test"] == pytest.approx(tested, abs=1)
    assert "`train adapt`" not in capsys.readouterr().err.partition("Training adapt")[2]
