"""Time to the paper's FLU2013 baseline score: its set-up on the stock Trainer, beside ours.

All train and test on the paper's kind of split, and each is timed from start to end. The peer pads
each batch only to its longest post. It runs once, and we run for three seeds.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import ENCODERS, TRAIN, last_json, measure, record, run_script, split_table

PAPERS_SCORE = 0.8218
ONE_EPOCH = ["--num_train_epochs", 1]
OURS = {
    "ours, command, defaults": TRAIN["command"],
    "ours, command, one epoch, --bf16 false": [*TRAIN["command"], *ONE_EPOCH, "--bf16", "false"],
    **{f"ours, {name}, one epoch": [*start, *ONE_EPOCH] for name, start in TRAIN.items()},
}


def stock_run(table: str, folder: str) -> None:
    from sklearn.metrics import f1_score
    from stock_training import tokenized_splits
    from transformers import (
        AutoModelForSequenceClassification,
        AutoTokenizer,
        Trainer,
        TrainingArguments,
        set_seed,
    )

    set_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(ENCODERS["bert"])
    posts = tokenized_splits(table, tokenizer)
    model = AutoModelForSequenceClassification.from_pretrained(
        ENCODERS["bert"], classifier_dropout=0.2
    )
    args = TrainingArguments(
        folder,
        learning_rate=2e-5,
        per_device_train_batch_size=128,
        num_train_epochs=3,
        max_grad_norm=0,
        seed=0,
    )
    trainer = Trainer(model, args, train_dataset=posts["train"], processing_class=tokenizer)
    trainer.train()
    logits, labels, _ = trainer.predict(posts["test"])
    print(f"\n{f1_score(labels, logits.argmax(axis=1), average='macro')}")


def row(name: str, seed: int, score: float, seconds: float, peer_seconds: float) -> dict[str, Any]:
    return {
        "contender": name,
        "seed": seed,
        "test_macro_f1": round(score, 4),
        "reaches_papers_score": score >= PAPERS_SCORE,
        "seconds": seconds,
        "times_stock": round(peer_seconds / seconds, 1),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        table = split_table("flu2013", Path(scratch), naive=True)
        peer = measure(sys.executable, __file__, "--stock", table, Path(scratch, "stock"))
        rows = [row("stock, the paper's set-up", 0, last_json(peer), peer.seconds, peer.seconds)]
        for name, start in OURS.items():
            for seed in range(3):
                folder = Path(scratch, f"{name} {seed}")
                run = measure(*start, "--data", table, "--seed", seed, "--output_dir", folder)
                score = json.loads((folder / "metrics.json").read_text())["test"]["macro_f1"]
                rows.append(row(name, seed, score, run.seconds, peer.seconds))
    record("time-to-score", rows)


if __name__ == "__main__":
    run_script(__doc__, main, stock_run)
