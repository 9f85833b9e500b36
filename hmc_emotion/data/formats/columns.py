"""Finding the header row, and the wanted columns in it, however they are spelled."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from hmc_emotion.data.formats.files import InputFile
from hmc_emotion.data.options import ReadOptions, as_tuple
from hmc_emotion.errors import UserError
from hmc_emotion.notices import count


@dataclass(frozen=True)
class Wanted:
    """The column, or columns, that play one role in a table."""

    role: str
    choices: tuple[tuple[str, ...], ...]
    required: bool = True
    has_flag: bool = True  # whether --<role>_column can name it
    is_given: bool = False  # whether the user named it, so that no platform's own will do

    @classmethod
    def named(cls, role: str, *choices: list[str] | str | None, **traits: bool) -> Wanted:
        """The first of `choices` that a table has will serve. Those that are None are left out."""
        return cls(role, tuple(as_tuple(choice) for choice in choices if choice), **traits)

    @classmethod
    def given_or(
        cls,
        role: str,
        given: list[str] | str | None,
        *usual: list[str] | str | None,
        required: bool,
    ) -> Wanted:
        """What a flag names, which must then be there, or else the first of the usual names."""
        if given:
            return cls.named(role, given, is_given=True)
        return cls.named(role, *usual, required=required)

    def first_present(self, header: Sequence[str]) -> tuple[str, ...]:
        present = set(map(plain_name, header))
        return next((names for names in self.choices if present >= set(map(plain_name, names))), ())

    def find(self, header: Sequence[str], table_name: str) -> list[str]:
        names = self.first_present(header)
        if not names and self.required:
            missing = " and ".join(map(repr, self.choices[0]))
            remedy = f" Name the {self.role} column with --{self.role}_column." * self.has_flag
            raise UserError(f"{table_name} has no column {missing}. {_describe(header)}{remedy}")
        return [_only_match(name, header, table_name) for name in names]


def id_column(options: ReadOptions) -> Wanted:
    return Wanted.given_or("id", options.id_column, "id", required=False)


@lru_cache(maxsize=10_000)
def plain_name(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def _only_match(name: str, header: Sequence[str], table_name: str) -> str:
    matches = [column for column in header if plain_name(column) == plain_name(name)]
    if f"{matches[0]} (2)" in header or (len(matches) > 1 and name not in matches):
        raise UserError(f"{table_name} has more than one column {name!r}. Rename the others.")
    return name if name in matches else matches[0]


def _describe(header: Sequence[str]) -> str:
    # Without a header the first row is a post, which must not reach a log.
    short = [name for name in header if len(name.split()) <= 3 and len(name) <= 40]
    if len(short) == len(header) > 0:
        return f"Its columns are: {', '.join(header[:30])}."
    return (
        f"Of the {count(len(header), 'cell')} in its first row, {len(header) - len(short)} may be "
        "posts, so none is shown. If it has no header row, add one."
    )


def count_roles(header: Sequence[str], wanted: Sequence[Wanted]) -> int:
    return sum(bool(column.first_present(header)) for column in wanted)


def header_position(rows: Sequence[Sequence[str]], wanted: Sequence[Wanted]) -> int:
    """The first of `rows` that names the most wanted columns; else the first that fills several."""
    roles = [count_roles(row, wanted) for row in rows]
    if any(roles):
        return roles.index(max(roles))
    filled = [min(2, sum(bool(cell.strip()) for cell in row)) for row in rows]
    return filled.index(max(filled))


def report_title(file: InputFile, rows_above: Sequence[Sequence[str]]) -> None:
    if titles := sum(any(cell.strip() for cell in row) for row in rows_above):
        file.report(f"skipped {count(titles, 'row')} above the header.")


def distinct_names(header: Sequence[str]) -> list[str]:
    """Column names without outer spaces, and with a second `note` renamed to `note (2)`."""
    seen: Counter[str] = Counter()
    names: dict[str, None] = {}
    for name in map(str.strip, header):
        free = name
        while free in names:
            seen[name] += 1
            free = f"{name} ({seen[name] + 1})"
        names[free] = None
    return list(names)
