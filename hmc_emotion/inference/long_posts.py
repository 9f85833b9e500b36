"""A post that is too long for the model, read in windows."""

from typing import Any

import numpy as np

from hmc_emotion.arrays import Array

WINDOW_TOKENS = 128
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
    if 2 * len(post.encode()) + 4 <= max_length:  # no tokenizer, masks and all, makes more
        return [post]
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


def most_telling(outputs: Array, background: Array, labels: int, multi_label: bool) -> Array:
    """One row from those of a post's windows.

    A report anywhere makes a post a report, whatever its labels are called. So the window that
    departs most from the `background` gives the label, and an emotion counts where it is strongest.
    """
    combined: Array = outputs.max(axis=0)
    if not multi_label:
        main = outputs[:, :labels]
        departure = (main * np.log(main.clip(1e-9) / background[:labels].clip(1e-9))).sum(axis=1)
        combined[:labels] = main[departure.argmax()]
    return combined
