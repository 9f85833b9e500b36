"""A researcher's own loss, callbacks, model and method, and their tracker."""

import re

import pytest
import torch
from support.commands import ROOT
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from transformers import (
    AutoModelForSequenceClassification,
    BertForSequenceClassification,
    TrainerCallback,
)
from transformers.modeling_outputs import SequenceClassifierOutput

import hmc_emotion
from hmc_emotion import UserError
from hmc_emotion.methods import prepare


class MeanPooled(BertForSequenceClassification):
    def forward(self, input_ids, attention_mask, labels=None):
        hidden = self.bert(input_ids, attention_mask).last_hidden_state * attention_mask[..., None]
        logits = self.classifier(hidden.sum(1) / attention_mask.sum(1, keepdim=True))
        loss = None if labels is None else torch.nn.functional.cross_entropy(logits, labels)
        return SequenceClassifierOutput(loss, logits)


class Logs(TrainerCallback):
    def __init__(self):
        self.seen = {}

    def on_log(self, args, state, control, logs, **kwargs):
        self.seen |= logs


def constant(value):
    return lambda outputs, labels, num_items_in_batch: outputs.logits.sum() * 0 + value


def tags(folder):
    runs = {path.parent for path in folder.rglob("events.out.*")}
    return [set(EventAccumulator(str(run)).Reload().Tags()["scalars"]) for run in sorted(runs)]


@pytest.mark.parametrize("method", ["baseline", "fusion", "multitask"])
def test_a_loss_and_callbacks_reach_the_trainer(quick, tmp_path, method):
    logs, settings = Logs(), quick(method, max_steps=2)
    hmc_emotion.train(
        method, output_dir=tmp_path, callbacks=[logs], compute_loss_func=constant(123), **settings
    )
    assert logs.seen["train_loss"] == pytest.approx(123 + 0.5 * logs.seen.get("emotion_loss", 0))
    assert ("emotion_loss" in logs.seen) == (method == "multitask")
    assert "own code" in (tmp_path / "README.md").read_text()


def test_a_run_is_told_apart_by_its_code(quick):
    def fingerprints(value):
        return prepare("baseline", quick(compute_loss_func=constant(value))).fingerprints

    assert fingerprints(1) == fingerprints(1) != fingerprints(2)


def test_a_model_class_reads_all_its_tokens_and_no_other_class_stands_in(quick, tmp_path):
    run = hmc_emotion.train("baseline", output_dir=tmp_path, model=MeanPooled, **quick())
    assert run.metrics["test"]["macro_f1"] > 0.9
    with pytest.raises(UserError, match="model_class=MeanPooled"):
        hmc_emotion.load(tmp_path)
    classifier, post = hmc_emotion.load(tmp_path, model_class=MeanPooled), "my flu doctor study"
    stock = classifier.model(**classifier.tokenizer(post, return_tensors="pt")).logits.softmax(1)
    assert classifier.predict_proba([post])[0] == pytest.approx(stock[0].tolist(), abs=1e-5)


def test_a_whole_model_is_copied_and_brings_its_tokenizer(quick, tiny, tmp_path):
    model = AutoModelForSequenceClassification.from_pretrained(tiny("roberta"), num_labels=3)
    before = model.classifier.out_proj.weight.clone()
    hmc_emotion.train("baseline", output_dir=tmp_path / "a", model=model, **quick(encoder=None))
    assert hmc_emotion.load(tmp_path / "a").predict(["doctor pills"]) == ["health"]
    assert torch.equal(model.classifier.out_proj.weight, before)
    with pytest.raises(UserError, match="needs these 4 labels"):
        hmc_emotion.train("emotion", output_dir=tmp_path / "b", model=model, **quick("emotion"))


@pytest.mark.parametrize(
    ("method", "given", "message"),
    [
        ("fusion", {"model": MeanPooled}, "builds its own model"),
        ("features", {"callbacks": [Logs()]}, "no Trainer"),
        ("baseline", {"report_to": "comet_ml"}, "pip install comet_ml"),
        ("baseline", {"report_to": "tensorbored"}, "tensorbored is not supported"),
        ("baseline", {"batch_eval_metrics": True}, "Leave out --batch_eval_metrics"),
    ],
)
def test_what_cannot_work_is_refused_before_training(quick, tmp_path, method, given, message):
    with pytest.raises(UserError, match=message):
        hmc_emotion.train(method, output_dir=tmp_path / "out", **quick(method), **given)
    assert not (tmp_path / "out").exists()


def test_the_method_in_the_docs_is_searched_and_compared(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("hmc_emotion.training.neural.DEFAULT_ENCODER", tiny())
    monkeypatch.setattr("hmc_emotion.training.defaults._MIN_STEPS", 1)
    monkeypatch.setattr("hmc_emotion.training.neural.NeuralMethod.epochs", 1)
    examples = re.findall("```python\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.S)
    example, names = next(each for each in examples if "class Focal" in each), {}
    assert example.count("\n") < 30
    exec(example, names)
    assert "gamma" in names["found"].trials[1].params
    assert names["study"].results["method"].tolist() == ["baseline", "focal"]
    assert names["study"].results["validation_mean"].notna().all()


def test_a_tracker_gets_the_losses_and_the_test_scores_of_each_command(quick, tmp_path):
    settings = quick("multitask", report_to="tensorboard", max_steps=10)
    wanted = {"train/loss", "train/emotion_loss", "eval/macro_f1", "test/macro_f1"}
    hmc_emotion.train("multitask", output_dir=tmp_path / "train", **settings)
    hmc_emotion.search("multitask", output_dir=tmp_path / "search", trials=2, **settings)
    corpus = str(settings.pop("data"))
    study = {"corpora": [corpus], "methods": ["multitask"], "seeds": 2}
    hmc_emotion.compare(study, tmp_path / "compare", **settings)
    for command, expected in {"train": [1], "search": [0, 1], "compare": [1, 1]}.items():
        assert sorted(wanted <= each for each in tags(tmp_path / command)) == expected
