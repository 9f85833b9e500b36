"""Prodigy's `db-out`: choices among options, and yes-or-no questions about one label."""

from functools import partial
from typing import Any

from hmc_emotion.data.formats.nested import Rows, objects, unpacked
from hmc_emotion.data.platforms.plain import USUAL_COLUMNS
from hmc_emotion.data.platforms.platform import Platform

PAGES = WRAPPERS = ()


def recognise(rows: Rows, place: str) -> Platform | None:
    answers = set(map(str, rows["answer"])) - {"None"}
    if not (answers and answers <= {"accept", "reject", "ignore"} and rows.has("label", "accept")):
        return None
    asked = set(map(str, rows["label"])) - {"None"}
    return Platform(
        "Prodigy",
        {
            **{
                role: tuple(f"meta.{name}" for name in names)
                for role, names in USUAL_COLUMNS.items()
            },
            "label": partial(_labels, has_one_question=len(asked) == 1),
        },
        raw_columns=("label", "accept"),
    )


def _labels(rows: Rows, has_one_question: bool) -> list[Any]:
    """Among several labels, a rejected one does not tell which is right."""
    labels = []
    columns = (rows[name] for name in ("answer", "label", "accept", "options"))
    for answer, asked, chosen, options in zip(*columns, strict=True):
        if chosen is not None:
            label = _names(unpacked(chosen), options) if answer == "accept" else None
        elif answer == "reject" and asked is not None and has_one_question:
            label = f"not {asked}"
        else:
            label = asked if answer == "accept" else None
        labels.append(label)
    return labels


def _names(chosen: Any, options: Any) -> Any:
    """An option's id is its name, unless it is a number."""
    texts = {
        each["id"]: each.get("text") for each in objects(options) if type(each.get("id")) is int
    }
    return [texts.get(each) or each for each in chosen] if texts else chosen
