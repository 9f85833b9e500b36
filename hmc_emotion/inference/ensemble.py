"""`ensemble`: one model from several that were tested on the same posts."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, permutations
from pathlib import Path
from typing import Any

import numpy as np

from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.posts import Posts
from hmc_emotion.data.seen import Keys, read_hashes
from hmc_emotion.data.splits import Splits
from hmc_emotion.errors import UserError
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.ensemble_classifier import EnsembleClassifier
from hmc_emotion.inference.evaluate import scores_of
from hmc_emotion.inference.held_out import inherited_splits, load_posts_for, training_splits
from hmc_emotion.inference.load import load
from hmc_emotion.inference.save import Run, held_out_scores, save
from hmc_emotion.model_folder import SETTINGS, stamp, task_config
from hmc_emotion.options import build, option_names, read_yaml
from hmc_emotion.output_folder import check_free, claimed
from hmc_emotion.run_record import RunRecord, credit, public_value, versions

MAX_MEMBERS = 50
_ROLES = ("train", "validation", "test")
_OTHER_POSTS = ("first task", "an earlier stage")  # as a record names them
Roles = dict[str, Keys]


def ensemble(
    models: Sequence[str | Path],
    output_dir: str | Path,
    data: Any = None,
    overwrite_output_dir: bool = False,
    **options: Any,
) -> Run:
    """Write a model that answers with the mean of the `models`' probabilities, and score it.

    Args:
        data: The labelled posts that the first was trained from; by default, as its run.yaml says.
        options: How to read `data`, such as `text_column`.
    """
    folder = Path(output_dir)
    if isinstance(models, str | Path) or not 2 <= len(models) <= MAX_MEMBERS:
        raise UserError(f"An ensemble takes from 2 to {MAX_MEMBERS} models.")
    for model in models:
        check_free(folder, overwrite_output_dir, source=model)
    outside = build(DataOptions, options).outside_files
    members = {str(model): load(model, **outside) for model in models}
    _check_distinct([(str(model), members[str(model)].fingerprint()) for model in models])
    _check_alike(members)
    first = next(iter(members.values()))
    posts = _own_posts(first, data, options)
    roles = {name: _roles(name, member, posts) for name, member in members.items()}
    _check_no_leak(roles)

    task = task_config(first.labels, first.multi_label) | {"members": len(members)}
    if first.emotion_labels and len({tuple(m.emotion_labels) for m in members.values()}) == 1:
        task["emotion_labels"] = first.emotion_labels
    config = {"model_type": "hmc-ensemble", "hmc_emotion": stamp("ensemble", "hmc-emotion"), **task}
    classifier = EnsembleClassifier(config, list(members.values()))
    splits = inherited_splits(first, posts)
    if not splits.test.among(roles[str(models[0])]["test"]).all():
        raise UserError(
            f"{posts.origin.name} lacks the held-out posts of {models[0]}. Give its own data, and "
            "score other posts afterwards with `evaluate`."
        )
    scores = _scores(classifier, splits, [each["train"] for each in roles.values()])
    hashes = {role: np.concatenate([each[role] for each in roles.values()]) for role in _ROLES}
    with claimed(folder, {"ensemble": list(members)}, overwrite_output_dir):
        rows = first.record.rows | {"validation": len(splits.validation), "test": len(splits.test)}
        record = replace(_record(members), scored_on=credit(posts.origin, "scores"), rows=rows)
        return save(classifier, folder, record, scores, hashes, settings=None)


def _check_distinct(fingerprints: Sequence[tuple[str, str]]) -> None:
    for (name, own), (other, theirs) in combinations(fingerprints, 2):
        if own == theirs:
            raise UserError(
                f"{name} and {other} are one model, given twice. Vary the --seed or, where "
                "training draws nothing at random, the --validation_seed."
            )


def _check_alike(members: dict[str, Classifier]) -> None:
    (first_name, first), *_ = members.items()
    for name, member in members.items():
        if (member.labels, member.multi_label) != (first.labels, first.multi_label):
            raise UserError(
                f"{name} and {first_name} have different labels: {', '.join(member.labels)}; and "
                f"{', '.join(first.labels)}."
            )
        if isinstance(member, EnsembleClassifier):
            raise UserError(f"{name} is an ensemble. Give its members.")
        if member.needs_ids or member.record.unit != "posts":
            raise UserError(f"{name} must label single posts, from their text alone.")
        if not member.record.rows.get("test"):
            raise UserError(
                f"{name} has no record of a test set, so nothing could score the ensemble. "
                "Train it here; with adapt, give --hold_out."
            )


def _own_posts(first: Classifier, data: Any, options: dict[str, Any]) -> Posts:
    if data is not None:
        return load_posts_for(first, data, build(DataOptions, options))
    path = Path(first.folder or "", SETTINGS)
    kept = read_yaml(path) if path.exists() else first.record.settings
    reading = {name: kept[name] for name in option_names(DataOptions) if name in kept}
    try:
        posts = load_posts_for(first, kept.get("data", ""), build(DataOptions, reading | options))
        if posts.fingerprint == first.record.fingerprints["data"]:
            return posts
    except UserError:
        pass
    raise UserError("The first model's labelled posts have moved or changed. Give them as --data.")


def _roles(name: str, member: Classifier, posts: Posts) -> Roles:
    """From its hashes or, for a model from the Hub, by splitting its data as it did."""
    roles = {role: read_hashes(member.folder, [role]) for role in _ROLES}
    if len(roles["test"]):
        return roles | {"train": read_hashes(member.folder, ["train", "earlier"])}
    splits = training_splits(member, posts)
    if splits is None or any(each["role"] in _OTHER_POSTS for each in member.record.data):
        raise UserError(f"Cannot tell which posts {name} has learned from. Give its own folder.")
    return {role: part.keys for role, part in splits.parts.items()}


def _check_no_leak(roles: dict[str, Roles]) -> None:
    for (name, own), (other, theirs) in permutations(roles.items(), 2):
        # A naive split repeats some test posts in its own training set, and its card says so.
        unseen = np.setdiff1d(own["test"], np.concatenate([own["train"], own["validation"]]))
        if leaked := np.isin(unseen, np.concatenate([theirs["train"], theirs["validation"]])).sum():
            raise UserError(
                f"{other} was trained or validated on {leaked:,} test posts of {name}, so the "
                "ensemble's score would be too high. Give them one --split_seed and --fold."
            )


def _scores(classifier: EnsembleClassifier, splits: Splits, learned: list[Keys]) -> dict[str, Any]:
    """Members may have validation sets of their own. None is asked about a post that it learned."""
    validation = splits.validation
    is_new = np.array([~validation.among(np.setdiff1d(keys, learned[0])) for keys in learned])
    if is_new.all():
        return held_out_scores(classifier, splits)
    outputs = classifier.members_outputs(validation.texts)
    means = (outputs * is_new[..., None]).sum(axis=0) / is_new.sum(axis=0)[:, None]
    clean = replace(splits, validation=validation.take(is_new.all(axis=0)))
    return held_out_scores(classifier, clean) | {"validation": scores_of(validation, means)}


def _record(members: dict[str, Classifier]) -> RunRecord:
    records = [member.record for member in members.values()]
    reading = option_names(DataOptions)
    return replace(
        records[0],
        method="ensemble",
        about=f"the mean probabilities of {len(members)} models",
        ready=None,
        export=None,
        citation=None,
        base_models=list({b["name"]: b for each in records for b in each.base_models}.values()),
        data=list({d["name"]: d for each in records[::-1] for d in each.data}.values()),
        settings={k: v for k, v in records[0].settings.items() if k in ("data", *reading)},
        versions=versions(),
        facts={
            "members": public_value(list(members)),
            "other_sources": [s for each in records for s in each.facts.get("other_sources", ())],
        },
    )
