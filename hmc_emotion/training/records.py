"""What is written down about a job: for resuming it, for repeating it, and for the public."""

import json
from dataclasses import fields
from enum import Enum
from inspect import getdoc
from typing import Any

import yaml

from hmc_emotion.data.label_maps import read_label_map
from hmc_emotion.data.options import DataOptions
from hmc_emotion.hub.licences import licence_of
from hmc_emotion.inference.readable import languages_of
from hmc_emotion.markup import one_line
from hmc_emotion.options import option_names
from hmc_emotion.processes import process_count
from hmc_emotion.run_record import RunRecord, credit, public_value, versions
from hmc_emotion.storage import FORMAT_VERSION
from hmc_emotion.training.method import Method
from hmc_emotion.training.settings import DESTINATION

_COSMETIC = ("disable_tqdm", "log_", "logging_", "report_to", "run_name", "save_", "dataloader_num")


def resolved_settings(job: Method) -> dict[str, Any]:
    """Every setting that has a value, as plain data, less those that say where the model goes."""
    holders = (job.settings, job.options)
    values = {name: getattr(each, name) for each in holders for name in option_names(each)}
    return {
        name: _plain(value)
        for name, value in (values | job.trainer).items()
        if value is not None and name not in DESTINATION
    }


def identity(job: Method) -> dict[str, Any]:
    """Equal for two jobs that will train the same model."""
    declared = {each.name: each for each in (*fields(job.settings), *fields(job.options))}
    # The effect of these shows in the fingerprints, so a run can resume after its files have moved.
    inputs = [name for name, each in declared.items() if each.metadata.get("is_input")]
    settings = {
        name: value
        for name, value in resolved_settings(job).items()
        # Leaving out defaults keeps identities stable when a release adds a setting.
        if not (name in declared and value == declared[name].default)
        and name not in (*inputs, *option_names(DataOptions))
        and not name.startswith(_COSMETIC)
    }
    return {"method": job.name, "processes": process_count(), **settings, **job.fingerprints}


def settings_yaml(job: Method, facts: dict[str, Any]) -> str:
    """`run.yaml`, which `train --config` takes."""
    document = {"format_version": FORMAT_VERSION, "method": job.name, **resolved_settings(job)}
    document["recorded"] = {"fingerprints": job.fingerprints, **facts}
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True)


def public_record(job: Method, facts: dict[str, Any]) -> RunRecord:
    corpus, bases = job.posts.origin.corpus, {}
    origin = job.posts.origin
    scored = set(job.splits.test.frame["corpus"])
    data = [
        credit(each, "training and scores" if each.name in scored else "training")
        for each in {part.name: part for part in origin.parts or [origin]}.values()
    ]
    for posts in (splits.train for splits in job.other_data.values()):
        data.append(credit(posts.origin, "emotions" if posts.multi_label else "first task"))
    for start in job.checkpoints.values():
        earlier, known = RunRecord.read(start.folder), {each["name"] for each in data}
        stages = (each for each in earlier.data if each["name"] not in known)
        data += [each | {"role": "an earlier stage"} for each in stages]
        own = {"name": public_value(start.name), "hub_id": start.hub_id}
        own["licence"] = licence_of(start.folder)
        for base in earlier.base_models if earlier.method and not start.hub_id else [own]:
            bases[base["name"]] = base
    return RunRecord(
        method=job.name,
        about=one_line(str(getdoc(type(job))).split("\n\n")[0]).rstrip("."),
        citation=job.citation,
        base_models=list(bases.values()),
        data=data,
        scored_on=credit(origin, "scores"),
        label_map=read_label_map(job.settings.label_map) or None,
        label_meanings=dict(corpus.meanings) if corpus else {},
        settings=public_settings(job),
        split=job.split,
        unit=job.posts.unit,
        languages=languages_of(job.splits.train.single.texts),
        rows={name: len(part) for name, part in job.splits.parts.items()},
        fingerprints=job.fingerprints,
        versions=versions(),
        facts=facts,
    )


def public_settings(job: Method) -> dict[str, Any]:
    """What the user set, with files and folders under their bare names."""
    given = job.settings.given
    return {name: public_value(_plain(given[name])) for name in given if name not in DESTINATION}


def _plain(value: Any) -> Any:
    """A DataFrame or other object becomes its type's name: its text would be posts."""

    def name(unknown: object) -> Any:
        return unknown.value if isinstance(unknown, Enum) else f"<{type(unknown).__name__}>"

    return json.loads(json.dumps(value, default=name))
