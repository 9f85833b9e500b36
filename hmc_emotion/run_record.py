"""How a model was made, as it may be told in public: no posts, and no local paths."""

import platform
from dataclasses import dataclass, field, fields
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from hmc_emotion import __version__
from hmc_emotion.model_folder import read_metrics

if TYPE_CHECKING:
    from hmc_emotion.data.posts import Origin


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    """The `run` entry of `metrics.json`. That of a model which was trained elsewhere is empty."""

    method: str | None = None
    ready: str | None = None  # its name, if it is a ready model
    about: str | None = None
    citation: str | None = None
    base_models: list[dict[str, Any]] = field(default_factory=list)
    data: list[dict[str, Any]] = field(default_factory=list)  # each as `credit` gives it
    scored_on: dict[str, Any] | None = None
    label_meanings: dict[str, str] = field(default_factory=dict)
    label_map: dict[str, dict[str, list[str]]] | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # those that the user gave
    split: dict[str, Any] = field(default_factory=dict)
    unit: str = "posts"
    languages: list[str] | None = None  # of the training posts
    rows: dict[str, int] = field(default_factory=dict)
    fingerprints: dict[str, str] = field(default_factory=dict)
    export: dict[str, Any] | None = None
    versions: dict[str, str] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)  # the method's own, stored beside the rest

    @classmethod
    def read(cls, folder: Path | None) -> Self:
        facts = read_metrics(folder).get("run", {}) if folder else {}
        known = {each.name: facts.pop(each.name) for each in fields(cls) if each.name in facts}
        return cls(**known, facts=facts)

    def as_json(self) -> dict[str, Any]:
        values = {name: value for name, value in vars(self).items() if value is not None}
        del values["facts"]
        return values | self.facts


def credit(origin: Origin, role: str) -> dict[str, Any]:
    corpus = origin.corpus
    return {
        "name": origin.name,
        "role": role,
        "dataset_id": origin.hub_id or (corpus.name if corpus and not corpus.bundled else None),
        "terms": corpus.terms if corpus else None,
        "licence": corpus.licence if corpus else None,
        "citation": corpus.citation if corpus else None,
        "sample": bool(corpus and corpus.bundled),
    }


def public_value(value: Any) -> Any:
    """With files and folders under their bare names."""
    if isinstance(value, list):
        return [public_value(item) for item in value]
    if isinstance(value, dict):
        return {key: public_value(item) for key, item in value.items()}
    is_path = isinstance(value, str) and 0 < len(value) < 256 and Path(value).exists()
    if is_path or (isinstance(value, str) and Path(value).is_absolute()):
        return Path(value).absolute().name
    return value


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("transformers", "torch")}
    return {"hmc-emotion": __version__, "python": platform.python_version(), **libraries}
