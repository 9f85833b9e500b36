"""`risk replay` and `risk tune`: feed each history to a model in order, and apply a rule."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from annotated_types import Ge

from hmc_emotion.data.formats.cells import split_history
from hmc_emotion.data.formats.writing import check_output, write_table
from hmc_emotion.data.intake import load_histories
from hmc_emotion.data.labels import NO_LABEL
from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.posts import Posts
from hmc_emotion.errors import UserError
from hmc_emotion.inference.classifier import Classifier, decision_points
from hmc_emotion.inference.held_out import roles_in_run, training_columns, training_splits
from hmc_emotion.inference.journal import journal_for
from hmc_emotion.inference.load import load
from hmc_emotion.notices import count, muted, notice, progress
from hmc_emotion.options import build, convert
from hmc_emotion.outputs import writing
from hmc_emotion.risk.rules import DEFAULT_EVERY, DEFAULT_RULE, PAPER_RULES, AtRisk, Rule, Watch
from hmc_emotion.risk.score import SEEN, erisk_scores
from hmc_emotion.storage import digest

Every = Annotated[int, Ge(1)]
Metric = Literal["latency_weighted_f1", "f1", "erde_5", "erde_50"]
_THRESHOLDS = [round(0.05 * step, 2) for step in range(6, 19)]


@dataclass(frozen=True)
class Replay:
    """What a model made of each history at each of its decisions. Any rule can be applied to it."""

    users: pd.DataFrame  # subject, label, and how the model's run used them
    signals: list[list[tuple[int, float, bool]]]  # posts seen, score, at-risk label

    def decisions(self, rule: Rule) -> pd.DataFrame:
        watches = [Watch() for _ in self.signals]
        for watch, signals in zip(watches, self.signals, strict=True):
            for signal in signals:
                watch.decide(rule, *signal)
        table = self.users.join(pd.DataFrame(map(vars, watches)))
        return table[["subject", "label", "decision", "k", "score", SEEN]]

    def too_short(self, rule: Rule) -> pd.Series:
        return pd.Series([len(signals) < rule.run_length for signals in self.signals])


def risk_replay(
    model: str | Path | Classifier,
    histories: Any,
    output: str | Path | None = None,
    rule: str = DEFAULT_RULE,
    every: int = DEFAULT_EVERY,
    label: Sequence[str] | str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Each user's `subject, label, decision, k, score`, also written to `output` if given.

    Args:
        rule: `label` or a threshold, and maybe how many decisions running, as in `0.6x2`,
            which is also called `paper`.
        every: Decide after this many posts, and at a history's end.
        label: The model's labels that mean risk; by default `1`, `at-risk` or `positive`.
        options: How to read `histories`, such as `truth`.
    """
    chosen, data_options = Rule.parse(rule), build(DataOptions, options)
    if output:
        check_output(output)
    with writing("risk replay", [output], overwrite, data_options.read_files(histories)):
        classifier, posts = _load(model, histories, data_options)
        replayed = feed(classifier, posts, label, every, output)
        decisions, too_short = replayed.decisions(chosen), replayed.too_short(chosen)
        if output:
            write_table(decisions, output)
    at_risk = too_short & decisions["label"].eq(1).fillna(False)
    notice(f"Alerts for {decisions['decision'].sum():,} of {count(len(decisions), 'user')}.")
    if too_short.any():
        notice(
            f"Too few posts for the rule {chosen} at --every {every}: "
            f"{count(int(too_short.sum()), 'user')}, {at_risk.sum():,} of them labelled at risk."
        )
    return decisions


def risk_tune(
    model: str | Path | Classifier,
    histories: Any,
    every: int = DEFAULT_EVERY,
    metric: Metric = "latency_weighted_f1",
    label: Sequence[str] | str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Rules with their scores, the best first.

    They are scored on the model's validation users or, if `histories` has none, on users new to it.
    """
    metric = convert("metric", metric, Metric)
    classifier, posts = _load(model, histories, build(DataOptions, options))
    labelled, roles = posts.targets != NO_LABEL, _roles(classifier, posts)
    usable = labelled & (roles == ("validation" if "validation" in roles else ""))
    if not usable.any():
        raise UserError(f"{posts.origin.name} has no labelled user who is new or for validation.")
    notice(f"Tuning on {count(int(usable.sum()), 'user')}.")
    replayed = feed(classifier, posts.take(usable), label, every)
    if replayed.users["label"].nunique() < 2:
        raise UserError("Tuning needs users who are at risk, and users who are not.")
    grid = (Rule(*each) for each in product([None, *_THRESHOLDS], (1, 2, 3)))
    rules = dict.fromkeys([*map(Rule.parse, (DEFAULT_RULE, *PAPER_RULES)), *grid])
    table = pd.DataFrame(
        {"rule": str(rule), **erisk_scores(replayed.decisions(rule))} for rule in rules
    )
    lower_is_better = metric.startswith("erde")
    return table.sort_values(metric, ascending=lower_is_better, kind="stable", ignore_index=True)


def _load(model: Any, histories: Any, options: DataOptions) -> tuple[Classifier, Posts]:
    classifier = load(model, **options.outside_files)
    return classifier, load_histories(histories, options, training_columns(classifier))


def _roles(classifier: Classifier, posts: Posts) -> Any:
    """The split of the model's run that each user was in, or an empty name."""
    usable = posts.take((posts.targets != NO_LABEL) & np.array(posts.texts, object).astype(bool))
    with muted():
        splits = training_splits(classifier, usable)
    return roles_in_run(classifier, posts, splits)


def feed(
    classifier: Classifier, posts: Posts, label: Any, every: int, output: str | Path | None = None
) -> Replay:
    every, at_risk = convert("every", every, Every), AtRisk(classifier, label)
    truths = dict(enumerate(map(at_risk.truth, posts.label_names)))
    users = pd.DataFrame(
        {
            "subject": posts.frame["user"].tolist(),
            "label": pd.array([truths.get(target) for target in posts.targets.tolist()], "Int64"),
            SEEN: _roles(classifier, posts),
        }
    )
    histories = list(map(split_history, posts.texts))
    points = [decision_points(len(history), every) for history in histories]
    job = digest(posts.fingerprint, classifier.fingerprint(), every)
    with tempfile.TemporaryDirectory() as scratch:
        beside = Path(output) if output and output != "-" else Path(scratch, "decisions")
        with journal_for(beside, job, classifier.outputs([]).shape[1]) as journal:
            ends = np.cumsum(list(map(len, points)))
            with progress("Replaying", int(ends[-1]), "decision", len(journal)) as bar:
                for block in _remaining(classifier, histories, every, ends, len(journal)):
                    journal.append(block)
                    bar.update(len(block))
            signals = iter(at_risk.signals(journal.read(0, len(journal))))
    return Replay(
        users,
        [
            [(k, *signal) for k, signal in zip(ks, islice(signals, len(ks)), strict=True)]
            for ks in points
        ],
    )


def _remaining(
    classifier: Classifier, histories: list[list[str]], every: int, ends: Any, done: int
) -> Iterator[Any]:
    """The outputs after the first `done`. The history that a kill cut short is fed again."""
    first = int(np.searchsorted(ends, done, side="right"))
    repeated = done - (ends[first - 1] if first else 0)
    for block in classifier.running_outputs(histories[first:], every):
        yield block[repeated:]
        repeated = max(0, repeated - len(block))
