"""A series as an agency publishes it, and how a curve moves with it."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from hmc_emotion.arrays import Array
from hmc_emotion.data.formats.columns import Wanted, plain_name
from hmc_emotion.data.formats.dates import DateReader
from hmc_emotion.data.formats.tables import Table, opened, read_table
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.data.platforms.plain import USUAL_COLUMNS
from hmc_emotion.errors import UserError
from hmc_emotion.notices import notice
from hmc_emotion.surveillance import periods
from hmc_emotion.surveillance.options import TrendOptions

MIN_PERIODS = 6
_LEADS = {"day": 14, "week": 4, "month": 2}
_DATES = (*USUAL_COLUMNS["date"], "day", "date_reported", "week_ending", "week_end", "week_start")
_WEEKS = (["year", "week"], ["mmwr_year", "mmwr_week"], "week", "epiweek", "mmwr_week")
_YEAR_AND_WEEK = r"^(\d{4})(?:[-./ ]W?|W)?(\d\d?)(?:\.0)?$"
_USUAL_VALUES = ("% WEIGHTED ILI", "USA.%ILI")
_MISSING = {"", "x", "-", "--", "*", ".", "na", "n/a", "nan", "null", "none", "suppressed"}
_WITHHELD = re.compile(r"[<≤]=?\d+|#.*")  # a small count, or a spreadsheet's error
_TOTAL_STEPS, _TOTAL_FALLS = 20, 0.03  # a running total falls only where it is corrected


def read_official(path: str | Path, options: TrendOptions) -> pd.Series:
    """Its mean in each of our periods, under a name that says what it is."""
    with opened(path, None) as file:
        wanted = Wanted.named("date", *_DATES, *_WEEKS, has_flag=False)
        table = read_table(file, ReadOptions(), [wanted])
    days = _days(table, options)
    name = _value_column(table, options.official_column)
    values = pd.Series(_numbers(table, name), days, name=name)[days.notna()]
    for day in values.index[values.index.duplicated()]:
        raise UserError(f"{path} has several rows for {day:%Y-%m-%d}. Keep those of one region.")
    values = values.sort_index().dropna()
    if len(values) < MIN_PERIODS:
        raise UserError(f"{path} has under {MIN_PERIODS} dated values in {name}.")
    gaps = values.index.to_series().diff().dt.days
    step = gaps.median()
    if step > {"day": 1, "week": 7, "month": 31}[periods.noun(options.every)]:
        raise UserError(f"{path} has a value every {step:.0f} days. Give a longer --every.")
    if _is_cumulative(values, options.cumulative, path):
        notice(f"{path}: {name} is a running total, so its daily increase is used.")
        values = (values.diff() / gaps).dropna().rename(f"{name}, new per day")
    elif step == 1 and options.every != "day":
        values = values.rename(f"{name}, daily mean")
    return values.groupby(periods.numbers(values.index, options.every)).mean()


def _days(table: Table, options: TrendOptions) -> pd.DatetimeIndex:
    """A numbered week is an MMWR week, and is given its middle day."""
    columns = table.roles["date"]
    cells = pd.Series(map("-".join, zip(*map(table.cells, columns), strict=True)), dtype=str)
    weeks = cells.str.replace(r"\s", "", regex=True).str.upper().str.extract(_YEAR_AND_WEEK)
    is_week = weeks[0].notna()
    if plain_name(columns[-1]) not in _WEEKS or is_week.mean() < 0.5:
        dates = DateReader(None, options.timezone)
        dates.learn_order(table)
        days = dates.read(table)[0].normalize()
        dates.report_impossible()
        return days
    years, numbers = (weeks[part].astype(float).fillna(0).astype(int) for part in (0, 1))
    # A spreadsheet saves 1997.40 as 1997.4, and leaves 1997.04 as it is.
    numbers = numbers.mask(cells.str.fullmatch(r"\d{4}\.\d"), numbers * 10)
    found = periods.mmwr_wednesdays(years, numbers)
    for row in table.frame.index[is_week & found.isna()]:
        raise UserError(f"{table.name}, row {row}: that year has no such MMWR week.")
    return pd.DatetimeIndex(found)


def _value_column(table: Table, given: str | None) -> str:
    names = [name for name in table.frame if name and name not in table.roles["date"]]
    numeric = [name for name in names if any(re.match(r" *\d", c) for c in table.cells(name))]
    usual = [*_USUAL_VALUES, *numeric * (len(numeric) == 1)]
    wanted = Wanted.named("official", *[given] if given else usual, required=False)
    for name in wanted.find(names, table.name):
        return name
    raise UserError(
        f"{table.name}: name the series with --official_column. Its columns of numbers are: "
        f"{', '.join(name[:40] for name in numeric[:30]) or 'none'}."
    )


def _numbers(table: Table, name: str) -> list[float]:
    cells = [re.sub(r"[\s%]", "", cell).lower() for cell in table.cells(name)]
    cells = ["" if cell in _MISSING or _WITHHELD.fullmatch(cell) else cell for cell in cells]
    # A comma marks thousands, and a point decimals, unless some cell shows that they cannot.
    marked = (cell for cell in cells if "," in cell or cell.count(".") > 1)
    marks_thousands = all(re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", cell) for cell in marked)
    numbers = []
    for row, cell in zip(table.frame.index, cells, strict=True):
        plain = (
            cell.replace(",", "") if marks_thousands else cell.replace(".", "").replace(",", ".")
        )
        if cell and not re.fullmatch(r"-?\d*\.?\d+(e[+-]?\d\d?)?", plain):
            raise UserError(f"{table.name}, row {row}: {name} is not a number, but {cell[:12]!r}.")
        numbers.append(float(plain or "nan"))
    return numbers


def _is_cumulative(values: pd.Series, given: bool | None, path: str | Path) -> bool:
    steps = values.diff().dropna()
    changes = steps[steps != 0]
    never_falls = len(changes) > 0 and (changes < 0).mean() <= _TOTAL_FALLS
    if given is None and never_falls and len(steps) < _TOTAL_STEPS:
        raise UserError(
            f"{path}: {values.name} only rises, and may be a running total. "
            "Give --cumulative true or --cumulative false."
        )
    return bool(never_falls if given is None else given)


def correlations(ours: pd.Series, official: pd.Series, every: str) -> pd.DataFrame:
    """Both are by period. At a lead of 2, ours is compared with the official value two later."""
    reach = _LEADS[periods.noun(every)]
    rows = [
        {"lead": lead}
        | _correlation(ours, official.reindex(ours.index + lead).set_axis(ours.index))
        for lead in range(-reach, reach + 1)
    ]
    return pd.DataFrame(rows, columns=["lead", "periods", "correlation", "low", "high"])


def _correlation(first: pd.Series, second: pd.Series) -> dict[str, float]:
    """Pearson's, with Fisher's interval for as many independent periods as these are worth."""
    both = pd.concat([first, second], axis=1, ignore_index=True).dropna()
    size = len(both)
    if size < MIN_PERIODS or both.nunique().min() < 2:
        return {"periods": size}
    correlation = float(both[0].corr(both[1]))
    worth = _independent_periods(((both - both.mean()) / both.std(ddof=0)).to_numpy())
    margin = 1.96 / np.sqrt(max(worth - 3, 1))
    low, high = np.tanh(
        np.arctanh(np.clip(correlation, -0.999999, 0.999999)) + np.r_[-margin, margin]
    )
    return {"periods": size, "correlation": correlation, "low": low, "high": high}


def _independent_periods(standard: Array) -> float:
    """Bartlett's formula, for two standardised series: the lesser of two ways to fill it in."""
    size = len(standard)
    lags = range(1, max(2, size // 3))
    memories = np.array([(standard[lag:] * standard[:-lag]).sum(axis=0) / size for lag in lags])
    # As autoregressive series, whose memory r a short one understates by (1 + 4 r) / n.
    shared = (memories[0] + (1 + 4 * memories[0]) / size).clip(0, 0.999).prod()
    # As measured, since noise hides a slow wave from the first lag.
    return float(size / max((1 + shared) / (1 - shared), 1 + 2 * memories.prod(axis=1).sum()))
