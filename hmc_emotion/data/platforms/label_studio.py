"""Label Studio's exports: JSON, with a task in each row, and JSON-MIN and CSV, with an answer."""

from collections import Counter
from functools import partial
from typing import Any

from hmc_emotion.data.formats.nested import Rows, objects, unpacked
from hmc_emotion.data.platforms.plain import USUAL_COLUMNS
from hmc_emotion.data.platforms.platform import Field, Platform, Record
from hmc_emotion.errors import UserError
from hmc_emotion.notices import count, notice

PAGES = WRAPPERS = ()

_ANNOTATIONS = ("annotations", "completions")
_TEXTS = ("text", "full_text", "tweet", "body", "content", "post")
_OWN_COLUMNS = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}
_OWN_COLUMNS |= {"agreement", "history", "state"}


def recognise(rows: Rows, place: str) -> Platform | None:
    if rows.has("annotation_id") and rows.has("annotator", "lead_time"):
        fields = _fields_of_answers(rows)
    elif rows.has(*_ANNOTATIONS) and (data := objects(list(map(unpacked, rows["data"][:100])))):
        fields = _fields_of_tasks(rows, list(dict.fromkeys(key for each in data for key in each)))
    else:
        return None
    # `created_at` is when a task was imported or answered, not when its post was written.
    return Platform(
        "Label Studio", fields, raw_columns=("data", *_ANNOTATIONS), false_friends=("created_at",)
    )


def _fields_of_answers(rows: Rows) -> dict[str, Field]:
    """The project chose the names of the text and the answer, and the export does not mark them."""
    names = [name for name in rows.frame if name not in _OWN_COLUMNS]
    text = tuple(name for name in _TEXTS if name in names)[:1]
    known = {*text, *(name for usual in USUAL_COLUMNS.values() for name in usual)}
    others = [name for name in names if name not in known]
    label = others if len(others) == 1 else {"sentiment", "choice"}.intersection(others)
    return {"text": text, "label": tuple(label) if len(label) == 1 else ()}


def _fields_of_tasks(rows: Rows, keys: list[str]) -> dict[str, Field]:
    text = keys if len(keys) == 1 else [name for name in _TEXTS if name in keys][:1]
    questions = sorted({str(each.get("from_name")) for each in _all_choices(rows)})
    return {
        **{question: partial(_labels, question=question) for question in questions},
        **{
            role: tuple(f"data.{name}" for name in usual if name in keys)
            for role, usual in USUAL_COLUMNS.items()
        },
        "text": tuple(f"data.{name}" for name in text),
        **(
            {}
            if "label" in questions
            else {"label": partial(_refuse, questions) if len(questions) > 1 else _labels}
        ),
    }


def _refuse(questions: list[str], rows: Rows) -> list[Any]:
    raise UserError(
        f"The tasks have several questions. Choose with --label_column: {', '.join(questions)}."
    )


def _all_choices(rows: Rows) -> list[Record]:
    annotations = (each for task in rows.first(_ANNOTATIONS) for each in objects(task))
    return [choice for annotation in annotations for choice in _choices(annotation)]


def _choices(annotation: Record) -> list[Record]:
    if annotation.get("was_cancelled") or annotation.get("skipped"):
        return []
    return [each for each in objects(annotation.get("result")) if each.get("type") == "choices"]


def _labels(rows: Rows, question: str | None = None) -> list[Any]:
    """The ground truth where a task has one, else the answer that most annotators gave."""
    labels: list[Any] = []
    ties = 0
    for annotations in map(objects, rows.first(_ANNOTATIONS)):
        answers = Counter(
            tuple(sorted(choice["value"]["choices"]))
            for each in [each for each in annotations if each.get("ground_truth")] or annotations
            for choice in _choices(each)
            if question in (None, choice.get("from_name"))
        ).most_common(2)
        is_tie = len(answers) == 2 and answers[0][1] == answers[1][1]
        labels.append(list(answers[0][0]) if answers and not is_tie else None)
        ties += is_tie
    if ties:
        notice(f"No label for {count(ties, 'task')} on which the annotators are evenly split.")
    return labels
