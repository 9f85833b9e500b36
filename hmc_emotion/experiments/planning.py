"""Which of a study's runs are done, which are to do, and which lack their data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from hmc_emotion.errors import MissingCorpusError, UserError
from hmc_emotion.experiments.run_records import Record
from hmc_emotion.experiments.spaces import search_space
from hmc_emotion.experiments.studies import Cell
from hmc_emotion.methods import prepare
from hmc_emotion.notices import count, muted, notice
from hmc_emotion.run_record import public_value
from hmc_emotion.storage import digest
from hmc_emotion.training.method import Method
from hmc_emotion.training.records import identity
from hmc_emotion.training.shelf import Shelf

_PRUNED_TRIAL_COST = 0.75  # of a whole run, on average


@dataclass
class Planned:
    cell: Cell
    job: Method | None = None  # None where a corpus is missing
    key: str | None = None  # covers the data, the encoder's weights and the defaults too
    record: Record | None = None
    tuned_by: Planned | None = None

    @property
    def state(self) -> str:
        if self.record:
            return (
                "diverged"
                if "test" not in self.record
                else "outdated"
                if self.is_outdated
                else "done"
            )
        return "to do" if self.job else "missing"

    @property
    def is_outdated(self) -> bool:
        """Whether its record is of an earlier way of training."""
        return bool(self.job and self.record and self.record.get("training", 1) < self.job.version)

    @property
    def encoder(self) -> str:
        """The one that the run really starts from; empty if it uses none."""
        if self.job:
            start = self.job.checkpoints.get("encoder")
            return str(public_value(start.name)) if start else ""
        return str(self.record["place"]["encoder"]) if self.record else self.cell.study_encoder

    @property
    def place(self) -> dict[str, Any]:
        cell = self.cell
        return {
            "corpus": cell.corpus,
            "encoder": self.encoder,
            "method": cell.name,
            "seed": cell.seed,
        }


def plan(cells: Iterable[Cell], records: Sequence[Record], refresh: bool = False) -> list[Planned]:
    """Prepare every run now, so that a mistake in the last does not wait for hours to show.

    Outdated runs are done again with `refresh`, or if they would stand beside current ones.
    """
    shelf = Shelf()
    missing: dict[str, None] = {}
    by_key, by_request = (
        {record[name]: record for record in records} for name in ("key", "request")
    )
    planned: dict[int, Planned] = {}
    for cell in cells:
        run = planned[id(cell)] = Planned(cell, tuned_by=planned.get(id(cell.tuned_by)))
        try:
            _prepare(run, shelf)
            run.record = by_key.get(run.key) or _with_earlier_defaults(run, by_request)
        except MissingCorpusError as error:
            missing[str(error)] = None
            run.record = by_request.get(cell.request)  # from a machine that had the corpus
        except UserError as error:
            raise UserError(f"{cell.name} on {cell.corpus}: {error}") from None
    for message in missing:
        notice(message)
    runs = list(planned.values())
    _check_same_splits(runs)
    places = [record["place"] for record in records]
    if changed := [run for run in runs if not run.record and run.place in places]:
        notice(
            f"Settings or data have changed for {count(len(changed), 'recorded run')}, "
            "now to do again."
        )
    outdated = [run for run in runs if run.is_outdated]
    is_mixed = any(run.job and run.job.version > 1 and not run.is_outdated for run in runs)
    if outdated and (refresh or is_mixed):
        notice(
            f"Training has changed since {count(len(outdated), 'recorded run')}, now to do again."
        )
        for run in outdated:
            run.record = None
    return runs


def _with_earlier_defaults(run: Planned, by_request: dict[str, Record]) -> Record | None:
    """The record of the same request and data, from before the method's defaults changed."""
    record = by_request.get(run.cell.request, {})
    is_same = run.job and record.get("fingerprints") == run.job.fingerprints
    return record if run.job and is_same and record.get("training", 1) < run.job.version else None


def _prepare(run: Planned, shelf: Shelf) -> None:
    cell, source = run.cell, run.tuned_by
    with muted():
        # All methods of a study are tested on the same posts, even one that needs no test set.
        job = prepare(cell.method, {"hold_out": True, **cell.values}, shelf)
    if source and not source.job:
        raise MissingCorpusError(f"{cell.name} is tuned as {source.cell.name}, which cannot run.")
    if cell.search:
        search_space(cell.search.space, job)
    run.job = job
    run.key = digest(identity(job), cell.search and cell.search.model_dump(), source and source.key)


def _check_same_splits(runs: Sequence[Planned]) -> None:
    first: dict[tuple[str, int], tuple[str, Method]] = {}
    for cell, job in ((run.cell, run.job) for run in runs if run.job):
        name, other = first.setdefault((cell.corpus, cell.seed), (cell.name, job))
        if job.fingerprints["split"] == other.fingerprints["split"]:
            continue
        advice = (
            "Give preset, split_seed, train_size and the columns under `settings` or the corpus, "
            "not under a method."
        )
        if job.split == other.split and job.posts.fingerprint == other.posts.fingerprint:
            advice = (
                "One starts from a model that has learned some of the held-out posts, and cannot "
                "be tested on those. Give it another encoder, or a study of its own."
            )
        raise UserError(f"{name} and {cell.name} would split {cell.corpus} differently. {advice}")


def overview(runs: Sequence[Planned]) -> pd.DataFrame:
    """Each run's state, and the minutes that it may take. A first stage is counted once."""
    rows, stages = [], set[str]()
    for run in runs:
        seconds = 0.0
        if run.job and not run.record:
            trials = run.cell.search.trials if run.cell.search else 0
            seconds = run.job.seconds() * max(1, trials * _PRUNED_TRIAL_COST)
            new = {digest(identity(stage)): stage for stage in run.job.stages}
            seconds += sum(new[key].seconds() for key in new.keys() - stages)
            stages |= new.keys()
        rows.append(run.place | {"state": run.state, "minutes": seconds / 60})
    return pd.DataFrame(rows)
