import pytest
from transformers import AutoModel, TrainingArguments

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
