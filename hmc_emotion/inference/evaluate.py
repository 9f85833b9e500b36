"""`evaluate`: a model's scores on labelled posts that it has not learned from."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hmc_emotion.arrays import Array
from hmc_emotion.data.formats.columns import plain_name
from hmc_emotion.data.formats.writing import check_output, with_added, write_table
from hmc_emotion.data.labels import MAX_LABEL_CHARACTERS, tidy
from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.posts import Posts
from hmc_emotion.errors import UserError
from hmc_emotion.evaluation.scores import report, summary
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.held_out import load_posts_for, unseen_posts
from hmc_emotion.inference.load import load
from hmc_emotion.inference.streaming import outputs_with_progress
from hmc_emotion.notices import count, notice
from hmc_emotion.options import build
from hmc_emotion.outputs import writing

MAX_GROUPS = 1_000


def evaluate(
    model: str | Path | Classifier,
    data: Any,
    errors: str | Path | None = None,
    overwrite: bool = False,
    by: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Score `model` on `data`, leaving out the posts that it was trained or validated on.

    Args:
        errors: A file for the posts where model and label differ, the likeliest wrong labels first.
        overwrite: Replace that file even if it is not this command's own.
        by: A column, such as disease: each of its values gets scores too, under `by`.
        options: How to read `data`, such as `text_column`.
    """
    data_options = build(DataOptions, options, by=by, keeps_columns=bool(errors))
    if errors:
        check_output(errors)
    with writing("evaluate", [errors], overwrite, data_options.read_files(data)):
        classifier = load(model, **data_options.outside_files)
        posts = unseen_posts(classifier, load_posts_for(classifier, data, data_options))
        outputs = outputs_with_progress(classifier, posts.texts, "Scoring")
        if errors:
            _write_errors(classifier, posts, outputs, errors)
    if unread := sum(not classifier.can_read(text) for text in posts.texts):
        notice(f"Scored too: {count(unread, 'post')} that `predict` skips. {classifier.why_unread}")
    if absent := [name for name, rows in posts.label_counts().items() if not rows]:
        notice(f"No post is labelled {' or '.join(absent)}, so macro-F1 is over the other labels.")
    return scores_of(posts, outputs) | ({"by": _scores_by(posts, outputs)} if by else {})


def _scores_by(posts: Posts, outputs: Array) -> dict[str, Any]:
    if "by" not in posts.frame:
        raise UserError("--by is for single posts, not for users' histories.")
    names = posts.frame["by"].map(tidy).replace("", "(empty)")
    groups = pd.Series(range(len(posts))).groupby(names.str.casefold().to_numpy())
    are_posts = (posts.frame["by"].str.strip() == posts.frame["text"]).mean() > 0.5
    if are_posts or len(groups) > MAX_GROUPS or names.str.len().max() > MAX_LABEL_CHARACTERS:
        raise UserError(
            f"--by needs a column of names, not of posts: at most {MAX_GROUPS:,} names of "
            f"{MAX_LABEL_CHARACTERS} characters."
        )
    parts = sorted((rows.to_numpy() for _, rows in groups), key=len, reverse=True)
    return {
        names.iloc[rows].mode()[0]: scores_of(posts.take(rows), outputs[rows], cautious=True)
        for rows in parts
    }


def scores_of(posts: Posts, outputs: Array, cautious: bool = False) -> dict[str, Any]:
    merged, corpora = posts.merged(), posts.frame["corpus"].to_numpy()
    predictions = posts.decide(outputs)
    scores = report(merged.targets, predictions, merged.label_names, posts.weights, cautious)
    scores["unit"] = posts.unit
    if len(names := dict.fromkeys(corpora)) > 1:
        scores["by_corpus"] = {
            name: scores_of(posts.take(corpora == name), outputs[corpora == name], cautious)
            for name in names
        }
    return scores


def macro_f1_of(posts: Posts, outputs: Array) -> float:
    merged = posts.merged()
    return summary(merged.targets, posts.decide(outputs), len(merged.label_names))["macro_f1"]


def _write_errors(classifier: Classifier, posts: Posts, outputs: Array, path: str | Path) -> None:
    predictions, merged = posts.decide(outputs), posts.merged()
    probabilities, names = outputs[:, : len(posts.label_names)], np.array(merged.label_names)
    if posts.multi_label:
        belief = (1 - np.abs(probabilities - posts.targets)).min(axis=1)
    else:
        belief = (probabilities * posts.allowed).sum(axis=1)
    wrong = np.flatnonzero((predictions != merged.targets).reshape(len(posts), -1).any(axis=1))
    order = wrong[np.argsort(belief[wrong], kind="stable")]
    errors, rows = merged.take(order), posts.take(order).own_rows()
    given = ["|".join(names[row == 1]) if row.ndim else names[row] for row in errors.targets]
    added = {"row": errors.frame["row"].tolist(), "given_label": list(map(str, given))}
    added |= classifier.columns(outputs[order])
    if "label" not in map(plain_name, rows.columns):
        rows["label"] = added["given_label"]
    write_table(with_added(rows, list(rows.columns), pd.DataFrame(added)), path)
    notice(f"Wrote {count(len(rows), 'wrong prediction')} to {path}.")
