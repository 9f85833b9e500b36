"""What every loaded model can do, whatever computes it."""

import copy
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import batched, chain
from pathlib import Path
from typing import Any, Self

import numpy as np
from tokenizers import Tokenizer

from hmc_emotion.arrays import Array
from hmc_emotion.data.formats.cells import NEXT_POST, post_or_history, split_history
from hmc_emotion.errors import UserError
from hmc_emotion.evaluation.scores import decide
from hmc_emotion.inference.long_posts import BACKGROUND, most_telling, windows
from hmc_emotion.inference.readable import Reader
from hmc_emotion.model_folder import CONFIG, READY_MODELS, fingerprint
from hmc_emotion.run_record import RunRecord

BLOCK_POSTS = 2_048


@dataclass(frozen=True)
class Source:
    """Where a model is loaded from, and with what."""

    folder: Path
    name: str | None = None  # on the Hub, or of a ready model
    files: Mapping[str, Any] = field(default_factory=dict)  # see `OutsideFiles`
    device: str | None = None
    model_class: Any = None


class Classifier(ABC):
    """Labels posts. One without text, or that the model cannot read, gets None and NaN.

    In place of a post, a list of posts is one user's history.

    ```python
    classifier = hmc_emotion.load("runs/demo")
    classifier.predict(["my flu is back", "this traffic is giving me a headache"])
    # ['health', 'figurative']
    ```
    """

    can_use_gpu = False
    max_length = 0  # see `backend_tokenizer`
    needs_ids = False  # whether it must be told its posts, with `identify`, before it labels them
    speed_advice = ""  # for a job that will take hours

    def __init__(self, config: Mapping[str, Any], source: Source | None = None) -> None:
        names = {int(position): name for position, name in config["id2label"].items()}
        self.labels: list[str] = [names[position] for position in sorted(names)]
        if len(set(self.labels)) < len(self.labels):
            raise UserError(
                f"The model's {CONFIG} gives two labels one name. To merge labels, add up their "
                "probabilities, or give `trend` several."
            )
        self.multi_label = config.get("problem_type") == "multi_label_classification"
        self.emotion_labels: list[str] = list(config.get("emotion_labels", ()))
        self.config, self.source, self.folder = (
            dict(config),
            source,
            source.folder if source else None,
        )

    @classmethod
    @abstractmethod
    def load(cls, source: Source, config: Mapping[str, Any]) -> Self: ...

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write all that `load` needs."""

    @abstractmethod
    def _compute(self, texts: Sequence[str]) -> Array:
        """For distinct posts that have text: the labels' probabilities, then the emotions'."""

    def identify(self, posts: Iterable[tuple[str, str]], files: Mapping[str, Any]) -> None:
        """Join the outside `files` to these posts, each an id and a text."""
        raise NotImplementedError

    @property
    def classes_(self) -> Array:
        """`labels`, as scikit-learn names them."""
        return np.array(self.labels)

    @cached_property
    def record(self) -> RunRecord:
        return RunRecord.read(self.folder)

    def push_to_hub(self, repo_id: str, **options: Any) -> str:
        """Publish the folder that it came from, as `hmc_emotion.push`. Returns its address."""
        from hmc_emotion.hub.push import push

        if not self.folder:
            raise UserError("Only a loaded model can be pushed.")
        return push(self.folder, repo_id, **options).url

    def outputs(self, texts: Iterable[Any], every_post: bool = False) -> Array:
        """One row per post: the probabilities of `labels`, then of `emotion_labels`.

        With `every_post`, even those that the model cannot read get them, as a fair score needs.
        """
        cleaned = list(map(post_or_history, _listed(texts)))
        posts = [text for text in dict.fromkeys(cleaned) if text and NEXT_POST not in text]
        posts = posts if every_post else list(filter(self.can_read, posts))
        histories = [text for text in dict.fromkeys(cleaned) if NEXT_POST in text]
        parts = [
            *map(self._compute_whole, batched(posts, BLOCK_POSTS)),
            *self.running_outputs(map(split_history, histories)),
            np.full((1, len(self.labels) + len(self.emotion_labels)), np.nan),  # for the others
        ]
        rows = {text: row for row, text in enumerate([*posts, *histories])}
        outputs = np.concatenate(parts, dtype=np.float32)[[rows.get(text, -1) for text in cleaned]]
        return np.nan_to_num(outputs, nan=1 / len(self.labels)) if every_post else outputs

    def can_read(self, post: str) -> bool:
        return self._reader.can_read(post)

    @property
    def why_unread(self) -> str:
        reason = "The model cannot read their language, or does not know their emoji or letters."
        is_general = self.source and self.source.name == READY_MODELS[0]
        return f"{reason} For other languages, use {READY_MODELS[1]}." if is_general else reason

    def _compute_whole(self, posts: Sequence[str]) -> Array:
        if not (tokenizer := self._uncut_tokenizer):
            return self._compute(posts)
        parts = [windows(post, tokenizer, self.max_length) for post in posts]
        blocks = batched(chain.from_iterable(parts), BLOCK_POSTS)
        outputs = np.concatenate(list(map(self._compute, blocks)))
        ends = np.cumsum(list(map(len, parts)))
        combined: Array = outputs[ends - 1]
        for post in (post for post, own in enumerate(parts) if len(own) > 1):
            rows = outputs[ends[post] - len(parts[post]) : ends[post]]
            combined[post] = most_telling(
                rows, self._background, len(self.labels), self.multi_label
            )
        return combined

    def backend_tokenizer(self) -> Tokenizer | None:
        """That of the model's encoder, which reads at most `max_length` tokens at once."""
        return None

    @cached_property
    def _uncut_tokenizer(self) -> Tokenizer | None:
        if tokenizer := copy.deepcopy(self.backend_tokenizer()):
            tokenizer.no_truncation()
            tokenizer.no_padding()
        return tokenizer

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self.record.languages, self._uncut_tokenizer)

    @cached_property
    def _background(self) -> Array:
        return np.asarray(self._compute(BACKGROUND).mean(axis=0))

    def evidence(self, posts: Sequence[str]) -> Array:
        """A row for each post. The sum of a history's rows is all that `from_evidence` needs."""
        outputs = self.outputs(posts)
        return np.column_stack([np.nan_to_num(outputs), ~np.isnan(outputs[:, 0])]).astype(float)

    def from_evidence(self, totals: Array) -> Array:
        """Unless a model knows better, the mean of the posts' probabilities."""
        means: Array = totals[:, :-1] / np.where(totals[:, -1:], totals[:, -1:], np.nan)
        return means

    def running_outputs(
        self, histories: Iterable[Sequence[str]], every: int | None = None
    ) -> Iterator[Array]:
        """In blocks, a row for each history at each of its `decision_points`."""

        def steps() -> Iterator[tuple[str, int, bool]]:
            for history in histories:
                points = set(decision_points(len(history), every))
                yield from ((post, k, k in points) for k, post in enumerate(history, start=1))

        earlier = None
        for block in batched(steps(), BLOCK_POSTS):
            posts, positions, is_due = zip(*block, strict=True)
            totals = self.evidence(posts)
            for total, k in zip(totals, positions, strict=True):
                if k > 1:
                    total += earlier
                earlier = total
            if any(is_due):
                yield self.from_evidence(totals[list(is_due)])

    def fingerprint(self) -> str:
        """Equal only for models that give the same answers."""
        return fingerprint(self.folder) if self.folder else uuid.uuid4().hex

    def predict_proba(self, texts: Iterable[Any]) -> Array:
        """[posts, labels], in the order of `labels`."""
        return self.outputs(texts)[:, : len(self.labels)]

    def predict_emotions(self, texts: Iterable[Any]) -> Array:
        """[posts, emotions] from a multi-task model, in the order of `emotion_labels`."""
        return self.outputs(texts)[:, len(self.labels) :]

    def predict(self, texts: Iterable[Any]) -> list[Any]:
        """Each post's label; from an emotion model, a list of them."""
        return _names(self.predict_proba(texts), self.labels, self.multi_label)

    def columns(self, outputs: Array) -> dict[str, Any]:
        """`outputs` as the columns that `predict` adds to a file."""
        main, emotions = np.split(outputs.astype(float).round(6), [len(self.labels)], axis=1)
        exact_main, exact_emotions = np.split(outputs, [len(self.labels)], axis=1)
        columns: dict[str, Any] = {
            "predicted_label": _cells(exact_main, self.labels, self.multi_label)
        }
        columns |= {f"p_{name}": main[:, k] for k, name in enumerate(self.labels)}
        if self.emotion_labels:
            columns["predicted_emotions"] = _cells(exact_emotions, self.emotion_labels, True)
            columns |= {
                f"emotion_{name}": emotions[:, k] for k, name in enumerate(self.emotion_labels)
            }
        return columns


