"""Dates, however a platform or a spreadsheet wrote them."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil import parser

from hmc_emotion.data.columns import Wanted
from hmc_emotion.data.tables import Table
from hmc_emotion.errors import UserError

_YEARS = range(1980, 2100)
_NUMBER = re.compile(r"\d+([.,]\d+)?([eE]\+?\d+)?")
_YEAR_LAST = re.compile(r"(\d\d?) ?[./-] ?(\d\d?) ?[./-] ?(\d{4}|\d\d)(?!\d)")
_TWITTER = "%a %b %d %H:%M:%S %z %Y"
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_ZONE_HOURS = {
    "EST": -5,
    "EDT": -4,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "CET": 1,
    "CEST": 2,
}


def date_column(name: str | None, required: bool) -> Wanted:
    names = [name] if name else ["date", "created_at", "created_utc", "timestamp", "datetime"]
    return Wanted.named("date", *names, required=required or bool(name))


class DateReader:
    """Reads a table's `date` role as clock times of one zone. Dates without a zone are in it.

    Show every chunk to `learn_order` first: only some dates tell 01/02 from 02/01.
    """

    def __init__(self, order: str | None, zone: str = "UTC") -> None:
        self._given_order = order
        self._first_seen: dict[str, str] = {}  # a place, for each order that a date has shown
        try:
            self._zone = ZoneInfo(zone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise UserError(f"Unknown time zone {zone!r}. Try one like Europe/London.") from None

    def learn_order(self, table: Table) -> None:
        for row, cell in _date_cells(table):
            if match := _YEAR_LAST.match(cell):
                first, second = int(match[1]), int(match[2])
                if (first > 12) != (second > 12):
                    order = "day_first" if first > 12 else "month_first"
                    self._first_seen.setdefault(order, f"{table.name}, row {row}")
        if len(self._first_seen) > 1 and not self._given_order:
            raise UserError(
                "{day_first} puts the day first, but {month_first} the month. "
                "Write the dates one way.".format(**self._first_seen)
            )

    def read(self, table: Table) -> list[datetime | None]:
        """None for an empty cell."""
        dates = []
        for row, cell in _date_cells(table):
            try:
                dates.append(self._parse(cell) if cell else None)
            except UserError as error:
                raise UserError(f"{table.name}, row {row}: {error}") from None
            except (ValueError, OverflowError, OSError, parser.UnknownTimezoneWarning):
                # Only a cell that looks like a date is shown: another might be a post.
                shown = repr(cell) if re.fullmatch(r"[\d\W_TZ]{1,40}", cell) else "the date"
                raise UserError(
                    f"{table.name}, row {row}: cannot read {shown} as a day from {_YEARS[0]} to "
                    f"{_YEARS[-1]}. Write it like 2024-01-31 or 2024-01-31T18:00+01:00, or name "
                    "another column with --date_column."
                ) from None
        return dates

    def _parse(self, cell: str) -> datetime:
        if _NUMBER.fullmatch(cell):
            moment = _from_number(float(cell.replace(",", ".")))
        else:
            match = _YEAR_LAST.match(cell)
            moment = _from_text(self._as_iso(match) + cell[match.end() :] if match else cell)
        if moment.year not in _YEARS:
            raise ValueError
        return moment.astimezone(self._zone).replace(tzinfo=None) if moment.tzinfo else moment

    def _as_iso(self, match: re.Match[str]) -> str:
        first, second, year = map(int, match.groups())
        order = self._given_order or next(iter(self._first_seen), None)
        if not order and first != second and max(first, second) <= 12:
            raise UserError(
                f"{match[0]} could start with the day or the month, and no other date tells. "
                "Give --date_order day_first or --date_order month_first."
            )
        day, month = (first, second) if order == "day_first" else (second, first)
        century = 0 if year > 99 else 1900 if year >= _YEARS[0] % 100 else 2000
        return datetime(century + year, month, day).date().isoformat()


def _date_cells(table: Table) -> Iterator[tuple[object, str]]:
    cells = table.role_cells("date")
    return zip(table.frame.index, (" ".join(cell.split()) for cell in cells), strict=True)


def _from_number(number: float) -> datetime:
    """Within `_YEARS`, no number could be of two kinds."""
    if number < 1e5:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    if number < 1e8:
        return datetime.fromisoformat(f"{number:.0f}")  # 20240131
    return datetime.fromtimestamp(number if number < 1e11 else number / 1000, UTC)


def _from_text(cell: str) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(cell)
    with suppress(ValueError):
        return datetime.strptime(cell, _TWITTER)
    # dateutil reads GMT+1 as POSIX does, an hour behind. People mean an hour ahead.
    cell = re.sub(r"(?:GMT|UTC) ?(?=[+-]\d)", " ", cell)
    zones = {name: 3600 * hours for name, hours in _ZONE_HOURS.items()}
    # It also fills in what is missing, so a date is whole only if the filling makes no difference.
    with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
        one, other = (
            parser.parse(cell, default=datetime(2000 + n, n, n), tzinfos=zones) for n in (1, 3)
        )
    if one != other:
        raise ValueError
    return one
