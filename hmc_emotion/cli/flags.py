"""Flags made from the option dataclasses."""

import argparse
import dataclasses
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, NoReturn, get_args, get_origin

from hmc_emotion.errors import UserError


class Parser(argparse.ArgumentParser):
    """Leaves out the flags that were not given, so that they cannot override a YAML file."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, argument_default=argparse.SUPPRESS, **options)

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See `{self.prog} --help`.")


def add_options(parser: argparse.ArgumentParser, options_class: Any, title: str) -> None:
    """Values stay text here: `options.convert` checks them, as it does those from YAML."""
    group = parser.add_argument_group(title)
    for field in dataclasses.fields(options_class):
        if "help" not in field.metadata:
            continue
        kinds = (field.type, *get_args(field.type))
        choices = [
            choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)
        ]
        shape: dict[str, Any] = {"metavar": "|".join(choices) or "X"}
        if bool in kinds:
            shape = {"nargs": "?", "const": True, "metavar": "BOOL"}
        elif any(get_origin(kind) is list for kind in kinds):
            shape |= {"nargs": "+", "action": "extend"}
        default = "" if field.default is None or bool in kinds else f" (default: {field.default})"
        with suppress(argparse.ArgumentError):  # it is in an earlier group
            group.add_argument(f"--{field.name}", help=field.metadata["help"] + default, **shape)


def with_underscores(arguments: Sequence[str]) -> list[str]:
    """`--output-dir` as `--output_dir`."""
    words = []
    for argument in arguments:
        name, equals, value = argument.partition("=")
        if name.startswith("--"):
            argument = f"--{name[2:].replace('-', '_')}{equals}{value}"
        words.append(argument)
    return words


def trainer_flags(words: Sequence[str]) -> dict[str, Any]:
    """Flags that our parser does not know. Listing them there would make `--help` import torch."""
    flags: dict[str, list[str]] = {}
    values = None
    for word in words:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            values = flags[name] = [value] if equals else []
        elif values is None:
            raise UserError(f"Unexpected argument {word!r}.")
        else:
            values.append(word)
    switched_off = {
        name[3:]: False for name, given in flags.items() if name.startswith("no_") and not given
    }
    return switched_off | {
        name: given if len(given) > 1 else given[0] if given else True
        for name, given in flags.items()
        if given or not name.startswith("no_")
    }
