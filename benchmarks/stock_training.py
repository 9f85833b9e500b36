"""The peer: one epoch with the stock Trainer. Arguments: encoder, table, folder, extra settings."""

import json
import sys
from typing import Any

import datasets
import pandas as pd
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    Trainer,
    TrainingArguments,
)


def tokenized_splits(table: str, tokenizer: Any) -> datasets.DatasetDict:
    frame = pd.read_parquet(table)
    frame["label"] = frame["label"].astype("category").cat.codes.astype(int)
    parts = {name: datasets.Dataset.from_pandas(rows) for name, rows in frame.groupby("split")}
    return datasets.DatasetDict(parts).map(
        lambda rows: tokenizer(rows["text"], truncation=True, max_length=128), batched=True
    )


if __name__ == "__main__":
    encoder, table, folder, extra = sys.argv[1:]
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    posts = tokenized_splits(table, tokenizer)["train"]
    model = AutoModelForSequenceClassification.from_pretrained(
        encoder, num_labels=len(set(posts["label"]))
    )
    args = TrainingArguments(
        folder, per_device_train_batch_size=32, num_train_epochs=1, **json.loads(extra)
    )
    result = Trainer(model, args, train_dataset=posts, processing_class=tokenizer).train()
    print(f"\n{result.metrics['train_samples_per_second']}")
