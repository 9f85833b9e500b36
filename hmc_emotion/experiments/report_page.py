"""A study's page: a verdict for each corpus, its chart, and the tables."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from hmc_emotion.charts import BLUE, GREY, Chart, as_text, chart, page_with_charts
from hmc_emotion.experiments.results import baseline_of
from hmc_emotion.experiments.studies import Study

_LEVEL = 0.05
_TESTS = {"p_bootstrap_holm": "the bootstrap over posts", "p_t_test_holm": "the t-test over seeds"}
# By how many of the tests find a difference: a symbol, its sign in the key, a colour and a meaning.
_LOOKS = {
    2: ("circle", "●", BLUE, "differs by both tests"),
    1: ("diamond-open", "◇", GREY, "by one test only"),
    0: ("circle-open", "○", GREY, "by neither"),
}
_LINE_WIDTH, _LINE_HEIGHT = 40, 17  # in letters of a narrow window, and in pixels


def report_page(study: Study, results: pd.DataFrame, tables: Sequence[Any]) -> str:
    compared = dict(_comparisons(results))
    return page_with_charts(
        "experiments/report.html.jinja",
        title=study.title,
        tables=tables,
        verdicts=verdicts(study, results),
        charts={
            name: _chart(rows, baseline_of(study)) for name, rows in compared.items() if len(rows)
        },
    )


def verdicts(study: Study, results: pd.DataFrame) -> dict[str, list[str]]:
    """A method wins or loses only if both tests say so, after Holm's correction."""
    found, baseline = {}, baseline_of(study)
    for name, rows in _comparisons(results):
        passed, sentences = _passed(rows), []
        for side, wanted in (("better", rows["difference"] > 0), ("worse", rows["difference"] < 0)):
            sentences += [
                f"{row.method} is {side} than {baseline} by both tests ({_points(row)})."
                for row in rows[passed.all(axis=1) & wanted].itertuples()
            ]
        if len(rows) and not (passed.all(axis=1) & (rows["difference"] > 0)).any():
            sentences.insert(0, f"No method is shown to be better than {baseline}.")
            if (rows["seeds"] > 1).all() and (most := 100 * rows["high"].max()) > 0:
                sentences.insert(1, f"The intervals rule out gains above {most:.1f} points.")
        for row in rows[passed.sum(axis=1) == 1].itertuples():
            finds, other = sorted(_TESTS, key=lambda test: not passed.loc[row.Index, test])
            p_value = getattr(row, other)
            lack = "cannot be made" if pd.isna(p_value) else f"finds none (p = {p_value:.2f})"
            sentences.append(
                f"For {row.method} ({_points(row)}) it is unsettled: {_TESTS[finds]} finds a "
                f"difference, and {_TESTS[other]} {lack}."
            )
        found[name] = sentences
    return found


def _comparisons(results: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    several = results["study_encoder"].nunique() > 1
    scored = results.dropna(subset="mean").groupby(["corpus", "study_encoder"], sort=False)
    for (corpus, encoder), rows in scored:
        yield f"{corpus}, {encoder}" if several else str(corpus), rows.dropna(subset="difference")


def _passed(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[list(_TESTS)] < _LEVEL


def _points(row: Any) -> str:
    return f"{100 * row.difference:+.1f} points"


def _chart(rows: pd.DataFrame, baseline: str) -> Chart:
    """Each name stands above its interval, with the chart's whole width. Units are pixels."""
    traces, names, bottom = [], [], 0
    passed = _passed(rows).sum(axis=1)
    for row in rows.itertuples():
        lines, (symbol, _, colour, _) = _wrapped(row.method), _LOOKS[passed[row.Index]]
        names.append(
            {"text": "<br>".join(map(as_text, lines)), "y": bottom, "yanchor": "top", "x": 0}
            | {"xref": "paper", "xanchor": "left", "align": "left", "showarrow": False}
            | {"bgcolor": "white"}
        )
        bottom += _LINE_HEIGHT * len(lines) + 40
        span = {"array": [100 * (row.high - row.difference)], "color": colour, "width": 0}
        span["arrayminus"] = [100 * (row.difference - row.low)]
        hover = f"{_points(row)} ({100 * row.low:+.1f} to {100 * row.high:+.1f})<extra></extra>"
        traces.append(
            {"x": [100 * row.difference], "y": [bottom - 26], "mode": "markers", "error_x": span}
            | {"marker": {"symbol": symbol, "color": colour, "size": 11}, "hovertemplate": hover}
        )
    reach = max(1, 110 * rows[["low", "high", "difference"]].abs().max(axis=None))
    xaxis = {"title": {"text": "points of macro-F1, with 95% interval"}, "range": [-reach, reach]}
    return chart(
        f"Differences from {baseline}",
        traces,
        bottom + 60,
        [look[1:] for tests, look in _LOOKS.items() if tests in set(passed)],
        xaxis=xaxis | {"zeroline": True, "zerolinecolor": GREY},
        yaxis={"range": [bottom, 0], "visible": False},
        annotations=names,
        margin={"l": 8, "r": 8, "t": 10, "b": 50},
    )


def _wrapped(name: str) -> list[str]:
    """Chinese letters are twice as wide, and have no spaces between them."""
    width = _LINE_WIDTH if name.isascii() else _LINE_WIDTH // 2
    return re.findall(rf"\S.{{0,{width - 1}}}(?=\s|$)|\S{{1,{width}}}", name)
