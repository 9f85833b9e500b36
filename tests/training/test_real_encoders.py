"""A few runs of the real default encoder, which these tests download."""

import sys

import numpy as np
from support.commands import ROOT, succeed
from transformers import pipeline

import hmc_emotion


def test_the_demo_labels_new_posts_and_stock_tools_agree(tmp_path, cli):
    lines = cli("demo", "--output_dir", tmp_path).out.splitlines()
    assert [line.split()[-2] for line in lines[1:]] == [
        "health",
        "health",
        "figurative",
        "figurative",
        "news",
    ]
    assert "Reusing" in cli("demo", "--output_dir", tmp_path).err
    assert "model-index" not in (tmp_path / "README.md").read_text()

    posts = ["@doc my flu is back 🤒 https://t.co/abc", "so ill " * 600]
    classifier = hmc_emotion.load(tmp_path)
    stock = pipeline("text-classification", str(tmp_path))(posts, truncation=True, top_k=None)
    expected = [
        [each["score"] for each in sorted(row, key=lambda each: each["label"])] for row in stock
    ]
    np.testing.assert_allclose(classifier.predict_proba(posts), expected, atol=1e-4)
    assert classifier.tokenizer.tokenize(posts[0])[:2] == ["@", "user"]


def test_a_recipe_without_data_uses_the_sample_and_says_so(tmp_path):
    done = succeed([sys.executable, ROOT / "recipes/multitask.py", "--max_steps", 2], cwd=tmp_path)
    assert "bundled demo sample" in done.stderr
    assert "joy" in hmc_emotion.load(tmp_path / "runs/multitask").emotion_labels
