"""`label next` and `label add`: posts out to a spreadsheet, and labels back from it."""

from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from annotated_types import Ge, Le

from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.writing import check_output, write_table
from hmc_emotion.data.labels import label_key, unknown_label
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.data.projects import CHANCE, NEVER_DRAWN, SETTLED, SKIP, Project, post_key
from hmc_emotion.data.repeats import repeat_keys
from hmc_emotion.data.stream import Sources, open_stream, text_column
from hmc_emotion.errors import UserError
from hmc_emotion.labelling.agreement import disagreements
from hmc_emotion.notices import count, notice
from hmc_emotion.options import build, convert
from hmc_emotion.outputs import may_replace, writing

ANONYMOUS = "anonymous"
MAX_BATCH = 5_000
_OPINIONS = "opinions"  # a batch with this column settles disagreements
_COLUMNS = {"text", "label", "guess", "post", "annotator", CHANCE, _OPINIONS}
_CELL_CHARACTERS = 32_000  # a spreadsheet holds little more


def annotator_named(name: str | None) -> str:
    return label_key(name or "")[:80] or ANONYMOUS


def label_next(
    project: str | Path,
    output: str | Path,
    posts: int = 50,
    audit: bool = False,
    annotator: str | None = None,
    disagreements: bool = False,
    overwrite: bool = False,
) -> int:
    """Write a batch of posts with an empty `label` to `output`, and return their number.

    Args:
        audit: Draw a sample to measure with, in place of the posts that teach most.
        annotator: Who will label them. Some posts go to two annotators.
        disagreements: In place of new posts, all those on which annotators differ, to settle.
    """
    from hmc_emotion.labelling.choosing import Chooser
    from hmc_emotion.labelling.pool import Pool

    store, name = Project(project), annotator_named(annotator)
    posts = convert("posts", posts, Annotated[int, Ge(1), Le(MAX_BATCH)])
    check_output(output)
    with writing("label next", [output], overwrite):
        if disagreements:
            write_table(batch := _to_settle(store), output)
            return len(batch)
        chooser = Chooser(Pool(store), name, posts)
        chosen = chooser.to_measure() if audit else chooser.to_teach()
        if not len(chosen):
            raise UserError(f"Every post of {project} is labelled, or is out in a batch.")
        batch = _blank(chosen).join(chosen.filter(["guess"]))
        extras = {"post": chosen["key"], "annotator": name, CHANCE: chosen["chance"]}
        write_table(batch.assign(**extras), output)
        store.offer(chosen.index.tolist(), name, on_page=False)
    return len(batch)


def label_add(
    project: str | Path,
    batches: Sources,
    annotator: str | None = None,
    label_column: str | None = None,
    **options: Any,
) -> int:
    """Store the labels of filled-in batches, or of any table of labelled posts, all or none.

    Returns their number. An annotator's later label for a post replaces their earlier one.

    Args:
        annotator: By default, the one that the batch was written for.
    """
    store = Project(project)
    rows = _read_rows(store, batches, label_column, build(ReadOptions, options))
    known = set(store.table("SELECT key FROM posts")["key"])
    are_known = rows["post"].isin(known) & rows["key"].isin(known)
    for place in rows["place"][are_known & (rows["post"] != rows["key"])]:
        raise UserError(
            f"{place}: the text is not that of its `post`, as when only some columns were sorted. "
            "If the labels go with the texts, delete the column `post`. Nothing was added."
        )
    rows["key"] = rows["post"].where(rows["post"].isin(known), rows["key"])
    rows = rows[rows["key"].isin(known) | (rows["label"].notna() & (rows["text"] != ""))]
    meant = rows["annotator"].map(annotator_named)
    by = annotator_named(annotator) if annotator else meant
    rows = rows.assign(meant=meant, by=by)
    rows.loc[rows["settles"], "by"] = SETTLED
    given = rows.dropna(subset="label").drop_duplicates(["key", "by", "label"])
    for place in given["place"][given.duplicated(["key", "by"])]:
        raise UserError(f"{place}: an earlier row gives this post another label. Keep one.")

    if len(new := given[~given["key"].isin(known)]):
        notice(f"New to the project, and so not used for scores: {count(len(new), 'post')}.")
        store.add_posts(new.assign(id="", draw=NEVER_DRAWN))
    numbers = store.table("SELECT key, post FROM posts").set_index("key")["post"].to_dict()
    earlier = store.answers().set_index(["post", "annotator"])["label"].to_dict()
    replaced = sum(
        earlier.get((numbers[r.key], r.by), r.label) != r.label for r in given.itertuples()
    )
    handed_back = [(numbers[row.key], row.meant, None) for row in rows.itertuples()]
    store.record([*handed_back, *((numbers[r.key], r.by, r.label) for r in given.itertuples())])
    for name, is_spent in rows.groupby("file")["is_plain"].all().items():
        if is_spent and not str(name).lower().endswith(".xlsx"):  # a workbook may hold more
            may_replace("label next", Path(str(name)))
    if replaced:
        notice(f"This replaced {count(replaced, 'earlier label')} of the same annotator.")
    if skipped := int((given["label"] == SKIP).sum()):
        notice(f"Skipped: {count(skipped, 'post')}.")
    if blank := int(rows["label"].isna().sum()):
        notice(f"No label in {count(blank, 'row')}: those posts can be offered again.")
    return int((given["label"] != SKIP).sum())


def _read_rows(
    store: Project, batches: Sources, label_column: str | None, reading: ReadOptions
) -> pd.DataFrame:
    wanted = [
        text_column(reading, reading),
        Wanted.given_or("label", label_column, "label", required=True),
        *(Wanted.named(name, name, required=False) for name in ("post", "annotator", _OPINIONS)),
    ]
    parts = []
    with open_stream(batches, reading, wanted) as stream:
        for table in stream:
            part = pd.DataFrame(
                {role: table.role_cells(role) for role in ("post", "annotator", "label")}
                | {
                    "text": table.texts(),
                    "place": [f"{table.name}, row {n}" for n in table.frame.index],
                },
                dtype=object,
            )
            keys = list(map(post_key, repeat_keys(table.texts_as_saved()).tolist()))
            is_plain = bool(table.roles["post"]) and set(table.frame) <= _COLUMNS
            parts.append(
                part.assign(
                    key=keys,
                    settles=bool(table.roles[_OPINIONS]),
                    file=table.name,
                    is_plain=is_plain,
                )
            )
    rows = pd.concat(parts, ignore_index=True)
    labels = rows["label"].map(store.label_named)
    for row in rows[labels.isna() & (rows["label"].map(label_key) != "")].itertuples():
        refusal = unknown_label(row.place, row.label, [*store.label_names, SKIP])
        raise UserError(f"{refusal} Nothing was added.")
    return rows.assign(label=labels, post=rows["post"].map(label_key))


def _blank(posts: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"text": posts["text"].str[:_CELL_CHARACTERS], "label": ""})


def _to_settle(store: Project) -> pd.DataFrame:
    opinions = disagreements(store.answers())
    if not len(opinions):
        raise UserError("No disagreement is left to settle.")
    posts = store.table("SELECT post, key, text FROM posts").set_index("post").loc[opinions.index]
    return _blank(posts).assign(**{_OPINIONS: opinions, "post": posts["key"]})
