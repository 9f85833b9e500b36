"""An Optuna study that any number of workers can share, and any of them can die in.

A worker's trial has a heartbeat. Optuna fails one whose heartbeat has stopped, and queues it again.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import optuna
import sqlalchemy
from optuna.exceptions import ExperimentalWarning, StorageInternalError, UpdateFinishedTrialError
from optuna.storages import RetryHeartbeatStaleTrialCallback as Retry
from optuna.trial import FrozenTrial, TrialState
from tenacity import Retrying, retry_if_not_exception_type, stop_after_attempt, wait_random

from hmc_emotion.errors import UserError, first_line, require_extra
from hmc_emotion.storage import FORMAT_VERSION, check_format

# A trial that keeps killing its worker, as when memory runs out, must not stop the search.
_MAX_ATTEMPTS = 3
_HEARTBEAT_SECONDS, _GRACE_SECONDS = 2, 20


class _SurplusError(Exception):
    """Another worker took the last trial at the same moment."""


# Workers that start together race to make the tables.
_patiently = Retrying(
    retry=retry_if_not_exception_type(UserError),
    stop=stop_after_attempt(4),
    wait=wait_random(0.1, 1),
    reraise=True,
)


class SharedStudy:
    def __init__(self, url: sqlalchemy.URL, name: str) -> None:
        self._retry = Retry(max_retry=_MAX_ATTEMPTS - 1)
        self.storage = optuna.storages.RDBStorage(
            url.render_as_string(hide_password=False),
            heartbeat_interval=_HEARTBEAT_SECONDS,
            grace_period=_GRACE_SECONDS,
            heartbeat_stale_trial_callback=self._retry,
        )
        self.study = optuna.create_study(
            storage=self.storage,
            study_name=name,
            direction="maximize",
            pruner=optuna.pruners.MedianPruner(n_startup_trials=2),
            load_if_exists=True,
        )
        check_format(self.study.user_attrs.get("format_version", 1), f"The study {name}")
        self.study.set_user_attr("format_version", FORMAT_VERSION)
        self._queue_release_1_trials()

    def trials(self) -> list[FrozenTrial]:
        """The last attempt at each trial, in the order of the first."""
        counted = (each for each in self.study.trials if "surplus" not in each.user_attrs)
        return list({_first_attempt(each): each for each in counted}.values())

    def run(self, objective: Callable[[optuna.Trial, int], float], total: int) -> None:
        """Work until `total` trials are finished. `objective` gets each with its place, from 0."""

        def attempt(trial: optuna.Trial) -> float:
            place = [each.number for each in self.trials()].index(trial.number)
            if place >= total:
                trial.set_user_attr("surplus", True)
                raise _SurplusError
            try:
                return objective(trial, place)
            except optuna.TrialPruned:
                raise
            except BaseException:  # such as Ctrl-C, which says nothing of the trial
                self._retry(self.study, self.trials()[place])
                raise

        while True:
            optuna.storages.fail_stale_trials(self.study)
            states = [each.state for each in self.trials()[:total]]
            if TrialState.WAITING in states or len(states) < total:
                with suppress(UpdateFinishedTrialError):  # we slept, and were taken for dead
                    self.study.optimize(
                        attempt, n_trials=1, catch=_SurplusError, gc_after_trial=True
                    )
            elif TrialState.RUNNING in states:
                time.sleep(0.5)
            else:
                return

    def _queue_release_1_trials(self) -> None:
        """Release 0.1.0 held a lock for a trial, so one that it left running has no heartbeat."""
        for trial in self.study.get_trials(states=[TrialState.RUNNING]):
            if "attempts" in trial.user_attrs and _first_attempt(trial) == trial.number:
                self.study.tell(trial.number, state=TrialState.FAIL, skip_if_finished=True)
                self._retry(self.study, trial)


def _first_attempt(trial: FrozenTrial) -> int:
    return next(iter(Retry.retry_history(trial)), trial.number)


@contextmanager
def open_study(storage: str, name: str) -> Iterator[SharedStudy]:
    """Open or make the study. No message that comes out of here holds the database's password."""
    url = parse_storage(storage)
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            shared = _patiently(SharedStudy, url, name)
            try:
                yield shared
            finally:
                shared.storage.engine.dispose()
    except (sqlalchemy.exc.SQLAlchemyError, StorageInternalError) as error:
        cause = first_line(getattr(error, "orig", None) or error)
        place = url.set(query={}).render_as_string(hide_password=True)
        raise UserError(f"Cannot use the study in {place}: {cause}") from None
    finally:
        optuna.logging.set_verbosity(verbosity)


def parse_storage(storage: str) -> sqlalchemy.URL:
    forms = (
        "Give sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE, "
        "with any @ in the password as %40."
    )
    try:
        url = sqlalchemy.make_url(storage)
    except sqlalchemy.exc.ArgumentError, ValueError:
        raise UserError(f"--storage is not a database URL. {forms}") from None
    if url.drivername == "sqlite" and url.database and url.database != ":memory:":
        return url
    if not url.drivername.startswith("postgres") or "@" in (url.host or ""):
        raise UserError(f"--storage is not supported. {forms}")
    require_extra("postgres", "psycopg")
    return url.set(drivername="postgresql+psycopg")
