"""Peak memory of `predict` as the input grows tenfold.

The model is a one-layer encoder with random weights, exported, so that a million posts take a
minute and reading and writing, which could grow, are not hidden behind the model's own memory.
"""

import tempfile
from pathlib import Path

from harness import COMMAND, ENCODERS, distinct_tweets, measure, record
from transformers import AutoModel, AutoTokenizer, BertConfig

import hmc_emotion


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        config = BertConfig(
            hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=64
        )
        AutoModel.from_config(config).save_pretrained(scratch / "encoder")
        AutoTokenizer.from_pretrained(ENCODERS["minilm"]).save_pretrained(scratch / "encoder")
        hmc_emotion.train(
            "baseline", "demo", scratch / "model", encoder=scratch / "encoder", max_steps=1
        )
        hmc_emotion.export(scratch / "model", "demo", scratch / "small", precision="fp32")
        for size in (100_000, 1_000_000):
            distinct_tweets(size).to_csv(scratch / "in.csv")
            run = measure(
                *COMMAND,
                "predict",
                scratch / "small",
                scratch / "in.csv",
                "--output",
                scratch / "out.csv",
            )
            rows.append(
                {"posts": size, "seconds": run.seconds, "peak_megabytes": run.peak_megabytes}
            )
    record("streaming", rows)


if __name__ == "__main__":
    main()
