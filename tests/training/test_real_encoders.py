"""The demo, and a run of the real default encoder, which this downloads."""

import sys

import numpy as np
from support.commands import ROOT, succeed
from transformers import pipeline

import hmc_emotion
from hmc_emotion.experiments import demo


def test_the_demo_trains_once_and_says_little(tiny, tmp_path, cli, monkeypatch):
    quick = {"encoder": tiny(), "num_train_epochs": 1, "emotion_epochs": 1}
    monkeypatch.setattr(demo, "_SETTINGS", demo._SETTINGS | quick)
    first = cli("demo", "--output_dir", tmp_path)
    assert len(first.out.splitlines()) == 1 + len(demo.DEMO_POSTS)
    assert len(first.err.splitlines()) <= 4
    monkeypatch.delitem(demo._SETTINGS, "encoder")  # the record has its bare name
    assert "Reusing" in cli("demo", "--output_dir", tmp_path).err
    assert "model-index" not in (tmp_path / "README.md").read_text()


def test_a_recipe_without_data_uses_the_sample_and_says_so(tmp_path):
    done = succeed([sys.executable, ROOT / "recipes/multitask.py", "--max_steps", 2], cwd=tmp_path)
    assert "bundled demo sample" in done.stderr
    assert "joy" in hmc_emotion.load(tmp_path / "runs/multitask").emotion_labels

    posts = ["@doc my flu is back 🤒 https://t.co/abc", " so ill &amp; tired " * 90]
    classifier = hmc_emotion.load(tmp_path / "runs/multitask")
    stock = pipeline("text-classification", str(classifier.folder))(posts, top_k=None)
    expected = [
        [each["score"] for each in sorted(row, key=lambda each: each["label"])] for row in stock
    ]
    np.testing.assert_allclose(classifier.predict_proba(posts), expected, atol=1e-4)
    assert classifier.tokenizer.tokenize(posts[0])[:2] == ["@", "user"]
