"""`--label_map`: other names for a corpus's labels. A label may stand for a set of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hmc_emotion.data.corpora.catalogue import CORPORA
from hmc_emotion.data.labels import label_key, unknown_label
from hmc_emotion.data.posts import Posts
from hmc_emotion.errors import UserError
from hmc_emotion.notices import count, notice
from hmc_emotion.options import parse_yaml

# For each corpus's name, each label's new names. Those under EVERY_CORPUS apply to all.
type LabelMap = dict[str, dict[str, list[str]]]
EVERY_CORPUS = "*"


def read_label_map(source: str | Path | Mapping[Any, Any] | None) -> LabelMap:
    if isinstance(source, str | Path):
        if not Path(source).is_file():
            raise UserError(f"{source}: no such file.")
        source = parse_yaml(Path(source).read_bytes(), source, as_text=True)
    label_map: LabelMap = {}
    for key, value in (source or {}).items():
        corpus, entries = (
            (key, value) if isinstance(value, Mapping) else (EVERY_CORPUS, {key: value})
        )
        for label, target in entries.items():
            names = target if isinstance(target, list | tuple) else [target]
            if any(isinstance(name, Mapping | list) or name in ("", None) for name in names):
                raise UserError(
                    f"--label_map: give {label!r} a label, a list of them, or [] to leave it out."
                )
            if isinstance(target, str) and "," in target:
                raise UserError(f"--label_map: put brackets around the labels, as in [{target}].")
            label_map.setdefault(_corpus_key(corpus), {})[label_key(str(label))] = [
                *map(str, names)
            ]
    return label_map


def new_names(posts: Posts, label_map: LabelMap) -> list[list[str]]:
    """For each of the posts' labels. One that the map passes over keeps its name."""
    own, keys = label_map.get(_corpus_key(posts.origin.name), {}), map(label_key, posts.label_names)
    known = dict(zip(keys, posts.label_names, strict=True))
    entries = label_map.get(EVERY_CORPUS, {}) | own
    for unknown in own.keys() - known.keys() if posts.origin.corpus else ():
        raise UserError(
            f"--label_map: {posts.origin.name} has no {unknown!r}, but {', '.join(known)}."
        )
    return [entries.get(key, [name]) for key, name in known.items()]


def check_used(label_map: LabelMap, corpora: Sequence[Posts]) -> None:
    """A mistyped name would leave its label as one more class."""
    names = {_corpus_key(each.origin.name) for each in corpora}
    labels = {label_key(name) for each in corpora for name in each.label_names}
    unused = [repr(label) for label in label_map.get(EVERY_CORPUS, {}) if label not in labels]
    for posts in corpora:
        own = label_map.get(_corpus_key(posts.origin.name), {}).keys()
        unused += map(repr, sorted(own - set(map(label_key, posts.label_names))))
    unused += sorted(label_map.keys() - {EVERY_CORPUS, *names, *CORPORA})
    if unused:
        notice(f"--label_map also names {', '.join(unused)}, which this data lacks.")


def relabelled(posts: Posts, new: list[list[str]], names: Sequence[str]) -> Posts:
    """`posts` with each label's `new` names, as targets that refer to `names`."""
    keys, choices = list(map(label_key, names)), []
    for label, each in enumerate(new):
        for name in (name for name in each if label_key(name) not in keys):
            if name != posts.label_names[label]:
                raise unknown_label("--label_map", name, names)
            for position in np.flatnonzero(posts.targets == label):
                raise UserError(
                    f"{posts.place(int(position))}: unknown label {name[:40]!r}. Use one of: "
                    f"{', '.join(names)}; or say which yours stand for with --label_map."
                )
        choices.append(
            tuple(sorted({keys.index(key) for key in map(label_key, each) if key in keys}))
        )
    sets = tuple(sorted({each for each in choices if len(each) > 1}))
    codes = [
        -1 if not each else len(names) + sets.index(each) if each in sets else each[0]
        for each in choices
    ]
    targets = np.array(codes, dtype=np.int64)[posts.targets]
    if left_out := int((targets < 0).sum()):
        notice(f"{posts.origin.name}: --label_map leaves out {count(left_out, 'row')}.")
    mapped = replace(posts, targets=targets, label_names=list(names), label_sets=sets)
    return mapped.take(targets >= 0)


def _corpus_key(name: object) -> str:
    """A file may be named with its folder."""
    return Path(str(name)).name.casefold()
