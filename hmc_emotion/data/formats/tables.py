"""Any user's table, read in chunks, with its wanted columns found."""

import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hmc_emotion.data.formats import limits
from hmc_emotion.data.formats.cells import CHUNK_ROWS, in_chunks
from hmc_emotion.data.formats.columns import Wanted, count_roles
from hmc_emotion.data.formats.delimited import read_delimited, rough_cells
from hmc_emotion.data.formats.files import InputFile
from hmc_emotion.data.formats.json_records import read_json
from hmc_emotion.data.formats.post_table import (
    Table,
    check_one_platform,
    left_out_records,
    platform_of,
)
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.data.platforms.exports import one_post_a_row
from hmc_emotion.errors import UserError, first_line
from hmc_emotion.notices import count

Reader = Callable[[InputFile, ReadOptions, Sequence[Wanted]], Iterator[pd.DataFrame]]
STANDARD_STREAM = "-"
_COLUMN_NAMES = re.compile(r'[\w."]*([\t;|,][\w."]+)+')  # as in id,body: a post has spaces


def read_chunks(file: InputFile, options: ReadOptions, wanted: Sequence[Wanted]) -> Iterator[Table]:
    """At least one table. The first that has posts settles the platform and the columns."""
    first: Table | None = None
    others = 0
    file.check_unchanged()
    for frame in _choose_reader(file, options, wanted)(file, options, wanted):
        file.check_unchanged()
        if first is None and frame.shape == (0, 0):
            raise UserError(f"{file.name} is empty.")
        platform = first.platform if first else platform_of(frame, wanted)
        posts, left_out = one_post_a_row(frame, platform)
        others += left_out
        if len(frame) and not len(posts) and not first:
            continue
        _check_cell_sizes(posts, file.name)
        first = first or Table(file.name, posts, {}, platform).with_roles(wanted)
        table = replace(first, frame=posts)
        if any(column.role == "text" and not column.is_given for column in wanted):
            check_one_platform(frame, table)
        if len(posts) or not len(frame):
            yield table
        first = first.take([])  # so that its rows can go
    if first is None:
        raise UserError(f"{file.name} has {count(others, 'record')}, and none is a post.")
    if others:
        file.report(left_out_records(others, first.platform))


def read_table(
    file: InputFile, options: ReadOptions, wanted: Sequence[Wanted], all_columns: bool = True
) -> Table:
    chunks = [
        chunk if all_columns else chunk.only_roles() for chunk in read_chunks(file, options, wanted)
    ]
    return replace(chunks[0], frame=pd.concat(chunk.frame for chunk in chunks))


@contextmanager
def opened(source: str | Path, encoding: str | None) -> Iterator[InputFile]:
    """A file, or a private copy of a pipe, since checking a table takes more than one pass."""
    path = Path(source)
    if path.is_file():
        yield InputFile(path, encoding)
        return
    is_stdin = str(source) == STANDARD_STREAM
    if not is_stdin and not path.is_fifo():
        raise UserError(f"{source}: no such file.")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "piped" if is_stdin else path.name)
        pipe = nullcontext(sys.stdin.buffer) if is_stdin else path.open("rb")
        with pipe as content, copy.open("wb") as target:
            shutil.copyfileobj(content, target)
        yield InputFile(copy, encoding, name="standard input" if is_stdin else str(source))


def from_arrow(table: pa.Table | pa.RecordBatch, first_row: int = 1) -> pd.DataFrame:
    frame: pd.DataFrame = table.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
    return frame.set_axis(range(first_row, first_row + len(frame)))


def _read_parquet(
    file: InputFile, options: ReadOptions, wanted: Sequence[Wanted]
) -> Iterator[pd.DataFrame]:
    try:
        with file.open() as raw:
            parquet = pq.ParquetFile(raw, pre_buffer=False, buffer_size=2**20)
            groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
            unpacked = sum(group.total_byte_size for group in groups)
            limits.check_expansion(file.name, file.path.stat().st_size, unpacked)
            next_row = 1
            for batch in parquet.iter_batches(CHUNK_ROWS):
                yield from_arrow(batch, next_row)
                next_row += len(batch)
            if next_row == 1:
                yield from_arrow(parquet.schema_arrow.empty_table())
    except pa.ArrowException as error:
        raise UserError(f"{file.name} is not readable Parquet ({first_line(error)}).") from None


def _read_lines(
    file: InputFile, options: ReadOptions, wanted: Sequence[Wanted]
) -> Iterator[pd.DataFrame]:
    rows = ((number, [line.rstrip("\r\n")]) for number, line in enumerate(file.lines(), start=1))
    return in_chunks(rows, ["text"])


def _read_workbook(
    file: InputFile, options: ReadOptions, wanted: Sequence[Wanted]
) -> Iterator[pd.DataFrame]:
    from hmc_emotion.data.formats.workbooks import read_workbook  # slow to import

    return read_workbook(file, options, wanted)


READERS: dict[str, Reader] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".tab": read_delimited,
    ".json": read_json,
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".parquet": _read_parquet,
    ".xlsx": _read_workbook,
}
SUFFIXES = (*READERS, ".txt")
UNREADABLE_SUFFIXES = (".xls", ".ods", ".numbers", ".pkl", ".zip", ".tar", ".tgz", ".7z", ".rar")


def _choose_reader(file: InputFile, options: ReadOptions, wanted: Sequence[Wanted]) -> Reader:
    if file.suffix in READERS:
        return READERS[file.suffix]
    if file.suffix in UNREADABLE_SUFFIXES:
        raise UserError(f"{file.name}: cannot read {file.suffix}. Use {', '.join(SUFFIXES)}.")
    # A .txt, a pipe or a Reddit dump says nothing of its format, but its first line does.
    top = [line[:10_000] for line in islice(filter(None, map(str.strip, file.lines())), 2)] or [""]
    if re.match(r'[\[{]$|(\[ *)?\{ *"|\[\{', top[0]):
        return read_json
    header, *rows = map(rough_cells, top)
    is_header = _COLUMN_NAMES.fullmatch(top[0]) and rows and len(rows[0]) >= len(header)
    needs_columns = any(each.required and not each.first_present(["text"]) for each in wanted)
    if options.delimiter or needs_columns or is_header or count_roles(header, wanted):
        return read_delimited
    return _read_lines


def _check_cell_sizes(frame: pd.DataFrame, name: str) -> None:
    for _, column in frame.items():
        sizes = [len(cell) if type(cell) is str else 0 for cell in column.tolist()]
        if max(sizes, default=0) > limits.MAX_CELL_CHARACTERS:
            raise limits.cell_too_long(name, frame.index[sizes.index(max(sizes))])
