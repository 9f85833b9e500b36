"""What `predict` must know of its input beforehand, and the rows that it makes of it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import xxhash

from hmc_emotion.arrays import Array
from hmc_emotion.data.formats.files import format_suffix
from hmc_emotion.data.formats.tables import Table
from hmc_emotion.data.formats.writing import Types, column_types, is_parquet, with_added
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.notices import progress


@dataclass
class Survey:
    """Those of several inputs add up."""

    rows: int = 0
    empty_rows: int = 0
    chunks: int = 0
    types: Types = field(default_factory=dict)  # of every column; empty unless Parquet needs them
    shapes: list[Any] = field(default_factory=list)
    contents: list[str] = field(default_factory=list)  # a fingerprint of each chunk's texts

    @classmethod
    def of(cls, tables: Iterable[Table], output: str | Path) -> Survey:
        """Making one checks the whole input."""
        survey, needs_types = cls(), is_parquet(output)
        with progress("Checking", None, "post") as bar:
            for table in tables:
                texts, frame = table.texts(), table.frame
                types = column_types(frame) if needs_types else {name: set() for name in frame}
                content = xxhash.xxh3_64_hexdigest("\0".join(texts).encode())
                survey += cls(len(texts), texts.count(""), 1, types, [table.shape], [content])
                if format_suffix(Path(output)) == ".xlsx":
                    from hmc_emotion.data.formats.workbooks import check_fits_workbook

                    check_fits_workbook(frame, survey.rows)
                bar.update(len(texts))
        return survey

    def __iadd__(self, other: Survey) -> Survey:
        self.rows, self.chunks = self.rows + other.rows, self.chunks + other.chunks
        self.empty_rows += other.empty_rows
        for name, types in other.types.items():
            self.types.setdefault(name, set()).update(types)
        self.shapes += [shape for shape in other.shapes if shape not in self.shapes]
        self.contents += other.contents
        return self


class Rows(NamedTuple):
    texts: list[str]
    own: pd.DataFrame
    common: pd.DataFrame  # see `Table.common_columns`


def condition_finder(conditions: bool | str | Path) -> Any:
    if not conditions:
        return None
    from hmc_emotion.features.conditions import Conditions  # slow to import

    return Conditions(conditions)


@dataclass(frozen=True)
class Layout:
    """The output's columns: those of all inputs, then ours."""

    own: Types
    is_mixed: bool  # whether the inputs have different shapes
    finder: Any  # of conditions, if they are asked for

    @classmethod
    def of(cls, survey: Survey, finder: Any) -> Layout:
        return cls(survey.types, len(survey.shapes) > 1, finder)

    def rows(self, table: Table) -> Rows:
        common = table.common_columns() if self.is_mixed else table.frame[[]]
        return Rows(table.texts(), table.frame, common)

    def labelled(self, rows: Rows, classifier: Classifier, outputs: Array) -> pd.DataFrame:
        added = classifier.columns(outputs)
        if self.finder:
            added["conditions"] = list(map(self.finder.of, rows.texts))
        # Typed here, or a chunk without a label would give its column another type.
        added |= {name: pd.array(each, str) for name, each in added.items() if type(each) is list}
        ours = pd.concat([rows.common, pd.DataFrame(added, index=rows.own.index)], axis=1)
        return with_added(rows.own, list(self.own), ours)

    def types(self, labelled: pd.DataFrame) -> Types:
        """Of the whole output, from any of its chunks."""
        own = dict(zip(labelled, self.own.values(), strict=False))
        return own | column_types(labelled.iloc[:, len(own) :])
