"""Whether a model can read a post. It would give any other a confident label that means nothing."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache, cached_property
from typing import Any

import regex

from hmc_emotion.data.masking import without_links

# Words that few other languages have. They settle most posts, at a fraction of the detector's cost.
_ENGLISH_WORDS = frozenset(
    [
        "the",
        "and",
        "you",
        "your",
        "with",
        "have",
        "this",
        "that",
        "from",
        "it",
        "my",
        "she",
        "his",
        "not",
        "but",
        "got",
        "just",
        "about",
        "what",
        "how",
        "who",
        "when",
        "why",
        "they",
        "their",
        "our",
        "been",
        "were",
        "could",
        "should",
        "would",
        "which",
        "than",
        "into",
        "after",
        "out",
        "new",
        "know",
        "people",
        "today",
        "help",
        "health",
        "disease",
        "study",
        "research",
        "risk",
        "awareness",
    ]
)
_ENGLISH = re.compile(rf"\b(?:{'|'.join(sorted(_ENGLISH_WORDS))})\b", re.IGNORECASE)
_LATIN, _OTHER_LETTER = regex.compile(r"\p{Latin}"), regex.compile(r"[^\P{L}\p{Latin}\p{Common}]")
_EMOJI = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}]")
# Bold, script, full-width and circled forms of the Latin letters.
_STYLED = regex.compile("[\U0001d400-\U0001d6a3\uff21-\uff3a\uff41-\uff5a\u24b6-\u24e9]")
_PLAIN_LETTER = regex.compile(rf"(?!{_STYLED.pattern})\p{{L}}")
_STRANGE_LETTER = regex.compile(f"{_OTHER_LETTER.pattern}|{_STYLED.pattern}")
_ASCII = re.compile(r"[\0-\x7f]+")
_AS_ENGLISH = {"pcm": "en", "zxx": "en"}  # Nigerian Pidgin, which slang passes for; and no language
_SURE, _FEW_LETTERS, _ENOUGH_CHARACTERS = 0.6, 10, 300
_PROBE = "у меня температура и кашель"  # noqa: RUF001


def languages_of(posts: Sequence[str], share: float = 1 / 20) -> list[str]:
    """Those of at least this share of the posts, as ISO 639 codes."""
    sample = map(without_links, posts[:: len(posts) // 500 + 1])
    found = Counter("en" if _ENGLISH.search(post) else _language(post) for post in sample)
    del found[None]
    return sorted(name for name, times in found.items() if name and times >= found.total() * share)


class Reader:
    """`languages` are those that the model was trained on, where that is known."""

    def __init__(self, languages: Collection[str] | None, tokenizer: Any) -> None:
        self._languages, self._tokenizer = languages, tokenizer

    def can_read(self, post: str) -> bool:
        is_plain = post.isascii() or not _STRANGE_LETTER.search(_ASCII.sub("", post))
        if is_plain and self._reads_english and not _ENGLISH_WORDS.isdisjoint(post.lower().split()):
            return True  # as below, without the slow search for links
        words = without_links(post)
        others = 0 if words.isascii() else len(_OTHER_LETTER.findall(words))
        styled = [] if words.isascii() else _STYLED.findall(words)
        if len(styled) > len(_PLAIN_LETTER.findall(words) if styled else ()):
            return self._knows(styled[0])
        if not others and not _LATIN.search(words):
            signs = set(_EMOJI.findall(words)) or set(words.strip())
            return words.isascii() or any(map(self._knows, signs))
        is_other_script = others and others >= len(_LATIN.findall(words)) / 2
        if not is_other_script and (not self._languages or _ENGLISH.search(words)):
            return self._reads_english
        if self._is_multilingual:
            return True
        if is_other_script and set(self._languages or ()) <= {"en"}:
            return False
        return _language(words) in (None, *(self._languages or ()))

    @cached_property
    def _reads_english(self) -> bool:
        return "en" in (self._languages or ["en"]) or self._is_multilingual

    @cached_property
    def _is_multilingual(self) -> bool:
        """An English vocabulary spells Russian out letter by letter, or knows none of it."""
        return self._knows(_PROBE) and len(self._tokens(_PROBE)) < len(_PROBE) / 2

    def _knows(self, text: str) -> bool:
        tokens = self._tokens(text)
        return bool(tokens) and not any("unk" in token.lower() for token in tokens)

    def _tokens(self, text: str) -> list[str]:
        ids = self._tokenizer.encode(text, add_special_tokens=False).ids if self._tokenizer else []
        return [self._tokenizer.id_to_token(each) for each in ids]


def _language(words: str) -> str | None:
    """None unless it is clear."""
    if len(words.strip()) < _FEW_LETTERS and words.isascii():
        return None
    name, probability = _detector().classify(words[:_ENOUGH_CHARACTERS])
    return _AS_ENGLISH.get(name, str(name)) if probability >= _SURE else None


@cache
def _detector() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
