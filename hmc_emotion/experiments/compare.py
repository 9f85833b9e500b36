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
from hmc_emotion.evaluation.scores import decide, summary
from hmc_emotion.experiments.planning import Planned, overview, plan
from hmc_emotion.experiments.reports import write_reports
from hmc_emotion.experiments.results import results_table
from hmc_emotion.experiments.run_records import (
    RECORDS,
    Record,
    append_record,
    pack_predictions,
    read_records,
)
from hmc_emotion.experiments.spaces import search_space
from hmc_emotion.experiments.studies import cells, read_study
from hmc_emotion.experiments.train import with_settings
from hmc_emotion.experiments.trials import Outcome, Worker
from hmc_emotion.notices import muted, notice
from hmc_emotion.output_folder import check_own_folder, claimed
from hmc_emotion.storage import exclusive
from hmc_emotion.training.hardware import process_count
from hmc_emotion.training.method import Job
from hmc_emotion.training.methods import METHODS
from hmc_emotion.training.records import identity, public_settings, public_value, versions
from hmc_emotion.training.run import finish
from hmc_emotion.training.trainer import DivergedError


@dataclass(frozen=True)
class Comparison:
    output_dir: Path
    runs: pd.DataFrame  # each run's state, and the estimated minutes of those to do
    results: pd.DataFrame  # as in report.csv


def compare(
    study: str | Path | Mapping[str, Any],
    output_dir: str | Path,
    dry_run: bool = False,
    keep_weights: bool = False,
    seeds: int | None = None,
    trials: int | None = None,
    **overrides: Any,
) -> Comparison:
    """Run the study's missing runs, and write `report.md`, `.csv`, `.tex` and `.html`.

    Args:
        study: A YAML file, or its mapping.
        dry_run: Only plan. Nothing is trained or written.
        keep_weights: Keep each new run's model under `output_dir/models`.
        seeds: A number of seeds, in place of the study's.
        trials: The trials of each search, in place of the study's.
        overrides: Settings of `train`, for every run.
    """
    if process_count() > 1:
        raise UserError("`compare` runs in one process. Start it without `accelerate launch`.")
    folder, described = Path(output_dir), read_study(study, seeds)
    check_own_folder(folder, RECORDS)
    home = Path() if isinstance(study, Mapping) else Path(study).parent
    runs = plan(cells(described, home, overrides, trials), read_records(folder))
    if dry_run:
        return Comparison(folder, overview(runs), results_table(described, runs))

    with exclusive(folder / ".lock", folder):
        (folder / RECORDS).touch()
        to_do = [run for run in runs if run.state == "to do"]
        minutes = overview(to_do).get("minutes")
        for position, run in enumerate(to_do, start=1):
            cell, left = run.cell, minutes[position - 1 :].sum()
            notice(
                f"Run {position} of {len(to_do)}, roughly {max(1, left):.0f} min left: "
                f"{cell.name} on {cell.corpus}, {run.encoder or 'no encoder'}, seed {cell.seed}"
            )
            run.record = _carry_out(run, folder, keep_weights)
            append_record(folder, run.record)
            shutil.rmtree(folder / "work" / str(run.key), ignore_errors=True)
        shutil.rmtree(folder / "work", ignore_errors=True)
        results = results_table(described, runs)
        if caveat := _caveat(runs):
            notice(caveat)
        write_reports(described, results, caveat, folder)
    return Comparison(folder, overview(runs), results)


def _caveat(runs: Sequence[Planned]) -> str:
    sources = {run.cell.corpus: run.job.posts.origin.corpus for run in runs if run.job}
    samples = ", ".join(name for name, source in sources.items() if source and source.bundled)
    return samples and f"The posts of {samples} are made up, so their scores are no results."


def _carry_out(run: Planned, folder: Path, keep_weights: bool) -> Record:
    assert run.job
    cell, work, started = run.cell, folder / "work" / str(run.key), time.monotonic()
    record = {"place": run.place, "key": run.key, "request": cell.request}
    tuned = run.tuned_by.record.get("tuned", {}) if run.tuned_by and run.tuned_by.record else {}
    try:
        trained, tuned = _train(run.job, run, tuned, work)
    except DivergedError:
        notice("It diverged. The study goes on.")
        return record

    job, fitted, seconds = trained.job, trained.fitted, time.monotonic() - started
    test = job.splits.test
    predictions = decide(fitted.classifier.predict_proba(test.texts), test.multi_label)
    if keep_weights:
        name = re.sub(r"[^\w.]+", "-", f"{cell.corpus} {run.encoder.split('/')[-1]} {cell.name}")
        kept = folder / "models" / f"{name[:150].strip('.-')}-{cell.seed}-{str(run.key)[:6]}"
        with claimed(kept, identity(job), overwrite=True):
            finish(job, METHODS[cell.method], fitted, kept, trained.seconds)
    return record | {
        "settings": {"method": cell.method, **public_settings(job.settings)},
        "tuned": public_value(tuned),
        "fingerprints": job.fingerprints,
        "validation": {"macro_f1": fitted.validation_macro_f1},
        "test": {"rows": len(test), **summary(test.targets, predictions, len(test.label_names))},
        "seconds": round(seconds, 1),
        "facts": fitted.facts,
        "versions": versions(),
        "test_predictions": pack_predictions(test, predictions),
    }


def _train(
    job: Job, run: Planned, tuned: dict[str, Any], work: Path
) -> tuple[Outcome, dict[str, Any]]:
    """The model, and the settings that a search chose for it."""
    with muted():
        job = with_settings(job, tuned) if tuned else job
        if not run.cell.search:
            started = time.monotonic()
            fitted = METHODS[job.settings.method].fit(job, work)
            return Outcome(0, job, fitted, time.monotonic() - started), tuned
    space = search_space(run.cell.search.space, job)
    with Worker(job, space, f"sqlite:///{work.resolve() / 'study.db'}") as worker:
        winner = worker.run(run.cell.search.trials)
        won = worker.kept or worker.train(winner.number, winner.user_attrs["overrides"])
    return won, tuned | winner.user_attrs["overrides"]
