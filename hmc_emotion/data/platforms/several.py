"""What `predict` makes of inputs of different shapes, which no one platform's rules can read."""

from hmc_emotion.data.formats.nested import Rows
from hmc_emotion.data.platforms.plain import USUAL_COLUMNS
from hmc_emotion.data.platforms.platform import Field, Platform

PAGES = WRAPPERS = ()
COLUMNS = {
    "text": "source_text",
    "id": "source_id",
    "user": "source_author",
    "date": "source_time",
    "repost": "source_is_repost",
}


def recognise(rows: Rows, place: str) -> Platform | None:
    if not all(name in rows.frame for name in COLUMNS.values()):
        return None
    fields: dict[str, Field] = {role: (name,) for role, name in COLUMNS.items()}
    fields["repost"] = lambda rows: [
        str(each).lower() == "true" for each in rows[COLUMNS["repost"]]
    ]
    usual = ["text", "posts", *(name for role in COLUMNS for name in USUAL_COLUMNS.get(role, ()))]
    return Platform("several platforms", fields, false_friends=usual)
