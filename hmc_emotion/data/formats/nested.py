"""Columns by their paths, such as `user.name`: in nested values, or in a table made of them."""

import ast
import json
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from hmc_emotion.data.formats.columns import plain_name


def unpacked(cell: Any) -> Any:
    """A cell, or the object or list that it spells: a CSV file holds those as JSON or as Python."""
    if isinstance(cell, np.ndarray | tuple):
        return list(cell)
    if isinstance(cell, str) and cell.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell, strict=False)
        with (
            suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),  # they would quote the cell
        ):
            return ast.literal_eval(cell)
    return cell


def objects(cell: Any) -> list[dict[str, Any]]:
    """The objects in a cell that lists some."""
    items = cell if cell is None or type(cell) is list else unpacked(cell)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _child(parent: Any, key: str) -> Any:
    parent = unpacked(parent)
    if isinstance(parent, list) and key.isdecimal():
        return parent[int(key)] if int(key) < len(parent) else None
    return parent.get(key) if isinstance(parent, dict) else None


@dataclass(frozen=True)
class Rows:
    """A frame's values by path. What a row lacks is None."""

    frame: pd.DataFrame
    prefix: str = ""
    _found: dict[str, list[Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, path: str) -> list[Any]:
        return self._values(self.prefix + path)

    def under(self, key: str) -> Rows:
        return replace(self, prefix=f"{self.prefix}{key}." if key else self.prefix)

    @property
    def outermost(self) -> Rows:
        return replace(self, prefix="")

    def has(self, *paths: str) -> bool:
        """Whether any of them is a column, or leads to a value in some row."""
        return any(self._column(self.prefix + path) or self.fills(path) for path in paths)

    def fills(self, path: str) -> bool:
        is_possible = self._is_rooted(self.prefix + path)
        return is_possible and any(value is not None for value in self[path])

    def first(self, paths: Iterable[str]) -> list[Any]:
        """In each row, the first of these that is filled."""
        found: list[Any] = []
        for values in (self[path] for path in paths if self._is_rooted(self.prefix + path)):
            pairs = zip(found, values, strict=False)
            found = [new if old is None else old for old, new in pairs] if found else list(values)
            if not any(value is None for value in found):
                break
        return found or [None] * len(self)

    def _column(self, name: str) -> str | None:
        if name in self.frame:
            return name
        return next((each for each in self.frame if plain_name(each) == plain_name(name)), None)

    def _is_rooted(self, path: str) -> bool:
        return bool(self._column(path)) or (
            "." in path and self._is_rooted(path.rpartition(".")[0])
        )

    def _values(self, path: str) -> list[Any]:
        if path not in self._found:
            self._found[path] = self._look_up(path)
        return self._found[path]

    def _look_up(self, path: str) -> list[Any]:
        if (name := self._column(path)) is not None:
            column = self.frame[name]
            cells = zip(column.tolist(), column.isna().tolist(), strict=True)
            return [
                None if absent or (type(cell) is str and not cell) else cell
                for cell, absent in cells
            ]
        if not self._is_rooted(path):
            return [None] * len(self)
        above, _, key = path.rpartition(".")
        return [
            each.get(key) if type(each) is dict else None if each is None else _child(each, key)
            for each in self._parents(above)
        ]

    def _parents(self, path: str) -> list[Any]:
        """Kept, so that JSON in a cell is parsed once for all the paths into it."""
        if (key := f"{path}.") not in self._found:
            self._found[key] = [
                unpacked(each) if type(each) is str else each for each in self._values(path)
            ]
        return self._found[key]
