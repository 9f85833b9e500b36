"""What the methods that need no Trainer share: their settings, learning and calibration."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from hmc_emotion.arrays import Array
from hmc_emotion.data.posts import Posts
from hmc_emotion.errors import UserError
from hmc_emotion.evaluation.calibration import fit_temperature
from hmc_emotion.evaluation.scores import summary
from hmc_emotion.features.learners import LEARNERS, Arrays, Examples
from hmc_emotion.notices import notice
from hmc_emotion.pretrained import best_device
from hmc_emotion.training import hardware
from hmc_emotion.training.method import Fitted, Job


def without_trainer_settings(job: Job) -> Job:
    settings = job.settings
    if absent := [name for name, rows in job.splits.train.label_counts().items() if not rows]:
        raise UserError(f"{job.posts.origin.name} has no training post labelled {absent[0]!r}.")
    ignored = sorted(settings.trainer.keys() & settings.given.keys() - {"seed", "hub_revision"})
    if ignored:
        notice(f"Not used by this {settings.method} run: --{', --'.join(ignored)}.")
    settled = replace(
        settings,
        class_weights=settings.class_weights is not False,
        trainer={"seed": settings.trainer.get("seed", 42)},
        given={name: value for name, value in settings.given.items() if name not in ignored},
    )
    return replace(job, settings=settled)


def learn(
    job: Job, learner: str, blocks: Mapping[str, Any], posts: Posts, strength: float = 1
) -> Arrays:
    settings, weights = job.settings, np.ones(len(posts))
    if settings.class_weights:
        weights = compute_sample_weight("balanced", posts.targets)
    examples = Examples(blocks, posts.targets, weights)
    return LEARNERS[learner](examples, strength * settings.regularization, settings.trainer["seed"])


def calibrated(
    job: Job, classifier: Any, logits: Array, posts: Posts, facts: dict[str, Any]
) -> Fitted:
    """With the temperature that suits these logits of the validation `posts`."""
    temperature = classifier.config["temperature"] = fit_temperature(logits, posts.targets)
    validation = job.splits.validation
    predictions = (logits if posts is validation else classifier.outputs(validation.texts)).argmax(
        1
    )
    score = summary(validation.targets, predictions, len(classifier.labels))["macro_f1"]
    machine = {"hardware": hardware.describe(best_device()), "processes": 1}
    return Fitted(
        classifier, classifier.save, score, {"temperature": temperature, **machine, **facts}
    )
