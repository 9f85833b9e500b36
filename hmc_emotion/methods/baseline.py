"""The method `baseline`, which the others are measured against."""

from hmc_emotion.training.neural import EMOTION_PAPER, NeuralMethod


class Baseline(NeuralMethod):
    """an encoder with a softmax head"""

    citation = EMOTION_PAPER
