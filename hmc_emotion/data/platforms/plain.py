"""Any table: the usual names of a post's columns, and the usual marks of a repost."""

import re

from hmc_emotion.data.formats.nested import Rows

USUAL_COLUMNS = {
    "id": ("id", "id_str", "tweet_id", "post_id", "status_id"),
    "user": ("user", "user_id", "author_id", "author", "username", "user_name", "screen_name"),
    "date": ("date", "created_at", "created_utc", "timestamp", "datetime", "createdAt"),
    "language": ("lang", "language", "langs"),
}
DELETED_AUTHOR = "[deleted]"
_RETWEET = re.compile(r"RT:? ?@\w", re.IGNORECASE)
_FLAGS = ("is_retweet", "isRetweet", "is_repost")


def reposts(rows: Rows, texts: list[str]) -> list[bool]:
    return [
        bool(_RETWEET.match(text))
        or (flag is not None and str(flag).strip().lower() in ("true", "1", "1.0", "yes"))
        for text, flag in zip(texts, rows.first(_FLAGS), strict=True)
    ]
