"""What a method is.

`--help` imports every method for its options, so this module, those of the base classes and those
in `methods/` import nothing heavy until a run needs it.
"""

import re
from abc import ABC, abstractmethod
from annotationlib import Format, get_annotations
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from hmc_emotion.errors import UserError
from hmc_emotion.training.own_code import code_fingerprint, is_own
from hmc_emotion.training.settings import Settings, make_settings

if TYPE_CHECKING:
    from hmc_emotion.data.posts import Posts
    from hmc_emotion.data.splits import Splits
    from hmc_emotion.encoders import Checkpoint, Encoder
    from hmc_emotion.inference.classifier import Classifier
    from hmc_emotion.training.shelf import Shelf


@dataclass(frozen=True)
class Fitted:
    classifier: Classifier
    validation_macro_f1: float
    facts: dict[str, Any] = field(default_factory=dict)  # for the run's public record
    track: Callable[[Mapping[str, Any]], None] = lambda scores: None  # see `Trackers.finish`
    extras: Mapping[str, Callable[[Path], None]] = field(default_factory=dict)  # see `save`
    scores: Mapping[str, Any] | None = None  # from a method that holds no posts out


@dataclass(frozen=True, kw_only=True)
class Options:
    """A method's own settings. Each field that `option` makes is a flag, a key and a keyword."""


class Method(ABC):
    """A way to train. An instance is a job: one run, with all its inputs read and checked.

    A subclass annotates `options` with its own class of them, and its docstring goes on the card.
    `train`, `search` and `compare` need nothing of it but what is declared here.
    """

    options: Options

    name: ClassVar[str]  # by default the class's, in snake case
    options_class: ClassVar[type[Options]] = Options
    citation: ClassVar[str | None] = None
    presets: ClassVar[dict[str, dict[str, Any]]] = {}
    # Raised when the same settings come to train another model, so that a study's records of
    # earlier training do not pass for current ones.
    version: ClassVar[int] = 1
    reads: ClassVar[tuple[str, ...]] = ()  # the flags for reading data that only it uses

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name") or re.sub(r"(?<=.)(?=[A-Z])", "_", cls.__name__).lower()
        annotated: Any = get_annotations(cls, format=Format.FORWARDREF)
        if isinstance(annotated.get("options"), str):  # under `from __future__ import annotations`
            annotated = get_annotations(cls, eval_str=True)
        cls.options_class = annotated.get("options", cls.options_class)

    def __init__(
        self, settings: Settings, shelf: Shelf | None = None, splits: Splits | None = None
    ) -> None:
        from hmc_emotion.training.shelf import Shelf

        if settings.data is None:
            raise UserError("Give the labelled posts with --data.")
        self.settings, self.shelf = settings, shelf or Shelf()
        self.options, self.trainer = settings.options, dict(settings.trainer)
        self.callbacks, self.split = list(settings.code.callbacks), settings.split
        self.posts = splits.train if splits else self.read_posts()
        self.splits = splits or self.make_splits()

        # What `prepare` finds that the run draws on. Records and fingerprints are made from these.
        self.stages: list[Method] = []  # trained first, once, and kept in the cache
        self.checkpoints: dict[str, Checkpoint] = {}
        self.other_data: dict[str, Splits] = {}
        self.other_inputs: dict[str, str] = {}  # their fingerprints

        self.prepare()

    @abstractmethod
    def prepare(self) -> None:
        """Load what else is needed and settle the defaults, so that no mistake waits for `fit`."""

    @abstractmethod
    def fit(self, folder: Path) -> Fitted:
        """Train, and look at no test post. Checkpoints may be kept in `folder`."""

    def space(self, paper: bool) -> dict[str, Any]:
        """What a search varies, in the form of a `--space` file."""
        return {}

    def seconds(self) -> float:
        """Roughly how long `fit` takes."""
        return len(self.splits.train.single) / 1_000

    def read_posts(self) -> Posts:
        return self.shelf.posts(self.settings.data, self.settings, "health")

    def make_splits(self) -> Splits:
        from hmc_emotion.data.splits import split_posts

        return split_posts(self.posts, **self.split)

    def other_scores(self, classifier: Classifier) -> dict[str, Any]:
        """For `metrics.json`, beside the validation and test scores."""
        return {}

    @classmethod
    def unused(cls, options: Any, given: Collection[str]) -> set[str]:
        """The settings that these options leave without a use."""
        return set()

    @classmethod
    def sample(cls, given: Collection[str]) -> dict[str, str]:
        """The settings that make a recipe run on the bundled sample."""
        return {"data": "demo"}

    def settle(self, **values: Any) -> None:
        self.options = replace(self.options, **values)

    def start_from(self, name: str, role: str = "encoder") -> Encoder:
        """Load an encoder. If it is one of our runs, what it has learned is no longer held out."""
        encoder = self.checkpoints[role] = self.shelf.encoder(name)
        self.splits = self.splits.unseen_by(encoder.learned_posts, encoder.name)
        return encoder

    def with_settings(self, overrides: Mapping[str, Any]) -> Self:
        """The job as it would have been, had these settings been given too."""
        values = {**self.settings.given, **self.settings.code.given, **overrides}
        return type(self)(make_settings(type(self), values), self.shelf)

    @cached_property
    def own_code(self) -> dict[str, Any]:
        return self.settings.code.given | ({"method": type(self)} if is_own(type(self)) else {})

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        parts: dict[str, Any] = {"data": self.posts, "split": self.splits}
        parts |= self.other_data | self.checkpoints
        code = {f"own_{name}": code_fingerprint(each) for name, each in self.own_code.items()}
        return {name: part.fingerprint for name, part in parts.items()} | self.other_inputs | code
