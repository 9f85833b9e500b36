"""Teaching a first stage from an export's answers, and choosing what it passes on."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

from hmc_emotion.arrays import Array
from hmc_emotion.errors import UserError
from hmc_emotion.evaluation.scores import expected_macro_f1
from hmc_emotion.inference.agreement import Check
from hmc_emotion.inference.first_stage import BUCKETS, FirstStage, Terms
from hmc_emotion.inference.onnx_classifier import OnnxClassifier
from hmc_emotion.inference.streaming import outputs_with_progress
from hmc_emotion.notices import notice

MAX_F1_LOSS = 0.01
# The export's probabilities judge a threshold with less noise than a validation set's labels do.
# They take each disagreement for the first stage's fault, so the real loss is smaller.
_EXPECTED_LOSS = 0.008
_PENALTY, _FEWEST_POSTS = 0.1, 3  # a rarer term could give its post away
_LITTLE_GAIN = 0.6  # as a share passed on
_TEMPERATURES = np.geomspace(0.2, 5, 60)
_SHARES_PASSED_ON = np.linspace(0.02, 1, 50)


def with_first_stage(
    exported: OnnxClassifier, taught: list[str], unseen: list[str], check: Check
) -> tuple[OnnxClassifier, dict[str, Any]]:
    """Also what to record of it. It learns from `taught`, and is set on `unseen` and on `check`."""
    held = list(dict.fromkeys([*unseen, *check.texts]))
    taught = sorted({*taught} - {*held})
    if not taught:
        raise UserError("--preset fastest needs more posts to learn from. Give --unlabelled.")
    answers = outputs_with_progress(exported, [*held, *taught], "Teaching the first stage")
    expected, tokens = answers[: len(held)], exported.tokenize(held)
    stage = _fit(Terms.of(exported.tokenize(taught)), answers[len(held) :])
    scale = _temperature(stage.judge(tokens)[0], expected)
    stage = replace(stage, weight=stage.weight / scale, bias=stage.bias / scale)
    logits, urgency = stage.judge(tokens)

    best, tried = expected_macro_f1(expected.argmax(axis=1), expected), 0.0
    for share in _SHARES_PASSED_ON:
        threshold = np.quantile(urgency, 1 - share) if share < 1 else -1.0
        is_easy = urgency <= threshold
        labels = np.where(is_easy, logits.argmax(axis=1), expected.argmax(axis=1))
        is_too_low = best - expected_macro_f1(labels, expected) > _EXPECTED_LOSS
        if share < 1 and (is_too_low or share < 1.2 * tried):  # each check takes a pass
            continue
        temperature = _temperature(logits[is_easy], expected[is_easy])
        both = exported.behind(replace(stage, threshold=threshold, temperature=temperature))
        found, tried = check.of(both, f"Passing {share:.0%} of the posts on to the encoder"), share
        if found["source_macro_f1"] - found["macro_f1"] <= MAX_F1_LOSS:
            break
    if share > _LITTLE_GAIN:
        notice(f"That saves little. It learned from {len(taught):,} posts: give more --unlabelled.")
    return both, found | {"passed_on": round(float(share), 2)}


def _fit(terms: Terms, answers: Array) -> FirstStage:
    posts, labels = answers.shape
    rows = np.repeat(np.arange(posts), 2 * terms.lengths)
    occurrences = np.bincount(
        np.unique(rows * BUCKETS + terms.buckets) % BUCKETS, minlength=BUCKETS
    )
    is_used = occurrences >= min(_FEWEST_POSTS, posts)
    idf = np.where(is_used, 1 + np.log(posts / occurrences.clip(1)), 0).astype(np.float32)
    matrix = sparse.csr_array((terms.values(idf), (rows, terms.buckets)), (posts, BUCKETS))
    # Each post once for each label, with its probability for a weight.
    model = LogisticRegression(alpha=_PENALTY, max_iter=300).fit(
        sparse.vstack([matrix[:, is_used]] * labels),
        np.repeat(np.arange(labels), posts),
        answers.T.ravel(),
    )
    weight, bias = np.zeros((BUCKETS, labels), np.float32), np.zeros(labels, np.float32)
    fitted = slice(-len(model.coef_), None)  # of two labels, the first keeps the logit 0
    weight[is_used, fitted], bias[fitted] = model.coef_.T, model.intercept_
    return FirstStage(idf, weight, bias)


def _temperature(logits: Array, probabilities: Array) -> float:
    if not len(logits):
        return 1.0
    fits = [np.sum(probabilities * log_softmax(logits / each, axis=1)) for each in _TEMPERATURES]
    return float(_TEMPERATURES[np.argmax(fits)])
