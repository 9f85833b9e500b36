"""The script that tries recipes on validation data."""

import importlib.util

import pytest
from support.commands import ROOT

from hmc_emotion.experiments.run_records import read_records


@pytest.fixture
def explore():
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
