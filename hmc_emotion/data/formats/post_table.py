"""Rows of posts, with the columns that play each role."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd
import xxhash

from hmc_emotion.data.formats.cells import (
    CONTAINERS,
    POST_LISTS,
    cell_text,
    not_a_value,
    readable,
    text_as_saved,
)
from hmc_emotion.data.formats.columns import Wanted, plain_name
from hmc_emotion.data.formats.nested import Rows, objects, unpacked
from hmc_emotion.data.platforms import plain, several
from hmc_emotion.data.platforms.exports import one_post_a_row, recognise
from hmc_emotion.data.platforms.platform import PLAIN, Platform
from hmc_emotion.errors import UserError
from hmc_emotion.notices import count, notice

_SAMPLED_RECORDS = 200
_ROUNDED_ID = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+|\d{16,}\.0")


@dataclass(frozen=True)
class Table:
    """The user's own columns, a post in each row, indexed by the row numbers that the user sees.

    `texts`, `own_ids`, `authors`, `times`, `languages` and `reposts` give a value for each row,
    whichever platform the posts are from.
    """

    name: str
    frame: pd.DataFrame
    roles: dict[str, list[str]]  # columns, paths such as user.name, or fields such as (text)
    platform: Platform = PLAIN

    @classmethod
    def of(cls, name: str, frame: pd.DataFrame, wanted: Sequence[Wanted]) -> Table:
        platform = platform_of(frame, wanted)
        frame, others = one_post_a_row(frame, platform)
        if others:
            notice(f"{name}: {left_out_records(others, platform)}")
        return cls(name, frame, {}, platform).with_roles(wanted)

    def with_roles(self, wanted: Sequence[Wanted]) -> Table:
        return replace(self, roles={column.role: self.find(column) for column in wanted})

    def find(self, wanted: Wanted) -> list[str]:
        """A column that is asked for by name comes before the platform's field."""
        platform, names = self.platform, [name for choice in wanted.choices for name in choice]
        paths = [name for name in names if "." in name and name not in self.frame]
        header = [*self.frame.columns, *filter(self._rows.fills, paths)]
        if platform is PLAIN:
            return wanted.find(header, self.name)
        if not wanted.is_given:
            others = set(map(plain_name, platform.false_friends))
            header = [name for name in header if plain_name(name) not in others]
        chosen = wanted.first_present(header) or (wanted.choices[0] if wanted.is_given else ())
        is_raw = len(chosen) == 1 and plain_name(chosen[0]) in platform.raw_columns
        is_empty = not wanted.is_given and not any(map(self._rows.fills, chosen))
        fields = [wanted.role] if is_raw or is_empty else []
        if wanted.role == "label" and not wanted.first_present(header):  # a question's name
            fields = [*names, *fields]
        offered = [name for name in fields if platform.offers(name, self._rows)]
        return [f"({offered[0]})"] if offered else wanted.find(header, self.name)

    def take(self, selection: Any) -> Table:
        return replace(self, frame=self.frame.iloc[selection])

    def only_roles(self) -> Table:
        """With no other columns, to save memory."""
        columns = {name: self.values(name) for names in self.roles.values() for name in names}
        return replace(self, frame=pd.DataFrame(columns, self.frame.index, dtype=object))

    def values(self, column: str) -> list[Any]:
        """As they are in the file. None where a row has none."""
        if not self.is_field(column) or column in self.frame:
            return self._rows[column]
        if column not in self._fields:
            self._fields[column] = self.platform.read(column[1:-1], self._rows)
        return self._fields[column]

    def is_field(self, column: str) -> bool:
        return column == f"({column[1:-1]})" and column[1:-1] in self.platform.fields

    def cells(self, column: str) -> list[str]:
        return list(map(cell_text, self.values(column)))

    def role_cells(self, role: str) -> list[str]:
        """One value in each row, even where that is in a list. Empty if no column has the role."""
        if not (columns := self._columns(role)):
            return [""] * len(self.frame)
        values = self.values(columns[0])
        if role == "label":
            values = list(map(unpacked, values))
        return self._converted(columns[0], values, lambda value: _single(value, role))

    def texts(self) -> list[str]:
        """Each row's post or history as the models read it; empty if none."""
        return list(self._texts)

    def texts_as_saved(self) -> list[str]:
        """With their HTML entities: what fingerprints and repeat keys are made of."""
        columns = [self._saved(column) for column in self.roles["text"]]
        if len(columns) <= 1:
            return columns[0] if columns else [""] * len(self.frame)
        return ["\n".join(filter(None, parts)) for parts in zip(*columns, strict=True)]

    def own_ids(self) -> list[str]:
        """Empty where a post has none."""
        ids = [cell.strip() for cell in self.role_cells("id")]
        for rounded in filter(_ROUNDED_ID.fullmatch, ids):
            raise UserError(
                f"{self.name}, row {self.frame.index[ids.index(rounded)]}: the id {rounded[:25]} "
                "was saved as a rounded number. Export the posts again with the ids as text."
            )
        return ids

    def ids(self) -> list[str]:
        """Each post's id; in a table without any, a hash of its text."""
        if self.roles["id"]:
            return self.own_ids()
        return [xxhash.xxh3_64_hexdigest(text.encode()) for text in self.texts_as_saved()]

    def authors(self) -> list[str]:
        """Empty where unknown, as for a deleted account."""
        names = map(str.strip, self.role_cells("user"))
        return ["" if name == plain.DELETED_AUTHOR else name for name in names]

    def times(self) -> list[str]:
        """As they are written. A `DateReader` reads them."""
        return self.role_cells("date")

    def languages(self) -> list[str]:
        """As the platform or the author declared them, such as `en`; of several, the first."""
        columns = self._columns("language")
        values = map(unpacked, self.values(columns[0])) if columns else [None] * len(self.frame)
        firsts = (next(iter(each), None) if type(each) is list else each for each in values)
        return [cell_text(each).strip().lower() for each in firsts]

    def reposts(self) -> list[bool]:
        """Whether a post only passes on another's. One that quotes another is no repost."""
        found = plain.reposts(self._rows, self._texts)
        if "repost" not in self.platform.fields:
            return found
        return [a or b for a, b in zip(found, self.values("(repost)"), strict=True)]

    @property
    def shape(self) -> tuple[Any, ...]:
        """Equal for tables whose rows could be read as one table."""
        return *self.platform.shape, *self.roles["text"], *self._columns("date")

    def common_columns(self) -> pd.DataFrame:
        """The posts' fields, under names that do not depend on the platform."""
        fields: dict[str, list[Any]] = dict.fromkeys(several.COLUMNS, [""] * len(self.frame))
        fields |= {"text": self.texts_as_saved(), "repost": self.reposts()}
        for role in ("id", "user", "date"):
            with suppress(UserError):  # a column of that name that is something else
                fields[role] = self.role_cells(role)
        common = pd.DataFrame(fields, self.frame.index, dtype=object).astype({"repost": bool})
        return common.rename(columns=several.COLUMNS)

    @cached_property
    def _rows(self) -> Rows:
        return Rows(self.frame)

    @cached_property
    def _fields(self) -> dict[str, list[Any]]:
        return {}

    @cached_property
    def _texts(self) -> list[str]:
        return list(map(readable, self.texts_as_saved()))

    def _columns(self, role: str) -> list[str]:
        if role in self.roles or role not in plain.USUAL_COLUMNS:
            return self.roles.get(role, [])
        return self.find(Wanted.named(role, *plain.USUAL_COLUMNS[role], required=False))

    def _saved(self, column: str) -> list[str]:
        values = self.values(column)
        lists = (each for each in values if type(each) is not str and isinstance(each, POST_LISTS))
        has_ids = any("id" in post for each in lists for post in objects(each)[:1])
        if has_ids and not self._columns("user"):
            raise UserError(
                f"{self.name}: {column!r} holds pages of posts. Save one post in each row; or, "
                "if each list is one person's history, add a column `user`."
            )
        return self._converted(column, values, text_as_saved)

    def _converted(
        self, column: str, values: list[Any], convert: Callable[[Any], str]
    ) -> list[str]:
        cells: list[str] = []
        try:
            cells.extend(map(convert, values))
        except UserError as error:
            place = f"{self.name}, row {self.frame.index[len(cells)]}, {column.strip('()')}"
            is_object = isinstance(values[len(cells)], dict) and not self.is_field(column)
            raise UserError(f"{place}: {error}{f' Name it as {column}.KEY.' * is_object}") from None
        return cells


