"""Which posts a model has learned from, and which were held out from it."""

from dataclasses import replace
from typing import Any

import numpy as np

from hmc_emotion.arrays import Array
from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.pooling import load_pooled
from hmc_emotion.data.posts import Posts
from hmc_emotion.data.seen import read_hashes
from hmc_emotion.data.splits import Splits, split_posts
from hmc_emotion.errors import UserError
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.model_folder import SPLIT_HASHES
from hmc_emotion.notices import count, notice


def training_columns(classifier: Classifier) -> DataOptions:
    """The names that the columns had in training, which a user should not have to repeat."""
    settings = classifier.record.settings
    names = ("text_column", "label_column", "group_column")
    columns: Any = {name: settings.get(name) for name in names}
    return DataOptions(**columns)


def load_posts_for(
    classifier: Classifier, data: Any, options: DataOptions, likely_text_column: Any = None
) -> Posts:
    columns = training_columns(classifier)
    columns = replace(columns, text_column=likely_text_column or columns.text_column)
    task: Any = "emotion" if classifier.multi_label else "health"
    is_negative = (
        classifier.multi_label and classifier.record.settings.get("emotions") == "negative"
    )
    names = None if is_negative else classifier.labels
    posts = load_pooled(data, options, task, columns, names, classifier.record.label_map)
    if classifier.needs_ids and options.needs_ids:
        classifier.identify(posts.ids_and_texts(), options.outside_files)
    return posts.only_negative().with_labels(classifier.labels) if is_negative else posts


def training_splits(classifier: Classifier, posts: Posts) -> Splits | None:
    """The run's own splits, if `posts` are its data. It needs no hashes, as on the Hub."""
    run = classifier.record
    if posts.fingerprint != run.fingerprints.get("data") or "cross_validated" in run.facts:
        return None
    splits = split_posts(posts, **run.split)
    return splits if splits.fingerprint == run.fingerprints["split"] else None


def unseen_posts(classifier: Classifier, posts: Posts) -> Posts:
    name, total = posts.origin.name, len(posts)
    if splits := training_splits(classifier, posts):
        held_out = count(len(splits.test), f"held-out test {'user' if posts.of_users else 'row'}")
        notice(f"The model was trained from the posts of {name}: scoring only its {held_out}.")
        return splits.test
    is_test = posts.frame["split"] == "test"
    to_score = (is_test | ~is_test.groupby(posts.frame["corpus"]).transform("any")).to_numpy()
    if to_score.sum() < total:
        notice(f"{name} has its own splits: scoring its test split.")
        posts = posts.take(to_score)
    if picked := int((posts.weights == 0).sum()):
        if picked == len(posts):
            raise UserError(f"No post of {name} was drawn at random. Use `label next --audit`.")
        notice(f"Left out {count(picked, 'post')} of {name}: picked, not drawn at random.")
        posts = posts.take(posts.weights > 0)
    seen = np.isin(roles_in_run(classifier, posts), ["train", "validation"])
    if not (classifier.folder and (classifier.folder / SPLIT_HASHES).is_file()):
        sources = ", ".join(each["name"] for each in classifier.record.data) or "unknown data"
        notice(
            f"Cannot tell whether the model was trained on any post of {name}: it comes without "
            f"hashes of its posts, which were from {sources}. If it was, this score is too high."
        )
    if seen.all():
        raise UserError(
            f"The model was trained or validated on every post of {name}, so a score would say "
            "nothing. Give its test set or new posts; its card has its own scores."
        )
    if seen.any():
        notice(
            f"The model was trained or validated on {count(int(seen.sum()), 'row')} of {name}: "
            f"scoring only the {count(int((~seen).sum()), 'held-out row')}."
        )
    return posts.take(~seen)


def roles_in_run(classifier: Classifier, posts: Posts, splits: Splits | None = None) -> Array:
    """The split that each post had in the model's run, or an empty name.

    `splits` are the run's own, where known. They stand in for the hashes that a Hub model lacks.
    """
    roles = np.full(len(posts), "", dtype=object)
    for role in ("test", "validation", "train"):
        stored = read_hashes(classifier.folder, [role, *["earlier"] * (role == "train")])
        roles[posts.among(splits.parts[role].keys if splits else stored)] = role
    return roles


def inherited_splits(classifier: Classifier, posts: Posts) -> Splits:
    """Splits in which every post that the model's run used keeps the role that it had there."""
    if splits := training_splits(classifier, posts):
        return splits
    roles = roles_in_run(classifier, posts)
    is_new = roles == ""
    if is_new.all():
        return split_posts(posts)
    if not {"validation", "test"} <= set(roles):
        if not is_new.any():
            raise UserError(
                f"{posts.origin.name} has none of the model's held-out posts. Give all its data."
            )
        new = posts.take(is_new)
        new = replace(new, frame=new.frame.assign(split=None))
        for role, part in split_posts(new).parts.items():
            roles[posts.among(part.keys)] = role
    validation, test = roles == "validation", roles == "test"
    return Splits(posts.take(~validation & ~test), posts.take(validation), posts.take(test))
