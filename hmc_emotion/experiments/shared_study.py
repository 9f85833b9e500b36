"""An Optuna study that any number of workers can share, and any of them can die in.

A worker holds a lock for the trial that it runs. The operating system or the database lets go of a
dead worker's locks, so a running trial whose lock is free is an orphan, and is run again.
"""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import optuna
import sqlalchemy
import xxhash
from filelock import FileLock, Timeout
from optuna.trial import TrialState

from hmc_emotion.errors import UserError, first_line, require_extra
from hmc_emotion.storage import FORMAT_VERSION, check_format

# A trial that keeps killing its worker, as when memory runs out, must not stop the search.
_MAX_ATTEMPTS = 3
_POLL_SECONDS = 0.2


class _FileLocks:
    def __init__(self, database: Path) -> None:
        self._folder = database.with_name(f".{database.name}.locks")
        self._folder.mkdir(parents=True, exist_ok=True)
        self._held: dict[str, FileLock] = {}

    def take(self, name: str) -> bool:
        lock = FileLock(self._folder / name)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return False
        self._held[name] = lock
        return True

    def release(self, name: str) -> None:
        self._held.pop(name).release()

    def close(self) -> None:
        for name in list(self._held):
            self.release(name)


class _PostgresLocks:
    def __init__(self, url: sqlalchemy.URL) -> None:
        engine = sqlalchemy.create_engine(
            url, poolclass=sqlalchemy.NullPool, isolation_level="AUTOCOMMIT"
        )
        self._connection = engine.connect()
        # So that the server notices in minutes, not hours, when a whole machine has gone.
        self._connection.exec_driver_sql(
            "SET tcp_keepalives_idle = 60; SET tcp_keepalives_interval = 10"
        )

    def take(self, name: str) -> bool:
        return self._call(sqlalchemy.func.pg_try_advisory_lock, name)

    def release(self, name: str) -> None:
        self._call(sqlalchemy.func.pg_advisory_unlock, name)

    def close(self) -> None:
        self._connection.close()

    def _call(self, function: Any, name: str) -> bool:
        key = sqlalchemy.cast(xxhash.xxh64_intdigest(name.encode()) >> 1, sqlalchemy.BigInteger)
        return bool(self._connection.scalar(sqlalchemy.select(function(key))))


class SharedStudy:
    def __init__(self, url: sqlalchemy.URL, name: str, first_params: dict[str, Any]) -> None:
        self._name = name
        is_sqlite = url.get_backend_name() == "sqlite"
        self._locks = _FileLocks(Path(str(url.database))) if is_sqlite else _PostgresLocks(url)
        with self._locked("setup"):  # workers that start together would race to make the tables
            self._storage = optuna.storages.RDBStorage(url.render_as_string(hide_password=False))
            self.study = optuna.create_study(
                storage=self._storage,
                study_name=name,
                direction="maximize",
                pruner=optuna.pruners.MedianPruner(n_startup_trials=2),
                load_if_exists=True,
            )
            check_format(
                self.study.user_attrs.get("format_version", FORMAT_VERSION), f"The study {name}"
            )
            if not self.study.trials:
                self.study.set_user_attr("format_version", FORMAT_VERSION)
                self.study.enqueue_trial(first_params)

    def next_trial(self, total: int) -> optuna.Trial | None:
        """A trial that is now this worker's, or None once all are finished."""
        while True:
            with self._locked(f"{self._name}-claim"):
                self._requeue_orphans()
                states = [trial.state for trial in self.study.get_trials(deepcopy=False)]
                if TrialState.WAITING in states or len(states) < total:
                    trial = self.study.ask()
                    self.hold(trial.number)
                    trial.set_user_attr("attempts", trial.user_attrs.get("attempts", 0) + 1)
                    return trial
            if TrialState.RUNNING not in states:
                return None
            time.sleep(5 * _POLL_SECONDS)

    def hold(self, number: int) -> None:
        self._wait_for(f"{self._name}-{number}")

    def release(self, number: int) -> None:
        self._locks.release(f"{self._name}-{number}")

    def close(self) -> None:
        self._locks.close()
        self._storage.engine.dispose()

    def _requeue_orphans(self) -> None:
        for trial in self.study.get_trials(deepcopy=False, states=[TrialState.RUNNING]):
            if not self._locks.take(f"{self._name}-{trial.number}"):
                continue
            # Its worker may have finished it, and let go, since the list was read.
            if self._storage.get_trial(trial._trial_id).state == TrialState.RUNNING:
                if trial.user_attrs.get("attempts", 0) < _MAX_ATTEMPTS:
                    self._storage.set_trial_state_values(trial._trial_id, TrialState.WAITING)
                else:
                    self._storage.set_trial_user_attr(
                        trial._trial_id, "failure", "killed repeatedly"
                    )
                    self._storage.set_trial_state_values(trial._trial_id, TrialState.FAIL)
            self.release(trial.number)

    def _wait_for(self, lock: str) -> None:
        while not self._locks.take(lock):
            time.sleep(_POLL_SECONDS)

    @contextmanager
    def _locked(self, lock: str) -> Iterator[None]:
        self._wait_for(lock)
        try:
            yield
        finally:
            self._locks.release(lock)


@contextmanager
def open_study(storage: str, name: str, first_params: dict[str, Any]) -> Iterator[SharedStudy]:
    """Open or make the study. No message that comes out of here holds the database's password."""
    url = parse_storage(storage)
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The reported value is ignored")  # a trial run again
            study = SharedStudy(url, name, first_params)
            try:
                yield study
            finally:
                study.close()
    except (sqlalchemy.exc.SQLAlchemyError, optuna.exceptions.StorageInternalError) as error:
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
