"""The one writer of model folders."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hmc_emotion.data.seen import Keys, write_hashes
from hmc_emotion.data.splits import Splits
from hmc_emotion.evaluation.moments import Moments
from hmc_emotion.evaluation.vocabulary import Vocabulary
from hmc_emotion.hub.cards import write_card
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.evaluate import scores_of
from hmc_emotion.inference.streaming import outputs_with_progress
from hmc_emotion.model_folder import METRICS, SETTINGS, weights_digest
from hmc_emotion.output_folder import staged
from hmc_emotion.run_record import RunRecord
from hmc_emotion.storage import write_record, write_text


@dataclass(frozen=True)
class Run:
    """A finished run. `metrics` is what its `metrics.json` holds."""

    output_dir: Path
    metrics: dict[str, Any]


def save(
    classifier: Classifier,
    folder: Path,
    record: RunRecord,
    scores: Mapping[str, Any],
    hashes: Mapping[str, Keys],
    settings: str | None,
    extras: Mapping[str, Callable[[Path], None]] | None = None,
) -> Run:
    """Fill a folder that the caller has `claimed`.

    Args:
        settings: The text of its `run.yaml`.
        extras: What writes each subfolder, such as an adapter's.
    """
    with staged(folder) as staging:
        classifier.save(staging)
        for name, write in (extras or {}).items():
            write(staging / name)
        fingerprints = record.fingerprints | {"weights": weights_digest(staging)}
        metrics = {**scores, "run": replace(record, fingerprints=fingerprints).as_json()}
        write_hashes(staging, hashes)
        if settings:
            write_text(staging / SETTINGS, settings)
        write_record(staging / METRICS, metrics)
        write_card(staging)
    return Run(folder, metrics)


def held_out_scores(classifier: Classifier, splits: Splits) -> dict[str, Any]:
    scores, held_out = {}, []
    parts = {"validation": splits.validation, "test": splits.test}
    for name, posts in ((name, posts) for name, posts in parts.items() if len(posts)):
        outputs = outputs_with_progress(classifier, posts.texts, f"Scoring the {name} set")
        scores[name] = scores_of(posts, outputs)
        held_out.append((posts.targets, outputs[:, : len(classifier.labels)], posts.weights))
    if not (posts.multi_label or posts.of_users):  # what `trend` corrects its counts with
        targets, probabilities, weights = map(np.concatenate, zip(*held_out, strict=True))
        scores["held_out"] = Moments.of(targets, probabilities, posts.label_sets, weights).record()
        texts = [*splits.validation.texts, *splits.test.texts]
        scores["vocabulary"] = Vocabulary.of(texts, targets).record()
    return scores
