"""The base of the methods that fine-tune an encoder."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from annotated_types import Ge, Gt, Le

from hmc_emotion.errors import UserError
from hmc_emotion.model_folder import DEFAULT_ENCODER
from hmc_emotion.options import option
from hmc_emotion.training.method import Fitted, Method, Options

if TYPE_CHECKING:
    from hmc_emotion.data.posts import Posts
    from hmc_emotion.training.batches import Tokens

EMOTION_PAPER = (
    "Aduragba, Yu and Cristea. Incorporating Emotions into Health Mention Classification Task on "
    "Social Media."
)
_BATCH = "per_device_train_batch_size"
_CHARACTERS_PER_TOKEN = 4.2


@dataclass(frozen=True, kw_only=True)
class EncoderOptions(Options):
    encoder: str | None = option(
        None, "Hub id or folder (default: all-MiniLM-L6-v2)", is_input=True
    )
    class_weights: bool | None = option(
        None, "make rare labels count as much as others (default: unless an encoder is trained)"
    )


@dataclass(frozen=True, kw_only=True)
class TokenOptions(EncoderOptions):
    max_length: Annotated[int, Ge(4)] | None = option(None, "tokens kept of a post (default: 512)")
    masking: Literal["short", "paper", "none"] = option(
        "short", "links and handles become http and @user (short), or <url> and <user> (paper)"
    )


@dataclass(frozen=True, kw_only=True)
class NeuralOptions(TokenOptions):
    dropout: Annotated[float, Ge(0), Le(1)] | None = option(None, "dropout before the head")
    head_rate_factor: Annotated[float, Gt(0)] = option(
        30.0, "the new head learns this many times as fast as the encoder"
    )
    layer_rate_decay: Annotated[float, Gt(0), Le(1)] = option(
        1.0, "each layer of the encoder learns this many times as fast as the one above"
    )
    frozen_layers: Annotated[int, Ge(0)] | None = option(
        None, "the embeddings and so many of the lowest layers do not learn, which is faster"
    )
    lora: bool = option(False, "train a small adapter, not the encoder's own weights")
    lora_rank: Annotated[int, Ge(1), Le(256)] = option(16, "the adapter's rank")


class NeuralMethod(Method):
    """an encoder with a softmax head"""

    options: NeuralOptions
    version = 2
    epochs: ClassVar[int] = 3  # unless the data is too small for that
    takes_own_model: ClassVar[bool] = True

    def prepare(self) -> None:
        from hmc_emotion.training.defaults import schedule, training_arguments

        if self.settings.code.model is not None and not self.takes_own_model:
            raise UserError(f"{self.name} builds its own model. Give yours to baseline.")
        own_encoder = getattr(self.settings.code.model, "name_or_path", None)
        self.encoder = self.start_from(self.options.encoder or own_encoder or DEFAULT_ENCODER)
        self.start = self.encoder.name  # whose weights `build_model` loads
        self.max_length = self.encoder.max_length(self.options.max_length)
        self.settle(encoder=self.encoder.name, max_length=self.max_length)
        if not self.has_dropout and "dropout" not in self.settings.given:
            self.settle(dropout=None)  # a preset's
        corpus = self.posts.origin.corpus
        if self.settings.preset == "paper" and corpus and corpus.paper_batch_size:
            self.trainer[_BATCH] = self.settings.given.get(_BATCH, corpus.paper_batch_size)
        width, given = self.encoder.config.hidden_size, self.settings.given
        self._check_frozen_layers()
        if self.options.lora:  # an adapter starts from nothing, as a head does
            self.trainer["learning_rate"] = given.get("learning_rate", min(1e-3, 0.384 / width))
            self.settle(head_rate_factor=given.get("head_rate_factor", 3.0))
        self.trainer = schedule(self.trainer, len(self.training_texts()), width, self.epochs)
        training_arguments(self.trainer, ".", padding_free=True)  # refuses what cannot work

    def _check_frozen_layers(self) -> None:
        frozen, layers = self.options.frozen_layers, self.encoder.config.num_hidden_layers
        if frozen is not None and frozen >= layers:
            raise UserError(
                f"{self.encoder.name} has {layers} layers, so --frozen_layers can be up to "
                f"{layers - 1}. To train a head alone, use the method adapt."
            )

    def fit(self, folder: Path) -> Fitted:
        from hmc_emotion.training.fine_tuning import fine_tune

        return fine_tune(self, folder)

    def build_model(self, **task: Any) -> Any:
        """`task` is the configuration's entries for the labels and the special tokens."""
        start = self.shelf.encoder(self.start)
        return start.with_new_head(self.options.dropout, self.settings.code.model, **task)

    def dataset(self, model: Any, posts: Posts) -> Any:
        """The training or validation posts, with the columns that the model and the loss take."""
        return self.tokens.dataset(posts)

    def trainer_arguments(self) -> dict[str, Any]:
        """For `HealthTrainer`, such as `compute_loss_func`."""
        return {"compute_loss_func": self.settings.code.compute_loss_func}

    def space(self, paper: bool) -> dict[str, Any]:
        dropout = {"dropout": {"low": 0, "high": 1 if paper else 0.3}} if self.has_dropout else {}
        if paper:  # Aduragba et al., "Multi-task Learning for Personal Health Mention Detection…"
            rates = {"low": 1e-6, "high": 1e-3, "log": True}
            return {_BATCH: [32, 64, 128], "learning_rate": rates, **dropout}
        # Narrow, so that ten to twenty trials can cover it.
        rate, epochs = (
            self.trainer["learning_rate"],
            max(1, round(self.trainer["num_train_epochs"])),
        )
        lengths = {"num_train_epochs": {"low": max(1, epochs - 1), "high": epochs + 2}}
        return {
            "learning_rate": {"low": rate / 3, "high": rate * 3, "log": True},
            **({} if self.trainer.get("max_steps", 0) > 0 else lengths),
            _BATCH: sorted({16, 32, self.trainer[_BATCH]}),
            **dropout,
        }

    def seconds(self) -> float:
        from hmc_emotion.training.hardware import training_seconds

        texts, steps = self.training_texts(), self.trainer.get("max_steps", 0)
        posts = max(0, steps) * self.trainer[_BATCH] or self.trainer["num_train_epochs"] * len(
            texts
        )
        tokens = posts * self.mean_tokens(texts)
        return training_seconds(self.encoder.config, tokens, self.options, self.trainer)

    def mean_tokens(self, texts: Collection[str]) -> float:
        lengths = (min(len(text) / _CHARACTERS_PER_TOKEN + 2, self.max_length) for text in texts)
        return sum(lengths) / len(texts)

    def training_texts(self) -> list[str]:
        return self.splits.train.single.texts

    @property
    def has_dropout(self) -> bool:
        return self.settings.code.model is None and bool(self.encoder.head_dropout)

    @property
    def tokens(self) -> Tokens:
        return self.shelf.tokens(self.encoder, self.options.masking, self.max_length)
