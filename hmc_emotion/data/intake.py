"""DATA in any of its forms, to labelled posts."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from hmc_emotion.data import labels
from hmc_emotion.data.corpora import erisk
from hmc_emotion.data.corpora.catalogue import CORPORA, Corpus, find_corpus
from hmc_emotion.data.corpora.corpus_files import CorpusFolder
from hmc_emotion.data.folders import SPLIT_NAMES, Parts, read_file, read_folder
from hmc_emotion.data.formats.columns import Wanted, distinct_names, id_column
from hmc_emotion.data.formats.files import InputFile, format_suffix
from hmc_emotion.data.formats.tables import STANDARD_STREAM, SUFFIXES, Table, opened
from hmc_emotion.data.histories import are_histories, by_user, history_columns
from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.posts import Origin, Posts
from hmc_emotion.data.projects import CHANCE, Project, is_project
from hmc_emotion.data.repeats import repeat_keys
from hmc_emotion.errors import UserError, suggestion
from hmc_emotion.notices import count, notice

Task = Literal["health", "emotion"]


class NoLabelsError(UserError):
    """The posts are there, but none is labelled."""


def load_posts(
    data: Any,
    options: DataOptions | None = None,
    task: Task | None = None,
    fallback: DataOptions | None = None,
) -> Posts:
    """Read a corpus name, file, folder, Hub dataset id, DataFrame or `datasets` object.

    Without a `task`, a table is of health labels if it has a label column, else of emotions.
    Columns that `options` does not name are looked for under `fallback`'s names, then the usual.
    """
    return _usable(_all_rows(data, options or DataOptions(), task, fallback or DataOptions()))


def load_histories(data: Any, options: DataOptions, fallback: DataOptions) -> Posts:
    """Every user's history, even without a label or a post."""
    if options.needs_ids or options.histories is False:
        raise UserError("--histories false, and files that name posts by id, are for single posts.")
    users = _all_rows(
        data, replace(options, histories=True), "health", fallback, needs_labels=False
    )
    if not any(users.texts):
        raise UserError(f"{users.origin.name} has no user with a post.")
    return replace(users, frame=users.frame.assign(key=repeat_keys(users.texts_as_saved)))


def _all_rows(
    data: Any,
    options: DataOptions,
    task: Task | None,
    fallback: DataOptions,
    needs_labels: bool = True,
) -> Posts:
    store = corpus_folder(data)
    corpus = store.corpus if store else None
    if corpus:
        if corpus.task == "lexicon":
            raise UserError(f"{corpus.name} is a lexicon, and holds no posts.")
        if task not in (None, corpus.task):
            raise UserError(
                f"{corpus.name} has {corpus.task} labels, but {task} labels are needed."
            )
        task = corpus.task
    wanted = _wanted_columns(options, fallback, task, corpus, needs_labels)
    if store:
        origin = Origin(store.corpus.name, corpus, store.corpus.hub_id)
        parts = store.read(options, wanted)
    elif erisk.subject_files(data):
        options, origin = (
            replace(options, histories=options.histories is not False),
            Origin(Path(data).resolve().name),
        )
        parts = [(None, erisk.read_collection(Path(data), options, needs_labels))]
    elif options.truth and task != "emotion":
        raise UserError("--truth is for eRisk's XML. Give a table its labels in a label column.")
    else:
        origin, parts = read_parts(data, options, wanted)
    if task != "emotion" and are_histories([table for _, table in parts], options):
        parts = [(split, by_user(table, options)) for split, table in parts]

    tables = [table for _, table in parts]
    if task is None:
        task = "health" if tables[0].roles["label"] else _emotion_or_missing_label(tables[0])
    names, targets = _labels(tables, task, corpus, options)
    frame = pd.concat([_describe_rows(split, table) for split, table in parts], ignore_index=True)
    return Posts(frame, np.concatenate(targets), names, origin, frame[:0])


def corpus_folder(data: Any) -> CorpusFolder | None:
    if not isinstance(data, str | Path):
        return None
    if isinstance(data, str) and (corpus := find_corpus(data)):
        return CorpusFolder(corpus)
    # The path of a corpus's own folder means that corpus.
    corpus = CORPORA.get(Path(data).name)
    if corpus and corpus.files and Path(data, corpus.files[0].name).is_file():
        return CorpusFolder(corpus, Path(data))
    return None


def _wanted_columns(
    options: DataOptions,
    fallback: DataOptions,
    task: Task | None,
    corpus: Corpus | None,
    needs_labels: bool,
) -> list[Wanted]:
    has_own_layout = corpus and corpus.has_layout
    usual_text = ["text", "posts", *["tweet"] * (task != "health")]  # SemEval says Tweet
    text, label = (None, None) if has_own_layout else (options.text_column, options.label_column)
    remembered = DataOptions() if has_own_layout else fallback
    wanted = [
        Wanted.given_or("text", text, remembered.text_column, *usual_text, required=True),
        Wanted.given_or(
            "label",
            None if task == "emotion" else label,
            label or remembered.label_column,
            "label",
            required=task == "health" and needs_labels,
        ),
        Wanted.named("split", "split", required=False),
    ]
    if task != "emotion":
        wanted += history_columns(options)
        wanted.append(Wanted.named("chance", CHANCE, required=False))
    if options.by:
        wanted.append(Wanted.named("by", options.by, has_flag=False, is_given=True))
    if options.keeps_columns:
        wanted.append(Wanted.named("cells", required=False))
    if options.needs_ids:
        wanted.append(id_column(options))
    if group := options.group_column or (corpus.group_column if corpus else None):
        wanted.append(Wanted.named("group", group))
    elif fallback.group_column:
        wanted.append(Wanted.named("group", fallback.group_column, required=False))
    return wanted


