"""Terms with their semantic types: the bundled table, a user's, or a PubTator file."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.files import InputFile
from hmc_emotion.data.formats.tables import opened, read_table
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.errors import UserError
from hmc_emotion.features.matching import Matcher, plain_words
from hmc_emotion.features.semantic_types import Types, parse_types

# Model-written, and not checked against the UMLS.
BUNDLED_TERMS = Path(__file__).with_name("model_written_terms.tsv")
# A term that is a concept in fewer of its occurrences, such as "lead", mostly means something else.
_MIN_MENTION_SHARE = 0.25
_PUBTATOR_TEXT = re.compile(r"[^|\t]+\|[ta]\|(.*)")
_TYPE_COLUMNS = ("type", "types", "semantic_type", "abbreviation", "tui")

Entries = Iterator[tuple[str, Types]]


def read_terms(path: str | Path | None) -> dict[str, Types]:
    terms: dict[str, Types] = defaultdict(frozenset)
    with opened(path or BUNDLED_TERMS, None) as file:
        is_pubtator = _PUBTATOR_TEXT.match(file.text(1_000).lstrip())
        for term, types in _from_pubtator(file) if is_pubtator else _from_table(file):
            # Lower-cased, acronyms such as IS and ALL would match almost every post.
            if len(term) > 1 and term not in ENGLISH_STOP_WORDS and not term.isdigit():
                terms[term] |= types
    if not terms:
        raise UserError(f"{path} holds no usable term.")
    return dict(terms)


def _from_table(file: InputFile) -> Entries:
    counts = Wanted.named("counts", ["mention_count", "term_occurrences"], required=False)
    wanted = [
        Wanted.named("term", "term", has_flag=False),
        Wanted.named("type", *_TYPE_COLUMNS, has_flag=False),
        counts,
    ]
    table = read_table(file, ReadOptions(), wanted)
    columns = [table.cells(name) for names in table.roles.values() for name in names]
    for row, term, types, *numbers in zip(table.frame.index, *columns, strict=True):
        place = f"{file.name}, row {row}"
        if not all(number.strip().isdigit() for number in numbers):
            raise UserError(f"{place}: mention_count and term_occurrences must be whole numbers.")
        if not numbers or int(numbers[0]) >= _MIN_MENTION_SHARE * int(numbers[1]):
            yield plain_words(term), parse_types(re.split("[,;|]", types), place)


def _from_pubtator(file: InputFile) -> Entries:
    """Each term with the types that it was most often given."""
    mentions: dict[str, Counter[Types]] = defaultdict(Counter)
    for row, line in enumerate(file.lines(), start=1):
        if not line.strip() or _PUBTATOR_TEXT.match(line):
            continue
        fields, place = line.rstrip("\r\n").split("\t"), f"{file.name}, row {row}"
        if len(fields) < 5:
            raise UserError(f"{place}: expected PubTator's id, start, end, mention and types.")
        if fields[4] != "UnknownType":
            mentions[plain_words(fields[3])][parse_types(fields[4].split(","), place)] += 1
    matcher, texts = (
        Matcher(filter(None, mentions)),
        filter(None, map(_PUBTATOR_TEXT.match, file.lines())),
    )
    occurrences = Counter(term for text in texts for term in matcher.find(text[1]))
    for term, given in mentions.items():
        if given.total() >= _MIN_MENTION_SHARE * occurrences[term]:
            yield term, given.most_common(1)[0][0]
