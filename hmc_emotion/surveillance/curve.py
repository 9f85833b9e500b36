"""From sums to the table of a trend: shares, intervals, alerts and correlations."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hmc_emotion.errors import UserError
from hmc_emotion.surveillance import alerts, periods
from hmc_emotion.surveillance.calibration import Calibration
from hmc_emotion.surveillance.counting import EMOTION
from hmc_emotion.surveillance.official import correlations
from hmc_emotion.surveillance.options import TrendOptions
from hmc_emotion.surveillance.shift import Shift

MAX_CELLS = 1_000_000  # periods times groups
OF_ALL = "_of_all"
MIN_EMOTION_POSTS = 10
_COLUMNS = ["period", "posts", "share", "low", "high", "uncorrected_share", "estimated_posts"]
_LATER_COLUMNS = ["expected_share", "alert", "incomplete", "people"]
_BOUNDS = [
    f"{part}{end}" for part in ("", "sample_size_", "error_rates_") for end in ("low", "high")
]


@dataclass(frozen=True)
class Counts:
    groups: pd.DataFrame  # as `counting.sums` gives them
    whole: pd.DataFrame | None  # where the groups are conditions, the same of all posts
    group_names: dict[str, str]  # by their keys
    left_out: dict[str, int]
    times: pd.DataFrame  # the first and the last of each period
    sample: list[str]
    audited: pd.Series  # see `counting.periods_of`


def check_size(first: int, last: int, groups: int, every: str) -> None:
    if (last - first + 1) * max(1, groups) > MAX_CELLS:
        raise UserError(
            f"The trend would be over the limit of {MAX_CELLS:,} rows. Give --since, a longer "
            f"--every than {every}, or a coarser --by."
        )


class Curve:
    """`details` has a row for each group and each period from the first to the last."""

    def __init__(
        self,
        counts: Counts,
        calibration: Calibration,
        options: TrendOptions,
        official: pd.Series | None,
    ) -> None:
        self.counts, self.calibration = counts, calibration
        self.options, self.official = options, official
        self.by_condition = counts.whole is not None
        # A wave of flu brings more posts of every kind about it, and shows only among all posts.
        self.suffix = OF_ALL if self.by_condition else ""
        self.whole = counts.groups if counts.whole is None else counts.whole
        self.totals = self.whole[["posts", "people"]].groupby("period").sum()
        self.span = periods.main_span(self.totals["posts"])
        self.overall = calibration.overall(self.whole, counts.audited, options)
        self.shifts = calibration.shifts(counts.groups, counts.sample, self.by_condition)
        self.details = self._details()

    @cached_property
    def table(self) -> pd.DataFrame:
        details, by = self.details, self.options.by
        later = _LATER_COLUMNS + [
            name + OF_ALL
            for name in ("share", "low", "high", "expected_share")
            if self.by_condition
        ]
        table = details[_COLUMNS + later].round(6)
        if self.options.every == "mmwr":
            table["mmwr_week"] = periods.mmwr_names(pd.DatetimeIndex(table["period"]))
        if by:
            table.insert(len(_COLUMNS), f"{by} (2)" if by in table else by, details["group"])
        return table

    @cached_property
    def correlations(self) -> pd.DataFrame | None:
        if self.official is None:
            return None
        parts = []
        for name, rows in self.details.groupby("group", sort=False):
            rows = rows.set_index("number").loc[self.span[0] : self.span[1]]
            rows = rows[~rows["incomplete"]]
            series = {
                "share": rows["share" + self.suffix],
                "estimated_posts": rows["estimated_posts"].mask(rows["posts"] == 0, 0),
                "posts": rows["posts"],
            }
            parts += [
                correlations(each, self.official, self.options.every).assign(
                    group=name, series=kind
                )
                for kind, each in series.items()
            ]
        found = pd.concat(parts, ignore_index=True).round(4)
        return found[[*["group"] * bool(self.options.by), "series", *found.columns[:-2]]]

    def _details(self) -> pd.DataFrame:
        estimates, every = self._estimates(), self.options.every
        first, last = self.totals.index[[0, -1]]
        keys = estimates.index.unique("group").sort_values()
        check_size(first, last, len(keys), every)
        grid = pd.MultiIndex.from_product([keys, range(first, last + 1)], names=["group", "number"])
        full = estimates.reindex(grid).reset_index()
        full = full.fillna({"posts": 0, "people": 0}).astype({"posts": int, "people": int})
        full["is_impossible"] = full["is_impossible"].eq(True)
        full["period"] = periods.starts(full["number"], every).strftime("%Y-%m-%d")
        full["incomplete"] = full["number"].isin(self._incomplete())
        everyone = self.totals["people"].reindex(full["number"]).set_axis(full.index)
        among = everyone if self.by_condition else full["people"].where(full["people"] > 0)
        part = full["people"] / among
        full = full.join(self._alerts(full, among, part)).assign(among=among)
        if self.by_condition:
            full = full.join(_among_all(full, part, among))
            full["expected_share" + OF_ALL] = full["expected_share"]
            full["expected_share"] = (full["expected_share"] / part.where(part > 0)).clip(upper=1)
        full["group"] = [self.counts.group_names.get(key, key) for key in full["group"]]
        return full.drop(columns=["total", "squares"])

    def _estimates(self) -> pd.DataFrame:
        sums, correction = self.counts.groups, self.calibration.correction
        people, labelled = sums["people"], sums["labelled"]
        probabilities = sums[[f"p{k}" for k in range(len(correction.weights))]].to_numpy()
        shift = Shift(*self.shifts.loc[sums.index.get_level_values("group")].to_numpy().T)
        found = correction.estimate(
            people.to_numpy(), probabilities, sums["squares"].to_numpy(), shift
        )
        table = sums[["posts", "people", "squares"]].assign(
            share=found.share,
            uncorrected_share=labelled / people,
            estimated_posts=(found.share * sums["posts"]).round(1),
            is_impossible=found.is_impossible,
            total=probabilities @ correction.weights,
        )
        table[_BOUNDS] = np.vstack(
            [found.interval, found.from_sample_size, found.from_error_rates]
        ).T
        emotions = sums.filter(regex=f"^{EMOTION}")
        return table.join(emotions.div(labelled.where(labelled >= MIN_EMOTION_POSTS), axis=0))

    def _alerts(self, full: pd.DataFrame, among: pd.Series, part: pd.Series) -> pd.DataFrame:
        """For the mean value of `among` people, where those outside the group have the value 0."""
        found = pd.DataFrame({"expected_share": np.nan, "alert": False}, full.index)
        shares = full["total"].fillna(0) / among
        variances = full["squares"].fillna(0) / among - shares**2
        for _, rows in full[among > 0].groupby("group"):
            series = (each[rows.index].to_numpy(float) for each in (shares, among, variances, part))
            if self.options.alerts == "adjusted":
                expected, raised = alerts.adjusted(*series)
            else:
                expected, raised = alerts.ears(next(series).clip(0, 1), self.options.alerts)
            found.loc[rows.index, "expected_share"], found.loc[rows.index, "alert"] = (
                expected,
                raised,
            )
        return found

    def _incomplete(self) -> list[int]:
        """The periods at either end that the posts do not fill, by a day or, of a day, an hour."""
        times, every = self.counts.times, self.options.every
        has_clock = (times["last"] != times["last"].dt.normalize()).any()
        slack = pd.Timedelta(hours=1 if every == "day" and has_clock else 24)
        first, last = self.span
        start, end = periods.starts([first, last + 1], every)
        is_cut = [times["first"][first] - start >= slack, end - times["last"][last] > slack]
        return [period for period, cut in zip(self.span, is_cut, strict=True) if cut]


def _among_all(full: pd.DataFrame, part: pd.Series, everyone: pd.Series) -> pd.DataFrame:
    """The share times the group's part of all people, whose own sampling error is added."""
    share = full["share"].fillna(0)
    smoothed = (full["people"] + 2) / (everyone + 4)
    from_part = 1.96 * full["share"].fillna(1) * np.sqrt(smoothed * (1 - smoothed) / (everyone + 4))
    found = {"share": share * part}
    for name in _BOUNDS:
        margin = (full[name] - share).abs().fillna(0) * part
        margin = margin if name.startswith("error_rates") else np.hypot(margin, from_part)
        found[name] = (found["share"] + margin * (1 if name.endswith("high") else -1)).clip(0, 1)
    return pd.DataFrame(found).add_suffix(OF_ALL)
