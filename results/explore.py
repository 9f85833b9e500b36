"""Try training recipes on validation data. No test post is scored.

    python results/explore.py                                  # the table of what is recorded
    python results/explore.py phm2017 RoBERTa --seeds 0        # run what is not, then the table

Each seed draws its own validation set, and the last epoch is scored, so nothing is picked on the
posts that it is scored on. Weight averaging and class biases are tried on every run's own model.
"""

import argparse
import tempfile
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
import yaml
from scipy import stats
from sklearn.model_selection import StratifiedKFold
from torch.optim.optimizer import register_optimizer_step_post_hook

from hmc_emotion.arrays import Array
from hmc_emotion.evaluation.calibration import fit_temperature, log_probabilities
from hmc_emotion.evaluation.scores import summary
from hmc_emotion.experiments.run_records import append_record, read_records
from hmc_emotion.experiments.train import prepare
from hmc_emotion.training.method import Job
from hmc_emotion.training.methods import METHODS
from hmc_emotion.training.records import versions
from hmc_emotion.training.settings import make_settings

FOLDER = Path(__file__).with_suffix("")
RECIPES = yaml.safe_load((FOLDER / "recipes.yaml").read_text())
AFTERWARDS = ("averaged weights", "fitted biases", "biases from label shares")


class MovingAverage:
    """Of the weights, over about the last quarter of the steps taken so far."""

    EVERY = 8

    def __init__(self) -> None:
        self.steps = 0
        self.averages: dict[torch.Tensor, torch.Tensor] = {}

    @torch.no_grad()
    def __call__(self, optimizer: Any, *_: Any) -> None:
        self.steps += 1
        if self.steps % self.EVERY == 0:
            share = min(1.0, 4 * self.EVERY / self.steps)
            for weights in (each for group in optimizer.param_groups for each in group["params"]):
                if weights not in self.averages:
                    self.averages[weights] = weights.clone()
                self.averages[weights].lerp_(weights, share)

    @torch.no_grad()
    def apply(self) -> None:
        for weights, average in self.averages.items():
            weights.copy_(average)


def macro_f1(logs: Array, targets: Array) -> float:
    return summary(targets, logs.argmax(axis=1), logs.shape[1])["macro_f1"]


def with_fitted_biases(logs: Array, targets: Array) -> Array:
    """Each fifth of the posts gets the class biases that maximise macro-F1 on the others."""
    shifted, steps = logs.copy(), sorted(np.linspace(-1.5, 1.5, 13), key=abs)
    for fitting, scored in StratifiedKFold(5, shuffle=True, random_state=0).split(logs, targets):
        biases = np.zeros(logs.shape[1])
        for unit in np.eye(len(biases)):
            tried = [biases + step * unit for step in steps]
            scores = [macro_f1(logs[fitting] + each, targets[fitting]) for each in tried]
            biases = tried[np.argmax(scores)]
        shifted[scored] += biases
    return shifted


def measure(job: Job) -> dict[str, Any]:
    average, validation = MovingAverage(), job.splits.validation
    with register_optimizer_step_post_hook(average), tempfile.TemporaryDirectory() as folder:
        fitted = METHODS[job.settings.method].fit(job, Path(folder))
    classifier: Any = fitted.classifier
    targets = validation.targets

    def calibrated() -> Array:
        logits = classifier.logits(validation.texts)[:, : len(classifier.labels)]
        return log_probabilities(logits / fit_temperature(logits, targets), multi_label=False)

    last = calibrated()
    average.apply()
    shares = np.bincount(job.splits.train.targets) / len(job.splits.train)
    return {
        "macro_f1": macro_f1(last, targets),
        "log_loss": float(-last[np.arange(len(last)), targets].mean()),
        "averaged weights": macro_f1(calibrated(), targets),
        "fitted biases": macro_f1(with_fitted_biases(last, targets), targets),
        "biases from label shares": macro_f1(last - np.log(shares) / 2, targets),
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
    job = prepare(make_settings(method, {"data": corpus, **values, **unselected}))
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
    print("Macro-F1 by seed", (100 * by_seed).round(1).to_string(na_rep=""), sep="\n", end="\n\n")
    for name in AFTERWARDS:
        # Runs that share a validation set are not independent, so each set counts once.
        by_set = (runs[name] - runs["macro_f1"]).groupby([runs["corpus"], runs["seed"]]).mean()
        print(f"{name}: {gain(by_set)} ({len(runs)} runs, {len(by_set)} validation sets)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?")
    parser.add_argument("recipes", nargs="*")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    asked = parser.parse_args()
    for seed, recipe in product(asked.seeds, asked.recipes):
        run(asked.corpus, recipe, seed)
    print_tables()
