"""Probabilities for a stream of posts, a block at a time, in flat memory."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from itertools import batched

import numpy as np

from hmc_emotion.arrays import Array
from hmc_emotion.data.repeats import hashes
from hmc_emotion.inference.classifier import BLOCK_POSTS, Classifier
from hmc_emotion.inference.journal import Journal
from hmc_emotion.notices import count, notice, progress

_REMEMBERED_POSTS = 50_000
_SLOW_SECONDS = 2 * 3600
Watch = Callable[[int, int], None]  # is told the rows that are done, and their total


class Labelling(AbstractContextManager["Labelling"]):
    """A progress bar that says, once, how a job of hours could be faster."""

    def __init__(
        self, classifier: Classifier, total: int, done: int = 0, watch: Watch | None = None
    ) -> None:
        self._watch = watch
        self._advice, self._total = classifier.speed_advice, total
        self._started, self._done_before, self.done = time.monotonic(), done, done
        self._bar = progress("Labelling", total, "post", done)
        if done:
            notice(f"Resuming after {count(done, 'row')}.")

    def advance(self, posts: int) -> None:
        self._bar.update(posts)
        self.done += posts
        if self._watch:
            self._watch(self.done, self._total)
        pace = (time.monotonic() - self._started) / max(1, self.done - self._done_before)
        if (seconds := pace * (self._total - self.done)) > _SLOW_SECONDS and self._advice and posts:
            notice(f"About {seconds / 3600:.0f} hours to go. {self._advice}")
            self._advice = ""

    def __exit__(self, *_: object) -> None:
        self._bar.close()


class Journalled:
    """Outputs in the order of the posts: first those that the journal has, then new ones."""

    def __init__(self, journal: Journal, classifier: Classifier, labelling: Labelling) -> None:
        self._journal, self._classifier, self._labelling = journal, classifier, labelling
        self._taken, self._block_size = 0, BLOCK_POSTS // 8  # so that the time left shows early
        self._recent: dict[int, Array] = {}
        self._older: dict[int, Array] = {}

    def take(self, texts: list[str]) -> Array:
        """For the next posts."""
        start, self._taken = self._taken, self._taken + len(texts)
        while len(self._journal) < self._taken:
            first = len(self._journal) - start
            self.add(self._outputs(texts[first : first + self._block_size]))
            self._block_size = BLOCK_POSTS
        return self._journal.read(start, len(texts))

    def add(self, outputs: Array) -> None:
        self._journal.append(outputs)
        self._labelling.advance(len(outputs))

    def _outputs(self, texts: list[str]) -> Array:
        """A post that came by not long ago is not computed again."""
        if len(self._recent) >= _REMEMBERED_POSTS:
            self._older, self._recent = self._recent, {}
        keys, known = hashes(map(str.encode, texts)).tolist(), self._recent
        known |= {key: self._older[key] for key in keys if key in self._older}
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
        known.update(zip(new, self._classifier.outputs(new.values()), strict=True))
        return np.array([known[key] for key in keys])


def outputs_with_progress(
    classifier: Classifier, texts: list[str], description: str, every_post: bool = True
) -> Array:
    return with_progress(lambda block: classifier.outputs(block, every_post), texts, description)


def with_progress(
    compute: Callable[[Sequence[str]], Array], texts: list[str], description: str
) -> Array:
    blocks = []
    with progress(description, len(texts), "post") as bar:
        for block in batched(texts, BLOCK_POSTS // 4):
            blocks.append(compute(block))
            bar.update(len(block))
    return np.concatenate(blocks)
