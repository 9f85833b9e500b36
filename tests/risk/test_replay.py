import numpy as np
import pandas as pd
import pytest
from support.histories import as_rows, users, write_xml

import hmc_emotion
from hmc_emotion import UserError
from hmc_emotion.inference import classifier as classifier_module
from hmc_emotion.inference.journal import Journal
from hmc_emotion.risk.rules import PAPER_RULES, Rule, Watch

NEW = users(30, seed=1)


@pytest.mark.parametrize(
    ("rule", "k"), list(zip([*PAPER_RULES, "0.3x5"], [1, 3, 4, 6, 8, 7], strict=True))
)
def test_each_rule_fires_when_it_should_and_an_alert_is_final(rule, k):
    watch = Watch()
    for seen, score in enumerate([0.55, 0.2, 0.65, 0.6, 0.65, 0.65, 0.8, 0.8, 0.1], start=1):
        watch.decide(Rule.parse(rule), seen, score, score > 0.5)
    assert (watch.decision, watch.k) == (1, k)


@pytest.mark.parametrize(("method", "every"), [("bose", 1), ("bose", 5), ("baseline", 2)])
def test_replay_equals_scoring_each_prefix_afresh(risk_model, method, every, monkeypatch):
    monkeypatch.setattr(classifier_module, "BLOCK_POSTS", 7)  # histories then span blocks
    classifier = hmc_emotion.load(risk_model(method))
    decisions = hmc_emotion.risk_replay(classifier, as_rows(NEW), rule="paper", every=every)
    for posts, row in zip(NEW["posts"], decisions.itertuples(), strict=True):
        points = sorted({*range(every, len(posts), every), len(posts)})
        scores = classifier.predict_proba([posts[:k] for k in points])[:, 1]
        alerts = [
            place for place in range(1, len(points)) if min(scores[place - 1 : place + 1]) > 0.6
        ]
        last = alerts[0] if alerts else -1
        assert (row.decision, row.k) == (bool(alerts), points[last])
        assert row.score == pytest.approx(scores[last], abs=1e-4)
    assert 0 < decisions["decision"].sum() < len(NEW)


def test_the_command_keeps_every_user_and_scores_only_the_unseen(risk_model, tmp_path, cli):
    odd = pd.DataFrame({"user": ["silent", "new"], "label": ["0", None], "posts": [[], ["hi", ""]]})
    everyone = pd.concat([users(), odd])
    everyone.to_json(tmp_path / "all.jsonl", orient="records", lines=True)
    words = ["risk", "replay", risk_model(), tmp_path / "all.jsonl", "--rule", "paper"]
    said = cli(*words, "--output", tmp_path / "d.csv")
    short = everyone[everyone["posts"].map(len) <= 5]
    assert f"{len(short)} users, {(short['label'] == '1').sum()} of them" in said.err
    decisions = pd.read_csv(tmp_path / "d.csv")
    assert decisions["subject"].tolist() == everyone["user"].tolist()
    assert decisions["k"].tolist()[-2:] == [0, 2]
    assert hmc_emotion.risk_score(tmp_path / "d.csv")["subjects"] == 8 + 1


def test_the_default_rule_can_alert_on_a_single_post(risk_model):
    short = NEW.assign(posts=NEW["posts"].str[:1])
    assert hmc_emotion.risk_score(hmc_emotion.risk_replay(risk_model(), short))["f1"] > 0.7


def test_a_stopped_replay_resumes(risk_model, tmp_path, monkeypatch):
    expected = hmc_emotion.risk_replay(risk_model(), NEW, every=1)
    append, appended = Journal.append, []

    def stop_once(journal, rows):
        if len(appended) == 3:
            appended.append(0)
            raise KeyboardInterrupt
        appended.append(len(rows))
        append(journal, rows)

    monkeypatch.setattr(classifier_module, "BLOCK_POSTS", 17)
    monkeypatch.setattr(Journal, "append", stop_once)
    with pytest.raises(KeyboardInterrupt):
        hmc_emotion.risk_replay(risk_model(), NEW, tmp_path / "d.csv", every=1)
    resumed = hmc_emotion.risk_replay(risk_model(), NEW, tmp_path / "d.csv", every=1)
    pd.testing.assert_frame_equal(resumed, expected, atol=1e-5)
    assert sum(appended) == NEW["posts"].map(len).sum()
    assert [path.name for path in tmp_path.iterdir()] == ["d.csv"]


def test_tuning_sees_only_validation_users(risk_model, users_jsonl):
    rules = hmc_emotion.risk_tune(risk_model(), users_jsonl, every=1, metric="erde_5")
    decisions = hmc_emotion.risk_replay(risk_model(), users_jsonl, rule=rules["rule"][0], every=1)
    validation = decisions.query("seen_in == 'validation'").drop(columns="seen_in")
    assert hmc_emotion.risk_score(validation)["erde_5"] == rules["erde_5"].min()
    assert np.ptp(rules["erde_5"]) > 0


def test_a_model_of_posts_needs_its_label_named(trained):
    with pytest.raises(UserError, match="--label: figurative, health, news"):
        hmc_emotion.risk_replay(trained().output_dir, NEW)
    decisions = hmc_emotion.risk_replay(trained().output_dir, NEW, rule="label", label="Health")
    assert hmc_emotion.risk_score(decisions)["f1"] > 0.8


@pytest.mark.parametrize(
    ("function", "change", "options", "message"),
    [
        ("risk_replay", {"text": ""}, {}, "no user with a post"),
        ("risk_replay", {}, {"truth": "truth.txt"}, "--truth is for eRisk"),
        ("risk_tune", {"label": "0"}, {}, "users who are at risk"),
    ],
)
def test_histories_that_can_give_no_answer_are_refused(
    risk_model, function, change, options, message
):
    with pytest.raises(UserError, match=message):
        getattr(hmc_emotion, function)(risk_model(), as_rows(NEW).assign(**change), **options)


def test_an_erisk_folder_is_neither_overwritten_nor_taken_for_posts(risk_model, tmp_path):
    write_xml(tmp_path / "xml/u.xml", "u", as_rows(NEW)[:3])
    inside, outside = tmp_path / "xml/truth.txt", tmp_path / "truth.csv"
    for truth in (inside, outside):
        truth.write_text("u 1\n")
    with pytest.raises(UserError, match="risk replay"):
        hmc_emotion.predict(risk_model(), tmp_path / "xml", tmp_path / "out.csv")
    for truth, options in ((inside, {}), (outside, {"truth": str(outside)})):
        with pytest.raises(UserError, match=r"Write somewhere else|must be a folder"):
            hmc_emotion.risk_replay(risk_model(), tmp_path / "xml", truth, **options)
        assert truth.read_text() == "u 1\n"
