"""The settings of `trend`. Importing this is cheap, so that `--help` is quick."""

from dataclasses import dataclass
from typing import Any, Literal

from hmc_emotion.data.options import DatedOptions
from hmc_emotion.options import option


@dataclass(frozen=True, kw_only=True)
class TrendOptions(DatedOptions):
    every: Literal["day", "week", "month"] = option("week", "the period; weeks start on Monday")
    by: str | None = option(None, "a column, such as region: one curve for each of its values")
    timezone: str = option("UTC", "where days begin, and the zone of dates that name none")
    keep_retweets: bool = option(False, "count retweets too")
    calibration_data: Any = option(
        None, "labelled posts from this stream, to measure the model's errors on"
    )
    label_column: str | None = option(None, "column with their labels (default: label)")
    label_map: Any = option(None, "a YAML file that gives their labels the model's names")
