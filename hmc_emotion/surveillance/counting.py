"""Counting people, not floods. DuckDB does the grouping on disk, so memory stays flat.

Every rule stays within a period, so later posts never change an earlier one. The table `posts` has
what `DatedPosts` gives, and no text.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pandas as pd
from duckdb import DuckDBPyConnection

from hmc_emotion.arrays import Array

_SETTINGS = {
    "memory_limit": "350MB",
    "threads": 2,  # each takes memory
    "preserve_insertion_order": False,
    "autoinstall_known_extensions": False,
}
_POSTS = """
CREATE TABLE posts (
    row BIGINT, time TIMESTAMP, period INTEGER, part VARCHAR, conditions VARCHAR,
    text UBIGINT, wording UBIGINT, is_short BOOLEAN, author UBIGINT, post UBIGINT
)"""
# Without authors, a short text that fills more of a period than this is taken for a flood.
_SHORT_TEXT_SHARE = 0.01
# For each rule: the posts that it is for, when two are the same, and how many of those count.
_RULES = {
    "as repeats of an id": ("post != 0", "post, time::DATE", "1"),
    "as copies of a text in the same period": (
        "true",
        "wording, CASE WHEN is_short THEN author END",
        f"CASE WHEN is_short AND author = 0 THEN ceil({_SHORT_TEXT_SHARE} * posts) ELSE 1 END",
    ),
}
_DROP_REPEATS = """
DELETE FROM posts WHERE row IN (
    WITH keyed AS NOT MATERIALIZED (
        SELECT *, hash(part, period, {same}) AS key FROM posts WHERE {applies}
    ),
    repeated AS (SELECT key FROM keyed GROUP BY key HAVING count(*) > 1),
    sizes AS (SELECT part, period, count(*) AS posts FROM posts GROUP BY ALL)
    SELECT row FROM keyed SEMI JOIN repeated USING (key) JOIN sizes USING (part, period)
    QUALIFY row_number() OVER (PARTITION BY key ORDER BY time, text, author) > {allowed}
)"""
_SUMS = """
WITH answered AS (
    SELECT {group} AS "group", period, author, row, {values} FROM posts JOIN answers USING (text)
),
people AS (
    SELECT "group", period, count(*) AS posts, {means}
    FROM answered GROUP BY "group", period, CASE WHEN author = 0 THEN row ELSE author END
)
SELECT "group", period, sum(posts)::BIGINT AS posts, count(*) AS people, {sums},
    sum(pow({value}, 2)) AS squares
FROM people GROUP BY ALL ORDER BY ALL"""
EMOTION = "emotion_"


@contextmanager
def database_in(scratch: Path) -> Iterator[DuckDBPyConnection]:
    with duckdb.connect(scratch / "posts.duckdb", config=_SETTINGS) as database:  # type: ignore[arg-type]
        database.execute(f"SET enable_progress_bar = false; {_POSTS}")
        yield database


def add_posts(database: DuckDBPyConnection, frames: Iterable[pd.DataFrame]) -> None:
    for frame in (frame for frame in frames if len(frame)):
        database.append("posts", frame, by_name=True)


def drop_repeats(database: DuckDBPyConnection) -> dict[str, int]:
    """Returns how many posts each rule left out. Of those that are the same, the first stays."""
    return {
        why: database.execute(
            _DROP_REPEATS.format(applies=applies, same=same, allowed=allowed)
        ).fetchall()[0][0]
        for why, (applies, same, allowed) in _RULES.items()
    }


def extent(database: DuckDBPyConnection) -> tuple[int, ...]:
    """The number of posts, and the first and the last period."""
    return database.sql("SELECT count(*), min(period), max(period) FROM posts").fetchall()[0]


def times_by_period(database: DuckDBPyConnection) -> pd.DataFrame:
    query = 'SELECT period, min(time) AS "first", max(time) AS "last" FROM posts GROUP BY period'
    return database.sql(query).df().set_index("period")


def periods_of(database: DuckDBPyConnection, wordings: Array) -> pd.Series:
    """The first period of each of these that is counted."""
    database.register("asked", pd.DataFrame({"wording": wordings}))
    query = "SELECT wording, min(period) AS period FROM posts JOIN asked USING (wording) GROUP BY 1"
    return database.sql(query).df().set_index("wording")["period"]


def sums(
    database: DuckDBPyConnection,
    weights: Array,
    chosen: Sequence[int],
    emotions: Sequence[str],
    by_condition: bool = False,
) -> pd.DataFrame:
    """By group and period. An author counts once, with the mean of their posts.

    `p0`, `p1` and so on are the labels' probabilities, and `squares` is of the people's values,
    which are those times `weights`. `doubt` is p (1 - p) for the chosen labels.
    """
    labels = [f"p{k}" for k in range(len(weights))]
    own = [labels[k] for k in chosen]
    is_labelled = f"(greatest({', '.join(own)}) = greatest({', '.join(labels)}))::INTEGER"
    values = {name: f"{name}::DOUBLE" for name in labels}
    values |= {"labelled": is_labelled, "doubt": f"({'+'.join(own)}) * (1 - {'-'.join(own)})"}
    values |= {f"{EMOTION}{k}": f"p{len(labels) + k} * {is_labelled}" for k in range(len(emotions))}
    query = _SUMS.format(
        group="unnest(string_split(nullif(conditions, ''), '|'))" if by_condition else "part",
        values=", ".join(f"{formula} AS {name}" for name, formula in values.items()),
        means=", ".join(f"avg({name}) AS {name}" for name in values),
        sums=", ".join(f"sum({name}) AS {name}" for name in values),
        value=" + ".join(f"{name} * ?" for name in labels),
    )
    found = database.execute(query, weights.tolist()).df().set_index(["group", "period"])
    return found.rename(
        columns={f"{EMOTION}{k}": EMOTION + name for k, name in enumerate(emotions)}
    )
