import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from hmc_emotion import UserError
from hmc_emotion.surveillance import periods
from hmc_emotion.surveillance.official import correlations, read_official
from hmc_emotion.surveillance.options import TrendOptions

VALUES = [1.5, 2.25, 1.75, 3.5, 2.5, 1.25, 4.0]
WEEKS = [(2020, 52), (2020, 53), *((2021, week) for week in (1, 2, 3, 9, 10))]
SUNDAYS = ["2020-12-20", "2020-12-27", "2021-01-03", "2021-01-10", "2021-01-17"]
SUNDAYS += ["2021-02-28", "2021-03-07"]


@pytest.fixture
def read(tmp_path):
    def series(lines, **options):
        (tmp_path / "official.csv").write_text("\n".join(lines))
        settings = TrendOptions(**{"every": "mmwr"} | options)
        found = read_official(tmp_path / "official.csv", settings)
        return found.set_axis(periods.starts(found.index, settings.every).strftime("%Y-%m-%d"))

    return series


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("VISITS\nREGION,YEAR,WEEK,% WEIGHTED ILI,TOTAL", "X,{year},{week},{value},7".format),
        ("Week,USA", "{year}.{week:02},{value}".format),
        ("week;rate", lambda year, week, value, **_: f"{year}-W{week};{value}%".replace(".", ",")),
        ("Week,USA", lambda year, week, value, **_: f"{year + week / 100:g},{value}"),
        ("Date,cases", "{sunday},{value}".format),
    ],
)
def test_weeks_however_they_are_written(read, header, row):
    rows = [
        row(year=year, week=week, value=value, sunday=sunday)
        for (year, week), value, sunday in zip(WEEKS, VALUES, SUNDAYS, strict=True)
    ]
    assert read([header, *rows]).to_dict() == dict(zip(SUNDAYS, VALUES, strict=True))


def test_points_may_mark_thousands_and_small_counts_may_be_withheld(read):
    counts = ["1.019.963", "<10", "2.500", "#DIV/0!", "7", "12.000", "3", "4"]
    found = read(
        ["Date;n", *(f"2024-01-0{n};{each}" for n, each in enumerate(counts, 1))], every="day"
    )
    assert found.tolist() == [1_019_963, 2_500, 7, 12_000, 3, 4]


def test_a_running_total_becomes_new_cases_a_day(read):
    days, new = pd.date_range("2024-01-07", periods=29), [0, *np.repeat([500, 900, 300, 100], 7)]
    rows = [
        f'{day:%d/%m/%Y},"{total:,}",1' for day, total in zip(days, np.cumsum(new), strict=True)
    ]
    found = read(["Date,US,Iran", *rows], every="week", official_column="us")
    assert (found.name, found.tolist()) == ("US, new per day", [500, 900, 300, 100])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["date,a,b", "2024-01-01,1,2"], "--official_column.*a, b"),
        (["date,a", "2024-01-01,1", "2024-01-01,2"], "several rows for 2024-01-01"),
        (["year,week,a", "2021,53,1"], "row 2: that year has no such"),
        (["date,a", "2024-01-01,1", "2024-01-02,many"], "row 3: a is not a number"),
        (["date,a", *(f"2024-01-0{n},{n}" for n in range(1, 9))], "--cumulative"),
        (["date,a", *(f"2024-0{n}-01,{n % 2}" for n in range(1, 9))], "a longer --every"),
    ],
)
def test_what_is_ambiguous_names_its_cause(read, lines, message):
    with pytest.raises(UserError, match=message):
        read(lines)


@given(st.dates(pd.Timestamp("1990").date(), pd.Timestamp("2090").date()))
def test_an_mmwr_weeks_name_leads_back_to_it(day):
    (name,) = periods.mmwr_names(periods.starts(periods.numbers([day], "mmwr"), "mmwr"))
    middle = periods.mmwr_wednesdays(*(pd.Series([int(each)]) for each in name.split("-W")))[0]
    assert abs((middle.date() - day).days) <= 3


def test_unrelated_series_with_long_memories_are_seldom_called_correlated():
    noise = np.random.default_rng(0).normal(size=(40, 2, 120))
    found = pd.concat(
        correlations(pd.Series(ours), pd.Series(theirs), "month")
        for ours, theirs in lfilter([1], [1, -0.85], noise)
    )
    assert ((found["low"] < 0) & (found["high"] > 0)).mean() > 0.9
    assert (found["correlation"].abs() < 1.96 / np.sqrt(120)).mean() < 0.7  # as if independent


def test_the_published_series(real_data):
    def series(name, column=None):
        options = TrendOptions(every="mmwr", official_column=column)
        return read_official(real_data / "official" / name, options)

    found = correlations(series("USA-tweets.csv", "USA"), series("USA-flu.csv"), "mmwr")
    assert found.set_index("lead").loc[0, ["periods", "correlation"]].round(2).tolist() == [
        103,
        0.79,
    ]
    assert series("ILINet.csv").iloc[0] == 1.10148
    peak = series("covid_cumulative.csv", "US")[:16].idxmax()
    assert periods.mmwr_names(periods.starts([peak], "mmwr")) == ["2020-W15"]
