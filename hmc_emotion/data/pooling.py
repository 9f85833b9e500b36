"""Several DATA as one set of posts, on one set of labels."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from hmc_emotion.data.intake import Task, load_posts
from hmc_emotion.data.label_maps import LabelMap, check_used, new_names, read_label_map, relabelled
from hmc_emotion.data.labels import label_key
from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.posts import Origin, Posts
from hmc_emotion.errors import UserError
from hmc_emotion.notices import notice


def load_pooled(
    data: Any,
    options: DataOptions,
    task: Task,
    fallback: DataOptions | None = None,
    names: Sequence[str] | None = None,
    usual_map: LabelMap | None = None,
) -> Posts:
    """`data` is DATA, or a list of them.

    `names` are the labels to end with, such as a model's. `usual_map` serves without --label_map.
    """
    sources = list(data) if isinstance(data, list | tuple) else [data]
    corpora = [load_posts(each, options, task, fallback) for each in sources]
    if not corpora or len({each.of_users for each in corpora}) > 1:
        raise UserError("--data needs one or more DATA, all of posts or all of users' histories.")
    given = read_label_map(options.label_map)
    check_used(given, corpora)
    if task == "emotion":
        if given:
            raise UserError("--label_map is for one label a post. Use --emotion_columns.")
        return _joined(
            corpora, [each.with_labels(names or corpora[0].label_names) for each in corpora]
        )

    new = [new_names(each, given or usual_map or {}) for each in corpora]
    if not names:
        spellings = {label_key(name): name for each in new[::-1] for own in each for name in own}
        names = [spellings[key] for key in sorted(spellings)]
        _check_shared(corpora, new)
        _note_lookalikes(names if given else [])
    return _joined(corpora, [relabelled(*each, names) for each in zip(corpora, new, strict=True)])


def _check_shared(corpora: list[Posts], new: list[list[list[str]]]) -> None:
    """A model of unrelated labels would learn only to tell the corpora apart."""
    labels = [{label_key(name) for own in each for name in own} for each in new]
    for position, (posts, own) in enumerate(zip(corpora, labels, strict=True)):
        others = labels[:position] + labels[position + 1 :]
        if others and not any(own & other for other in others):
            raise UserError(
                f"{posts.origin.name} shares no label with the other data: it has "
                f"{', '.join(posts.label_names)}. Put them on one set of labels with --label_map."
            )


def _note_lookalikes(names: Sequence[str]) -> None:
    for position, name in enumerate(names):
        for other in get_close_matches(name, names[:position], cutoff=0.9):
            notice(f"--label_map makes two labels of {other!r} and {name!r}. Is one mistyped?")


def _joined(corpora: list[Posts], mapped: list[Posts]) -> Posts:
    """Each post keeps its corpus and its label there, so that each corpus keeps its own split."""
    names, sets = mapped[0].label_names, sorted({one for each in mapped for one in each.label_sets})
    frames, targets = [], []
    for number, (own, posts) in enumerate(zip(corpora, mapped, strict=True)):
        is_taken = any(each.origin.name == posts.origin.name for each in mapped[:number])
        frame = posts.frame.assign(corpus=posts.origin.name + f" ({number + 1})" * is_taken)
        if not posts.multi_label:
            labels = pd.Series(np.array(own.label_names)[own.targets], own.frame.index)
            frame["own_label"] = labels
        codes = [*range(len(names)), *(len(names) + sets.index(each) for each in posts.label_sets)]
        frames.append(frame)
        targets.append(np.array(codes)[posts.targets])
    if len(mapped) == 1:
        return replace(mapped[0], frame=frames[0])
    frame = pd.concat(frames, ignore_index=True)
    frame = frame.fillna({"group": ""}) if "group" in frame else frame
    parts = tuple(each.origin for each in mapped)
    origin = Origin(" + ".join(dict.fromkeys(each.name for each in parts)), parts=parts)
    unusable = pd.concat(each.unusable for each in mapped)
    return Posts(frame, np.concatenate(targets), names, origin, unusable, tuple(sets))
