"""`label status`: progress, agreement, and whether more labels still pay."""

from pathlib import Path
from typing import Any

import numpy as np

from hmc_emotion.arrays import Array
from hmc_emotion.data.projects import SETTLED, SKIP, Project
from hmc_emotion.data.splits import MIN_SCORED_POSTS
from hmc_emotion.evaluation.scores import as_cross_validated, report
from hmc_emotion.labelling.agreement import agreement, disagreements
from hmc_emotion.labelling.pool import Pool
from hmc_emotion.notices import count

_FOLDS = 5
_SMALLEST = 16
_WORTHWHILE = 0.01  # of macro-F1, for twice the labels
_JUDGED_ON = 40  # random posts


def label_status(project: str | Path) -> dict[str, Any]:
    """Counts by label and annotator, their agreement, and the learning curve. No post's text."""
    store = Project(project)
    pool = Pool(store)
    pool.refresh(None)
    return counts(store) | learning(pool)


def counts(store: Project) -> dict[str, Any]:
    answers, verdicts = store.answers(), store.verdicts()
    is_skip = answers["label"] == SKIP
    given = answers[~is_skip & (answers["annotator"] != SETTLED)]
    return {
        "posts": int(store.table("SELECT count(*) FROM posts").iloc[0, 0]),
        "labelled": int((verdicts != "").sum()),
        "skipped": int(is_skip.sum()),
        "labels": {name: int((verdicts == name).sum()) for name in store.label_names},
        "annotators": given["annotator"].value_counts().to_dict(),
        "agreement": agreement(answers),
        "disagreements": len(disagreements(answers)),
    }


def learning(pool: Pool) -> dict[str, Any]:
    """The score with all labels, their first half, and so on, on the posts drawn at random."""
    known, drawn, curve = len(pool.targets), int((pool.chances > 0).sum()), list[dict[str, Any]]()
    while known >= _SMALLEST and drawn >= MIN_SCORED_POSTS:
        scores = scores_on_drawn(pool, pool.labelled, pool.targets, pool.chances, _FOLDS, known)
        point = {"macro_f1": scores["macro_f1"], "interval": scores["macro_f1_interval"]}
        curve.insert(0, {"labels": known, **point})
        known //= 2
    return {"drawn_at_random": drawn, "curve": curve, "advice": _advice(curve, drawn)}


def scores_on_drawn(
    pool: Pool, rows: Array, targets: Array, chances: Array, folds: int, known: int | None = None
) -> dict[str, Any]:
    """Cross-validated over these `rows` of the pool, and scored on those with a chance."""
    is_drawn = chances > 0
    fold_of_post = np.where(is_drawn, is_drawn.cumsum() % folds, -1)
    logits = pool.learner.cross_validated(pool.vectors[rows], targets, fold_of_post, known)
    found, names = logits[is_drawn].argmax(axis=1), pool.project.label_names
    scores = report(targets[is_drawn], found, names, 1 / chances[is_drawn], cautious=True)
    return as_cross_validated(scores)


def _advice(curve: list[dict[str, Any]], drawn: int) -> str:
    if len(curve) < 3 or drawn < _JUDGED_ON:
        return (
            f"Keep going. Whether more labels pay shows from about {_JUDGED_ON} posts that were "
            f"drawn at random, and {drawn} are."
        )
    # Over two doublings, since one is within the noise of so few posts.
    gain = (curve[-1]["macro_f1"] - curve[-3]["macro_f1"]) / 2
    measured = f"{100 * gain:+.1f} points of macro-F1, on {count(drawn, 'random post')}"
    if gain >= _WORTHWHILE:
        return f"More labels still pay: of late, twice as many gave {measured}."
    return f"More labels seem to have stopped paying: of late, twice as many gave {measured}."
