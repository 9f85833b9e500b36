"""Dated posts with a model's outputs, a chunk at a time: computed, or as `predict` wrote them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import xxhash

from hmc_emotion.arrays import Array
from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.dates import DateReader, date_column
from hmc_emotion.data.formats.tables import Table
from hmc_emotion.data.labels import MAX_LABEL_CHARACTERS, label_key, label_keys, tidy
from hmc_emotion.data.stream import Stream, text_column
from hmc_emotion.errors import UserError
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.held_out import training_columns
from hmc_emotion.inference.journal import journal_for
from hmc_emotion.inference.streaming import fill_journal
from hmc_emotion.notices import count, notice, progress
from hmc_emotion.storage import digest
from hmc_emotion.surveillance.options import TrendOptions

MAX_GROUPS = 5_000
MAX_CELLS = 1_000_000  # periods times groups
FREQUENCIES = {"day": "D", "week": "W", "month": "M"}
_IMPOSSIBLE = "with an impossible date"
_UNREAD = "that the model cannot read"
_CHECKED_ROWS = {"first chunk": 64, "later chunks": 8}
_TOLERANCE = 0.01  # allows for a spreadsheet's rounding, and another processor's


@dataclass(frozen=True)
class Chunk:
    periods: Array  # as pandas numbers them
    groups: list[str]
    outputs: Array


def wanted_columns(classifier: Classifier, options: TrendOptions) -> list[Wanted]:
    by = [Wanted.named("by", options.by, has_flag=False)] if options.by else []
    return [
        text_column(options, training_columns(classifier)),
        date_column(options.date_column, required=True),
        *by,
        Wanted.named("predicted_label", "predicted_label", required=False),
    ]


class DatedPosts:
    """Making one checks the whole input, so that no mistake waits until the model has run."""

    def __init__(self, classifier: Classifier, stream: Stream, options: TrendOptions) -> None:
        self._classifier, self._stream, self._options = classifier, stream, options
        self._dates = DateReader(options.date_order, options.timezone)
        self.group_names: dict[str, str] = {}  # by their keys
        self.left_out: Counter[str] = Counter()
        self._to_compute, self._content = 0, xxhash.xxh3_128()
        self._rows = self._posts = 0
        for table in stream:
            self._dates.learn_order(table)
            self._rows += len(table.frame)
        self._survey()

    def chunks(self, output: Path) -> Iterator[Chunk]:
        """Progress is kept beside `output`, and a killed run goes on from it."""
        classifier, start = self._classifier, 0
        job = digest(self._content.hexdigest(), classifier.fingerprint())
        raw = (table for table in self._stream if not table.roles["predicted_label"])
        texts = chain.from_iterable(self._counted(table)[0].texts() for table in raw)
        with journal_for(output, job, classifier.outputs([]).shape[1]) as journal:
            if self._to_compute:
                fill_journal(journal, classifier, texts, self._to_compute)
            for table, periods, _ in self._pass("Counting"):
                if table.roles["predicted_label"]:
                    outputs = self._written_outputs(table)
                else:
                    outputs, start = journal.read(start, len(periods)), start + len(periods)
                is_read = ~np.isnan(outputs[:, 0])
                self.left_out[_UNREAD] += int((~is_read).sum())
                yield Chunk(
                    periods[is_read], label_keys(table.take(is_read), "by"), outputs[is_read]
                )
        if unread := self.left_out[_UNREAD]:
            if unread == self._posts:
                raise UserError(f"No post is left to count. {classifier.why_unread}")
            notice(f"Left out {count(unread, 'post')}. {classifier.why_unread}")

    def _survey(self) -> None:
        span: list[int] = []
        files = set()
        for table, periods, left_out in self._pass("Checking"):
            self.left_out.update(left_out)
            if not len(periods):
                continue
            self._posts += len(periods)
            ends = [*span, periods.min(), periods.max()]
            span = [min(ends), max(ends)]
            self._note_groups(table)
            if table.roles["predicted_label"]:
                self._check_written(table, "later chunks" if table.name in files else "first chunk")
                files.add(table.name)
            else:
                self._to_compute += len(periods)
                self._content.update("\0".join([*table.texts(), ""]).encode())
        self._dates.report_impossible()
        for why, rows in self.left_out.items():
            if rows and why != _IMPOSSIBLE:
                notice(f"Left out {count(rows, 'row')} {why}.")
        if not span:
            raise UserError("No post is left to count. Each needs a text and a date.")
        if (span[1] - span[0] + 1) * len(self.group_names) > MAX_CELLS:
            raise UserError(
                f"The trend would be over the limit of {MAX_CELLS:,} rows. Give a longer --every "
                "or a coarser --by, or look for a mistyped year."
            )

    def _pass(self, name: str) -> Iterator[tuple[Table, Array, dict[str, int]]]:
        with progress(name, self._rows, "post") as bar:
            for table in self._stream:
                yield self._counted(table)
                bar.update(len(table.frame))

    def _counted(self, table: Table) -> tuple[Table, Array, dict[str, int]]:
        """The rows that count, their periods, and how many were left out for each reason."""
        texts, (dates, impossible) = table.texts(), self._dates.read(table)
        reasons = {
            "without a text": np.array([not text for text in texts], bool),
            _IMPOSSIBLE: impossible,
            "without a date": dates.isna(),
            "as retweets": np.array(table.reposts(), bool) & (not self._options.keep_retweets),
        }
        counts, left_out = np.ones(len(texts), bool), {}
        for why, applies in reasons.items():
            left_out[why], counts = int((counts & applies).sum()), counts & ~applies
        periods = dates[counts].to_period(FREQUENCIES[self._options.every]).asi8
        return table.take(counts), periods, left_out

    def _note_groups(self, table: Table) -> None:
        cells = table.role_cells("by")
        for cell in dict.fromkeys(cells):
            self.group_names.setdefault(label_key(cell), tidy(cell))
        # Group names reach the page, so posts must never pass for them.
        are_posts = 2 * sum(
            map(str.__eq__, map(str.strip, cells), table.texts(), strict=True)
        ) > len(cells)
        too_long = max(map(len, self.group_names)) > MAX_LABEL_CHARACTERS
        if are_posts or too_long or len(self.group_names) > MAX_GROUPS:
            raise UserError(
                f"--by needs a column of names, not of posts: at most {MAX_GROUPS:,} names of "
                f"{MAX_LABEL_CHARACTERS} characters."
            )

    def _written_outputs(self, table: Table) -> Array:
        classifier, columns = self._classifier, []
        names = list(classifier.columns(classifier.outputs([])))
        for name in (name for name in names if not name.startswith("predicted_")):
            found = Wanted.named(name, name, required=False).find(list(table.frame), table.name)
            if not found:
                raise _another_model(f"{table.name} has predictions, but no {name}")
            cells = [cell.replace(",", ".") for cell in table.cells(found[0])]
            columns.append(pd.to_numeric(pd.Series(cells), errors="coerce").to_numpy(float))
        outputs = np.column_stack(columns)
        is_read = np.array(list(map(classifier.can_read, table.texts())), bool)
        outputs[~is_read] = np.nan
        for row in table.frame.index[is_read & ~((outputs >= 0) & (outputs <= 1)).all(axis=1)]:
            raise _another_model(f"{table.name}, row {row} lacks a probability")
        return outputs

    def _check_written(self, table: Table, place: str) -> None:
        rows = np.unique(np.linspace(0, len(table.frame) - 1, _CHECKED_ROWS[place]).astype(int))
        texts = table.texts()
        expected = self._classifier.outputs([texts[row] for row in rows])
        differs = np.abs(self._written_outputs(table)[rows] - expected).max(axis=1) > _TOLERANCE
        for row in table.frame.index[rows[differs]]:
            raise _another_model(f"{table.name}, row {row}: this model gives other probabilities")


def _another_model(cause: str) -> UserError:
    return UserError(
        f"{cause}. Give the model and --text_column that `predict` had, or the unlabelled posts."
    )
