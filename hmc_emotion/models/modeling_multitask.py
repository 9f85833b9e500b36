"""One encoder with a health head and an emotion head."""

from dataclasses import dataclass
from typing import Any, Self

from torch import Tensor, nn
from transformers import AutoModel, PreTrainedModel
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_multitask import MultiTaskConfig
from .modeling_common import PooledEncoderModel, emotion_loss, health_loss


@dataclass
class MultiTaskOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None
    emotion_logits: Tensor | None = None


class MultiTaskBert(PooledEncoderModel):
    """Any `AutoModel` text encoder, shared by two heads. One forward pass gives both outputs.

    ```python
    model = MultiTaskBert.from_pretrained("runs/multitask")
    tokenizer = AutoTokenizer.from_pretrained("runs/multitask")
    output = model(**tokenizer("my flu is back", return_tensors="pt"))
    output.logits.softmax(-1)  # in the order of model.config.id2label
    output.emotion_logits.sigmoid()  # in the order of model.config.emotion_labels
    ```
    """

    config_class = MultiTaskConfig
    base_model_prefix = "multitask"

    def __init__(self, config: MultiTaskConfig) -> None:
        super().__init__(config)
        self.encoder = AutoModel.from_config(config.encoder_config)
        self.dropout = nn.Dropout(config.classifier_dropout)
        width = config.encoder_config.hidden_size
        self.classifier = nn.Linear(width, config.num_labels or 2)
        self.emotion_classifier = nn.Linear(width, len(config.emotion_labels))
        self.post_init()

    @classmethod
    def from_encoder(cls, encoder: PreTrainedModel, **config: Any) -> Self:
        """A new model with a copy of an `AutoModel` encoder."""
        model = cls(MultiTaskConfig(encoder_config=encoder.config.to_dict(), **config))
        model.encoder.load_state_dict(encoder.state_dict())
        return model

    def get_input_embeddings(self) -> nn.Module:
        embeddings: nn.Module = self.encoder.get_input_embeddings()
        return embeddings

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        emotion_targets: Tensor | None = None,
        **kwargs: Any,
    ) -> MultiTaskOutput:
        """Rows of both tasks can share a batch, each with -100 as its target in the other task.

        `emotion_targets` avoids the word "label": a Trainer would then need it to evaluate.
        """
        pooled = self.dropout(self.pool(self.encoder, input_ids, attention_mask))
        logits, emotion_logits = self.classifier(pooled), self.emotion_classifier(pooled)
        loss = None if labels is None else health_loss(logits, labels)
        if emotion_targets is not None:
            weighted = self.config.emotion_weight * emotion_loss(emotion_logits, emotion_targets)
            loss = weighted if loss is None else loss + weighted
        return MultiTaskOutput(loss=loss, logits=logits, emotion_logits=emotion_logits)
