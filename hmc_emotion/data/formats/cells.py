"""Cells as text, and rows as frames."""

import html
import json
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from html.entities import html5
from itertools import batched, chain
from typing import Any

import numpy as np
import pandas as pd

from hmc_emotion.errors import UserError

CHUNK_ROWS = 20_000
# A user's history travels as one text, with this between its posts. Unicode reserves it for that.
NEXT_POST = "\ufdd0"
POST_LISTS = (list, tuple, np.ndarray)
CONTAINERS = (*POST_LISTS, dict, set)
# Only with its semicolon: `&copy=1` is part of a link.
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|([a-zA-Z][a-zA-Z\d]{1,31}));")
# What Reddit leaves in place of a title or a body.
_DELETED = re.compile(
    r"^[^\S\n]*\[ ?(?:deleted|removed)(?: by (?:user|reddit|moderator))? ?\][^\S\n]*$",
    re.IGNORECASE | re.MULTILINE,
)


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
    """The same text, whichever program saved it."""
    plain = text if text.isascii() else unicodedata.normalize("NFC", well_formed(text))
    return plain.replace("\r\n", "\n").strip()


def readable(text: str) -> str:
    """A clean text as the models read it: entities decoded, and without `[deleted]`.

    Some exports escape twice, so this goes on until nothing changes. A second call does nothing.
    """
    while "&" in text or "[" in text:
        before, text = text, _ENTITY.sub(_character, text)
        text = clean_text(_DELETED.sub("", text) if "[" in text else text)
        if text == before:
            break
    return text if NEXT_POST not in text or any(split_history(text)) else ""


def _character(entity: re.Match[str]) -> str:
    # For a name that it does not know, `unescape` would decode a part: &copyright; as (c)right;
    return html5.get(f"{entity[1]};", entity[0]) if entity[1] else html.unescape(entity[0])


def not_a_value(container: Any, noun: str) -> UserError:
    """Only an object's keys are shown, and only those that cannot be posts."""
    if not isinstance(container, dict):
        return UserError(f"a list of {len(container)} items is no {noun}. Keep one.")
    keys = [key for key in map(str, container) if re.fullmatch(r"[\w$-]{1,30}", key)]
    return UserError(f"an object is no {noun}. Choose one of its keys: {', '.join(keys[:30])}.")


def _text_of(cell: object) -> str:
    if isinstance(cell, CONTAINERS):
        raise not_a_value(cell, "post")
    return clean_text(cell_text(cell))


def listed_post(item: object) -> str:
    """A post in a history's list: its text, or an object with a text and maybe a title."""
    if isinstance(item, dict) and ("text" in item or "title" in item):
        return "\n".join(filter(None, map(_text_of, [item.get("title"), item.get("text")])))
    return _text_of(item)


def text_as_saved(cell: Any) -> str:
    """A post or a history with its entities, as fingerprints and repeat keys have always had it."""
    if type(cell) is str:
        return clean_text(cell)
    if not isinstance(cell, POST_LISTS):
        return _text_of(cell)
    posts = list(map(listed_post, cell))
    return f"\n{NEXT_POST}\n".join(posts).strip() if any(posts) else ""


def post_or_history(cell: Any) -> str:
    """A cell as the models read it. Empty if it has no text."""
    return readable(text_as_saved(cell))


def split_history(text: str) -> list[str]:
    return [post.strip() for post in text.split(NEXT_POST)] if text else []


def as_frame(
    numbered_rows: Sequence[tuple[int, Any]], columns: Sequence[str] | None = None
) -> pd.DataFrame:
    """Untouched values, indexed by the row numbers that the user sees."""
    numbers, values = [number for number, _ in numbered_rows], [row for _, row in numbered_rows]
    return pd.DataFrame(values, index=numbers, columns=columns, dtype=object)


def in_chunks(
    numbered_rows: Iterable[tuple[int, Any]], columns: Sequence[str] | None = None
) -> Iterator[pd.DataFrame]:
    """At least one frame."""
    chunks = batched(numbered_rows, CHUNK_ROWS)
    return (as_frame(chunk, columns) for chunk in chain([next(chunks, ())], chunks))
