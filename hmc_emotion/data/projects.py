"""A labelling project: posts from a dump, and who gave them which label, in one SQLite file."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hmc_emotion.arrays import Array
from hmc_emotion.data.labels import label_key
from hmc_emotion.errors import UserError, first_line, is_disk_full
from hmc_emotion.storage import FORMAT_VERSION, check_format, replacing

PROJECT = "project.db"
CHANCE = "sampling_chance"  # the column of any DATA: a post's chance, or 0 if it was picked
SKIP = "skip"  # stands in for the label of a post that its annotator passed over
SETTLED = ""  # stands in for the annotator of a label that settles a disagreement
NEVER_DRAWN = 2.0
_SCHEMA = f"""
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE posts (
    post INTEGER PRIMARY KEY,
    key TEXT UNIQUE,
    text TEXT,
    id TEXT,
    draw REAL,  -- its own random number: it is in the sample once its chance is over this
    chance REAL DEFAULT 0
);
-- Each round of drawing: every post's chance in it, and the posts that it asked a label for.
CREATE TABLE rounds (round INTEGER PRIMARY KEY, chances BLOB, asked TEXT);
CREATE TABLE vectors (post INTEGER PRIMARY KEY, vector BLOB, guess BLOB);
CREATE TABLE labels (
    turn INTEGER PRIMARY KEY AUTOINCREMENT, post INTEGER, annotator TEXT, label TEXT,
    UNIQUE (post, annotator)
);
CREATE TABLE offers (
    turn INTEGER PRIMARY KEY, post INTEGER, annotator TEXT, on_page INTEGER,
    UNIQUE (post, annotator)
);
PRAGMA journal_mode = WAL;
"""


def is_project(path: object) -> bool:
    return isinstance(path, str | Path) and Path(path, PROJECT).is_file()


def post_key(repeat_key: int) -> str:
    """With a letter first, so that no spreadsheet takes it for a number."""
    return f"p{repeat_key:016x}"


class Project:
    """Each call is a transaction of its own, so threads and processes can share a project."""

    def __init__(self, folder: str | Path) -> None:
        if not is_project(folder):
            raise UserError(f"{folder} is not a project. Make one with `hmc-emotion label start`.")
        self.folder = Path(folder)
        check_format(int(self.table("PRAGMA user_version").iloc[0, 0]), folder)

    @classmethod
    def create(cls, folder: Path, posts: pd.DataFrame, **settings: Any) -> Project:
        """`posts` has `key`, `text`, `id` and `draw`, in the order of their draws."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(folder / PROJECT) as scratch, closing(sqlite3.connect(scratch)) as database:
            database.executescript(_SCHEMA)
            with database:
                _set(database, settings)
                _add_posts(database, posts)
        return cls(folder)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        path = self.folder / PROJECT
        try:
            with closing(sqlite3.connect(path, timeout=60)) as database, database:
                yield database
        except sqlite3.DatabaseError as error:
            if is_disk_full(error):
                raise
            raise UserError(f"Cannot use {path}: {first_line(error)}.") from None

    def table(self, query: str, *values: Any) -> pd.DataFrame:
        with self._open() as database:
            rows = database.execute(query, values)
            return pd.DataFrame(rows.fetchall(), columns=[each[0] for each in rows.description])

    def setting(self, name: str) -> Any:
        return json.loads(self.table("SELECT value FROM settings WHERE name = ?", name).iloc[0, 0])

    def set(self, **settings: Any) -> None:
        with self._open() as database:
            _set(database, settings)

    @cached_property
    def label_names(self) -> list[str]:
        return list(self.setting("labels"))

    def label_named(self, cell: str) -> str | None:
        known = {label_key(name): name for name in (SKIP, *self.label_names)}
        return known.get(label_key(cell))

    def add_posts(self, posts: pd.DataFrame) -> None:
        with self._open() as database:
            _add_posts(database, posts)

    def add_vectors(self, rows: Iterable[tuple[int, bytes, bytes]]) -> None:
        with self._open() as database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def sample(self, chances: pd.Series, asked: list[int]) -> None:
        """Add a round. `chances` is by post, and those that it lacks have its mean."""
        every = chances.reindex(range(chances.index.max() + 2), fill_value=chances.mean())
        every = every[:1] if chances.nunique() == 1 else every
        with self._open() as database:
            blob = every.to_numpy("<f8").tobytes()
            database.execute("INSERT INTO rounds VALUES (NULL, ?, ?)", (blob, json.dumps(asked)))
            database.executemany(
                "UPDATE posts SET chance = max(chance, ?) WHERE post = ? AND draw <= ?",
                ((chance, post, chance) for post, chance in chances.items()),
            )

    def _chances(self, posts: pd.DataFrame) -> Array:
        """Of `posts`, all those with an answer: their chance of being in the labelled sample, or 0.

        A round counts as far as it has been answered. Or else posts that were picked before it drew
        them, and so have labels already, would stand in for those that are still out.
        """
        numbers, draws = posts.index.to_numpy(), posts["draw"].to_numpy()
        reached, chances, is_in = np.zeros(len(posts)), np.zeros(len(posts)), draws < 0
        for blob, listed in self.table("SELECT chances, asked FROM rounds").to_numpy():
            own, asked = np.frombuffer(blob, "<f8").take(numbers, mode="clip"), json.loads(listed)
            was_asked = np.isin(numbers, asked)
            gain = (own - reached).clip(0) * was_asked.sum() / len(asked)
            is_in |= was_asked | ((reached < draws) & (draws <= reached + gain))
            reached, chances = np.maximum(reached, own), chances + gain
        return np.asarray(chances * is_in)

    def offer(self, posts: Iterable[int], annotator: str, on_page: bool) -> None:
        with self._open() as database:
            database.executemany(
                "INSERT OR IGNORE INTO offers VALUES (NULL, ?, ?, ?)",
                ((post, annotator, on_page) for post in posts),
            )

    def record(self, answers: Iterable[tuple[int, str, str | None]]) -> None:
        """Each is a post, an annotator and their label, or None for one that they hand back."""
        with self._open() as database:
            for post, annotator, label in answers:
                database.execute(
                    "DELETE FROM offers WHERE post = ? AND annotator = ?", (post, annotator)
                )
                if label:
                    database.execute(
                        "INSERT INTO labels VALUES (NULL, ?, ?, ?) "
                        "ON CONFLICT DO UPDATE SET label = excluded.label",
                        (post, annotator, label),
                    )

    def forget_vectors(self, fingerprint: str) -> None:
        with self._open() as database:
            database.execute("DELETE FROM vectors")
            _set(database, {"fingerprint": fingerprint})

    def take_back(self, post: int, annotator: str) -> None:
        """Undo a label, and make its post the next on the annotator's page."""
        with self._open() as database:
            database.execute(
                "DELETE FROM labels WHERE post = ? AND annotator = ?", (post, annotator)
            )
            database.execute(
                "INSERT OR REPLACE INTO offers SELECT coalesce(min(turn), 0) - 1, ?, ?, 1 "
                "FROM offers",
                (post, annotator),
            )

    def answers(self) -> pd.DataFrame:
        """Oldest first."""
        return self.table("SELECT post, annotator, label FROM labels ORDER BY turn")

    def verdicts(self) -> pd.Series:
        """By post, in the order of labelling: the settled label, else that of most annotators.

        It is empty where they tie.
        """
        given = (answers := self.answers())[answers["label"] != SKIP]
        votes = given.assign(votes=1 + len(given) * (given["annotator"] == SETTLED))
        votes = votes.groupby(["post", "label"])["votes"].sum().reset_index()
        best = votes[votes["votes"] == votes.groupby("post")["votes"].transform("max")]
        clear = best.drop_duplicates("post", keep=False).set_index("post")["label"]
        return clear.reindex(given["post"].unique(), fill_value="").astype(object)

    def labelled(self) -> pd.DataFrame:
        """As DATA."""
        posts = self.table(
            "SELECT post, text, id, draw FROM posts WHERE post IN (SELECT post FROM labels)"
        ).set_index("post")
        posts[CHANCE], verdicts = self._chances(posts) if len(posts) else 0, self.verdicts()
        return posts.loc[verdicts.index].drop(columns="draw").assign(label=verdicts)


def _set(database: sqlite3.Connection, settings: Mapping[str, Any]) -> None:
    rows = ((name, json.dumps(value)) for name, value in settings.items())
    database.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", rows)


def _add_posts(database: sqlite3.Connection, posts: pd.DataFrame) -> None:
    database.executemany(
        "INSERT OR IGNORE INTO posts (key, text, id, draw) VALUES (?, ?, ?, ?)",
        posts[["key", "text", "id", "draw"]].itertuples(index=False),
    )
