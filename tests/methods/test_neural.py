import json

import pandas as pd
import pytest
import torch
import yaml
from safetensors.torch import load_file
from support.encoders import WORDS, emotion_posts, health_posts, save_tiny_encoder
from transformers import pipeline

import hmc_emotion
from hmc_emotion import UserError
from hmc_emotion.encoders import Encoder
from hmc_emotion.inference.evaluate import macro_f1_of
from hmc_emotion.inference.torch_classifier import TorchClassifier
from hmc_emotion.methods import prepare, read_settings

NEURAL = ["baseline", "emotion", "intermediate", "fusion", "multitask"]


def weights(folder, prefix=""):
    tensors = load_file(f"{folder}/model.safetensors")
    return {
        name.removeprefix(prefix): each for name, each in tensors.items() if name.startswith(prefix)
    }


def unchanged(before, after):
    return {name for name in before if torch.equal(before[name], after[name])}


@pytest.mark.parametrize("method", NEURAL)
def test_each_method_learns_and_its_saved_model_has_the_recorded_score(trained, quick, method):
    run = trained(method)
    assert run.metrics["test"]["macro_f1"] > (0.6 if method == "emotion" else 0.9)
    assert json.loads((run.output_dir / "metrics.json").read_text())["test"] == run.metrics["test"]
    assert hmc_emotion.evaluate(run.output_dir, quick(method)["data"]) == run.metrics["test"]
    assert not list(run.output_dir.glob("checkpoint-*")) + list(run.output_dir.glob(".*"))


@pytest.mark.parametrize("method", NEURAL)
@pytest.mark.parametrize("architecture", ["roberta", "albert", "modernbert", "gpt2"])
def test_each_method_with_other_encoders(tiny, quick, tmp_path, method, architecture):
    settings = quick(method, encoder=tiny(architecture), max_steps=3)
    classifier = hmc_emotion.load(
        hmc_emotion.train(method, output_dir=tmp_path, **settings).output_dir
    )
    probabilities = classifier.predict_proba(["my flu", "flu " * 500])
    assert ((probabilities > 0) & (probabilities < 1)).all()
    assert architecture in (tmp_path / "config.json").read_text()


@pytest.mark.parametrize(
    ("method", "prefix"),
    [("baseline", "bert."), ("fusion", "health_encoder."), ("multitask", "encoder.")],
)
def test_every_parameter_in_use_moves(trained, tiny, method, prefix):
    still = unchanged(weights(tiny()), weights(trained(method).output_dir, prefix))
    assert still == (
        set() if method == "baseline" else {"pooler.dense.weight", "pooler.dense.bias"}
    )


def test_the_emotion_head_learns_too(trained):
    classifier = hmc_emotion.load(trained("multitask").output_dir)
    emotions = classifier.predict_emotions(["so furious today furious", "so happy today happy"])
    anger, joy = (classifier.emotion_labels.index(name) for name in ("anger", "joy"))
    assert emotions[0, anger] > emotions[1, anger]
    assert emotions[1, joy] > emotions[0, joy]


@pytest.mark.parametrize("frozen", [True, False])
def test_fusion_starts_from_the_emotion_model_and_can_freeze_it(trained, quick, tmp_path, frozen):
    emotion = trained("emotion").output_dir
    settings = quick(
        "fusion",
        emotion_data=None,
        emotion_model=emotion,
        freeze_emotion_encoder=frozen,
        pooling="pooler",
    )
    run = hmc_emotion.train("fusion", output_dir=tmp_path, **settings)
    before = weights(emotion, "bert.")
    assert unchanged(before, weights(tmp_path, "emotion_encoder.")) == (
        set(before) if frozen else set()
    )
    assert run.metrics["test"]["macro_f1"] > 0.9


def test_the_control_has_no_emotion_training(tiny, quick, tmp_path):
    settings = quick("fusion", control=True, freeze_emotion_encoder=True, max_steps=2)
    run = hmc_emotion.train("fusion", output_dir=tmp_path, **settings)
    torch.testing.assert_close(
        weights(tmp_path, "emotion_encoder."), weights(tiny()), atol=0, rtol=0
    )
    assert [data["name"] for data in run.metrics["run"]["data"]] == ["posts.csv"]


