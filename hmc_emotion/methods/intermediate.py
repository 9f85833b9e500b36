"""The method `intermediate`."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from hmc_emotion.methods.second_task import FirstStageOptions, SecondTaskMethod
from hmc_emotion.options import option


@dataclass(frozen=True, kw_only=True)
class IntermediateOptions(FirstStageOptions):
    source_data: Any = option(
        None, "intermediate: health posts to train on first, not emotions", is_input=True
    )


class Intermediate(SecondTaskMethod):
    """an encoder trained on a first task, then on this one with a new head"""

    options: IntermediateOptions

    @classmethod
    def unused(cls, options: IntermediateOptions, given: Collection[str]) -> set[str]:
        return set() if options.source_data is None else {"emotions", "emotion_epochs"}

    def prepare(self) -> None:
        if model := self.options.emotion_model:
            trained = self.start_from(model, "emotion_model")
            if encoder := self.settings.given.get("encoder"):
                self.shelf.encoder(encoder).check_same_vocabulary(trained)
            self.settle(encoder=model)
            super().prepare()
        else:
            first_task = self.second_task(self.options.source_data)
            super().prepare()
            self.start = self.add_stage(first_task, self.options.emotion_epochs)
