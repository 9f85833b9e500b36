import numpy as np
import pytest
import torch
from peft import AutoPeftModelForSequenceClassification
from safetensors.torch import load_file
from support.encoders import health_posts
from transformers import AutoTokenizer, pipeline

import hmc_emotion

POSTS = health_posts(6, seed=7)["text"].tolist()


@pytest.mark.parametrize("architecture", ["bert", "roberta", "distilbert", "modernbert", "gpt2"])
def test_an_adapter_learns_and_loads_with_ours_stock_tools_and_peft(
    quick, tiny, tmp_path, architecture
):
    settings = quick(encoder=tiny(architecture), lora=True, lora_rank=4, num_train_epochs=6)
    run = hmc_emotion.train("baseline", output_dir=tmp_path, **settings)
    assert run.metrics["test"]["macro_f1"] > 0.7
    ours = hmc_emotion.load(tmp_path).predict_proba(POSTS)
    stock = pipeline("text-classification", str(tmp_path), device="cpu")(POSTS)
    np.testing.assert_allclose([each["score"] for each in stock], ours.max(axis=1), atol=1e-4)

    adapted = AutoPeftModelForSequenceClassification.from_pretrained(
        tmp_path / "adapter", num_labels=3
    )
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    with torch.no_grad():
        logits = [adapted(**tokenizer(post, return_tensors="pt")).logits for post in POSTS]
    np.testing.assert_allclose(torch.cat(logits).softmax(dim=1), ours, atol=1e-4)


def test_only_the_linear_layers_change_and_by_a_low_rank(quick, tiny, tmp_path):
    hmc_emotion.train("baseline", output_dir=tmp_path, **quick(lora=True, lora_rank=2))
    trained = load_file(tmp_path / "model.safetensors")
    changes = {
        name: trained[f"bert.{name}"] - start
        for name, start in load_file(f"{tiny()}/model.safetensors").items()
    }
    assert not changes["embeddings.word_embeddings.weight"].any()
    query = changes["encoder.layer.0.attention.self.query.weight"]
    assert torch.linalg.matrix_rank(query, atol=1e-5) == 2


@pytest.mark.parametrize("method", ["fusion", "multitask"])
def test_our_own_models_take_an_adapter_too(quick, tmp_path, method):
    run = hmc_emotion.train(method, output_dir=tmp_path, **quick(method, lora=True))
    assert hmc_emotion.evaluate(tmp_path, quick()["data"]) == run.metrics["test"]
    assert run.metrics["test"]["macro_f1"] > 0.7