def platform_of(frame: pd.DataFrame, wanted: Sequence[Wanted]) -> Platform:
    return recognise(frame) if any(column.role == "text" for column in wanted) else PLAIN


def check_one_platform(records: pd.DataFrame, posts: Table) -> None:
    """Another platform's posts would pass for rows without a text, or for records of no post."""
    has_text = records.index.isin(posts.frame.index[list(map(bool, posts.texts()))])
    if has_text.all():
        return
    kept, rest = (_filled_sample(records[rows]) for rows in (has_text, ~has_text))
    own, other = recognise(kept) if len(kept) else posts.platform, recognise(rest)
    if other.shape == own.shape:  # its own likes and notices may hide the others
        other = recognise(rest.drop(columns=kept.columns, errors="ignore"))
    if other.shape not in (own.shape, PLAIN.shape):
        others = Table(posts.name, one_post_a_row(rest, other)[0], {"text": ["(text)"]}, other)
        for row in others.frame.index[list(map(bool, others.texts()))]:
            raise UserError(
                f"{posts.name}, row {row}: a post of {other.name}'s, among records of another "
                "shape. Save each kind of export in a file of its own, and give all the files."
            )


def _filled_sample(records: pd.DataFrame) -> pd.DataFrame:
    sample = records[:: len(records) // _SAMPLED_RECORDS + 1]
    rows = Rows(sample)
    return sample[[name for name in sample if rows.fills(name)]]


def left_out_records(number: int, platform: Platform) -> str:
    return f"left out {count(number, 'record')} of {platform.name}'s with no post."


def _single(value: Any, role: str) -> str:
    if type(value) is str:
        return value
    if isinstance(value, POST_LISTS) and len(value) <= 1:
        value = next(iter(value), None)
    if isinstance(value, CONTAINERS):
        raise not_a_value(value, "single value" if role in ("by", "group") else role)
    return cell_text(value)
