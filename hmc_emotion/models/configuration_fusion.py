"""Configuration of the two-encoder model."""

from typing import Any

from transformers import AutoConfig, PreTrainedConfig
from transformers.configuration_utils import SubConfigSpec


class FusionConfig(PreTrainedConfig):
    """Both encoders' configurations are held in full, so loading fetches nothing else.

    Args:
        health_config: The encoder that starts from a general checkpoint.
        emotion_config: The encoder that starts from an emotion model.
        pooling: `first_token`, `pooler` or `mean`.
        classifier_dropout: Dropout on the joined vectors.
        freeze_emotion_encoder: Keep the emotion encoder's weights as they are.
    """

    model_type = "hmc-fusion"
    sub_configs_defaults = {
        "health_config": SubConfigSpec(config_class=AutoConfig, model_type="bert"),
        "emotion_config": SubConfigSpec(config_class=AutoConfig, model_type="bert"),
    }

    health_config: Any = None
    emotion_config: Any = None
    pooling: str = "first_token"
    classifier_dropout: float = 0.1
    freeze_emotion_encoder: bool = False
    initializer_range: float = 0.02
