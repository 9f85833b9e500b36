"""The confusion matrix of a card."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hmc_emotion.plots import figure


def draw_confusion(matrix: Sequence[Sequence[int]], labels: Sequence[str], path: Path) -> None:
    counts = np.array(matrix)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    names = [textwrap.fill(label, 24, max_lines=2, placeholder="…") for label in labels]
    side = min(2.6 + 0.6 * len(labels), 16)
    with figure(path, side, side - 0.4) as canvas:
        axes = canvas.subplots()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel="Predicted label", ylabel="True label", title="Test posts")
        for (row, column), posts in np.ndenumerate(counts):
            if posts or len(labels) <= 20:
                colour = "white" if shares[row, column] > 0.5 else "black"
                axes.text(column, row, f"{posts:,}", ha="center", va="center", color=colour)
