"""`records.jsonl`: a line for each finished run of a study. It holds numbers, and no post."""

import base64
import json
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hmc_emotion.arrays import Array
from hmc_emotion.data.posts import Posts
from hmc_emotion.errors import UserError
from hmc_emotion.evaluation.scores import outcomes
from hmc_emotion.storage import FORMAT_VERSION, check_format

RECORDS = "records.jsonl"
Record = dict[str, Any]


def read_records(folder: Path) -> list[Record]:
    path, records = folder / RECORDS, []
    lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
    for number, line in enumerate(lines, start=1):
        try:
            records += [json.loads(line)] if line.strip() else []
        except ValueError:
            if line.endswith(b"\n"):  # without, a kill cut it short, and its run is still to do
                raise UserError(
                    f"{path}, line {number} is damaged. Delete it to run it again."
                ) from None
    for record in records:
        check_format(record["format_version"], path)
    return records


def append_record(folder: Path, record: Record) -> None:
    with (folder / RECORDS).open("ab+") as file:
        file.seek(0)
        content = file.read()
        if (last := content.rpartition(b"\n")[2]).endswith(b"}") and last.count(b"{") == last.count(
            b"}"
        ):
            file.write(b"\n")  # an editor dropped the last line break
        else:
            file.truncate(len(content) - len(last))
        file.write(json.dumps({"format_version": FORMAT_VERSION, **record}).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())


class Tested(NamedTuple):
    """A run's test posts."""

    positions: Array  # in the data
    targets: Array
    predictions: Array
    labels: int
    probabilities: Array | None  # the records of 0.2.0 and before have none


def pack_predictions(test: Posts, predictions: Array, probabilities: Array) -> dict[str, Any]:
    arrays = {
        "position_steps": np.diff(test.frame.index.to_numpy(), prepend=0).astype("<i4"),
        "targets": test.targets.astype("u1"),
        "predictions": predictions.astype("u1"),
        "probabilities": probabilities.astype("<f2"),
    }
    packed = {
        name: base64.b64encode(zlib.compress(each.tobytes(), 9)).decode()
        for name, each in arrays.items()
    }
    return {"labels": len(test.label_names), "multi_label": test.multi_label, **packed}


def unpack_predictions(record: Record) -> Tested:
    packed, labels = record["test_predictions"], record["test_predictions"]["labels"]

    def array(name: str, dtype: str) -> Array:
        return np.frombuffer(zlib.decompress(base64.b64decode(packed[name])), dtype)

    shape = (-1, labels) if packed["multi_label"] else (-1,)
    targets, predictions = (array(name, "u1").reshape(shape) for name in ("targets", "predictions"))
    kept = "probabilities" in packed
    probabilities = (
        array("probabilities", "<f2").reshape(-1, labels).astype(float) if kept else None
    )
    return Tested(
        array("position_steps", "<i4").cumsum(), targets, predictions, labels, probabilities
    )


def aligned_outcomes(records: Sequence[Record]) -> Array:
    """[posts, runs, 3, classes] over all posts that any of the runs tested."""
    runs = list(map(unpack_predictions, records))
    posts = np.unique(np.concatenate([run.positions for run in runs]))
    aligned = np.zeros((len(posts), len(runs), 3, runs[0].labels), dtype=bool)
    for place, run in enumerate(runs):
        per_post = outcomes(run.targets, run.predictions, run.labels)
        aligned[np.searchsorted(posts, run.positions), place] = per_post
    return aligned
