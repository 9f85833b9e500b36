"""Days, weeks and months as consecutive numbers."""

from typing import Any

import numpy as np
import pandas as pd

from hmc_emotion.arrays import Array

_FREQUENCIES = {"day": "D", "week": "W", "mmwr": "W-SAT", "month": "M"}
_FAR, _STRAY_SHARE, _STRAY_POSTS = 8, 0.01, 3


def noun(every: str) -> str:
    return "week" if every == "mmwr" else every


def numbers(times: Any, every: str) -> Array:
    return np.asarray(pd.DatetimeIndex(times).to_period(_FREQUENCIES[every]).asi8)


def starts(periods: Any, every: str) -> pd.DatetimeIndex:
    return pd.PeriodIndex.from_ordinals(np.asarray(periods), freq=_FREQUENCIES[every]).start_time


def mmwr_names(sundays: pd.DatetimeIndex) -> list[str]:
    """A week belongs to the year that has its Wednesday."""
    wednesdays = sundays + pd.Timedelta(days=3)
    return [f"{day.year}-W{(day.day_of_year - 1) // 7 + 1:02}" for day in wednesdays]


def mmwr_wednesdays(years: pd.Series, weeks: pd.Series) -> pd.Series:
    """NaT for a week that its year does not have."""
    january = pd.to_datetime(years.astype(str), format="%Y", errors="coerce")
    days = january + pd.to_timedelta((2 - january.dt.day_of_week) % 7 + 7 * (weeks - 1), unit="D")
    return days.where(days.dt.year == years)


def main_span(posts: pd.Series) -> tuple[int, int]:
    """The first and the last period of `posts`, without a few that lie apart from the others."""
    for gap, few in ((_FAR, _STRAY_SHARE * posts.sum()), (1, _STRAY_POSTS)):
        clusters = (posts.index.to_series().diff() > gap).cumsum()
        sizes = posts.groupby(clusters).transform("sum")
        kept = posts.index[(sizes > few) | (sizes >= posts.max() / 10)]
        posts = posts.loc[kept.min() : kept.max()]
    return int(posts.index.min()), int(posts.index.max())
