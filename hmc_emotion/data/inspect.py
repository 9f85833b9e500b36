"""What a set of posts looks like, before any training."""

import glob
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tokenizers import Tokenizer

from hmc_emotion.data import labels
from hmc_emotion.data.corpora.erisk import subject_files
from hmc_emotion.data.folders import has_training_file
from hmc_emotion.data.formats.cells import CHUNK_ROWS
from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.post_table import Table
from hmc_emotion.data.formats.tables import STANDARD_STREAM
from hmc_emotion.data.formats.writing import with_added, write_table
from hmc_emotion.data.intake import NoLabelsError, corpus_folder, load_posts, read_parts
from hmc_emotion.data.masking import with_masking
from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.posts import Posts
from hmc_emotion.data.projects import is_project
from hmc_emotion.data.repeats import repeat_keys
from hmc_emotion.data.seen import Keys
from hmc_emotion.data.stream import Stream, open_stream
from hmc_emotion.errors import UserError
from hmc_emotion.model_folder import DEFAULT_ENCODER, find_tokenizer
from hmc_emotion.notices import count, notice
from hmc_emotion.options import build
from hmc_emotion.outputs import writing

_LANGUAGES_SHOWN = 5
_USUAL_EMOTIONS = labels.NEGATIVE_EMOTIONS | {"joy", "love", "surprise", "happiness", "neutral"}


class _TokenLengths:
    def __init__(self, encoder: str | None) -> None:
        self._counts, self._tokenizer = Counter[int](), None
        try:
            path = find_tokenizer(encoder or DEFAULT_ENCODER)
        except UserError as error:
            if encoder:
                raise
            notice(f"Token lengths are left out. {error}")
        else:
            self._tokenizer = with_masking(Tokenizer.from_file(str(path)), "short")

    def add(self, texts: list[str]) -> None:
        if self._tokenizer:
            for chunk in batched(texts, CHUNK_ROWS):
                self._counts.update(map(len, self._tokenizer.encode_batch_fast(chunk)))

    def summary(self) -> dict[str, float] | None:
        if not self._counts:
            return None
        lengths = np.fromiter(self._counts.elements(), np.int32)
        return {
            "mean": float(lengths.mean()),
            "median": float(np.median(lengths)),
            "max": int(lengths.max()),
            **{f"share_over_{limit}": float(np.mean(lengths > limit)) for limit in (128, 512)},
        }


