"""Carrying out a job: its first stages, its fit, its scores, and its model folder."""

import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hmc_emotion.hub.push import Destination
from hmc_emotion.inference.save import Run, held_out_scores, save
from hmc_emotion.model_folder import METRICS
from hmc_emotion.notices import notice
from hmc_emotion.output_folder import claimed
from hmc_emotion.processes import on_main_process
from hmc_emotion.storage import cache_dir, digest, exclusive
from hmc_emotion.training.method import Fitted, Method
from hmc_emotion.training.own_code import name_of
from hmc_emotion.training.records import identity, public_record, settings_yaml


def run(job: Method) -> Run:
    """Train into the job's `output_dir`, and publish if asked to."""
    folder, hub = job.settings.folder, destination(job)
    with claimed(folder, identity(job), job.settings.overwrite_output_dir):
        finished = finish(job, fit(job, folder), folder)
    return publish(finished, hub)


def fit(job: Method, folder: Path) -> Fitted:
    started = time.monotonic()
    for stage in job.stages:
        _train_once(stage)
    fitted = job.fit(folder)
    facts: dict[str, Any] = {"seconds": round(time.monotonic() - started, 1)}
    if job.own_code:
        facts["own_code"] = [f"{role} {name_of(code)}" for role, code in job.own_code.items()]
    return replace(fitted, facts=fitted.facts | facts)


def finish(job: Method, fitted: Fitted, folder: Path) -> Run:
    """Score the test set, and write the model into `folder`, which the caller has claimed."""

    def write() -> Run:
        is_scored = fitted.scores is not None
        scores = (
            {**(fitted.scores or {})}
            if is_scored
            else held_out_scores(fitted.classifier, job.splits)
        )
        scores |= job.other_scores(fitted.classifier)
        earlier = [start.learned_posts for start in job.checkpoints.values()]
        earlier += [other.train.single.keys for other in job.other_data.values()]
        hashes = {
            name: np.union1d(part.keys, part.single.keys) for name, part in job.splits.parts.items()
        }
        hashes["earlier"] = np.concatenate([np.empty(0, np.uint64), *earlier])
        record, settings = public_record(job, fitted.facts), settings_yaml(job, fitted.facts)
        finished = save(fitted.classifier, folder, record, scores, hashes, settings, fitted.extras)
        fitted.track(scores)
        return finished

    return on_main_process(write)


def stage_folder(stage: Method) -> Path:
    return cache_dir("first_stages") / digest(identity(stage))


def _train_once(stage: Method) -> None:
    folder, data = stage_folder(stage), stage.posts.origin.name
    lock = exclusive(folder.with_suffix(".lock"), folder, wait=True)
    with ExitStack() as stack:
        on_main_process(lambda: stack.enter_context(lock))
        if on_main_process((folder / METRICS).exists):
            notice(f"First stage: reusing the cached model of {data} in {folder}.")
            return
        notice(f"First stage: training on {data}. Later runs will reuse it.")
        with claimed(folder, identity(stage), overwrite=False):
            finish(stage, fit(stage, folder), folder)


def destination(job: Method) -> Destination | None:
    """Where the job is to be published, once it is known that it may be."""
    settings = job.settings
    if not settings.push_to_hub:
        return None
    name, revision = settings.hub_model_id, settings.trainer.get("hub_revision")
    found = Destination.of(settings.folder, name, settings.public, settings.hub_token, revision)
    on_main_process(found.check)
    return found


def publish(finished: Run, to: Destination | None) -> Run:
    if to:
        on_main_process(lambda: to.push(finished.output_dir))
    return finished
