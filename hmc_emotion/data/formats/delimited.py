"""CSV and TSV. Every row must have the header's width, so none can merge or shift unnoticed."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import pandas as pd

from hmc_emotion.data.formats import limits
from hmc_emotion.data.formats.cells import in_chunks
from hmc_emotion.data.formats.columns import Wanted, distinct_names, header_position, report_title
from hmc_emotion.data.formats.files import InputFile
from hmc_emotion.data.formats.formulas import unescape_formula
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.errors import UserError
from hmc_emotion.notices import count

_DELIMITERS = "\t;|,"
NO_DELIMITER = "\x1f"  # for a table of one column, whose commas are all text
_QUOTED_CELL = re.compile(r'\s*"(?:[^"]|"")*+"\s*')


@dataclass(frozen=True)
class Layout:
    columns: Sequence[str]
    delimiter: str
    quoted: bool
    first_row: int = 1
    spaced: bool = False


def read_delimited(
    file: InputFile, options: ReadOptions, wanted: Sequence[Wanted]
) -> Iterator[pd.DataFrame]:
    asked = (options.delimiter, options.quoting, *wanted)
    if asked not in file.known:  # finding out what quotes mean can take a pass of its own
        file.known[asked] = find_layout(file, options, wanted)
    return read_layout(file, file.known[asked])


def read_layout(file: InputFile, layout: Layout) -> Iterator[pd.DataFrame]:
    rows = (
        (number, [unescape_formula(cell) if cell[:1] == "'" else cell for cell in cells])
        for number, cells in _rows(file, layout)
    )
    return in_chunks(rows, layout.columns)


def rough_cells(line: str) -> list[str]:
    """Good enough to recognise a header before the delimiter is known."""
    return [cell.strip().strip('"') for cell in re.split(f"[{_DELIMITERS}]", line)]


def find_layout(file: InputFile, options: ReadOptions, wanted: Sequence[Wanted]) -> Layout:
    delimiter = "\t" if options.delimiter in ("tab", r"\t") else options.delimiter
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise UserError(f"--delimiter must be one character, or tab, not {delimiter!r}.")
    top = list(islice(file.lines(), limits.MAX_HEADER_ROW))
    if not "".join(top).strip():
        raise UserError(f"{file.name} is empty.")
    rough = [rough_cells(line[:10_000].replace(delimiter or "\t", "\t")) for line in top]
    position = header_position(rough, wanted)
    report_title(file, rough[:position])

    header = top[position].rstrip("\r\n")
    delimiter = delimiter or _sniff_delimiter(header[:2_000])
    spaced = 0 < header.count(delimiter) == header.count(f"{delimiter} ") and header[0] != " "
    columns = next(_reader([header], delimiter, options.quoting != "none", spaced, strict=False))
    while len(columns) > 1 and not columns[-1].strip():
        columns.pop()
    columns = distinct_names(list(map(unescape_formula, columns)))
    layout = Layout(columns, delimiter, True, position + 2, spaced)
    if options.quoting:
        return replace(layout, quoted=options.quoting == "minimal")
    return layout if '"' in header else replace(layout, quoted=_quotes_wrap_cells(file, layout))


def _sniff_delimiter(header: str) -> str:
    """From the header alone: the punctuation of posts misleads any sniffer."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        return sniffer.sniff(header, _DELIMITERS).delimiter
    except csv.Error:
        return NO_DELIMITER


def _quotes_wrap_cells(file: InputFile, layout: Layout) -> bool:
    """Whether quotes are CSV syntax or the writers' own. One row anywhere can settle it."""
    width, stray_quotes, rows = len(layout.columns), False, 0
    prose = f"{layout.delimiter} " if layout.delimiter != "\t" and not layout.spaced else None
    for line in islice(file.lines(), layout.first_row - 1, None):
        cells = line.split(layout.delimiter)
        if not any(map(str.strip, cells)):
            continue
        rows += 1
        if not _fits(cells, width) or ('"' in line and prose and prose in line):
            return True
        stray_quotes |= any('"' in cell and not _QUOTED_CELL.fullmatch(cell) for cell in cells)
    if not stray_quotes:
        return True
    if layout.delimiter == "\t":
        return False

    # Each line is a whole row as it stands, and some quotes wrap no cell on their own line.
    try:
        quoted_rows = sum(1 for _ in _rows(file, layout))
    except UserError:
        return False
    if quoted_rows == rows or (width == 1 and file.suffix != ".tsv"):
        return True
    row = next(n for n, cells in _rows(file, layout) if re.search("[\r\n]", "".join(cells)))
    raise UserError(
        f"{file.name}, row {row}: a quote either opens a cell of several lines or is part of the "
        "post. Give --quoting minimal for the first, or --quoting none for the second."
    )


def _fits(cells: list[str], width: int) -> bool:
    return len(cells) == width or (len(cells) > width and not any(map(str.strip, cells[width:])))


def _reader(
    lines: Iterator[str] | list[str], delimiter: str, quoted: bool, spaced: bool, strict: bool
) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_CHARACTERS + 1))
    return csv.reader(
        lines,
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=spaced,
        strict=strict,
    )


def _rows(file: InputFile, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with the number of the line that it starts on."""
    lines = islice(file.lines(), layout.first_row - 1, None)
    reader = _reader(lines, layout.delimiter, layout.quoted, layout.spaced, strict=True)
    width, number = len(layout.columns), layout.first_row
    try:
        for cells in reader:
            if len(cells) == width and cells[0].strip():  # as nearly all are
                yield number, cells
            # In a table of one column, "" is how an empty post is told from an empty line.
            elif any(map(str.strip, cells)) or (width == 1 and cells == [""]):
                if not _fits(cells, width):
                    raise UserError(
                        f"{file.name}, row {number}: {count(len(cells), 'cell')} where the header "
                        f"has {width}. Put quotes around posts that hold the delimiter or a line "
                        "break, or set --delimiter or --quoting."
                    )
                yield number, cells[:width]
            number = layout.first_row + reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.cell_too_long(file.name, number) from None
        raise UserError(
            f"{file.name}, row {number}: a quoted cell does not end where it should. "
            'Double the quotes inside it (""), or give --quoting none if quotes are plain text.'
        ) from None
