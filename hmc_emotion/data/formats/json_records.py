"""JSON and JSON Lines, as one record per post."""

import gc
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import pandas as pd

from hmc_emotion.data.formats import cells, limits
from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.files import InputFile
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.data.platforms.exports import recognise
from hmc_emotion.errors import UserError

# One record may be a page of 500 tweets, so counting records would not bound memory.
_CHUNK_CHARACTERS = 8_000_000
_DECODER = json.JSONDecoder(strict=False)
# Lists may follow one another, as when a script appends each page that it fetches.
_LIST_START = re.compile(r"\s*(?:\[\s*\]\s*)*(?:\[\s*|\Z)")
_AFTER_ITEM = re.compile(rf"\s*(?:,\s*|(\]){_LIST_START.pattern})")

# Each value with its line number, or in a document its position, and its length as text.
Values = Iterator[tuple[int, Any, int]]


def read_json(
    file: InputFile, options: ReadOptions, wanted: Sequence[Wanted]
) -> Iterator[pd.DataFrame]:
    values = _values(file)
    yield _next_frame(values, file.name)
    while len(frame := _next_frame(values, file.name)):
        yield frame


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Parsed JSON has no cycles, and looking for them takes a third of the time of nested posts."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # as old objects, they are spared the next collection too
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()


@_no_garbage_collection()
def _next_frame(values: Values, name: str) -> pd.DataFrame:
    records, characters = [], 0
    for number, value, length in islice(values, cells.CHUNK_ROWS):
        if not isinstance(value, (dict, str)):
            raise UserError(f'{name}, row {number}: expected an object, as {{"text": …}}.')
        records.append((number, value if isinstance(value, dict) else {"text": value}))
        if (characters := characters + length) > _CHUNK_CHARACTERS:
            break
    return cells.as_frame(records)


def _values(file: InputFile) -> Values:
    start = file.text(limits.MAX_LINE_CHARACTERS).lstrip()
    if start.startswith("["):
        return _list_items(file)
    if not start or _is_json_lines(start, file.suffix):
        lines = ((n, line) for n, line in enumerate(file.lines(), start=1) if not line.isspace())
        return ((n, parse_json(line, file.name, n), len(line)) for n, line in lines if line)
    rows = _document_rows(parse_json(file.text(), file.name, 1))
    return ((number, row, 0) for number, row in enumerate(rows, start=1))


def _list_items(file: InputFile) -> Values:
    """In flat memory. The text at hand always reaches an item's greatest length past its start."""
    blocks = file.blocks(limits.MAX_LINE_CHARACTERS)
    text, place, line, number, before_item = "", 0, 1, 0, _LIST_START
    while True:
        while len(text) - place < limits.MAX_LINE_CHARACTERS and (block := next(blocks, "")):
            line += text.count("\n", 0, place)
            text, place = text[place:] + block, 0
        try:
            if not (gap := before_item.match(text, place)):
                raise json.JSONDecodeError("Expecting ',' or ']'", text, place)
            if gap.end() == len(text) and gap[0].rstrip().endswith("]"):
                return
            item, place = _DECODER.raw_decode(text, gap.end())
            _check_nesting(item, text[gap.end() : place])
        except (ValueError, RecursionError) as error:
            raise _refusal(error, file.name, line) from None
        number, before_item = number + 1, _AFTER_ITEM
        yield number, item, place - gap.end()


def _is_json_lines(start: str, suffix: str) -> bool:
    """By content, since `.json` and `.jsonl` are each used for both."""
    first, _, rest = start.partition("\n")
    if first.rstrip() == "{":
        return False
    return suffix != ".json" or (first.rstrip().endswith(("}", '"')) and bool(rest.strip()))


def parse_json(text: str, name: str, first_line: int) -> Any:
    try:
        value = _DECODER.decode(text.rstrip())
        _check_nesting(value, text)
    except (ValueError, RecursionError) as error:
        raise _refusal(error, name, first_line) from None
    return value


def _refusal(error: Exception, name: str, first_line: int) -> UserError:
    row, cause = first_line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
    if isinstance(error, RecursionError):
        return UserError(
            f"{name}, row {row}: nested past the limit of {limits.MAX_NESTING} levels."
        )
    return UserError(f"{name}, row {row}: not valid JSON ({cause}). Mend that line.")


def _check_nesting(value: Any, text: str) -> None:
    if text.count("[") + text.count("{") <= limits.MAX_NESTING:
        return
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
    """The rows of `{"posts": [rows]}`, or of the column layouts that pandas writes."""
    if not isinstance(document, dict):
        return [document]
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        names = document["columns"]
        return [
            dict(zip(names, row, strict=True))
            if isinstance(row, list) and len(row) == len(names)
            else None
            for row in document["data"]
        ]
    # A platform's page or post, unless these are only its column names, each over many values.
    has_columns = isinstance(document.get("id", document.get("text")), dict | list)
    if not has_columns and recognise(cells.as_frame([(1, document)])).name:
        return [document]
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
