"""`train`: from settings and data to a model folder."""

from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from hmc_emotion.data.splits import split_posts
from hmc_emotion.errors import UserError
from hmc_emotion.hub.push import check_destination, push
from hmc_emotion.notices import notice
from hmc_emotion.output_folder import check_free
from hmc_emotion.training.hardware import join_processes, on_main_process
from hmc_emotion.training.method import Job, select_emotions
from hmc_emotion.training.methods import METHODS
from hmc_emotion.training.run import Run, execute
from hmc_emotion.training.settings import METHOD_SPECIFIC, Settings, make_settings
from hmc_emotion.training.shelf import Shelf


def train(
    method: str,
    data: Any = None,
    output_dir: str | Path | None = None,
    config: str | Path | None = None,
    **values: Any,
) -> Run:
    """Train a model, or resume an unfinished run, and leave it in `output_dir`.

    Args:
        method: One of `baseline`, `emotion`, `intermediate`, `fusion`, `multitask`, `features`
            and `bose`.
        data: A corpus name, file, folder, Hub dataset id, DataFrame or `datasets` object.
        config: A YAML file of settings, which `values` override.
        values: Any flag of `hmc-emotion train`, such as `encoder` or `learning_rate`.
    """
    settings = make_settings(method, {"data": data, "output_dir": output_dir, **values}, config)
    join_processes(settings.trainer.get("use_cpu"))
    on_main_process(
        lambda: check_free(required_output_dir(settings), settings.overwrite_output_dir)
    )
    job = prepare(settings)
    check_hub(settings)
    rows = {name: len(part) for name, part in job.splits.parts.items()}
    notice(
        f"Training {method} on {job.posts.origin.name} ({', '.join(job.posts.label_names)}). "
        f"{job.posts.unit.title()}: "
        f"{', '.join(f'{size:,} {name}' for name, size in rows.items())}."
    )
    run = execute(job, METHODS[method])
    publish(run, settings)
    return run


def prepare(settings: Settings, shelf: Shelf | None = None) -> Job:
    """Read, split and check all that the method needs."""
    if settings.method not in METHODS:
        raise UserError(f"Unknown method {settings.method!r}. Choose from {', '.join(METHODS)}.")
    method, shelf = METHODS[settings.method], shelf or Shelf()
    if settings.data is None:
        raise UserError("Give the labelled posts with --data.")
    posts = select_emotions(shelf.posts(settings.data, settings, method.task), settings)
    return method.prepare(
        Job(_without_unused(settings), posts, split_posts(posts, **settings.split), shelf)
    )


def with_settings(job: Job, overrides: Mapping[str, Any]) -> Job:
    """The job as it would have been, had these settings been given too."""
    return prepare(
        make_settings(job.settings.method, {**job.settings.given, **overrides}), job.shelf
    )


def required_output_dir(settings: Settings) -> Path:
    if not settings.output_dir:
        raise UserError("Give a folder for the result with --output_dir.")
    return Path(settings.output_dir)


def check_hub(settings: Settings) -> None:
    if settings.push_to_hub:
        on_main_process(lambda: check_destination(**_destination(settings)))


def publish(run: Run, settings: Settings) -> None:
    if settings.push_to_hub:
        on_main_process(lambda: push(run.output_dir, **_destination(settings)))


def _destination(settings: Settings) -> dict[str, Any]:
    return {
        "repo_id": settings.hub_model_id or required_output_dir(settings).resolve().name,
        "public": settings.public,
        "token": settings.hub_token,
        "revision": settings.trainer.get("hub_revision"),
    }


def _without_unused(settings: Settings) -> Settings:
    """Drop, and name, the settings that mean nothing to this method, so no record claims them."""
    unused = METHOD_SPECIFIC - METHODS[settings.method].uses
    if settings.control and settings.method == "fusion":
        unused |= {"emotion_data", "emotion_model", "emotions", "emotion_epochs"}
    if settings.source_data is not None and settings.method == "intermediate":
        unused |= {"emotions", "emotion_epochs"}
    if ignored := sorted(unused & settings.given.keys()):
        notice(f"Not used by this {settings.method} run: --{', --'.join(ignored)}.")
    defaults: dict[str, Any] = {
        each.name: each.default for each in fields(settings) if each.name in unused
    }
    given = {name: value for name, value in settings.given.items() if name not in unused}
    return replace(settings, **defaults, given=given)
