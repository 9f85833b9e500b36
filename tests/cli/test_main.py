import json
import sys

import pytest
import yaml
from support.commands import flags, succeed


def test_train_evaluate_inspect_and_predict(cli, quick, tiny, health_csv, tmp_path):
    (tmp_path / "settings.yaml").write_text("weight_decay: 2e-2\nseed: 3\nclass-weights: yes\n")
    trained = cli(
        "train",
        "baseline",
        *flags(quick()),
        "--output-dir",
        tmp_path / "model",
        "--config",
        tmp_path / "settings.yaml",
        "--seed=5",
        "--no_dataloader_pin_memory",
    )
    assert "Macro-F1" in trained.out
    resolved = yaml.safe_load((tmp_path / "model/run.yaml").read_text())
    assert [
        resolved[name]
        for name in ("weight_decay", "seed", "class_weights", "dataloader_pin_memory")
    ] == [0.02, 5, True, False]

    scored = cli("evaluate", tmp_path / "model", "--data", health_csv, "--json")
    assert json.loads(scored.out)["rows"] == 24
    assert "held-out test rows" in scored.err
    assert "true \\ predicted" in cli("evaluate", tmp_path / "model", "--data", health_csv).out
    assert json.loads(cli("inspect", health_csv, "--encoder", tiny(), "--json").out)["rows"] == 240
    assert (
        "shared with the other data: 240"
        in cli("inspect", health_csv, "--encoder", tiny(), "--overlap", health_csv).out
    )
    assert (
        "240 rows"
        in cli("predict", tmp_path / "model", health_csv, "--output", tmp_path / "out.xlsx").err
    )


def test_the_columns_of_training_are_remembered(cli, quick, health_csv, tmp_path):
    (tmp_path / "own.csv").write_text(health_csv.read_text().replace("text,label", "body,kind"))
    cli(
        "train",
        "baseline",
        *flags(
            quick(
                data=tmp_path / "own.csv",
                text_column="body",
                label_column="kind",
                max_steps=1,
                output_dir=tmp_path / "model",
            )
        ),
    )
    assert (
        json.loads(
            cli("evaluate", tmp_path / "model", "--data", tmp_path / "own.csv", "--json").out
        )["rows"]
        == 24
    )
    assert cli("predict", tmp_path / "model", tmp_path / "own.csv", "--output", "-").out.startswith(
        "body,kind,predicted_label"
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": "missing.csv"}, "missing.csv: no such file"),
        ({"text_column": "body"}, "no column 'body'"),
        ({"data": "one.csv"}, "only one label"),
        ({"learning_rat": 1}, "Unknown flag --learning_rat. Did you mean --learning_rate?"),
        ({"learning_rate": "fast"}, "learning_rate cannot be 'fast'"),
        ({"per_device_train_batch_size": 0}, "must be above 0"),
        ({"lr_scheduler_type": "wavy"}, "wavy"),
        ({"pooling": "max"}, "pooling cannot be 'max'"),
        ({"config": "typo.yaml"}, "typo.yaml: unknown key 'epochs'"),
        ({"config": "twice.yaml"}, "twice.yaml, line 2: 'seed' is given twice"),
        ({"config": "broken.yaml"}, "broken.yaml, line 2"),
        (
            {"encoder": "nobody/nothing"},
            "nobody/nothing is not a folder here, and could not be downloaded",
        ),
        ({"emotion_model": "other"}, "only one of --emotion_data and --emotion_model"),
        ({"emotion_data": "one.csv"}, "not an emotion table"),
        ({"fold": 5, "folds": 5}, "less than --folds"),
    ],
)
def test_a_mistake_is_explained_before_training_starts(
    cli, quick, hub, tmp_path, monkeypatch, change, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "one.csv").write_text("text,label\na,x\nb,x\n")
    (tmp_path / "twice.yaml").write_text("seed: 1\nseed: 2\n")
    (tmp_path / "typo.yaml").write_text("epochs: 3\n")
    (tmp_path / "broken.yaml").write_text("seed: 1\n  bad: [\n")
    printed = cli(
        "train", "fusion", "--output_dir", "out", *flags(quick("fusion") | change), code=2
    )
    assert message in printed.err
    assert (printed.out, (tmp_path / "out").exists()) == ("", False)


def test_other_commands_refuse_unknown_flags(cli):
    assert "Unknown argument --seed" in cli("inspect", "demo", "--seed", 1, code=2).err
    assert "required: --output" in cli("predict", "model", "posts.csv", code=2).err


def test_help_imports_no_heavy_library():
    script = """
import contextlib, sys
from hmc_emotion.cli.main import main
with contextlib.suppress(SystemExit):
    main(["train", "--help"])
print(sorted({"torch", "transformers", "pandas", "numpy"} & sys.modules.keys()))
"""
    printed = succeed([sys.executable, "-c", script]).stdout
    assert "--emotion_data" in printed
    assert printed.endswith("[]\n")
