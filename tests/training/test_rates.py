import re

import pytest
import torch
from transformers import AutoModel, TrainingArguments

import hmc_emotion
from hmc_emotion import FusionForSequenceClassification, HealthTrainer
from hmc_emotion.encoders import Encoder


def rates_by_name(model, folder, **factors):
    args = TrainingArguments(folder, learning_rate=1.0, weight_decay=0.1)
    groups = HealthTrainer(model, args, **factors).create_optimizer().param_groups
    group_of = {parameter: group for group in groups for parameter in group["params"]}
    assert len(group_of) == sum(len(group["params"]) for group in groups)
    assert group_of[next(model.parameters())]["weight_decay"] == 0.1
    return {name: group_of[parameter]["lr"] for name, parameter in model.named_parameters()}


@pytest.mark.parametrize("architecture", ["bert", "roberta", "distilbert", "modernbert"])
def test_rates_fall_from_the_head_through_each_layer_to_the_embeddings(
    tiny, architecture, tmp_path
):
    model = Encoder(tiny(architecture)).with_new_head(None)
    rates = rates_by_name(model, tmp_path, head_rate_factor=7, layer_rate_decay=0.5)
    in_order = list(rates.values())
    layers = model.config.num_hidden_layers
    assert in_order == sorted(in_order)
    assert set(in_order) == {7, *(0.5**depth for depth in range(layers + 1))}


def test_both_encoders_of_a_fusion_get_the_same_rates(tiny, tmp_path):
    encoders = [AutoModel.from_pretrained(tiny()) for _ in range(2)]
    model = FusionForSequenceClassification.from_encoders(*encoders, num_labels=2)
    rates = rates_by_name(model, tmp_path, layer_rate_decay=0.5)
    health, emotion = (
        [rate for name, rate in rates.items() if name.startswith(part)]
        for part in ("health_encoder", "emotion_encoder")
    )
    assert health == emotion
    assert min(health) == 0.5 ** encoders[0].config.num_hidden_layers


@pytest.mark.parametrize(
    ("architecture", "lora"), [("bert", False), ("mpnet", True), ("modernbert", False)]
)
def test_frozen_layers_stay_as_they_were(tiny, quick, tmp_path, architecture, lora):
    settings = quick(encoder=tiny(architecture), frozen_layers=1, lora=lora, num_train_epochs=1)
    run = hmc_emotion.train("baseline", output_dir=tmp_path, **settings)
    before = Encoder(tiny(architecture)).bare().state_dict()
    after = hmc_emotion.load(run.output_dir).model.base_model.state_dict()
    changed = [name for name in after if not torch.equal(before[name], after[name])]
    assert any(".1." in name for name in changed)
    assert not [name for name in changed if re.search(r"embed|\.0\.|relative", name)]
    with pytest.raises(hmc_emotion.UserError, match="can be up to 1"):
        hmc_emotion.train("baseline", output_dir=tmp_path / "b", **quick(frozen_layers=2))
