"""Probabilities for a stream of posts, a block at a time, in flat memory."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

import numpy as np
import xxhash
from cachetools import LRUCache

from hmc_emotion.evaluation.scores import Array
from hmc_emotion.inference.classifier import BLOCK_POSTS, Classifier

_REMEMBERED_POSTS = 50_000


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
