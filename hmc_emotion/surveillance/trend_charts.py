"""The charts of a trend's page."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from hmc_emotion.charts import BLUE, COLOURS, GREY, ORANGE, RED, Chart, as_text, chart
from hmc_emotion.surveillance.counting import EMOTION
from hmc_emotion.surveillance.findings import SERIES, percent, solid

_WIDE, _NARROW = "rgba(31, 95, 168, 0.14)", "rgba(31, 95, 168, 0.3)"
_MOST_DOTS = 60
# For each column that marks a period: its symbol, its sign in the key, its colour and its meaning.
_MARKS = {
    "incomplete": ("circle-open", "○", GREY, "incomplete"),
    "is_impossible": ("x-thin-open", "✕", ORANGE, "no share fits the model's errors"),
    "alert": ("triangle-up", "▲", RED, "alert"),
}


def top_of(rows: pd.DataFrame, column: str) -> float:
    """Of the scale. A period of a few posts must not flatten the others."""
    return min(1.04, max(1.1 * float(solid(rows)[column].max()), 0.002))


def key_of(rows: pd.DataFrame) -> list[tuple[str, ...]]:
    lines = [("━", BLUE, "share"), ("┅", GREY, "expected")]
    bands = [("█", _NARROW, "sample size alone"), ("█", _WIDE, "95% interval")]
    return [*lines, *bands, *_marks_key(rows)]


def one_curve(rows: pd.DataFrame, top: float, height: int, key: Any = ()) -> Chart:
    hover = [
        f"<b>{percent(row.share)}</b> ({percent(row.low)} to {percent(row.high)})"
        f"<br>{row.posts:,} posts"
        + (f"<br>expected {percent(row.expected_share)}" if pd.notna(row.expected_share) else "")
        for row in rows.itertuples()
    ]
    traces = [
        _band(rows, "", _WIDE),
        _band(rows, "sample_size_", _NARROW),
        _line(rows, "expected_share", GREY, dash="dot") | {"hoverinfo": "skip", "mode": "lines"},
        _line(rows, "share", BLUE) | {"text": hover, "hovertemplate": "%{text}<extra></extra>"},
        *_marks(rows, top),
    ]
    return _over_time("The share over time, with its intervals", rows, traces, height, key, top)


def together(groups: Mapping[str, pd.DataFrame]) -> Chart:
    drawn = dict(list(groups.items())[: len(COLOURS)])
    lines = [(name or "(not given)", rows, "share") for name, rows in drawn.items()]
    rows = pd.concat(drawn.values())
    traces, key = _named_lines(lines)
    top = top_of(rows, "share")
    traces += _marks(rows, top)
    return _over_time("The largest groups' shares", rows, traces, 360, key + _marks_key(rows), top)


def emotions(rows: pd.DataFrame) -> Chart | None:
    felt = rows.filter(regex=f"^{EMOTION}").dropna(axis=1, how="all")
    traces, key = _named_lines([(name.removeprefix(EMOTION), rows, name) for name in felt])
    top = 1.1 * felt.max(axis=None) if traces else 0
    return _over_time("Emotions over time", rows, traces, 260, key, top) if traces else None


def volume(rows: pd.DataFrame) -> Chart:
    bars = {"type": "bar", "x": rows["period"], "y": rows["posts"], "marker": {"color": GREY}}
    bars["hovertemplate"] = "%{y:,} posts<extra></extra>"
    gap = 0.2 * (len(rows) <= _MOST_DOTS)
    return _over_time("Posts over time", rows, [bars], 170, [("█", GREY, "posts")], bargap=gap)


def beside_official(rows: pd.DataFrame, official: pd.Series) -> Chart:
    rows = rows.assign(official=official.reindex(rows["number"]).to_numpy())
    theirs = _line(rows, "official", ORANGE) | {"yaxis": "y2", "name": "official"}
    theirs["hovertemplate"] = "%{y:,.2~f}"
    ours = _named_lines([("our share", rows, "share")])[0][0]
    key = [("━", BLUE, "our share, on the left"), ("━", ORANGE, f"{official.name}, on the right")]
    right = {"overlaying": "y", "side": "right", "rangemode": "tozero", "showgrid": False}
    second = right | {"fixedrange": True, "automargin": True, "tickmode": "auto", "zeroline": False}
    top = top_of(rows, "share")
    return _over_time("Both series", rows, [ours, theirs], 280, key, top, yaxis2=second)


def leads(found: pd.DataFrame, noun: str) -> Chart:
    traces, key = [], []
    for place, (series, rows) in enumerate(found.groupby("series", sort=False)):
        name, colour, values = SERIES[str(series)], COLOURS[place], rows["correlation"]
        errors = {"array": rows["high"] - values, "arrayminus": values - rows["low"], "width": 0}
        traces.append(
            {"x": rows["lead"] + 0.2 * (place - 1), "y": values, "mode": "markers", "name": name}
            | {"marker": {"color": colour, "size": 7}, "error_y": errors | {"thickness": 1}}
            | {"customdata": rows[["lead", "low", "high"]].to_numpy()}
            | {"hovertemplate": _LEAD_HOVER}
        )
        key.append(("●", colour, name))
    xaxis = {
        "title": {"text": f"{noun}s by which ours leads"},
        "showgrid": False,
        "tickformat": "d",
    }
    yaxis = {"title": {"text": "correlation"}, "range": [-1.05, 1.05], "zeroline": True}
    return chart("The correlation at each lead", traces, 280, key, xaxis=xaxis, yaxis=yaxis)


_LEAD_HOVER = "lead %{customdata[0]}: %{y:.2f} (%{customdata[1]:.2f} to %{customdata[2]:.2f})"


def _over_time(
    about: str, rows: pd.DataFrame, traces: Any, height: int, key: Any, top: float = 0, **more: Any
) -> Chart:
    days = pd.DatetimeIndex(rows["period"].unique())
    room = max((days[-1] - days[0]) / max(2 * len(days) - 2, 1), pd.Timedelta(hours=12))
    room = max(room, (days[-1] - days[0]) / 80)
    xaxis: dict[str, Any] = {"type": "date", "hoverformat": "%e %b %Y", "showgrid": False}
    xaxis |= {
        "range": [str(days[0] - room), str(days[-1] + room)],
        "tickangle": 0,
        "ticks": "outside",
    }
    xaxis["tickformatstops"] = [{"dtickrange": ["M1", "M11"], "value": "%b\n%Y"}]
    if len(days) <= 4:  # or it would mark hours
        xaxis |= {"tickvals": rows["period"].unique().tolist(), "tickformat": "%e %b<br>%Y"}
    yaxis = {"range": [-0.03 * top, top], "tickformat": ".2~%"} if top else {}
    return chart(
        about, traces, height, key, xaxis=xaxis, yaxis=yaxis, hovermode="x unified", **more
    )


def _line(rows: pd.DataFrame, column: str, colour: str, **style: Any) -> dict[str, Any]:
    has_value = rows[column].notna()
    is_alone = ~has_value.shift(1, fill_value=False) & ~has_value.shift(-1, fill_value=False)
    is_sparse = len(rows) <= _MOST_DOTS
    return {
        "x": rows["period"],
        "y": rows[column].round(6),
        "mode": "lines+markers",
        "line": {"color": colour, "width": 2 if is_sparse else 1.2, **style},
        "marker": {
            "size": np.where(is_alone | is_sparse, 5, 0),
            "line": {"width": 0},
            "opacity": 1,
        },
    }


def _named_lines(lines: list[tuple[str, pd.DataFrame, str]]) -> tuple[list[Any], list[Any]]:
    traces, key = [], []
    for place, (name, rows, column) in enumerate(lines):
        lap, turn = divmod(place, len(COLOURS))
        line = _line(rows, column, COLOURS[turn], dash="dot" if lap else "solid")
        traces.append(line | {"name": as_text(name[:30]), "hovertemplate": "%{y:.1%}"})
        key.append(("┅" if lap else "━", COLOURS[turn], name))
    return traces, key


def _band(rows: pd.DataFrame, prefix: str, colour: str) -> dict[str, Any]:
    """An outline for each run of periods. A lone one is widened, so that it shows."""
    rows = rows.dropna(subset="share")
    x: list[Any] = []
    y: list[Any] = []
    for _, run in rows.groupby((rows["number"].diff() != 1).cumsum()):
        days = list(pd.DatetimeIndex(run["period"]))
        if len(run) == 1:
            run, days = pd.concat([run, run]), [days[0] + pd.Timedelta(hours=h) for h in (-10, 10)]
        x += [*map(str, days), *map(str, days[::-1]), None]
        y += [*run[f"{prefix}high"].round(5), *run[f"{prefix}low"].round(5)[::-1], None]
    return {
        "x": x,
        "y": y,
        "mode": "none",
        "fill": "toself",
        "fillcolor": colour,
        "hoverinfo": "skip",
    }


def _marks(rows: pd.DataFrame, top: float) -> list[dict[str, Any]]:
    size = 11 if rows["number"].nunique() <= _MOST_DOTS else 8
    return [
        {
            "x": rows["period"][rows[column]],
            "y": rows["share"][rows[column]].clip(upper=top),
            "mode": "markers",
            "marker": {
                "symbol": symbol,
                "color": colour,
                "size": size,
                "line": {"width": 1.5 * (column != "alert")},
            },
            "hovertemplate": f"{meaning}<extra></extra>",
            "cliponaxis": False,
        }
        for column, (symbol, _, colour, meaning) in _MARKS.items()
    ]


def _marks_key(rows: pd.DataFrame) -> list[tuple[str, ...]]:
    return [mark[1:] for column, mark in _MARKS.items() if rows[column].any()]
