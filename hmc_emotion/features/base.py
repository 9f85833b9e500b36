"""What the transformers of posts have in common."""

from typing import Any

from sklearn.base import BaseEstimator, TransformerMixin

from hmc_emotion.data.masking import without_links


class PostTransformer(TransformerMixin, BaseEstimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def words_only(text: str) -> str:
    return without_links(text).lower()
