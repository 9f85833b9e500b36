"""The method `fusion`."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import hmc_emotion
from hmc_emotion.methods.second_task import FirstStageOptions, PoolingOptions, SecondTaskMethod
from hmc_emotion.options import option

if TYPE_CHECKING:
    from hmc_emotion.data.posts import Posts


@dataclass(frozen=True, kw_only=True)
class FusionOptions(PoolingOptions, FirstStageOptions):
    freeze_emotion_encoder: bool = option(False, "fusion: train the health encoder only")
    control: bool = option(False, "fusion: a second encoder that has had no emotion training")


class Fusion(SecondTaskMethod):
    """two encoders whose pooled vectors feed one linear layer"""

    options: FusionOptions
    presets = {"paper": {"pooling": "pooler"}}
    has_dropout = True

    @classmethod
    def unused(cls, options: FusionOptions, given: Collection[str]) -> set[str]:
        emotions = {"emotion_data", "emotion_model", "emotions", "emotion_epochs"}
        return emotions if options.control else set()

    def prepare(self) -> None:
        model = self.options.emotion_model
        emotions = None if model or self.options.control else self.second_task()
        if model:
            trained = self.start_from(model, "emotion_model")
            self.settle(max_length=trained.max_length(self.options.max_length))
        super().prepare()
        second = self.shelf.encoder(model) if model else self.encoder
        self.encoder.check_same_vocabulary(second)
        self.settle_pooling(self.options.pooling, *{self.encoder, second})
        self.second = (
            self.add_stage(emotions, self.options.emotion_epochs) if emotions else second.name
        )

    def build_model(self, **task: Any) -> Any:
        options = self.options
        return hmc_emotion.FusionForSequenceClassification.from_encoders(
            self.encoder.bare(),
            self.shelf.encoder(self.second).bare(),
            freeze_emotion_encoder=options.freeze_emotion_encoder,
            pooling=options.pooling,
            **({} if options.dropout is None else {"classifier_dropout": options.dropout}),
            **task,
        )

    def dataset(self, model: Any, posts: Posts) -> Any:
        if not self.options.freeze_emotion_encoder:
            return self.tokens.dataset(posts)
        from hmc_emotion.pretrained import run_model

        # A frozen encoder gives the same vectors in every epoch, so they are computed once.
        pool, tokens = partial(model.pool, model.emotion_encoder), self.tokens
        vectors = run_model(model, tokens.tokenizer, tokens.of(posts.texts), pool)
        return tokens.dataset(posts, emotion_vectors=vectors)

    def seconds(self) -> float:
        return 2 * super().seconds()
