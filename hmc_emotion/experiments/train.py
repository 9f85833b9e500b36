"""`train`: from settings and data to a model folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hmc_emotion.data.splits import FEW_LABELS
from hmc_emotion.inference.save import Run
from hmc_emotion.methods import find_method, read_settings
from hmc_emotion.notices import count, notice
from hmc_emotion.output_folder import check_free
from hmc_emotion.processes import join_processes, on_main_process
from hmc_emotion.training.method import Method
from hmc_emotion.training.run import run

_ENOUGH_LABELS = 500


def train(
    method: str | type[Method],
    data: Any = None,
    output_dir: str | Path | None = None,
    config: str | Path | None = None,
    **values: Any,
) -> Run:
    """Train a model, or resume an unfinished run, and leave it in `output_dir`.

    Args:
        method: A name, such as `baseline`, or a subclass of `Method`.
        data: A corpus name, file, folder, Hub dataset id, DataFrame or `datasets` object.
        config: A YAML file of settings, which `values` override.
        values: Any flag of `hmc-emotion train`, such as `encoder` or `learning_rate`; `callbacks`
            and `compute_loss_func`, as the Trainer takes them; a `model` of your own, or its class.
    """
    settings = read_settings(method, {"data": data, "output_dir": output_dir, **values}, config)
    join_processes(settings.trainer)
    on_main_process(lambda: check_free(settings.folder, settings.overwrite_output_dir))
    job = find_method(method)(settings)
    rows = ", ".join(
        f"{len(part):,} {name}" for name, part in job.splits.parts.items() if len(part)
    )
    notice(
        f"Training {job.name} on {job.posts.origin.name} ({', '.join(job.posts.label_names)}). "
        f"{job.posts.unit.title()}: {rows}."
    )
    if settings.preset == "best":
        minutes = sum(each.seconds() for each in (job, *job.stages)) / 60
        notice(f"This will take roughly {count(max(1, round(minutes)), 'minute')}.")
    finished = run(job)
    _advise(job, finished.metrics.get("test", {}))
    return finished


def _advise(job: Method, scores: Mapping[str, Any]) -> None:
    posts, corpus = job.posts, job.posts.origin.corpus
    if posts.multi_label or posts.of_users or (corpus and corpus.bundled) or not scores:
        return
    could_adapt = job.name != "adapt" and len(job.splits.test)
    remedy = FEW_LABELS if could_adapt else "Label more posts of the rare labels."
    if sum(map(any, zip(*scores["confusion_matrix"], strict=True))) == 1:
        notice(f"The model gave every test post the same label, so it is of no use. {remedy}")
    elif could_adapt and len(posts) < _ENOUGH_LABELS:
        notice(
            f"{len(posts)} labels are few for {job.name}, and a score on {scores['rows']} test "
            f"posts says little. {remedy}"
        )
