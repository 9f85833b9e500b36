"""Running a study's trials. None of them sees the test set."""

import math
import tempfile
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import optuna
import torch
from filelock import FileLock
from optuna.distributions import (
    CategoricalDistribution,
    FloatDistribution,
    distribution_to_json,
)
from optuna.trial import FrozenTrial, TrialState

from hmc_emotion.experiments.shared_study import SharedStudy, open_study
from hmc_emotion.experiments.spaces import Space
from hmc_emotion.notices import muted, notice
from hmc_emotion.processes import is_main_process, on_main_process
from hmc_emotion.storage import digest
from hmc_emotion.training.callbacks import Report
from hmc_emotion.training.method import Fitted, Method
from hmc_emotion.training.records import identity, resolved_settings
from hmc_emotion.training.run import fit
from hmc_emotion.training.trackers import tracker_names
from hmc_emotion.training.trainer import DivergedError


@dataclass(frozen=True)
class Outcome:
    number: int
    job: Method
    fitted: Fitted


def search_identity(job: Method, space: Space) -> dict[str, Any]:
    described = {name: distribution_to_json(each) for name, each in space.items()}
    return {name: value for name, value in identity(job).items() if name != "processes"} | {
        "space": digest(described)
    }


class Worker(AbstractContextManager["Worker"]):
    """Under `accelerate launch` all processes train each trial; the main one keeps the study."""

    shared: SharedStudy

    def __init__(self, job: Method, space: Space, folder: Path, storage: str | None = None) -> None:
        self.job, self.space, self.folder = job, space, folder
        self.storage = storage or f"sqlite:///{folder.resolve() / 'study.db'}"
        self.name = f"{job.name}-{digest(search_identity(job, space))}"
        self.kept: Outcome | None = None  # the best that this worker has trained
        self._trial: Any = None
        self._stack, self._holding = ExitStack(), ExitStack()

    def __enter__(self) -> Self:
        if is_main_process():
            self.folder.mkdir(parents=True, exist_ok=True)
            self._stack.push(self._holding)

        def connect() -> None:
            self.shared = self._stack.enter_context(open_study(self.storage, self.name))

        on_main_process(connect)
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def run(self, total: int) -> FrozenTrial:
        """Run trials until `total` are finished. Returns the winner, whose lock is then held."""
        if is_main_process():
            self.shared.run(lambda trial, place: self._lead(trial, place, total), total)
            on_main_process(lambda: None)
        else:
            while asked := on_main_process(lambda: None):
                self._attempt(*asked)
        winner = on_main_process(self._best)
        if winner is None:
            raise DivergedError("Every trial diverged or ran out of memory. Narrow the --space.")
        if not self.kept or self.kept.number != winner.number:
            self.kept = None
            self._hold(winner.number)  # after the worker that has its weights has written them
        return winner

    def train(self, number: int, overrides: Mapping[str, Any], prune: bool = False) -> Outcome:
        with muted(), tempfile.TemporaryDirectory() as scratch:
            job = self.job.with_settings(overrides)
            job.callbacks += [Report(self._report)] if prune else []
            logs = self.folder / "logs" / f"trial-{number + 1}"
            # A killed trial starts again, so checkpoints would only cost time and disk.
            asked, job.trainer = job.trainer, job.trainer | {"save_strategy": "no"}
            job.trainer["run_name"] = f"{asked.get('run_name', self.name)}-{logs.name}"
            fitted = fit(job, logs if tracker_names(asked) else Path(scratch))
            job.trainer = asked
        return Outcome(number, job, fitted)

    def _lead(self, trial: optuna.Trial, place: int, total: int) -> float:
        """The objective. A failed trial's is NaN."""
        self._trial, overrides = trial, self._choose(trial, place)
        trial.set_user_attr("overrides", overrides)
        score, verdict = self._attempt(*on_main_process(lambda: (trial.number, overrides)))
        shown = ", ".join(
            f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
            for name, value in overrides.items()
        )
        notice(f"Trial {place + 1} of {total}: {verdict} ({shown or 'the defaults'})")
        if verdict == "pruned":
            raise optuna.TrialPruned
        if math.isnan(score):
            trial.set_user_attr("failure", verdict)
        return score

    def _choose(self, trial: optuna.Trial, place: int) -> dict[str, Any]:
        # Seeded by the trial's number, so that a restart does not draw earlier points again.
        seed = (self.job.trainer.get("seed", 0) + trial.number) % 2**32
        sampler, defaults = optuna.samplers.TPESampler(n_startup_trials=4, seed=seed), {}
        # The first trial is the defaults, which it records as far as they lie within the space.
        for name, value in resolved_settings(self.job).items() if place == 0 else ():
            with suppress(KeyError, ValueError):
                within: Any = {name: self.space[name]}
                optuna.create_trial(value=0, params={name: value}, distributions=within)
                defaults[name] = value
        self.shared.study.sampler = optuna.samplers.PartialFixedSampler(defaults, sampler)
        params = {
            name: _suggest(trial, name, self.space) for name in (self.space if place else defaults)
        }
        return params if place else {}

    def _attempt(self, number: int, overrides: dict[str, Any]) -> tuple[float, str]:
        try:
            outcome = self.train(number, overrides, prune=True)
        except optuna.TrialPruned:
            return math.nan, "pruned"
        except DivergedError:
            return math.nan, "diverged"
        except (MemoryError, RuntimeError) as error:
            # torch's wording on Linux and macOS, then on Windows.
            says_so = "allocate memory" in str(error) or "not enough memory" in str(error)
            if says_so or isinstance(error, MemoryError | torch.OutOfMemoryError):
                return math.nan, "out of memory"
            raise
        score = outcome.fitted.validation_macro_f1
        outcome.fitted.track({"validation": {"macro_f1": score}})
        if not self.kept or score > self.kept.fitted.validation_macro_f1:
            self.kept = outcome
            self._hold(number)
        return score, f"validation macro-F1 {score:.3f}"

    def _hold(self, number: int) -> None:
        if is_main_process():
            self._holding.close()
            self._holding.enter_context(FileLock(self.folder / ".locks" / f"{self.name}-{number}"))

    def _report(self, validation: int, score: float) -> None:
        def decide() -> None:
            self._trial.report(score, validation)
            if self._trial.should_prune():
                raise optuna.TrialPruned

        on_main_process(decide)

    def _best(self) -> FrozenTrial | None:
        """Of equals the earliest, so the defaults are left only for a gain."""
        complete = [each for each in self.shared.trials() if each.state == TrialState.COMPLETE]
        return max(complete, key=lambda trial: trial.values, default=None)


def _suggest(trial: optuna.Trial, name: str, space: Space) -> Any:
    """`study.ask` would take the distributions, but only `study.optimize` has a heartbeat."""
    if isinstance(each := space[name], CategoricalDistribution):
        return trial.suggest_categorical(name, each.choices)
    suggest: Any = trial.suggest_float if isinstance(each, FloatDistribution) else trial.suggest_int
    return suggest(name, each.low, each.high, log=each.log)
