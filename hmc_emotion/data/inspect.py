"""What a set of posts looks like, before any training."""

from itertools import batched
from typing import Any

import numpy as np
import pandas as pd
from tokenizers import Tokenizer

from hmc_emotion.data.formats.cells import CHUNK_ROWS
from hmc_emotion.data.intake import load_posts
from hmc_emotion.data.masking import with_masking
from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.posts import Posts
from hmc_emotion.errors import UserError
from hmc_emotion.model_folder import DEFAULT_ENCODER, find_tokenizer
from hmc_emotion.notices import notice
from hmc_emotion.options import build


def inspect(
    data: Any, other: Any = None, encoder: str | None = None, **options: Any
) -> dict[str, Any]:
    """Rows, label balance, token lengths, repeats, and the overlap with `other`. No post's text."""
    data_options = build(DataOptions, options)
    posts = load_posts(data, data_options)
    labels = pd.DataFrame(posts.targets).assign(key=posts.keys)
    labellings = labels.drop_duplicates()["key"].value_counts()
    conflicting = labellings.index[labellings > 1].to_numpy()
    report = {
        "rows": len(posts) + len(posts.unusable),
        "unusable_rows": len(posts.unusable),
        "labels": posts.label_counts(),
        "splits": posts.frame["split"].value_counts().to_dict(),
        "repeats": len(posts) - len(labellings),
        "conflicting_groups": len(conflicting),
        "conflicting_rows": int(posts.among(conflicting).sum()),
        "tokens": _token_lengths(posts.single, encoder),
    }
    if other is not None:
        second = load_posts(other, fallback=data_options)
        report["overlap"] = {
            "posts": len(np.intersect1d(posts.keys, second.keys)),
            "rows": int(posts.among(second.keys).sum()),
            "other_rows": int(second.among(posts.keys).sum()),
        }
    return report


def _token_lengths(posts: Posts, encoder: str | None) -> dict[str, float] | None:
    try:
        path = find_tokenizer(encoder or DEFAULT_ENCODER)
    except UserError as error:
        if encoder:
            raise
        notice(f"Token lengths are left out. {error}")
        return None
    tokenizer = with_masking(Tokenizer.from_file(str(path)), "short")
    chunks = map(tokenizer.encode_batch_fast, batched(posts.texts, CHUNK_ROWS))
    lengths = [len(tokens) for chunk in chunks for tokens in chunk]
    return {
        "mean": float(np.mean(lengths)),
        "median": float(np.median(lengths)),
        "max": max(lengths),
        **{
            f"share_over_{limit}": float(np.mean(np.greater(lengths, limit)))
            for limit in (128, 512)
        },
    }
