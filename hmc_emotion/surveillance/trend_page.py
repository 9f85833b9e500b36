"""A trend as one HTML page. It is made from sums, and holds no post."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.ticker import PercentFormatter

from hmc_emotion.markup import html_page
from hmc_emotion.plots import BLUE, GREY, ORANGE, data_uri, figure
from hmc_emotion.surveillance.options import TrendOptions

EMOTION = "emotion_"
_GROUPS_SHOWN = 12
_TICKS = 7
_DAYS = {"day": 1, "week": 7, "month": 30}


def trend_page(
    details: pd.DataFrame,
    labels: Sequence[str],
    options: TrendOptions,
    calibration_posts: int,
    left_out: Mapping[str, int],
) -> str:
    groups = details.groupby("group")
    largest = groups["posts"].sum().nlargest(_GROUPS_SHOWN).index
    return html_page(
        "surveillance/trend.html.jinja",
        title=f"Share of posts labelled {' or '.join(labels)}, by {options.every}",
        options=options,
        posts=int(details["posts"].sum()),
        calibration_posts=calibration_posts,
        left_out={why: rows for why, rows in left_out.items() if rows},
        impossible=int(details["is_impossible"].eq(True).sum()),
        groups_not_shown=len(groups) - len(largest),
        sections=[_section(name, groups.get_group(name), options.every) for name in largest],
    )


def _section(name: str, rows: pd.DataFrame, every: str) -> dict[str, Any]:
    margins = {
        part: 100 * (rows[f"{part}_high"] - rows[f"{part}_low"]).median() / 2
        for part in ("sample_size", "error_rates")
    }
    return {"name": name, "picture": _plot(rows, every), "rows": rows.to_dict("records"), **margins}


def _plot(rows: pd.DataFrame, every: str) -> str:
    picture, starts = io.BytesIO(), pd.to_datetime(rows["period"])
    emotions = [name for name in rows.columns if name.startswith(EMOTION)]
    heights = [3, 2, 1.2, *[2] * bool(emotions)]
    # Bars, not a shape between points: a period between two gaps must show too.
    width = pd.Timedelta(days=_DAYS[every])
    days, ticks = starts + width / 2, starts[:: -(-len(starts) // _TICKS)]

    def band(axes: Any, prefix: str, **style: Any) -> None:
        low, high = rows[f"{prefix}low"], rows[f"{prefix}high"]
        axes.bar(days, high - low, width, low, linewidth=0, **style)

    with figure(picture, 10, sum(heights) + 0.5) as canvas:
        panels = canvas.subplots(len(heights), sharex=True, height_ratios=heights)
        curve, parts, volume = panels[:3]
        band(curve, "", color=BLUE, alpha=0.2, label="95% interval")
        curve.plot(days, rows["share"], ".-", color=BLUE, label="corrected share")
        curve.plot(days, rows["uncorrected_share"], ".:", color=GREY, label="uncorrected share")
        band(parts, "error_rates_", color=ORANGE, alpha=0.3, label="from the\nerror rates")
        low, high = rows["sample_size_low"], rows["sample_size_high"]
        parts.vlines(days, low, high, color=BLUE, label="from the\nsample size")
        volume.bar(days, rows["posts"], 0.8 * width, color=GREY)
        for name in emotions:
            panels[3].plot(days, rows[name], ".-", label=name.removeprefix(EMOTION))
        titles = [
            "Share",
            "The interval's two parts",
            "Posts",
            "Emotions of the posts that got the label",
        ]
        for axes, title in zip(panels, titles, strict=False):
            axes.set_title(title, loc="left", fontsize=11)
            axes.set_ylim(bottom=0)
            axes.set_xticks(ticks, ticks.dt.strftime("%Y-%m-%d"))
            axes.tick_params(labelbottom=True, labelsize=9)
            if axes is not volume:
                axes.yaxis.set_major_formatter(PercentFormatter(1))
                axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    return data_uri(picture)
