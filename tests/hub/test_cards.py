import copy
import html
import re
import shlex

import pytest
from huggingface_hub import ModelCard
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support.encoders import health_posts

import hmc_emotion
from hmc_emotion.hub.cards import card_text
from hmc_emotion.model_folder import read_config


def test_the_card_gives_the_saved_weights_scores_and_valid_metadata(trained):
    run = trained("multitask")
    card, test = ModelCard.load(run.output_dir / "README.md"), run.metrics["test"]
    assert (card.data.pipeline_tag, card.data.library_name) == (
        "text-classification",
        "transformers",
    )
    assert card.data.eval_results[0].metric_value == round(test["macro_f1"], 4)
    for label, scores in test["per_class"].items():
        assert f"| {label} | {scores['precision']:.3f} | {scores['recall']:.3f} |" in card.text
    assert "not a diagnosis of any person" in card.text
    assert (run.output_dir / re.search(r"!\[.*]\((.*)\)", card.text)[1]).stat().st_size > 1000
    assert not any(post in str(card) for post in health_posts()["text"])


def test_the_cards_command_repeats_the_run(trained, tiny, health_csv, tmp_path, monkeypatch, cli):
    command = shlex.split(
        re.search("```sh\n(.*)\n", (trained().output_dir / "README.md").read_text())[1]
    )
    monkeypatch.chdir(tmp_path)
    for source in map(type(tmp_path), (tiny(), health_csv)):
        (tmp_path / source.name).symlink_to(source)
    cli(*command[1:])
    assert (tmp_path / "model/model.safetensors").read_bytes() == (
        trained().output_dir / "model.safetensors"
    ).read_bytes()


@pytest.mark.parametrize(
    ("base", "data", "claimed"),
    [
        ("mit", "mit", "mit"),
        ("apache-2.0", "cc-by-4.0", "other"),
        ("mit", None, "unknown"),
        (None, "mit", "unknown"),
    ],
)
def test_no_licence_is_claimed_that_a_source_does_not_grant(trained, base, data, claimed):
    metrics = copy.deepcopy(trained().metrics)
    metrics["run"]["base_models"][0] |= {"licence": base, "hub_id": "some/encoder"}
    metrics["run"]["data"][0] |= {"licence": data, "dataset_id": "ill2021"}
    card = ModelCard(card_text(read_config(trained().output_dir), metrics))
    assert (card.data.license, card.data.base_model, card.data.datasets) == (
        claimed,
        ["some/encoder"],
        ["ill2021"],
    )


def test_an_emotion_models_sources_are_credited_too(trained, quick, tmp_path):
    settings = quick(
        "intermediate", emotion_data=None, emotion_model=trained("emotion").output_dir, max_steps=1
    )
    hmc_emotion.train("intermediate", output_dir=tmp_path, **settings)
    assert "| feelings.csv | an earlier stage |" in (tmp_path / "README.md").read_text()


PIECES = [
    "<script>",
    "|",
    "\n---\n",
    "```",
    "[a](b)",
    "![a](b)",
    "{{ 7*7 }}",
    "*a*",
    "_a_",
    ": ",
    "#",
    "&lt;",
    "\\",
    "'",
    "a",
]


@given(
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map(
        lambda pieces: f"x{''.join(pieces)}x"
    )
)
def test_users_names_stay_text(trained, name):
    metrics, config = copy.deepcopy(trained().metrics), read_config(trained().output_dir)
    metrics["run"]["scored_on"]["name"] = metrics["run"]["data"][0]["name"] = metrics["run"][
        "settings"
    ]["data"] = config["id2label"]["0"] = name
    card, shown = ModelCard(card_text(config, metrics)), " ".join(name.split())
    assert card.data.eval_results[0].dataset_name == shown
    page = MarkdownIt("commonmark").enable("table").render(card.text)
    assert [html.unescape(cell) for cell in re.findall("<td>([^<]*)</td>", page)].count(shown) == 2
    assert (page.count("<script"), page.count("<a "), page.count("<img"), page.count("<pre")) == (
        0,
        0,
        1,
        2,
    )
