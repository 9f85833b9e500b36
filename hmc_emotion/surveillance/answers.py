"""The model's answer to each text: as `predict` wrote it, from the cache, or computed now."""

import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import batched, compress
from pathlib import Path

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from hmc_emotion.arrays import Array
from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.tables import Table
from hmc_emotion.data.repeats import hashes
from hmc_emotion.data.stream import Stream
from hmc_emotion.errors import UserError
from hmc_emotion.inference.classifier import BLOCK_POSTS, Classifier
from hmc_emotion.inference.journal import Journal
from hmc_emotion.inference.streaming import Labelling
from hmc_emotion.storage import cache_dir, digest

_CHECKED_ROWS = {"first chunk": 64, "later chunks": 8}
_TOLERANCE = 0.01  # allows for a spreadsheet's rounding, and another processor's
_ROWS_AT_ONCE = 200_000
_VERSION = 1  # of how a post becomes an answer, apart from the model's own files


class Answers:
    """Fills the table `answers`: a text's hash, and its outputs as `p0`, `p1` and so on."""

    def __init__(self, classifier: Classifier, database: DuckDBPyConnection, scratch: Path) -> None:
        self._classifier, self._database = classifier, database
        self.columns = [f"p{k}" for k in range(len(classifier.labels + classifier.emotion_labels))]
        cache = cache_dir("answers") if classifier.folder else scratch
        self._folder = cache / digest(classifier.fingerprint(), _VERSION)
        self._rows: Counter[str] = Counter()  # by file
        database.execute(
            f"CREATE TABLE known (text UBIGINT, {' FLOAT, '.join(self.columns)} FLOAT)"
        )

    def note(self, table: Table, texts: Array) -> None:
        """To be shown each chunk of the stream, with the hashes of its texts."""
        if table.roles["predicted_label"] and len(texts):
            outputs = self._written(table)
            self._check(table, outputs, "later chunks" if self._rows[table.name] else "first chunk")
            self._add(texts, outputs)
        self._rows[table.name] += len(texts)

    def complete(self, stream: Stream) -> None:
        """For the table `posts`. Each text is computed once, and kept for later runs."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path in sorted(self._folder.glob("*.answers")):
            self._add_saved(path)
        is_new = np.zeros(self._rows.total(), bool)
        lacking = "SELECT min(row) AS row FROM posts ANTI JOIN known USING (text) GROUP BY text"
        for rows in self._database.sql(lacking).to_arrow_reader(_ROWS_AT_ONCE):
            is_new[rows["row"].to_numpy()] = True
        if is_new.any():
            self._add_saved(self._compute(self._texts(stream, is_new), int(is_new.sum())))
        outputs = ", ".join(f"min({name}) AS {name}" for name in self.columns)
        self._database.execute(
            f"CREATE TABLE answers AS SELECT text, {outputs} FROM known WHERE p0 IS NOT NULL "
            "GROUP BY text"
        )

    def _texts(self, stream: Stream, is_new: Array) -> Iterator[str]:
        """A file without a new text is not read again."""
        ends = np.cumsum([self._rows[file.name] for file in stream.files])
        for file, wanted in zip(stream.files, np.split(is_new, ends[:-1]), strict=True):
            if wanted.any():
                texts = (text for table in replace(stream, files=[file]) for text in table.texts())
                yield from compress(texts, wanted)

    def _compute(self, texts: Iterator[str], total: int) -> Path:
        path = self._folder / f"{uuid.uuid4().hex}.answers"  # so that runs can share the folder
        journal = self._journal(path)
        with Labelling(self._classifier, total) as labelling:
            for block in batched(texts, BLOCK_POSTS):
                keys = hashes(text.encode() for text in block).view(np.float32).reshape(-1, 2)
                journal.append(np.hstack([keys, self._classifier.outputs(block)]))
                labelling.advance(len(block))
        return path

    def _journal(self, path: Path) -> Journal:
        """A row's first two cells hold the bytes of its text's hash."""
        return Journal(path, 2 + len(self.columns))

    def _add_saved(self, path: Path) -> None:
        journal = self._journal(path)
        for start in range(0, len(journal), _ROWS_AT_ONCE):
            rows = journal.read(start, _ROWS_AT_ONCE)
            self._add(rows[:, :2].copy().view(np.uint64)[:, 0], rows[:, 2:])

    def _add(self, texts: Array, outputs: Array) -> None:
        frame = pd.DataFrame({"text": texts, **dict(zip(self.columns, outputs.T, strict=True))})
        self._database.append("known", frame)  # NaN becomes NULL

    def _written(self, table: Table) -> Array:
        classifier, columns = self._classifier, []
        names = list(classifier.columns(classifier.outputs([])))
        for name in (name for name in names if not name.startswith("predicted_")):
            found = Wanted.named(name, name, required=False).find(list(table.frame), table.name)
            if not found:
                raise _another_model(f"{table.name} has predictions, but no {name}")
            cells = [cell.replace(",", ".") for cell in table.cells(found[0])]
            columns.append(pd.to_numeric(pd.Series(cells), errors="coerce").to_numpy(float))
        outputs = np.column_stack(columns)
        is_read = np.array([bool(text) and classifier.can_read(text) for text in table.texts()])
        outputs[~is_read] = np.nan
        for row in table.frame.index[is_read & ~((outputs >= 0) & (outputs <= 1)).all(axis=1)]:
            raise _another_model(f"{table.name}, row {row} lacks a probability")
        return outputs

    def _check(self, table: Table, written: Array, place: str) -> None:
        rows = np.unique(np.linspace(0, len(written) - 1, _CHECKED_ROWS[place]).astype(int))
        texts = table.texts()
        expected = self._classifier.outputs([texts[row] for row in rows])
        differs = np.abs(written[rows] - expected).max(axis=1) > _TOLERANCE
        for row in table.frame.index[rows[differs]]:
            raise _another_model(f"{table.name}, row {row}: this model gives other probabilities")


def _another_model(cause: str) -> UserError:
    return UserError(
        f"{cause}. Give the model and --text_column that `predict` had, or the unlabelled posts."
    )
