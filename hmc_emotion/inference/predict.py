"""`predict`: label files of any size.

Three passes keep memory flat and make any format resumable. The first checks the input, the second
computes into a journal, and the third joins the two into the output, which appears only when whole.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import xxhash

from hmc_emotion.data.formats.columns import id_column
from hmc_emotion.data.formats.files import format_suffix
from hmc_emotion.data.formats.tables import STANDARD_STREAM
from hmc_emotion.data.formats.writing import Dialect, check_output, with_added, write_table
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.data.stream import Sources, Stream, open_stream, stream_files, text_column
from hmc_emotion.errors import UserError
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.held_out import training_columns
from hmc_emotion.inference.journal import Journal, journal_for
from hmc_emotion.inference.load import load
from hmc_emotion.inference.streaming import fill_journal
from hmc_emotion.notices import count, notice
from hmc_emotion.options import build, convert
from hmc_emotion.outputs import writing
from hmc_emotion.storage import digest


@dataclass(frozen=True)
class Survey:
    rows: int
    empty_rows: int
    columns: list[str]
    fingerprint: str
    is_mixed: bool  # whether the inputs have different shapes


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
    **options: Any,
) -> int:
    """Write `posts` to `output` with `predicted_label` and `p_<label>` added; return the row count.

    Args:
        posts: Files, folders or globs, or `-` for standard input.
        output: Its extension chooses the format. `-` is CSV on standard output, and a folder
            gets Parquet shards.
        engine: `ray` computes on the cluster at RAY_ADDRESS, or on a Ray of its own.
        overwrite: Replace a file that is not this command's own earlier output.
        options: How to read the input, such as `text_column`.
    """
    read_options = build(ReadOptions, options)
    engine = convert("engine", engine, Literal["local", "ray"])
    check_output(output)
    with writing("predict", [output], overwrite, stream_files(posts, read_options)):
        classifier = load(model, **read_options.outside_files)
        return label_files(classifier, posts, output, read_options, engine).rows


def label_files(
    classifier: Classifier,
    posts: Sources,
    output: str | Path,
    read_options: ReadOptions,
    engine: str = "local",
    dialect: Dialect | None = None,
    watch: Callable[[int, int], None] | None = None,
) -> Tally:
    """`watch` is told the rows that are done, and their total."""
    wanted = [text_column(read_options, training_columns(classifier))]
    wanted += [id_column(read_options)] * classifier.needs_ids
    with (
        open_stream(posts, read_options, wanted) as stream,
        tempfile.TemporaryDirectory() as scratch,
    ):
        survey = _survey(stream, for_workbook=format_suffix(Path(output)) == ".xlsx")
        beside = (
            Path(scratch, "output") if str(output) == STANDARD_STREAM else Path(output).resolve()
        )
        if classifier.needs_ids:
            classifier.identify(stream.ids_and_texts(), read_options.outside_files)
        job = digest(survey.fingerprint, classifier.fingerprint())
        with journal_for(beside, job, classifier.outputs([]).shape[1]) as journal:
            texts = chain.from_iterable(chunk.texts() for chunk in stream)
            fill_journal(journal, classifier, texts, survey.rows, engine, watch)
            write_table(
                partial(_labelled_chunks, classifier, stream, survey, journal), output, dialect
            )
            unread = journal.empty_rows() - survey.empty_rows
    if unread > 0:
        notice(f"No prediction for {count(unread, 'post')}. {classifier.why_unread}")
    if survey.empty_rows:
        notice(f"No text, and so an empty prediction, in {count(survey.empty_rows, 'row')}.")
    return Tally(survey.rows, survey.rows - survey.empty_rows - unread)


def _survey(stream: Stream, for_workbook: bool) -> Survey:
    rows, empty_rows, content = 0, 0, xxhash.xxh3_128()
    columns, shapes = dict[str, None](), []
    for chunk in stream:
        shapes += [chunk.shape] * (chunk.shape not in shapes)
        texts = chunk.texts()
        rows, empty_rows = rows + len(texts), empty_rows + texts.count("")
        columns |= dict.fromkeys(chunk.frame.columns)
        content.update(_joined(texts))
        if for_workbook:
            from hmc_emotion.data.formats.workbooks import check_fits_workbook

            check_fits_workbook(chunk.frame, rows)
    return Survey(rows, empty_rows, list(columns), content.hexdigest(), len(shapes) > 1)


def _joined(texts: Iterable[str]) -> bytes:
    return "".join(f"{text}\0" for text in texts).encode()


def _labelled_chunks(
    classifier: Classifier, stream: Stream, survey: Survey, journal: Journal
) -> Iterator[pd.DataFrame]:
    start, content = 0, xxhash.xxh3_128()
    for chunk in stream:
        outputs = journal.read(start, len(chunk.frame))
        content.update(_joined(chunk.texts()))
        if len(outputs) < len(chunk.frame):
            break
        start += len(outputs)
        added = pd.DataFrame(classifier.columns(outputs), index=chunk.frame.index)
        if survey.is_mixed:
            added = pd.concat([chunk.common_columns(), added], axis=1)
        yield with_added(chunk.frame, survey.columns, added)
    if content.hexdigest() != survey.fingerprint:
        raise UserError("The input changed while it was being labelled. Run the command again.")
