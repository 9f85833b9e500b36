"""Writing a table in the format that its file name asks for, whole or not at all."""

import codecs
import csv
import io
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hmc_emotion.data.formats.cells import cell_text, is_missing, to_json, well_formed
from hmc_emotion.data.formats.columns import distinct_names
from hmc_emotion.data.formats.files import COMPRESSIONS, format_suffix, open_binary
from hmc_emotion.data.formats.formulas import escape_formula
from hmc_emotion.data.formats.tables import STANDARD_STREAM
from hmc_emotion.errors import UserError
from hmc_emotion.outputs import SHARDS, is_folder
from hmc_emotion.storage import replacing

# Called once for each pass over the rows. Every chunk has the same columns.
Chunks = Callable[[], Iterator[pd.DataFrame]]
Types = dict[str, set[pa.DataType]]  # for each column, those that it has in any chunk
CHUNKS_PER_SHARD = 25


@dataclass(frozen=True)
class Dialect:
    """How a spreadsheet program wants a CSV or TSV file."""

    delimiter: str
    has_byte_order_mark: bool


def check_output(output: str | Path) -> None:
    """Refuse now what `write_table` could only refuse after the work is done."""
    if str(output) == STANDARD_STREAM:
        return
    path = Path(output)
    if is_folder(path):
        is_here = Path.cwd().is_relative_to(path.resolve())
        if is_here or path.is_file() or any(not each.match(SHARDS) for each in path.glob("*")):
            problem = "is the folder that you are in" if is_here else "holds other files"
            raise UserError(f"{output} {problem}. Give a new folder, or a file such as out.csv.")
        return
    formats = list(_TEXT_WRITERS)
    if path.suffix.lower() not in COMPRESSIONS:
        formats += [".parquet", ".xlsx"]
    if format_suffix(path) not in formats:
        raise UserError(f"{output}: the output must be a folder, or end in {', '.join(formats)}.")


def is_parquet(output: str | Path) -> bool:
    path = Path(output)
    return str(output) != STANDARD_STREAM and (is_folder(path) or format_suffix(path) == ".parquet")


def with_added(frame: pd.DataFrame, columns: Sequence[str], added: pd.DataFrame) -> pd.DataFrame:
    """`columns` of `frame`, then `added`. One whose name is taken is kept, as in `label (2)`."""
    names = distinct_names([*added.columns, *columns])[len(added.columns) :]
    return pd.concat([frame.reindex(columns=columns).set_axis(names, axis=1), added], axis=1)


def write_table(
    chunks: Chunks | pd.DataFrame,
    output: str | Path,
    dialect: Dialect | None = None,
    types: Callable[[pd.DataFrame], Types] | None = None,
) -> None:
    """`types` tells those of all chunks from the first, which saves Parquet a pass."""
    check_output(output)
    passes: Chunks = partial(iter, [chunks]) if isinstance(chunks, pd.DataFrame) else chunks
    if str(output) == STANDARD_STREAM:
        _write_text(_TEXT_WRITERS[".csv"], passes, sys.stdout.buffer)
        return
    path = Path(output)
    if is_folder(path):
        _write_shards(*_arrow_tables(passes, types), path.resolve())
        return
    suffix = format_suffix(path)
    with replacing(path) as scratch:
        if suffix == ".parquet":
            write_parquet(*_arrow_tables(passes, types), scratch)
        elif suffix == ".xlsx":
            from hmc_emotion.data.formats.workbooks import write_workbook

            first = next(rest := passes())
            write_workbook(list(first.columns), chain([first], rest), scratch)
        else:
            with open_binary(scratch, "wb", COMPRESSIONS.get(path.suffix.lower())) as raw:
                writer = _TEXT_WRITERS[suffix]
                if dialect:
                    raw.write(codecs.BOM_UTF8 * dialect.has_byte_order_mark)
                    writer = partial(_write_delimited, delimiter=dialect.delimiter)
                _write_text(writer, passes, raw)


def _write_text(writer: Callable[[Chunks, IO[str]], None], chunks: Chunks, raw: IO[bytes]) -> None:
    # In JSON, `backslashreplace` gives half an emoji back exactly as it came.
    file = io.TextIOWrapper(raw, encoding="utf-8", errors="backslashreplace", newline="")
    try:
        writer(chunks, file)
    finally:
        file.detach()


def _rows(chunks: Iterable[pd.DataFrame]) -> Iterator[Sequence[Any]]:
    for chunk in chunks:
        yield from zip(*(column.tolist() for _, column in chunk.items()), strict=True)


