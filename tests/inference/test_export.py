import sys

import numpy as np
import pandas as pd
import pytest
from huggingface_hub import ModelCard
from support.commands import ROOT, succeed
from support.encoders import health_posts

import hmc_emotion
from hmc_emotion import UserError
from hmc_emotion.inference import onnx_graph

POSTS = [*health_posts(60, seed=3)["text"], "@me https://t.co/a flu 🤒", "doctor " * 300, "flu"]


def outputs(folder, posts=POSTS):
    return hmc_emotion.load(folder).outputs(posts)


@pytest.mark.parametrize("method", ["baseline", "emotion", "fusion", "multitask"])
def test_an_int8_export_stays_close_whatever_a_posts_neighbours(trained, quick, tmp_path, method):
    source, data = trained(method), quick(method)["data"]
    run = hmc_emotion.export(source.output_dir, data, tmp_path)
    assert 0 < np.abs(outputs(tmp_path) - outputs(source.output_dir)).mean() < 0.01
    alone = np.concatenate([hmc_emotion.load(tmp_path).outputs(post) for post in POSTS[:8]])
    np.testing.assert_allclose(alone, outputs(tmp_path)[:8], atol=1e-6)
    assert hmc_emotion.evaluate(tmp_path, data) == run.metrics["test"]
    assert (
        run.metrics["run"]["export"]["source_macro_f1"] == source.metrics["validation"]["macro_f1"]
    )
    assert "agrees with the model that it was made" in ModelCard.load(tmp_path / "README.md").text


@pytest.mark.parametrize(
    ("architecture", "method"),
    [
        ("roberta", "baseline"),
        ("albert", "multitask"),
        ("distilbert", "baseline"),
        ("modernbert", "fusion"),
        ("mpnet", "baseline"),
    ],
)
def test_a_float_export_is_exact_for_other_encoders(
    tiny, quick, health_csv, tmp_path, architecture, method
):
    settings = quick(method, encoder=tiny(architecture), max_steps=12, pooling="mean")
    hmc_emotion.train(method, output_dir=tmp_path / "source", **settings)
    hmc_emotion.export(tmp_path / "source", health_csv, tmp_path / "float", precision="fp32")
    np.testing.assert_allclose(outputs(tmp_path / "float"), outputs(tmp_path / "source"), atol=1e-4)


def test_an_export_is_pushed_and_used_without_torch(trained, health_csv, hub, tmp_path, cli):
    cli(
        "export",
        trained("multitask").output_dir,
        "--data",
        health_csv,
        "--output_dir",
        tmp_path / "small",
    )
    script = f"""
import re, sys, hmc_emotion
from huggingface_hub import ModelCard
hmc_emotion.push("small", "tester/small")
exec(re.search("```python(.*?)```", ModelCard.load("tester/small").text, re.S)[1])
hmc_emotion.predict("tester/small", {str(health_csv)!r}, "out.csv")
print(hmc_emotion.evaluate("tester/small", {str(health_csv)!r})["rows"], "torch" in sys.modules)
"""
    assert succeed([sys.executable, "-c", script], cwd=tmp_path).stdout.endswith("24 False\n")
    assert "emotion_joy" in pd.read_csv(tmp_path / "out.csv")
    uploaded = b"".join(hub.repositories["tester/small"].files.values())
    assert not any(str(path).encode() in uploaded for path in (ROOT, tmp_path.parent, sys.prefix))


@pytest.mark.parametrize("all_layers_suffer", [False, True])
def test_layers_that_lose_accuracy_stay_in_float_or_the_export_is_refused(
    trained, health_csv, tmp_path, monkeypatch, all_layers_suffer
):
    int8_weight = onnx_graph._int8_weight

    def ruinous(tensor):
        weight, scale = int8_weight(tensor)
        if all_layers_suffer or tensor.dims[0] > tensor.dims[1]:
            scale.raw_data = np.full(tensor.dims[1], -9, np.float32).tobytes()
        return [weight, scale]

    monkeypatch.setattr(onnx_graph, "_int8_weight", ruinous)
    if all_layers_suffer:
        with pytest.raises(UserError, match=r"loses more than 0\.5 points"):
            hmc_emotion.export(trained().output_dir, health_csv, tmp_path / "out")
        assert not (tmp_path / "out").exists()
    else:
        export = hmc_emotion.export(trained().output_dir, health_csv, tmp_path / "out").metrics[
            "run"
        ]["export"]
        assert (export["int8_layers"], export["layers"]) == (10, 12)


def test_a_model_without_a_record_is_checked_on_new_data(trained, tmp_path):
    hmc_emotion.load(trained().output_dir).save(tmp_path / "bare")
    run = hmc_emotion.export(tmp_path / "bare", health_posts(100, seed=6), tmp_path / "out")
    assert run.metrics["test"]["macro_f1"] > 0.8
    with pytest.raises(UserError, match="cannot be exported"):
        hmc_emotion.export(tmp_path / "out", health_posts(), tmp_path / "again")
    with pytest.raises(UserError, match="cannot replace"):
        hmc_emotion.export(
            tmp_path / "bare", health_posts(), tmp_path / "bare", overwrite_output_dir=True
        )


def test_the_fastest_export_passes_few_posts_on_and_keeps_scores_and_trends(
    trained, health_csv, hub, tmp_path, monkeypatch, cli
):
    source, dump = trained().output_dir, tmp_path / "dump.csv"
    health_posts(900, seed=8).assign(date="2024-01-01").to_csv(dump)
    words = ["export", source, "--preset", "fastest", "--unlabelled", dump, "--output_dir"]
    cli(*words, tmp_path / "labelled", "--data", health_csv)
    cli(*words, tmp_path / "unlabelled")
    assert hmc_emotion.evaluate(tmp_path / "labelled", health_csv)["macro_f1"] > 0.95
    assert "that this was exported from scores" in (tmp_path / "unlabelled/README.md").read_text()
    assert b"doctor" not in (tmp_path / "labelled/classifier.safetensors").read_bytes()

    hmc_emotion.push(tmp_path / "unlabelled", "tester/fastest")
    fastest, passed_on, new = hmc_emotion.load("tester/fastest"), [], health_posts(300, seed=9)
    encode = fastest._encode
    monkeypatch.setattr(fastest, "_encode", lambda each: passed_on.extend(each) or encode(each))
    found = fastest.outputs(new["text"])
    assert len(passed_on) < 60
    assert np.abs(found - outputs(source, new["text"])).mean() < 0.05
    np.testing.assert_allclose(fastest.outputs(new["text"][7:8]), found[7:8], atol=1e-6)
    few = new[(new["label"] != "health") | (new.index % 5 == 0)].assign(date="2024-01-01")
    few.to_csv(tmp_path / "few.csv")
    curve = hmc_emotion.trend(fastest, tmp_path / "few.csv", "health", tmp_path / "weekly")
    assert curve.table["share"][0] == pytest.approx(20 / 220, abs=0.02)
    with pytest.raises(UserError, match="without emotions"):
        hmc_emotion.export(
            trained("multitask").output_dir, health_csv, tmp_path / "m", preset="fastest"
        )
