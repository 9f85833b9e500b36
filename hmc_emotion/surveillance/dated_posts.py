"""Reading a stream once, for all that counting needs of each post but the model's answer."""

import pickle
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import IO, Any

import numpy as np
import pandas as pd

from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.dates import DateReader, date_column
from hmc_emotion.data.formats.tables import Table
from hmc_emotion.data.labels import MAX_LABEL_CHARACTERS, label_key, label_keys, tidy
from hmc_emotion.data.repeats import bare_words, hashes
from hmc_emotion.data.sampling import Sample
from hmc_emotion.data.stream import Stream, text_column
from hmc_emotion.errors import UserError
from hmc_emotion.evaluation.vocabulary import SAMPLED_POSTS
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.held_out import training_columns
from hmc_emotion.inference.labelled import condition_finder
from hmc_emotion.notices import progress
from hmc_emotion.surveillance import periods
from hmc_emotion.surveillance.answers import Answers
from hmc_emotion.surveillance.options import CONDITION, TrendOptions

MAX_GROUPS = 5_000
IMPOSSIBLE = "with an impossible date"
# Of letters and digits: about seven English words, which strangers can write alike by chance.
_SHORT_BYTES = 30
_NOBODY = {"", "anonymous", "unknown", "deleted", "[removed]", "na", "n/a", "nan", "none", "null"}
# A row's number, or an id that a spreadsheet has rounded: other posts may have the same.
_WEAK_ID = re.compile(r"\d{1,9}(?:\.0)?|[\d.,]+[eE]\+\d+")


def wanted_columns(classifier: Classifier, options: TrendOptions) -> list[Wanted]:
    named = {"id": options.id_column, "user": options.user_column}
    is_column = options.by and not options.conditions
    by = Wanted.named("by", options.by, has_flag=False, required=not _asks_conditions(options))
    return [
        text_column(options, training_columns(classifier)),
        date_column(options.date_column, required=True),
        *(Wanted.named(role, name, is_given=True) for role, name in named.items() if name),
        *[by] * bool(is_column),
        Wanted.named("predicted_label", "predicted_label", required=False),
    ]


def _asks_conditions(options: TrendOptions) -> bool:
    return bool(options.conditions) or label_key(options.by or "") in (CONDITION, f"{CONDITION}s")


