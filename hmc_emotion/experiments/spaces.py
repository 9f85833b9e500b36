"""The settings that a search varies, and their ranges."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from hmc_emotion.data.options import DataOptions
from hmc_emotion.errors import UserError, first_line
from hmc_emotion.options import convert, option_names, read_yaml
from hmc_emotion.training.method import Job
from hmc_emotion.training.methods import METHODS
from hmc_emotion.training.settings import DESTINATION, METHOD_SPECIFIC, make_settings

Space = dict[str, BaseDistribution]
_BATCH = "per_device_train_batch_size"

# Aduragba et al., "Multi-task Learning for Personal Health Mention Detection on Social Media".
_PAPER: Space = {
    _BATCH: CategoricalDistribution([32, 64, 128]),
    "learning_rate": FloatDistribution(1e-6, 1e-3, log=True),
    "dropout": FloatDistribution(0, 1),
    "emotion_weight": FloatDistribution(0, 1),
}
# Trials must be scored on the same posts, or one would validate on what another tests on.
_NOT_SEARCHABLE = {
    *("data", "preset", "split_seed", "validation_seed", "folds", "fold", "balanced_test"),
    *option_names(DataOptions),
    *DESTINATION,
}


def search_space(space: str | Path | Mapping[str, Any], job: Job) -> Space:
    """`default`, `paper`, a YAML file or its mapping. The built-in ones leave given settings be."""
    unused = METHOD_SPECIFIC - METHODS[job.settings.method].uses
    if space in ("default", "paper"):
        if "regularization" not in unused:  # a classical method, for which the paper has no space
            built_in: Space = {
                "regularization": FloatDistribution(0.01, 100, log=True),
                "selected_features": IntDistribution(300, 30_000, log=True),
                "ngram": IntDistribution(1, 3),
            }
        else:
            built_in = _PAPER if space == "paper" else _around_defaults(job)
        fixed = unused | job.settings.given.keys()
        if job.settings.trainer.get("max_steps", 0) > 0:
            fixed |= {"num_train_epochs"}
        chosen = {name: each for name, each in built_in.items() if name not in fixed}
    else:
        described = space if isinstance(space, Mapping) else read_yaml(space)
        source = "The search space" if isinstance(space, Mapping) else space
        for name in described.keys() & (unused | _NOT_SEARCHABLE):
            raise UserError(f"{source}: {name} cannot be searched for {job.settings.method}.")
        chosen = {name: _parse(name, each, job, source) for name, each in described.items()}
    if not chosen:
        raise UserError("Nothing is left to search. Give fewer flags, or a --space of your own.")
    return chosen


def _around_defaults(job: Job) -> Space:
    """Narrow, so that ten to twenty trials can cover it."""
    trainer = job.settings.trainer
    rate, epochs = trainer["learning_rate"], max(1, round(trainer["num_train_epochs"]))
    return {
        "learning_rate": FloatDistribution(rate / 3, rate * 3, log=True),
        "num_train_epochs": IntDistribution(max(1, epochs - 1), epochs + 2),
        _BATCH: CategoricalDistribution(sorted({16, 32, trainer[_BATCH]})),
        "dropout": FloatDistribution(0, 0.3),
        "emotion_weight": FloatDistribution(0.05, 1, log=True),
    }


def _parse(name: str, described: Any, job: Job, source: object) -> BaseDistribution:
    def checked(value: Any) -> Any:
        typed = make_settings(job.settings.method, {name: value}).given.get(name)
        return getattr(typed, "value", typed)  # an enum of transformers

    try:
        if isinstance(described, list):
            return CategoricalDistribution([checked(choice) for choice in described])
        if not isinstance(described, dict) or described.keys() - {"log"} != {"low", "high"}:
            raise ValueError("give a list of choices, or low and high, and maybe log")
        low, high = checked(described["low"]), checked(described["high"])
        log = convert("log", described.get("log", False), bool)
        is_whole = isinstance(low, int) or (name == "num_train_epochs" and low % 1 == high % 1 == 0)
        if is_whole:
            return IntDistribution(int(low), int(high), log)
        return FloatDistribution(low, high, log)
    except (ValueError, TypeError) as error:
        raise UserError(f"{source}, {name}: {first_line(error)}") from None
