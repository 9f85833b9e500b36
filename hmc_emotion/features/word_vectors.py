"""Words to vectors of length 1: from an encoder's table of tokens, or a user's fastText file."""

import struct
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from hmc_emotion.errors import UserError, first_line, require_extra
from hmc_emotion.evaluation.scores import Array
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
        self.tokenizer_ = source.tokenizer("short", source.max_length(None)).backend_tokenizer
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
        require_extra("fasttext", "gensim")
        from gensim.models import KeyedVectors
        from gensim.models.fasttext import load_facebook_vectors

        path = Path(self.path).resolve(strict=True)  # gensim would also open addresses
        is_binary = path.suffix.lower() == ".bin"
        read = load_facebook_vectors if is_binary else KeyedVectors.load_word2vec_format
        try:
            if is_binary:
                _check_size(path)
            self.vectors_ = read(str(path))
        except Exception as error:  # from struct, NumPy and gensim's assertions
            raise UserError(
                f"{self.path} is not a whole fastText .bin or .vec file "
                f"({first_line(error)[:80]}). Download it again, and unpack it."
            ) from None
        return self

    def transform(self, X: Iterable[str]) -> Array:
        check_is_fitted(self)
        unknown = np.zeros(self.vectors_.vector_size, np.float32)
        rows = [self.vectors_[word] if word in self.vectors_ else unknown for word in X]  # noqa: SIM401
        vectors: Array = normalize(np.stack(rows))
        return vectors


def _check_size(path: Path) -> None:
    """gensim never returns from a file that ends within its words."""
    with path.open("rb") as file:
        magic, width, buckets, words = struct.unpack("<i4xi28xi24xi", file.read(72))
    if magic != 793_712_314 or path.stat().st_size < 4 * width * (words + buckets):
        raise ValueError("its header does not fit its size")
