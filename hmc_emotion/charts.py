"""What the pages' charts share. Each is a plain mapping, which plotly.js draws in the browser."""

import html
import json
from collections.abc import Sequence
from typing import Any

from hmc_emotion.markup import html_page

Chart = dict[str, Any]
BLUE, ORANGE, GREY, RED = "#1f5fa8", "#d9730d", "#6b7079", "#c62828"
# Paul Tol's "muted" and "vibrant" colours, which colour-blind readers can tell apart.
COLOURS = (BLUE, "#ee7733", "#117733", "#aa4499", "#33bbee", "#882255", "#999933", "#009988")


def as_text(words: object) -> str:
    """plotly would read some tags, such as links, and %{…} in what it shows on hover."""
    return html.escape(str(words), quote=False).replace("%", "&#37;")


def chart(
    about: str, traces: Sequence[Any], height: int, key: Sequence[Any] = (), **layout: Any
) -> Chart:
    """`key` has a sign, a colour and a name for each kind of mark. As HTML, it can wrap."""
    axis = {"fixedrange": True, "automargin": True, "gridcolor": "#e6e9ee", "zeroline": False}
    return {
        "about": about,
        "key": key,
        "data": list(traces),
        "layout": {
            "height": height,
            "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#1c2026"},
            "margin": {"l": 48, "r": 20, "t": 10, "b": 30},
            "showlegend": False,
            "hoverlabel": {"namelength": -1, "bgcolor": "white"},
            **layout,
            "xaxis": axis | layout.get("xaxis", {}),
            "yaxis": axis | layout.get("yaxis", {}),
        },
    }


def page_with_charts(template: str, **values: object) -> str:
    """One file, with the library in it."""
    from plotly.offline import get_plotlyjs
    from plotly.utils import PlotlyJSONEncoder

    def spec(drawn: Chart) -> str:
        return json.dumps([drawn["data"], drawn["layout"]], cls=PlotlyJSONEncoder)

    return html_page(template, library=get_plotlyjs(), spec=spec, **values)
