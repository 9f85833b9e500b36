import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support.encoders import tiny_config
from transformers import AutoModel, AutoModelForSequenceClassification

from hmc_emotion import FusionForSequenceClassification, MultiTaskBert
from hmc_emotion.models import packing
from hmc_emotion.models.anatomy import ARCHITECTURES
from hmc_emotion.models.packing import dropout
from hmc_emotion.models.padding_free import padding_free, supported_encoders

TESTED = ["bert", "roberta", "xlm-roberta", "electra", "albert", "distilbert"]
TESTED += ["mpnet", "modernbert"]


def encoder(architecture):
    return AutoModel.from_config(tiny_config(architecture, initializer_range=0.2))


def build(kind):
    torch.manual_seed(0)
    if kind in ("first_token", "pooler", "mean"):
        return FusionForSequenceClassification.from_encoders(
            encoder("roberta"), encoder("albert"), pooling=kind
        )
    if kind == "modernbert-mean":
        config = tiny_config("modernbert", initializer_range=0.2, classifier_pooling="mean")
        return AutoModelForSequenceClassification.from_config(config)
    if kind == "multitask":
        return MultiTaskBert.from_encoder(encoder("bert"))
    return AutoModelForSequenceClassification.from_config(tiny_config(kind, initializer_range=0.2))


def batch(lengths, side="right"):
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    mask = mask.flip(1) if side == "left" else mask
    ids = torch.randint(0, 30, mask.shape).masked_fill(~mask, 1)  # some real tokens are "[PAD]" too
    return {
        "input_ids": ids,
        "attention_mask": mask.long(),
        "labels": torch.arange(len(lengths)) % 2,
    }


def logits_and_gradients(model, inputs):
    model.zero_grad()
    output = model(**inputs)
    output.loss.backward()
    return output.logits, {
        name: each.grad for name, each in model.named_parameters() if each.grad is not None
    }


def test_every_fast_architecture_is_tested():
    assert {type(encoder(name)).__name__ for name in TESTED} == set(ARCHITECTURES)
    assert not supported_encoders(encoder("deberta-v2"))


@pytest.mark.parametrize(
    "kind", [*TESTED, "modernbert-mean", "first_token", "pooler", "mean", "multitask"]
)
@settings(max_examples=12)
@given(
    st.lists(st.integers(1, 60), min_size=1, max_size=9),
    st.sampled_from(["right", "right", "left"]),
)
def test_logits_and_gradients_equal_the_padded_ones(kind, lengths, side):
    model, inputs = build(kind).eval(), batch(lengths, side)
    padded = logits_and_gradients(model, inputs)
    with padding_free(model):
        packed = logits_and_gradients(model, inputs)
    torch.testing.assert_close(packed, padded, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", [*TESTED, "deberta-v2", "pooler", "multitask"])
@settings(max_examples=6)
@given(st.lists(st.integers(1, 60), min_size=1, max_size=9))
def test_the_kernels_of_prediction_give_the_stock_logits_and_are_then_taken_off(kind, lengths):
    model, inputs = build(kind).eval(), batch(lengths)
    with torch.inference_mode():
        stock = model(**inputs).logits
        with padding_free(model):
            torch.testing.assert_close(model(**inputs).logits, stock, atol=1e-4, rtol=1e-4)
    assert not any("forward" in vars(module) for module in model.modules())


@pytest.mark.parametrize("kind", ["bert", "mpnet"])
def test_the_training_form_of_attention_is_equal_too(kind):
    rates = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 1e-9}  # drops nothing
    model = AutoModelForSequenceClassification.from_config(
        tiny_config(kind, initializer_range=0.2, **rates)
    )
    inputs = batch([40, 37, 12, 9, 3])
    padded = logits_and_gradients(model.train(), inputs)
    with padding_free(model):
        torch.testing.assert_close(
            logits_and_gradients(model, inputs), padded, atol=1e-4, rtol=1e-4
        )


@pytest.mark.parametrize("kind", ["bert", "mpnet", "modernbert"])
def test_as_on_a_gpu_each_layer_attends_once_in_few_shapes(kind, monkeypatch):
    groups, attend, shapes = packing.attention_groups, packing._attention, []
    monkeypatch.setattr(packing, "attention_groups", lambda of, _: groups(of, torch.device("cuda")))
    monkeypatch.setattr(
        packing, "_attention", lambda *parts: shapes.append(parts[1].shape[:2]) or attend(*parts)
    )
    model = build(kind).eval()
    for lengths in ([50, 7, 3], [20, 61, 1], [55, 55, 55]):
        padded = logits_and_gradients(model, inputs := batch(lengths))
        with padding_free(model):
            packed = logits_and_gradients(model, inputs)
        torch.testing.assert_close(packed, padded, atol=1e-4, rtol=1e-4)
    assert shapes == [(3, 64)] * 6


def test_apples_gpus_keep_the_padded_path(monkeypatch):
    model = build("bert")
    monkeypatch.setattr(type(model.bert), "device", torch.device("mps"))
    assert not supported_encoders(model)


def test_no_padding_is_computed_and_the_model_is_left_as_it_was():
    model, rows = build("bert"), []
    for layer in model.bert.encoder.layer:
        layer.output.dense.register_forward_hook(
            lambda _, __, out: rows.append(out.shape[:-1].numel())
        )
    with padding_free(model):
        model(**batch([50, 7, 3]))
    model(**batch([50, 7, 3]))
    assert rows == [60, 3, 150, 150]


def test_dropout_drops_its_share_and_follows_the_seed():
    def draw():
        torch.manual_seed(1)
        return dropout(torch.ones(301, 333), 0.1)

    assert (draw() == 0).float().mean() == pytest.approx(0.1, abs=0.004)
    assert draw().mean() == pytest.approx(1, abs=0.005)
    assert torch.equal(draw(), draw())
    assert not torch.equal(draw(), dropout(torch.ones(301, 333), 0.1))
