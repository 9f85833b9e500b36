"""The settings that a search varies, and their ranges."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from hmc_emotion.data.options import DataOptions
from hmc_emotion.errors import UserError, first_line
from hmc_emotion.methods import METHOD_SPECIFIC
from hmc_emotion.options import convert, option_names, read_yaml
from hmc_emotion.training.method import Method
from hmc_emotion.training.settings import DESTINATION, SPLITTING, make_settings

type Range = CategoricalDistribution | FloatDistribution | IntDistribution
type Space = dict[str, Range]

# Trials must be scored on the same posts, or one would validate on what another tests on.
_NOT_SEARCHABLE = {"data", *SPLITTING, *option_names(DataOptions), *DESTINATION}


def search_space(space: str | Path | Mapping[str, Any], job: Method) -> Space:
    """`default`, `paper`, a YAML file or its mapping. The built-in ones leave given settings be."""
    source = "The search space" if isinstance(space, Mapping) else space
    if space in ("default", "paper"):
        ranges = job.space(paper=space == "paper")
        described = {name: each for name, each in ranges.items() if name not in job.settings.given}
    else:
        described = dict(space) if isinstance(space, Mapping) else read_yaml(space)
    unused = METHOD_SPECIFIC - {*option_names(job.options)} | job.unused(job.options, ())
    for name in described.keys() & (unused | _NOT_SEARCHABLE):
        raise UserError(f"{source}: {name} cannot be searched for {job.name}.")
    if not described:
        raise UserError("Nothing is left to search. Give fewer flags, or a --space of your own.")
    return {name: _parse(name, each, job, source) for name, each in described.items()}


def _parse(name: str, described: Any, job: Method, source: object) -> Range:
    def checked(value: Any) -> Any:
        typed = make_settings(type(job), {name: value}).given.get(name)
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
