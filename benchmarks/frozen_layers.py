"""What frozen layers and LoRA cost BERT-base in accuracy, on 1,000 labels of a corpus.

Each is scored on the same other posts, none of them a test post, so the differences are paired.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from harness import ENCODERS, record

from hmc_emotion.data.intake import load_posts
from hmc_emotion.data.splits import split_posts
from hmc_emotion.methods import prepare
from hmc_emotion.training.run import fit

WAYS: dict[str, dict[str, Any]] = {
    "every layer": {},
    "6 frozen": {"frozen_layers": 6, "learning_rate": 6e-5},
    "6 frozen, LoRA": {"frozen_layers": 6, "lora": True},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ways", nargs="*", choices=WAYS)
    parser.add_argument("--corpus", default="flu2013")
    args = parser.parse_args()
    splits = split_posts(load_posts(args.corpus))
    posts = (
        splits.train.frame[["text"]]
        .assign(label=splits.train.targets)
        .sample(frac=1, random_state=0)
    )
    roles = np.where(np.arange(len(posts)) < 1_000, "train", "validation")
    roles[-10:] = "test"
    settings = {
        "data": posts.assign(split=roles),
        "encoder": ENCODERS["bert"],
        "num_train_epochs": 2,
    }
    settings |= {"load_best_model_at_end": False, "eval_strategy": "no", "save_strategy": "no"}
    for way in args.ways or WAYS:
        job = prepare("baseline", settings | WAYS[way])
        with tempfile.TemporaryDirectory() as folder:
            score = round(fit(job, Path(folder)).validation_macro_f1, 4)
        row = {
            "corpus": args.corpus,
            "way": way,
            "posts": len(job.splits.validation),
            "macro_f1": score,
        }
        record("frozen-layers", [row], ("corpus", "way"))


if __name__ == "__main__":
    main()
