"""Our search beside stock `Trainer.hyperparameter_search`, on one split of FLU2013 with MiniLM.

The peer runs ten trials of its default space and pruner, validates each epoch, and is told to
maximise macro-F1. It is credited with the best score of any epoch, though it keeps no model.
Ours runs with its defaults.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import optuna
from harness import COMMAND, ENCODERS, last_json, measure, record, run_script, split_table

STOCK_TRIALS = 10


def stock_search(table: str, folder: str) -> None:
    from stock_training import tokenized_splits
    from transformers import (
        AutoModelForSequenceClassification,
        AutoTokenizer,
        Trainer,
        TrainingArguments,
    )

    from hmc_emotion.training.trainer import compute_metrics

    tokenizer, scores = AutoTokenizer.from_pretrained(ENCODERS["minilm"]), []
    posts = tokenized_splits(table, tokenizer)

    def objective(metrics: dict[str, float]) -> float:
        scores.append((time.time(), metrics["eval_macro_f1"]))
        return metrics["eval_macro_f1"]

    Trainer(
        model_init=lambda: AutoModelForSequenceClassification.from_pretrained(ENCODERS["minilm"]),
        args=TrainingArguments(folder, eval_strategy="epoch", save_strategy="no"),
        train_dataset=posts["train"],
        eval_dataset=posts["validation"],
        processing_class=tokenizer,
        compute_metrics=compute_metrics,
    ).hyperparameter_search(
        compute_objective=objective,
        direction="maximize",
        n_trials=STOCK_TRIALS,
        sampler=optuna.samplers.TPESampler(seed=0),
    )
    print(f"\n{json.dumps(scores)}")


def row(
    name: str, scores: list[Any], started: float, seconds: float, target: float
) -> dict[str, Any]:
    reached = [moment - started for moment, score in scores if score >= target - 1e-9]
    return {
        "contender": name,
        "best_validation_macro_f1": round(max(score for _, score in scores), 4),
        "seconds_to_stock_best": round(min(reached)) if reached else None,
        "seconds_for_all_trials": round(seconds),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        table = split_table("flu2013", Path(scratch))
        started = time.time()
        ours = measure(
            *COMMAND,
            "search",
            "baseline",
            "--data",
            "flu2013",
            "--output_dir",
            f"{scratch}/ours",
        )
        study = optuna.load_study(study_name=None, storage=f"sqlite:///{scratch}/ours/study.db")
        finished = study.get_trials(states=[optuna.trial.TrialState.COMPLETE])
        scores = [
            (trial.datetime_complete.astimezone().timestamp(), trial.value) for trial in finished
        ]
        print(
            f"Ours, by second: {[(round(at - started), round(x, 4)) for at, x in scores]}",
            flush=True,
        )

        stock_started = time.time()
        stock = measure(sys.executable, __file__, "--stock", table, scratch)
    target = max(score for _, score in last_json(stock))
    rows = [
        row("stock", last_json(stock), stock_started, stock.seconds, target),
        row("ours", scores, started, ours.seconds, target),
    ]
    record("search", rows)


if __name__ == "__main__":
    run_script(__doc__, main, stock_search)
