"""`trend`: a label's corrected share of the posts in each period."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hmc_emotion.data.formats.writing import write_table
from hmc_emotion.data.labels import label_positions
from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.stream import Sources, open_stream, stream_files
from hmc_emotion.errors import UserError
from hmc_emotion.evaluation.moments import Moments
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.held_out import load_posts_for, unseen_posts
from hmc_emotion.inference.load import load
from hmc_emotion.inference.streaming import outputs_with_progress
from hmc_emotion.model_folder import current_metrics
from hmc_emotion.notices import count, notice
from hmc_emotion.options import build
from hmc_emotion.outputs import writing
from hmc_emotion.storage import write_text
from hmc_emotion.surveillance.dated_posts import FREQUENCIES, Chunk, DatedPosts, wanted_columns
from hmc_emotion.surveillance.options import TrendOptions
from hmc_emotion.surveillance.prevalence import Correction
from hmc_emotion.surveillance.trend_page import EMOTION, trend_page

COLUMNS = ["period", "posts", "share", "low", "high", "uncorrected_share", "estimated_posts"]


@dataclass(frozen=True)
class Trend:
    output_dir: Path
    table: pd.DataFrame  # as in trend.csv
    details: pd.DataFrame  # also the interval's two parts, and the emotions


def trend(
    model: str | Path | Classifier,
    posts: Sources,
    label: Sequence[str] | str,
    output_dir: str | Path,
    overwrite: bool = False,
    **options: Any,
) -> Trend:
    """Write `trend.csv` and `trend.html`.

    Args:
        posts: Files, folders or globs of dated posts, or what `predict` made of them with `model`.
        label: The label to follow, or several: a post then counts if it has any of them.
        options: Any flag of `hmc-emotion trend`, such as `every`, `by` or `calibration_data`.
    """
    settings, folder = build(TrendOptions, options), Path(output_dir)
    if folder.is_file():
        raise UserError(f"{folder} is a file. Give a folder as --output_dir.")
    outputs = [folder / "trend.csv", folder / "trend.html"]
    with writing("trend", outputs, overwrite, stream_files(posts, settings)):
        return _follow(load(model, **settings.outside_files), posts, label, folder, settings)


def _follow(
    classifier: Classifier,
    posts: Sources,
    label: Sequence[str] | str,
    folder: Path,
    settings: TrendOptions,
) -> Trend:
    if classifier.multi_label or settings.needs_ids:
        raise UserError("`trend` needs a model that gives each post one label from its text alone.")
    chosen = label_positions(label, classifier.labels)
    correction = Correction(_held_out(classifier, settings).following(chosen), chosen)
    with open_stream(posts, settings, wanted_columns(classifier, settings)) as stream:
        dated = DatedPosts(classifier, stream, settings)
        sums = _tally(dated.chunks(folder / "trend.csv"), classifier, chosen, correction)

    details = _with_gaps(_estimates(sums, classifier, correction), settings.every)
    details["group"] = details["group"].map(dated.group_names)
    table = details[COLUMNS].round(6)
    if settings.by:
        table[f"{settings.by} (2)" if settings.by in COLUMNS else settings.by] = details["group"]
    first, last, total = table["period"].min(), table["period"].max(), int(table["posts"].sum())
    notice(f"{count(total, 'post')}, in the {settings.every}s of {first} to {last}.")
    if impossible := int(details["is_impossible"].eq(True).sum()):
        notice(
            f"In {count(impossible, 'period')} no share fits the model's measured errors, so they "
            "differ on these posts. Label a sample of them, and give it as --calibration_data."
        )
    names = [classifier.labels[position] for position in chosen]
    page = trend_page(details, names, settings, correction.posts, dated.left_out)
    write_table(table, folder / "trend.csv")
    write_text(folder / "trend.html", page)
    return Trend(folder, table, details)


def _held_out(classifier: Classifier, settings: TrendOptions) -> Moments:
    if settings.calibration_data is None:
        metrics = current_metrics(classifier.folder) if classifier.folder else {}
        if "held_out" not in metrics:
            raise UserError(
                "This model has no record of its errors on single posts. Label a sample of your "
                "posts, as `label next --audit` draws one, and give it as --calibration_data."
            )
        return Moments.from_record(metrics["held_out"])
    # --text_column is the stream's, and the sample's too if it has such a column.
    reading = DataOptions(
        label_column=settings.label_column, label_map=settings.label_map, histories=False
    )
    sample = load_posts_for(classifier, settings.calibration_data, reading, settings.text_column)
    sample = unseen_posts(classifier, sample)
    outputs = outputs_with_progress(classifier, sample.texts, "Calibrating", every_post=False)
    is_read = ~np.isnan(outputs[:, 0])  # the curve leaves the others out too
    probabilities = outputs[is_read, : len(classifier.labels)]
    return Moments.of(
        sample.targets[is_read], probabilities, sample.label_sets, sample.weights[is_read]
    )


def _tally(
    chunks: Iterable[Chunk], classifier: Classifier, chosen: list[int], correction: Correction
) -> pd.DataFrame:
    """Sums by group and period. Columns 0, 1 and so on are the labels' probabilities."""
    totals = pd.DataFrame()
    for chunk in (chunk for chunk in chunks if len(chunk.periods)):
        probabilities, emotions = np.split(chunk.outputs.astype(float), [len(classifier.labels)], 1)
        has_label = np.isin(probabilities.argmax(axis=1), chosen)
        felt = zip(classifier.emotion_labels, emotions.T * has_label, strict=True)
        rows = pd.DataFrame(probabilities).assign(
            group=chunk.groups,
            period=chunk.periods,
            posts=1,
            labelled=has_label,
            squares=(probabilities @ correction.weights) ** 2,
            **{EMOTION + name: values for name, values in felt},
        )
        sums = rows.groupby(["group", "period"]).sum()
        totals = totals.add(sums, fill_value=0) if len(totals) else sums
    return totals


def _estimates(sums: pd.DataFrame, classifier: Classifier, correction: Correction) -> pd.DataFrame:
    posts, labelled = sums["posts"], sums["labelled"]
    probabilities = sums[list(range(len(classifier.labels)))].to_numpy()
    found = correction.estimate(posts.to_numpy(), probabilities, sums["squares"].to_numpy())
    table = sums[["posts"]].assign(
        share=found.share,
        uncorrected_share=labelled / posts,
        estimated_posts=(found.share * posts).round(1),
        is_impossible=found.is_impossible,
    )
    for prefix, bounds in (
        ("", found.interval),
        ("sample_size_", found.from_sample_size),
        ("error_rates_", found.from_error_rates),
    ):
        table[f"{prefix}low"], table[f"{prefix}high"] = bounds
    emotions = sums[[EMOTION + name for name in classifier.emotion_labels]]
    return table.join(emotions.div(labelled.where(labelled > 0), axis=0))


def _with_gaps(table: pd.DataFrame, every: str) -> pd.DataFrame:
    """Every period from the first to the last. One without posts has no share."""
    groups, periods = (table.index.unique(level).sort_values() for level in ("group", "period"))
    grid = pd.MultiIndex.from_product(
        [groups, range(periods[0], periods[-1] + 1)], names=table.index.names
    )
    full = table.reindex(grid).reset_index()
    starts = pd.PeriodIndex.from_ordinals(full["period"], freq=FREQUENCIES[every]).start_time
    return full.assign(
        period=starts.strftime("%Y-%m-%d"), posts=full["posts"].fillna(0).astype(int)
    )
