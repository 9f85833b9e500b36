import json
import shutil

import numpy as np
import pandas as pd
import pytest
from support.encoders import WORDS, health_posts
from support.histories import RISKY, as_rows, users

import hmc_emotion
from hmc_emotion import UserError

NEW = users(40, seed=1)


@pytest.mark.parametrize("bag", ["sub_emotions", "emotions", "words"])
def test_each_bag_learns_users_the_same_every_time_and_holds_no_word(
    quick, users_jsonl, tmp_path, bag
):
    settings = quick(
        "bose", data=users_jsonl, bag=bag, **{"lexicon": None} if bag == "words" else {}
    )
    first, second = (hmc_emotion.train("bose", output_dir=tmp_path / x, **settings) for x in "ab")
    assert first.metrics["run"]["fingerprints"] == second.metrics["run"]["fingerprints"]
    assert hmc_emotion.evaluate(first.output_dir, NEW)["macro_f1"] > 0.8
    assert hmc_emotion.evaluate(first.output_dir, users_jsonl)["rows"] == 8
    own = [path for path in first.output_dir.iterdir() if not path.name.startswith("tokenizer")]
    assert not any(word in path.read_bytes() for path in own for word in (b"pills", b"bieber"))


def test_it_learns_single_posts_and_can_be_searched(quick, tmp_path):
    found = hmc_emotion.search("bose", output_dir=tmp_path, trials=3, **quick("bose"))
    assert set(found.trials[1].params) == {"regularization", "ngram", "selected_features"}
    assert hmc_emotion.evaluate(found.best.output_dir, health_posts(seed=5))["macro_f1"] > 0.6


@pytest.mark.parametrize("method", ["baseline", "features"])
def test_other_methods_learn_users_and_pool_their_posts(risk_model, method):
    classifier = hmc_emotion.load(risk_model(method))
    pooled = [classifier.predict_proba(posts).mean(axis=0) for posts in NEW["posts"]]
    np.testing.assert_allclose(classifier.predict_proba(NEW["posts"]), pooled, atol=1e-5)
    assert hmc_emotion.evaluate(classifier, NEW)["macro_f1"] > 0.8


def test_training_users_are_known_in_another_layout(risk_model):
    longer = users().assign(posts=[[*posts, *posts, "hi"] for posts in users()["posts"]])
    assert hmc_emotion.evaluate(risk_model(), longer)["rows"] == 8
    as_posts = hmc_emotion.evaluate(risk_model(), as_rows(users()), histories=False)
    assert as_posts["rows"] < len(as_rows(users())) / 5


def test_predict_labels_a_file_of_histories(risk_model, users_jsonl, tmp_path):
    hmc_emotion.predict(risk_model(), users_jsonl, tmp_path / "out.jsonl")
    rows = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert [row["posts"] for row in rows] == users()["posts"].tolist()
    assert np.mean([row["predicted_label"] == row["label"] for row in rows]) > 0.85


def test_a_pushed_model_predicts_and_asks_for_the_lexicon_to_explain(
    risk_model, hub, lexicon, tmp_path, cli
):
    hmc_emotion.push(risk_model(), "lab/risk")
    local, pulled = (hmc_emotion.load(each) for each in (risk_model(), "lab/risk"))
    np.testing.assert_allclose(
        pulled.predict_proba(NEW["posts"]), local.predict_proba(NEW["posts"])
    )
    explain = ["explain", "lab/risk", "--output_dir", tmp_path / "why"]
    assert "Give --lexicon" in cli(*explain, code=2).err
    (tmp_path / "other.txt").write_text("dark\tfear\t1\n")
    assert "is not the emolex.txt" in cli(*explain, "--lexicon", tmp_path / "other.txt", code=2).err
    cli(*explain, "--lexicon", lexicon)
    top = pd.read_csv(tmp_path / "why/sub_emotions.csv").query("label == 1").iloc[0]
    assert top["sub_emotions"].startswith("fear")
    assert top["words"].split(",")[0].split()[0] in RISKY
    assert (tmp_path / "why/sub_emotions.png").stat().st_size > 5_000


def write_word_vectors(path):
    import fasttext

    path.write_text(" ".join(WORDS))
    model = fasttext.train_unsupervised(
        str(path), dim=32, minCount=1, bucket=500, epoch=0, thread=1
    )
    model.set_matrices(
        np.random.default_rng(0).normal(size=model.get_input_matrix().shape),
        model.get_output_matrix(),
    )
    model.save_model(str(path))
    if path.suffix == ".vec":  # as fastText writes it, with a space at the end of each line
        words = [*WORDS, "null", '"', "#"]
        rows = [f"{word} {' '.join(map(str, model[word]))} \n" for word in words]
        path.write_text(f"{len(rows)} 32\n{''.join(rows)}")


@pytest.mark.parametrize("name", ["words.bin", "words.vec"])
def test_fasttext_vectors_stay_outside_the_model(quick, users_jsonl, tmp_path, name):
    path = tmp_path / name
    write_word_vectors(path)
    settings = quick("bose", data=users_jsonl, word_vectors=path, encoder=None)
    folder = hmc_emotion.train("bose", output_dir=tmp_path / "model", **settings).output_dir
    score = hmc_emotion.evaluate(folder, NEW)["macro_f1"]
    moved = shutil.move(path, tmp_path / f"moved-{name}")
    with pytest.raises(UserError, match="Give --word_vectors"):
        hmc_emotion.evaluate(folder, NEW)
    assert hmc_emotion.evaluate(folder, NEW, word_vectors=moved)["macro_f1"] == score > 0.7
    path.write_bytes(moved.read_bytes()[:300])
    with pytest.raises(UserError, match="not a whole fastText"):
        hmc_emotion.train("bose", output_dir=tmp_path / "other", **settings)
