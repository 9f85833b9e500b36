"""Dates, however a platform or a spreadsheet wrote them."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil import parser

from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.tables import Table
from hmc_emotion.errors import UserError

_YEARS = range(1980, 2100)
_NUMBER = re.compile(r"\d+([.,]\d+)?([eE]\+?\d+)?")
_THREE_NUMBERS = re.compile(r"(\d\d?) ?[./-] ?(\d\d?) ?[./-] ?(\d{4}|\d\d)(?!\d)")
# Where the year, the month and the day stand among those three.
_ORDERS = {"day_first": (2, 1, 0), "month_first": (2, 0, 1), "year_first": (0, 1, 2)}
_EXACT_DIGITS = 10  # a spreadsheet saves 1706720400 as 1.71E+09
_MISSING = {"na", "n/a", "#n/a", "nan", "nat", "null", "none"}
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
        self._orders = {order} if order else set(_ORDERS)  # those that fit every date so far
        self._narrowed_at = ""
        try:
            self._zone = ZoneInfo(zone)
        except ZoneInfoNotFoundError, ValueError, OSError:
            raise UserError(f"Unknown time zone {zone!r}. Try one like Europe/London.") from None

    def learn_order(self, table: Table) -> None:
        for row, cell in () if self._given_order else _date_cells(table):
            match = _THREE_NUMBERS.match(cell)
            fitting = _likely_orders(match.groups()) if match else None
            if not fitting or fitting >= self._orders:
                continue
            if not fitting & self._orders:
                raise UserError(
                    f"{self._narrowed_at} and {table.name}, row {row} put the day and the month in "
                    "different places. Write the dates one way."
                )
            self._orders, self._narrowed_at = self._orders & fitting, f"{table.name}, row {row}"

    def read(self, table: Table) -> list[datetime | None]:
        """None for an empty cell."""
        dates = []
        for row, cell in _date_cells(table):
            try:
                dates.append(self._parse(cell) if cell else None)
            except UserError as error:
                raise UserError(f"{table.name}, row {row}: {error}") from None
            except ValueError, OverflowError, OSError, parser.UnknownTimezoneWarning:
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
            moment = _from_number(cell)
        else:
            match = _THREE_NUMBERS.match(cell)
            moment = _from_text(self._as_iso(match) + cell[match.end() :] if match else cell)
        if moment.year not in _YEARS:
            raise ValueError
        return moment.astimezone(self._zone).replace(tzinfo=None) if moment.tzinfo else moment

    def _as_iso(self, match: re.Match[str]) -> str:
        readings = _readings(match.groups())
        days = {order: day for order, day in readings.items() if order in self._orders}
        if readings and not days and self._given_order:
            raise UserError(f"{match[0]} does not fit --date_order {self._given_order}.")
        if len(set(days.values())) > 1:
            raise UserError(
                f"{match[0]} can be read in more than one way, and no other date tells which. "
                f"Give --date_order {' or '.join(days)}."
            )
        return min(days.values()).isoformat()  # a ValueError if there is none


@lru_cache(maxsize=50_000)
def _readings(numbers: tuple[str, ...]) -> dict[str, date]:
    readings = {}
    for order, places in _ORDERS.items():
        year, month, day = (numbers[place] for place in places)
        century = 0 if len(year) != 2 else 1900 if int(year) >= _YEARS[0] % 100 else 2000
        with suppress(ValueError):
            if len(year) > 1:
                readings[order] = date(century + int(year), int(month), int(day))
    return readings


@lru_cache(maxsize=50_000)
def _likely_orders(numbers: tuple[str, ...]) -> set[str]:
    """Nobody has posted in a year to come, which tells 24-01-31 from 31-01-24."""
    readings = _readings(numbers)
    past = {order for order, day in readings.items() if day.year <= date.today().year}
    return past or set(readings)


def _date_cells(table: Table) -> Iterator[tuple[object, str]]:
    cells = (" ".join(cell.split()) for cell in table.role_cells("date"))
    known = ("" if cell.lower() in _MISSING else cell for cell in cells)
    return zip(table.frame.index, known, strict=True)


def _from_number(cell: str) -> datetime:
    """Within `_YEARS`, no number could be of two kinds."""
    digits, has_exponent, _ = cell.lower().partition("e")
    if has_exponent and len(digits) < _EXACT_DIGITS:
        raise UserError(f"{cell} is a rounded time. Save the file with all of its digits.")
    number = float(cell.replace(",", "."))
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
