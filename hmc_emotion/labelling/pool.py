"""A project's posts as vectors, and what its labels so far make of them."""

from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from hmc_emotion.arrays import Array
from hmc_emotion.data.labels import label_key
from hmc_emotion.data.projects import CHANCE, Project
from hmc_emotion.errors import UserError
from hmc_emotion.inference.load import load
from hmc_emotion.notices import progress
from hmc_emotion.training.linear_head import Learner

# Vectors are computed as they come to be needed, in the order of the posts' draws.
_STEP_POSTS = 2_000
_POSTS_PER_LABEL = 12
_BLOCK_POSTS = 250
_MODEL_WORTH = 30  # in labels, where the project has the model's own label names


def start_model(model: str | Path) -> Any:
    from hmc_emotion.inference.torch_classifier import TorchClassifier
    from hmc_emotion.pretrained import best_device

    classifier = load(model, device=str(best_device()))
    if not isinstance(classifier, TorchClassifier) or classifier.multi_label:
        raise UserError(f"{model} must be a neural model of one label a post, and not an export.")
    return classifier


class Pool:
    """After `refresh`, `posts` has a row for each post with a vector, in the order of `vectors`."""

    def __init__(self, project: Project, classifier: Any = None) -> None:
        self.project, self._classifier = project, classifier
        self.learner = Learner(len(project.label_names))

    def refresh(self, coming: int | None = 0) -> None:
        """Have enough posts to choose `coming` more from; with None, only those with labels."""
        answers = self.project.answers()
        wanted = 1 if coming is None else _POSTS_PER_LABEL * (len(answers) + coming) + 1
        self._embed(-(-wanted // _STEP_POSTS) * _STEP_POSTS)
        posts = self.project.table(
            "SELECT post, key, text, draw, chance, vector, guess FROM posts JOIN vectors "
            "USING (post) ORDER BY post"
        ).set_index("post")
        self.vectors, self.model_guesses = (_matrix(posts.pop(c)) for c in ("vector", "guess"))
        given = self.project.labelled()
        given = given[(given["label"] != "") & given.index.isin(posts.index)]
        self.posts = posts
        self.labelled = posts.index.get_indexer(given.index)  # oldest label first
        self.chances = given[CHANCE].to_numpy(float)
        self.targets = pd.Index(self.project.label_names).get_indexer(given["label"])

    def probabilities(self) -> Array | None:
        """[posts, labels], unless nothing is known yet."""
        keys = list(map(label_key, self.project.label_names))
        own = list(map(label_key, self.project.setting("model_labels")))
        guesses, worth = [], []
        if sorted(keys) == sorted(own):
            guesses, worth = [self.model_guesses[:, list(map(own.index, keys))]], [_MODEL_WORTH]
        if len(set(self.targets)) > 1:
            head = self.learner.fit(self.vectors[self.labelled], self.targets)
            guesses.append(softmax(head.logits(self.vectors), axis=1))
            worth.append(len(self.targets))
        return np.average(guesses, axis=0, weights=worth) if guesses else None

    def _embed(self, first: int) -> None:
        lacking = self.project.table(
            "SELECT post, text FROM posts WHERE post NOT IN (SELECT post FROM vectors) "
            "AND (post <= ? OR post IN (SELECT post FROM labels)) ORDER BY post",
            first,
        )
        if not len(lacking):
            return
        from hmc_emotion.training.frozen import vectors_and_logits

        # Such as a ready model of a later release, whose vectors would not compare with these.
        if (fingerprint := self._model().fingerprint()) != self.project.setting("fingerprint"):
            self.project.forget_vectors(fingerprint)
            self.project.set(model_labels=self._model().labels)
            self._embed(max(first, _STEP_POSTS))
            return
        with progress("Preparing posts", len(lacking), "post") as bar:
            for block in batched(lacking.itertuples(index=False), _BLOCK_POSTS):
                numbers, texts = zip(*block, strict=True)
                vectors, logits = vectors_and_logits(self._model(), texts)
                rows = (map(bytes, each.astype("<f2")) for each in (vectors, softmax(logits, 1)))
                self.project.add_vectors(zip(numbers, *rows, strict=True))
                bar.update(len(block))

    def _model(self) -> Any:
        if not self._classifier:
            self._classifier = start_model(self.project.setting("model"))
        return self._classifier


def _matrix(blobs: pd.Series) -> Array:
    return np.frombuffer(b"".join(blobs), "<f2").reshape(len(blobs), -1).astype(np.float32)
