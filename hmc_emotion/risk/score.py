"""`risk score`: eRisk's measures of decisions, of their timing, and of the ranking."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from hmc_emotion.data.corpora.erisk import read_truth
from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.tables import Table, opened, read_table
from hmc_emotion.data.labels import label_key, label_keys, tidy
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.errors import UserError
from hmc_emotion.notices import count, notice

SEEN = "seen_in"
_PENALTY_RATE = 0.0078
_WANTED = [
    *(Wanted.named(name, name, has_flag=False) for name in ("subject", "decision", "k")),
    *(Wanted.named(name, name, required=False) for name in ("label", "score", SEEN, "run", "rule")),
]


def risk_score(
    decisions: str | Path | pd.DataFrame, truth: str | Path | None = None
) -> dict[str, Any]:
    """Score a table of `subject, label, decision, k, score`. What is undefined is None.

    Users whom `risk_replay` marked as the model's training or validation users are left out.
    For several runs of `risk_submit`, `runs` lists the scores of each.

    Args:
        truth: eRisk's truth file, of subjects and labels, in place of a `label` column.
    """
    if isinstance(decisions, pd.DataFrame):
        table = Table.of("the DataFrame", decisions, _WANTED)
    else:
        with opened(decisions, None) as file:
            table = read_table(file, ReadOptions(), _WANTED)
    if truth:
        table = _with_truth(table, Path(truth))
    elif not table.roles["label"]:
        raise UserError(
            f"{table.name} has no column 'label'. Give a file of subjects and labels with --truth."
        )
    runs = pd.Series(label_keys(table, "run"))
    if runs.nunique() <= 1:
        return _scores(table)
    parts = {run: table.take(rows.index) for run, rows in runs.groupby(runs, sort=False)}
    return {
        "runs": [
            {"run": int(run) if str(run).isdecimal() else run, "rule": part.role_cells("rule")[0]}
            | _scores(replace(part, name=f"{table.name} (run {run})"))
            for run, part in parts.items()
        ]
    }


def _with_truth(table: Table, path: Path) -> Table:
    truth, subjects = read_truth(path), list(map(tidy, table.role_cells("subject")))
    if not truth.keys() & set(subjects):
        raise UserError(f"{path} names no subject of {table.name}. Give its own with --truth.")
    if absent := truth.keys() - set(subjects):
        notice(f"{table.name}: no decision on {count(len(absent), 'subject')} of {path}.")
    frame = table.frame.assign(label=[truth.get(subject) for subject in subjects])
    return Table(table.name, frame, table.roles | {"label": ["label"]})


def _scores(table: Table) -> dict[str, Any]:
    rows = _checked(table)
    for left_out, reason in (
        (rows["label"].isna(), "without a label"),
        (rows[SEEN].isin(["train", "validation"]), "whom the model was trained or validated on"),
    ):
        if number := int(left_out.loc[rows.index].sum()):
            notice(f"{table.name}: left out {count(number, 'user')} {reason}.")
            rows = rows[~left_out.loc[rows.index]]
    if rows.empty:
        raise UserError(f"{table.name} has no labelled user whom the model has not learned from.")
    return {"subjects": len(rows), **erisk_scores(rows)}


def erisk_scores(rows: pd.DataFrame) -> dict[str, float | None]:
    at_risk, alerted = (rows[name].to_numpy(bool) for name in ("label", "decision"))
    delays = rows["k"].to_numpy(float)[at_risk & alerted]
    hits, false_alarms, misses = len(delays), np.sum(alerted & ~at_risk), np.sum(at_risk & ~alerted)
    f1 = 2 * hits / max(2 * hits + false_alarms + misses, 1)
    scores: dict[str, Any] = {
        "precision": hits / max(alerted.sum(), 1),
        "recall": hits / max(at_risk.sum(), 1),
        "f1": f1,
    }
    for deadline in (5, 50):
        costs = false_alarms * at_risk.mean() + misses + expit(delays - deadline).sum()
        scores[f"erde_{deadline}"] = costs / len(rows)
    penalty = np.median(2 * expit(_PENALTY_RATE * (delays - 1)) - 1) if hits else np.nan
    scores |= {
        "latency_tp": np.median(delays) if hits else np.nan,
        "median_penalty": penalty,
        "speed": 1 - penalty,
        "latency_weighted_f1": f1 * (1 - penalty),
        **_ranking(at_risk, rows["score"].to_numpy(float)),
    }
    return {name: None if np.isnan(value) else float(value) for name, value in scores.items()}


def _ranking(at_risk: Any, scores: Any) -> dict[str, float]:
    # Tied users share their relevance, so that the order of the rows does not matter.
    relevance = pd.Series(at_risk).groupby(scores).transform("mean").to_numpy(float)
    ranked, ideal = relevance[np.argsort(-scores)], np.sort(at_risk)[::-1]
    # Unlike scikit-learn's, eRisk's gain discounts neither of the first two ranks.
    discounts = 1 / np.log2(np.arange(1, len(ranked) + 1).clip(min=2))
    measures = dict.fromkeys(["p_at_10", "ndcg_at_10", "ndcg_at_100"], np.nan)
    for depth in (10, 100):
        if len(ranked) >= depth and not np.isnan(scores).any():
            measures["p_at_10"] = ranked[:10].mean()
            gain, best = (each[:depth] @ discounts[:depth] for each in (ranked, ideal))
            measures[f"ndcg_at_{depth}"] = gain / best if best else np.nan
    return measures


def _checked(table: Table) -> pd.DataFrame:
    def cells(role: str) -> pd.Series:
        return pd.Series(table.role_cells(role), dtype=str)

    def refuse(wrong: pd.Series, reason: str) -> None:
        if wrong.any():
            raise UserError(f"{table.name}, row {table.frame.index[wrong.argmax()]}: {reason}.")

    refuse(cells("subject").map(tidy).duplicated(), "a second row for this subject. Keep one")
    rows, blank = pd.DataFrame({SEEN: cells(SEEN).map(label_key)}), {}
    for role in ("label", "decision", "k", "score"):
        given = cells(role).map(label_key).astype(str).replace({"true": "1", "false": "0"})
        rows[role] = pd.to_numeric(given.str.replace(",", "."), errors="coerce")
        blank[role] = given == ""
    refuse(~(rows["label"].isin([0, 1]) | blank["label"]), "label must be 0 or 1")
    refuse(~rows["decision"].isin([0, 1]), "decision must be 0 or 1")
    is_count = (rows["k"] >= 1) & (rows["k"] % 1 == 0)
    refuse((rows["decision"] == 1) & ~is_count, "k must be the number of posts seen, 1 or more")
    refuse(rows["score"].isna() & ~blank["score"].all(), "score must be a number")
    return rows