def test_different_vocabularies_are_refused_by_name(trained, quick, tmp_path):
    other, emotion = (
        save_tiny_encoder(tmp_path / "other", words=WORDS[::-1]),
        trained("emotion").output_dir,
    )
    with pytest.raises(UserError, match=f"{other} and {emotion} have different vocabularies"):
        hmc_emotion.train(
            "fusion",
            output_dir=tmp_path / "out",
            **quick("fusion", encoder=other, emotion_data=None, emotion_model=emotion),
        )


def test_a_head_is_replaced_even_if_it_would_fit(trained):
    model = Encoder(trained("emotion").output_dir).with_new_head(None, num_labels=4)
    old = weights(trained("emotion").output_dir)
    assert unchanged(old, model.state_dict()) == set(old) - {"classifier.weight", "classifier.bias"}
    assert model.config.problem_type is None


def test_the_emotion_stage_is_cached_by_content_and_settings(quick, tmp_path, monkeypatch):
    monkeypatch.setenv("HMC_EMOTION_CACHE", str(tmp_path / "cache"))

    def stages_after(method, **overrides):
        settings = quick(method, max_steps=1, overwrite_output_dir=True, **overrides)
        hmc_emotion.train(method, output_dir=tmp_path / "out", **settings)
        return [path.stat().st_mtime_ns for path in sorted(tmp_path.glob("cache/*/*/metrics.json"))]

    first = stages_after("intermediate")
    assert len(first) == 1
    assert (
        stages_after(
            "fusion", seed=7, split_seed=3, learning_rate=1e-2, emotion_data=emotion_posts()
        )
        == first
    )
    assert len(stages_after("fusion", emotions="negative")) == 2
    assert len(stages_after("fusion", emotion_data=emotion_posts(seed=5))) == 3


@pytest.mark.parametrize(
    ("method", "flag"),
    [("intermediate", "source_data"), ("multitask", "emotion_data"), ("fusion", "emotion_data")],
)
def test_held_out_posts_are_removed_from_the_second_task(quick, method, flag):
    second = health_posts() if flag == "source_data" else emotion_posts()
    second["text"] = "RT @someone: " + health_posts()["text"].str.upper()
    job = prepare(method, quick(method, **{"emotion_data": None, flag: second}))
    used = pd.concat(part.frame for part in job.other_data["auxiliary"].parts.values())
    assert set(used["key"]) == set(job.splits.train.keys)


def test_transfer_from_another_health_corpus(quick, tmp_path):
    source = health_posts(seed=9).replace({"news": "other", "figurative": "other"})
    run = hmc_emotion.train(
        "intermediate", output_dir=tmp_path, **quick(source_data=source, num_train_epochs=10)
    )
    assert list(run.metrics["test"]["per_class"]) == ["figurative", "health", "news"]
    assert run.metrics["test"]["macro_f1"] > 0.9


def test_posts_that_the_encoder_learned_are_not_tested_on(trained, quick):
    job = prepare("baseline", quick(encoder=trained().output_dir, split_seed=1))
    learned = prepare("baseline", quick()).splits.train.keys
    assert not job.splits.test.among(learned).any()


def test_settings_reach_the_model_and_run_yaml_repeats_the_run(quick, tmp_path):
    settings = quick(
        "multitask", dropout=0.3, emotion_weight=0.2, max_length=8, max_steps=5, masking="paper"
    )
    run = hmc_emotion.train("multitask", output_dir=tmp_path / "one", **settings)
    classifier = hmc_emotion.load(tmp_path / "one")
    assert (classifier.model.dropout.p, classifier.model.config.emotion_weight) == (0.3, 0.2)
    assert classifier.tokenizer.tokenize("@me https://a.b") == ["<", "user", ">", "<", "url", ">"]
    assert len(classifier.tokenize(["flu " * 30])[0]) == 8
    assert run.metrics["run"]["share_cut"] == (health_posts()["text"].str.count(" ") + 3 > 8).mean()

    hmc_emotion.train("multitask", output_dir=tmp_path / "two", config=tmp_path / "one/run.yaml")
    torch.testing.assert_close(weights(tmp_path / "two"), weights(tmp_path / "one"), atol=0, rtol=0)


