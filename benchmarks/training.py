"""Training rate and peak memory beside the stock Trainer: one epoch, batch 32, length 128.

Each rate is what that Trainer reports for its own loop. Both include a checkpoint, and ours also a
validation pass. `seconds` is the whole process, with our calibration, test scores and card.
"""

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from harness import ENCODERS, HERE, TRAIN, last_json, measure, record, sample
from transformers import AutoTokenizer

from hmc_emotion.training.hardware import has_fast_bf16

# The posts are in the order of `as_if_grouped`. The stock grouping does nothing for so few.
GROUPED = {"train_sampling_strategy": "sequential"}
GROUPED_POSTS = 1_600  # that the stock sampler sorts together, in a whole corpus
PEERS = {
    "stock, defaults": {},
    "stock, length grouping": GROUPED,
}
OURS = {
    **{f"ours, {name}": start for name, start in TRAIN.items()},
    "ours, 0 frozen": [*TRAIN["command"], "--frozen_layers", 0],
    "ours, 6 frozen": [*TRAIN["command"], "--frozen_layers", 6],
    "ours, 6 frozen, LoRA": [*TRAIN["command"], "--frozen_layers", 6, "--lora"],
}
if has_fast_bf16(torch.device("cpu")):
    OURS["ours, --bf16 false"] = [*TRAIN["command"], "--bf16", "false"]
    PEERS["stock, length grouping, bf16"] = GROUPED | {"bf16": True, "use_cpu": True}


def as_if_grouped(posts: pd.DataFrame, encoder: str, steps: int) -> pd.DataFrame:
    """Batches of 32 from evenly spaced places among the posts, sorted by length."""
    tokens = AutoTokenizer.from_pretrained(encoder)(posts["text"].tolist())["input_ids"]
    batches = np.argsort(list(map(len, tokens))).reshape(-1, 32)
    return posts.iloc[
        batches[((np.arange(steps) + 0.5) * len(batches) / steps).astype(int)].ravel()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", choices=ENCODERS, default="bert")
    parser.add_argument("--corpus", default="rhmd2022")
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--only", default="", help="a pattern of the contenders' names")
    parser.add_argument("--name", help="of the record")
    args = parser.parse_args()
    peers, ours = (
        {k: v for k, v in each.items() if re.search(args.only, k)} for each in (PEERS, OURS)
    )
    encoder, sizes, results = ENCODERS[args.encoder], (32 * args.steps, 4 * args.steps), {}

    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch, "posts.parquet")
        splits = ["train"] * sizes[0] + ["validation", "test"] * sizes[1]
        posts = sample(args.corpus, GROUPED_POSTS + 2 * sizes[1])
        train = as_if_grouped(posts[:GROUPED_POSTS], encoder, args.steps)
        pd.concat([train, posts[GROUPED_POSTS:]]).assign(split=splits).to_parquet(
            table, index=False
        )
        for name, extra in peers.items():
            run = measure(
                sys.executable,
                HERE / "stock_training.py",
                encoder,
                table,
                Path(scratch, "stock"),
                json.dumps(extra),
            )
            results[name] = (last_json(run), run)
        for name, start in ours.items():
            folder = Path(scratch, name)
            run = measure(
                *(*start, "--data", table, "--encoder", encoder, "--output_dir", folder),
                *(
                    "--max_length",
                    128,
                    "--per_device_train_batch_size",
                    32,
                    "--num_train_epochs",
                    1,
                ),
            )
            results[name] = (
                json.loads((folder / "metrics.json").read_text())["run"]["posts_per_second"],
                run,
            )

    rows = [
        {
            "contender": name,
            "posts_per_second": round(rate, 1),
            "times_best_stock": round(rate / max(results[each][0] for each in peers), 2),
            "peak_megabytes": run.peak_megabytes,
            "seconds": run.seconds,
        }
        for name, (rate, run) in results.items()
    ]
    record(args.name or f"training-{args.encoder}-{args.corpus}", rows)


if __name__ == "__main__":
    main()
