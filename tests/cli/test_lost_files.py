"""No command replaces what it did not write."""

import shutil
import stat

import pandas as pd
import pytest
from support.encoders import health_posts

from hmc_emotion.cli.flags import parse
from hmc_emotion.cli.parser import make_parser


@pytest.fixture(autouse=True)
def folder(trained, risk_model, users_jsonl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(trained().output_dir, "model")
    shutil.copytree(risk_model(), "bose")
    shutil.copy(users_jsonl, "users.jsonl")
    posts = health_posts(60, seed=3).assign(date="2024-01-01", url="http://a.org/health/1")
    posts.to_csv("posts.csv", index=False)
    (tmp_path / "rules.yaml").write_text("medical: [health]")


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("predict model posts.csv --output out.csv", "out.csv"),
        ("predict model posts.csv --output out", "out/part-00000.parquet"),
        ("evaluate model --data posts.csv --errors out.csv", "out.csv"),
        ("label-by-url posts.csv --rules rules.yaml --output out.csv", "out.csv"),
        ("metamap-input posts.csv --output out.txt", "out.txt"),
        ("trend model posts.csv --label health --output_dir out", "out/trend.html"),
        ("explain bose --output_dir out", "out/sub_emotions.csv"),
        ("risk replay bose users.jsonl --output out.csv", "out.csv"),
    ],
)
def test_only_a_commands_own_untouched_output_is_replaced(cli, tmp_path, command, output):
    path, words = tmp_path / output, command.split()
    path.parent.mkdir(exist_ok=True)
    path.write_text("mine")
    path.chmod(0o600)
    assert "--overwrite" in cli(*words, code=2).err
    assert path.read_text() == "mine"
    cli(*words, "--overwrite")
    cli(*words)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    path.write_bytes(path.read_bytes() + b"a label of mine")
    cli(*words, code=2)


@pytest.mark.parametrize("name", ["config.json", "metrics.json", "vocab.json", "member-0"])
def test_no_output_becomes_part_of_a_model(cli, name):
    for words in ("predict model posts.csv --output", "evaluate model --data posts.csv --errors"):
        assert (
            "part of the model" in cli(*words.split(), f"model/{name}", "--overwrite", code=2).err
        )


def test_the_current_folder_and_a_full_disk_get_a_message(cli, monkeypatch):
    assert (
        "folder that you are in"
        in cli("predict", "model", "posts.csv", "--output", ".", code=2).err
    )

    def fail(*_, **__):
        raise RuntimeError("Error while serializing: No space left on device (os error 28)")

    monkeypatch.setattr(pd.DataFrame, "reindex", fail)
    assert "disk is full" in cli("predict", "model", "posts.csv", "--output", "a.csv", code=1).err


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            "predict model --text_column title body posts.csv --output o",
            {"text_column": ["title", "body"], "posts": ["posts.csv"]},
        ),
        (
            "predict model users.jsonl --output o --text_column a.b posts.csv",
            {"text_column": ["a.b"], "posts": ["users.jsonl", "posts.csv"]},
        ),
        ("predict --output o --text_column body model -", {"model": "model", "posts": ["-"]}),
        ("trend model --label a b dumps --output_dir o", {"label": ["a", "b"], "posts": ["dumps"]}),
        ("train --features tfidf features", {"features": ["tfidf"], "method": "features"}),
        ("inspect --text_column body demo", {"text_column": ["body"], "data": "demo"}),
    ],
)
def test_a_flag_with_several_values_swallows_no_argument(line, expected):
    assert expected.items() <= parse(make_parser(), line.split()).items()
