"""The ready models, on the real encoder."""

import json
import os
import sys

import numpy as np
import pandas as pd
import pytest
from support.commands import COMMAND, ROOT, run_script, succeed
from transformers import pipeline

import hmc_emotion
from hmc_emotion.data.intake import load_posts
from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.repeats import repeat_keys
from hmc_emotion.data.splits import split_posts
from hmc_emotion.inference.held_out import load_posts_for, unseen_posts
from hmc_emotion.inference.ready import PACKAGED
from hmc_emotion.methods import prepare
from hmc_emotion.model_folder import READY_MODELS

POSTS = {
    "my flu is back and I can barely get out of bed": "personal",
    "New study links poor sleep to a higher risk of stroke": "discussion",
    "Bieber fever has hit the whole school": "figurative",
}
RUSSIAN = "у меня грипп и высокая температура"  # noqa: RUF001


@pytest.fixture(scope="module")
def general():
    return hmc_emotion.load("general")


@pytest.mark.parametrize("name", READY_MODELS)
def test_the_package_carries_at_most_4_mb_and_the_card_is_of_those_weights(name):
    assert sum(path.stat().st_size for path in (PACKAGED / name).iterdir()) <= 4_000_000
    metrics = json.loads((PACKAGED / name / "metrics.json").read_text())
    card = (ROOT / "model_cards" / name / "README.md").read_text()
    assert f"{metrics['unseen']['phm2017']['macro_f1']:.3f}" in card


def test_a_second_run_needs_no_network_and_no_torch_and_points_to_the_multilingual_model(
    general, tmp_path
):
    pd.DataFrame({"text": [*POSTS, RUSSIAN]}).to_json(
        tmp_path / "posts.jsonl", orient="records", lines=True
    )
    words = [sys.executable, "-X", "importtime", *COMMAND[1:], "predict", "general", "posts.jsonl"]
    nowhere = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    done = succeed([*words, "--output", "out.csv"], cwd=tmp_path, env=os.environ | nowhere)
    labels = pd.read_csv(tmp_path / "out.csv")["predicted_label"]
    assert labels.fillna("").tolist() == [*POSTS.values(), ""]
    assert "use general-multilingual" in done.stderr
    assert general.can_use_gpu or " torch\n" not in done.stderr


def test_stock_tools_load_its_folder(general):
    stock = pipeline("text-classification", hmc_emotion.model_path("general"))(list(POSTS))
    exact = hmc_emotion.load("general", device="cpu").predict_proba(POSTS.keys())
    assert [each["label"] for each in stock] == list(POSTS.values())
    np.testing.assert_allclose([each["score"] for each in stock], exact.max(axis=1), atol=1e-4)
    np.testing.assert_allclose(general.predict_proba(POSTS.keys()), exact, atol=0.05)


def test_it_draws_a_trend_without_any_label(general, tmp_path):
    posts = pd.DataFrame({"text": [*POSTS][:2], "date": ["2024-01-01", "2024-01-08"]})
    posts.to_csv(tmp_path / "posts.csv", index=False)
    curve = hmc_emotion.trend(general, tmp_path / "posts.csv", "personal", tmp_path / "weekly")
    assert curve.table["share"].round().tolist() == [1, 0]


def test_a_local_folder_of_its_name_wins(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "general").symlink_to(trained().output_dir)
    assert "news" in hmc_emotion.load("general").labels


def test_no_score_is_of_posts_that_it_learned_from(general, real_data, tmp_path):
    default = split_posts(load_posts("rhmd2022"))
    scored = unseen_posts(general, load_posts_for(general, "rhmd2022", DataOptions()))
    assert scored.texts == default.test.texts
    settings = {"data": "rhmd2022", "encoder": "general", "split_seed": 1, "output_dir": tmp_path}
    held_out = prepare("baseline", settings).splits.test
    assert len(held_out) and not held_out.among(default.train.keys).any()


def test_the_recipe_publishes_it_first_and_has_a_dry_run(general, hub, tmp_path, capsys):
    recipe = ["recipes/publish.py", "--namespace", "tester", "--output_dir", tmp_path, "--models"]
    assert run_script(*recipe, "flu2013-minilm-baseline", "general", "--dry_run") == 0
    listed = capsys.readouterr().out
    assert listed.index("model.safetensors") < listed.index("Would train flu2013")
    assert not hub.repositories
    assert run_script(*recipe, "general") == 0
    assert "split_hashes.json" not in hub.repositories["tester/general"].files
    assert hmc_emotion.load("tester/general").predict(POSTS.keys()) == list(POSTS.values())


def test_no_minimal_pair_is_a_training_post():
    folder, options = ROOT / "recipes/ready", {"sep": "\t", "quoting": 3}
    pairs = pd.read_csv(folder / "minimal_pairs.tsv", **options)
    learned = pd.read_csv(folder / "model_written_posts.tsv", **options)["text"].tolist()
    tested = repeat_keys([*pairs["personal"], *pairs["other"]])
    assert not np.isin(tested, repeat_keys(learned)).any()
