"""Feature fusion of a health encoder and an emotion encoder."""

from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import AutoModel, PreTrainedModel
from transformers.modeling_outputs import SequenceClassifierOutput
from transformers.utils import can_return_tuple

from .configuration_fusion import FusionConfig
from .modeling_common import PooledEncoderModel, health_loss


class FusionForSequenceClassification(PooledEncoderModel):
    """Two encoders read the same tokens; their pooled vectors, joined, feed one linear layer.

    ```python
    model = FusionForSequenceClassification.from_pretrained("runs/demo")
    tokenizer = AutoTokenizer.from_pretrained("runs/demo")
    logits = model(**tokenizer("my flu is back", return_tensors="pt")).logits
    model.config.id2label[int(logits.argmax())]  # 'health'
    ```
    """

    config_class = FusionConfig
    base_model_prefix = "fusion"

    def __init__(self, config: FusionConfig) -> None:
        super().__init__(config)
        self.health_encoder = AutoModel.from_config(config.health_config)
        self.emotion_encoder = AutoModel.from_config(config.emotion_config)
        self.dropout = nn.Dropout(config.classifier_dropout)
        width = config.health_config.hidden_size + config.emotion_config.hidden_size
        self.classifier = nn.Linear(width, config.num_labels or 2)
        self.post_init()

    @classmethod
    def from_encoders(
        cls, health: PreTrainedModel, emotion: PreTrainedModel, **config: Any
    ) -> Self:
        """A new model with copies of two `AutoModel` encoders that share a vocabulary."""
        configs: dict[str, Any] = {
            "health_config": health.config.to_dict(),
            "emotion_config": emotion.config.to_dict(),
        }
        model = cls(FusionConfig(**configs, **config))
        model.health_encoder.load_state_dict(health.state_dict())
        model.emotion_encoder.load_state_dict(emotion.state_dict())
        return model.train()

    def train(self, mode: bool = True) -> Self:
        # Here, not in `__init__`, because `from_pretrained` makes every parameter trainable anew.
        super().train(mode)
        if self.config.freeze_emotion_encoder:
            self.emotion_encoder.requires_grad_(False).eval()
        return self

    def get_input_embeddings(self) -> nn.Module:
        embeddings: nn.Module = self.health_encoder.get_input_embeddings()
        return embeddings

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        emotion_vectors: Tensor | None = None,
        **kwargs: Any,
    ) -> SequenceClassifierOutput:
        """`emotion_vectors` stands in for a frozen emotion encoder's output, computed earlier."""
        if emotion_vectors is None:
            emotion_vectors = self.pool(self.emotion_encoder, input_ids, attention_mask)
        health_vectors = self.pool(self.health_encoder, input_ids, attention_mask)
        logits = self.classifier(self.dropout(torch.cat([health_vectors, emotion_vectors], dim=-1)))
        loss: Any = None if labels is None else health_loss(logits, labels)
        return SequenceClassifierOutput(loss=loss, logits=logits)
