"""A trend as one HTML page. It is made from sums, and holds no post."""

import base64
import tempfile
from pathlib import Path

import pandas as pd

from hmc_emotion.charts import page_with_charts
from hmc_emotion.data.formats.writing import write_table
from hmc_emotion.surveillance import trend_charts
from hmc_emotion.surveillance.audit import labels_to_halve
from hmc_emotion.surveillance.counting import EMOTION
from hmc_emotion.surveillance.curve import MIN_EMOTION_POSTS, Curve
from hmc_emotion.surveillance.findings import SERIES, Findings, left_out_sentences, percent

_ROWS_IN_PAGE = 50_000  # of the CSV; a longer one is linked to


def trend_page(curve: Curve, said: Findings) -> str:
    options, calibration = curve.options, curve.calibration
    rows, largest = pd.concat(said.shown.values()), next(iter(said.shown.values()))
    key, top = trend_charts.key_of(rows), trend_charts.top_of(rows, "high")
    look = (200, ()) if options.by else (380, key)
    official = []
    if curve.official is not None and said.correlations["correlation"].notna().any():
        official = [trend_charts.leads(said.correlations, said.noun)]
    if curve.official is not None and curve.official.index.isin(largest["number"]).any():
        official.insert(0, trend_charts.beside_official(largest, curve.official))
    everyone = largest.assign(posts=curve.totals["posts"].reindex(largest["number"]).to_numpy())
    which = "all posts that name each condition and are" if curve.by_condition else "posts"
    return page_with_charts(
        "surveillance/trend.html.jinja",
        title=f"Share of {which} labelled {said.label}, by {said.noun}",
        options=options,
        said=said,
        calibration=calibration,
        labels_to_halve=labels_to_halve(
            curve.overall.labels if curve.overall else calibration.correction.posts
        ),
        left_out=left_out_sentences(curve.counts.left_out),
        margins={
            part: 100 * (rows[f"{part}_high"] - rows[f"{part}_low"]).median() / 2
            for part in ("sample_size", "error_rates")
        },
        key=key,
        together=trend_charts.together(said.shown),
        curves={
            name: trend_charts.one_curve(each, top, *look) for name, each in said.shown.items()
        },
        official=official,
        emotions=trend_charts.emotions(_all_groups(said.rows)),
        emotion_posts=MIN_EMOTION_POSTS,
        volume=trend_charts.volume(everyone),
        rows=_table(rows, options.by, said.noun),
        correlations=_correlation_table(said.correlations),
        csv=_csv_link(curve.table),
    )


def _all_groups(rows: pd.DataFrame) -> pd.DataFrame:
    """The groups' emotions, each weighted by its people with the label."""
    felt, labelled = rows.filter(regex=f"^{EMOTION}"), rows["uncorrected_share"] * rows["people"]
    weights = felt.notna().mul(labelled, axis=0).groupby(rows["period"]).sum()
    return (felt.mul(labelled, axis=0).groupby(rows["period"]).sum() / weights).reset_index()


def _table(rows: pd.DataFrame, by: str | None, noun: str) -> list[list[str]]:
    header = [
        f"{noun.title()}{' from' * (noun != 'day')}",
        *[by or ""] * bool(by),
        "Posts",
        "Share",
    ]
    table = [[*header, "95% interval", "Expected", "Notes"]]
    for row in rows.itertuples():
        notes = {
            "alert": row.alert,
            "incomplete": row.incomplete,
            "no share fits": row.is_impossible,
        }
        figures = ["no posts", "", ""]
        if pd.notna(row.share):
            expected = percent(row.expected_share) if pd.notna(row.expected_share) else ""
            figures = [percent(row.share), f"{percent(row.low)} to {percent(row.high)}", expected]
        place = [row.period, *[row.group] * bool(by), f"{row.posts:,}"]
        table.append([*place, *figures, ", ".join(note for note in notes if notes[note])])
    return table


def _correlation_table(found: pd.DataFrame) -> list[list[str]]:
    table = [["Lead", *map(str.capitalize, SERIES.values())]]
    for lead, rows in found.groupby("lead") if len(found) else ():
        cells = [
            f"{row.correlation:.2f} ({row.low:.2f} to {row.high:.2f})" if pd.notna(row.low) else ""
            for row in rows.itertuples()
        ]
        table += [[str(lead), *cells]] * any(cells)
    return table


def _csv_link(table: pd.DataFrame) -> str:
    if len(table) > _ROWS_IN_PAGE:
        return "trend.csv"
    with tempfile.TemporaryDirectory() as folder:
        write_table(table, path := Path(folder, "trend.csv"))
        return f"data:text/csv;base64,{base64.b64encode(path.read_bytes()).decode()}"
