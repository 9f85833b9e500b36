"""What the fusion and multi-task models share: pooling and losses."""

import torch
from torch import Tensor
from torch.nn import functional
from transformers import PreTrainedModel

# The target of a row that belongs to the other task.
IGNORED = -100


class PooledEncoderModel(PreTrainedModel):
    """A model whose heads read one vector per post from any `AutoModel` text encoder."""

    main_input_name = "input_ids"
    supports_gradient_checkpointing = True
    _supports_sdpa = True
    # Our losses are batch means. Without this, the Trainer takes `**kwargs` as a promise to scale
    # them, and does not divide by the accumulation steps.
    accepts_loss_kwargs = False

    def pool(
        self, encoder: PreTrainedModel, input_ids: Tensor, attention_mask: Tensor | None
    ) -> Tensor:
        mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        output = encoder(input_ids=input_ids, attention_mask=mask, return_dict=True)
        hidden: Tensor = output.last_hidden_state
        if self.config.pooling == "first_token":  # wherever it is: some tokenizers pad on the left
            return hidden[torch.arange(hidden.shape[0], device=hidden.device), mask.argmax(dim=1)]
        if self.config.pooling == "mean":
            return token_mean(hidden, mask)
        pooled: Tensor | None = output.get("pooler_output")
        if self.config.pooling != "pooler" or pooled is None:
            raise ValueError(
                f"{encoder.config.model_type} has no {self.config.pooling!r} pooling. "
                "Use first_token or mean."
            )
        return pooled


def token_mean(hidden: Tensor, mask: Tensor) -> Tensor:
    weights = mask.unsqueeze(-1).to(hidden.dtype)
    return (hidden * weights).sum(dim=1) / weights.sum(dim=1).clamp(min=1)


def health_loss(
    logits: Tensor, labels: Tensor, class_weights: Tensor | None = None, smoothing: float = 0.0
) -> Tensor:
    """Cross-entropy, averaged over the rows that have a label."""
    total = functional.cross_entropy(
        logits.float(), labels, class_weights, reduction="sum", label_smoothing=smoothing
    )
    return total / (labels != IGNORED).sum().clamp(min=1)


def emotion_loss(logits: Tensor, targets: Tensor, positive_weights: Tensor | None = None) -> Tensor:
    """Binary cross-entropy, averaged over the cells that have a target."""
    known = targets != IGNORED
    losses = functional.binary_cross_entropy_with_logits(
        logits.float(), targets.clamp(min=0).float(), pos_weight=positive_weights, reduction="none"
    )
    return (losses * known).sum() / known.sum().clamp(min=1)
