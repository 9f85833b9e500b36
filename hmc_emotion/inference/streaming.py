"""Probabilities for a stream of posts, a block at a time, in flat memory."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from itertools import batched, islice

import numpy as np
import xxhash
from cachetools import LRUCache

from hmc_emotion.arrays import Array
from hmc_emotion.inference.classifier import BLOCK_POSTS, Classifier
from hmc_emotion.inference.journal import Journal
from hmc_emotion.notices import count, notice, progress

_REMEMBERED_POSTS = 50_000
_SLOW_SECONDS = 2 * 3600


class Labelling(AbstractContextManager["Labelling"]):
    """A progress bar that says, once, how a job of hours could be faster."""

    def __init__(self, classifier: Classifier, total: int, done: int = 0) -> None:
        self._advice, self._total = classifier.speed_advice, total
        self._started, self._done_before, self.done = time.monotonic(), done, done
        self._bar = progress("Labelling", total, "post", done)
        if done:
            notice(f"Resuming after {count(done, 'row')}.")

    def advance(self, posts: int) -> None:
        self._bar.update(posts)
        self.done += posts
        pace = (time.monotonic() - self._started) / (self.done - self._done_before)
        if (seconds := pace * (self._total - self.done)) > _SLOW_SECONDS and self._advice:
            notice(f"About {seconds / 3600:.0f} hours to go. {self._advice}")
            self._advice = ""

    def __exit__(self, *_: object) -> None:
        self._bar.close()


def fill_journal(
    journal: Journal,
    classifier: Classifier,
    texts: Iterable[str],
    total: int,
    engine: str = "local",
    watch: Callable[[int, int], None] | None = None,
) -> None:
    """Append the outputs of the first `total` texts, less those that the journal has."""
    done = len(journal)
    if engine == "ray":
        from hmc_emotion.inference.ray_engine import outputs_on_ray

        blocks = outputs_on_ray(classifier, islice(texts, done, total))
    else:
        blocks = outputs_in_blocks(classifier, islice(texts, done, total))
    with Labelling(classifier, total, done) as labelling:
        for block in blocks:
            journal.append(block)
            labelling.advance(len(block))
            if watch:
                watch(len(journal), total)


def outputs_with_progress(
    classifier: Classifier, texts: list[str], description: str, every_post: bool = True
) -> Array:
    blocks = []
    with progress(description, len(texts), "post") as bar:
        for block in batched(texts, BLOCK_POSTS // 4):
            blocks.append(classifier.outputs(block, every_post))
            bar.update(len(block))
    return np.concatenate(blocks)


def outputs_in_blocks(classifier: Classifier, texts: Iterator[str]) -> Iterator[Array]:
    remembered: LRUCache[int, bytes] = LRUCache(_REMEMBERED_POSTS)
    return (_outputs(classifier, block, remembered) for block in _blocks_read_ahead(texts))


def _blocks_read_ahead(texts: Iterator[str]) -> Iterator[list[str]]:
    """The first is small, so that the time left shows early."""
    with ThreadPoolExecutor(1) as reader:
        coming: Future[list[str]] = reader.submit(list, islice(texts, BLOCK_POSTS // 8))
        while block := coming.result():
            coming = reader.submit(list, islice(texts, BLOCK_POSTS))
            yield block


def _outputs(classifier: Classifier, texts: list[str], remembered: LRUCache[int, bytes]) -> Array:
    """As `classifier.outputs`, but without computing again a post that came by not long ago."""
    keys = [xxhash.xxh3_128_intdigest(text.encode()) for text in texts]
    known = {key: remembered[key] for key in keys if key in remembered}
    new = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
    known |= {
        key: row.tobytes() for key, row in zip(new, classifier.outputs(new.values()), strict=True)
    }
    remembered.update(known)
    return np.frombuffer(b"".join(known[key] for key in keys), np.float32).reshape(len(keys), -1)
