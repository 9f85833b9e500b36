"""`risk replay` with BoSE on histories resampled from the posts of cssrs500, from process start.

The time covers reading the file, embedding each distinct word, and writing the decisions.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import COMMAND, measure, record

import hmc_emotion
from hmc_emotion.data.intake import load_posts


def main() -> None:
    texts, rows = np.array(load_posts("cssrs500").single.texts, object), []
    with tempfile.TemporaryDirectory() as folder:
        scratch, random = Path(folder), np.random.default_rng(0)
        hmc_emotion.train("bose", "cssrs500", scratch / "model")
        for users, posts in ((1_000, 100), (1_000, 1_000), (10, 10_000)):
            histories = random.choice(texts, (users, posts)).tolist()
            table = pd.DataFrame({"user": range(users), "posts": histories})
            table.to_json(scratch / "users.jsonl", orient="records", lines=True)
            words = ["risk", "replay", scratch / "model", scratch / "users.jsonl"]
            run = measure(*COMMAND, *words, "--output", scratch / "decisions.csv")
            rows.append(
                {"users": users, "posts_each": posts}
                | {"seconds": run.seconds, "peak_megabytes": run.peak_megabytes}
            )
    record("replay", rows)


if __name__ == "__main__":
    main()
