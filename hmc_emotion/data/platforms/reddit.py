"""Reddit: comments and submissions, from dumps, Pushshift's replies and the API's listings."""

from collections.abc import Iterator
from typing import Any

from hmc_emotion.data.formats.nested import Rows, objects
from hmc_emotion.data.platforms.platform import Platform, Record, joined

PAGES = ("data", "data.children")
WRAPPERS = ("data",)

_SIGNS = ("subreddit", "created_utc", "link_id", "parent_id", "selftext")


def recognise(rows: Rows, place: str) -> Platform | None:
    posts = rows.under("data") if place == "data.children" else rows
    if not (posts.has("body", "title", "selftext") and posts.has(*_SIGNS)):
        return None
    return Platform(
        "Reddit",
        {
            "text": _texts,
            "id": ("id",),
            "user": ("author",),
            "date": ("created_utc", "created"),
            "url": ("url",),
        },
        are_posts=lambda rows: [more is None for more in rows["children"]],  # "load more" links
        posts_of_page=_with_replies,
    )


def _texts(rows: Rows) -> list[Any]:
    return joined(rows["title"], rows.first(("selftext", "body")))


def _with_replies(page: Record, things: list[Record]) -> Iterator[Record]:
    for thing in things:
        post = dict(thing["data"] if "kind" in thing and "data" in thing else thing)
        replies = post.pop("replies") if isinstance(post.get("replies"), dict) else {}
        yield post
        yield from _with_replies(page, objects(replies.get("data", {}).get("children")))
