"""The settings of `trend`. Importing this is cheap, so that `--help` is quick."""

from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

from hmc_emotion.data.options import DatedOptions
from hmc_emotion.options import option

CONDITION = "condition"


@dataclass(frozen=True, kw_only=True)
class TrendOptions(DatedOptions):
    every: Literal["day", "week", "mmwr", "month"] = option(
        "week", "the period; weeks start on Monday, and the CDC's MMWR weeks on Sunday"
    )
    since: date | None = option(None, "the first day that counts, as 2024-01-31")
    until: date | None = option(None, "the last day that counts")
    timezone: str = option("UTC", "where days begin, and the zone of dates that name none")
    by: str | None = option(None, "a curve for each condition, or each value of a column")
    conditions: bool | str = option(False, "--by condition, with your own table if you name one")

    user_column: str | None = option(None, "column with the authors (default: user, author…)")
    keep_retweets: bool = option(False, "count retweets too")
    count_every_post: bool = option(False, "count repeated ids, copies and each post of an author")

    calibration_data: Any = option(
        None, "labelled posts from this stream, to measure the model's errors on"
    )
    label_column: str | None = option(None, "column with their labels (default: label)")
    label_map: Any = option(None, "a YAML file that gives their labels the model's names")

    alerts: Literal["adjusted", "ears_c1", "ears_c2"] = option(
        "adjusted", "adjusted is EARS C2 that allows for each period's number of posts"
    )
    official: Any = option(None, "a table of official counts or rates, to compare the curve with")
    official_column: str | None = option(
        None, "its column (default: the only one, or weighted ILI)"
    )
    cumulative: bool | None = option(None, "whether it is a running total (default: detected)")
