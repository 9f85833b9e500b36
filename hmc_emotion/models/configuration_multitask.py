"""Configuration of the one-encoder, two-head model."""

from collections.abc import Sequence
from typing import Any

from transformers import AutoConfig, PreTrainedConfig
from transformers.configuration_utils import SubConfigSpec


class MultiTaskConfig(PreTrainedConfig):
    """`id2label` names the health classes, and `emotion_labels` the emotions.

    Args:
        encoder_config: The shared encoder, in full, so loading fetches nothing else.
        emotion_labels: One name for each output of the emotion head.
        emotion_weight: λ in loss = health + λ * emotion.
        pooling: `first_token`, `pooler` or `mean`.
        classifier_dropout: Dropout before both heads.
    """

    model_type = "hmc-multitask"
    sub_configs_defaults = {
        "encoder_config": SubConfigSpec(config_class=AutoConfig, model_type="bert"),
    }
    # So that a Trainer's `compute_metrics` gets the health logits alone, as for any classifier.
    keys_to_ignore_at_inference = ["emotion_logits"]

    encoder_config: Any = None
    emotion_labels: Sequence[str] = (
        "anger",
        "disgust",
        "fear",
        "joy",
        "neutral",
        "sadness",
        "surprise",
    )
    emotion_weight: float = 0.5
    pooling: str = "first_token"
    classifier_dropout: float = 0.1
    initializer_range: float = 0.02
