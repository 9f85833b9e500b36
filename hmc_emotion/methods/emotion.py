"""The method `emotion`."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from hmc_emotion.options import option
from hmc_emotion.training.neural import EMOTION_PAPER, NeuralMethod, NeuralOptions

if TYPE_CHECKING:
    from hmc_emotion.data.posts import Posts


@dataclass(frozen=True, kw_only=True)
class EmotionOptions(NeuralOptions):
    emotions: Literal["all", "negative"] = option("all", "which emotions, and their posts, to use")

    def chosen(self, posts: Posts) -> Posts:
        return posts.only_negative() if posts.multi_label and self.emotions == "negative" else posts


class Emotion(NeuralMethod):
    """an encoder with a sigmoid output for each emotion"""

    options: EmotionOptions
    citation = EMOTION_PAPER
    reads = ("emotion_columns",)
    epochs = 1

    def read_posts(self) -> Posts:
        return self.options.chosen(self.shelf.posts(self.settings.data, self.settings, "emotion"))

    @classmethod
    def sample(cls, given: Collection[str]) -> dict[str, str]:
        return {"data": "demo_emotions"}
