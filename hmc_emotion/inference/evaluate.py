"""`evaluate`: a model's scores on labelled posts that it has not learned from."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hmc_emotion.arrays import Array
from hmc_emotion.data.formats.writing import check_output, write_table
from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.posts import Posts
from hmc_emotion.evaluation.scores import report, summary
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.held_out import load_posts_for, unseen_posts
from hmc_emotion.inference.load import load
from hmc_emotion.inference.streaming import outputs_with_progress
from hmc_emotion.notices import count, notice
from hmc_emotion.options import build
from hmc_emotion.outputs import writing


def evaluate(
    model: str | Path | Classifier,
    data: Any,
    errors: str | Path | None = None,
    overwrite: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Score `model` on `data`, leaving out the posts that it was trained or validated on.

    Args:
        errors: A file to write the wrongly labelled posts to.
        overwrite: Replace that file even if it is not this command's own.
        options: How to read `data`, such as `text_column`.
    """
    data_options = build(DataOptions, options)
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
    return scores_of(posts, outputs)


def scores_of(posts: Posts, outputs: Array) -> dict[str, Any]:
    merged, corpora = posts.merged(), posts.frame["corpus"].to_numpy()
    scores = report(merged.targets, posts.decide(outputs), merged.label_names) | {
        "unit": posts.unit
    }
    if len(names := dict.fromkeys(corpora)) > 1:
        scores["by_corpus"] = {
            name: scores_of(posts.take(corpora == name), outputs[corpora == name]) for name in names
        }
    return scores


def macro_f1_of(posts: Posts, outputs: Array) -> float:
    merged = posts.merged()
    return summary(merged.targets, posts.decide(outputs), len(merged.label_names))["macro_f1"]


def _write_errors(classifier: Classifier, posts: Posts, outputs: Array, path: str | Path) -> None:
    predictions, posts = posts.decide(outputs), posts.merged()
    wrong = (predictions != posts.targets).reshape(len(posts), -1).any(axis=1)
    names, targets = np.array(posts.label_names), posts.targets[wrong]
    truth = (
        ["|".join(names[row == 1]) for row in targets]
        if posts.multi_label
        else names[targets].tolist()
    )
    rows = posts.frame.loc[wrong, ["row", "user" if posts.of_users else "text"]].reset_index(
        drop=True
    )
    write_table(
        pd.concat(
            [rows.assign(label=truth), pd.DataFrame(classifier.columns(outputs[wrong]))], axis=1
        ),
        path,
    )
    notice(f"Wrote {count(len(rows), 'wrong prediction')} to {path}.")
