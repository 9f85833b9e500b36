"""Which posts to label next: those that teach most, and a sample that can stand for all."""

import re

import numpy as np
import pandas as pd
from sklearn.cluster import kmeans_plusplus
from sklearn.metrics import pairwise_distances_argmin_min

from hmc_emotion.arrays import Array
from hmc_emotion.data.projects import NEVER_DRAWN, SETTLED, SKIP
from hmc_emotion.labelling.pool import Pool

_FIRST_RANDOM = 16
_RANDOM_SHARE = _SECOND_OPINION_SHARE = 0.2
_RARE_SHARE = 0.25
_FEW_EXAMPLES = 5
_EVEN_PART = 0.2  # of an audit's chances, so that no post weighs over five times the mean


class Chooser:
    """Chooses once, for one annotator. Posts are positions in the pool until they are returned."""

    def __init__(self, pool: Pool, annotator: str, posts: int) -> None:
        pool.refresh(posts)
        self._pool, self._posts, self._wanted = pool, pool.posts, posts
        self._probabilities, self._chosen = pool.probabilities(), list[int]()
        answers = pool.project.answers()
        offers = pool.project.table("SELECT post, annotator FROM offers")
        # What one annotator skips, another may still get.
        counts = (answers["label"] != SKIP) | (answers["annotator"] == annotator)
        had = pd.concat([answers[counts & (answers["annotator"] != SETTLED)], offers])
        others = had["post"][had["annotator"] != annotator].value_counts()
        is_mine = self._posts.index.isin(had["post"][had["annotator"] == annotator])
        self._is_free = ~self._posts.index.isin(had["post"])
        self._has_one_opinion = self._posts.index.isin(others.index[others == 1]) & ~is_mine
        self._random = np.random.default_rng(len(had))

    def to_teach(self) -> pd.DataFrame:
        wanted = self._wanted
        self._take(np.flatnonzero(self._has_one_opinion), round(_SECOND_OPINION_SHARE * wanted))
        lacking = _FIRST_RANDOM - int((self._posts["chance"] > 0).sum())
        self._draw(np.ones(len(self._posts)), max(round(_RANDOM_SHARE * wanted), lacking))
        self._take(self._of_rare_labels(), round(_RARE_SHARE * wanted))
        self._take(self._unlike_any() if self._probabilities is None else self._hardest())
        self._take(np.flatnonzero(self._has_one_opinion))  # once no other post is left
        chosen = self._result()
        if self._probabilities is not None:
            names = np.array(self._pool.project.label_names)[self._probabilities.argmax(axis=1)]
            guesses = pd.Series(names, self._posts.index)[chosen.index]
            # A guess that annotators see would flatter the model on the posts that measure it.
            is_picked = (chosen["chance"] == 0) & ~chosen.index.isin(self._second_opinions)
            chosen["guess"] = guesses.where(is_picked, "")
        return chosen

    def to_measure(self) -> pd.DataFrame:
        known = self._probabilities
        self._draw(np.ones(len(self._posts)) if known is None else audit_sizes(known), self._wanted)
        return self._result()

    @property
    def _second_opinions(self) -> pd.Index:
        return self._posts.index[self._has_one_opinion]

    def _take(self, candidates: Array, most: int | None = None) -> None:
        room = self._wanted - len(self._chosen)
        new = pd.Index(candidates, dtype=int).unique().difference(self._chosen, sort=False)
        taken = new[: room if most is None else min(room, most)].tolist()
        self._chosen += taken
        self._is_free[taken] = False

    def _draw(self, sizes: Array, posts: int) -> None:
        """Sequential Poisson sampling: chances rise, in proportion to `sizes`, until enough are in.

        All rounds use each post's one random number, and a post that was picked earlier can be
        drawn too. So the rounds add up to one sample of the whole dump, with known chances.
        """
        draws, before = self._posts["draw"].to_numpy(), len(self._chosen)
        self._take(np.flatnonzero(self._is_free & (self._posts["chance"] > 0)), posts)
        keys = np.where(draws < NEVER_DRAWN, draws / sizes, np.inf)
        order, already = np.argsort(keys), len(self._chosen)
        self._take(order[(self._is_free & (keys < np.inf))[order]], posts - (already - before))
        if drawn := self._chosen[already:]:
            reach = keys[drawn].max() * (1 + 1e-12)  # so that rounding leaves the last one in
            chances = pd.Series(reach * sizes, self._posts.index)[keys < np.inf]
            # Posts beyond the last with a vector had no chance yet.
            chances = chances.clip(upper=draws[keys < np.inf].max())
            self._pool.project.sample(chances, self._posts.index[drawn].tolist())
            now = chances.reindex(self._posts.index, fill_value=0)
            self._posts["chance"] = self._posts["chance"].clip(lower=now * (draws <= now))

    def _hardest(self) -> Array:
        """Of those where two labels are closest, some of each kind."""
        free, room = np.flatnonzero(self._is_free), self._wanted - len(self._chosen)
        assert self._probabilities is not None
        ranked = np.sort(self._probabilities[free], axis=1)
        hardest = free[np.argsort(ranked[:, -1] - ranked[:, -2])[: 2 * room]]
        if len(hardest) <= room:
            return hardest
        varied = kmeans_plusplus(self._pool.vectors[hardest], room, random_state=0)[1]
        return np.concatenate([hardest[varied], hardest])

    def _unlike_any(self) -> Array:
        """In a random order that favours those far from all that were labelled or chosen."""
        free, vectors = np.flatnonzero(self._is_free), self._pool.vectors
        known = [*self._pool.labelled, *self._chosen]
        if not (len(free) and known):
            return free
        distances = pairwise_distances_argmin_min(vectors[free], vectors[known])[1]
        order: Array = np.argsort(self._random.exponential(size=len(free)) / (distances**2 + 1e-9))
        return free[order]

    def _of_rare_labels(self) -> Array:
        """The likeliest posts of each label that has few examples, the labels taking turns."""
        names, free = self._pool.project.label_names, np.flatnonzero(self._is_free)
        examples = np.bincount(self._pool.targets, minlength=len(names))
        coming = examples
        if self._probabilities is not None:  # those that this batch will likely add
            likely = self._probabilities[self._chosen].argmax(axis=1)
            coming = examples + np.bincount(likely, minlength=len(names))
        enough = max(_FEW_EXAMPLES, examples.sum() / len(names) / 3)
        turns = []
        for label in np.flatnonzero(coming < enough):
            odds = (
                np.zeros(len(free))
                if self._probabilities is None
                else self._probabilities[free, label]
            )
            likeliest = free[np.argsort(-odds)]
            if not examples[label] and odds.max(initial=0) < 0.5:  # nothing is known but its name
                name = re.sub(r"\\?[\s_-]+", ".?", re.escape(names[label]))
                says_it = self._posts["text"].iloc[free].str.contains(rf"\b{name}", case=False)
                named = free[says_it.to_numpy(bool)]
                likeliest = _in_turns([named, self._unlike_any()])
            turns.append(likeliest)
        return _in_turns(turns)

    def _result(self) -> pd.DataFrame:
        return self._posts.iloc[self._random.permutation(self._chosen).astype(int)].copy()


def audit_sizes(probabilities: Array) -> Array:
    """A post's chance grows with the model's doubt, where a label tells most about errors."""
    sure = probabilities.max(axis=1).clip(max=1 - 1e-6)
    doubt = np.sqrt(sure * (1 - sure))
    return np.asarray((1 - _EVEN_PART) * doubt / doubt.mean() + _EVEN_PART)


def _in_turns(queues: list[Array]) -> Array:
    places = np.concatenate([np.empty(0), *map(np.arange, map(len, queues))])
    return np.concatenate([np.empty(0, int), *queues])[np.argsort(places, kind="stable")]
