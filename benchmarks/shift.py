"""Whether `trend`'s intervals hold on other posts than a model's own, without labels and with 200.

Takes a folder with a model of each corpus, under its name; those that it lacks are trained. Each
model, and `general`, meets streams of 1,000 posts of each corpus that it has not learned from.
The peers need `pip install ppi-python quapy`.
"""

import argparse
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import record

import hmc_emotion
from hmc_emotion.data.intake import load_posts
from hmc_emotion.evaluation.moments import Moments
from hmc_emotion.evaluation.vocabulary import Vocabulary
from hmc_emotion.inference.held_out import roles_in_run
from hmc_emotion.labelling.choosing import audit_sizes
from hmc_emotion.model_folder import read_metrics
from hmc_emotion.surveillance.audit import overall_share
from hmc_emotion.surveillance.prevalence import Correction
from hmc_emotion.surveillance.shift import shift_of

PERSONAL = ["infection", "self-mention", "other-mention", "health", "positive", "personal"]
# Quick models: it is their errors that matter here, not their accuracy.
CORPORA: dict[str, dict[str, Any]] = {
    "flu2013": {},
    "phm2017": {},
    "rhmd2022": {"max_length": 128, "num_train_epochs": 2},
    "ill2021": {"num_train_epochs": 1},
}
SHARES, STREAM_POSTS, STREAMS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4), 1_000, 10
AUDIT_LABELS, AUDITS = 200, 300


class Pair:
    """A model's answers on up to 2,500 posts of a corpus. They are kept in `folder`."""

    def __init__(self, folder: Path, model: str, corpus: str) -> None:
        if model != "general" and not (folder / model).exists():
            hmc_emotion.train("baseline", model, folder / model, frozen_layers=2, **CORPORA[model])
        classifier = hmc_emotion.load(model if model == "general" else folder / model)
        posts, kept = load_posts(corpus), folder / f"{model}-{corpus}.npz"
        if not kept.exists():
            is_new = roles_in_run(classifier, posts) != "train"
            rows = np.flatnonzero(is_new & ~posts.frame["key"].duplicated().to_numpy())
            rows = np.random.default_rng(0).permutation(rows)[
                : 1_500 if corpus == "rhmd2022" else 2_500
            ]
            np.savez(kept, rows=rows, p=classifier.outputs(posts.take(rows).texts, every_post=True))
        with np.load(kept) as found:
            posts, self.probabilities = posts.take(found["rows"]), found["p"].astype(float)
        self.texts, self.targets = np.array(posts.texts, object), posts.targets
        self.has_label = np.isin(np.array(posts.label_names)[posts.targets], PERSONAL)
        self.chosen = np.flatnonzero(np.isin(classifier.labels, PERSONAL)).tolist()
        self.metrics = read_metrics(classifier.folder)

    def stream(self, random: Any, share: float, posts: int, among: Any = True) -> Any:
        ill = random.binomial(posts, share)
        sides = ((self.has_label & among, ill), (~self.has_label & among, posts - ill))
        drawn = (
            random.choice(np.flatnonzero(side), n, replace=n > side.sum()) for side, n in sides
        )
        return np.concatenate(list(drawn))


def without_labels(pair: Pair, is_own: bool) -> list[dict[str, float]]:
    measured = Moments.from_record(pair.metrics["held_out"]).following(pair.chosen)
    known = Vocabulary.from_record(pair.metrics["vocabulary"])
    random, rows, is_free = np.random.default_rng(0), [], np.ones(len(pair.texts), bool)
    for share, _ in product(SHARES, range(STREAMS)):
        if is_own:  # its record is of these very posts, so one is made anew from half of them
            is_free = random.random(len(pair.texts)) < 0.5
            measured = Moments.of(pair.targets[~is_free], pair.probabilities[~is_free])
            known = Vocabulary.of(pair.texts[~is_free], pair.targets[~is_free])
        correction = Correction(measured, pair.chosen)
        drawn = pair.stream(random, share, is_free.sum() // 2 if is_own else STREAM_POSTS, is_free)
        found = pair.probabilities[drawn]
        label = found[:, pair.chosen].sum(axis=1)
        words = known.distance(Vocabulary.of(pair.texts[np.unique(drawn)]))
        signs = (found.mean(axis=0), (label * (1 - label)).mean(), len(drawn))
        sums = np.array([len(drawn)]), found.sum(axis=0)[None]
        squares = np.sum((found @ correction.weights) ** 2, keepdims=True)
        shifts = {
            "": shift_of(measured, pair.chosen, *signs, words),
            "doubt_alone_": shift_of(measured, pair.chosen, *signs, 0),
            "fixed_rates_": None,
        }
        row = {"word_distance": words}
        for name, shift in shifts.items():
            low, high = correction.estimate(*sums, squares, shift).interval[:, 0]
            row |= {f"{name}coverage": low <= share <= high, f"{name}width": high - low}
        rows.append(row)
    return rows


def with_an_audit(pair: Pair, share: float) -> dict[str, float]:
    from ppi_py.ppi import ppi_mean_ci, ppi_mean_pointestimate
    from quapy.functional import solve_adjustment_binary

    random, rows = np.random.default_rng(0), []
    stream = pair.stream(random, share, 20_000)
    truth, label = pair.has_label[stream] * 1.0, pair.probabilities[stream][:, pair.chosen].sum(1)
    sizes, true = audit_sizes(pair.probabilities[stream]), truth.mean()
    for _ in range(AUDITS):
        audit = np.argsort(random.random(len(stream)) / sizes)[:AUDIT_LABELS]
        ours = overall_share(truth[audit], label[audit], 1 / sizes[audit], label.mean())
        plain = random.choice(len(stream), AUDIT_LABELS, replace=False)
        y, p = truth[plain], label[plain]
        rates = (p[y == side].mean() if (y == side).any() else side for side in (1, 0))
        estimates = {
            "ours": ours.share,
            "ppi_python": ppi_mean_pointestimate(y, p, label)[0],
            "quapy_pacc": solve_adjustment_binary(label.mean(), *rates),
        }
        low, high = np.ravel(ppi_mean_ci(y, p, label, alpha=0.05))
        rows.append(
            {name: (each - true) ** 2 for name, each in estimates.items()}
            | {"coverage": ours.low <= true <= ours.high, "width": ours.high - ours.low}
            | {"ppi_python_coverage": low <= true <= high, "ppi_python_width": high - low}
        )
    means, at_random = pd.DataFrame(rows).mean(), true * (1 - true) / AUDIT_LABELS
    means[list(estimates)] = at_random / means[list(estimates)]  # times fewer labels
    return dict(means.round(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--audit", action="store_true", help="with labels, for `general` only")
    args, rows = parser.parse_args(), []
    for model, corpus in product(["general", *CORPORA][: 1 if args.audit else None], CORPORA):
        pair, place = Pair(args.folder, model, corpus), {"model": model, "stream": corpus}
        if args.audit:
            shares = (0.05, round(pair.has_label.mean(), 2))
            rows += [place | {"share": each} | with_an_audit(pair, each) for each in shares]
        else:
            rows.append(
                place | dict(pd.DataFrame(without_labels(pair, model == corpus)).mean().round(3))
            )
    record("audit" if args.audit else "shift", rows)


if __name__ == "__main__":
    main()
