"""What the methods share that learn a second task, beside the main one or before it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from annotated_types import Ge

from hmc_emotion.data.options import DataOptions
from hmc_emotion.errors import UserError
from hmc_emotion.methods.baseline import Baseline
from hmc_emotion.methods.emotion import Emotion, EmotionOptions
from hmc_emotion.options import option
from hmc_emotion.training.neural import EMOTION_PAPER, NeuralMethod
from hmc_emotion.training.settings import make_settings

if TYPE_CHECKING:
    from hmc_emotion.data.splits import Splits
    from hmc_emotion.encoders import Encoder

_SOURCES = ("emotion_data", "emotion_model", "source_data")
# The main task's schedule and seed stay out, so that all its runs share one first stage.
_INHERITED = (
    *("encoder", "preset", "max_length", "masking", "frozen_layers"),
    *("use_cpu", "bf16", "fp16", "tf32", "ddp_backend", "activation_checkpointing"),
    *("save_steps", "full_determinism", "disable_tqdm"),
)


@dataclass(frozen=True, kw_only=True)
class SecondTaskOptions(EmotionOptions):
    emotion_data: Any = option(None, "posts with emotions (default: goemotions)", is_input=True)


@dataclass(frozen=True, kw_only=True)
class FirstStageOptions(SecondTaskOptions):
    emotion_model: str | None = option(
        None, "a trained emotion model, in place of emotion_data", is_input=True
    )
    emotion_epochs: Annotated[float, Ge(0.001)] | None = option(None, "epochs of the emotion stage")

    def __post_init__(self) -> None:
        if len(given := [name for name in _SOURCES if vars(self).get(name) is not None]) > 1:
            raise UserError(f"Give only one of --{' and --'.join(given)}.")


@dataclass(frozen=True, kw_only=True)
class PoolingOptions(SecondTaskOptions):
    pooling: Literal["first_token", "pooler", "mean"] = option(
        "first_token", "fusion, multitask: the vector that the head reads; a decoder's is mean"
    )


class SecondTaskMethod(NeuralMethod):
    options: SecondTaskOptions
    citation = EMOTION_PAPER
    reads = ("emotion_columns",)
    takes_own_model = False

    @classmethod
    def sample(cls, given: Collection[str]) -> dict[str, str]:
        has_second_task = {*_SOURCES, "control"}.intersection(given)
        return {"data": "demo"} | ({} if has_second_task else {"emotion_data": "demo_emotions"})

    def second_task(self, health_data: Any = None) -> Splits:
        """The emotion posts or `health_data`, less any that the main task holds out."""
        from hmc_emotion.data.splits import split_posts, without_posts

        settings, data = self.settings, health_data
        if data is None:
            data = "goemotions" if self.options.emotion_data is None else self.options.emotion_data
            self.settle(emotion_data=data)
        options = DataOptions(emotion_columns=settings.emotion_columns, texts=settings.texts)
        columns = DataOptions(text_column=settings.text_column, label_column=settings.label_column)
        posts = self.shelf.posts(
            data, options, "emotion" if health_data is None else "health", columns
        )
        reason = f"that repeated a held-out post of {self.posts.origin.name}"
        posts = without_posts(self.options.chosen(posts), self.splits.held_out_keys, reason)
        splits = self.other_data["auxiliary"] = split_posts(posts)
        return splits

    def add_stage(self, splits: Splits, epochs: float | None) -> str:
        """Have the encoder trained on `splits` first. Returns the folder that it will be in."""
        from hmc_emotion.training.run import stage_folder

        main = vars(self.settings) | vars(self.options) | self.trainer
        values = {name: main.get(name) for name in _INHERITED} | {"data": splits.train.origin.name}
        method = Emotion if splits.train.multi_label else Baseline
        if method is Emotion:
            values |= {"emotions": self.options.emotions, "num_train_epochs": epochs}
        self.stages.append(method(make_settings(method, values), self.shelf, splits))
        return str(stage_folder(self.stages[-1]))

    def settle_pooling(self, pooling: str, *encoders: Encoder) -> None:
        if self.encoder.is_decoder and pooling != "mean":  # its first token sees no other
            if "pooling" in self.settings.given:
                raise UserError(f"{self.encoder.name} is a decoder. Give --pooling mean.")
            self.settle(pooling="mean")
        elif pooling == "pooler":
            for each in (each for each in encoders if getattr(each.bare(), "pooler", None) is None):
                raise UserError(
                    f"{each.config.model_type} encoders have no pooler. "
                    "Give --pooling first_token or mean."
                )
