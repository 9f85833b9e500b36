"""Mastodon's statuses: timelines, search replies and the events of its stream."""

import re
from typing import Any

from hmc_emotion.data.formats.nested import Rows
from hmc_emotion.data.platforms.platform import Platform, joined

PAGES = ("statuses",)
WRAPPERS = ("payload",)

_SIGNS = ("account.acct", "reblog", "reblog.content", "spoiler_text", "reblogs_count")
# Servers send a few tags only, with < and > escaped everywhere else, so no parser is needed.
_BREAK = re.compile(r"<br ?/?>|</(?:li|h\d)>")
_PARAGRAPH_END = re.compile(r"</(?:p|blockquote|pre)>\s*")
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")


def recognise(rows: Rows, place: str) -> Platform | None:
    is_html = any(isinstance(each, str) and each.startswith("<p>") for each in rows["content"])
    if not (rows.has("content") and (is_html or rows.has(*_SIGNS))):
        return None
    return Platform(
        "Mastodon",
        {
            "text": _texts,
            "id": ("uri", "id"),  # each server has its own id for a status
            "user": ("account.acct", "account.id"),
            "date": ("created_at",),
            "language": ("language", "reblog.language"),
            "repost": _are_boosts,
            "url": lambda rows: rows["card.url"],
        },
        raw_columns=("content", "account", "language"),
        false_friends=("url", "id"),
        are_posts=_are_statuses if place == "payload" else None,
    )


def _are_statuses(rows: Rows) -> list[bool]:
    return [event == "update" for event in rows.outermost["event"]]


def _are_boosts(rows: Rows) -> list[bool]:
    return [each is not None for each in rows.first(("reblog.id", "reblog.content", "reblog"))]


def _texts(rows: Rows) -> list[Any]:
    warnings = [each or None for each in rows.first(("reblog.spoiler_text", "spoiler_text"))]
    return joined(warnings, list(map(_without_tags, rows.first(("reblog.content", "content")))))


def _without_tags(content: Any) -> Any:
    if not isinstance(content, str):
        return content
    return _TAG.sub("", _PARAGRAPH_END.sub("\n\n", _BREAK.sub("\n", content)))