def _write_delimited(chunks: Chunks, file: IO[str], delimiter: str) -> None:
    rest = chunks()
    first = next(rest)
    # A quoted header tells our reader that quotes wrap cells, where line breaks leave doubt.
    columns = _csv_columns(first)
    has_breaks = any(mark in text for text in map("".join, columns) for mark in "\r\n")
    header_quoting: Any = csv.QUOTE_ALL if has_breaks else csv.QUOTE_MINIMAL
    header = map(escape_formula, first.columns)
    csv.writer(file, delimiter=delimiter, quoting=header_quoting).writerow(header)
    for cells in chain([columns], map(_csv_columns, rest)):
        csv.writer(file, delimiter=delimiter).writerows(zip(*cells, strict=True))


def _csv_columns(chunk: pd.DataFrame) -> list[list[str]]:
    return [
        [
            escape_formula(cell) if isinstance(cell, str) else cell_text(cell)
            for cell in column.tolist()
        ]
        if column.dtype != float
        else ["" if cell != cell else str(cell) for cell in column.tolist()]  # NaN
        for _, column in chunk.items()
    ]


def _json_records(chunks: Chunks) -> Iterator[str]:
    for chunk in chunks():
        names = list(chunk.columns)
        for row in _rows([chunk]):
            values = (None if is_missing(value) else value for value in row)
            yield to_json(dict(zip(names, values, strict=True)))


def _write_json_lines(chunks: Chunks, file: IO[str]) -> None:
    file.writelines(f"{record}\n" for record in _json_records(chunks))


def _write_json(chunks: Chunks, file: IO[str]) -> None:
    file.write("[")
    for position, record in enumerate(_json_records(chunks)):
        file.write(f"{',' if position else ''}\n{record}")
    file.write("\n]\n")


_TEXT_WRITERS: dict[str, Callable[[Chunks, IO[str]], None]] = {
    ".csv": partial(_write_delimited, delimiter=","),
    ".tsv": partial(_write_delimited, delimiter="\t"),
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
    ".json": _write_json,
}


def write_parquet(schema: pa.Schema, tables: Iterable[pa.Table], path: Path) -> None:
    with pq.ParquetWriter(path, schema) as writer:
        for table in tables:
            writer.write_table(table)


def _write_shards(schema: pa.Schema, tables: Iterator[pa.Table], folder: Path) -> None:
    with shard_folder(folder) as shards:
        for first, path in zip(tables, shards, strict=False):
            write_parquet(schema, chain([first], islice(tables, CHUNKS_PER_SHARD - 1)), path)


@contextmanager
def shard_folder(folder: Path) -> Iterator[Iterator[Path]]:
    """Yield the paths of new shards, which take the place of `folder` if the block succeeds."""
    scratch = folder.with_name(f".{folder.name}.writing")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    earlier = next(folder.glob(SHARDS), None)
    if folder.exists():
        shutil.copymode(folder, scratch)

    def new_shard(number: int) -> Path:
        path = scratch / SHARDS.replace("?????", f"{number:05}")
        path.touch(earlier.stat().st_mode if earlier else 0o666)
        return path

    try:
        yield map(new_shard, count())
        shutil.rmtree(folder, ignore_errors=True)  # only shards: `check_output` saw to that
        scratch.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _arrow_tables(
    chunks: Chunks, types: Callable[[pd.DataFrame], Types] | None
) -> tuple[pa.Schema, Iterator[pa.Table]]:
    first = next(rest := chunks())
    found = (types or column_types)(first)
    for chunk in () if types else islice(chunks(), 1, None):
        found = {name: found[name] | each for name, each in column_types(chunk).items()}
    schema = arrow_schema(found)
    return schema, (arrow_table(chunk, schema) for chunk in chain([first], rest))


def column_types(chunk: pd.DataFrame) -> Types:
    return {name: {_arrow_type(chunk[name])} for name in chunk.columns}


def arrow_schema(types: Types) -> pa.Schema:
    """A column keeps its type if all its cells share one. Otherwise it is written as text."""
    return pa.schema([(name, _shared_type(found)) for name, found in types.items()])


def arrow_table(chunk: pd.DataFrame, schema: pa.Schema) -> pa.Table:
    return pa.table([_to_arrow(chunk[field.name], field.type) for field in schema], schema=schema)


def _arrow_type(column: pd.Series) -> pa.DataType:
    if column.dtype == object:
        kinds = {type(cell) for cell in column.tolist() if not is_missing(cell)}
        # Nested JSON rarely has one shape, and a float would round a long id.
        if kinds & {str, dict, list} or len(kinds) > 1:
            return pa.string()
    try:
        return pa.array(column, from_pandas=True).type
    except pa.ArrowException, OverflowError:
        return pa.string()


def _shared_type(types: set[pa.DataType]) -> pa.DataType:
    types = types - {pa.null()}
    return types.pop() if len(types) == 1 else pa.string()


def _to_arrow(column: pd.Series, arrow_type: pa.DataType) -> pa.Array:
    if arrow_type != pa.string():
        return pa.array(column, type=arrow_type, from_pandas=True)
    texts = [None if is_missing(cell) else well_formed(cell_text(cell)) for cell in column.tolist()]
    return pa.array(texts, type=arrow_type)
