"""The one exception that means "the input or the settings are wrong", not "the program is"."""

import difflib
import re
from collections.abc import Iterable, Iterator
from importlib.util import find_spec


class UserError(ValueError):
    """A mistake that the user can mend. The message names the place, the cause and the remedy."""


class MissingCorpusError(UserError):
    """The user has yet to get this corpus, or its texts."""


def require_extra(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise UserError(
            f"This needs the extra `{extra}`. In the checkout: pip install '.[{extra}]'"
        )


def suggestion(word: str, known: Iterable[str], prefix: str = "") -> str:
    """A " Did you mean …?" sentence for a mistyped name, or nothing."""
    matches = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean {prefix}{matches[0]}?" if matches else ""


def first_line(error: BaseException) -> str:
    """The gist of a library's error, for use inside one of ours."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, then each that led to it."""
    while error:
        yield error
        error = error.__cause__ or error.__context__


def is_disk_full(error: BaseException) -> bool:
    """Libraries that are written in Rust or C++ say so only in words, and torch hardly that."""
    wording = "no space left|quota exceeded|disk is full|file too large|not enough space"
    wording += "|unexpected pos|file write failed"
    local = (each for each in causes(error) if not hasattr(each, "response"))
    return any(re.search(wording, str(each), re.IGNORECASE) for each in local)