class DatedPosts:
    """Iterating gives the rows that have a text and a date, in frames that hold no text."""

    def __init__(self, stream: Stream, options: TrendOptions, answers: Answers) -> None:
        self._stream, self._options, self._answers = stream, options, answers
        self._dates = DateReader(options.date_order, options.timezone)
        self.group_names: dict[str, str] = {}  # by their keys
        self.left_out: Counter[str] = Counter()
        self.by_condition: bool | None = None  # the user's own column of that name comes first
        self.sample = Sample(SAMPLED_POSTS)
        self._rows = 0

    def __iter__(self) -> Iterator[pd.DataFrame]:
        # Only the last date may tell 01/02 from 02/01, so the rest waits on disk until then.
        with tempfile.TemporaryFile() as waiting:
            chunks = self._read(waiting)
            waiting.seek(0)
            with progress("Dating", self._rows, "post") as bar:
                for _ in range(chunks):
                    name, facts = pickle.load(waiting)
                    yield self._dated(Table(name, facts, {"date": ["date"]}))
                    bar.update(len(facts))
        self._dates.report_impossible()

    def _read(self, waiting: IO[bytes]) -> int:
        chunks = 0
        with progress("Reading", None, "post") as bar:
            for table in self._stream:
                self._dates.learn_order(table)
                facts = self._facts(table).assign(date=table.times())
                pickle.dump((table.name, facts), waiting)
                self._answers.note(table, facts["text"].to_numpy())
                self._rows, chunks = self._rows + len(facts), chunks + 1
                bar.update(len(facts))
        return chunks

    def _facts(self, table: Table) -> pd.DataFrame:
        texts = table.texts()
        words = bare_words(texts)
        facts = {
            "row": np.arange(len(texts)) + self._rows,
            "text": hashes(text.encode() for text in texts),
            "wording": hashes(words),
            "is_short": np.array([len(each) <= _SHORT_BYTES for each in words], bool),
            "has_text": np.array(list(map(bool, texts)), bool),
            "is_repost": np.array(table.reposts(), bool) & (not self._options.keep_retweets),
            **self._identities(table),
            **self._groups(table),
        }
        frame = pd.DataFrame(facts).set_axis(table.frame.index)
        self.sample.offer(facts["wording"], texts, facts["has_text"] & ~facts["is_repost"])
        return frame

    def _identities(self, table: Table) -> dict[str, Any]:
        """0 where unknown."""
        if self._options.count_every_post:
            return dict.fromkeys(("author", "post"), np.zeros(len(table.frame), np.uint64))
        authors = ["" if name in _NOBODY else name for name in map(str.casefold, table.authors())]
        ids = [
            "" if given.casefold() in _NOBODY else given
            for given in map(str.strip, table.role_cells("id"))
        ]
        posts = [
            f"{given.removesuffix('.0')}\0{author}\0{text}" if _WEAK_ID.fullmatch(given) else given
            for given, author, text in zip(ids, authors, table.texts(), strict=True)
        ]
        return {
            role: hashes(name.encode(errors="replace") for name in names)
            * np.array(list(map(bool, names)), bool)
            for role, names in (("author", authors), ("post", posts))
        }

    def _groups(self, table: Table) -> dict[str, Any]:
        by_condition = _asks_conditions(self._options) and not table.roles.get("by")
        if self.by_condition not in (None, by_condition):
            raise UserError(
                f"Only some inputs have a column {self._options.by}; see {table.name}. To find "
                "the conditions in the posts themselves, add --conditions."
            )
        self.by_condition, nothing = by_condition, pd.array([""] * len(table.frame), str)
        if by_condition:
            found = pd.array(list(map(self.conditions.of, table.texts())), str)
            return {"part": nothing, "conditions": found}
        if not self._options.by:
            return {"part": nothing, "conditions": nothing}
        self._note_names(table)
        return {"part": pd.array(label_keys(table, "by"), str), "conditions": nothing}

    @cached_property
    def conditions(self) -> Any:
        return condition_finder(self._options.conditions or True)

    def _note_names(self, table: Table) -> None:
        cells = table.role_cells("by")
        for cell in dict.fromkeys(cells):
            self.group_names.setdefault(label_key(cell), tidy(cell))
        # Group names reach the page, so posts must never pass for them.
        same = sum(
            cell.strip() == text != "" for cell, text in zip(cells, table.texts(), strict=True)
        )
        too_long = max(map(len, self.group_names), default=0) > MAX_LABEL_CHARACTERS
        if 2 * same > len(cells) or too_long or len(self.group_names) > MAX_GROUPS:
            raise UserError(
                f"--by needs a column of names, not of posts: at most {MAX_GROUPS:,} names of "
                f"{MAX_LABEL_CHARACTERS} characters."
            )

    def _dated(self, table: Table) -> pd.DataFrame:
        facts, options = table.frame, self._options
        times, impossible = self._dates.read(table)
        days = times.normalize()
        reasons = {
            "without a text": ~facts["has_text"].to_numpy(),
            IMPOSSIBLE: impossible,
            "without a date": times.isna(),
            "before --since": days < pd.Timestamp(options.since),
            "after --until": days > pd.Timestamp(options.until),
            "as retweets": facts["is_repost"].to_numpy(),
        }
        counts = np.ones(len(facts), bool)
        for why, applies in reasons.items():
            self.left_out[why] += int((counts & applies).sum())
            counts &= ~applies
        kept = facts[counts].drop(columns=["date", "has_text", "is_repost"])
        return kept.assign(time=times[counts], period=periods.numbers(times[counts], options.every))
