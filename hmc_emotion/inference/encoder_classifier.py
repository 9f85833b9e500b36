"""What torch and ONNX encoders share: from posts to tokens, logits and probabilities."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from hmc_emotion.arrays import Array
from hmc_emotion.evaluation.calibration import log_probabilities
from hmc_emotion.inference.classifier import Classifier


class EncoderClassifier(Classifier):
    @abstractmethod
    def tokenize(self, texts: Sequence[str]) -> list[list[int]]: ...

    @abstractmethod
    def _run(self, tokens: Sequence[Any]) -> Array:
        """A row of logits for each list of tokens: the labels', then the emotions'."""

    def logits(self, texts: Sequence[str]) -> Array:
        return self._run(self.tokenize(texts))

    def _compute(self, texts: Sequence[str]) -> Array:
        main, emotions = np.split(self.logits(texts).astype(float), [len(self.labels)], axis=1)
        parts = [log_probabilities(main, self.multi_label), log_probabilities(emotions, True)]
        probabilities: Array = np.exp(np.hstack(parts))
        return probabilities
