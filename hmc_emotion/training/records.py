"""What is written down about a run: for resuming it, for repeating it, and for the public."""

import json
import platform
from dataclasses import fields
from enum import Enum
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from hmc_emotion import __version__
from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.posts import Origin
from hmc_emotion.hub.licences import licence_of
from hmc_emotion.model_folder import read_metrics
from hmc_emotion.options import option_names
from hmc_emotion.storage import FORMAT_VERSION
from hmc_emotion.training.hardware import process_count
from hmc_emotion.training.method import Job, Method
from hmc_emotion.training.settings import DESTINATION, METHOD_SPECIFIC, Settings

_DATA_SETTINGS = ("data", "emotion_data", "source_data")
# Their effect shows in the fingerprints, so a run can resume after its files have moved.
_FINGERPRINTED = {*_DATA_SETTINGS, "encoder", "emotion_model", "terms", *option_names(DataOptions)}
_COSMETIC = ("disable_tqdm", "log_", "logging_", "report_to", "run_name", "save_", "dataloader_num")


def resolved_settings(settings: Settings) -> dict[str, Any]:
    """Every setting that has a value, as plain data, less those that say where the model goes."""
    values = {name: getattr(settings, name) for name in option_names(Settings)} | dict(
        settings.trainer
    )
    return {
        name: _plain(value)
        for name, value in values.items()
        if value is not None and name not in DESTINATION
    }


def identity(job: Job) -> dict[str, Any]:
    """Equal for two jobs that will train the same model."""
    defaults = {each.name: each.default for each in fields(Settings)}
    settings = {
        name: value
        for name, value in resolved_settings(job.settings).items()
        # Leaving out defaults keeps identities stable when a release adds a setting.
        if value != defaults.get(name)
        and name not in _FINGERPRINTED
        and not name.startswith(_COSMETIC)
    }
    return {
        "method": job.settings.method,
        "processes": process_count(),
        **settings,
        **job.fingerprints,
    }


def settings_yaml(job: Job, method: Method, facts: dict[str, Any]) -> str:
    """`run.yaml`, which `train --config` takes."""
    settings = resolved_settings(job.settings)
    document = {
        "format_version": FORMAT_VERSION,
        "method": job.settings.method,
        **{
            name: value
            for name, value in settings.items()
            if name not in METHOD_SPECIFIC - method.uses
        },
        "recorded": {"fingerprints": job.fingerprints, **facts},
    }
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True)


def public_record(job: Job, method: Method, facts: dict[str, Any]) -> dict[str, Any]:
    """The `run` entry of `metrics.json`, which the card is made from. No posts or paths."""
    settings, corpus = job.settings, job.posts.origin.corpus
    data = [credit(job.posts.origin, "training and scores")]
    if job.auxiliary:
        role = "emotions" if job.auxiliary.train.multi_label else "first task"
        data.append(credit(job.auxiliary.train.origin, role))
    bases = {}
    for start in job.lineage:
        earlier = read_metrics(start.folder).get("run", {})
        known = {each["name"] for each in data}
        data += [
            each | {"role": "an earlier stage"}
            for each in earlier.get("data", ())
            if each["name"] not in known
        ]
        own = {
            "name": public_value(start.name),
            "hub_id": start.hub_id,
            "licence": licence_of(start.folder),
        }
        for base in earlier["base_models"] if earlier and not start.hub_id else [own]:
            bases[base["name"]] = base
    return {
        "method": settings.method,
        "about": method.about,
        "citation": method.citation,
        "base_models": list(bases.values()),
        "data": data,
        "scored_on": data[0],
        "label_meanings": dict(corpus.meanings) if corpus else {},
        "settings": public_settings(settings),
        "split": settings.split,
        "unit": job.posts.unit,
        "rows": {name: len(part) for name, part in job.splits.parts.items()},
        "fingerprints": job.fingerprints,
        **facts,
        "versions": versions(),
    }


def public_settings(settings: Settings) -> dict[str, Any]:
    """What the user set, with files and folders under their bare names."""
    return {
        name: public_value(_plain(value))
        for name, value in settings.given.items()
        if name not in DESTINATION
    }


def public_value(value: Any) -> Any:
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


def _plain(value: Any) -> Any:
    """A DataFrame or other object becomes its type's name: its text would be posts."""

    def name(unknown: object) -> Any:
        return unknown.value if isinstance(unknown, Enum) else f"<{type(unknown).__name__}>"

    return json.loads(json.dumps(value, default=name))
