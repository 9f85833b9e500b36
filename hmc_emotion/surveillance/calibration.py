"""Where the model's errors are known from: its own record, or the user's labelled sample."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.posts import Posts
from hmc_emotion.errors import UserError
from hmc_emotion.evaluation.moments import Moments
from hmc_emotion.evaluation.vocabulary import Vocabulary
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.held_out import load_posts_for, roles_in_run, unseen_posts
from hmc_emotion.inference.streaming import outputs_with_progress
from hmc_emotion.model_folder import current_metrics
from hmc_emotion.notices import notice
from hmc_emotion.surveillance import periods
from hmc_emotion.surveillance.audit import Overall, overall_share
from hmc_emotion.surveillance.options import TrendOptions
from hmc_emotion.surveillance.prevalence import MIN_POSTS, Correction, Uncorrected
from hmc_emotion.surveillance.shift import Shift, shift_of

_CHANCE_GAP = 8  # in posts of the audit


class Calibration:
    def __init__(self, classifier: Classifier, chosen: list[int], options: TrendOptions) -> None:
        self.classifier, self.chosen = classifier, chosen
        self.metrics = current_metrics(classifier.folder) if classifier.folder else {}
        self.stored = False  # whether the correction rests on the model's own record
        self._audit: pd.DataFrame | None = None
        self.correction: Correction | Uncorrected
        sample = None if options.calibration_data is None else self._sample(options)
        if sample is None:
            self.correction = self._from_record()
            return
        try:
            self.correction = Correction(self._measure(sample).following(chosen), chosen)
        except UserError as refusal:
            if self._audit is None:
                raise
            # The share of the whole stream needs no correction, so an audit is never refused.
            try:
                self.correction, instead = self._from_record(), "uses the model's stored errors"
            except UserError:
                self.correction = Uncorrected(len(classifier.labels), chosen)
                instead = "is not corrected, and its intervals rule nothing out"
            notice(f"The sample cannot correct each period, so the curve {instead}. {refusal}")

    @property
    def audited(self) -> np.ndarray:
        """The repeat keys of an audit's posts."""
        return np.empty(0, np.uint64) if self._audit is None else self._audit["key"].to_numpy()

    def overall(
        self, sums: pd.DataFrame, places: pd.Series, options: TrendOptions
    ) -> Overall | None:
        """Of the time that the audit reaches. `places` has the periods of its posts that count."""
        if self._audit is None:
            return None
        audit, span = self._audit[self._audit["key"].isin(places.index)], {}
        if len(audit) < MIN_POSTS:
            if options.since or options.until or len(audit):
                notice(
                    "Too few of the audit's posts are among these for a share of the whole time."
                )
                return None
            audit = self._audit  # none is in the input, so it was drawn beside it
        else:
            ends = places.min(), places.max()
            inside = sums.query("@ends[0] <= period <= @ends[1]")
            # A sample misses a few early and late posts by chance, and a later dump altogether.
            if 1 - inside["people"].sum() / sums["people"].sum() > _CHANCE_GAP / len(audit):
                days = periods.starts(ends, options.every).strftime("%Y-%m-%d")
                sums, span = inside, {"since": days[0], "until": days[1]}
        mean = sums[[f"p{k}" for k in self.chosen]].to_numpy().sum() / sums["people"].sum()
        has_label, probability, weights = audit.drop(columns="key").to_numpy().T
        return replace(overall_share(has_label, probability, weights, mean), **span)

    def shifts(self, sums: pd.DataFrame, sample: list[str], by_condition: bool) -> pd.DataFrame:
        """The fields of each group's `Shift`. `sample` is of the whole stream."""
        totals, labels = sums.groupby("group").sum(), range(len(self.classifier.labels))
        if isinstance(self.correction, Uncorrected):
            return pd.DataFrame([Shift()] * len(totals), totals.index)
        words = np.inf if by_condition else 0  # one illness's posts are never the measured mix
        if self.stored and "vocabulary" in self.metrics and not by_condition:
            words = Vocabulary.from_record(self.metrics["vocabulary"]).distance(
                Vocabulary.of(sample)
            )
        means = totals.div(totals["people"], axis=0)
        columns = means[[f"p{k}" for k in labels]].to_numpy(), means["doubt"], totals["people"]
        found = [
            shift_of(self.correction.measured, self.chosen, probabilities, doubt, people, words)
            for probabilities, doubt, people in zip(*columns, strict=True)
        ]
        return pd.DataFrame(found, totals.index).assign(is_topic=float(by_condition))

    def _from_record(self) -> Correction:
        if "held_out" not in self.metrics:
            raise UserError(
                "This model has no record of its errors on single posts. Label a sample of your "
                "posts, as `label next --audit` draws one, and give it as --calibration_data."
            )
        stored = Moments.from_record(self.metrics["held_out"]).following(self.chosen)
        correction, self.stored = Correction(stored, self.chosen), True
        return correction

    def _sample(self, options: TrendOptions) -> Posts | None:
        # --text_column is the stream's, and the sample's too if it has such a column.
        reading = DataOptions(
            label_column=options.label_column, label_map=options.label_map, histories=False
        )
        classifier = self.classifier
        posts = load_posts_for(classifier, options.calibration_data, reading, options.text_column)
        is_learned = roles_in_run(classifier, posts) == "train"
        if is_learned.all() and "cross_validated" in classifier.record.facts:
            notice(
                "The model has learned from these labels, so its cross-validated errors are used."
            )
            return None
        return unseen_posts(classifier, posts)

    def _measure(self, sample: Posts) -> Moments:
        outputs = outputs_with_progress(self.classifier, sample.texts, "Calibrating", False)
        is_read = ~np.isnan(outputs[:, 0])  # the curve leaves the others out too
        sample, probabilities = sample.take(is_read), outputs[is_read, : len(sample.label_names)]
        if "weight" in sample.frame and len(sample):  # nothing says that another sample is random
            self._audit = sample.frame[["key"]].assign(
                has_label=_has_label(sample, self.chosen),
                probability=probabilities[:, self.chosen].sum(axis=1, dtype=float),
                weight=sample.weights,
            )
        return Moments.of(sample.targets, probabilities, sample.label_sets, sample.weights)


def _has_label(sample: Posts, chosen: Sequence[int]) -> np.ndarray:
    inside = sample.allowed[:, chosen].sum(axis=1)
    for position in np.flatnonzero((inside > 0) & (inside < sample.allowed.sum(axis=1))):
        raise UserError(f"{sample.place(int(position))}: its label may or may not be --label.")
    return np.asarray(inside > 0, float)
