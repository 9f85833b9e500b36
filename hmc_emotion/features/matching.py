"""Finding a vocabulary's terms in text: the longest match, on word boundaries."""

import re
from collections.abc import Iterable, Iterator

import ahocorasick

from hmc_emotion.features.base import words_only

_WORD = re.compile(r"[^\W_]+")


def plain_words(text: str) -> str:
    """Lower-cased words with single spaces between them, as terms and posts are compared."""
    return " ".join(_WORD.findall(words_only(text)))


class Matcher:
    def __init__(self, terms: Iterable[str]) -> None:
        self._automaton = ahocorasick.Automaton()
        for term in terms:
            self._automaton.add_word(f" {term} ", term)
        self._automaton.make_automaton()

    def find(self, text: str) -> Iterator[str]:
        """From left to right, without overlaps: "heart attack" hides "heart"."""
        matches = self._automaton.iter(f" {plain_words(text)} ") if len(self._automaton) else ()
        free_from = 0
        for start, _, term in sorted((end - len(term), -end, term) for end, term in matches):
            if start >= free_from:
                free_from = start + len(term)
                yield term
