"""`distill`: a small student that learns a teacher's probabilities."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import datasets
import numpy as np

from hmc_emotion.arrays import Array
from hmc_emotion.data.posts import Posts
from hmc_emotion.data.sampling import source_names, unlabelled_sample
from hmc_emotion.data.seen import read_hashes
from hmc_emotion.data.stream import Sources
from hmc_emotion.encoders import Checkpoint
from hmc_emotion.errors import UserError
from hmc_emotion.evaluation.scores import decide
from hmc_emotion.inference.evaluate import macro_f1_of
from hmc_emotion.inference.held_out import (
    inherited_splits,
    load_posts_for,
    training_columns,
    training_splits,
)
from hmc_emotion.inference.journal import journal_for
from hmc_emotion.inference.load import load
from hmc_emotion.inference.save import Run
from hmc_emotion.inference.streaming import Journalled, Labelling
from hmc_emotion.model_folder import read_metrics
from hmc_emotion.models import MultiTaskBert
from hmc_emotion.notices import count, notice
from hmc_emotion.options import convert
from hmc_emotion.output_folder import check_free
from hmc_emotion.processes import process_count
from hmc_emotion.run_record import public_value
from hmc_emotion.storage import digest
from hmc_emotion.training.method import Fitted
from hmc_emotion.training.neural import NeuralMethod
from hmc_emotion.training.run import run
from hmc_emotion.training.settings import Count, Settings, make_settings

# Softening shows the student what the teacher thinks of the other labels. Calibration undoes it.
_SOFTENING = 2.0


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
    settings = make_settings(Distill, {"data": data, "output_dir": output_dir, **values}, config)
    refused = list(settings.split_flags)
    refused += ["class_weights"] * bool(settings.options.class_weights)
    refused += ["compute_loss_func"] * bool(settings.code.compute_loss_func)
    if refused:
        raise UserError(f"--{min(refused)} does not apply to `distill`.")
    if settings.data is None or process_count() > 1:
        raise UserError("`distill` needs --data, and runs in one process.")
    check_free(settings.folder, settings.overwrite_output_dir, source=model)
    return run(
        Distill(settings, model, unlabelled, convert("unlabelled_posts", unlabelled_posts, Count))
    )


class Distill(NeuralMethod):
    """a small encoder trained on a larger model's probabilities"""

    citation = "Hinton, Vinyals and Dean (2015). Distilling the Knowledge in a Neural Network."

    def __init__(
        self, settings: Settings, model: str | Path, unlabelled: Sources | None, sample_size: int
    ) -> None:
        teacher = self.teacher = load(model, **settings.outside_files)
        posts, columns = load_posts_for(teacher, settings.data, settings), training_columns(teacher)
        splits = inherited_splits(teacher, posts)
        is_ensemble = "members" in teacher.record.facts
        self.validates_as_ensemble = is_ensemble and bool(training_splits(teacher, posts))
        self.extra: list[str] = []
        if unlabelled:
            held_out = read_hashes(teacher.folder, ["validation", "test"])
            known = np.concatenate([posts.keys, held_out])
            self.extra = unlabelled_sample(unlabelled, settings, columns, sample_size, known)
        labelled = count(len(splits.train), "labelled post")
        notice(f"Distilling on {labelled} and {len(self.extra):,} unlabelled.")

        # The student reads and splits the data as its teacher did, and records so for `evaluate`.
        given = {name: value for name, value in vars(columns).items() if value} | {**settings.given}
        label_map = settings.label_map or teacher.record.label_map
        super().__init__(replace(settings, given=given, label_map=label_map), splits=splits)
        self.posts, self.split = posts, teacher.record.split or settings.split
        self.checkpoints["teacher"] = Checkpoint(model)
        self.other_inputs["unlabelled"] = digest(self.extra)
        self.facts = {"teacher": public_value(str(model)), "unlabelled_posts": len(self.extra)}
        self.facts["unlabelled"] = source_names(unlabelled)

    def training_texts(self) -> list[str]:
        return [*super().training_texts(), *self.extra]

    def fit(self, folder: Path) -> Fitted:
        teacher, validation, labels = self.teacher, self.splits.validation, len(self.teacher.labels)
        asked, width = [*self.training_texts(), *validation.texts], teacher.outputs([]).shape[1]
        # The journal outlives a kill, so the teacher runs once however often training is resumed.
        with journal_for(folder / "teacher", digest(self.fingerprints), width) as journal:
            with Labelling(teacher, len(asked), len(journal)) as labelling:
                answers = Journalled(journal, teacher, labelling).take(asked)
            answers = np.nan_to_num(answers, nan=1 / labels)  # an unread post teaches doubt
            self.answers, on_validation = np.split(answers, [-len(validation)])
            fitted = super().fit(folder)
        score = macro_f1_of(validation, on_validation)
        if self.validates_as_ensemble:  # its own score leaves out members that learned a post
            score = read_metrics(self.checkpoints["teacher"].folder)["validation"]["macro_f1"]
        notice(
            f"Validation macro-F1: teacher {score:.3f}, student {fitted.validation_macro_f1:.3f}."
        )
        facts = fitted.facts | self.facts | {"teacher_validation_macro_f1": score}
        return replace(fitted, facts=facts)

    def build_model(self, **task: Any) -> Any:
        if emotions := self.teacher.emotion_labels:  # a multi-task teacher gets such a student
            return MultiTaskBert.from_encoder(self.encoder.bare(), emotion_labels=emotions, **task)
        return super().build_model(**task)

    def dataset(self, model: Any, posts: Posts) -> Any:
        if posts is not self.splits.train.single:
            return super().dataset(model, posts)
        answers, emotions = np.split(self.answers, [len(self.teacher.labels)], axis=1)
        columns = {
            "input_ids": self.tokens.of(self.training_texts()),
            "labels": decide(answers, posts.multi_label),
            "soft_labels": _soft_labels(answers, posts),
        }
        columns |= {"emotion_targets": emotions} if emotions.size else {}
        return datasets.Dataset.from_dict(columns)


def _soft_labels(probabilities: Array, known: Posts) -> Array:
    """The teacher's softened answers; for the labelled posts, which come first, half the truth."""
    multi_label, sharpness = known.multi_label, 1 / _SOFTENING
    yes = probabilities**sharpness
    soft: Array = yes / (
        yes + (1 - probabilities) ** sharpness if multi_label else yes.sum(1, keepdims=True)
    )
    truth: Array = known.targets
    if not multi_label:  # within a set of labels, the teacher decides
        truth = known.allowed * (soft[: len(known)] + 1e-9)
        truth = truth / truth.sum(axis=1, keepdims=True)
    soft[: len(known)] = (soft[: len(known)] + truth) / 2
    return soft
