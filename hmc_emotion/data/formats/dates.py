"""Dates, however a platform or a spreadsheet wrote them."""

import re
from collections.abc import Callable
from datetime import date
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from hmc_emotion.data.formats.cells import well_formed
from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.post_table import Table
from hmc_emotion.data.formats.zones import utc_offset
from hmc_emotion.data.platforms.plain import USUAL_COLUMNS
from hmc_emotion.errors import UserError
from hmc_emotion.notices import count, notice

_FIRST_YEAR, _LAST_YEAR = 1980, 2099
_TIMES = "datetime64[us, UTC]"
_MISSING = ["", "na", "n/a", "#n/a", "nan", "nat", "null", "none"]
_NUMBER = r"\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?"
_ROUNDED = r"[\d.,]{1,9}[eE]\+?\d+"  # a spreadsheet saves 1706720400 as 1.71E+09
_THREE_NUMBERS = r"^(?:[A-Za-z]{3,9},? )?(\d\d?) ?[./-] ?(\d\d?) ?[./-] ?(\d{4}|\d\d)(?:\b|T)"
_ORDERS = {"day_first": "%d/%m/%y", "month_first": "%m/%d/%y", "year_first": "%y/%m/%d"}
_CLOCK = r"(?i:\d\d?(?::\d\d){1,2}(?:[.,]\d+)?(?: ?[ap]\.?m\b\.?)?|\d\d? ?[ap]m\b|T\d{4,6})"
_ZONE_NAME = rf"{_CLOCK} \(?([A-Z]{{3,5}})\b\)?"
_OFFSET = rf"{_CLOCK} ?(?:Z\b|[+-]\d[\d:]*)"
_MONTHS = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
_TWITTER = r"^[A-Z][a-z]{2} ([A-Z][a-z]{2}) (\d\d) (\d\d:\d\d:\d\d) ([+-]\d{4}) (\d{4})$"
# More impossible dates than both of these are a wrong column, and no accident.
_FEW_DATES, _FEW_SHARE = 10, 0.05


def date_column(name: str | None, required: bool) -> Wanted:
    return Wanted.given_or("date", name, *USUAL_COLUMNS["date"], required=required)


