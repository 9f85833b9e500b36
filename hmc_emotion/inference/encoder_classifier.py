"""What torch and ONNX encoders share: from posts to tokens, logits and probabilities."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import compress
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

    def _compute_whole(self, posts: Sequence[str]) -> Array:
        """Most posts fit, and are tokenised only once."""
        tokens = self.tokenize(posts)
        fits = np.array(list(map(len, tokens))) < self.max_length
        outputs = np.empty((len(posts), len(self.labels + self.emotion_labels)))
        if fits.any():
            outputs[fits] = self._probabilities(list(compress(tokens, fits)))
        if not fits.all():
            outputs[~fits] = super()._compute_whole(list(compress(posts, ~fits)))
        return outputs

    def _compute(self, texts: Sequence[str]) -> Array:
        return self._probabilities(self.tokenize(texts))

    def _probabilities(self, tokens: Sequence[Any]) -> Array:
        main, emotions = np.split(self._run(tokens).astype(float), [len(self.labels)], axis=1)
        parts = [log_probabilities(main, self.multi_label), log_probabilities(emotions, True)]
        probabilities: Array = np.exp(np.hstack(parts))
        return probabilities
