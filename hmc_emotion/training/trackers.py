"""The experiment trackers of `--report_to`, kept open until the test set has been scored."""

import sys
from collections.abc import Mapping
from typing import Any

from transformers import Trainer
from transformers.integrations import (
    get_available_reporting_integrations,
    get_reporting_integration_callbacks,
)

from hmc_emotion.errors import UserError


def tracker_names(settings: Mapping[str, Any]) -> list[str]:
    asked = settings.get("report_to") or []
    return [name for name in ([asked] if isinstance(asked, str) else asked) if name != "none"]


def check_trackers(settings: Mapping[str, Any]) -> None:
    for name in set(tracker_names(settings)) - {"all"}:
        get_reporting_integration_callbacks([name])  # a ValueError lists those that it knows
        if name not in get_available_reporting_integrations():
            raise UserError(
                f"--report_to {name} needs that tracker. Install it: pip install {name}"
            )


class Trackers:
    def __init__(self, trainer: Trainer) -> None:
        kinds = tuple(get_reporting_integration_callbacks(trainer.args.report_to))
        self._trackers = [
            each for each in trainer.callback_handler.callbacks if type(each) in kinds
        ]
        self._trainer = trainer if self._trackers else None
        self._in_users_run = _wandb_run() is not None
        for tracker in self._trackers:  # most would end their run here
            tracker.on_train_end = lambda *arguments, **keywords: None

    def finish(self, scores: Mapping[str, Any]) -> None:
        """Log each set's scores, as `test_macro_f1` and so on, and end the trackers' run."""
        if not (trainer := self._trainer):
            return
        logs = {
            f"{part}_{name}": value
            for part, report in scores.items()
            for name, value in report.items()
            if isinstance(value, float)
        }
        event = (trainer.args, trainer.state, trainer.control)
        for tracker in self._trackers:
            tracker.on_log(*event, logs=logs, model=trainer.model)
            type(tracker).on_train_end(tracker, *event, model=trainer.model, processing_class=None)
        if not self._in_users_run and (run := _wandb_run()):  # or the next trial would join it
            run.finish()


def _wandb_run() -> Any:
    return getattr(sys.modules.get("wandb"), "run", None)
