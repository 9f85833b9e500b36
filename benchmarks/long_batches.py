"""Peak memory and time of one training step on long posts, for the encoders that we recommend."""

import json
import tempfile
from pathlib import Path

from harness import TRAIN, measure, record, sample

# The encoder, the batch, the tokens of each post, and other flags.
CASES = [
    ("sentence-transformers/all-mpnet-base-v2", 32, 512, []),
    ("answerdotai/ModernBERT-base", 8, 512, []),
    ("FacebookAI/roberta-large", 16, 64, ["--frozen_layers", 12]),
]

if __name__ == "__main__":
    for encoder, batch, tokens, flags in CASES:
        with tempfile.TemporaryDirectory() as folder:
            posts = sample("rhmd2022", batch + 6).assign(label=["a", "b"] * (batch // 2 + 3))
            posts["split"] = ["train"] * batch + ["validation"] * 4 + ["test"] * 2
            is_long = posts["split"] == "train"
            posts["text"] = (posts["text"].str[:50] + " ").str.repeat(1 + 99 * is_long)
            posts.to_parquet(table := Path(folder, "posts.parquet"))
            run = measure(
                *(*TRAIN["command"], "--data", table, "--encoder", encoder, *flags),
                *("--max_length", tokens, "--per_device_train_batch_size", batch, "--max_steps", 1),
                *("--save_strategy", "no", "--output_dir", model := Path(folder, "model")),
            )
            rate = json.loads((model / "metrics.json").read_text())["run"]["posts_per_second"]
        row = {"encoder": encoder, "batch": batch, "tokens": tokens, "posts_per_second": rate}
        record("long-batches", [row | {"peak_megabytes": run.peak_megabytes}], ["encoder"])
