"""Emotion lexicons: Empath, or a user's file in the layout of the NRC Emotion Lexicon."""

import re
from collections import defaultdict
from pathlib import Path

from hmc_emotion.data.corpora.catalogue import CORPORA
from hmc_emotion.data.corpora.corpus_files import CorpusFolder
from hmc_emotion.data.formats.files import InputFile
from hmc_emotion.errors import UserError
from hmc_emotion.model_folder import DEFAULT_LEXICON

MAX_CATEGORIES = 100
MAX_CATEGORY_WORDS = 10_000  # clustering compares each with each
_FLAG = re.compile(r"[01](\.0*)?")
_PLUTCHIK = ("anger", "anticipation", "disgust", "fear", "joy", "sadness", "surprise", "trust")
_EMPATH = {name: name for name in _PLUTCHIK} | {
    f"{polarity}_emotion": polarity for polarity in ("negative", "positive")
}

Lexicon = dict[str, list[str]]  # each category's words, both sorted


def read_lexicon(source: str | Path) -> Lexicon:
    words = _empath() if source == DEFAULT_LEXICON else _associations(InputFile(Path(source)))
    if len(words) > MAX_CATEGORIES or any(len(x) > MAX_CATEGORY_WORDS for x in words.values()):
        raise UserError(
            f"{source} is over the limit of {MAX_CATEGORIES} categories of "
            f"{MAX_CATEGORY_WORDS:,} words. Its columns must be term, category and 0 or 1."
        )
    return {category: sorted(words[category]) for category in sorted(words)}


def _empath() -> dict[str, set[str]]:
    corpus = CORPORA[DEFAULT_LEXICON]
    with CorpusFolder(corpus).obtain(corpus.files[0]) as file:
        rows = [line.strip().split("\t") for line in file.lines()]
    return {
        _EMPATH[name]: {term.lower().replace("_", " ") for term in terms if term}
        for name, *terms in rows
        if name in _EMPATH
    }


def _associations(file: InputFile) -> dict[str, set[str]]:
    words, started = defaultdict(set), False
    for number, line in enumerate(file.lines(), start=1):
        cells = [
            cell for each in re.split("[\t,;|]", line.lower()) if (cell := each.strip(' "\r\n'))
        ]
        if len(cells) == 3 and _FLAG.fullmatch(cells[2]) and not _FLAG.fullmatch(cells[1]):
            started = True
            if cells[2].startswith("1"):
                words[cells[1]].add(cells[0])
        elif started and cells:  # before that comes a header, or the lexicon's terms of use
            raise UserError(f"{file.name}, row {number}: expected a term, a category, and 0 or 1.")
    if not words:
        raise UserError(f"{file.name} has no row of a term, a category and 1, as in NRC's EmoLex.")
    return words
