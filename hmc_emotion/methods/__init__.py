"""The methods. To add one, write its module and list its class here."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hmc_emotion.errors import UserError
from hmc_emotion.methods.adapt import Adapt
from hmc_emotion.methods.baseline import Baseline
from hmc_emotion.methods.bose import Bose
from hmc_emotion.methods.emotion import Emotion
from hmc_emotion.methods.features import Features
from hmc_emotion.methods.fusion import Fusion
from hmc_emotion.methods.intermediate import Intermediate
from hmc_emotion.methods.multitask import Multitask
from hmc_emotion.options import option_names
from hmc_emotion.training.method import Method
from hmc_emotion.training.settings import Settings, make_settings

if TYPE_CHECKING:
    from hmc_emotion.training.shelf import Shelf

_LISTED: list[type[Method]] = [
    Baseline,
    Emotion,
    Intermediate,
    Fusion,
    Multitask,
    Adapt,
    Features,
    Bose,
]
METHODS = {method.name: method for method in _LISTED}
# A study gives one set of settings to all its methods, so each passes over those of the others.
METHOD_SPECIFIC = frozenset(
    name for each in _LISTED for name in (*option_names(each.options_class), *each.reads)
)


def find_method(method: str | type[Method]) -> type[Method]:
    if isinstance(method, type) and issubclass(method, Method):
        return method
    if method not in METHODS:
        raise UserError(f"Unknown method {method!r}. Choose from {', '.join(METHODS)}.")
    return METHODS[method]


def read_settings(
    method: str | type[Method], values: Mapping[str, Any], config: str | Path | None = None
) -> Settings:
    return make_settings(find_method(method), values, config, METHOD_SPECIFIC)


def prepare(
    method: str | type[Method], values: Mapping[str, Any], shelf: Shelf | None = None
) -> Method:
    return find_method(method)(read_settings(method, values), shelf)
