"""Writes dump.jsonl.gz, for the walk-through in docs/trends.md.

The tweets are ILL2021's that `general` has not learned from. The dates are invented, to give a
known curve.
"""

import numpy as np
import pandas as pd

from hmc_emotion.data.formats.writing import write_table
from hmc_emotion.data.intake import load_posts
from hmc_emotion.data.splits import split_posts

WEEKS, MISSING_WEEK = 26, 20

if __name__ == "__main__":
    corpus, random, weeks = load_posts("ill2021"), np.random.default_rng(0), []
    posts = corpus.frame.assign(label=np.array(corpus.label_names)[corpus.targets])
    rest = posts[corpus.among(split_posts(corpus).held_out_keys)].drop_duplicates("key")
    for week in sorted(set(range(WEEKS)) - {MISSING_WEEK}):
        share, size = 0.02 + 0.18 * np.exp(-(((week - 11) / 4) ** 2)), random.integers(300, 900)
        ill = random.binomial(size, share)
        for label, rows in (("positive", ill), ("negative", size - ill)):
            texts = rest.loc[rest["label"] == label, ["text"]].sample(rows, random_state=random)
            seconds = 1_704_067_200 + ((week + random.random(rows)) * 7 * 86_400).astype(int)
            weeks.append(texts.assign(created_utc=seconds))
    write_table(pd.concat(weeks).sort_values("created_utc"), "dump.jsonl.gz")
