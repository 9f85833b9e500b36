"""`predict`: label files of any size.

Two passes keep memory flat and make any format resumable. The first checks the input. The second
computes into a journal, or reads from it, and writes the output, which appears only when whole.
"""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from hmc_emotion.data.formats.columns import Wanted, id_column
from hmc_emotion.data.formats.tables import STANDARD_STREAM
from hmc_emotion.data.formats.writing import Dialect, check_output, write_table
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.data.stream import (
    Sources,
    input_paths,
    open_stream,
    report_left_out,
    stream_files,
    text_column,
)
from hmc_emotion.inference import ray_engine
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.held_out import training_columns
from hmc_emotion.inference.journal import journal_for
from hmc_emotion.inference.labelled import Layout, Survey, condition_finder
from hmc_emotion.inference.load import load
from hmc_emotion.inference.streaming import Journalled, Labelling, Watch
from hmc_emotion.notices import count, notice
from hmc_emotion.options import build, convert
from hmc_emotion.outputs import is_folder, writing
from hmc_emotion.storage import digest


@dataclass(frozen=True)
class Tally:
    rows: int
    labelled: int


def predict(
    model: str | Path | Classifier,
    posts: Sources,
    output: str | Path,
    engine: Literal["local", "ray"] = "local",
    overwrite: bool = False,
    conditions: bool | str | Path = False,
    **options: Any,
) -> int:
    """Write `posts` to `output` with `predicted_label` and `p_<label>` added; return the row count.

    Args:
        posts: Files, folders or globs, or `-` for standard input.
        output: Its extension chooses the format. `-` is CSV on standard output, and a folder
            gets Parquet shards.
        engine: `ray` computes on the cluster at RAY_ADDRESS, or on a Ray of its own.
        overwrite: Replace a file that is not this command's own earlier output.
        conditions: Add the illnesses and symptoms that each post names, from this table if given.
        options: How to read the input, such as `text_column`.
    """
    read_options = build(ReadOptions, options)
    engine = convert("engine", engine, Literal["local", "ray"])
    check_output(output)
    with writing("predict", [output], overwrite, stream_files(posts, read_options, conditions)):
        finder = condition_finder(conditions)
        classifier = load(model, **read_options.outside_files)
        if engine == "local":
            return label_files(classifier, posts, output, read_options, finder).rows
        with ray_engine.connected(classifier) as ray:
            return _on_ray(ray, classifier, posts, output, read_options, finder).rows


def _on_ray(
    ray: Any,
    classifier: Classifier,
    posts: Sources,
    output: str | Path,
    options: ReadOptions,
    finder: Any,
) -> Tally:
    from hmc_emotion.inference import ray_shards

    paths, target = list(map(Path, input_paths(posts))), Path(output).resolve()
    if str(output) != STANDARD_STREAM and is_folder(target) and all(map(Path.is_file, paths)):
        wanted = _wanted(classifier, options)
        inputs = [ray_shards.Input(path.resolve(), str(path), options, wanted) for path in paths]
        if ray_shards.is_shared(ray, [each.path for each in inputs], target):
            report_left_out(posts, paths)
            return _tally(
                classifier, *ray_shards.label_shards(ray, classifier, inputs, target, finder)
            )
        notice(
            "Some machines cannot see the input or the output, so this one reads and writes all."
        )
    return label_files(classifier, posts, output, options, finder, ray)


def label_files(
    classifier: Classifier,
    posts: Sources,
    output: str | Path,
    options: ReadOptions,
    finder: Any = None,
    ray: Any = None,
    dialect: Dialect | None = None,
    watch: Watch | None = None,
) -> Tally:
    with ExitStack() as stack:
        stream = stack.enter_context(open_stream(posts, options, _wanted(classifier, options)))
        survey = Survey.of(stream, output)
        if classifier.needs_ids:
            classifier.identify(stream.ids_and_texts(), options.outside_files)
        beside = Path(output).resolve()
        if str(output) == STANDARD_STREAM:
            beside = Path(stack.enter_context(tempfile.TemporaryDirectory()), "output")
        job = digest(survey.contents, classifier.fingerprint())
        journal = stack.enter_context(journal_for(beside, job, classifier.outputs([]).shape[1]))
        labelling = stack.enter_context(Labelling(classifier, survey.rows, len(journal), watch))
        outputs, layout, unlabelled = (
            Journalled(journal, classifier, labelling),
            Layout.of(survey, finder),
            0,
        )
        if ray:  # a cluster runs too far ahead for the rows to wait in memory
            texts = islice((text for table in stream for text in table.texts()), len(journal), None)
            for block in ray_engine.outputs_on_ray(ray, classifier, texts):
                outputs.add(block)

        def labelled() -> Iterator[pd.DataFrame]:
            nonlocal unlabelled
            for rows in map(layout.rows, stream):
                found = outputs.take(rows.texts)
                unlabelled += int(np.isnan(found[:, 0]).sum())
                yield layout.labelled(rows, classifier, found)

        write_table(labelled, output, dialect, layout.types)
    return _tally(classifier, survey, unlabelled)


def _wanted(classifier: Classifier, options: ReadOptions) -> list[Wanted]:
    text = text_column(options, training_columns(classifier))
    return [text, *[id_column(options)] * classifier.needs_ids]


def _tally(classifier: Classifier, survey: Survey, unlabelled: int) -> Tally:
    if (unread := unlabelled - survey.empty_rows) > 0:
        notice(f"No prediction for {count(unread, 'post')}. {classifier.why_unread}")
    if survey.empty_rows:
        notice(f"No text, and so an empty prediction, in {count(survey.empty_rows, 'row')}.")
    return Tally(survey.rows, survey.rows - unlabelled)