def read_parts(data: Any, options: DataOptions, wanted: Sequence[Wanted]) -> tuple[Origin, Parts]:
    if isinstance(data, pd.DataFrame):
        frame = data.set_axis(distinct_names(list(map(str, data.columns))), axis=1)
        return Origin("a DataFrame"), [(None, Table.of("the DataFrame", frame, wanted))]
    if isinstance(data, InputFile):
        return Origin(Path(data.name).name), [(None, read_file(data, options, wanted))]
    if not isinstance(data, str | Path):
        from hmc_emotion.data.corpora.hub_datasets import read_dataset

        return Origin("a Dataset"), read_dataset("the Dataset", data, wanted)
    path = Path(data)
    if is_project(path):
        if not len(labelled := Project(path).labelled()):
            raise UserError(f"{path} has no labels yet. Give some with `hmc-emotion serve {path}`.")
        if ties := int((labelled["label"] == "").sum()):
            notice(f"Left out {count(ties, 'post')} to settle with `label next --disagreements`.")
        table = Table.of(str(path), labelled[labelled["label"] != ""], wanted)
        return Origin(path.resolve().name), [(None, table)]
    if path.is_dir():
        return Origin(path.resolve().name), read_folder(path, options, wanted)
    if path.exists() or data == STANDARD_STREAM:
        with opened(data, options.encoding) as file:
            return read_parts(file, options, wanted)
    looks_like_file = format_suffix(path) in SUFFIXES or path.parent.is_dir()
    if isinstance(data, str) and re.fullmatch(r"\w[\w.-]*/[\w.-]+", data) and not looks_like_file:
        from hmc_emotion.data.corpora.hub_datasets import read_hub_dataset

        return Origin(data, hub_id=data), read_hub_dataset(data, options.dataset_config, wanted)
    raise UserError(
        f"{data}: no such file, folder or corpus.{suggestion(str(data), CORPORA)} "
        "`hmc-emotion corpora` lists the corpora."
    )


def _emotion_or_missing_label(table: Table) -> Task:
    try:
        labels.emotion_names(table, None)
    except UserError:
        Wanted.named("label", "label").find(list(table.frame.columns), table.name)
    return "emotion"


def _labels(
    tables: list[Table], task: Task, corpus: Corpus | None, options: DataOptions
) -> tuple[list[str], list[labels.Targets]]:
    codes = corpus.labels if corpus else {}
    names = sorted(set(codes.values()))
    if task == "health":
        names = names or labels.class_names(tables)
        return names, [labels.class_targets(table, names, codes) for table in tables]
    if codes:
        return names, [labels.coded_emotions(table, names, codes) for table in tables]
    names = sorted(labels.emotion_names(tables[0], options.emotion_columns))
    return names, [labels.emotion_targets(table, names) for table in tables]


def _describe_rows(split: str | None, table: Table) -> pd.DataFrame:
    columns: dict[str, Any] = {"text": table.texts_as_saved(), "row": table.frame.index.tolist()}
    if "id" in table.roles:
        columns["id"] = table.ids()
    if "history" in table.roles:
        columns["user"] = table.role_cells("history")
    if table.roles.get("group"):
        columns["group"] = labels.label_keys(table, "group")
    if table.roles.get("by"):
        columns["by"] = table.role_cells("by")
    if "cells" in table.roles:
        columns["cells"] = table.frame.to_dict("records")
    frame = pd.DataFrame(columns, dtype=object).assign(file=table.name, split=split)
    if table.roles.get("chance"):
        frame["weight"] = _weights(table)
    if not split and table.roles["split"]:
        frame["split"] = _given_splits(table)
    return frame


def _weights(table: Table) -> Any:
    """With a mean of 1 over the posts that were drawn, so that tables can be pooled."""
    cells = [cell.strip().replace(",", ".") or "0" for cell in table.role_cells("chance")]
    chances = pd.to_numeric(pd.Series(cells, table.frame.index), errors="coerce")
    for row in chances.index[~chances.between(0, 1)]:
        raise UserError(f"{table.name}, row {row}: {CHANCE} must be a number from 0 to 1.")
    inverses = 1 / chances.where(chances > 0)
    return (inverses / inverses.mean()).fillna(0).to_numpy()


def _given_splits(table: Table) -> list[str | None] | None:
    splits = [SPLIT_NAMES.get(key) for key in labels.label_keys(table, "split")]
    if not any(splits):  # a column of that name that means something else
        return None
    if None in splits:
        row = table.frame.index[splits.index(None)]
        raise UserError(f"{table.name}, row {row}: split must be train, validation or test.")
    return splits


def _usable(posts: Posts) -> Posts:
    no_text = np.array([not text for text in posts.texts], bool)
    first_target = posts.targets[:, 0] if posts.multi_label else posts.targets
    no_label = (first_target == labels.NO_LABEL) & ~no_text
    if (no_text | no_label).all():
        refusal = UserError if no_text.all() else NoLabelsError
        raise refusal(f"{posts.origin.name} has no row with both a text and a label.")
    for lacking, what in ((no_text, "text"), (no_label, "label")):
        if lacking.any():
            rows, first = count(int(lacking.sum()), "row"), posts.place(int(lacking.argmax()))
            notice(f"Left out {rows} with no {what} (the first: {first}).")
    kept = posts.take(~(no_text | no_label))
    frame = kept.frame.assign(key=repeat_keys(kept.texts_as_saved))
    return Posts(
        frame, kept.targets, kept.label_names, kept.origin, posts.frame[no_text | no_label]
    )
