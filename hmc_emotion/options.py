"""Settings are dataclass fields. Flags, YAML keys and Python keywords all come from them."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_type_hints

from hmc_emotion.errors import UserError, first_line, suggestion


def option(default: Any, help: str, is_input: bool = False) -> Any:
    """A setting. `is_input` marks one that names data or a model, whose content is what counts."""
    return dataclasses.field(default=default, metadata={"help": help, "is_input": is_input})


def option_names(options_class: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(options_class) if "help" in field.metadata]


def convert(name: str, value: Any, annotation: Any) -> Any:
    """`value` as the annotated type: flags arrive as text, and so does `2e-5` from YAML."""
    from pydantic import ConfigDict, TypeAdapter, ValidationError

    if isinstance(value, Path):
        value = str(value)
    if isinstance(value, list):
        value = [str(item) if isinstance(item, Path) else item for item in value]
    if isinstance(value, str) and value.startswith("{"):
        value = parse_yaml(value, name)
    config = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True)
    try:
        return TypeAdapter(annotation, config=config).validate_python(value)
    except ValidationError as error:
        cause = error.errors()[0]
        advice = "Write it like 2024-01-31" if cause["type"].startswith("date") else cause["msg"]
        raise UserError(f"{name} cannot be {value!r}. {advice}.") from None


def build[Options](
    options_class: type[Options], values: Mapping[str, Any], **fixed: Any
) -> Options:
    """Check the names and types of `values`, and make the dataclass."""
    known, types = option_names(options_class), get_type_hints(options_class, include_extras=True)
    for name in values.keys() - known:
        raise UserError(f"Unknown setting {name!r}.{suggestion(name, known)}")
    checked = {name: convert(name, value, types[name]) for name, value in values.items()}
    return options_class(**checked, **fixed)


def parse_yaml(text: str | bytes, source: object, as_text: bool = False) -> dict[str, Any]:
    """`as_text` keeps such values as `no` and `1` as they are written."""
    import yaml

    class Loader(yaml.SafeLoader):
        yaml_implicit_resolvers = {} if as_text else yaml.SafeLoader.yaml_implicit_resolvers

        def compose_mapping_node(self, anchor: Any) -> Any:
            """PyYAML would let the last of two equal keys win, without a word."""
            node, seen = super().compose_mapping_node(anchor), set()
            for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
                if (name := key.value) in seen:
                    line = key.start_mark.line + 1
                    raise UserError(f"{source}, line {line}: {name!r} is given twice. Keep one.")
                seen.add(name)
            return node

    try:
        mapping = yaml.load(text, Loader) or {}
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
        place = f"{source}, line {mark.line + 1}" if mark else source
        raise UserError(f"{place}: not valid YAML ({first_line(error)}).") from None
    if not isinstance(mapping, dict):
        raise UserError(f"{source} must hold `key: value` lines.")
    return mapping


def read_yaml(path: str | Path) -> dict[str, Any]:
    """A YAML file of settings, with keys spelled as Python spells them."""
    if not Path(path).is_file():
        raise UserError(f"{path}: no such file.")
    mapping = parse_yaml(Path(path).read_bytes(), path)
    return {str(key).strip().lower().replace("-", "_"): value for key, value in mapping.items()}