def test_the_paper_preset(tiny, health_csv, tmp_path):
    run = hmc_emotion.train("baseline", health_csv, tmp_path, preset="paper", encoder=tiny())
    expected = {
        "learning_rate": 2e-5,
        "per_device_train_batch_size": 128,
        "num_train_epochs": 3,
        "max_grad_norm": 0,
        "warmup_steps": 0,
        "weight_decay": 0,
        "load_best_model_at_end": False,
    }
    assert expected.items() <= yaml.safe_load((tmp_path / "run.yaml").read_text()).items()
    assert run.metrics["run"]["split"]["naive"]
    assert hmc_emotion.load(tmp_path).model.dropout.p == 0.2


def test_the_best_preset_keeps_repeats_apart_and_leaves_frozen_encoders_alone():
    def best(method, **flags):
        return read_settings(method, {"preset": "best", **flags})

    for neural in (best("baseline"), best("fusion")):
        assert (neural.options.encoder, neural.options.max_length) == (
            "sentence-transformers/all-mpnet-base-v2",
            128,
        )
    assert best("baseline").split == read_settings("baseline", {}).split
    assert best("baseline", encoder="mine").options.encoder == "mine"
    for frozen in (best("features"), best("bose")):
        assert frozen.options.encoder is getattr(frozen.options, "max_length", None) is None


def test_frozen_layers_stay_frozen_in_the_first_stage(quick, tiny, tmp_path):
    hmc_emotion.train("intermediate", output_dir=tmp_path, **quick("intermediate", frozen_layers=1))
    for prefix, is_frozen in (("encoder.layer.0.", True), ("encoder.layer.1.", False)):
        before, after = weights(tiny(), prefix), weights(tmp_path, f"bert.{prefix}")
        assert before
        assert (unchanged(before, after) == before.keys()) == is_frozen


def test_class_weights_favour_the_rare_label(quick, tmp_path):
    frame = health_posts().assign(
        label=["rare"] * 24 + ["usual"] * 216
    )  # nothing to learn but rates

    def mean_probability(weighted):
        settings = quick(data=frame, class_weights=weighted, num_train_epochs=1)
        run = hmc_emotion.train("baseline", output_dir=tmp_path / str(weighted), **settings)
        logits = hmc_emotion.load(run.output_dir).logits(frame["text"].tolist())
        return torch.tensor(logits * run.metrics["run"]["temperature"]).softmax(1)[:, 0].mean()

    assert mean_probability(True) > mean_probability(False) + 0.1


@pytest.mark.parametrize("method", ["baseline", "multitask"])
def test_a_decoder_learns_and_stock_tools_read_untidy_posts_as_we_do(quick, tiny, tmp_path, method):
    run = hmc_emotion.train(method, output_dir=tmp_path, **quick(method, encoder=tiny("gpt2")))
    assert run.metrics["test"]["macro_f1"] > 0.8
    posts = ["  my flu pills \n", "cafe\u0301 study\r\nreport", "bieber"]
    stock = pipeline("text-classification", str(tmp_path))(posts, top_k=None)
    ours = hmc_emotion.load(tmp_path)
    for row, probabilities in zip(stock, ours.predict_proba(posts), strict=True):
        expected = {each["label"]: each["score"] for each in row}
        assert dict(zip(ours.classes_, probabilities, strict=True)) == pytest.approx(
            expected, abs=1e-4
        )


@pytest.mark.parametrize("method", ["baseline", "emotion", "multitask"])
def test_a_fit_is_scored_as_it_predicts_and_reads_only_long_posts_again(
    quick, tmp_path, monkeypatch, method
):
    job, reread = prepare(method, quick(method, max_length=11)), []
    outputs = TorchClassifier.outputs

    def watched(classifier, texts, **options):
        reread.extend(texts)
        return outputs(classifier, texts, **options)

    monkeypatch.setattr(TorchClassifier, "outputs", watched)
    fitted, posts = job.fit(tmp_path), job.splits.validation
    assert 0 < len(reread) < len(posts)
    assert fitted.validation_macro_f1 == macro_f1_of(posts, outputs(fitted.classifier, posts.texts))
