"""Several corpora as one, and label maps."""

import numpy as np
import pandas as pd
import pytest
import torch
from support.encoders import health_posts

import hmc_emotion
from hmc_emotion import UserError
from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.pooling import load_pooled
from hmc_emotion.data.splits import split_posts
from hmc_emotion.training.trainer import _set_loss

MAP = {"b.csv": {"yes": "health", "no": ["figurative", "news"]}}


@pytest.fixture(autouse=True)
def corpora(tmp_path, monkeypatch):
    """`a.csv` has three labels. `b.csv` has two, and repeats a third of `a.csv`."""
    monkeypatch.chdir(tmp_path)
    first = health_posts(240)
    second = pd.concat([first[:80], health_posts(240, seed=5)])
    first.to_csv("a.csv", index=False)
    second["label"] = np.where(second["label"] == "health", "Yes", "no")
    second.assign(date="2024-01-01").to_csv("b.csv", index=False)
    (tmp_path / "map.yaml").write_text("b.csv:\n  yes: health\n  no: [figurative, news]\n")


def pooled(data, label_map=MAP):
    return load_pooled(data, DataOptions(label_map=label_map), "health")


@pytest.mark.parametrize("seed", range(4))
def test_each_corpus_keeps_its_own_test_set_and_no_repeat_crosses_over(seed):
    splits = split_posts(pooled(["a.csv", "b.csv"]), seed)
    train, validation, test = (set(part.keys) for part in splits.parts.values())
    assert not (train & validation or train & test or validation & test)
    alone = [split_posts(pooled(name, None), seed).test.texts for name in ("a.csv", "b.csv")]
    assert splits.test.texts == alone[0] + alone[1]


def test_a_corpus_of_training_rows_alone_is_never_scored():
    health_posts(30, seed=9).assign(split="train").to_csv("extra.csv", index=False)
    splits = split_posts(pooled(["a.csv", "extra.csv"], None))
    assert set(splits.test.frame["corpus"]) == {"a.csv"}
    assert (splits.train.frame["corpus"] == "extra.csv").sum() == 30


def test_the_loss_of_a_set_is_that_of_its_summed_probability():
    logits = torch.tensor([[0.2, 0.3, 0.5], [0.1, 0.6, 0.3]]).log()
    allowed = torch.tensor([[True, False, True], [False, True, False]])
    assert _set_loss(logits, allowed, None, 0) == pytest.approx(-np.log([0.7, 0.6]).mean())


@pytest.mark.parametrize("method", ["baseline", "intermediate", "fusion", "multitask"])
def test_each_neural_method_learns_from_pooled_corpora_and_scores_each(quick, method):
    settings = quick(method, data=["a.csv", "b.csv"], label_map="map.yaml")
    run = hmc_emotion.train(method, output_dir="model", **settings)
    scores = run.metrics["test"]["by_corpus"]
    assert list(scores["a.csv"]["per_class"]) == ["figurative", "health", "news"]
    assert list(scores["b.csv"]["per_class"]) == ["figurative or news", "health"]
    assert min(each["macro_f1"] for each in scores.values()) > 0.8
    assert hmc_emotion.evaluate("model", ["a.csv", "b.csv"])["by_corpus"] == scores


def test_a_users_own_labels_score_and_calibrate_another_model(trained, cli):
    model = trained().output_dir
    assert "--label_map" in cli("evaluate", model, "--data", "b.csv", code=2).err
    scored = cli("evaluate", model, "--data", "b.csv", "--label_map", "map.yaml")
    assert "figurative or news" in scored.out
    curve = hmc_emotion.trend(
        model, "b.csv", "health", "weekly", calibration_data="b.csv", label_map="map.yaml"
    )
    truth = (pd.read_csv("b.csv")["label"] == "Yes").mean()
    assert curve.table["share"][0] == pytest.approx(truth, abs=0.03)
    with pytest.raises(UserError, match="0 posts with the label"):  # the set hides which are news
        hmc_emotion.trend(model, "b.csv", "news", "news", calibration_data="b.csv", label_map=MAP)


def test_corpora_without_a_label_in_common_are_refused():
    with pytest.raises(UserError, match="shares no label"):
        pooled(["a.csv", "b.csv"], None)


def test_an_empty_list_leaves_a_label_out():
    posts = pooled("a.csv", {"News": []})
    assert posts.label_counts() == {"figurative": 80, "health": 80}


def test_a_corpus_may_bring_one_label_and_typos_in_the_map_are_named(capsys):
    posts = pooled(["a.csv", "b.csv"], {"b.csv": {"yes": "health", "no": []}})
    assert set(split_posts(posts).train.frame["corpus"]) == {"a.csv", "b.csv"}
    pooled(["a.csv", "b.csv"], {"b.csv": {"yse": "health", "no": ["news", "figurativ"]}})
    said = capsys.readouterr().err
    assert "'yse'" in said and "'figurativ' and 'figurative'" in said
    with pytest.raises(UserError, match="brackets"):
        pooled("b.csv", {"no": "news, figurative"})
