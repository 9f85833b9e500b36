"""Have a release write a tiny labelling project, as `write_examples.py` does for the rest.

PYTHONPATH=tests python tests/stored/write_project.py tests/stored/format_1_project.tar.xz
"""

import json
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import chdir, closing
from pathlib import Path

import pandas as pd
from support.projects import dump, true_label

import hmc_emotion
from hmc_emotion.data.projects import Project


def fill(name, posts, label=true_label, **options):
    hmc_emotion.label_next("project", name, posts, **options)
    batch = pd.read_csv(name)
    batch.assign(label=batch["text"].map(label)).to_csv(name, index=False)
    return name


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        with tarfile.open(target.with_name("format_1.tar.xz")) as models:
            models.extractall()
        dump(120).to_csv("dump.csv", index=False)
        hmc_emotion.label_start("project", "dump.csv", "baseline")
        hmc_emotion.label_add("project", fill("a.csv", 30, annotator="a"))
        hmc_emotion.label_add("project", fill("b.csv", 20, lambda _: "news", annotator="b"))
        hmc_emotion.label_add("project", fill("audit.csv", 15, audit=True))
        fill("still_out.csv", 10, annotator="a")
        Project("project").set(model="baseline")  # in place of a path on this machine
        with closing(sqlite3.connect("project/project.db")) as database:
            database.execute("VACUUM")
        answers = {
            "labelled": Project("project").labelled().round(9).to_dict("list"),
            "alpha": hmc_emotion.label_status("project")["agreement"]["alpha"],
        }
        Path("project_answers.json").write_text(json.dumps(answers))
        with tarfile.open(target, "w:xz") as packed:
            for name in ("project", "project_answers.json", "still_out.csv"):
                packed.add(name)
