"""Words to vectors of length 1: from an encoder's table of tokens, or a user's fastText file."""

import csv
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from hmc_emotion.arrays import Array
from hmc_emotion.data.masking import with_masking
from hmc_emotion.errors import UserError, first_line, require_extra
from hmc_emotion.features.base import PostTransformer
from hmc_emotion.model_folder import DEFAULT_ENCODER


class TokenVectors(PostTransformer):
    """The mean of a word's rows in an encoder's input embeddings.

    The encoder's output for a lone word would tell function words apart far less well.
    """

    table_: Array

    def __init__(self, encoder: str = DEFAULT_ENCODER) -> None:
        self.encoder = encoder

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Loads the encoder. Nothing is learned."""
        from hmc_emotion.encoders import Encoder  # needs torch, which a saved model does not

        source = Encoder(self.encoder)
        tokenizer = source.tokenizer("short", source.max_length(None)).backend_tokenizer
        self.tokenizer_ = with_masking(tokenizer, "short", cleaning=False)  # see `transform`
        self.table_ = source.bare().get_input_embeddings().weight.detach().numpy()
        return self

    def transform(self, X: Iterable[str]) -> Array:
        check_is_fitted(self)
        # After a space, as in running text, which byte-level tokenizers tell apart.
        words = self.tokenizer_.encode_batch_fast(
            [f" {word}" for word in X], add_special_tokens=False
        )
        vectors: Array = normalize([self.table_[word.ids].sum(axis=0) for word in words])
        return vectors


class FastTextVectors(PostTransformer):
    """A `.bin` has a vector for any word. A `.vec` gives zeros for those that it lacks."""

    def __init__(self, path: str = "") -> None:
        self.path = path

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Loads the file. Nothing is learned."""
        path = Path(self.path).resolve(strict=True)  # pandas would also open addresses
        read = _read_binary if path.suffix.lower() == ".bin" else _read_text
        try:
            self.vector_of_ = read(path)
        except UserError:
            raise
        except (ValueError, RuntimeError, MemoryError, struct.error) as error:
            raise UserError(
                f"{self.path} is not a whole fastText .bin or .vec file "
                f"({first_line(error)[:80]}). Download it again, and unpack it."
            ) from None
        return self

    def transform(self, X: Iterable[str]) -> Array:
        check_is_fitted(self)
        vectors: Array = normalize(np.stack(list(map(self.vector_of_, X))))
        return vectors


def _read_binary(path: Path) -> Any:
    require_extra("fasttext", "fasttext")
    import fasttext

    # fastText takes a file that is cut short for a whole one, or never returns from it.
    with path.open("rb") as file:
        magic, width, buckets, words = struct.unpack("<i4xi28xi24xi", file.read(72))
    if magic != 793_712_314 or path.stat().st_size < 4 * width * (words + buckets):
        raise ValueError("its header does not fit its size")
    return fasttext.load_model(str(path)).get_word_vector


def _read_text(path: Path) -> Any:
    """A line with the numbers of words and of columns, then a line for each word."""
    layout: dict[str, Any] = {"sep": " ", "header": None, "quoting": csv.QUOTE_NONE}
    words, width = map(int, pd.read_csv(path, nrows=1, **layout).iloc[0, :2])
    types = {0: object} | dict.fromkeys(range(1, width + 1), np.float32)
    table = pd.read_csv(
        path, skiprows=1, usecols=list(types), dtype=types, na_filter=False, **layout
    )
    if len(table) != words:
        raise ValueError("its header does not fit its size")
    rows = {word: row for row, word in reversed(list(enumerate(table.pop(0))))}  # the first wins
    vectors, unknown = table.to_numpy(), np.zeros(width, np.float32)
    return lambda word: vectors[rows[word]] if word in rows else unknown
