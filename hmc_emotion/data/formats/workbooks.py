"""Reading and writing xlsx."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd
import xlsxwriter
from openpyxl.utils.escape import unescape

from hmc_emotion.data.formats import limits
from hmc_emotion.data.formats.cells import cell_text, in_chunks, is_missing, well_formed
from hmc_emotion.data.formats.columns import (
    Wanted,
    count_roles,
    distinct_names,
    header_position,
    report_title,
)
from hmc_emotion.data.formats.files import InputFile
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.errors import UserError, first_line

MAX_ROWS = 1_048_575
MAX_CELL_CHARACTERS = 32_767
_LARGEST_EXACT_NUMBER = 10**15 - 1


def read_workbook(
    file: InputFile, options: ReadOptions, wanted: Sequence[Wanted]
) -> Iterator[pd.DataFrame]:
    with _workbook(file) as workbook:
        sheet = _choose_sheet(workbook.worksheets, file.name, options.sheet, wanted)
        yield from _read_sheet(sheet, file, wanted)


@contextmanager
def _workbook(file: InputFile) -> Iterator[Any]:
    try:
        with file.open() as raw:
            unpacked = sum(member.file_size for member in zipfile.ZipFile(raw).infolist())
            limits.check_expansion(file.name, file.path.stat().st_size, unpacked)
            with warnings.catch_warnings(action="ignore"):  # about styles, which we do not use
                workbook = openpyxl.load_workbook(raw, read_only=True, data_only=True)
            yield workbook
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise UserError(
            f"{file.name} is not a readable xlsx file ({first_line(error)}). Save it again."
        ) from None


def sheet_names(file: InputFile) -> list[str]:
    with _workbook(file) as workbook:
        return [sheet.title for sheet in workbook.worksheets]


def _choose_sheet(sheets: list[Any], name: str, title: str | None, wanted: Sequence[Wanted]) -> Any:
    if title:
        fitting = [sheet for sheet in sheets if sheet.title.casefold() == title.casefold()]
    else:
        roles = [max((count_roles(row, wanted) for row in _top(s)), default=0) for s in sheets]
        fitting = [s for s, found in zip(sheets, roles, strict=True) if found == max(roles) > 0]
        fitting = fitting or sheets[:1]
    if len(fitting) != 1:
        problem = "has posts on several sheets" if fitting else f"has no sheet {title!r}"
        titles = ", ".join(sheet.title for sheet in fitting or sheets)
        raise UserError(f"{name} {problem}. Choose with --sheet: {titles}.")
    return fitting[0]


def _values(sheet: Any) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # some programs record a size that would cut rows off
    return ([_value(cell) for cell in row] for row in sheet.iter_rows())


def _value(cell: Any) -> Any:
    if isinstance(cell.value, str):
        return unescape(cell.value)
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))  # an id shown with leading zeros
    return cell.value


def _top(sheet: Any) -> list[list[str]]:
    return [list(map(cell_text, row)) for row in islice(_values(sheet), limits.MAX_HEADER_ROW)]


def _read_sheet(sheet: Any, file: InputFile, wanted: Sequence[Wanted]) -> Iterator[pd.DataFrame]:
    name, top = file.name, _top(sheet)
    if not any(map(any, top)):
        raise UserError(f"{name} is empty.")
    position = header_position(top, wanted)
    report_title(file, top[:position])
    width = max(place for place, cell in enumerate(top[position], start=1) if cell)

    def rows() -> Iterator[tuple[int, list[Any]]]:
        for number, row in islice(enumerate(_values(sheet), start=1), position + 1, None):
            if any(cell_text(value).strip() for value in row[width:]):
                raise UserError(
                    f"{name}, row {number}: a cell lies beyond the header. Name its column."
                )
            if any(cell_text(value).strip() for value in row):
                yield number, (row + [None] * width)[:width]

    return in_chunks(rows(), distinct_names(top[position][:width]))


def check_fits_workbook(chunk: pd.DataFrame, rows_so_far: int) -> None:
    if rows_so_far > MAX_ROWS:
        raise UserError(f"An xlsx sheet holds {MAX_ROWS:,} rows. Write .csv or .parquet instead.")
    for number, *values in chunk.itertuples():
        if any(len(cell_text(value)) > MAX_CELL_CHARACTERS for value in values):
            raise UserError(
                f"Row {number} has a cell over the {MAX_CELL_CHARACTERS:,} characters that xlsx "
                "holds. Write .csv or .parquet instead."
            )


def write_workbook(columns: Sequence[str], chunks: Iterable[pd.DataFrame], path: Path) -> None:
    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    with xlsxwriter.Workbook(path, options) as workbook:
        sheet, written = workbook.add_worksheet(), 0
        _write_row(sheet, 0, columns)
        for chunk in chunks:
            check_fits_workbook(chunk, written + len(chunk))
            for row in chunk.itertuples(index=False, name=None):
                written += 1
                _write_row(sheet, written, row)


def _write_row(sheet: Any, row: int, values: Iterable[Any]) -> None:
    for column, value in enumerate(values):
        if is_missing(value):
            continue
        is_number = isinstance(value, int | float) and abs(value) <= _LARGEST_EXACT_NUMBER
        is_date = isinstance(value, datetime.date) and not getattr(value, "tzinfo", None)
        if is_number or is_date:
            sheet.write(row, column, value)
        else:
            # Unlike `write`, this never makes a formula or a link. Long ids keep their digits.
            sheet.write_string(row, column, well_formed(cell_text(value)))
