"""False alerts in flat weeks, and how soon a doubling is caught, with `general`'s real answers.

Takes the folder of `shift.py`. Weeks are resampled from the posts of PHM2017.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from harness import record
from shift import Pair

from hmc_emotion.evaluation.moments import Moments
from hmc_emotion.surveillance.alerts import adjusted, ears
from hmc_emotion.surveillance.prevalence import Correction

SERIES, FLAT_WEEKS, WEEKS_BEFORE = 200, 60, 12


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    pair, random = Pair(parser.parse_args().folder, "general", "phm2017"), np.random.default_rng(0)
    measured = Moments.from_record(pair.metrics["held_out"]).following(pair.chosen)
    values = pair.probabilities @ Correction(measured, pair.chosen).weights
    reports, others = values[pair.has_label], values[~pair.has_label]

    def alerts(method: str, shares: list[float], sizes: Any) -> Any:
        # With replacement, or weeks from so few posts would vary too little.
        ill = random.binomial(sizes, shares)
        weeks = [
            np.append(random.choice(reports, n), random.choice(others, size - n))
            for n, size in zip(ill, sizes, strict=True)
        ]
        means, variances = (np.array(list(map(each, weeks))) for each in (np.mean, np.var))
        if method == "adjusted":
            return adjusted(means, np.array(sizes), variances)[1]
        return ears(means.clip(0, 1), method)[1]

    flat, doubling = [0.05] * FLAT_WEEKS, [0.05] * WEEKS_BEFORE + [0.1] * 2
    cases = {
        "false_at_1000": lambda m: alerts(m, flat, [1_000] * FLAT_WEEKS)[10:].mean(),
        "false_at_30_to_3000": lambda m: alerts(
            m, flat, (30 * 100 ** random.random(FLAT_WEEKS)).astype(int)
        )[10:].mean(),
        "doubling_caught": lambda m: alerts(m, doubling, [1_000] * len(doubling))[-2:].any(),
    }
    rows = [
        {"method": method}
        | {
            name: round(np.mean([run(method) for _ in range(SERIES)]), 4)
            for name, run in cases.items()
        }
        for method in ("adjusted", "ears_c1", "ears_c2")
    ]
    record("alerts", rows)


if __name__ == "__main__":
    main()
