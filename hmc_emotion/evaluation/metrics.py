"""The scores as `evaluate` modules. They are defined here, so they need no network."""

import uuid
from typing import Any

import datasets
import evaluate
import numpy as np

from hmc_emotion.evaluation.scores import summary


class HealthMetric(evaluate.Metric):
    """Macro-F1, micro-F1 and accuracy of class numbers."""

    target_feature: Any = datasets.Value("int64")

    def __init__(self) -> None:
        # A name of its own, or runs in parallel would wait on each other's cache lock.
        super().__init__(keep_in_memory=True, experiment_id=uuid.uuid4().hex)

    def _info(self) -> evaluate.MetricInfo:
        features = dict.fromkeys(["predictions", "references"], self.target_feature)
        return evaluate.MetricInfo(str(self.__doc__), "", datasets.Features(features))

    def _compute(self, predictions: Any, references: Any) -> dict[str, float]:
        predicted, true = np.array(list(predictions)), np.array(list(references))
        return summary(true, predicted, classes=max(true.max(), predicted.max()) + 1)


class EmotionMetric(HealthMetric):
    """Macro-F1, micro-F1 and Jaccard of 0/1 rows."""

    target_feature = datasets.List(datasets.Value("int64"))
