"""The method `multitask`."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from annotated_types import Ge

import hmc_emotion
from hmc_emotion.errors import UserError
from hmc_emotion.methods.second_task import PoolingOptions, SecondTaskMethod
from hmc_emotion.options import option

if TYPE_CHECKING:
    from hmc_emotion.inference.classifier import Classifier


@dataclass(frozen=True, kw_only=True)
class MultitaskOptions(PoolingOptions):
    emotion_weight: Annotated[float, Ge(0)] = option(
        0.5, "multitask: lambda, the emotion loss's weight"
    )


class Multitask(SecondTaskMethod):
    """one encoder shared by a health head and an emotion head"""

    options: MultitaskOptions
    citation = (
        "Aduragba et al. Multi-task Learning for Personal Health Mention Detection on Social Media."
    )
    has_dropout = True

    @classmethod
    def unused(cls, options: Any, given: Collection[str]) -> set[str]:
        if "emotion_model" in given:  # passing over it would train on other emotions
            raise UserError(
                "multitask learns from posts: give --emotion_data, not --emotion_model."
            )
        return set()

    def prepare(self) -> None:
        self.emotions = self.second_task()
        super().prepare()
        self.settle_pooling(self.options.pooling, self.encoder)

    def build_model(self, **task: Any) -> Any:
        from hmc_emotion.training.heads import start_at_base_rates

        options = self.options
        model = hmc_emotion.MultiTaskBert.from_encoder(
            self.encoder.bare(),
            emotion_labels=self.emotions.train.label_names,
            emotion_weight=options.emotion_weight,
            pooling=options.pooling,
            **({} if options.dropout is None else {"classifier_dropout": options.dropout}),
            **task,
        )
        start_at_base_rates(model.emotion_classifier, self.emotions.train)
        return model

    def trainer_arguments(self) -> dict[str, Any]:
        emotions = self.tokens.dataset(self.emotions.train)
        return super().trainer_arguments() | {"emotion_dataset": emotions}

    def other_scores(self, classifier: Classifier) -> dict[str, Any]:
        from hmc_emotion.inference.evaluate import scores_of

        test = self.emotions.test
        outputs = classifier.outputs(test.texts, every_post=True)[:, len(classifier.labels) :]
        return {"emotion_test": scores_of(test, outputs)}

    def space(self, paper: bool) -> dict[str, Any]:
        weights = {"low": 0, "high": 1} if paper else {"low": 0.05, "high": 1, "log": True}
        return super().space(paper) | {"emotion_weight": weights}

    def seconds(self) -> float:
        health, emotions = map(self.mean_tokens, (self.training_texts(), self.emotions.train.texts))
        return super().seconds() * (1 + emotions / health)
