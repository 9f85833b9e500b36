"""Labelled posts, as every command sees them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import xxhash
from numpy.typing import NDArray

from hmc_emotion.data.corpora.catalogue import Corpus
from hmc_emotion.data.formats.cells import readable, split_history
from hmc_emotion.data.labels import NEGATIVE_EMOTIONS, Targets, label_key
from hmc_emotion.data.repeats import repeat_keys
from hmc_emotion.errors import UserError
from hmc_emotion.storage import digest


@dataclass(frozen=True)
class Origin:
    """Where posts came from, as it may be told in public: never a local path."""

    name: str
    corpus: Corpus | None = None
    hub_id: str | None = None
    parts: tuple[Origin, ...] = ()  # of pooled corpora


@dataclass(frozen=True)
class Posts:
    """`frame` has each post's text, repeat key, file and row, and maybe its group and given split.

    Where it has a `user`, each row is that user's history, as `post_or_history` joins it.
    `targets` holds positions in `label_names` or, for emotions, one 0/1 column for each name.
    """

    frame: pd.DataFrame
    targets: Targets
    label_names: list[str]
    origin: Origin
    unusable: pd.DataFrame  # the rows that lack a text or a label
    # For posts that have one of several labels, nobody knows which. Numbered after the labels.
    label_sets: tuple[tuple[int, ...], ...] = ()

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def texts(self) -> list[str]:
        """As the models read them."""
        return list(map(readable, self.texts_as_saved))

    @property
    def texts_as_saved(self) -> list[str]:
        """With their HTML entities. Stored fingerprints and repeat keys are made of these."""
        return list(self.frame["text"].tolist())

    @property
    def keys(self) -> NDArray[np.uint64]:
        return np.asarray(self.frame["key"])

    @property
    def weights(self) -> NDArray[np.float64]:
        """How many posts each stands for in a score: none, if it was picked and not drawn."""
        given = self.frame.get("weight")
        return np.ones(len(self)) if given is None else given.fillna(1).to_numpy(float)

    @property
    def multi_label(self) -> bool:
        return self.targets.ndim == 2

    @property
    def of_users(self) -> bool:
        return "user" in self.frame

    @property
    def unit(self) -> str:
        return "users" if self.of_users else "posts"

    @property
    def single(self) -> Posts:
        """Histories as their posts, each with its user's label. Posts as they are."""
        return self._posts_of_users if self.of_users else self

    @cached_property
    def _posts_of_users(self) -> Posts:
        histories = [list(filter(readable, split_history(text))) for text in self.texts_as_saved]
        posts = self.take(np.repeat(np.arange(len(self)), list(map(len, histories))))
        texts = list(chain.from_iterable(histories))
        frame = posts.frame.drop(columns="user").assign(text=texts, key=repeat_keys(texts))
        return replace(posts, frame=frame)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any text, label, weight or their order, and with nothing else."""
        content = xxhash.xxh3_128(self.targets.tobytes())
        for text in self.texts_as_saved:
            content.update(text.encode() + b"\0")
        if "weight" in self.frame:
            content.update(self.weights.round(6).tobytes())
        return digest(content.hexdigest(), self.label_names, *self.label_sets)

    def take(self, selection: NDArray[Any]) -> Posts:
        return replace(self, frame=self.frame.iloc[selection], targets=self.targets[selection])

    def among(self, keys: NDArray[np.uint64]) -> NDArray[np.bool_]:
        """Which of these repeat a post with one of `keys`. A history does if most of it does."""
        repeated = self.frame["key"].isin(keys)
        if self.of_users and len(keys):
            repeated |= self.single.frame["key"].isin(keys).groupby(level=0).mean() > 0.5
        return np.asarray(repeated)

    def ids_and_texts(self) -> Iterator[tuple[str, str]]:
        """Of every row that was read, usable or not."""
        for rows in (self.frame, self.unusable):
            yield from zip(rows["id"], map(readable, rows["text"]), strict=True)

    def own_rows(self) -> pd.DataFrame:
        """With the input's columns, if they were kept; else with the text, or the user."""
        if "cells" in self.frame:
            return pd.DataFrame(self.frame["cells"].tolist(), dtype=object)
        return self.frame[["user" if self.of_users else "text"]].reset_index(drop=True)

    def place(self, position: int) -> str:
        return f"{self.frame['file'].iloc[position]}, row {self.frame['row'].iloc[position]}"

    def label_counts(self) -> dict[str, int]:
        counts = (self.targets if self.multi_label else self.allowed).sum(axis=0)
        return dict(zip(self.label_names, counts.tolist(), strict=True))

    @property
    def allowed(self) -> NDArray[np.bool_]:
        """[posts, labels]: the label of each post, or each of its set."""
        labels = np.arange(len(self.label_names))
        rows = np.array([np.isin(labels, each) for each in (*labels, *self.label_sets)])
        return np.asarray(rows[self.targets])

    @cached_property
    def groups(self) -> NDArray[np.int64]:
        """A number for each label, shared by those that these posts do not tell apart."""
        groups = np.arange(len(self.label_names))
        for code, labels in enumerate(self.label_sets, start=len(groups)):
            if (self.targets == code).any():
                groups[np.isin(groups, groups[list(labels)])] = groups[list(labels)].min()
        return np.unique(groups, return_inverse=True)[1]

    def merged(self) -> Posts:
        """With each of `groups` as one label, as these posts can be scored."""
        if not self.label_sets:
            return self
        names = pd.Series(self.label_names).groupby(self.groups).agg(" or ".join).tolist()
        targets = self.groups[self.allowed.argmax(axis=1)]
        return replace(self, targets=targets, label_names=names, label_sets=())

    def decide(self, outputs: NDArray[Any]) -> NDArray[Any]:
        """A model's predictions, in the form of the targets of `merged`."""
        probabilities = outputs[:, : len(self.label_names)]
        if self.multi_label:
            return (probabilities >= 0.5).astype(np.int64)
        return np.asarray(self.groups[probabilities.argmax(axis=1)])

    def grouped(self, outputs: NDArray[Any]) -> NDArray[Any]:
        """A model's probabilities for the labels of `merged`."""
        groups = np.arange(len(self.label_names)) if self.multi_label else self.groups
        return np.asarray(outputs[:, : len(groups)] @ np.eye(groups.max() + 1)[groups])

    def with_labels(self, names: Sequence[str]) -> Posts:
        """The same emotion posts, with a column for each of `names`, such as a model's labels."""
        own, given = list(map(label_key, self.label_names)), list(map(label_key, names))
        if missing := [name for name in given if name not in own]:
            raise UserError(f"{self.origin.name} has no column for {', '.join(missing)}.")
        targets = self.targets[:, [own.index(name) for name in given]]
        return replace(self, targets=targets, label_names=list(names))

    def only_negative(self) -> Posts:
        """The negative emotions, and the posts that show one."""
        corpus = self.origin.corpus
        negative = NEGATIVE_EMOTIONS.union(corpus.also_negative if corpus else ())
        names = [name for name in self.label_names if name in negative]
        if len(names) < 2:
            raise UserError(
                f"--emotions negative needs two or more of these in {self.origin.name}: "
                f"{', '.join(sorted(negative))}. Or choose columns with --emotion_columns."
            )
        narrowed = self.with_labels(names)
        return narrowed.take(narrowed.targets.sum(axis=1) > 0)
