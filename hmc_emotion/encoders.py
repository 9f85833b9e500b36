"""Pretrained encoders and their tokenizers."""

import copy
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_MASKED_LM_MAPPING,
    MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING,
    AutoConfig,
    AutoModel,
    AutoModelForSequenceClassification,
    PreTrainedModel,
    PreTrainedTokenizerFast,
)

from hmc_emotion.data.masking import Masking, with_masking
from hmc_emotion.data.seen import Keys, read_hashes
from hmc_emotion.errors import UserError
from hmc_emotion.integrity import check_whole
from hmc_emotion.model_folder import (
    find_model,
    fingerprint,
    is_ready,
    read_config,
)
from hmc_emotion.notices import notice
from hmc_emotion.pretrained import from_folder, length_limit, load_tokenizer

DEFAULT_MAX_LENGTH = 512
_HEAD_DROPOUT_NAMES = (
    *("classifier_dropout", "classifier_dropout_prob", "seq_classif_dropout"),
    *("cls_dropout", "pooler_dropout", "summary_last_dropout"),
)


class Checkpoint:
    """A model that a run draws on. Making one downloads it, so a bad name fails early."""

    def __init__(self, name: str | Path) -> None:
        self.name = str(name)
        self.folder = find_model(name, pickles=True)
        check_whole(self.folder)
        self.hub_id = None if Path(name).is_dir() or is_ready(name) else self.name

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.folder)

    @cached_property
    def learned_posts(self) -> Keys:
        return read_hashes(self.folder, ["train", "earlier"])


class Encoder(Checkpoint):
    def __init__(self, name: str | Path) -> None:
        super().__init__(name)
        if read_config(self.folder).get("model_type", "hmc-").startswith("hmc-"):
            raise UserError(
                f"{name} is not a single encoder. Name an encoder, or a baseline or emotion model."
            )
        self.config = from_folder(AutoConfig, self.folder)
        self._tokenizer = load_tokenizer(self.folder, read_config(self.folder))
        if is_ready(name):  # its own limit is that of its training, not of its encoder
            self._tokenizer.model_max_length = DEFAULT_MAX_LENGTH
        # Decoders come without a padding token. The mask hides it, so any token will do.
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
        if self._tokenizer.pad_token is None:
            raise UserError(f"{name} is not a text encoder: its tokenizer has no padding token.")

    @property
    def is_decoder(self) -> bool:
        kind = type(self.config)
        return kind in MODEL_FOR_CAUSAL_LM_MAPPING and kind not in MODEL_FOR_MASKED_LM_MAPPING

    @property
    def head_dropout(self) -> str | None:
        """The name that the configuration has for it."""
        return next((name for name in _HEAD_DROPOUT_NAMES if hasattr(self.config, name)), None)

    def max_length(self, asked: int | None) -> int:
        limit = length_limit(self.config, self._tokenizer)
        if asked and asked > limit:
            notice(f"{self.name} reads at most {limit} tokens, so posts are cut there.")
        return min(asked or DEFAULT_MAX_LENGTH, limit)

    def tokenizer(self, masking: Masking, max_length: int) -> Any:
        """A tokenizer that masks and knows its limit, and still does when saved and loaded."""
        source = self._tokenizer
        if not hasattr(source, "backend_tokenizer"):
            if masking != "none":
                raise UserError(
                    f"The tokenizer of {self.name} cannot hold masking. Give --masking none."
                )
            source.model_max_length = max_length
            return source
        # The generic class, since a `BertTokenizer` loses the masks when it is loaded.
        return PreTrainedTokenizerFast(
            tokenizer_object=with_masking(source.backend_tokenizer, masking),
            model_max_length=max_length,
            model_input_names=["input_ids", "attention_mask"],
            padding_side=source.padding_side,
            **source.special_tokens_map,
        )

    def check_same_vocabulary(self, other: Encoder) -> None:
        if self._tokenizer.get_vocab() != other._tokenizer.get_vocab():
            raise UserError(
                f"{self.name} and {other.name} have different vocabularies, so they cannot read "
                "the same tokens. Give the --encoder that the emotion model was trained from."
            )

    def bare(self) -> Any:
        """The encoder without a head, or any trace of the task that it last had."""
        model, report = from_folder(
            AutoModel, self.folder, dtype=torch.float32, output_loading_info=True
        )
        if missing := [key for key in report["missing_keys"] if "pooler" not in key]:
            raise UserError(
                f"{self.name} lacks the weights of its encoder, such as {min(missing)}."
            )
        model.config.update(
            {"problem_type": None, "id2label": None, "label2id": None, "architectures": None}
        )
        model.config.num_labels, model.config.name_or_path = 2, ""
        model.config.use_cache = False  # a decoder would keep each batch's keys and values
        vars(model.config).pop("hmc_emotion", None)
        return model

    def with_new_head(self, dropout: float | None, own: Any = None, **task: Any) -> Any:
        """The stock sequence classifier, with a new head even if the old one would fit.

        `own` is a class to use in its place, or a whole model, which is copied.
        """
        if isinstance(own, PreTrainedModel):
            return _copy_for_task(own, task)
        if own and not (isinstance(own, type) and issubclass(own, PreTrainedModel)):
            raise UserError("model must be a transformers.PreTrainedModel, or such a class.")
        encoder = self.bare()
        config = encoder.config
        if not own and type(config) not in MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING:
            raise UserError(
                f"transformers has no classifier for {self.name} ({config.model_type})."
            )
        config.update(task)
        if dropout is not None:
            if not self.head_dropout:
                raise UserError(
                    f"The head of {self.name} has no dropout setting. Leave out --dropout."
                )
            setattr(config, self.head_dropout, dropout)
        model = own(config) if own else AutoModelForSequenceClassification.from_config(config)
        inside = [each for each in model.modules() if type(each) is type(encoder)]
        if not inside:
            raise UserError(f"{type(model).__name__} has no {type(encoder).__name__} to load.")
        for each in inside:
            each.load_state_dict(encoder.state_dict(), strict=False)  # some drop the pooler
        return model


def _copy_for_task(model: Any, task: dict[str, Any]) -> Any:
    names, own = list(task["id2label"].values()), list(model.config.id2label.values())
    if len(own) != len(names) or (own != names and sorted(own) == sorted(names)):
        raise UserError(
            f"Your model needs these {len(names)} labels, in order: {', '.join(names)}."
        )
    model = copy.deepcopy(model).float()
    model.config.update(task)
    return model
