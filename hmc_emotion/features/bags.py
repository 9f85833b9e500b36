"""Counts of n-grams of symbols. A symbol stands for a word: its hash, emotion or sub-emotion."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, Self

import numpy as np
import xxhash
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import chi2
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from hmc_emotion.arrays import Array
from hmc_emotion.data.formats.cells import NEXT_POST
from hmc_emotion.errors import UserError
from hmc_emotion.features.base import PostTransformer, words_only
from hmc_emotion.features.lexicons import DEFAULT_LEXICON, Lexicon, read_lexicon

# Stored models hold n-grams as numbers made with these, so changing one needs a new format.
_WORD = re.compile(rf"[^\W\d_]{{1,40}}|{NEXT_POST}")
_SYMBOL_BITS = 20
_POST_END, _TEXT_END = -1, -2
_BLOCK_CHARACTERS = 4_000_000
_REMEMBERED_WORDS = 1_000_000


class Bag(PostTransformer):
    """Texts, which may be whole histories, to counts. No n-gram spans two posts.

    `prepare` needs no posts and may be slow; `learn` then finds the n-grams that two texts share.
    """

    ngram: int
    codes_: Array  # an n-gram for each column, ascending
    known_: dict[str, tuple[int, ...]]

    def symbols(self, words: list[str]) -> Iterable[tuple[int, ...]]:
        """For each word, the symbols that take its place."""
        raise NotImplementedError

    def prepare(self) -> Self:
        self.known_ = {}
        return self

    def learn(self, texts: Iterable[str]) -> Self:
        found = [np.empty(0, np.int64)]
        for block in _blocks(texts):
            rows, codes = self._ngrams(block)
            distinct, columns = np.unique(codes, return_inverse=True)
            found.append(distinct[_counts(rows, columns, len(block), len(distinct)).indices])
        codes, texts_with_it = np.unique(np.concatenate(found), return_counts=True)
        self.codes_ = codes[texts_with_it >= 2]
        if not len(self.codes_):
            raise UserError(
                "No two training texts share a known word. Give more, or another --bag."
            )
        return self

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        return self.prepare().learn(X)

    def transform(self, X: Iterable[str]) -> Any:
        check_is_fitted(self, "codes_")
        width = len(self.codes_)
        parts = [sparse.csr_array((0, width), dtype=np.float32)]
        for block in _blocks(X):
            rows, codes = self._ngrams(block)
            columns = np.searchsorted(self.codes_, codes).clip(max=width - 1)
            is_kept = self.codes_[columns] == codes
            parts.append(_counts(rows[is_kept], columns[is_kept], len(block), width))
        return sparse.vstack(parts, format="csr")

    def select(self, texts: Sequence[str], targets: Array, size: int) -> tuple[Any, Array]:
        """Learn the n-grams that depend most on the label. Returns their tf-idf rows and idf."""
        counts = self.learn(texts).transform(texts)
        idf = TfidfTransformer().fit(counts).idf_.astype(np.float32)
        dependence, _ = chi2(tfidf(counts, idf), targets)
        chosen = np.sort(np.argsort(-dependence, kind="stable")[:size])
        self.codes_ = self.codes_[chosen]
        # Scaled again, so that a history's state is the counts of the chosen n-grams alone.
        return tfidf(counts[:, chosen], idf[chosen]), idf[chosen]

    def ngram_symbols(self, column: int) -> list[int]:
        code = int(self.codes_[column])
        digits = (code >> _SYMBOL_BITS * place & 2**_SYMBOL_BITS - 1 for place in (2, 1, 0))
        return [digit - 1 for digit in digits if digit]

    def _ngrams(self, texts: Sequence[str]) -> tuple[Array, Array]:
        """The text and the code of each n-gram."""
        words: list[str] = []
        for text in texts:
            words += _WORD.findall(words_only(text).replace("'", "").replace("\u2019", ""))
            words.append("")
        if len(self.known_) > _REMEMBERED_WORDS:
            self.known_.clear()
        self.known_ |= {NEXT_POST: (_POST_END,), "": (_TEXT_END,)}
        if new := sorted(set(words).difference(self.known_)):
            self.known_.update(zip(new, self.symbols(new), strict=True))
        symbols = np.fromiter(chain.from_iterable(map(self.known_.__getitem__, words)), np.int64)

        text_of = np.cumsum(symbols == _TEXT_END)
        rows, codes, code, is_whole = [], [], np.zeros_like(symbols), np.ones(len(symbols), bool)
        for length in range(self.ngram):
            last = np.roll(symbols, -length)  # a text's end stops any that would wrap around
            code, is_whole = (code << _SYMBOL_BITS) + last + 1, is_whole & (last >= 0)
            rows.append(text_of[is_whole])
            codes.append(code[is_whole])
        return np.concatenate(rows), np.concatenate(codes)


class BagOfWords(Bag):
    """Words are hashed, so that none is stored."""

    def __init__(self, ngram: int = 2) -> None:
        self.ngram = ngram

    def symbols(self, words: list[str]) -> Iterable[tuple[int, ...]]:
        return (
            (xxhash.xxh3_64_intdigest(word.encode()) % (2**_SYMBOL_BITS - 1),) for word in words
        )


class BagOfEmotions(Bag):
    """A word of the lexicon stands for its categories. Other words are dropped."""

    def __init__(self, lexicon: str | Lexicon = DEFAULT_LEXICON, ngram: int = 2) -> None:
        self.lexicon, self.ngram = lexicon, ngram

    def prepare(self) -> Self:
        lexicon = self.lexicon if isinstance(self.lexicon, dict) else read_lexicon(self.lexicon)
        self.names_, self.members_ = list(lexicon), list(map(set, lexicon.values()))
        return super().prepare()

    def symbols(self, words: list[str]) -> Iterable[tuple[int, ...]]:
        return (
            tuple(symbol for symbol, members in enumerate(self.members_) if word in members)
            for word in words
        )


def tfidf(counts: Any, idf: Array) -> Any:
    """Rows of length 1, from dense or sparse counts."""
    damped = counts.log1p() if sparse.issparse(counts) else np.log1p(counts)
    return normalize(damped * idf, copy=False)


def _blocks(texts: Iterable[str]) -> Iterator[list[str]]:
    block, size = [], 0
    for text in texts:
        block.append(text)
        if (size := size + len(text) + 1) >= _BLOCK_CHARACTERS:
            yield block
            block, size = [], 0
    if block:
        yield block


def _counts(rows: Array, columns: Array, height: int, width: int) -> Any:
    places = (rows.astype(np.int32), columns.astype(np.int32))  # liblinear takes no wider ones
    return sparse.csr_array((np.ones(len(rows), np.float32), places), (height, width))
