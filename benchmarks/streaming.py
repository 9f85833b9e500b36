"""Rows a second and peak memory of `predict` and `trend`, where the model costs nothing.

It answers from a post's length, so that reading, checking, counting and writing show.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import distinct_tweets, measure, record

import hmc_emotion
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.run_record import RunRecord

PART_ROWS = 100_000


class ByLength(Classifier):
    record = RunRecord(languages=["en"])
    load = save = None

    def _compute(self, texts: Sequence[str]) -> Any:
        long = 1 / (1 + np.exp((100 - np.array(list(map(len, texts)))) / 10))
        return np.column_stack([1 - long, long])


def job(name: str, folder: Path) -> None:
    model = ByLength({"id2label": {0: "short", 1: "long"}})
    if name == "predict":
        hmc_emotion.predict(model, folder / "in", folder / "out.csv")
    else:
        sample = pd.read_csv(next(folder.glob("in/*")), nrows=500)
        sample["label"] = np.where(sample["text"].str.len() > 100, "long", "short")
        hmc_emotion.trend(model, folder / "in", "long", folder / "t", calibration_data=sample)


def write_dump(folder: Path, rows: int) -> None:
    """A year of distinct tweets by many authors. One in twenty is the same text."""
    tweets, random = distinct_tweets(PART_ROWS)["text"], np.random.default_rng(0)
    for part in range(len(list(folder.glob("*"))), rows // PART_ROWS):
        seconds = 1_704_067_200 + random.integers(0, 365 * 86_400, PART_ROWS)
        posts = {
            "id": 10**17 + part * PART_ROWS + np.arange(PART_ROWS),
            "author": random.integers(0, rows // 3, PART_ROWS),
            "date": np.datetime_as_string(seconds.astype("datetime64[s]"), timezone="UTC"),
            "text": (tweets + f" {part}").mask(tweets.index % 20 == 0, tweets[0]),
        }
        pd.DataFrame(posts).to_csv(folder / f"{part}.csv", index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posts", type=int, nargs="+")
    parser.add_argument("--commands", nargs="+", default=["predict", "trend"])
    parser.add_argument("--job", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.job:
        name, folder = json.loads(args.job)
        return job(name, Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HMC_EMOTION_CACHE"] = str(Path(folder, "cache"))
        Path(folder, "in").mkdir()
        for size in sorted(args.posts):
            write_dump(Path(folder, "in"), size)
            for name in args.commands:
                run = measure(sys.executable, __file__, size, "--job", json.dumps([name, folder]))
                row = {"command": name, "posts": size, "seconds": run.seconds}
                row["peak_megabytes"] = run.peak_megabytes
                record("streaming", [row], ("command", "posts"))
    return None


if __name__ == "__main__":
    main()
