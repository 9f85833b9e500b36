"""`evaluate`: a model's scores on labelled posts that it has not learned from."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hmc_emotion.data.intake import load_posts
from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.posts import Posts
from hmc_emotion.data.seen import read_hashes
from hmc_emotion.data.splits import Splits, split_posts
from hmc_emotion.data.writing import check_output, write_table
from hmc_emotion.errors import UserError
from hmc_emotion.evaluation.scores import Array, decide, report
from hmc_emotion.inference.classifier import BLOCK_POSTS, Classifier
from hmc_emotion.inference.loading import load
from hmc_emotion.model_folder import read_metrics
from hmc_emotion.notices import count, notice, progress
from hmc_emotion.options import build


def evaluate(
    model: str | Path | Classifier,
    data: Any,
    errors: str | Path | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Score `model` on `data`, leaving out the posts that it was trained or validated on.

    Args:
        errors: A file to write the wrongly labelled posts to.
        options: How to read `data`, such as `text_column`.
    """
    data_options = build(DataOptions, options)
    if errors:
        check_output(errors, [data] if isinstance(data, str | Path) else [])
    classifier = load(model)
    posts = unseen_posts(classifier, load_posts_for(classifier, data, data_options))
    outputs = outputs_with_progress(classifier, posts.texts, "Scoring")
    probabilities = outputs[:, : len(classifier.labels)]
    if errors:
        _write_errors(classifier, posts, outputs, errors)
    return report(posts.targets, probabilities, classifier.labels)


def outputs_with_progress(classifier: Classifier, texts: list[str], description: str) -> Array:
    blocks = []
    with progress(description, len(texts), "post") as bar:
        for start in range(0, len(texts), BLOCK_POSTS):
            blocks.append(classifier.outputs(texts[start : start + BLOCK_POSTS]))
            bar.update(len(blocks[-1]))
    return np.concatenate(blocks)


def run_record(classifier: Classifier) -> dict[str, Any]:
    run: dict[str, Any] = (
        read_metrics(classifier.folder).get("run", {}) if classifier.folder else {}
    )
    return run


def training_columns(classifier: Classifier) -> DataOptions:
    """The names that the columns had in training, which a user should not have to repeat."""
    settings = run_record(classifier).get("settings", {})
    return DataOptions(
        **{name: settings.get(name) for name in ("text_column", "label_column", "group_column")}
    )


def load_posts_for(classifier: Classifier, data: Any, options: DataOptions) -> Posts:
    task: Any = "emotion" if classifier.multi_label else "health"
    posts = load_posts(data, options, task, training_columns(classifier))
    if (
        run_record(classifier).get("settings", {}).get("emotions") == "negative"
        and posts.multi_label
    ):
        posts = posts.only_negative()
    return posts.with_labels(classifier.labels)


def training_splits(classifier: Classifier, posts: Posts) -> Splits | None:
    """The run's own splits, if `posts` are its data. This needs no hashes, so works from the Hub."""
    run = run_record(classifier)
    if posts.fingerprint != run.get("fingerprints", {}).get("data"):
        return None
    splits = split_posts(posts, **run["split"])
    return splits if splits.fingerprint == run["fingerprints"]["split"] else None


def unseen_posts(classifier: Classifier, posts: Posts) -> Posts:
    name, total = posts.origin.name, len(posts)
    if splits := training_splits(classifier, posts):
        held_out = count(len(splits.test), "held-out test row")
        notice(f"The model was trained from {name}: scoring only its {held_out}.")
        return splits.test
    is_test = (posts.frame["split"] == "test").to_numpy()
    if 0 < is_test.sum() < total:
        notice(f"{name} has its own splits: scoring its test split.")
        posts = posts.take(is_test)
    seen = posts.among(read_hashes(classifier.folder, ["train", "validation", "earlier"]))
    if seen.all():
        raise UserError(
            f"The model was trained or validated on every post of {name}, so a score would say "
            "nothing. Give its test set or new posts; metrics.json has the validation scores."
        )
    if seen.any():
        notice(
            f"The model was trained or validated on {count(int(seen.sum()), 'row')} of {name}: "
            f"scoring only the {count(int((~seen).sum()), 'held-out row')}."
        )
    return posts.take(~seen)


def _write_errors(classifier: Classifier, posts: Posts, outputs: Array, path: str | Path) -> None:
    predictions = decide(outputs[:, : len(classifier.labels)], classifier.multi_label)
    wrong = (predictions != posts.targets).reshape(len(posts), -1).any(axis=1)
    names, targets = np.array(classifier.labels), posts.targets[wrong]
    truth = (
        ["|".join(names[row == 1]) for row in targets]
        if posts.multi_label
        else names[targets].tolist()
    )
    rows = posts.frame.loc[wrong, ["row", "text"]].reset_index(drop=True)
    write_table(
        pd.concat(
            [rows.assign(label=truth), pd.DataFrame(classifier.columns(outputs[wrong]))], axis=1
        ),
        path,
    )
    notice(f"Wrote {count(len(rows), 'wrong prediction')} to {path}.")
