"""`search`: the best settings for a method, and the model that they give."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml
from optuna.trial import FrozenTrial

from hmc_emotion.errors import UserError
from hmc_emotion.experiments.search_plots import draw_history, draw_importance
from hmc_emotion.experiments.shared_study import parse_storage
from hmc_emotion.experiments.spaces import search_space
from hmc_emotion.experiments.trials import Worker, search_identity
from hmc_emotion.inference.save import Run
from hmc_emotion.methods import find_method, read_settings
from hmc_emotion.model_folder import SETTINGS, read_metrics
from hmc_emotion.notices import notice
from hmc_emotion.options import read_yaml
from hmc_emotion.output_folder import check_own_folder, claimed, differences
from hmc_emotion.processes import join_processes, on_main_process
from hmc_emotion.storage import exclusive, read_record, write_record, write_text
from hmc_emotion.training.method import Method
from hmc_emotion.training.records import identity
from hmc_emotion.training.run import destination, finish, publish

_MARKER = "search.json"


@dataclass(frozen=True)
class Search:
    best: Run
    settings: dict[str, Any]  # where the winner differs from the first trial
    trials: list[FrozenTrial]


def search(
    method: str | type[Method],
    data: Any = None,
    output_dir: str | Path | None = None,
    trials: int = 15,
    space: str | Path | Mapping[str, Any] = "default",
    storage: str | None = None,
    config: str | Path | None = None,
    **values: Any,
) -> Search:
    """Tune `method` on the validation set, and leave the winner in `output_dir/best`.

    Args:
        trials: The total, over all workers and restarts.
        space: `default`, `paper`, or ranges in a YAML file or a mapping.
        storage: A SQLite or PostgreSQL URL; by default `output_dir/study.db`.
        values: As for `train`.
    """
    settings = read_settings(method, {"data": data, "output_dir": output_dir, **values}, config)
    folder = settings.folder
    if storage:
        parse_storage(storage)
    if trials < 1:
        raise UserError("--trials must be at least 1.")
    join_processes(settings.trainer)
    on_main_process(lambda: check_own_folder(folder, _MARKER))
    job = find_method(method)(settings)
    ranges = search_space(space, job)
    hub = destination(job)
    on_main_process(
        lambda: _claim(folder, search_identity(job, ranges), settings.overwrite_output_dir)
    )

    with Worker(job, ranges, folder, storage) as worker:
        notice(f"Study {worker.name}: searching {', '.join(ranges)}.")
        winner = worker.run(trials)
        best = _write_winner(worker, winner, folder / "best")
        finished = on_main_process(lambda: _write_summary(worker, folder))
    place = [trial.number for trial in finished].index(winner.number)
    notice(f"Trial {place + 1} won, with validation macro-F1 {winner.value:.3f}.")
    publish(best, hub)
    return Search(best, winner.user_attrs["overrides"], finished)


def _claim(folder: Path, wanted: dict[str, Any], overwrite: bool) -> None:
    with exclusive(folder / ".lock", folder, wait=True):
        changed = (
            differences(read_record(folder / _MARKER), wanted)
            if (folder / _MARKER).exists()
            else []
        )
        if changed and not overwrite:
            raise UserError(
                f"{folder} holds a search that differs in {', '.join(changed)}. Choose another "
                "--output_dir, or replace it with --overwrite_output_dir."
            )
        if changed:
            (folder / "study.db").unlink(missing_ok=True)
        write_record(folder / _MARKER, wanted)


def _write_winner(worker: Worker, winner: FrozenTrial, folder: Path) -> Run:
    """The one place where a search scores the test set."""
    origin = {"study": worker.name, "trial": winner.number}
    metrics = on_main_process(lambda: read_metrics(folder))
    if metrics.get("run", {}).get("search") == origin:
        return Run(folder, metrics)
    if not worker.kept:
        notice("Training the winner again: its weights were another process's.")
    won = worker.kept or worker.train(winner.number, winner.user_attrs["overrides"])
    fitted = replace(won.fitted, facts=won.fitted.facts | {"search": origin})
    with claimed(folder, identity(won.job), overwrite=True):
        return finish(won.job, fitted, folder)


def _write_summary(worker: Worker, folder: Path) -> list[FrozenTrial]:
    settings = read_yaml(folder / "best" / SETTINGS)
    del settings["recorded"]
    write_text(folder / "best.yaml", yaml.safe_dump(settings, sort_keys=False, allow_unicode=True))
    trials = worker.shared.trials()
    draw_history(trials, folder / "history.png")
    draw_importance(trials, list(worker.space), folder / "importance.png")
    return trials