def _listed(texts: Any) -> Iterable[Any]:
    """A table or a mapping would give its column names or keys for posts."""
    if getattr(texts, "ndim", 1) == 2 and texts.shape[1] == 1:
        return list(np.asarray(texts, dtype=object)[:, 0])
    is_table = any(hasattr(texts, name) for name in ("columns", "column_names"))
    if is_table or isinstance(texts, Mapping | bytes) or getattr(texts, "ndim", 1) != 1:
        raise UserError(
            f'Give a list of posts, or one column as frame["text"], not a {type(texts).__name__}.'
        )
    return [texts] if isinstance(texts, str) else map(_not_a_record, texts)


def _not_a_record(post: Any) -> Any:
    if isinstance(post, Mapping | tuple | set | bytes):
        raise UserError(f"A post must be text, and a history a list: not a {type(post).__name__}.")
    return post


def decision_points(posts: int, every: int | None) -> list[int]:
    """After every so many posts of a history, and at its end."""
    return [*range(every or posts, posts, every or posts), posts] if posts else []


def _names(probabilities: Array, names: Sequence[str], multi_label: bool) -> list[Any]:
    has_text = ~np.isnan(probabilities[:, 0])
    return [
        ([names[k] for k in np.flatnonzero(chosen).tolist()] if multi_label else names[chosen])
        if known
        else None
        for chosen, known in zip(decide(probabilities, multi_label), has_text, strict=True)
    ]


def _cells(probabilities: Array, names: Sequence[str], multi_label: bool) -> list[str | None]:
    return [
        "|".join(chosen) or "none" if isinstance(chosen, list) else chosen
        for chosen in _names(probabilities, names, multi_label)
    ]
