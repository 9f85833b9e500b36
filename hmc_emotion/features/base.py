"""What the transformers of posts have in common."""

import re
from typing import Any

from sklearn.base import BaseEstimator, TransformerMixin

from hmc_emotion.data.masking import HANDLE, LINK

_LINK_OR_HANDLE = re.compile(f"{LINK}|{HANDLE}")


class PostTransformer(TransformerMixin, BaseEstimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def without_links(text: str) -> str:
    """And without handles. A link's `/health/` may be what gave the post its label."""
    may_have_any = "@" in text or "/" in text or "www." in text.lower()  # saves the slow search
    return _LINK_OR_HANDLE.sub(" ", text) if may_have_any else text


def words_only(text: str) -> str:
    return without_links(text).lower()
