"""The illnesses and symptoms that a post names, each under one name."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.tables import opened, read_table
from hmc_emotion.data.labels import MAX_LABEL_CHARACTERS, label_key, tidy
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.errors import UserError
from hmc_emotion.features.matching import Matcher, plain_words
from hmc_emotion.storage import digest

BUNDLED_CONDITIONS = Path(__file__).with_name("model_written_conditions.tsv")
SEPARATOR = "|"
_HASHTAG = re.compile(r"#(\w{1,100})")
_NEXT_WORD = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[a-z]{2})(?=\d)")
# Shorter terms turn up by chance: inside a hashtag, and one slip away from another word.
_LETTERS_IN_HASHTAG, _LETTERS_TO_MISSPELL = 6, 8

Names = dict[str, set[str]]  # by term


class Conditions:
    """From a table with `condition` and `term`, or the bundled one if `source` is True."""

    def __init__(self, source: str | Path | bool = True) -> None:
        listed = _read(BUNDLED_CONDITIONS if source is True else str(source))
        self.fingerprint = digest({term: sorted(names) for term, names in listed.items()})
        self.names = set().union(*listed.values())
        joined = {term.replace(" ", ""): names for term, names in listed.items()}
        self._names = {f"{term}s": names for term, names in listed.items() if len(term) > 3}
        if source is True:  # its misspellings are known to be no words
            self._names |= {slip: listed[term] for term in listed for slip in _slips(term)}
        # Spelled out letter by letter, a term is found anywhere in a hashtag.
        self._spelled = {
            " ".join(term): names
            for term, names in joined.items()
            if len(term) >= _LETTERS_IN_HASHTAG
        }
        self._names |= {
            term.replace(" ", ""): each for term, each in self._spelled.items()
        } | listed
        self._in_words, self._in_hashtags = Matcher(self._names), Matcher(self._spelled)

    def of(self, post: str) -> str:
        """In alphabetical order, as `cough|flu`."""
        tags = _HASHTAG.findall(post)
        words = _HASHTAG.sub(lambda tag: f" {_NEXT_WORD.sub(' ', tag[1])} ", post) if tags else post
        found = [self._names[term] for term in self._in_words.find(words)]
        for tag in tags:
            found += [self._spelled[term] for term in self._in_hashtags.find(" ".join(tag))]
        return SEPARATOR.join(sorted(set().union(*found)))


def _read(path: str | Path) -> Names:
    """A term without a condition, such as "great depression", only hides the terms inside it."""
    wanted = [
        Wanted.named("condition", "condition", has_flag=False),
        Wanted.named("term", "term", "terms", required=False),
    ]
    with opened(path, None) as file:
        table = read_table(file, ReadOptions(), wanted)
    names: Names = defaultdict(set)
    spellings: dict[str, str] = {}
    cells = table.role_cells("condition"), table.role_cells("term")
    for row, given, terms in zip(table.frame.index, *cells, strict=True):
        name = spellings.setdefault(label_key(given), tidy(given))
        if SEPARATOR in name or len(name) > MAX_LABEL_CHARACTERS:
            raise UserError(
                f"{path}, row {row}: a condition is one name, of up to {MAX_LABEL_CHARACTERS} "
                f"characters and without {SEPARATOR}."
            )
        for term in filter(None, map(plain_words, [name, *re.split("[,;|]", terms)])):
            names[term] |= {name} - {""}
    if not any(names.values()):
        raise UserError(f"{path} names no condition.")
    return dict(names)


def _slips(term: str) -> Iterator[str]:
    """A letter left out, doubled or swapped with the next, after the first three."""
    if term.isalpha() and len(term) >= _LETTERS_TO_MISSPELL:
        for place in range(3, len(term) - 1):
            start, letter, following, rest = (
                term[:place],
                *term[place : place + 2],
                term[place + 2 :],
            )
            yield from (
                start + each + rest
                for each in (following, letter * 2 + following, following + letter)
            )
