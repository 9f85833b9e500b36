"""Bluesky: Jetstream's events, and the posts of search replies and feeds.

A post's time is the server's. Its own `createdAt` is whatever the client claims.
"""

from typing import Any

from hmc_emotion.data.formats.nested import Rows
from hmc_emotion.data.platforms.platform import Field, Platform

PAGES = ("posts", "feed")
WRAPPERS = ("post",)

_POSTS = "app.bsky.feed.post"


def recognise(rows: Rows, place: str) -> Platform | None:
    if rows.has("did") and rows.has("time_us"):
        fields: dict[str, Field] = {"id": _addresses, "user": ("did",), "date": ("time_us",)}
        return Platform("Bluesky", _of_record("commit.record") | fields, are_posts=_are_new_posts)
    if rows.has("record.text") and rows.has("uri"):
        return Platform(
            "Bluesky",
            _of_record("record")
            | {
                "id": ("uri",),
                "user": ("author.did", "author.handle"),
                "date": ("indexedAt", "indexed_at", "record.createdAt", "record.created_at"),
                "repost": lambda rows: [by is not None for by in rows.outermost["reason.by.did"]],
            },
            raw_columns=("record", "author"),
        )
    return None


def _of_record(record: str) -> dict[str, Field]:
    return {
        "text": lambda rows: rows[f"{record}.text"],
        "language": (f"{record}.langs",),
        "url": (f"{record}.embed.external.uri",),
    }


def _are_new_posts(rows: Rows) -> list[bool]:
    events = zip(
        rows["commit.collection"], rows.first(("commit.operation", "commit.type")), strict=True
    )
    return [kind == _POSTS and operation in ("create", "c") for kind, operation in events]


def _addresses(rows: Rows) -> list[Any]:
    """The `uri` that a search gives for the same post."""
    keys = zip(rows["did"], rows["commit.rkey"], strict=True)
    return [f"at://{did}/{_POSTS}/{key}" for did, key in keys]
