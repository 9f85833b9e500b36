"""Running a study's trials. None of them sees the test set."""

import gc
import tempfile
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import optuna
import torch
from optuna.distributions import distribution_to_json
from optuna.trial import FrozenTrial, TrialState

from hmc_emotion.experiments.shared_study import SharedStudy, open_study
from hmc_emotion.experiments.spaces import Space
from hmc_emotion.experiments.train import with_settings
from hmc_emotion.notices import muted, notice
from hmc_emotion.storage import digest
from hmc_emotion.training.hardware import on_main_process
from hmc_emotion.training.method import Fitted, Job
from hmc_emotion.training.methods import METHODS
from hmc_emotion.training.records import identity, resolved_settings
from hmc_emotion.training.trainer import DivergedError


@dataclass(frozen=True)
class Outcome:
    number: int
    job: Job
    fitted: Fitted
    seconds: float


def search_identity(job: Job, space: Space) -> dict[str, Any]:
    described = {name: distribution_to_json(each) for name, each in space.items()}
    return {name: value for name, value in identity(job).items() if name != "processes"} | {
        "space": digest(described)
    }


class Worker(AbstractContextManager["Worker"]):
    """Under `accelerate launch` all processes train each trial; the main one keeps the study."""

    shared: SharedStudy

    def __init__(self, job: Job, space: Space, storage: str) -> None:
        self.job, self.space, self.storage = job, space, storage
        self.name = f"{job.settings.method}-{digest(search_identity(job, space))}"
        self.kept: Outcome | None = None  # the best so far, if this worker trained it
        self._trial: Any = None
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        def connect() -> None:
            self.shared = self._stack.enter_context(
                open_study(self.storage, self.name, self._default_params())
            )

        on_main_process(connect)
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def run(self, total: int) -> FrozenTrial:
        """Run trials until `total` are finished. Returns the winner, whose lock is then held."""
        while asked := on_main_process(lambda: self._ask(total)):
            self._run_trial(*asked, total)
            gc.collect()
        winner = on_main_process(self._best)
        if winner is None:
            raise DivergedError("Every trial diverged or ran out of memory. Narrow the --space.")
        self._keep_only(winner)
        if not self.kept:  # so that the worker that has its weights gets to write them first
            on_main_process(lambda: self.shared.hold(winner.number))
        return winner

    def train(self, number: int, overrides: Mapping[str, Any], prune: bool = False) -> Outcome:
        with muted(), tempfile.TemporaryDirectory() as scratch:
            job, started = with_settings(self.job, overrides), time.monotonic()
            # A killed trial starts again, so checkpoints would only cost time and disk.
            unsaved = replace(job.settings, trainer={**job.settings.trainer, "save_strategy": "no"})
            running = replace(job, settings=unsaved, listener=self._report if prune else None)
            fitted = METHODS[job.settings.method].fit(running, Path(scratch))
        return Outcome(number, job, fitted, time.monotonic() - started)

    def _default_params(self) -> dict[str, Any]:
        """The first trial's settings, as far as they lie within the space."""
        defaults, params = resolved_settings(self.job.settings), {}
        for name, each in self.space.items():
            try:
                if each._contains(each.to_internal_repr(defaults[name])):
                    params[name] = defaults[name]
            except KeyError, ValueError:
                continue
        return params

    def _ask(self, total: int) -> tuple[int, dict[str, Any]] | None:
        trial = self._trial = self.shared.next_trial(total)
        if trial is None:
            return None
        # Seeded by the trial's number, so that a restart does not draw earlier points again.
        seed = (self.job.settings.trainer.get("seed", 0) + trial.number) % 2**32
        self.shared.study.sampler = optuna.samplers.TPESampler(n_startup_trials=4, seed=seed)
        names = self._default_params() if trial.number == 0 else self.space
        params = {name: trial._suggest(name, self.space[name]) for name in names}
        trial.set_user_attr("overrides", params if trial.number else {})
        return trial.number, trial.user_attrs["overrides"]

    def _report(self, validation: int, score: float) -> None:
        def decide() -> None:
            self._trial.report(score, validation)
            if self._trial.should_prune():
                raise optuna.TrialPruned

        on_main_process(decide)

    def _run_trial(self, number: int, overrides: dict[str, Any], total: int) -> None:
        outcome, state, verdict = None, TrialState.FAIL, "diverged"
        try:
            outcome = self.train(number, overrides, prune=True)
            state, verdict = (
                TrialState.COMPLETE,
                f"validation macro-F1 {outcome.fitted.validation_macro_f1:.3f}",
            )
        except optuna.TrialPruned:
            state, verdict = TrialState.PRUNED, "pruned"
        except DivergedError:
            pass
        except (MemoryError, RuntimeError) as error:
            if not isinstance(
                error, MemoryError | torch.OutOfMemoryError
            ) and "allocate memory" not in str(error):
                raise
            verdict = "out of memory"

        def tell() -> FrozenTrial | None:
            if state == TrialState.FAIL:
                self._trial.set_user_attr("failure", verdict)
            score = outcome.fitted.validation_macro_f1 if outcome else None
            self.shared.study.tell(self._trial, score, state)
            return self._best()

        best = on_main_process(tell)
        self._keep_only(best)
        if best and best.number == number:
            self.kept = outcome
        else:
            on_main_process(lambda: self.shared.release(number))
        shown = ", ".join(
            f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
            for name, value in overrides.items()
        )
        notice(f"Trial {number + 1} of {total}: {verdict} ({shown or 'the defaults'})")

    def _best(self) -> FrozenTrial | None:
        """Of equals the earliest, so the defaults are left only for a gain."""
        complete = self.shared.study.get_trials(states=[TrialState.COMPLETE])
        return max(complete, key=lambda trial: (trial.value, -trial.number), default=None)

    def _keep_only(self, best: FrozenTrial | None) -> None:
        if self.kept and best and self.kept.number != best.number:
            number, self.kept = self.kept.number, None
            on_main_process(lambda: self.shared.release(number))
