"""How to read a user's data, and how to split it."""

from dataclasses import dataclass
from typing import Literal

from hmc_emotion.options import option


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    text_column: list[str] | str | None = option(
        None, "column with the posts (default: text); several are joined, as in: title body"
    )
    encoding: str | None = option(None, "text encoding, such as cp1251 (default: detected)")
    delimiter: str | None = option(None, "one character, or tab (default: detected)")
    quoting: Literal["minimal", "none"] | None = option(
        None, "minimal: quotes wrap cells, as in CSV; none: quotes are text (default: detected)"
    )
    metamap: list[str] | str | None = option(
        None, "features: MetaMap's output for these posts, in place of the built-in matcher"
    )
    id_column: str | None = option(None, "the column that joins posts to --metamap (default: id)")
    sheet: str | None = option(None, "worksheet of an xlsx file (default: the one with the posts)")


@dataclass(frozen=True, kw_only=True)
class DataOptions(ReadOptions):
    label_column: str | None = option(None, "column with the labels (default: label)")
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


def as_tuple(names: list[str] | str | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())
