"""scikit-learn's classifiers, kept as plain arrays.

Arrays need no pickle, hold no training row, and open with any later scikit-learn.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from sklearn.svm import LinearSVC

from hmc_emotion.arrays import Array

Arrays = dict[str, Array]
_MIN_DRAWS = 200
_TREES = 200


@dataclass(frozen=True)
class Examples:
    blocks: Mapping[str, Any]  # a matrix for each kind of feature
    targets: Array
    weights: Array  # of the posts, 1 on average


def joined(blocks: Sequence[Any]) -> Any:
    """Side by side; sparse only where n-grams make it wide."""
    matrix = sparse.hstack(
        [sparse.csr_matrix(block) for block in blocks], format="csr", dtype=np.float32
    )
    return matrix.toarray() if matrix.shape[1] < 2_000 else matrix


def logits(arrays: Arrays, features: Any) -> Array:
    """Log-probabilities up to a constant, from what any of `LEARNERS` returned."""
    if "threshold" in arrays:
        return np.asarray(np.log(_forest_votes(arrays, features) + 0.5 / _TREES))
    scores: Array = features @ arrays["weight"].T + arrays["bias"]
    if "square_weight" in arrays:
        squares = features.power(2) if sparse.issparse(features) else features**2
        scores = scores + squares @ arrays["square_weight"].T
    return scores


def _fit(model: Any, examples: Examples) -> Any:
    return model.fit(
        joined(list(examples.blocks.values())), examples.targets, sample_weight=examples.weights
    )


def _linear(model: Any) -> Arrays:
    weight, bias = model.coef_, model.intercept_
    if len(bias) == 1:  # two classes share one score
        weight, bias = np.vstack([np.zeros_like(weight), weight]), np.array([0, bias[0]])
    return {"weight": weight, "bias": bias}


def _logistic_regression(examples: Examples, strength: float, seed: int) -> Arrays:
    return _linear(_fit(LogisticRegression(alpha=strength / 10, max_iter=2_000), examples))


def _svm(examples: Examples, strength: float, seed: int) -> Arrays:
    return _linear(_fit(LinearSVC(C=1 / strength, max_iter=5_000, random_state=seed), examples))


def _naive_bayes(examples: Examples, strength: float, seed: int) -> Arrays:
    """Each kind of feature has the distribution that suits it. Their log-likelihoods add up."""
    given, parts = {"y": examples.targets, "sample_weight": examples.weights}, []
    bias = np.log(np.bincount(examples.targets, examples.weights))
    for kind, block in examples.blocks.items():
        if kind == "embeddings":
            model = GaussianNB(var_smoothing=1e-3 * strength).fit(block, **given)
            parts.append((model.theta_ / model.var_, -0.5 / model.var_))
            bias -= 0.5 * (model.theta_**2 / model.var_ + np.log(model.var_)).sum(axis=1)
        elif kind == "concepts":
            present = BernoulliNB(alpha=strength).fit(block, **given).feature_log_prob_
            absent = np.log1p(-np.exp(present))
            parts.append((present - absent, np.zeros_like(present)))
            bias += absent.sum(axis=1)
        else:
            rates = MultinomialNB(alpha=0.03 * strength).fit(block, **given).feature_log_prob_
            parts.append((rates, np.zeros_like(rates)))
    weight, square_weight = map(np.hstack, zip(*parts, strict=True))
    return {"weight": weight, "square_weight": square_weight, "bias": bias}


def _random_forest(examples: Examples, strength: float, seed: int) -> Arrays:
    # Each tree draws its posts by their weights. More draws would only repeat the rare label's
    # posts, and trees that learn those by heart miss new ones.
    posts = len(examples.weights)
    draws = min(posts, max(_MIN_DRAWS, round(posts / examples.weights.max())))
    leaf = max(1, round(5 * strength))
    forest = RandomForestClassifier(
        _TREES, min_samples_leaf=leaf, max_samples=draws, n_jobs=-1, random_state=seed
    )
    return forest_arrays(_fit(forest, examples))


def forest_arrays(forest: Any) -> Arrays:
    """All trees' nodes in one list. A leaf is its own child."""
    trees = [each.tree_ for each in forest.estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children = [
        root
        + np.where(
            tree.children_left < 0,
            np.arange(tree.node_count),
            [tree.children_left, tree.children_right],
        ).T
        for root, tree in zip(roots, trees, strict=True)
    ]
    return {
        "roots": roots,
        "children": np.concatenate(children),
        "feature": np.concatenate([tree.feature.clip(min=0) for tree in trees]),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "shares": np.concatenate([tree.value[:, 0] for tree in trees]),
    }


def _forest_votes(forest: Arrays, features: Any) -> Array:
    posts, trees = features.shape[0], len(forest["roots"])
    nodes, post = np.tile(forest["roots"], posts), np.repeat(np.arange(posts), trees)
    walking = np.arange(len(nodes))
    # A child comes after its parent, so the walk ends even if a file was tampered with.
    while len(walking := walking[forest["children"][nodes[walking]].min(axis=1) > nodes[walking]]):
        at = nodes[walking]
        values = np.asarray(features[post[walking], forest["feature"][at]]).ravel()
        nodes[walking] = forest["children"][at, (values > forest["threshold"][at]).astype(int)]
    votes: Array = forest["shares"][nodes].reshape(posts, trees, -1).mean(axis=1)
    return votes


LEARNERS: dict[str, Callable[[Examples, float, int], Arrays]] = {
    "logistic_regression": _logistic_regression,
    "random_forest": _random_forest,
    "naive_bayes": _naive_bayes,
    "svm": _svm,
}
