import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support.encoders import WORDS, health_posts
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import hmc_emotion
from hmc_emotion import UserError

posts = st.lists(
    st.lists(st.sampled_from([*WORDS, "@someone", "https://t.co/1"]), min_size=1, max_size=80).map(
        " ".join
    ),
    min_size=1,
    max_size=12,
)


@pytest.mark.parametrize("method", ["baseline", "fusion", "multitask"])
def test_probabilities_equal_the_padded_models_whatever_the_neighbours(trained, method):
    folder = trained(method).output_dir
    classifier, tokenizer = hmc_emotion.load(folder), AutoTokenizer.from_pretrained(folder)
    stock = AutoModelForSequenceClassification.from_pretrained(folder)
    classifier.token_budget = 100

    @settings(max_examples=15)
    @given(posts)
    def check(texts):
        with torch.no_grad():
            logits = stock(
                **tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
            ).logits
        np.testing.assert_allclose(classifier.predict_proba(texts), logits.softmax(-1), atol=1e-4)

    check()


def test_posts_without_text_and_single_posts(trained):
    classifier = hmc_emotion.load(trained().output_dir)
    assert classifier.predict(["doctor pills today", "", None, float("nan")]) == [
        "health",
        None,
        None,
        None,
    ]
    assert classifier.predict("doctor pills today") == ["health"]
    assert classifier.predict_proba([]).shape == (0, 3)


def test_an_emotion_model_gives_a_list_for_each_post(trained):
    assert hmc_emotion.load(trained("emotion").output_dir).predict(
        ["so furious today furious"]
    ) == [["anger"]]


def test_what_is_not_a_safe_trained_model_is_refused(trained, tiny, tmp_path):
    with pytest.raises(UserError, match="not a trained classifier"):
        hmc_emotion.load(tiny())
    folder = shutil.copytree(trained().output_dir, tmp_path / "model")
    torch.save(hmc_emotion.load(folder).model.state_dict(), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    (folder / "metrics.json").unlink()
    with pytest.raises(UserError, match="safetensors"):
        hmc_emotion.load(folder)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(
        json.dumps(config | {"hmc_emotion": {"format_version": 99}})
    )
    with pytest.raises(UserError, match="format version 99"):
        hmc_emotion.load(folder)


def test_code_in_a_model_folder_is_not_run(trained, tmp_path):
    folder = shutil.copytree(trained("fusion").output_dir, tmp_path / "model")
    for path in folder.glob("*.py"):
        path.write_text("raise SystemExit('ran')")
    assert hmc_emotion.load(folder).predict(["doctor pills today"]) == ["health"]


def test_evaluate_leaves_out_learned_posts_in_any_order_or_disguise(trained, capsys):
    frame = pd.concat([health_posts()[::-1], health_posts(30, seed=8)])
    frame["text"] = frame["text"].str.upper()
    assert (
        hmc_emotion.evaluate(trained().output_dir, frame)["rows"]
        == trained().metrics["test"]["rows"] + 30
    )
    assert "scoring only the 54 held-out rows" in capsys.readouterr().err


def test_evaluate_finds_the_test_rows_without_hashes_as_for_a_hub_model(
    trained, health_csv, tmp_path
):
    folder = shutil.copytree(trained().output_dir, tmp_path / "model")
    (folder / "split_hashes.json").unlink()
    assert hmc_emotion.evaluate(folder, health_csv) == trained().metrics["test"]


def test_evaluate_writes_the_wrong_predictions_and_refuses_unknown_labels(trained, tmp_path):
    frame = pd.DataFrame(
        {"text": ["doctor pills today", "study report today"], "label": ["NEWS", "news"]}
    )
    assert (
        hmc_emotion.evaluate(trained().output_dir, frame, errors=tmp_path / "wrong.csv")["accuracy"]
        == 0.5
    )
    wrong = pd.read_csv(tmp_path / "wrong.csv")[["text", "label", "given_label", "predicted_label"]]
    assert wrong.to_numpy().tolist() == [["doctor pills today", "NEWS", "news", "health"]]
    with pytest.raises(UserError, match="row 1: unknown label 'advert'"):
        hmc_emotion.evaluate(trained().output_dir, frame.assign(label=["news", "advert"]))
