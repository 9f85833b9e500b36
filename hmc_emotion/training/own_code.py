"""A researcher's own callbacks, loss and model, and how a run tells when they have changed."""

import inspect
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pickle import PicklingError
from typing import Any

from hmc_emotion.storage import digest

_NOT_OWN = ("hmc_emotion.", "transformers.", "torch.", "huggingface_hub.", "abc.", "builtins.")


@dataclass(frozen=True)
class OwnCode:
    callbacks: Sequence[Any] = ()
    compute_loss_func: Callable[..., Any] | None = None
    model: Any = None  # a `PreTrainedModel`, or such a class

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value not in (None, (), [])}


def is_own(kind: type) -> bool:
    return not f"{kind.__module__}.".startswith(_NOT_OWN)


def name_of(code: Any) -> str:
    if isinstance(code, list | tuple):
        return ", ".join(map(name_of, code))
    return str(getattr(code, "__name__", type(code).__name__))


def code_fingerprint(code: Any) -> str:
    """Changes with the source and constants of a function or class, and with a model's weights."""
    if isinstance(code, list | tuple):
        return digest(list(map(code_fingerprint, code)))
    if inspect.isfunction(code):
        return digest(_source(code), _hash(code))
    kind = code if isinstance(code, type) else type(code)
    members = [each for base in filter(is_own, kind.__mro__) for each in vars(base).items()]
    described = [_source(member) for _, member in members if inspect.isfunction(member)]
    if code is not kind:
        members += vars(code).items()
        if callable(code):  # a model with its weights, or a partial with its arguments
            described.append(_hash(dict(code.state_dict()) if hasattr(code, "config") else code))
    constants = {
        name: value
        for name, value in members
        if isinstance(value, str | int | float) and not name.startswith("_")
    }
    return digest(kind.__name__, described, constants)


def _source(function: Any) -> str:
    with suppress(OSError):
        return inspect.getsource(function)
    return repr((function.__code__.co_code, function.__code__.co_names))


def _hash(value: Any) -> str:
    """Of a function's closure and globals too. One that cannot be told is never taken as known."""
    from datasets.fingerprint import Hasher

    with suppress(TypeError, PicklingError):
        return str(Hasher.hash(value))
    return uuid.uuid4().hex
