"""`distill`: a small student that learns a teacher's probabilities."""

import heapq
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import datasets
import numpy as np

from hmc_emotion.arrays import Array
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.data.repeats import repeat_keys
from hmc_emotion.data.seen import Keys, read_hashes
from hmc_emotion.data.stream import Sources, open_stream, text_column
from hmc_emotion.encoders import Checkpoint
from hmc_emotion.errors import UserError
from hmc_emotion.evaluation.scores import decide, summary
from hmc_emotion.experiments.train import check_hub, publish, required_output_dir
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.held_out import (
    inherited_splits,
    load_posts_for,
    run_record,
    training_columns,
)
from hmc_emotion.inference.journal import journal_for
from hmc_emotion.inference.load import load
from hmc_emotion.inference.streaming import fill_journal
from hmc_emotion.models import MultiTaskBert
from hmc_emotion.notices import count, notice
from hmc_emotion.options import convert
from hmc_emotion.output_folder import check_free
from hmc_emotion.storage import digest
from hmc_emotion.training.fine_tuning import fine_tune, tokens_for, with_encoder
from hmc_emotion.training.hardware import process_count
from hmc_emotion.training.method import Fitted, Job, Method
from hmc_emotion.training.methods import BASELINE
from hmc_emotion.training.records import public_value
from hmc_emotion.training.run import Run, execute
from hmc_emotion.training.settings import METHOD_SPECIFIC, Count, Settings, make_settings
from hmc_emotion.training.shelf import Shelf

# Softening shows the student what the teacher thinks of the other labels. Calibration undoes it.
_SOFTENING = 2.0
_USES = BASELINE.uses - {"class_weights"}
_TEACHER_DECIDES = {"preset", "split_seed", "validation_seed", "folds", "fold", "balanced_test"}


def distill(
    model: str | Path,
    data: Any = None,
    output_dir: str | Path | None = None,
    unlabelled: Sources | None = None,
    unlabelled_posts: int = 20_000,
    config: str | Path | None = None,
    **values: Any,
) -> Run:
    """Train a student, MiniLM unless `encoder` says otherwise, to answer as `model` does.

    Args:
        data: The labelled posts that the teacher was trained from. They keep its split.
        unlabelled: Files, folders or globs of posts like those that the student will label.
        unlabelled_posts: How many of them to sample.
        values: As for `train`.
    """
    settings = make_settings("distill", {"data": data, "output_dir": output_dir, **values}, config)
    for name in sorted(METHOD_SPECIFIC - _USES - settings.outside_files.keys() | _TEACHER_DECIDES):
        value, default = getattr(settings, name), getattr(Settings, name)
        if type(value) is not type(default) or value != default:
            raise UserError(f"--{name} does not apply to `distill`.")
    if settings.data is None or process_count() > 1:
        raise UserError("`distill` needs --data, and runs in one process.")
    folder, teacher = required_output_dir(settings), load(model, **settings.outside_files)
    if teacher.folder and folder.exists() and folder.samefile(teacher.folder):
        raise UserError("A student cannot replace its teacher. Choose another --output_dir.")
    check_free(folder, settings.overwrite_output_dir)
    posts = load_posts_for(teacher, settings.data, settings)
    splits, columns = inherited_splits(teacher, posts), training_columns(teacher)

    extra: list[str] = []
    if unlabelled:
        held_out = read_hashes(teacher.folder, ["validation", "test"])
        reading = ReadOptions(
            encoding=settings.encoding, delimiter=settings.delimiter, quoting=settings.quoting
        )
        named = columns if settings.text_column is None else settings
        size = convert("unlabelled_posts", unlabelled_posts, Count)
        extra = _sample(unlabelled, reading, named, size, np.concatenate([posts.keys, held_out]))
    notice(
        f"Distilling on {count(len(splits.train), 'labelled post')} and {len(extra):,} unlabelled."
    )

    # The student reads and splits the data as its teacher did, and records so for `evaluate`.
    inherited = {name: value for name, value in vars(columns).items() if value}
    settings = replace(settings, given=inherited | dict(settings.given))
    job = Job(
        settings,
        posts,
        splits,
        Shelf(),
        teacher=Checkpoint(model),
        other_inputs={"unlabelled": digest(extra)},
    )
    job = with_encoder(job, posts=len(splits.train.single) + len(extra))
    check_hub(settings)
    facts = {"teacher": public_value(str(model)), "unlabelled_posts": len(extra)}
    facts |= {
        "unlabelled": public_value(_as_list(unlabelled)),
        "split": run_record(teacher).get("split", settings.split),
    }
    method = Method(
        about="a small encoder trained on a larger model's probabilities",
        citation="Hinton, Vinyals and Dean (2015). Distilling the Knowledge in a Neural Network.",
        prepare=with_encoder,
        fit=partial(_fit, teacher, extra, facts),
        uses=_USES,
    )
    run = execute(job, method)
    publish(run, settings)
    return run


