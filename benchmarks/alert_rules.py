"""The paper's five alert rules on cssrs500: each fold's model replays that fold's held-out users.

The default rule is chosen on the validation users. The test users' scores are the ones to report.

Takes the folder of `hmc-emotion compare recipes/risk.yaml --keep_weights`.
"""

import argparse
from collections import defaultdict
from itertools import product
from pathlib import Path

import pandas as pd
from harness import record

import hmc_emotion
from hmc_emotion.data.intake import load_posts
from hmc_emotion.inference.held_out import training_splits
from hmc_emotion.risk.replay import feed
from hmc_emotion.risk.rules import PAPER_RULES, Rule
from hmc_emotion.risk.score import erisk_scores

SHOWN = ("precision", "recall", "f1", "erde_5", "erde_50", "latency_tp", "latency_weighted_f1")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    users, folds = load_posts("cssrs500"), defaultdict(list)
    for folder in sorted((parser.parse_args().study / "models").iterdir()):
        classifier = hmc_emotion.load(folder)
        run, splits = classifier.record, training_splits(classifier, users)
        scorer = run.settings.get("bag", "sub_emotions") if run.method == "bose" else "neural"
        for split, every in product(("validation", "test"), (1, 5)):
            replay = feed(classifier, splits.parts[split], None, every)
            for rule in map(Rule.parse, PAPER_RULES):
                decisions = replay.decisions(rule).assign(short=replay.too_short(rule))
                folds[split, scorer, every, str(rule)].append(decisions)
    rows = []
    for (split, scorer, every, rule), parts in folds.items():
        decisions = pd.concat(parts)
        scores = erisk_scores(decisions)
        rows.append(
            {"split": split, "scorer": scorer, "every": every, "rule": rule}
            | {"users": len(decisions)}
            | {"at_risk_too_short": int(decisions.query("short")["label"].sum())}
            | {name: scores[name] and round(scores[name], 3) for name in SHOWN}
        )
    record("alert_rules", rows)


if __name__ == "__main__":
    main()