class DateReader:
    """Reads a table's times as clock times of one zone. Dates without a zone are in it.

    Show every chunk to `learn_order` first: only some dates tell 01/02 from 02/01.
    Call `report_impossible` once every chunk has been read. Without a `zone`, the times are only
    good for putting posts in order.
    """

    def __init__(self, order: str | None, zone: str | None = "UTC") -> None:
        self._given_order = order
        self._orders = {order} if order else set(_ORDERS)  # those that fit every date so far
        self._narrowed_at = self._first_impossible = ""
        self._filled = self._impossible = 0
        try:
            self._zone = None if zone is None else ZoneInfo(zone)
        except ZoneInfoNotFoundError, ValueError, OSError:
            raise UserError(f"Unknown time zone {zone!r}. Try one like Europe/London.") from None

    def learn_order(self, table: Table) -> None:
        if self._given_order:
            return
        days = _readings(_date_cells(table))
        # Nobody has posted in a year to come, which tells 24-01-31 from 31-01-24.
        past = days < pd.Timestamp(date.today().year + 1, 1, 1)
        fits = past.where(past.any(axis=1), days.notna(), axis=0)
        for position, fitting in fits[fits.any(axis=1)].drop_duplicates().iterrows():
            orders, place = set(fitting.index[fitting]), _place(table, position)
            if not orders & self._orders:
                raise UserError(
                    f"{self._narrowed_at} and {place} put the day and the month in different "
                    "places. Write the dates one way."
                )
            if not orders >= self._orders:
                self._orders, self._narrowed_at = self._orders & orders, place

    def read(self, table: Table) -> tuple[pd.DatetimeIndex, np.ndarray]:
        """Each row's time or NaT, and which rows have a date that cannot be."""
        cells = _date_cells(table)
        is_number = cells.str.fullmatch(_NUMBER)
        texts = self._with_offsets(table, self._as_iso(table, cells[~is_number]))
        numbers, are_unix = _from_numbers(table, cells[is_number])
        moments = pd.concat([numbers, _from_texts(texts)])
        moments = moments[moments.dt.year.between(_FIRST_YEAR, _LAST_YEAR)]
        has_zone = pd.concat([are_unix, texts.str.contains(_OFFSET)]).loc[moments.index]
        local = moments.dt.tz_convert(self._zone or "UTC").dt.tz_localize(None)
        times = local.where(has_zone, moments.dt.tz_localize(None))

        impossible = cells.drop(times.index)
        self._filled += len(cells)
        self._impossible += len(impossible)
        for position, cell in impossible[: 0 if self._first_impossible else 1].items():
            # Only a cell that looks like a date is shown: another might be a post.
            shown = repr(cell) if re.fullmatch(r"[\d\W_TZ]{1,40}", cell) else "the date"
            self._first_impossible = (
                f"{_place(table, position)}: cannot read {shown} as a day from {_FIRST_YEAR} to "
                f"{_LAST_YEAR}."
            )
        rows = pd.RangeIndex(len(table.frame))
        return pd.DatetimeIndex(times.reindex(rows)), rows.isin(impossible.index)

    def report_impossible(self) -> None:
        share = self._impossible / max(self._filled, 1)
        if share > 0.5 or (share > _FEW_SHARE and self._impossible > _FEW_DATES):
            raise UserError(
                f"{self._first_impossible} That goes for {self._impossible:,} of "
                f"{count(self._filled, 'date')}. Write them like 2024-01-31 or "
                "2024-01-31T18:00+01:00, or name another column with --date_column."
            )
        if self._impossible:
            rows = count(self._impossible, "row")
            notice(f"Left out {rows} with an impossible date. The first: {self._first_impossible}")

    def _as_iso(self, table: Table, cells: pd.Series) -> pd.Series:
        """Those that start with three numbers. One that is no day in any order is left out."""
        if (readings := _readings(cells)).empty:
            return cells
        days = readings[[order for order in _ORDERS if order in self._orders]]
        earliest = days.min(axis=1)

        def refuse(wrong: pd.Series, reason: Callable[[pd.Series], str]) -> None:
            for position in days.index[wrong]:
                written = re.match(_THREE_NUMBERS, cells[position])
                shown = f"{_place(table, position)}: {written and written[0]}"
                raise UserError(f"{shown} {reason(days.loc[position].dropna())}.")

        if self._given_order:
            misfits = earliest.isna() & readings.notna().any(axis=1)
            refuse(misfits, lambda _: f"does not fit --date_order {self._given_order}")
        refuse(
            earliest < days.max(axis=1),
            lambda fitting: (
                "can be read in more than one way, and no other date tells which. "
                f"Give --date_order {' or '.join(fitting.index)}"
            ),
        )
        rest = cells[days.index].str.replace(_THREE_NUMBERS + " ?", " ", regex=True)
        written = (earliest.dt.strftime("%Y-%m-%d").astype(str) + rest).str.strip()
        return pd.concat([cells.drop(days.index), written.dropna()])

    def _with_offsets(self, table: Table, cells: pd.Series) -> pd.Series:
        """pandas refuses names of zones, and reads GMT+1 as POSIX does, an hour behind."""
        cells = cells.str.replace(r"(?:GMT|UTC) ?([+-]\d[\d:]*)(?: \(.*\))?", r"\1", regex=True)
        named = cells[cells.str.contains(_ZONE_NAME.replace("([", "(?:["))]
        for position, name in named.str.extract(_ZONE_NAME)[0].drop_duplicates().items():
            try:
                offset = utc_offset(name, self._zone)
            except UserError as error:
                raise UserError(f"{_place(table, position)}: {error}") from None
            cells = cells.str.replace(rf" \(?{name}\b\)?", offset and f" {offset}", regex=True)
        return cells


