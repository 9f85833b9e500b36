"""Peak memory of `predict`, and of `trend` on its output, as the input grows tenfold.

The model is a one-layer encoder of width 32, exported, so that a million posts take a
minute and reading and writing, which could grow, are not hidden behind the model's own memory.
"""

import tempfile
from pathlib import Path

import pandas as pd
from harness import COMMAND, ENCODERS, distinct_tweets, measure, record, sample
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
        quick = {"encoder": scratch / "encoder", "learning_rate": 5e-3}
        labelled = sample("ill2021", 8_000)
        hmc_emotion.train("baseline", labelled, scratch / "model", **quick)
        model = hmc_emotion.export(scratch / "model", labelled, scratch / "onnx", "fp32").output_dir
        commands = {
            "predict": [scratch / "in.csv", "--output", scratch / "out.csv"],
            "trend": [scratch / "out.csv", "--label", "positive", "--output_dir", scratch / "t"],
        }
        for size in (100_000, 1_000_000):
            dates = pd.date_range("2024-01-01", "2025-01-01", size, tz="UTC").floor("s")
            distinct_tweets(size).assign(date=dates).to_csv(scratch / "in.csv")
            for name, words in commands.items():
                run = measure(*COMMAND, name, model, *words)
                rows.append(
                    {"command": name, "posts": size}
                    | {"seconds": run.seconds, "peak_megabytes": run.peak_megabytes}
                )
    record("streaming", rows)


if __name__ == "__main__":
    main()
