"""The script that tries recipes on validation data."""

import importlib.util

import pytest
import torch
from support.commands import ROOT
from torch.nn.functional import cross_entropy
from transformers import set_seed

from hmc_emotion.experiments.run_records import read_records
from hmc_emotion.methods import prepare


@pytest.fixture
def explore(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "results")
    spec = importlib.util.spec_from_file_location("explore", ROOT / "results/explore.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_each_record_has_the_settings_that_its_recipe_now_names(explore):
    for record in read_records(explore.FOLDER):
        recipe = explore.RECIPES["reference"] | explore.RECIPES[record["recipe"]]
        seeds = dict.fromkeys(("seed", "validation_seed"), record["seed"])
        assert record["settings"] == {"method": "baseline", **recipe, **seeds}


def test_a_run_is_recorded_once(explore, quick, tmp_path):
    settings = quick()
    corpus = str(settings.pop("data"))
    explore.FOLDER, explore.RECIPES = (
        tmp_path,
        {"reference": settings | {"encoder": str(settings["encoder"])}},
    )
    for _ in range(2):
        explore.run(corpus, "reference", 0)
    (record,) = read_records(tmp_path)
    assert record["macro_f1"] > 0.9


def test_spare_training_posts_join_the_validation_posts_and_test_posts_do_not(explore, quick):
    whole = prepare("baseline", quick()).splits
    job = prepare("baseline", quick(train_size=50))
    scored = set(explore.validation_posts(job).texts)
    assert scored == {*whole.train.texts, *whole.validation.texts} - set(job.splits.train.texts)


@pytest.mark.parametrize("objective", ["fgm", "r_drop"])
def test_a_second_pass_adds_more_than_the_plain_loss(explore, quick, trained, objective):
    job = prepare(explore.OBJECTIVES[objective], quick(encoder=trained().output_dir))
    set_seed(0)
    model = job.build_model(num_labels=3).train(objective == "r_drop")
    batch = dict(job.tokens.tokenizer(job.posts.texts[:32], padding=True, return_tensors="pt"))
    labels, passes = torch.tensor(job.posts.targets[:32]), []
    model.register_forward_hook(lambda *call: passes.append(call[-1].logits))
    loss = job.loss(model(**batch).logits, labels)
    first, second = (cross_entropy(logits, labels) for logits in passes)
    assert second > first if objective == "fgm" else loss > first + second
