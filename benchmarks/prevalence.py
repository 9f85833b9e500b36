"""The error and the intervals of `trend`'s correction, on streams resampled from ILL2021.

MiniLM learns from half of the corpus, and the other half is the pool. Each repetition draws a
calibration sample from the pool, and streams from the rest of it. The peers are QuaPy's, which is
no dependency of ours: `pip install quapy`.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import record
from quapy.method.aggregative import ACC, EMQ, PACC

import hmc_emotion
from hmc_emotion.data.intake import load_posts
from hmc_emotion.evaluation.moments import Moments
from hmc_emotion.inference.held_out import training_splits
from hmc_emotion.surveillance.prevalence import Correction

SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5)
SIZES = (200, 2_000)
REPETITIONS = 200


def repetition(targets: Any, probabilities: Any, labelled: int, seed: int) -> list[dict[str, Any]]:
    random = np.random.default_rng([seed, labelled])
    sample, rest = np.split(random.permutation(len(targets)), [labelled])
    correction = Correction(Moments.of(targets[sample], probabilities[sample]), [1])
    rows = []
    for size in SIZES:
        for share in SHARES:
            positives = random.binomial(size, share)
            counts = enumerate((size - positives, positives))
            drawn = [random.choice(rest[targets[rest] == label], n) for label, n in counts]
            stream = probabilities[np.concatenate(drawn)]
            squares = np.sum((stream @ correction.weights) ** 2, keepdims=True)
            found = correction.estimate(np.array([size]), stream.sum(axis=0)[None], squares)
            estimates = {"ours": found.share[0], "plain": stream.argmax(axis=1).mean()}
            estimates["true_labels"] = positives / size  # no method can do better than this
            estimates |= peers(targets[sample], probabilities[sample], stream)
            rows.append(
                {"calibration_posts": labelled, "stream_posts": size, "share": share}
                | {f"error_{name}": abs(each - share) for name, each in estimates.items()}
                | {"coverage": found.interval[0, 0] <= share <= found.interval[1, 0]}
                | {"width": np.ptp(found.interval)}
            )
    return rows


def peers(targets: Any, probabilities: Any, stream: Any) -> dict[str, float]:
    from quapy.functional import solve_adjustment_binary as adjust

    labels, hard = np.arange(2), probabilities.argmax(axis=1)
    rates = {
        "quapy_acc": (ACC.getPteCondEstim(labels, targets, hard), stream.argmax(axis=1).mean()),
        "quapy_pacc": (PACC.getPteCondEstim(labels, targets, probabilities), stream[:, 1].mean()),
    }
    found = {name: adjust(mean, rate[1, 1], rate[1, 0]) for name, (rate, mean) in rates.items()}
    return found | {"quapy_em": EMQ.EM(np.bincount(targets) / len(targets), stream)[0][1]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "model", type=Path, help="a folder: the model is trained if it is not there"
    )
    folder = parser.parse_args().model
    if not (folder / "metrics.json").exists():
        hmc_emotion.train("baseline", "ill2021", folder, folds=2)
    classifier = hmc_emotion.load(folder)
    pool = training_splits(classifier, load_posts("ill2021")).test
    pool = pool.take(~pool.frame["key"].duplicated().to_numpy())  # no post on both sides
    probabilities = classifier.predict_proba(pool.texts).astype(float)
    results = pd.DataFrame(
        row
        for labelled in SIZES
        for seed in range(REPETITIONS)
        for row in repetition(pool.targets, probabilities, labelled, seed)
    )
    by_share = results.groupby(["calibration_posts", "stream_posts", "share"]).mean()
    sizes = by_share.groupby(level=[0, 1])
    table = sizes.mean().assign(lowest_coverage=sizes["coverage"].min())
    table["error_over_plain"] = table["error_ours"] / table["error_plain"]
    record("prevalence", table.round(4).reset_index().to_dict("records"))


if __name__ == "__main__":
    main()
