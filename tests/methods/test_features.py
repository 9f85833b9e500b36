import shutil

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from support.encoders import health_posts, save_tiny_encoder

import hmc_emotion
from hmc_emotion import UserError
from hmc_emotion.features import learners

CHANCE = np.random.default_rng(0)
TARGETS = CHANCE.integers(0, 3, 120)


@pytest.mark.parametrize("classifier", learners.LEARNERS)
def test_each_classifier_learns_and_is_saved_whole_without_pickle_or_words(
    quick, tmp_path, classifier
):
    frame = health_posts()
    frame["text"] += " zqmarkerzq"
    settings = quick(
        "features",
        data=frame,
        classifier=classifier,
        encoder=save_tiny_encoder(tmp_path / "encoder"),
    )
    run = hmc_emotion.train("features", output_dir=tmp_path / "model", **settings)
    shutil.rmtree(tmp_path / "encoder")
    assert run.metrics["test"]["macro_f1"] > 0.65
    assert hmc_emotion.evaluate(run.output_dir, frame) == run.metrics["test"]
    np.testing.assert_allclose(
        hmc_emotion.load(run.output_dir).predict_proba(frame["text"]).sum(axis=1), 1, atol=1e-5
    )
    assert {path.suffix for path in run.output_dir.iterdir()} == {
        ".json",
        ".safetensors",
        ".md",
        ".png",
        ".yaml",
    }
    assert not any(b"zqmarkerzq" in path.read_bytes() for path in run.output_dir.iterdir())


@pytest.mark.parametrize("to_matrix", [np.asarray, sparse.csr_matrix])
def test_the_forests_arrays_vote_as_scikit_learns_forest(to_matrix):
    features = to_matrix(CHANCE.poisson(1, (120, 9)).astype(np.float32))
    forest = RandomForestClassifier(15, min_samples_leaf=3, random_state=0).fit(features, TARGETS)
    np.testing.assert_allclose(
        learners._forest_votes(learners.forest_arrays(forest), features),
        forest.predict_proba(features),
    )


@pytest.mark.parametrize(
    ("kind", "reference"),
    [
        ("embeddings", GaussianNB(var_smoothing=1e-3)),
        ("concepts", BernoulliNB()),
        ("tfidf", MultinomialNB(alpha=0.03)),
    ],
)
def test_naive_bayes_arrays_give_scikit_learns_probabilities(kind, reference):
    features = CHANCE.integers(0, 2, (120, 9)).astype(float)
    arrays = learners.LEARNERS["naive_bayes"](
        learners.Examples({kind: features}, TARGETS, np.ones(120)), 1, 0
    )
    np.testing.assert_allclose(
        softmax(learners.logits(arrays, features), axis=1),
        reference.fit(features, TARGETS).predict_proba(features),
    )


@pytest.mark.parametrize(("weights", "label"), [(None, "medical"), (False, "other")])
def test_classes_are_weighted_unless_asked_otherwise(tmp_path, weights, label):
    texts = [f"{'flu' if number < 90 else 'football'} {number}" for number in range(600)]
    frame = health_posts(600).assign(text=texts, label=["medical"] * 30 + ["other"] * 570)
    run = hmc_emotion.train(
        "features", frame, tmp_path, features="concepts", class_weights=weights, balanced_test=True
    )
    assert hmc_emotion.load(tmp_path).predict(["flu"]) == [label]
    assert [each["support"] for each in run.metrics["test"]["per_class"].values()] == [3, 3]


def test_a_weighted_forest_finds_new_posts_of_a_rare_label():
    random, targets = np.random.default_rng(0), (np.arange(2_000) < 100).astype(int)
    features = random.normal(0.6 * targets[:, None], 1, (2_000, 20))
    examples = learners.Examples({"embeddings": features}, targets, np.where(targets, 10, 1 / 1.9))
    forest = learners.LEARNERS["random_forest"](examples, 1, 0)
    votes = learners._forest_votes(forest, random.normal(0.6, 1, (500, 20)))
    assert votes.argmax(axis=1).mean() > 0.75


def test_it_is_pushed_and_loaded_like_the_others(trained, hub):
    folder = trained("features").output_dir
    hmc_emotion.push(folder, "tester/features")
    posts = health_posts(9)["text"]
    np.testing.assert_allclose(
        hmc_emotion.load("tester/features").predict_proba(posts),
        hmc_emotion.load(folder).predict_proba(posts),
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"features": "embeding"}, "Unknown feature"),
        ({"features": "tfidf", "terms": "a.csv"}, "Add concepts"),
        ({"terms": "a.csv"}, "no such file"),
    ],
)
def test_wrong_settings_are_refused(quick, tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        hmc_emotion.train("features", output_dir=tmp_path, **quick("features", **settings))
