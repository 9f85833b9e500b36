"""Users' histories: tables of posts or of lists of posts, as tables with a row for each user."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from hmc_emotion.data.formats.cells import CONTAINERS, POST_LISTS, is_missing, listed_post
from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.dates import DateReader, date_column
from hmc_emotion.data.formats.tables import Table
from hmc_emotion.data.labels import label_keys, tidy
from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.platforms.plain import DELETED_AUTHOR, USUAL_COLUMNS
from hmc_emotion.errors import UserError
from hmc_emotion.notices import count, notice

# With fewer users of mixed labels than this, a typo is as likely as labels for each post.
_SURELY_POSTS = 0.1


def history_columns(options: DataOptions) -> list[Wanted]:
    # Only the first two names make a table one of histories unasked: most posts have an author.
    users = USUAL_COLUMNS["user"] if options.histories else USUAL_COLUMNS["user"][:2]
    return [
        Wanted.given_or("user", options.user_column, *users, required=bool(options.histories)),
        date_column(options.date_column, False),
    ]


def are_histories(tables: Sequence[Table], options: DataOptions) -> bool:
    """Whether labels are users'. Tweets labelled one by one often have a user column too."""
    if options.needs_ids:
        return False
    if options.histories is not None:
        return options.histories
    if not all(table.roles.get("user") and table.roles["label"] for table in tables):
        return False
    if options.user_column or any(map(_lists_posts, tables)):
        return True
    if options.group_column or not all(map(_has_plain_users, tables)):
        return False
    rows = pd.concat(map(_keys, tables)).query("user != ''")
    sizes = rows["user"].value_counts()
    if not sizes.mean() >= 2:
        return False
    labels_per_user = rows.query("label != ''").groupby("user")["label"].nunique()
    return bool((labels_per_user > 1).sum() < _SURELY_POSTS * (sizes > 1).sum())


def by_user(table: Table, options: DataOptions) -> Table:
    """Each user's label and list of posts, oldest first; without dates, in the order given."""
    posts = _one_post_a_row(table)
    dates, impossible = _dates(posts, options)
    rows = _keys(posts).assign(text=posts.texts_as_saved(), date=dates)
    rows = rows.assign(name=posts.role_cells("user"), spelled=posts.role_cells("label"))
    rows = rows[~impossible]
    if (deleted := rows["name"] == DELETED_AUTHOR).any():
        notice(f"{table.name}: left out {count(int(deleted.sum()), 'row')} of deleted accounts.")
        rows = rows[~deleted]
    for row in rows.index[rows["user"] == ""]:
        raise UserError(f"{table.name}, row {row}: no user. Fill it in, or delete the row.")
    for role in ("label", "split"):
        filled = rows[rows[role] != ""]
        for row in filled.index[filled[role] != filled.groupby("user")[role].transform("first")]:
            raise UserError(
                f"{table.name}, row {row}: this user has another {role} in an earlier row. Mend "
                "it, or if the rows are separate posts, give --histories false."
            )
    undated = rows["date"].isna()
    for row in rows.index[undated & rows["user"].isin(rows["user"][~undated])]:
        raise UserError(
            f"{table.name}, row {row}: no date, so its place in the history is unknown."
        )

    users = rows.reset_index(names="row").groupby("user", sort=False)
    in_order = rows.sort_values("date", kind="stable").groupby("user")["text"].agg(list)
    frame = users.agg({"row": "first", "name": "first", "spelled": "max", "split": "max"})
    frame = frame.assign(text=in_order, name=frame["name"].map(tidy)).set_index("row")
    notice(f"{table.name}: histories of {count(len(frame), 'user')}, {count(len(rows), 'post')}.")
    if undated.all() and posts is table:
        notice("No dates were found (--date_column), so the rows are taken to be oldest first.")
    roles = {"history": ["name"], "group": ["name"], "label": ["spelled"]}
    return Table(table.name, frame, roles | {"text": ["text"], "split": ["split"]})


def _has_plain_users(table: Table) -> bool:
    column = table.roles["user"][0]
    cells = table.values(column)
    return not table.is_field(column) and not any(isinstance(cell, CONTAINERS) for cell in cells)


def _lists_posts(table: Table) -> bool:
    column = table.roles["text"][0]
    cells = table.values(column)
    if column.lower() == "posts" and all(
        str(cell).startswith("[") and isinstance(cell, str) for cell in cells
    ):
        raise UserError(f"{table.name} has lists of posts as text. Save it as JSON Lines.")
    return any(isinstance(cell, POST_LISTS) for cell in cells)


def _keys(table: Table) -> pd.DataFrame:
    keys = {role: label_keys(table, role) for role in ("user", "label", "split")}
    return pd.DataFrame(keys, index=table.frame.index, dtype=str)


def _one_post_a_row(table: Table) -> Table:
    column = table.roles["text"][0]
    if not _lists_posts(table):
        return table
    frame = table.only_roles().frame.explode(column)
    items: list[Any] = ["" if is_missing(item) else item for item in frame[column]]
    for row, item in zip(frame.index, items, strict=True):
        if not isinstance(item, str) and not (isinstance(item, dict) and "text" in item):
            raise UserError(
                f"{table.name}, row {row}: a post must be text, or an object with text."
            )
    dates = [item.get("date") if isinstance(item, dict) else None for item in items]
    frame = frame.assign(**{column: list(map(listed_post, items)), "date of the post": dates})
    return Table(table.name, frame, table.roles | {"text": [column], "date": ["date of the post"]})


def _dates(table: Table, options: DataOptions) -> tuple[pd.DatetimeIndex, np.ndarray]:
    reader = DateReader(options.date_order, zone=None)
    reader.learn_order(table)
    dates = reader.read(table)
    reader.report_impossible()
    return dates
