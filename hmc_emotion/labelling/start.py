"""`label start`: a project with a random sample of a dump's distinct posts."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import HashingVectorizer

from hmc_emotion.arrays import Array
from hmc_emotion.data.formats.cells import NEXT_POST
from hmc_emotion.data.formats.columns import id_column
from hmc_emotion.data.labels import MAX_LABEL_CHARACTERS, label_key, tidy, unknown_label
from hmc_emotion.data.masking import without_links
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.data.projects import PROJECT, SKIP, Project, post_key
from hmc_emotion.data.repeats import repeat_keys
from hmc_emotion.data.stream import Sources, Stream, open_stream, text_column
from hmc_emotion.errors import UserError
from hmc_emotion.inference.ready import ready_model_for
from hmc_emotion.labelling.pool import Pool, start_model
from hmc_emotion.notices import count, notice, progress
from hmc_emotion.options import build, convert, parse_yaml

POOL_POSTS = 20_000
MAX_LABELS = 30  # each needs a key on the page
_NEAR = 0.5  # the share of pairs of neighbouring words that near-repeats have in common
_ROWS_AT_ONCE = 250


def label_start(
    project: str | Path,
    posts: Sources,
    model: str | Path | None = None,
    labels: Sequence[str] | None = None,
    notes: str | Path | Mapping[str, str] | None = None,
    seed: int = 0,
    **options: Any,
) -> Path:
    """Make the folder `project`, and return it.

    Args:
        model: Whose view of the posts guides the choice of them; by default a ready model.
        labels: Your own label names; by default the model's.
        notes: What each label means, or a YAML file of that.
        seed: Draws the sample.
        options: How to read `posts`, such as `text_column`.
    """
    folder, reading = Path(project), build(ReadOptions, options)
    if folder.is_file() or any(not path.match(f".{PROJECT}*") for path in folder.glob("*")):
        raise UserError(f"{folder} is not empty. Give a new folder for the project.")
    names, meanings = _checked_names(labels) if labels else None, _read_notes(notes)
    with open_stream(posts, reading, [text_column(reading, reading), id_column(reading)]) as stream:
        pool = _random_posts(stream, convert("seed", seed, int))
    model = model or ready_model_for(pool["text"].tolist())
    classifier = start_model(model)
    names = names or classifier.labels
    keys = {label_key(name): name for name in names}
    for unknown in (name for name in meanings if label_key(name) not in keys):
        raise unknown_label("--notes", unknown, names)

    is_read = pool["text"].map(classifier.can_read).to_numpy(bool)
    if not is_read.any():
        raise UserError(f"No post is left to label. {classifier.why_unread}")
    if not is_read.all():
        notice(f"Left out {count(int((~is_read).sum()), 'post')}. {classifier.why_unread}")
    pool = pool[is_read]
    pool = pool[~near_repeats(pool["text"].tolist())]
    meanings = classifier.record.label_meanings | meanings
    made = Project.create(
        folder,
        pool.assign(key=pool["key"].map(post_key)),
        model=str(Path(model).resolve() if Path(model).is_dir() else model),
        model_labels=classifier.labels,
        labels=names,
        notes={
            keys[key]: note for name, note in meanings.items() if (key := label_key(name)) in keys
        },
        fingerprint=classifier.fingerprint(),
    )
    Pool(made, classifier).refresh()
    notice(f"{folder} has {count(len(pool), 'distinct post')}, to label as {', '.join(names)}.")
    return folder


def near_repeats(texts: list[str]) -> Array:
    """Which posts nearly repeat an earlier one."""

    def pairs(text: str) -> list[str]:
        # Scripts that are written without spaces have a word in each character.
        words = re.findall(r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W\d]+", without_links(text).casefold())
        return list(map(" ".join, pairwise(["", *(words or [text]), ""])))

    sets = HashingVectorizer(analyzer=pairs, binary=True, norm=None).transform(texts)
    sizes, is_repeat = np.diff(sets.indptr), np.zeros(len(texts), bool)
    for start in range(0, len(texts), _ROWS_AT_ONCE):
        end = start + _ROWS_AT_ONCE
        shared = (sets[:end] @ sets[start:end].T).tocoo()
        earlier, later = shared.row, shared.col + start
        is_near = shared.data >= _NEAR * (sizes[earlier] + sizes[later] - shared.data)
        is_repeat[later[is_near & (earlier < later)]] = True
    return is_repeat


def _random_posts(stream: Stream, seed: int) -> pd.DataFrame:
    """Those with the lowest draws. A post's draw comes from its text, so repeats share theirs."""
    pool, highest = pd.DataFrame(), 1.0
    with progress("Reading", None, "post") as bar:
        for table in stream:
            texts, keys = table.texts(), repeat_keys(table.texts_as_saved())
            draws = pd.util.hash_array(keys ^ pd.util.hash_array(np.array([seed]))) / 2**64
            is_post = [bool(text) and NEXT_POST not in text for text in texts]
            low = table.take(rows := (draws <= highest) & np.array(is_post, bool))
            new = {"key": keys[rows], "text": low.texts(), "id": low.role_cells("id")}
            found = pd.DataFrame(new | {"draw": draws[rows]})[~np.array(low.reposts(), bool)]
            pool = pd.concat([pool, found]) if len(pool) else found
            pool = pool.drop_duplicates("key").sort_values("draw")[:POOL_POSTS]
            highest = pool["draw"].max() if len(pool) == POOL_POSTS else 1.0
            bar.update(len(texts))
    if not len(pool):
        raise UserError("No post is left to label: each row lacks a text, or is a repost.")
    return pool


def _checked_names(labels: Sequence[str] | str) -> list[str]:
    names = [tidy(str(name)) for name in ([labels] if isinstance(labels, str) else labels)]
    keys = set(map(label_key, names)) - {"", SKIP}
    is_long = max(map(len, names)) > MAX_LABEL_CHARACTERS
    if is_long or len(keys) < len(names) or not 2 <= len(names) <= MAX_LABELS:
        raise UserError(
            f"--labels needs 2 to {MAX_LABELS} different names, with spaces between them, of up "
            f"to {MAX_LABEL_CHARACTERS} characters. `{SKIP}` cannot be one."
        )
    return names


def _read_notes(notes: str | Path | Mapping[str, str] | None) -> dict[str, str]:
    if isinstance(notes, str | Path):
        notes = parse_yaml(Path(notes).read_bytes(), notes, as_text=True)
    return dict(convert("--notes", notes or {}, dict[str, str]))
