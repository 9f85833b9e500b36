"""A frozen encoder's vector for each post."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from itertools import batched
from typing import Any, Self

import numpy as np
import torch
import xxhash
from sklearn.utils.validation import check_is_fitted

from hmc_emotion.arrays import Array
from hmc_emotion.data.masking import Masking
from hmc_emotion.encoders import Encoder
from hmc_emotion.features.base import PostTransformer
from hmc_emotion.model_folder import DEFAULT_ENCODER
from hmc_emotion.models.modeling_common import token_mean
from hmc_emotion.notices import progress
from hmc_emotion.pretrained import best_device, run_model, tokenize
from hmc_emotion.storage import cache_dir, digest

_BLOCK_POSTS = 1_024


class EncoderEmbeddings(PostTransformer):
    """The mean of the last layer's token vectors, scaled to length 1.

    Args:
        cache: Keep each post's vector on disk under a hash of its text, for the next run.
    """

    def __init__(
        self,
        encoder: str = DEFAULT_ENCODER,
        max_length: int | None = None,
        masking: Masking = "short",
        cache: bool = True,
    ) -> None:
        self.encoder, self.max_length, self.masking, self.cache = (
            encoder,
            max_length,
            masking,
            cache,
        )

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Loads the encoder. Nothing is learned."""
        source = Encoder(self.encoder)
        max_length = source.max_length(self.max_length)
        self.model_ = source.bare().eval().to(best_device())
        self.tokenizer_ = source.tokenizer(self.masking, max_length)
        self.cache_name_ = digest(source.fingerprint, max_length, self.masking)
        return self

    def transform(self, X: Iterable[str]) -> Array:
        check_is_fitted(self)
        texts, blocks = list(X), [np.empty((0, self.model_.config.hidden_size), np.float32)]
        with progress("Embedding", len(texts), "post", hide=not self.cache) as bar:
            for block in map(list, batched(texts, _BLOCK_POSTS)):
                blocks.append(self._cached(block) if self.cache else self._embed(block))
                bar.update(len(block))
        return np.concatenate(blocks)

    def _embed(self, texts: list[str]) -> Array:
        def means(**inputs: Any) -> Any:
            hidden = self.model_(**inputs).last_hidden_state
            return torch.nn.functional.normalize(token_mean(hidden, inputs["attention_mask"]))

        tokens = tokenize(self.tokenizer_, texts, self.tokenizer_.model_max_length)
        return run_model(self.model_, self.tokenizer_, tokens, means)

    def _cached(self, texts: list[str]) -> Array:
        keys = [xxhash.xxh3_128_digest(text.encode()) for text in texts]
        cache_dir("embeddings").mkdir(parents=True, exist_ok=True)
        path = cache_dir("embeddings") / f"{self.cache_name_}.db"
        with closing(sqlite3.connect(path, timeout=60)) as database, database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
            )
            query = f"SELECT key, vector FROM vectors WHERE key IN ({','.join('?' * len(keys))})"
            known = dict(database.execute(query, keys))
            if new := {
                key: text for key, text in zip(keys, texts, strict=True) if key not in known
            }:
                rows = dict(
                    zip(new, map(np.ndarray.tobytes, self._embed(list(new.values()))), strict=True)
                )
                database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows.items())
                known |= rows
        return np.stack([np.frombuffer(known[key], np.float32) for key in keys])
