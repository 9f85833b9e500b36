"""From label cells, however they were typed, to label names and targets."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.tables import Table
from hmc_emotion.data.options import as_tuple
from hmc_emotion.errors import UserError

NO_LABEL = -1
MAX_LABELS = 100
MAX_LABEL_CHARACTERS = 80
NEGATIVE_EMOTIONS = frozenset(
    {"anger", "annoyance", "disappointment", "disapproval", "disgust", "embarrassment"}
    | {"fear", "grief", "nervousness", "pessimism", "remorse", "sadness"}
)
_FLAGS = {"0": 0, "1": 1, "false": 0, "true": 1}

Targets = NDArray[np.int64]


def tidy(cell: str) -> str:
    """Without stray spaces, and with a spreadsheet's `1.0` as `1`."""
    spaced = " ".join(unicodedata.normalize("NFKC", cell).split())
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", spaced)


def label_key(cell: str) -> str:
    """Equal for all spellings of one label."""
    return tidy(cell).casefold()


def label_keys(table: Table, role: str) -> list[str]:
    cells = table.role_cells(role)
    keys = {cell: label_key(cell) for cell in set(cells)}
    return [keys[cell] for cell in cells]


def label_positions(chosen: Sequence[str] | str, names: Sequence[str]) -> list[int]:
    """Where the labels that a user gave with --label stand among a model's."""
    keys = list(map(label_key, names))
    given = list(map(str, chosen if isinstance(chosen, list | tuple) else [chosen]))
    for name in given:
        if label_key(name) not in keys:
            raise unknown_label("--label", name, names)
    positions = sorted({keys.index(label_key(name)) for name in given})
    if len(positions) in (0, len(names)):
        raise UserError(f"--label must name some of these, but not all: {', '.join(names)}.")
    return positions


def class_names(tables: Sequence[Table]) -> list[str]:
    """The labels in use, each in its commonest spelling."""
    spellings: Counter[str] = Counter()
    for table in tables:
        for cell, times in Counter(table.role_cells("label")).items():
            spellings[tidy(cell)] += times
    names: dict[str, str] = {}
    for spelling in sorted(spellings, key=lambda each: (spellings[each], each)):
        names[spelling.casefold()] = spelling
    names.pop("", None)
    # Label names reach the model and its card, so posts must never pass for them.
    if len(names) > MAX_LABELS or any(len(name) > MAX_LABEL_CHARACTERS for name in names):
        raise UserError(
            f"{tables[0].name}: column {tables[0].roles['label'][0]!r} does not look like labels "
            f"(the limit is {MAX_LABELS} labels of {MAX_LABEL_CHARACTERS} characters). "
            "Name the right one with --label_column."
        )
    return [names[key] for key in sorted(names)]


def class_targets(table: Table, names: Sequence[str], codes: Mapping[str, str]) -> Targets:
    """Each row's position in `names`. A corpus's `codes` stand for those names in its files."""
    cells = table.role_cells("label")
    positions = {label_key(name): position for position, name in enumerate(names)}
    positions |= {code: names.index(name) for code, name in codes.items()} | {"": NO_LABEL}
    found = {cell: positions.get(label_key(cell)) for cell in dict.fromkeys(cells)}
    for cell in (cell for cell, position in found.items() if position is None):
        raise unknown_label(
            f"{table.name}, row {table.frame.index[cells.index(cell)]}", cell, codes or names
        )
    return np.array([found[cell] for cell in cells], dtype=np.int64)


def unknown_label(place: str, label: str, known: Iterable[str]) -> UserError:
    return UserError(f"{place}: unknown label {label[:40]!r}. Use one of: {', '.join(known)}.")


def coded_emotions(table: Table, names: Sequence[str], codes: Mapping[str, str]) -> Targets:
    """0/1 targets from cells such as `2,14`."""
    targets = np.zeros((len(table.frame), len(names)), dtype=np.int64)
    for position, cell in enumerate(table.cells("label")):
        for code in map(tidy, cell.split(",")):
            if code not in codes:
                raise unknown_label(f"{table.name}, row {table.frame.index[position]}", code, codes)
            targets[position, names.index(codes[code])] = 1
    return targets


def emotion_names(table: Table, chosen: list[str] | str | None) -> list[str]:
    """The columns that are mostly 0 and 1. A stray value then gets an error, not a lost column."""
    if chosen:
        return [name.lower() for name in as_tuple(chosen)]
    taken = {name for names in table.roles.values() for name in names}
    names = []
    for column in table.frame.columns:
        flags = [flag for flag in _flags(table.cells(column)) if flag != NO_LABEL]
        is_binary = 2 * flags.count(None) < len(flags)
        if is_binary and column not in taken and label_key(column) not in ("", "id", "label"):
            names.append(label_key(column))
    if len(names) < 2:
        raise UserError(
            f"{table.name} is not an emotion table: it needs one 0/1 column for each of two or "
            "more emotions, beside the text."
        )
    return names


def emotion_targets(table: Table, names: Sequence[str]) -> Targets:
    """One 0/1 column for each name. A row with no cell filled has no label."""
    columns = []
    for name in names:
        found = table.find(Wanted.named("emotion", name, required=False))
        if not found:
            raise UserError(f"{table.name} has no column for the emotion {name!r}. Add it.")
        columns.append([2 if flag is None else flag for flag in _flags(table.cells(found[0]))])
    targets = np.array(columns, dtype=np.int64).T
    unlabelled = (targets == NO_LABEL).all(axis=1, keepdims=True)
    for position, column in np.argwhere(~np.isin(targets, (0, 1)) & ~unlabelled).tolist():
        raise UserError(
            f"{table.name}, row {table.frame.index[position]}: {names[column]!r} must be 0 or 1. "
            "Mend the cell, or list the emotions with --emotion_columns."
        )
    return targets


def _flags(cells: list[str]) -> list[int | None]:
    meanings = {cell: (_FLAGS | {"": NO_LABEL}).get(label_key(cell)) for cell in set(cells)}
    return [meanings[cell] for cell in cells]
