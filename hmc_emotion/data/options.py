"""How to read a user's data, and how to split it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from hmc_emotion.options import option, option_names

FILE_OPTIONS = (
    "lexicon",
    "word_vectors",
    "metamap",
    "truth",
    "texts",
    "calibration_data",
    "label_map",
    "official",
    "conditions",
)


@dataclass(frozen=True, kw_only=True)
class OutsideFiles:
    """Files that a model may need but must not hold."""

    lexicon: str | None = option(
        None, "bose: an NRC EmoLex file (without one, training uses Empath)"
    )
    word_vectors: str | None = option(
        None, "bose: a fastText .bin or .vec (default: the encoder's)"
    )
    metamap: list[str] | str | None = option(
        None, "features: MetaMap's output for these posts, in place of the built-in matcher"
    )

    @property
    def outside_files(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in option_names(OutsideFiles)}

    @property
    def needs_ids(self) -> bool:
        """Whether one of them names single posts by their ids."""
        return bool(self.metamap)

    def read_files(self, *inputs: Any) -> list[str | Path]:
        """The paths among `inputs` and these options, none of which an output may replace."""
        given = [*inputs, *(getattr(self, name, None) for name in FILE_OPTIONS)]
        each = (
            one for item in given for one in (item if isinstance(item, list | tuple) else [item])
        )
        return [one for one in each if isinstance(one, str | Path)]


@dataclass(frozen=True, kw_only=True)
class ReadOptions(OutsideFiles):
    text_column: list[str] | str | None = option(
        None, "column with the posts (default: text); several are joined, as in: title body"
    )
    encoding: str | None = option(None, "text encoding, such as cp1251 (default: detected)")
    delimiter: str | None = option(None, "one character, or tab (default: detected)")
    quoting: Literal["minimal", "none"] | None = option(
        None, "minimal: quotes wrap cells, as in CSV; none: quotes are text (default: detected)"
    )
    id_column: str | None = option(None, "column with the posts' ids (default: id)")
    sheet: str | None = option(None, "worksheet of an xlsx file (default: the one with the posts)")


@dataclass(frozen=True, kw_only=True)
class DatedOptions(ReadOptions):
    date_column: str | None = option(None, "column with the dates (default: date, created_at…)")
    date_order: Literal["day_first", "month_first", "year_first"] | None = option(
        None, "of dates such as 01/02/2024 (default: as the other dates show)"
    )


@dataclass(frozen=True, kw_only=True)
class DataOptions(DatedOptions):
    histories: bool | None = option(
        None, "whether labels belong to users, not to posts (default: detected)"
    )
    user_column: str | None = option(None, "histories: column with the users (default: user)")
    truth: str | None = option(None, "histories: eRisk's truth file (default: the one beside them)")
    label_column: str | None = option(None, "column with the labels (default: label)")
    label_map: Any = option(None, "a YAML file that gives labels other names, or sets of names")
    group_column: str | None = option(
        None, "column, such as author or disease, whose values stay on one side of the split"
    )
    emotion_columns: list[str] | str | None = option(
        None, "the 0/1 columns of an emotion table (default: all of them)"
    )
    texts: list[str] | str | None = option(
        None, "your files of tweet texts, for a corpus that is published as ids"
    )
    dataset_config: str | None = option(None, "configuration of a Hub dataset")

    by: str | None = None  # a column to keep as `by`
    keeps_columns: bool = False  # see `Posts.own_rows`


def as_tuple(names: list[str] | str | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())
