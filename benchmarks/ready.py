"""Seconds and peak memory of each step from a dump to a model, from an empty cache."""

import os
import tempfile
from contextlib import chdir

from harness import COMMAND, distinct_tweets, measure, record, sample

STEPS = {
    "predict, 100 posts, first use": "predict general 100.jsonl --output a.csv",
    "predict, 100 posts": "predict general 100.jsonl --output a.csv",
    "predict, 20,000 posts": "predict general 20000.jsonl --output a.csv",
    "trend, 20,000 posts": "trend general 20000.jsonl --label personal --output_dir weekly",
    "trend, again": "trend general 20000.jsonl --label personal --output_dir weekly",
    "label start, 20,000 posts": "label start small 20000.jsonl",
    "label start, 1,000,000 posts": "label start large 1000000.jsonl",
    "label next, 50 posts": "label next large --output batch.csv",
    "train adapt, 128 labels": "train adapt --data 128.csv --output_dir few",
    "train adapt, 2,000 labels": "train adapt --data 2000.csv --fine_tune false --output_dir many",
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for posts in (100, 20_000, 1_000_000):
            distinct_tweets(posts)[["text"]].assign(date="2024-01-01").to_json(
                f"{posts}.jsonl", orient="records", lines=True
            )
        for labels in (128, 2_000):
            sample("phm2017", labels).to_csv(f"{labels}.csv", index=False)
        os.environ |= {"HMC_EMOTION_CACHE": "cache", "HF_HUB_CACHE": "hub"}
        runs = {name: measure(*COMMAND, *line.split()) for name, line in STEPS.items()}
    rows = [
        {"step": name, "seconds": run.seconds, "peak_megabytes": run.peak_megabytes}
        for name, run in runs.items()
    ]
    record("ready", rows)
