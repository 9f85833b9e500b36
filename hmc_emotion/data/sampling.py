"""A random sample of a stream's distinct posts, in one pass and flat memory."""

import heapq
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hmc_emotion.data.options import ReadOptions
from hmc_emotion.data.repeats import repeat_keys
from hmc_emotion.data.seen import Keys
from hmc_emotion.data.stream import Sources, open_stream, text_column


class Sample:
    """Those with the smallest repeat keys."""

    def __init__(self, size: int) -> None:
        self._size, self._texts = size, dict[int, str]()

    def offer(self, keys: Keys, texts: Sequence[str], is_wanted: np.ndarray) -> None:
        rows = np.flatnonzero(is_wanted)
        smallest = rows[np.unique(keys[rows], return_index=True)[1][: self._size]].tolist()
        offered = {int(keys[row]): texts[row] for row in smallest} | self._texts
        self._texts = dict(heapq.nsmallest(self._size, offered.items()))

    @property
    def texts(self) -> list[str]:
        return list(self._texts.values())


def source_names(sources: Sources | None) -> list[str]:
    """For a record, which must not show where the files lie."""
    paths = [sources] if isinstance(sources, str | Path) else sources or []
    return [Path(path).absolute().name for path in paths]


def unlabelled_sample(
    sources: Sources, given: ReadOptions, trained: ReadOptions, size: int, excluded: Keys
) -> list[str]:
    """`given` are the options of the labelled posts, and `trained` those of the model's run."""
    options = ReadOptions(encoding=given.encoding, delimiter=given.delimiter, quoting=given.quoting)
    wanted, sample = text_column(options, given if given.text_column else trained), Sample(size)
    with open_stream(sources, options, [wanted]) as stream:
        for chunk in stream:
            texts = [text for text in chunk.texts() if text]
            keys = repeat_keys(texts)
            sample.offer(keys, texts, ~np.isin(keys, excluded))
    return sample.texts
