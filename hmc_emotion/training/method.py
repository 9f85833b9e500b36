"""What a method is given to train on, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.posts import Posts
from hmc_emotion.data.seen import read_hashes
from hmc_emotion.data.splits import Splits, split_posts, without_posts
from hmc_emotion.encoders import Checkpoint, Encoder
from hmc_emotion.errors import UserError
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.training.settings import Settings
from hmc_emotion.training.shelf import Shelf


@dataclass(frozen=True)
class Job:
    """Everything read and checked, so that no user's mistake is left to show up during training."""

    settings: Settings
    posts: Posts
    splits: Splits
    shelf: Shelf
    auxiliary: Splits | None = None  # emotion posts, or another health corpus
    encoder: Encoder | None = None
    emotion_model: Encoder | None = None
    teacher: Checkpoint | None = None
    other_inputs: dict[str, str] = field(default_factory=dict)  # their fingerprints, by name
    listener: Callable[[int, float], None] | None = None  # see `callbacks.Report`

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        others = {
            "auxiliary": self.auxiliary,
            "encoder": self.encoder,
            "emotion_model": self.emotion_model,
            "teacher": self.teacher,
        }
        return {
            "data": self.posts.fingerprint,
            "split": self.splits.fingerprint,
            **self.other_inputs,
        } | {name: part.fingerprint for name, part in others.items() if part is not None}

    @property
    def starting_points(self) -> list[Encoder]:
        return [each for each in (self.encoder, self.emotion_model) if each]

    @property
    def lineage(self) -> list[Checkpoint]:
        """The models whose sources and training posts are this one's too."""
        return [*self.starting_points, *filter(None, [self.teacher])]

    def with_auxiliary(self, data: Any, task: Any) -> Job:
        """Add a second task's posts, less any that the main task holds out."""
        settings = self.settings
        options = DataOptions(emotion_columns=settings.emotion_columns, texts=settings.texts)
        columns = DataOptions(text_column=settings.text_column, label_column=settings.label_column)
        posts = select_emotions(self.shelf.posts(data, options, task, columns), settings)
        reason = f"that repeated a held-out post of {self.posts.origin.name}"
        posts = without_posts(posts, self.splits.held_out_keys, reason)
        return replace(self, auxiliary=split_posts(posts))

    def without_posts_seen_earlier(self) -> Job:
        """A starting point that is one of our runs may have learned posts that we hold out."""
        splits = self.splits
        for start in self.starting_points:
            keys, reason = (
                read_hashes(start.folder, ["train", "earlier"]),
                f"held out here that {start.name} was trained on",
            )
            validation, test = (
                without_posts(part, keys, reason) for part in (splits.validation, splits.test)
            )
            if not len(validation) or not len(test):
                raise UserError(
                    f"{start.name} was trained on all the held-out posts. "
                    "Use the split that it had."
                )
            splits = Splits(splits.train, validation, test)
        return replace(self, splits=splits)


@dataclass(frozen=True)
class Fitted:
    classifier: Classifier
    save: Callable[[Path], None]
    validation_macro_f1: float
    facts: dict[str, Any] = field(default_factory=dict)  # for the run's public record


@dataclass(frozen=True)
class Method:
    """A way to train. `search`, `compare`, `push` and `predict` need nothing else of it."""

    about: str
    citation: str
    prepare: Callable[[Job], Job]  # loads what else it needs, and settles its defaults
    fit: Callable[[Job, Path], Fitted]  # may keep checkpoints in the folder
    uses: frozenset[str]  # of the settings that only some methods use
    task: Any = "health"


def select_emotions(posts: Posts, settings: Settings) -> Posts:
    return posts.only_negative() if posts.multi_label and settings.emotions == "negative" else posts
