"""`compare`: run what a study still lacks, and report on all of it."""

import re
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from hmc_emotion.errors import UserError
from hmc_emotion.evaluation.scores import summary
from hmc_emotion.experiments.planning import Planned, overview, plan
from hmc_emotion.experiments.reports import write_reports
from hmc_emotion.experiments.results import probabilities, results_table
from hmc_emotion.experiments.run_records import (
    RECORDS,
    Record,
    append_record,
    pack_predictions,
    read_records,
)
from hmc_emotion.experiments.spaces import search_space
from hmc_emotion.experiments.studies import cells, read_study
from hmc_emotion.experiments.trials import Outcome, Worker
from hmc_emotion.inference.streaming import outputs_with_progress
from hmc_emotion.notices import muted, notice
from hmc_emotion.output_folder import check_own_folder, claimed, remove_checkpoints
from hmc_emotion.processes import process_count
from hmc_emotion.run_record import public_value, versions
from hmc_emotion.storage import exclusive
from hmc_emotion.training.method import Method
from hmc_emotion.training.records import identity, public_settings
from hmc_emotion.training.run import finish, fit
from hmc_emotion.training.trackers import tracker_names
from hmc_emotion.training.trainer import DivergedError


@dataclass(frozen=True)
class Comparison:
    output_dir: Path
    runs: pd.DataFrame  # each run's state, and the estimated minutes of those to do
    results: pd.DataFrame  # as in report.csv
    probabilities: pd.DataFrame  # of each run, for each of its test posts


def compare(
    study: str | Path | Mapping[str, Any],
    output_dir: str | Path,
    dry_run: bool = False,
    keep_weights: bool = False,
    seeds: int | None = None,
    trials: int | None = None,
    refresh: bool = False,
    **overrides: Any,
) -> Comparison:
    """Run the study's missing runs, and write `report.md`, `.csv`, `.tex` and `.html`.

    Args:
        study: A YAML file, or its mapping.
        dry_run: Only plan. Nothing is trained or written.
        keep_weights: Keep each new run's model under `output_dir/models`.
        seeds: A number of seeds, in place of the study's.
        trials: The trials of each search, in place of the study's.
        refresh: Do again the runs that an earlier release trained in another way.
        overrides: Settings of `train`, for every run.
    """
    if process_count() > 1:
        raise UserError("`compare` runs in one process. Start it without `accelerate launch`.")
    folder, described = Path(output_dir), read_study(study, seeds)
    check_own_folder(folder, RECORDS)
    home = Path() if isinstance(study, Mapping) else Path(study).parent
    runs = plan(cells(described, home, overrides, trials), read_records(folder), refresh)
    if dry_run:
        return Comparison(
            folder, overview(runs), results_table(described, runs), probabilities(runs)
        )

    with exclusive(folder / ".lock", folder):
        (folder / RECORDS).touch()
        to_do = [(run, run.job) for run in runs if run.job and not run.record]
        minutes = overview([run for run, _ in to_do]).get("minutes")
        for position, (run, job) in enumerate(to_do, start=1):
            cell, left = run.cell, minutes[position - 1 :].sum()
            notice(
                f"Run {position} of {len(to_do)}, roughly {max(1, left):.0f} min left: "
                f"{cell.name} on {cell.corpus}, {run.encoder or 'no encoder'}, seed {cell.seed}"
            )
            run.record = _carry_out(run, job, folder, keep_weights)
            append_record(folder, run.record)
            shutil.rmtree(folder / "work" / str(run.key), ignore_errors=True)
        shutil.rmtree(folder / "work", ignore_errors=True)
        results = results_table(described, runs)
        if caveat := _caveat(runs):
            notice(caveat)
        write_reports(described, results, caveat, folder)
    return Comparison(folder, overview(runs), results, probabilities(runs))


def _caveat(runs: Sequence[Planned]) -> str:
    sources = {run.cell.corpus: run.job.posts.origin.corpus for run in runs if run.job}
    samples = ", ".join(name for name, source in sources.items() if source and source.bundled)
    caveats = [f"The posts of {samples} are made up, so their scores are no results."] * bool(
        samples
    )
    if any(run.is_outdated for run in runs):
        caveats.append(
            "Outdated runs were trained in another way, by an earlier release; --refresh does "
            "them again."
        )
    return " ".join(caveats)


def _carry_out(run: Planned, job: Method, folder: Path, keep_weights: bool) -> Record:
    cell, started = run.cell, time.monotonic()
    record = {"place": run.place, "key": run.key, "request": cell.request, "training": job.version}
    name = re.sub(r"[^\w.]+", "-", f"{cell.corpus} {run.encoder.split('/')[-1]} {cell.name}")
    name = f"{name[:150].strip('.-')}-{cell.seed}-{str(run.key)[:6]}"
    # Trackers write where the checkpoints are, and their logs must outlast the run.
    work = folder / "logs" / name if tracker_names(job.trainer) else folder / "work" / str(run.key)
    tuned = run.tuned_by.record.get("tuned", {}) if run.tuned_by and run.tuned_by.record else {}
    try:
        trained, tuned = _train(job, run, tuned, work)
    except DivergedError:
        notice("It diverged. The study goes on.")
        return record

    job, fitted, seconds = trained.job, trained.fitted, time.monotonic() - started
    test = job.splits.test
    outputs = outputs_with_progress(fitted.classifier, test.texts, "Scoring the test set")
    predictions, outputs, test = test.decide(outputs), test.grouped(outputs), test.merged()
    scores = {
        "validation": {"macro_f1": fitted.validation_macro_f1},
        "test": {"rows": len(test), **summary(test.targets, predictions, len(test.label_names))},
    }
    if keep_weights:
        with claimed(folder / "models" / name, identity(job), overwrite=True):
            finish(job, fitted, folder / "models" / name)
    else:
        fitted.track(scores)
    remove_checkpoints(work)
    return record | {
        "settings": {"method": job.name, **public_settings(job)},
        "tuned": public_value(tuned),
        "fingerprints": job.fingerprints,
        **scores,
        "seconds": round(seconds, 1),
        "facts": fitted.facts,
        "versions": versions(),
        "test_predictions": pack_predictions(test, predictions, outputs),
    }


def _train(
    job: Method, run: Planned, tuned: dict[str, Any], work: Path
) -> tuple[Outcome, dict[str, Any]]:
    """The model, and the settings that a search chose for it."""
    with muted():
        job = job.with_settings(tuned) if tuned else job
        if not run.cell.search:
            if tracker_names(job.trainer):
                job.trainer.setdefault("run_name", work.name)
            return Outcome(0, job, fit(job, work)), tuned
    with Worker(job, search_space(run.cell.search.space, job), work) as worker:
        winner = worker.run(run.cell.search.trials)
        won = worker.kept or worker.train(winner.number, winner.user_attrs["overrides"])
    return won, tuned | winner.user_attrs["overrides"]
