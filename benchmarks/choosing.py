"""Labels that `label next` picks, beside random ones: macro-F1 of the head that `adapt` fits.

Each run is a project on the pool of `few_labels.py`, labelled 16 posts at a time from the corpus.
`reported` is the cross-validated score, and `covered` how often its interval holds the true one.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from few_labels import CORPORA, parts
from harness import record
from sklearn.metrics import f1_score

import hmc_emotion
from hmc_emotion.data.projects import Project
from hmc_emotion.labelling.choosing import Chooser
from hmc_emotion.labelling.pool import Pool, start_model
from hmc_emotion.labelling.status import scores_on_drawn
from hmc_emotion.notices import muted
from hmc_emotion.training.frozen import vectors_and_logits

SIZES, RUNS, BATCH = (32, 64, 128, 256, 512), 10, 16


def runs_on(corpus: str, scratch: Path):
    dump, test = parts(corpus)["pool"], parts(corpus)["test"]
    names, truth = sorted(set(dump["label"])), dict(dump[["text", "label"]].to_numpy())
    dump[["text"]].to_parquet(scratch / "dump.parquet", index=False)
    start = Project(
        hmc_emotion.label_start(scratch / corpus, scratch / "dump.parquet", labels=names)
    )
    Pool(start).refresh(len(dump))
    vectors = vectors_and_logits(start_model("general"), test["text"].tolist())[0]
    for run in range(RUNS):
        project = Project(shutil.copytree(start.folder, scratch / f"{corpus}-{run}"))
        with project._open() as database:  # another seed's draws, without computing vectors again
            posts = project.table("SELECT post FROM posts")["post"].tolist()
            draws = np.random.default_rng(run).random(len(posts)).tolist()
            database.executemany(
                "UPDATE posts SET draw = ? WHERE post = ?", zip(draws, posts, strict=True)
            )
        pool = Pool(project)
        for _ in range(SIZES[-2] // BATCH):
            chosen = Chooser(pool, "a", BATCH).to_teach()
            project.record((post, "a", truth[text]) for post, text in chosen["text"].items())
        pool.refresh()
        targets = pd.Index(names).get_indexer(pool.posts["text"].map(truth))
        for way, order in (("label next", pool.labelled), ("random", np.argsort(draws))):
            for size in (size for size in SIZES if size <= len(order)):
                head = pool.learner.fit(pool.vectors[order[:size]], targets[order[:size]])
                found = np.array(names)[head.logits(vectors).argmax(axis=1)]
                score, rows = f1_score(test["label"], found, average="macro"), order[:size]
                chances = pool.chances[:size] if way != "random" else np.ones(size)
                own = scores_on_drawn(pool, rows, targets[rows], chances, folds=10)
                low, high = own["macro_f1_interval"]
                yield corpus, way, size, score, own["macro_f1"], low <= score <= high


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, muted():
        rows = [row for corpus in CORPORA for row in runs_on(corpus, Path(scratch))]
    scores = pd.DataFrame(
        rows, columns=["corpus", "posts", "labels", "macro_f1", "reported", "covered"]
    )
    means = scores.groupby(["corpus", "posts", "labels"]).mean().round(4)
    record("choosing", means.reset_index().to_dict("records"))
