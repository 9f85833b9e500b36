"""JSON and JSON Lines, as one record per post."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from hmc_emotion.data.formats import limits
from hmc_emotion.data.formats.cells import in_chunks
from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.files import InputFile
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.errors import UserError

Record = dict[str, Any]


def read_json(
    file: InputFile, options: ReadOptions, wanted: Sequence[Wanted]
) -> Iterator[pd.DataFrame]:
    return in_chunks(records(file))


def records(file: InputFile) -> Iterator[tuple[int, Record]]:
    """Each record with its line number, or in a single document its position."""
    if _is_json_lines(file):
        lines = enumerate(file.lines(), start=1)
        values = ((n, parse_json(line, file.name, n)) for n, line in lines if line.strip())
    else:
        document = parse_json(file.text(), file.name, 1)
        values = (pair for pair in enumerate(_document_rows(document), start=1))
    for number, value in values:
        if isinstance(value, str):
            value = {"text": value}
        if not isinstance(value, dict):
            raise UserError(f'{file.name}, row {number}: expected an object, as {{"text": …}}.')
        yield number, value


def _is_json_lines(file: InputFile) -> bool:
    """By content, since `.json` and `.jsonl` are each used for both."""
    start = file.text(limits.MAX_LINE_CHARACTERS).lstrip()
    first, _, rest = start.partition("\n")
    if first.startswith("["):
        return False
    if not first.rstrip().endswith(("}", '"')):
        return file.suffix != ".json"
    return bool(rest.strip()) or file.suffix != ".json"


def parse_json(text: str, name: str, first_line: int) -> Any:
    try:
        value = json.loads(text.rstrip(), strict=False)
        if text.count("[") + text.count("{") > limits.MAX_NESTING:
            _check_nesting(value)
    except RecursionError:
        raise UserError(
            f"{name}, row {first_line}: nested past the limit of {limits.MAX_NESTING} levels."
        ) from None
    except ValueError as error:
        row, cause = first_line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
        raise UserError(f"{name}, row {row}: not valid JSON ({cause}). Mend that line.") from None
    return value


def _check_nesting(value: Any) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limits.MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return
    raise RecursionError


def _document_rows(document: Any) -> list[Any]:
    """The rows of a list, of `{"posts": [rows]}`, or of the column layouts that pandas writes."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        names = document["columns"]
        return [
            dict(zip(names, row, strict=True))
            if isinstance(row, list) and len(row) == len(names)
            else None
            for row in document["data"]
        ]
    tables = [rows for rows in values if isinstance(rows, list) and rows and type(rows[0]) is dict]
    if len(tables) == 1:
        return tables[0]
    if values and all(
        isinstance(column, list) and len(column) == len(values[0]) for column in values
    ):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if values and all(isinstance(column, dict) for column in values):
        keys = dict.fromkeys(key for column in values for key in column)
        return [{name: column.get(key) for name, column in document.items()} for key in keys]
    return [document]
