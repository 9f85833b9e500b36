"""What a trend shows, in sentences, for its page and for the terminal."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from hmc_emotion.notices import count
from hmc_emotion.surveillance import periods
from hmc_emotion.surveillance.curve import Curve
from hmc_emotion.surveillance.dated_posts import IMPOSSIBLE
from hmc_emotion.surveillance.official import MIN_PERIODS

UNREAD = "that the model cannot read"
GROUPS_SHOWN = 12
FEW_PEOPLE = 20
_ALERTS_NAMED = 3
_MUCH_DOUBT = 0.02
SERIES = {"share": "share", "estimated_posts": "estimated number", "posts": "raw number of posts"}


def left_out_sentences(left_out: Mapping[str, int]) -> list[str]:
    return [
        f"Left out {count(rows, 'post' if why == UNREAD else 'row')} {why}."
        for why, rows in left_out.items()
        if rows
    ]


def percent(share: float) -> str:
    return f"{share:.2%}" if 0 < share < 0.001 else f"{share:.1%}"


class Findings:
    def __init__(self, curve: Curve) -> None:
        self._curve, details, calibration = curve, curve.details, curve.calibration
        self.noun = periods.noun(curve.options.every)
        self.label = " or ".join(calibration.classifier.labels[k] for k in calibration.chosen)
        rows = details[details["number"].between(*curve.span)]
        if suffix := curve.suffix:  # from here on, a share is the one among all posts
            own = {name: name.removesuffix(suffix) for name in rows if name.endswith(suffix)}
            rows = rows.drop(columns=list(own.values())).rename(columns=own)
        groups = rows.groupby("group")
        sizes = groups["estimated_posts" if suffix else "posts"].sum().sort_values(ascending=False)
        self.rows = rows
        self.shown = {str(name): groups.get_group(name) for name in sizes.index[:GROUPS_SHOWN]}
        self.groups_not_shown = len(sizes) - len(self.shown)

    def for_terminal(self) -> list[str]:
        left_out = dict(self._curve.counts.left_out)
        left_out.pop(IMPOSSIBLE, None)  # named already, with its row
        advice = [self._curve.calibration.classifier.why_unread] * (UNREAD in left_out)
        facts = [*left_out_sentences(left_out), *advice, *self.counted, *self.warnings]
        return [*facts, *self.headline, *self.overall, *self.official]

    @cached_property
    def headline(self) -> list[str]:
        """The latest period, the peak and the alerts."""
        rows = self.rows.dropna(subset="share")
        shown = rows[rows["group"].isin(self.shown)]
        latest = shown[shown["number"] == shown["number"].max()]
        now, peak = (_highest(each) for each in (latest, shown))
        cut = ", which is incomplete" * bool(now.incomplete)
        first = (
            f"In the latest {self.noun}, {self._when(now).replace('in the week of', 'from')}{cut}, "
        )
        if self._curve.options.by:
            among = " of all posts" * self._curve.by_condition
            first += f"the share{among} was highest for {_name(now)}: {self._share(now)}."
        else:
            first += f"the share was {self._share(now)}."
        whose = f" for {_name(peak)}" * bool(self._curve.options.by)
        few = f", among those of {FEW_PEOPLE} people or more," * bool(
            peak.share < shown["share"].max()
        )
        second = f"The peak{few} was {percent(peak.share)}{whose}, {self._when(peak)}."
        return [first, "That is the peak." if peak.name == now.name else second, self._alerts(rows)]

    @cached_property
    def counted(self) -> list[str]:
        totals, rows = self._curve.totals, self.rows
        posts, people = (int(totals[name].sum()) for name in ("posts", "people"))
        days = dict.fromkeys([rows["period"].min(), rows["period"].max()])
        span = f"{self.noun}{'s' * (len(days) > 1)} of {' to '.join(days)}"
        sentences = [f"{count(posts, 'post')}, in the {span}."]
        if posts > people:
            sentences.append(
                f"An author weighs as one person in a {self.noun}, so they count as {people:,}."
            )
        strays = totals.drop(totals.loc[slice(*self._curve.span)].index)["posts"]
        if len(strays):
            first = periods.starts(strays.index, self._curve.options.every)[0]
            sentences.append(
                f"In trend.csv only, as they are dated apart: {count(int(strays.sum()), 'post')}, "
                f"from the {self.noun} of {first:%Y-%m-%d}. --since and --until leave them out."
            )
        return sentences

    @cached_property
    def warnings(self) -> list[str]:
        sentences = []
        if impossible := self.rows.loc[self.rows["is_impossible"], "number"].nunique():
            sentences.append(
                f"In {count(impossible, self.noun)} no share fits the model's measured errors, so "
                "they differ on these posts."
            )
        shifts = self._curve.shifts
        if len(strange := shifts[shifts["strangeness"] >= 0.5]):
            are_high = (strange["doubt"] > _MUCH_DOUBT).all()
            likely = ", and the shares probably too high" * bool(are_high)
            sentences.append(
                "These posts differ from those that the model's errors were measured on, so the "
                f"intervals are wider{likely}."
            )
        if sentences and self._curve.calibration.stored:
            sentences[-1] += " Label a sample of them, and give it as --calibration_data."
        return sentences

    @cached_property
    def overall(self) -> list[str]:
        if not (found := self._curve.overall):
            return []
        time = (
            f"From {found.since} to {found.until}, which the audit reaches"
            if found.since
            else "Over the whole time"
        )
        return [
            f"{time}, by the audit's {count(found.labels, 'label')}, the share is "
            f"{self._share(found)}, however wrong the model is. About {found.labels_to_halve:,} "
            "more labels would halve that interval."
        ]

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """Of the largest group."""
        found = self._curve.correlations
        if found is None:
            return pd.DataFrame()
        return found[found["group"] == next(iter(self.shown))] if "group" in found else found

    @cached_property
    def official(self) -> list[str]:
        if self._curve.official is None:
            return []
        name, found = self._curve.official.name, self.correlations.dropna(subset="correlation")
        if found.empty:
            days = periods.starts(self._curve.official.index[[0, -1]], self._curve.options.every)
            return [
                f"No correlation with {name} can be given: it takes {MIN_PERIODS} whole "
                f"{self.noun}s that both have, and in which both vary. "
                f"It runs from {days[0]:%Y-%m-%d} to {days[1]:%Y-%m-%d}."
            ]
        whose = f" for {next(iter(self.shown))}" * bool(self._curve.options.by)
        sentences = []
        for series, rows in found[found["series"] != "estimated_posts"].groupby(
            "series", sort=False
        ):
            best = rows.loc[rows["correlation"].idxmax()]
            lead = count(abs(int(best.lead)), self.noun)
            when = (
                f"{lead} {'ahead of' if best.lead > 0 else 'behind'} it"
                if best.lead
                else "level with it"
            )
            sentences.append(
                f"The {SERIES[str(series)]}{whose} correlates most with {name} when {when}: "
                f"{best.correlation:.2f} (95% interval {best.low:.2f} to {best.high:.2f})"
                f"{', which may be chance' * bool(best.low <= 0)}."
            )
        return sentences

    def _alerts(self, rows: pd.DataFrame) -> str:
        raised = rows[rows["alert"]].sort_values("number", ascending=False, kind="stable")
        if raised.empty:
            if not len(tested := rows["number"][rows["expected_share"].notna()]):
                return f"Alerts need more {self.noun}s."
            untested = count(int(tested.min() - rows["number"].min()), self.noun)
            return f"There is no alert; the first {untested} can have none."
        named = [
            f"{_name(row)}, {self._when(row)}" if self._curve.options.by else self._when(row)
            for row in raised[:_ALERTS_NAMED].itertuples()
        ]
        latest = ", most recently" * (len(raised) > _ALERTS_NAMED)
        return f"{count(len(raised), 'alert')}{latest}: {'; '.join(named)}."

    def _when(self, row: Any) -> str:
        day = pd.Timestamp(row.period)
        if self.noun == "month":
            return f"in {day:%B %Y}"
        return f"{'on' if self.noun == 'day' else 'in the week of'} {day.day} {day:%B %Y}"

    def _share(self, row: Any) -> str:
        return f"{percent(row.share)} (95% interval {percent(row.low)} to {percent(row.high)})"


def solid(rows: pd.DataFrame) -> pd.DataFrame:
    """The periods with enough people, unless few have them."""
    has_enough = rows["among"] >= FEW_PEOPLE
    return rows[has_enough] if has_enough.sum() >= rows["among"].count() / 4 else rows


def _name(row: Any) -> str:
    return str(row.group) or "(not given)"


def _highest(rows: pd.DataFrame) -> Any:
    """Two posts out of three are no peak."""
    return rows.loc[solid(rows)["share"].idxmax()]