def inspect(
    data: Any,
    other: Any = None,
    encoder: str | None = None,
    conflicts: str | Path | None = None,
    overwrite: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Rows, label balance, token lengths, repeats, and the overlap with `other`. No post's text.

    Posts without labels get their platform, reposts and languages in place of a balance.

    Args:
        conflicts: A file to write the repeats whose labels conflict to.
    """
    data_options = build(DataOptions, options, keeps_columns=bool(conflicts))
    lengths = _TokenLengths(encoder)
    with writing("inspect", [conflicts], overwrite, data_options.read_files(data)):
        report, keys, posts = _survey(data, data_options, DataOptions(), lengths)
        if conflicts:
            _write_conflicts(posts, conflicts)
    report |= {"repeats": len(keys) - len(np.unique(keys)), "tokens": lengths.summary()}
    if other is not None:
        _, other_keys, others = _survey(other, DataOptions(), data_options, None)
        report["overlap"] = {
            "posts": len(np.intersect1d(keys, other_keys)),
            "rows": _among(posts, keys, other_keys),
            "other_rows": _among(others, other_keys, keys),
        }
    return report


def _conflicting(posts: Posts) -> Keys:
    labellings = pd.DataFrame(posts.targets).assign(key=posts.keys).drop_duplicates()["key"]
    return np.asarray(labellings[labellings.duplicated()].unique())


def _write_conflicts(posts: Posts | None, path: str | Path) -> None:
    if posts is None:
        raise UserError("--conflicts needs labels. If a column holds them, give --label_column.")
    rows = np.flatnonzero(np.isin(posts.keys, _conflicting(posts)))
    groups = pd.factorize(posts.keys[rows])[0] + 1
    together = posts.take(rows[np.argsort(groups, kind="stable")])
    added = pd.DataFrame({"row": together.frame["row"].tolist(), "repeat": np.sort(groups)})
    own = together.own_rows()
    write_table(with_added(own, list(own.columns), added), path)
    notice(f"Wrote {count(len(own), 'row')} to {path}.")


def _among(posts: Posts | None, keys: Keys, other_keys: Keys) -> int:
    return int((posts.among(other_keys) if posts else np.isin(keys, other_keys)).sum())


def _survey(
    data: Any, options: DataOptions, fallback: DataOptions, lengths: _TokenLengths | None
) -> tuple[dict[str, Any], Keys, Posts | None]:
    is_folder = isinstance(data, str | Path) and Path(data).is_dir()
    is_labelled = is_project(data) or (is_folder and has_training_file(Path(data)))
    if is_labelled or corpus_folder(data) or subject_files(data):
        return _labelled(load_posts(data, options, fallback=fallback), lengths)
    with _tables(data, options, fallback) as tables:
        if _may_have_labels(next(iter(tables)), options):
            if isinstance(tables, Stream) and not is_folder and len(tables.files) == 1:
                data = tables.files[0]  # a pipe cannot be read again
            with suppress(NoLabelsError):
                return _labelled(load_posts(data, options, fallback=fallback), lengths)
        return *_unlabelled(tables, lengths), None


@contextmanager
def _tables(data: Any, options: DataOptions, fallback: DataOptions) -> Iterator[Iterable[Table]]:
    """Files are streamed, since a dump may be larger than memory."""
    texts = [fallback.text_column, "text", "posts", "tweet"]
    wanted = [
        Wanted.given_or("text", options.text_column, *texts, required=True),
        Wanted.given_or(
            "label", options.label_column, fallback.label_column, "label", required=False
        ),
    ]
    wanted += [
        Wanted.named(role, name, is_given=True)
        for role, name in (("user", options.user_column), ("date", options.date_column))
        if name
    ]
    if isinstance(data, str | Path) and (
        Path(data).exists() or data == STANDARD_STREAM or glob.has_magic(str(data))
    ):
        with open_stream(data, options, wanted) as stream:
            yield stream
    else:
        yield [table for _, table in read_parts(data, options, wanted)[1]]


def _may_have_labels(table: Table, options: DataOptions) -> bool:
    """A dump has 0/1 columns too, such as `verified`, so those alone make no emotion table."""
    names = set(map(labels.label_key, table.frame.columns))
    return bool(table.roles["label"] or options.emotion_columns or names & _USUAL_EMOTIONS)


def _labelled(posts: Posts, lengths: _TokenLengths | None) -> tuple[dict[str, Any], Keys, Posts]:
    conflicting = _conflicting(posts)
    if lengths:
        lengths.add(posts.single.texts)
    report = {
        "rows": len(posts) + len(posts.unusable),
        "unusable_rows": len(posts.unusable),
        "labels": posts.label_counts(),
        "splits": posts.frame["split"].value_counts().to_dict(),
        "conflicting_groups": len(conflicting),
        "conflicting_rows": int(posts.among(conflicting).sum()),
    }
    return report, posts.keys, posts


def _unlabelled(
    tables: Iterable[Table], lengths: _TokenLengths | None
) -> tuple[dict[str, Any], Keys]:
    rows, reposts, keys = 0, 0, []
    platforms, languages = dict[str, None](), Counter[str]()
    for table in tables:
        rows, texts = rows + len(table.frame), table.texts()
        keys.append(repeat_keys(table.texts_as_saved())[np.array(list(map(bool, texts)), bool)])
        reposts += sum(table.reposts())
        platforms[table.platform.name] = None
        # Only codes are shown: a column of that name might hold anything.
        languages.update(each for each in table.languages() if 0 < len(each) <= len("zh-hant"))
        if lengths:
            lengths.add(list(filter(None, texts)))
    all_keys = np.concatenate(keys)
    report = {
        "rows": rows,
        "unusable_rows": rows - len(all_keys),
        "labels": {},
        "splits": {},
        "conflicting_groups": 0,
        "conflicting_rows": 0,
        "platforms": list(filter(None, platforms)),
        "reposts": reposts,
        "languages": dict(languages.most_common(_LANGUAGES_SHOWN)),
    }
    return report, all_keys
