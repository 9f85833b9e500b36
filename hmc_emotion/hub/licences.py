"""Which licence a card may claim."""

from collections.abc import Iterable
from pathlib import Path

from hmc_emotion.model_folder import CARD


def licence_of(folder: Path) -> str | None:
    """The licence in a model's own card, if it states one."""
    from huggingface_hub import metadata_load
    from yaml import YAMLError

    try:
        licence = (metadata_load(folder / CARD) or {}).get("license")
    except OSError, ValueError, YAMLError:
        return None
    return licence if isinstance(licence, str) and licence != "unknown" else None


def combined_licence(licences: Iterable[str | None]) -> str:
    """The one that all sources grant; else `other`, or `unknown` if a source states none."""
    distinct = set(licences)
    if None in distinct or not distinct:
        return "unknown"
    return str(distinct.pop()) if len(distinct) == 1 else "other"
