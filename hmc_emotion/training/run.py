"""Carrying out a prepared job: train, score the test set once, and write the model folder."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hmc_emotion.data.seen import read_hashes, write_hashes
from hmc_emotion.data.splits import Splits
from hmc_emotion.evaluation.moments import Moments
from hmc_emotion.evaluation.scores import report
from hmc_emotion.hub.cards import write_card
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.evaluate import outputs_with_progress, scores_of
from hmc_emotion.model_folder import METRICS, SETTINGS, weights_digest
from hmc_emotion.output_folder import claimed, staged
from hmc_emotion.storage import write_record, write_text
from hmc_emotion.training.hardware import on_main_process
from hmc_emotion.training.method import Fitted, Job, Method
from hmc_emotion.training.records import identity, public_record, settings_yaml


@dataclass(frozen=True)
class Run:
    """A finished run. `metrics` is what its `metrics.json` holds."""

    output_dir: Path
    metrics: dict[str, Any]


def execute(job: Job, method: Method) -> Run:
    folder, started = Path(str(job.settings.output_dir)), time.monotonic()
    with claimed(folder, identity(job), job.settings.overwrite_output_dir):
        fitted = method.fit(job, folder)
        seconds = time.monotonic() - started
        return Run(folder, on_main_process(lambda: finish(job, method, fitted, folder, seconds)))


def finish(
    job: Job, method: Method, fitted: Fitted, folder: Path, seconds: float
) -> dict[str, Any]:
    """Score the model and write it into `folder`, which the caller has claimed."""
    facts = fitted.facts | {"seconds": round(seconds, 1)}
    metrics = held_out_scores(fitted.classifier, job.splits)
    metrics |= _emotion_scores(fitted.classifier, job.auxiliary)
    metrics["run"] = public_record(job, method, facts)
    earlier = [read_hashes(start.folder, ["train", "earlier"]) for start in job.lineage]
    earlier.append(job.auxiliary.train.single.keys if job.auxiliary else np.array([], np.uint64))
    keys = {
        name: np.union1d(part.keys, part.single.keys) for name, part in job.splits.parts.items()
    }
    with staged(folder) as staging:
        fitted.save(staging)
        metrics["run"]["fingerprints"] = job.fingerprints | {"weights": weights_digest(staging)}
        write_hashes(staging, keys | {"earlier": np.concatenate(earlier)})
        write_text(staging / SETTINGS, settings_yaml(job, method, facts))
        write_record(staging / METRICS, metrics)
        write_card(staging)
    return metrics


def held_out_scores(classifier: Classifier, splits: Splits) -> dict[str, Any]:
    labels, scores, held_out = classifier.labels, {}, []
    for name, posts in (("validation", splits.validation), ("test", splits.test)):
        outputs = outputs_with_progress(classifier, posts.texts, f"Scoring the {name} set")
        scores[name] = scores_of(posts, outputs, labels)
        held_out.append((posts.targets, outputs[:, : len(labels)]))
    if not (posts.multi_label or posts.of_users):  # what `trend` corrects its counts with
        scores["held_out"] = Moments.of(*map(np.concatenate, zip(*held_out, strict=True))).record()
    return scores


def _emotion_scores(classifier: Classifier, emotions: Splits | None) -> dict[str, Any]:
    if not classifier.emotion_labels or not emotions:
        return {}
    outputs = outputs_with_progress(classifier, emotions.test.texts, "Scoring the emotions")
    probabilities = outputs[:, len(classifier.labels) :]
    return {"emotion_test": report(emotions.test.targets, probabilities, classifier.emotion_labels)}
