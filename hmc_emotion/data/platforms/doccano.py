"""doccano's exports of text classification, whose column names have changed between releases."""

from typing import Any

from hmc_emotion.data.formats.nested import Rows, objects, unpacked
from hmc_emotion.data.platforms.platform import Platform

PAGES = WRAPPERS = ()

_LABELS = ("label", "labels", "cats", "categories")


def recognise(rows: Rows, place: str) -> Platform | None:
    is_listed = any(
        isinstance(unpacked(each), list | dict) for each in rows.first(_LABELS[1:3])[:100]
    )
    has_text_as_data = rows.has("id") and any(isinstance(each, str) for each in rows["data"][:100])
    if not (
        (rows.has("text") and (is_listed or rows.has("Comments", "annotation_approver")))
        or (has_text_as_data and not rows.has("text"))
    ) or not rows.has(*_LABELS, "annotations"):
        return None
    return Platform(
        "doccano",
        {"text": ("text",) if rows.has("text") else ("data",), "label": _labels},
        raw_columns=("label", "cats"),
    )


def _labels(rows: Rows) -> list[Any]:
    name = next((name for name in _LABELS if rows.has(name)), None)
    if name is None:  # before 1.3, the labels' numbers
        return [
            list(dict.fromkeys(each.get("label") for each in objects(annotations)))
            for annotations in rows["annotations"]
        ]
    return list(map(_listed, map(unpacked, rows[name])))


def _listed(label: Any) -> Any:
    if isinstance(label, dict):  # `cats` as spaCy has them
        return [name for name, applies in label.items() if applies in (1, True)]
    return label.split("#") if isinstance(label, str) and "#" in label[1:-1] else label
