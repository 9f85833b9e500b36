"""The fusion and multi-task models. Importing this package registers them with the Auto classes.

`save_pretrained` copies the `configuration_*` and `modeling_*` files into the checkpoint, where
they must run without this package. So they import only torch, transformers and each other.
"""

from transformers import AutoConfig, AutoModelForSequenceClassification

from .configuration_fusion import FusionConfig
from .configuration_multitask import MultiTaskConfig
from .modeling_fusion import FusionForSequenceClassification
from .modeling_multitask import MultiTaskBert

__all__ = ["FusionConfig", "FusionForSequenceClassification", "MultiTaskBert", "MultiTaskConfig"]

for _config, _model in (
    (FusionConfig, FusionForSequenceClassification),
    (MultiTaskConfig, MultiTaskBert),
):
    AutoConfig.register(_config.model_type, _config, exist_ok=True)
    AutoModelForSequenceClassification.register(_config, _model, exist_ok=True)
    _config.register_for_auto_class()
    _model.register_for_auto_class("AutoModelForSequenceClassification")
