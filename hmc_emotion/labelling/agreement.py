"""How far annotators agree on the posts that several of them labelled."""

from typing import Any

import numpy as np
import pandas as pd

from hmc_emotion.arrays import Array
from hmc_emotion.data.projects import SETTLED, SKIP
from hmc_emotion.evaluation.scores import BOOTSTRAP_DRAWS, interval


def agreement(answers: pd.DataFrame) -> dict[str, Any] | None:
    """Krippendorff's alpha, and the share of pairs of labels that are equal."""
    shared = _shared(answers)
    if not len(shared):
        return None
    votes = pd.crosstab(shared["post"], shared["label"]).to_numpy(float)
    votes = np.pad(votes, [(0, 0), (0, int(votes.shape[1] == 1))])
    # Imagined posts, one of agreement and one of disagreement in all, keep a few from certainty.
    one = np.eye(votes.shape[1])
    imagined = np.vstack([2 * one, one + np.roll(one, 1, axis=0)])
    prior = np.r_[np.ones(len(votes)), np.full(len(imagined), 1 / len(one))]
    weights = np.random.default_rng(0).gamma(prior, size=(BOOTSTRAP_DRAWS, len(prior)))
    draws = _share_and_alpha(np.vstack([votes, imagined]), weights)[1]
    low, high = interval(draws[~np.isnan(draws)].clip(-1, 1))
    share, alpha = map(float, _share_and_alpha(votes, np.ones(len(votes))))
    return {
        "posts": len(votes),
        "share": share,
        "alpha": None if np.isnan(alpha) else alpha,
        "alpha_interval": [float(np.fmin(low, alpha)), float(np.fmax(high, alpha))],
    }


def disagreements(answers: pd.DataFrame) -> pd.Series:
    """By post, who said what, where they differ and nobody has settled it."""
    shared, settled = _shared(answers), answers["post"][answers["annotator"] == SETTLED]
    differ = shared.groupby("post")["label"].transform("nunique") > 1
    unsettled = shared[differ & ~shared["post"].isin(settled)].astype(object)
    said = unsettled["annotator"] + ": " + unsettled["label"]
    return said.groupby(unsettled["post"]).agg("; ".join)


def _shared(answers: pd.DataFrame) -> pd.DataFrame:
    given = answers[(answers["label"] != SKIP) & (answers["annotator"] != SETTLED)]
    return given[given["post"].duplicated(keep=False)]


def _share_and_alpha(votes: Array, weights: Array) -> tuple[Array, Array]:
    """`votes` is [posts, labels], and `weights` [..., posts]."""
    totals = weights @ votes
    whole = totals.sum(axis=-1)
    share = weights @ ((votes * (votes - 1)).sum(axis=1) / (votes.sum(axis=1) - 1)) / whole
    by_chance = (totals * (totals - 1)).sum(axis=-1) / (whole * (whole - 1))
    return share, 1 - (1 - share) / np.where(by_chance < 1, 1 - by_chance, np.nan)
