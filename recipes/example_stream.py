"""Writes labelled.csv and dump.jsonl.gz, for the walk-through in docs/trends.md.

The tweets are ILL2021's, and none is in both files. The dates are invented, to give a known curve.
"""

import numpy as np
import pandas as pd

from hmc_emotion.data.formats.writing import write_table
from hmc_emotion.data.intake import load_posts

LABELLED_POSTS, WEEKS, MISSING_WEEK = 3_000, 26, 20

if __name__ == "__main__":
    corpus, random = load_posts("ill2021"), np.random.default_rng(0)
    posts = corpus.frame.assign(label=np.array(corpus.label_names)[corpus.targets])
    posts = posts.drop_duplicates("key").sample(frac=1, random_state=random)[["text", "label"]]
    write_table(posts[:LABELLED_POSTS], "labelled.csv")

    rest, weeks = posts[LABELLED_POSTS:], []
    for week in sorted(set(range(WEEKS)) - {MISSING_WEEK}):
        share, size = 0.02 + 0.18 * np.exp(-(((week - 11) / 4) ** 2)), random.integers(300, 900)
        ill = random.binomial(size, share)
        for label, rows in (("positive", ill), ("negative", size - ill)):
            texts = rest.loc[rest["label"] == label, ["text"]].sample(rows, random_state=random)
            seconds = 1_704_067_200 + ((week + random.random(rows)) * 7 * 86_400).astype(int)
            weeks.append(texts.assign(created_utc=seconds))
    write_table(pd.concat(weeks).sort_values("created_utc"), "dump.jsonl.gz")
