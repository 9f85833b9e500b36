"""From a study's runs to its table: means, differences from the baseline, and their tests."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from hmc_emotion.evaluation.scores import decide, macro_f1, summary
from hmc_emotion.evaluation.significance import holm, mean_interval, paired_bootstrap, t_test
from hmc_emotion.experiments.planning import Planned
from hmc_emotion.experiments.run_records import Record, Tested, aligned_outcomes, unpack_predictions
from hmc_emotion.experiments.studies import Study

COLUMNS = (
    *("corpus", "encoder", "method", "state", "seeds", "test_posts", "mean", "sd"),
    *("mean_low", "mean_high"),
    *("difference", "low", "high", "p_bootstrap", "p_bootstrap_holm", "p_t_test", "p_t_test_holm"),
    *("validation_mean", "accuracy", "seconds", "study_encoder"),
    *("pooled", "pooled_low", "pooled_high", "log_loss", "ensemble"),
)


def baseline_of(study: Study) -> str:
    return study.baseline or next(iter(study.variants))


def results_table(study: Study, runs: Sequence[Planned]) -> pd.DataFrame:
    """A row for each corpus, encoder and method. Scores are test macro-F1, as fractions."""
    groups: dict[tuple[str, str, str], list[Planned]] = {}
    for run in runs:
        groups.setdefault((run.cell.corpus, run.cell.study_encoder, run.cell.name), []).append(run)
    rows = []
    for (corpus, encoder, name), group in groups.items():
        scored, states = _scored(group), {run.state for run in group} - {"done"}
        row = group[0].place | {"study_encoder": encoder, "seeds": len(scored)}
        row |= {"state": min(states, default="done"), **_means(list(scored.values()))}
        row |= _from_probabilities(list(map(unpack_predictions, scored.values())))
        if study.splits == "folds" and len(scored) == len(group):
            row |= _pooled(list(scored.values()))
        if name != baseline_of(study):
            row |= _against(scored, _scored(groups.get((corpus, encoder, baseline_of(study)), [])))
        rows.append(row)
    table = pd.DataFrame(rows).reindex(columns=COLUMNS)
    return table.assign(
        **{f"{test}_holm": holm(table[test]) for test in ("p_bootstrap", "p_t_test")}
    )


def _scored(group: Sequence[Planned]) -> dict[int, Record]:
    return {run.cell.seed: run.record for run in group if run.record and "test" in run.record}


def _scores(records: Sequence[Record]) -> list[float]:
    return [record["test"]["macro_f1"] for record in records]


def _means(records: Sequence[Record]) -> dict[str, Any]:
    if not records:
        return {}
    low, high = mean_interval(aligned_outcomes(records))
    return {
        "mean_low": low,
        "mean_high": high,
        "mean": np.mean(_scores(records)),
        "sd": pd.Series(_scores(records)).std(),
        "test_posts": round(np.mean([record["test"]["rows"] for record in records])),
        "validation_mean": np.mean([record["validation"]["macro_f1"] for record in records]),
        "accuracy": np.mean([record["test"].get("accuracy", np.nan) for record in records]),
        "seconds": np.mean([record["seconds"] for record in records]),
    }


def _pooled(folds: Sequence[Record]) -> dict[str, Any]:
    """One score over all posts, each by the model that did not learn from it."""
    outcomes = aligned_outcomes(folds).any(axis=1, keepdims=True)
    low, high = mean_interval(outcomes)
    return {"pooled": macro_f1(outcomes.sum(axis=(0, 1))), "pooled_low": low, "pooled_high": high}


def _from_probabilities(runs: Sequence[Tested]) -> dict[str, Any]:
    """The log loss and, where the runs share their test posts, the score of their mean."""
    kept = [run.probabilities for run in runs if run.probabilities is not None]
    if not runs or len(kept) < len(runs):
        return {}
    first, losses = runs[0], []
    for run, each in zip(runs, kept, strict=True):
        is_multi = run.targets.ndim == 2
        right = abs(1 - run.targets - each) if is_multi else each[range(len(each)), run.targets]
        losses.append(-np.log(right.clip(1e-7)).mean())
    found = {"log_loss": np.mean(losses)}
    if len(runs) > 1 and all(np.array_equal(run.positions, first.positions) for run in runs):
        together = decide(np.mean(kept, axis=0), first.targets.ndim == 2)
        found["ensemble"] = summary(first.targets, together, first.labels)["macro_f1"]
    return found


def probabilities(runs: Sequence[Planned]) -> pd.DataFrame:
    """A row for each run and test post, with `p_0`, `p_1` and so on in the order of the labels."""
    parts = [pd.DataFrame()]
    for run in runs:
        tested = unpack_predictions(run.record) if run.record and "test" in run.record else None
        if tested and tested.probabilities is not None:
            posts = pd.DataFrame(
                run.place | {"post": tested.positions, "label": tested.targets.tolist()}
            )
            parts.append(posts.join(pd.DataFrame(tested.probabilities).add_prefix("p_")))
    return pd.concat(parts, ignore_index=True)


def _against(scored: dict[int, Record], baseline: dict[int, Record]) -> dict[str, Any]:
    """Over the seeds that both have, on the same split."""
    seeds = [
        seed
        for seed in sorted(scored.keys() & baseline.keys())
        if scored[seed]["fingerprints"]["split"] == baseline[seed]["fingerprints"]["split"]
    ]
    if not seeds:
        return {}
    ours, theirs = [scored[seed] for seed in seeds], [baseline[seed] for seed in seeds]
    (low, high), p_value = paired_bootstrap(aligned_outcomes(ours), aligned_outcomes(theirs))
    return {
        "difference": np.mean(_scores(ours)) - np.mean(_scores(theirs)),
        "low": low,
        "high": high,
        "p_bootstrap": p_value,
        "p_t_test": t_test(_scores(ours), _scores(theirs)),
    }