def _place(table: Table, position: object) -> str:
    return f"{table.name}, row {table.frame.index[position]}"


def _date_cells(table: Table) -> pd.Series:
    """Those that are filled, indexed by position."""
    cells = pd.Series([well_formed(" ".join(cell.split())) for cell in table.times()], dtype=str)
    return cells[~cells.str.lower().isin(_MISSING)]


def _readings(cells: pd.Series) -> pd.DataFrame:
    """The day in each order, of the cells that start with three numbers."""
    starts = cells[cells.str.contains(_THREE_NUMBERS.replace("(\\d", "(?:\\d"))]
    if starts.empty:
        return pd.DataFrame(columns=list(_ORDERS), dtype="datetime64[us]")
    numbers = starts.str.replace(f"{_THREE_NUMBERS}.*", r"\1/\2/\3", regex=True)
    days = {}
    for order, pattern in _ORDERS.items():
        short, long = (
            pd.to_datetime(numbers, format=each, errors="coerce").astype("datetime64[us]")
            for each in (pattern, pattern.replace("y", "Y"))
        )
        # %y puts the years 69 to 79 in the last century.
        short = short.where(short.dt.year >= _FIRST_YEAR, short + pd.DateOffset(years=100))
        days[order] = short.fillna(long)
    return pd.DataFrame(days)


def _from_numbers(table: Table, cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Also which are Unix times. Within our years, no number could be of two kinds."""
    for position, cell in cells[cells.str.fullmatch(_ROUNDED)].items():
        raise UserError(
            f"{_place(table, position)}: {cell} is a rounded time. "
            "Save the file with all of its digits."
        )
    numbers = cells.str.replace(",", ".").astype(float)
    is_serial, is_unix = numbers < 1e5, numbers >= 1e8
    per_second = np.select([numbers < 1e11, numbers < 1e14, numbers < 1e17], [1, 1e3, 1e6], 1e9)
    seconds = (numbers / per_second).mask(is_serial, ((numbers - 25_569) * 86_400).round())
    microseconds = (seconds.clip(0, 1e10) * 1e6).round().astype("int64")
    moments = pd.to_datetime(microseconds, unit="us", utc=True).astype(_TIMES)
    digits = numbers[~is_serial & ~is_unix].astype("int64").astype(str)  # as in 20240131
    digits = digits.where(digits.str.len() == 8)
    compact = pd.to_datetime(digits, format="%Y%m%d", errors="coerce", utc=True).astype(_TIMES)
    return pd.concat([moments.drop(digits.index), compact]), is_unix


def _from_texts(cells: pd.Series) -> pd.Series:
    """As if in UTC, where they name no zone."""
    if cells.str.match(_TWITTER).any():  # pandas reads ISO many times faster
        cells = cells.str.replace(_TWITTER, r"\5-\1-\2T\3\4", regex=True)
        for number, month in enumerate(_MONTHS.split("|"), start=1):
            if cells.str.contains(f"-{month}-", regex=False).any():
                cells = cells.str.replace(rf"^(\d{{4}})-{month}-", rf"\1-{number:02}-", regex=True)
    is_iso = cells.str.match(r"\d{4}-\d\d-\d\d")
    iso = pd.to_datetime(cells[is_iso], format="ISO8601", errors="coerce", utc=True).dropna()
    # pandas would fill in a missing day or year.
    others = cells.drop(iso.index)
    days = others.str.replace(f"{_OFFSET}|{_CLOCK}", " ", regex=True)
    numbers = days.str.replace(f"(?i){_MONTHS}", " 1 ", regex=True)
    whole = others[numbers.str.contains(r"\d\D+\d+\D+\d|\d{8}")]
    mixed = pd.to_datetime(whole, format="mixed", errors="coerce", utc=True).dropna()
    return pd.concat([iso.astype(_TIMES), mixed.astype(_TIMES)])
