"""When two posts count as the same post."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import batched

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash
from numpy.typing import NDArray

from hmc_emotion.data.formats.cells import CHUNK_ROWS

# RE2 patterns, for lower-cased text.
_WRAPPING = (
    r"^[^\pL\pN]*(rt\b[^\pL\pN@]*@\w+[^\pL\pN@]*)+|^rt\b"
    r"|(https?://|\bwww\.|\bpic\.twitter\.com/)\S+|@\w+|/?\bu/[\w-]+|&(amp|lt|gt|quot|#39);"
)
_ALL_BUT_WORDS = r"(?:[^\pL\pN\pM]|\x{FE0F})+"
_PUNCTUATION = r"[\pP\pZ\pC]+"


def repeat_keys(texts: Sequence[str]) -> NDArray[np.uint64]:
    """A hash per post, equal for posts with the same letters and digits.

    Case, handles, links and a retweet prefix are ignored. Emoji count only in a post without words.
    Runs store these hashes, so changing the rule needs a new format version.
    """
    return hashes(words for chunk in batched(texts, CHUNK_ROWS) for words in bare_words(chunk))


def bare_words(texts: Sequence[str]) -> list[bytes]:
    """What `repeat_keys` are hashes of."""
    folded = [unicodedata.normalize("NFKC", text).casefold() for text in texts]
    bare = pc.replace_substring_regex(pa.array(folded, pa.large_string()), _WRAPPING, " ")
    words = pc.replace_substring_regex(bare, _ALL_BUT_WORDS, "")
    if pc.any(wordless := pc.equal(words, "")).as_py():
        symbols = pc.replace_substring_regex(bare.filter(wordless), _PUNCTUATION, "")
        words = pc.replace_with_mask(words, wordless, symbols)
    return list(words.cast(pa.large_binary()).to_pylist())


def hashes(contents: Iterable[bytes]) -> NDArray[np.uint64]:
    return np.fromiter(map(xxhash.xxh3_64_intdigest, contents), np.uint64)
