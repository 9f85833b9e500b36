"""Cells as text, and rows as frames."""

import json
import math
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain
from typing import Any

import numpy as np
import pandas as pd

CHUNK_ROWS = 20_000
# A user's history travels as one text, with this between its posts. Unicode reserves it for that.
NEXT_POST = "\ufdd0"
POST_LISTS = (list, np.ndarray)


def is_missing(value: object) -> bool:
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or value is pd.NA or value is pd.NaT


def cell_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if is_missing(value):
        return ""
    if isinstance(value, dict | list | np.ndarray):
        return to_json(value)
    return str(value)


def to_json(value: object) -> str:
    def plain(unknown: Any) -> Any:
        return unknown.tolist() if isinstance(unknown, np.ndarray | np.generic) else str(unknown)

    return json.dumps(value, ensure_ascii=False, default=plain)


def well_formed(text: str) -> str:
    """Without the half emoji that a cut-off tweet leaves in JSON, which UTF-8 cannot hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def clean_text(text: str) -> str:
    """A post as the models read it, whichever program saved it."""
    return unicodedata.normalize("NFC", well_formed(text).replace("\r\n", "\n")).strip()


def listed_post(item: object) -> str:
    """A post in a history's list: its text, or an object with a text and maybe a title."""
    parts = [item.get("title"), item.get("text")] if isinstance(item, dict) else [item]
    return "\n".join(filter(None, (clean_text(cell_text(part)) for part in parts)))


def post_or_history(cell: Any) -> str:
    """A cell as the models read it. Empty if it has no text."""
    if not isinstance(cell, POST_LISTS):
        return clean_text(cell_text(cell))
    posts = list(map(listed_post, cell))
    return f"\n{NEXT_POST}\n".join(posts).strip() if any(posts) else ""


def split_history(text: str) -> list[str]:
    return [post.strip() for post in text.split(NEXT_POST)] if text else []


def in_chunks(
    numbered_rows: Iterable[tuple[int, Any]], columns: Sequence[str] | None = None
) -> Iterator[pd.DataFrame]:
    """Frames of untouched values, indexed by the row numbers that the user sees. At least one."""
    chunks = batched(numbered_rows, CHUNK_ROWS)
    for chunk in chain([next(chunks, ())], chunks):
        numbers, values = [number for number, _ in chunk], [row for _, row in chunk]
        yield pd.DataFrame(values, index=numbers, columns=columns, dtype=object)
