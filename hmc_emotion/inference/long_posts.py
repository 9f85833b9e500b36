"""A post that is too long for the model, read in windows."""

from typing import Any

import numpy as np

from hmc_emotion.arrays import Array

WINDOW_TOKENS = 128
_SURE = 0.7  # both chosen with benchmarks/long_posts.py
# Model-written small talk, which shows how a model answers a post that tells it nothing.
BACKGROUND = (
    "We drove to the coast on Saturday, had lunch by the harbour and came home before dark.",
    "The council meets on Tuesday to discuss the new bus route and the budget for the library.",
    "I finally finished painting the kitchen, and tomorrow I start on the shelves in the hall.",
    "The second half was better, with two goals in ten minutes and a long wait for the whistle.",
    "Here is a summary of the report, with the main figures for each region and a list of sources.",
    "Thanks everyone for reading, and sorry that this is so long. There is a lot of backstory.",
)


def windows(post: str, tokenizer: Any, max_length: int) -> list[str]:
    """The post itself if it fits; otherwise overlapping parts of it. `tokenizer` must not cut."""
    encoding = tokenizer.encode(post)
    if len(encoding) <= max_length:
        return [post]
    spans = [
        span
        for span, kind in zip(encoding.offsets, encoding.sequence_ids, strict=True)
        if kind == 0
    ]
    size = max(1, min(WINDOW_TOKENS, max_length - (len(encoding) - len(spans))))
    starts = np.linspace(0, len(spans) - size, 1 + -(-(len(spans) - size) * 4 // (3 * size)))
    return [
        post[spans[start][0] : spans[start + size - 1][1]] for start in starts.round().astype(int)
    ]


def most_telling(
    outputs: Array, background: Array, labels: int, multi_label: bool, sure: float = _SURE
) -> Array:
    """One row from those of a post's windows.

    A clear report anywhere makes a post a report, whatever its labels are called: they are those
    that the `background` seldom gets. Without one, the windows are averaged, or among many some
    would always pass for a report. An emotion counts where it is strongest.
    """
    combined: Array = outputs.max(axis=0)
    if not multi_label:
        main, usual = outputs[:, :labels], background[:labels].clip(1e-9)
        is_unusual = usual <= max(usual.min(), 0.5 / labels)
        clear = main[main[:, is_unusual].sum(axis=1) > sure]
        departure = (clear * np.log(clear.clip(1e-9) / usual)).sum(axis=1)
        combined[:labels] = clear[departure.argmax()] if len(clear) else main.mean(axis=0)
    return combined
