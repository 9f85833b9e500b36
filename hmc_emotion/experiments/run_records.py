"""`records.jsonl`: a line for each finished run of a study. It holds numbers, and no post."""

import base64
import json
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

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


def pack_predictions(test: Posts, predictions: Array) -> dict[str, Any]:
    """Each test post's position in the data, true label and predicted label, for paired tests."""
    steps = np.diff(test.frame.index.to_numpy(), prepend=0).astype("<i4")
    arrays = {
        "position_steps": steps,
        "targets": test.targets.astype("u1"),
        "predictions": predictions.astype("u1"),
    }
    packed = {
        name: base64.b64encode(zlib.compress(each.tobytes(), 9)).decode()
        for name, each in arrays.items()
    }
    return {"labels": len(test.label_names), "multi_label": test.multi_label, **packed}


def aligned_outcomes(records: Sequence[Record]) -> Array:
    """[posts, runs, 3, classes] over all posts that any of the runs tested."""
    runs = [_unpack(record["test_predictions"]) for record in records]
    posts = np.unique(np.concatenate([positions for positions, _ in runs]))
    aligned = np.zeros((len(posts), len(runs), *runs[0][1].shape[1:]), dtype=bool)
    for run, (positions, per_post) in enumerate(runs):
        aligned[np.searchsorted(posts, positions), run] = per_post
    return aligned


def _unpack(packed: dict[str, Any]) -> tuple[Array, Array]:
    def array(name: str, dtype: str) -> Array:
        return np.frombuffer(zlib.decompress(base64.b64decode(packed[name])), dtype)

    shape = (-1, packed["labels"]) if packed["multi_label"] else (-1,)
    targets, predictions = (array(name, "u1").reshape(shape) for name in ("targets", "predictions"))
    return array("position_steps", "<i4").cumsum(), outcomes(targets, predictions, packed["labels"])
