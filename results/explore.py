"""Try training recipes on validation data. No test post is scored.

    python results/explore.py                                  # the table of what is recorded
    python results/explore.py phm2017 RoBERTa --seeds 0        # run what is not, then the table

Each seed draws its own validation set, and the last epoch is scored, so nothing is picked on the
posts that it is scored on.
"""

import argparse
import tempfile
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from scipy import stats
from sklearn.metrics import log_loss

from hmc_emotion.experiments.run_records import append_record, read_records
from hmc_emotion.methods import prepare
from hmc_emotion.run_record import versions
from hmc_emotion.training.method import Method
from hmc_emotion.training.run import fit

FOLDER = Path(__file__).with_suffix("")
RECIPES = yaml.safe_load((FOLDER / "recipes.yaml").read_text())


def measure(job: Method) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        fitted = fit(job, Path(folder))
    validation = job.splits.validation
    probabilities = fitted.classifier.predict_proba(validation.texts)
    return {
        "macro_f1": fitted.validation_macro_f1,
        "log_loss": log_loss(validation.targets, probabilities),
        "fingerprints": job.fingerprints,
        "facts": fitted.facts,
        "versions": versions(),
    }


def run(corpus: str, recipe: str, seed: int) -> None:
    place = {"corpus": corpus, "recipe": recipe, "seed": seed}
    if any(place.items() <= record.items() for record in read_records(FOLDER)):
        return
    values = RECIPES["reference"] | RECIPES[recipe] | {"seed": seed, "validation_seed": seed}
    method = values.pop("method", "baseline")
    unselected = {"load_best_model_at_end": False, "eval_strategy": "no", "save_strategy": "no"}
    job = prepare(method, {"data": corpus, **values, **unselected})
    append_record(FOLDER, place | {"settings": {"method": method, **values}} | measure(job))


def gain(differences: pd.Series) -> str:
    """The mean in hundredths, with the half-width of its 95% t interval."""
    half_width = stats.t.ppf(0.975, len(differences) - 1) * differences.sem()
    return f"{100 * differences.mean():+.1f} ± {100 * half_width:.1f}".removesuffix(" ± nan")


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
    asked = parser.parse_args()
    for seed, recipe in product(asked.seeds, asked.recipes):
        run(asked.corpus, recipe, seed)
    print_tables()