def _as_list(sources: Sources | None) -> list[str]:
    paths = [sources] if isinstance(sources, str | Path) else sources or []
    return [Path(path).absolute().name for path in paths]


def _sample(
    sources: Sources, options: ReadOptions, named: ReadOptions, size: int, excluded: Keys
) -> list[str]:
    """The distinct posts with the smallest hashes: a random sample, in one pass and flat memory."""
    sample: dict[int, str] = {}
    with open_stream(sources, options, [text_column(options, named)]) as stream:
        for chunk in stream:
            texts = [text for text in chunk.texts() if text]
            keys = repeat_keys(texts)
            usable = np.flatnonzero(~np.isin(keys, excluded))
            sample = {int(keys[row]): texts[row] for row in usable} | sample
            sample = dict(heapq.nsmallest(size, sample.items()))
    return list(sample.values())


def _fit(
    teacher: Classifier, extra: list[str], facts: dict[str, Any], job: Job, folder: Path
) -> Fitted:
    train, validation, start = job.splits.train.single, job.splits.validation, job.encoder
    assert start
    texts, labels = [*train.texts, *extra], len(teacher.labels)
    # The journal outlives a kill, so the teacher runs once however often training is resumed.
    with journal_for(
        folder / "teacher", digest(job.fingerprints), labels + len(teacher.emotion_labels)
    ) as journal:
        asked = [*texts, *validation.texts]
        fill_journal(journal, teacher, asked, len(asked))
        answers, on_validation = np.split(journal.read(0, len(asked)), [len(texts)])
        columns = {
            "input_ids": tokens_for(job).of(texts),
            "labels": decide(answers[:, :labels], train.multi_label),
            "soft_labels": _soft_labels(answers[:, :labels], train.targets),
        }
        build_model: Any = partial(start.with_new_head, job.settings.dropout)
        if teacher.emotion_labels:  # a multi-task teacher gets a multi-task student
            columns["emotion_targets"] = answers[:, labels:]
            build_model = lambda **task: MultiTaskBert.from_encoder(  # noqa: E731
                start.bare(), emotion_labels=teacher.emotion_labels, **task
            )
        fitted = fine_tune(
            job, folder, build_model, train_dataset=datasets.Dataset.from_dict(columns)
        )

    predictions = decide(on_validation[:, :labels], train.multi_label)
    score = summary(validation.targets, predictions, labels)["macro_f1"]
    notice(f"Validation macro-F1: teacher {score:.3f}, student {fitted.validation_macro_f1:.3f}.")
    return replace(fitted, facts=fitted.facts | facts | {"teacher_validation_macro_f1": score})


def _soft_labels(probabilities: Array, known: Array) -> Array:
    """The teacher's softened answers; for the labelled posts, which come first, half the truth."""
    multi_label, sharpness = known.ndim == 2, 1 / _SOFTENING
    yes = probabilities**sharpness
    soft: Array = yes / (
        yes + (1 - probabilities) ** sharpness if multi_label else yes.sum(1, keepdims=True)
    )
    truth = known if multi_label else np.eye(soft.shape[1])[known]
    soft[: len(known)] = (soft[: len(known)] + truth) / 2
    return soft
