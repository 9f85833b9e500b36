"""Folders of tables, and the names that people give to splits."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.files import COMPRESSIONS, InputFile, format_suffix
from hmc_emotion.data.formats.tables import SUFFIXES, UNREADABLE_SUFFIXES, Table, read_table
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.errors import UserError
from hmc_emotion.notices import notice

# Each table with the split that it belongs to, where the user has said.
Parts = list[tuple[str | None, Table]]

SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_NAMES_SHOWN = 10


def table_files(folder: Path) -> list[Path]:
    """The files in a folder whose names say that they are tables or compressed."""
    return [
        path
        for path in post_files(folder)
        if format_suffix(path) in SUFFIXES or path.suffix.lower() in COMPRESSIONS
    ]


def post_files(folder: Path) -> list[Path]:
    """The files that may hold posts. One that we cannot read is among them, to get its error."""
    return [
        path
        for path in _visible(folder)
        if path.is_file()
        and not re.search(r"readme|^licen[sc]e(\.|$)|^_[a-z_]+$", path.name, re.IGNORECASE)
        and (
            format_suffix(path) in (*SUFFIXES, *UNREADABLE_SUFFIXES)
            or path.suffix.lower() in COMPRESSIONS
            or not re.search("[a-z]", path.suffix, re.IGNORECASE)  # RC_2020-01, tweets.jsonl.1
        )
    ]


def report_others(folder: Path, read: Collection[Path]) -> None:
    others = [path.name + "/" * path.is_dir() for path in _visible(folder) if path not in read]
    if others:
        more = f" and {len(others) - _NAMES_SHOWN:,} more" * (len(others) > _NAMES_SHOWN)
        notice(
            f"{folder}: left out {', '.join(others[:_NAMES_SHOWN])}{more}. "
            "If posts are there, give them by name or with a glob."
        )


def _visible(folder: Path) -> list[Path]:
    """Without hidden files and editors' lock files."""
    return [path for path in sorted(folder.glob("*")) if not path.name.startswith((".", "~$"))]


def read_folder(folder: Path, options: ReadOptions, wanted: Sequence[Wanted]) -> Parts:
    splits = {path: _split_of(path) for path in post_files(folder)}
    report_others(folder, splits)
    if len(splits) > 1:
        if not any(splits.values()):
            raise UserError(
                f"{folder} holds several tables, none named train, validation or test. "
                "Rename them, or give one file."
            )
        if unnamed := [path.name for path, split in splits.items() if not split]:
            notice(f"{folder}: left out {', '.join(unnamed)}, whose names give no split.")
        splits = {path: split for path, split in splits.items() if split}
    if not splits:
        raise UserError(f"{folder} holds no table ({', '.join(SUFFIXES)}).")
    stems = [path.name.split(".")[0].lower() for path in splits]
    if twice := next((stem for stem in stems if stems.count(stem) > 1), None):
        raise UserError(f"{folder} holds {twice} in more than one format. Keep one.")
    return [
        (split, read_file(InputFile(path, options.encoding), options, wanted))
        for path, split in splits.items()
    ]


def has_training_file(folder: Path) -> bool:
    return "train" in map(_split_of, post_files(folder))


def read_file(file: InputFile, options: ReadOptions, wanted: Sequence[Wanted]) -> Table:
    # Emotion columns are known by their values, so a table without a label column is kept whole.
    has_label = any(column.role == "label" and column.required for column in wanted)
    is_kept = any(column.role == "cells" for column in wanted)
    return read_table(file, options, wanted, all_columns=is_kept or not has_label)


def _split_of(path: Path) -> str | None:
    words = re.findall("[a-z]+", path.name.lower())
    named = {SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES}
    if len(named) > 1:
        raise UserError(f"{path}: the name fits more than one split. Rename it.")
    return next(iter(named), None)
