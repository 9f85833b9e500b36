"""Try training recipes on validation data. No test post is scored.

    python results/explore.py                                  # the table of what is recorded
    python results/explore.py phm2017 RoBERTa --seeds 0        # run what is not, then the table
    python results/explore.py flu2013 FGM --train_size 1000    # and validate on all posts left over

Each seed draws its own validation set, and the last epoch is scored, so nothing is picked on the
posts that it is scored on.
"""

import argparse
import tempfile
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from objectives import OBJECTIVES
from sklearn.metrics import log_loss

from hmc_emotion.data.posts import Posts
from hmc_emotion.evaluation.significance import t_margin
from hmc_emotion.experiments.run_records import append_record, read_records
from hmc_emotion.inference.evaluate import macro_f1_of
from hmc_emotion.methods import prepare
from hmc_emotion.run_record import versions
from hmc_emotion.training.method import Fitted, Method
from hmc_emotion.training.run import fit

FOLDER = Path(__file__).with_suffix("")
RECIPES = yaml.safe_load((FOLDER / "recipes.yaml").read_text())


def validation_posts(job: Method) -> Posts:
    """With `train_size`, the training posts left over join them, for a closer comparison."""
    splits = job.splits
    if not job.settings.train_size:
        return splits.validation
    whole = job.with_settings({"train_size": None}).splits.train
    learned = np.concatenate([splits.train.keys, job.checkpoints["encoder"].learned_posts])
    rows = splits.validation.frame.index.union(whole.frame.index[~whole.among(learned)])
    return job.posts.take(job.posts.frame.index.isin(rows))


def trained(job: Method) -> Fitted:
    with tempfile.TemporaryDirectory() as folder:
        return fit(job, Path(folder))


def measure(job: Method, members: Sequence[Fitted]) -> dict[str, Any]:
    posts = validation_posts(job)
    probabilities = np.mean([each.classifier.predict_proba(posts.texts) for each in members], 0)
    return {
        "macro_f1": macro_f1_of(posts, probabilities),
        "log_loss": log_loss(posts.targets, probabilities),
        "posts": len(posts),
        "fingerprints": job.fingerprints,
        "facts": members[0].facts,
        "versions": versions(),
    }


def run(corpus: str, recipe: str, seed: int, train_size: int | None = None) -> None:
    name = f"{corpus}, {train_size} labels" if train_size else corpus
    place = {"corpus": name, "recipe": recipe, "seed": seed}
    if any(place.items() <= record.items() for record in read_records(FOLDER)):
        return
    values = RECIPES["reference"] | RECIPES[recipe] | {"seed": seed, "validation_seed": seed}
    record = place | {"settings": {"method": "baseline", **values}}
    method, members = values.pop("method", "baseline"), values.pop("members", 1)
    unselected = {"load_best_model_at_end": False, "eval_strategy": "no", "save_strategy": "no"}
    values |= {"data": corpus, "train_size": train_size, **unselected}
    job = prepare(OBJECTIVES.get(method, method), values)
    jobs = (job.with_settings({"seed": seed + 1000 * member}) for member in range(members))
    append_record(FOLDER, record | measure(job, list(map(trained, jobs))))


def gain(differences: pd.Series) -> str:
    """The mean in hundredths, with the half-width of its 95% t interval."""
    margin = t_margin(differences.to_numpy()) if len(differences) > 1 else np.nan
    return f"{100 * differences.mean():+.1f} ± {100 * margin:.1f}".removesuffix(" ± nan")


def print_tables() -> None:
    runs = pd.DataFrame(read_records(FOLDER))
    reference = runs[runs["recipe"] == "reference"]
    paired = runs.merge(reference, on=["corpus", "seed"], suffixes=("", "_reference"))
    rows = [
        {
            "corpus": corpus,
            "recipe": recipe,
            "seeds": len(group),
            "macro-F1": round(100 * group["macro_f1"].mean(), 1),
            "against reference": gain(group["macro_f1"] - group["macro_f1_reference"]),
            "log loss x 100": gain(group["log_loss"] - group["log_loss_reference"]),
        }
        for (corpus, recipe), group in paired.groupby(["corpus", "recipe"])
    ]
    print(pd.DataFrame(rows).to_string(index=False), end="\n\n")
    by_seed = runs.pivot(index=["corpus", "recipe"], columns="seed", values="macro_f1")
    print("Macro-F1 by seed", (100 * by_seed).round(1).to_string(na_rep=""), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?")
    parser.add_argument("recipes", nargs="*")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--train_size", type=int)
    asked = parser.parse_args()
    for seed, recipe in product(asked.seeds, asked.recipes):
        run(asked.corpus, recipe, seed, asked.train_size)
    print_tables()
