"""Flags made from the option dataclasses."""

import argparse
import dataclasses
import glob
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, Literal, NoReturn, get_args, get_origin

from hmc_emotion.errors import UserError

_END_OF_VALUES = "--_"
_FILE_NAME = re.compile(r".*[/\\*].*|.*\.\w+")


class Parser(argparse.ArgumentParser):
    """Leaves out the flags that were not given, so that they cannot override a YAML file."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, argument_default=argparse.SUPPRESS, **options)
        self.add_argument(_END_OF_VALUES, action="store_true", help=argparse.SUPPRESS)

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


def parse(parser: Parser, words: list[str]) -> dict[str, Any]:
    """A flag that takes several values gives up those that are the command's own arguments."""
    words = _ended_before_files(words)
    # Any other can go only if the command is incomplete without it.
    ends = [
        place
        for place in range(len(words) - 1, 2, -1)
        if not any(word.startswith("--") for word in words[place - 1 : place + 1])
    ]
    refusals = []
    for attempt in (words, *([*words[:end], _END_OF_VALUES, *words[end:]] for end in ends)):
        try:
            known, unknown = parser.parse_known_args(attempt)
            break
        except UserError as refusal:
            refusals.append(refusal)
    else:
        raise refusals[0]
    given = {name: value for name, value in vars(known).items() if name != "_"}
    if isinstance(given.get("data"), list) and len(given["data"]) == 1:
        given["data"] = given["data"][0]
    if given.pop("takes_trainer_flags", False):
        return given | trainer_flags(unknown)
    if isinstance(given.get("posts"), list) and not any(word.startswith("--") for word in unknown):
        given["posts"] += unknown  # files on both sides of a flag
    elif unknown:
        raise UserError(f"Unknown argument {unknown[0]}. See `hmc-emotion {words[0]} --help`.")
    return given


def _ended_before_files(words: list[str]) -> list[str]:
    """After a flag that takes names, a file that exists is no name."""
    ended, takes_names = [], False
    for before, word in pairwise(["", *words]):
        if word.startswith("--"):
            takes_names = word.endswith(("_column", "_columns", "--label", "--labels", "--rule"))
        elif takes_names and not before.startswith("--") and _is_file(word):
            ended.append(_END_OF_VALUES)
            takes_names = False
        ended.append(word)
    return ended


def _is_file(word: str) -> bool:
    return word == "-" or bool(_FILE_NAME.fullmatch(word) and glob.glob(word))  # noqa: PTH207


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
