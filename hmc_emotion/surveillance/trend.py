"""`trend`: a label's corrected share of dated posts, for each period."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from hmc_emotion.data.formats.writing import write_table
from hmc_emotion.data.labels import label_positions
from hmc_emotion.data.stream import Sources, open_stream, stream_files
from hmc_emotion.errors import UserError
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.load import load
from hmc_emotion.notices import count, notice
from hmc_emotion.options import build
from hmc_emotion.outputs import is_own, writing
from hmc_emotion.storage import exclusive, write_text
from hmc_emotion.surveillance import counting, curve, findings
from hmc_emotion.surveillance.answers import Answers
from hmc_emotion.surveillance.audit import Overall
from hmc_emotion.surveillance.calibration import Calibration
from hmc_emotion.surveillance.dated_posts import DatedPosts, wanted_columns
from hmc_emotion.surveillance.official import read_official
from hmc_emotion.surveillance.options import CONDITION, TrendOptions
from hmc_emotion.surveillance.trend_page import trend_page

TABLE, PAGE, CORRELATIONS = "trend.csv", "trend.html", "correlations.csv"


@dataclass(frozen=True)
class Trend:
    output_dir: Path
    table: pd.DataFrame  # as in trend.csv
    details: pd.DataFrame  # also the interval's two parts, and the emotions
    left_out: dict[str, int]  # rows, by the reason
    overall: Overall | None  # from an audit
    correlations: pd.DataFrame | None  # as in correlations.csv


def trend(
    model: str | Path | Classifier,
    posts: Sources,
    label: Sequence[str] | str,
    output_dir: str | Path,
    overwrite: bool = False,
    **options: Any,
) -> Trend:
    """Write `trend.csv` and `trend.html`, and with `official` also `correlations.csv`.

    Args:
        posts: Files, folders or globs of dated posts, or what `predict` made of them with `model`.
        label: The label to follow, or several: a post then counts if it has any of them.
        options: Any flag of `hmc-emotion trend`, such as `every`, `by` or `calibration_data`.
    """
    options = {name: value for name, value in options.items() if value is not None}
    if options.get("conditions") and options.setdefault("by", CONDITION).lower() != CONDITION:
        raise UserError(f"--conditions goes with --by {CONDITION}, not with another column.")
    settings, folder = build(TrendOptions, options), Path(output_dir)
    if not settings.official and (settings.official_column or settings.cumulative is not None):
        raise UserError("--official_column and --cumulative go with --official FILE.")
    if folder.is_file():
        raise UserError(f"{folder} is a file. Give a folder as --output_dir.")
    outputs = [folder / name for name in (TABLE, PAGE, *[CORRELATIONS] * bool(settings.official))]
    with writing("trend", outputs, overwrite, stream_files(posts, settings)):
        official = read_official(settings.official, settings) if settings.official else None
        classifier = load(model, **settings.outside_files)
        if classifier.multi_label or settings.needs_ids:
            raise UserError(
                "`trend` needs a model that gives each post one label from its text alone."
            )
        calibration = Calibration(classifier, label_positions(label, classifier.labels), settings)
        counts = _count(classifier, posts, calibration, settings)
        found = curve.Curve(counts, calibration, settings, official)
        said = findings.Findings(found)
        for sentence in said.for_terminal():
            notice(sentence)
        page = trend_page(found, said)
        with exclusive(folder / ".lock", folder):
            write_table(found.table, folder / TABLE)
            write_text(folder / PAGE, page)
            if found.correlations is not None:
                write_table(found.correlations, folder / CORRELATIONS)
            elif is_own("trend", folder / CORRELATIONS):  # it would pass for this curve's
                (folder / CORRELATIONS).unlink()
    return Trend(
        folder, found.table, found.details, counts.left_out, found.overall, found.correlations
    )


def _count(
    classifier: Classifier, posts: Sources, calibration: Calibration, settings: TrendOptions
) -> curve.Counts:
    with (
        open_stream(posts, settings, wanted_columns(classifier, settings)) as stream,
        tempfile.TemporaryDirectory() as scratch,
        counting.database_in(Path(scratch)) as database,
    ):
        answers = Answers(classifier, database, Path(scratch))
        dated = DatedPosts(stream, settings, answers)
        counting.add_posts(database, dated)
        left_out = dict(dated.left_out)
        left_out |= {} if settings.count_every_post else counting.drop_repeats(database)
        posts_left, first, last = counting.extent(database)
        if not posts_left:
            causes = "".join(f" {each}" for each in findings.left_out_sentences(left_out))
            raise UserError(f"No post is left to count. Each needs a text and a date.{causes}")
        curve.check_size(first, last, len(dated.group_names), settings.every)
        answers.complete(stream)

        asked = calibration.correction.weights, calibration.chosen, classifier.emotion_labels
        whole = counting.sums(database, *asked)
        if whole.empty:
            raise UserError(f"No post is left to count. {classifier.why_unread}")
        left_out[findings.UNREAD] = posts_left - int(whole["posts"].sum())
        groups = counting.sums(database, *asked, by_condition=True) if dated.by_condition else whole
        if groups.empty:
            raise UserError("No post names a condition of the list. Give your own as --conditions.")
        if isinstance(settings.conditions, str) and (
            absent := dated.conditions.names - {*groups.index.unique("group")}
        ):
            notice(f"In no post: {count(len(absent), 'listed condition')}, such as {min(absent)}.")
        return curve.Counts(
            groups,
            whole if dated.by_condition else None,
            dated.group_names,
            {why: rows for why, rows in left_out.items() if rows},
            counting.times_by_period(database),
            dated.sample.texts,
            counting.periods_of(database, calibration.audited),
        )
