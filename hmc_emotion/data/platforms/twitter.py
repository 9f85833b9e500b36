"""Twitter/X, versions 1.1 and 2: streams, search replies, and what twarc makes of them."""

from collections.abc import Iterator
from typing import Any

from hmc_emotion.data.formats.nested import Rows, objects
from hmc_emotion.data.platforms.platform import Platform, Record

PAGES = ("data", "statuses", "results")
WRAPPERS = ("data", "tweet")

_TEXTS = ("note_tweet.text", "extended_tweet.full_text", "full_text", "text")
_SIGNS = (
    *("id_str", "author_id", "edit_history_tweet_ids", "extended_tweet.full_text"),
    *("note_tweet.text", "retweeted_status", "retweeted_status.id", "retweet_count"),
    *("referenced_tweets", "referenced_tweets.retweeted.id", "user.screen_name"),
)
# What a stream sends between tweets, and what is left of a page without any.
_NOTICES = (
    *("delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect"),
    *("warning", "info", "errors", "meta", "search_metadata", "connection_issue"),
    *("delete.status.id", "limit.track"),
)


def recognise(rows: Rows, place: str) -> Platform | None:
    is_bare = (place == "data" and rows.has("id")) or not rows.has("text")
    if not (rows.has(*_TEXTS) and (is_bare or rows.has(*_SIGNS))):
        return None
    return Platform(
        "Twitter",
        {
            "text": _texts,
            "id": ("id_str", "id"),
            "user": ("user.id_str", "user.id", "author_id", "author.id", "user.screen_name"),
            "date": ("created_at",),
            "language": ("lang",),
            "repost": _are_retweets,
            "url": tuple(
                f"{tweet}entities.urls.0.expanded_url" for tweet in ("extended_tweet.", "")
            ),
        },
        raw_columns=("text", "full_text", "id", "id_str", "user", "author"),
        are_posts=_are_tweets,
        posts_of_page=_with_includes,
    )


def _are_tweets(rows: Rows) -> list[bool]:
    found = zip(rows.first(("id", *_TEXTS)), rows.outermost.first(_NOTICES), strict=True)
    return [tweet is not None or notice is None for tweet, notice in found]


def _with_includes(page: Record, tweets: list[Record]) -> Iterator[Record]:
    """As `twarc2 flatten` does, so that a row keeps its author and the tweets that it refers to."""
    includes = page.get("includes") or {}
    users, others = (_by_id(includes.get(kind)) for kind in ("users", "tweets"))
    for tweet in tweets:
        added: Record = {}
        if author := users.get(tweet.get("author_id")):
            added["author"] = author
        if others and (references := objects(tweet.get("referenced_tweets"))):
            added["referenced_tweets"] = [
                others.get(each.get("id"), {}) | each for each in references
            ]
        yield tweet | added


def _by_id(listed: Any) -> dict[Any, Record]:
    return {each.get("id"): each for each in objects(listed)}


def _retweeted(rows: Rows) -> list[Record | None]:
    """In version 2, each row's reference to the tweet that it repeats."""
    return [
        None
        if references is None
        else next((each for each in objects(references) if each.get("type") == "retweeted"), None)
        for references in rows["referenced_tweets"]
    ]


def _are_retweets(rows: Rows) -> list[bool]:
    marks = [f"retweeted_status.{path}" for path in ("id", "id_str", *_TEXTS)]
    flat = rows.first([*marks, "referenced_tweets.retweeted.id"])
    return [
        reference is not None or mark not in (None, "NA")  # as R writes none
        for reference, mark in zip(_retweeted(rows), flat, strict=True)
    ]


def _texts(rows: Rows) -> list[Any]:
    """A retweet's own text is cut at 140 characters, so the rest comes from the original."""
    texts, originals = rows.first(_TEXTS), rows.under("retweeted_status").first(_TEXTS)
    included = rows.outermost["includes.tweets"]
    for row, reference in enumerate(_retweeted(rows)):
        if reference:
            tweet = _by_id(included[row]).get(reference.get("id"), reference)
            originals[row] = (tweet.get("note_tweet") or tweet).get("text")
    for row, original in enumerate(originals):
        if original and str(texts[row]).startswith("RT @"):
            texts[row] = f"RT {texts[row].split()[1]} {original}"
    if rows.has("referenced_tweets.retweeted.id"):  # twarc-csv, which spells out line breaks
        return [text.replace("\\n", "\n") if isinstance(text, str) else text for text in texts]
    return texts
