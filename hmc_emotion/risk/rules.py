"""When to raise an alert."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hmc_emotion.arrays import Array
from hmc_emotion.data.labels import label_key, label_positions
from hmc_emotion.errors import UserError
from hmc_emotion.inference.classifier import Classifier

DEFAULT_RULE = "label"  # a run of two decisions never comes in a short history
_PAPER_DEFAULT = "0.6x2"
DEFAULT_EVERY = 5
PAPER_RULES = ("label", "0.6", "labelx2", "0.6x2", "0.7x2")
_AT_RISK = {"1", "at-risk", "at risk", "at_risk", "positive", "true", "yes"}
_NOT_AT_RISK = {"0", "control", "negative", "false", "no"}


@dataclass(frozen=True)
class Rule:
    """Alert once a condition holds at `run_length` decisions running."""

    threshold: float | None  # None: the predicted label is an at-risk one
    run_length: int

    @classmethod
    def parse(cls, text: object) -> Rule:
        name = str(text).strip().lower()
        match = re.fullmatch(
            r"(label|0|0?\.\d+)(?:x([1-9]\d*))?", _PAPER_DEFAULT if name == "paper" else name
        )
        if not match:
            raise UserError(
                f"Unknown rule {text!r}. Give paper; or label or a threshold, and maybe x and how "
                f"many times running, as in: {', '.join(PAPER_RULES)}."
            )
        return cls(None if match[1] == "label" else float(match[1]), int(match[2] or 1))

    def __str__(self) -> str:
        times = f"x{self.run_length}" if self.run_length > 1 else ""
        return f"{'label' if self.threshold is None else self.threshold}{times}"


@dataclass
class Watch:
    """One user under one rule. After an alert, nothing changes."""

    decision: int = 0
    k: int = 0  # posts seen at the last decision
    score: float = 0.0
    streak: int = 0

    def decide(self, rule: Rule, k: int, score: float, has_label: bool) -> None:
        if not self.decision:
            holds = has_label if rule.threshold is None else score > rule.threshold
            self.k, self.score, self.streak = k, score, self.streak + 1 if holds else 0
            self.decision = int(self.streak >= rule.run_length)


class AtRisk:
    """Which of a model's labels mean that a user is at risk."""

    def __init__(self, classifier: Classifier, names: Sequence[str] | str | None) -> None:
        self._keys = list(map(label_key, classifier.labels))
        names = names or [key for key in self._keys if key in _AT_RISK]
        if not names:
            known = ", ".join(classifier.labels)
            raise UserError(f"Say which of the model's labels mean risk, with --label: {known}.")
        self.positions = label_positions(names, classifier.labels)
        self._multi_label = classifier.multi_label

    def signals(self, outputs: Array) -> list[tuple[float, bool]]:
        """For each row, the probability of risk, and whether its label is an at-risk one."""
        probabilities = outputs[:, : len(self._keys)].astype(float)
        chosen = probabilities[:, self.positions]
        if self._multi_label:
            scores, has_label = chosen.max(axis=1), chosen.max(axis=1) >= 0.5
        else:
            scores, has_label = chosen.sum(axis=1), chosen.max(axis=1) == probabilities.max(axis=1)
        # Before any text, a history's probabilities are NaN, and say nothing.
        known = (score if score >= 0 else 0.0 for score in scores.tolist())
        return list(zip(known, has_label.tolist(), strict=True))

    def truth(self, label: str) -> int:
        """A user's true label as 0 or 1."""
        key = label_key(label)
        if key in self._keys:
            return int(self._keys.index(key) in self.positions)
        if key not in _AT_RISK | _NOT_AT_RISK:
            raise UserError(
                f"Cannot tell whether users labelled {label!r} are at risk. "
                "Label them 0 and 1, or with the model's labels."
            )
        return int(key in _AT_RISK)
