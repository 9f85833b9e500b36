"""What every loaded model can do, whatever computes it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hmc_emotion.data.cells import cell_text, clean_text
from hmc_emotion.errors import UserError
from hmc_emotion.evaluation.scores import Array, decide

BLOCK_POSTS = 2_048


class Classifier(ABC):
    """Labels posts. A post without text gets the label None and NaN probabilities.

    ```python
    classifier = hmc_emotion.load("runs/demo")
    classifier.predict(["my flu is back", "this traffic is giving me a headache"])
    # ['health', 'figurative']
    ```
    """

    folder: Path | None = None  # where it was loaded from
    source: tuple[str, str | None] | None = (
        None  # the MODEL and revision that another machine needs
    )
    can_use_gpu = False
    speed_advice = ""  # for a job that will take hours

    def __init__(self, config: Mapping[str, Any]) -> None:
        names = {int(position): name for position, name in config["id2label"].items()}
        self.labels: list[str] = [names[position] for position in sorted(names)]
        self.multi_label = config.get("problem_type") == "multi_label_classification"
        self.emotion_labels: list[str] = list(config.get("emotion_labels", ()))

    @abstractmethod
    def _compute(self, texts: Sequence[str]) -> Array:
        """For distinct posts that have text: the labels' probabilities, then the emotions'."""

    def use_metamap(self, files: Sequence[str], posts: Iterable[tuple[str, str]]) -> None:
        """For a model trained on MetaMap's output: that output for these (id, text) pairs."""
        raise UserError("This model was not trained on MetaMap's output. Leave out --metamap.")

    def outputs(self, texts: Iterable[str | None]) -> Array:
        """One row per post: the probabilities of `labels`, then of `emotion_labels`."""
        cleaned = [
            clean_text(cell_text(text)) for text in ([texts] if isinstance(texts, str) else texts)
        ]
        distinct = [text for text in dict.fromkeys(cleaned) if text]
        blocks = (
            distinct[start : start + BLOCK_POSTS] for start in range(0, len(distinct), BLOCK_POSTS)
        )
        no_text = np.full((1, len(self.labels) + len(self.emotion_labels)), np.nan)
        computed = np.concatenate([*map(self._compute, blocks), no_text], dtype=np.float32)
        rows = {text: row for row, text in enumerate(distinct)}
        return computed[[rows.get(text, -1) for text in cleaned]]

    def predict_proba(self, texts: Iterable[str | None]) -> Array:
        """[posts, labels], in the order of `labels`."""
        return self.outputs(texts)[:, : len(self.labels)]

    def predict_emotions(self, texts: Iterable[str | None]) -> Array:
        """[posts, emotions] from a multi-task model, in the order of `emotion_labels`."""
        return self.outputs(texts)[:, len(self.labels) :]

    def predict(self, texts: Iterable[str | None]) -> list[Any]:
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
