"""Losses that `explore.py` tries in place of plain cross-entropy."""

from abc import abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from hmc_emotion.data.posts import Posts
from hmc_emotion.data.splits import Splits, fold_numbers
from hmc_emotion.methods.baseline import Baseline
from hmc_emotion.training.method import Fitted

_STEP_SIZE = 1.0  # FGM's epsilon
_CONSISTENCY_WEIGHT = 1.0  # R-Drop's alpha
_FOLDS = 3
_UNLIKELY = 0.2
_DOUBTED_WEIGHT = 0.2


class OwnLoss(Baseline):
    """A baseline whose loss can see the model and its last batch."""

    def build_model(self, **task: Any) -> Any:
        self.model = super().build_model(**task)
        self.model.register_forward_pre_hook(self._see, with_kwargs=True)
        return self.model

    def _see(self, model: Any, args: Any, batch: dict[str, Tensor]) -> Any:
        self.batch = batch
        return args, {name: value for name, value in batch.items() if name != "weights"}

    def trainer_arguments(self) -> dict[str, Any]:
        def loss(outputs: Any, labels: Tensor, num_items_in_batch: Any = None) -> Tensor:
            return self.loss(outputs.logits, labels)

        return {"compute_loss_func": loss}

    @abstractmethod
    def loss(self, logits: Tensor, labels: Tensor) -> Tensor: ...


class Fgm(OwnLoss):
    """Miyato, Dai and Goodfellow (2017): learn too with the embeddings pushed the worst way."""

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        clean, table = cross_entropy(logits, labels), self.model.get_input_embeddings()
        (gradient,) = torch.autograd.grad(clean, table.weight, retain_graph=True)
        push = _STEP_SIZE * gradient / gradient.norm().clamp(min=1e-12)
        with table.register_forward_hook(lambda _, ids, vectors: vectors + push[ids[0]]):
            return clean + cross_entropy(self.model(**self.batch).logits, labels)


class RDrop(OwnLoss):
    """Liang et al. (2021): two passes, with different dropout, should agree."""

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        first, second = logits.log_softmax(1), self.model(**self.batch).logits.log_softmax(1)
        divergence = ((first.exp() - second.exp()) * (first - second)).sum(1).mean() / 2
        fit = cross_entropy(first, labels) + cross_entropy(second, labels)
        return fit + _CONSISTENCY_WEIGHT * divergence


class DoubtedLabels(OwnLoss):
    """A label counts for less if a model that has not seen its post finds it unlikely."""

    def fit(self, folder: Path) -> Fitted:
        posts = self.splits.train
        folds, chances = fold_numbers(posts, _FOLDS, 0), np.ones(len(posts))
        for fold in range(_FOLDS):
            held_out = posts.take(folds == fold)
            splits = Splits(posts.take(folds != fold), held_out, self.splits.test)
            judge = Baseline(self.settings, self.shelf, splits).fit(folder).classifier
            chances[folds == fold] = np.choose(
                held_out.targets, judge.predict_proba(held_out.texts).T
            )
        self.weights = np.where(chances < _UNLIKELY, _DOUBTED_WEIGHT, 1.0)
        fitted = super().fit(folder)
        fitted.facts["share_doubted"] = float((chances < _UNLIKELY).mean())
        return fitted

    def dataset(self, model: Any, posts: Posts) -> Any:
        is_training = posts is self.splits.train.single
        return self.tokens.dataset(posts, **({"weights": self.weights} if is_training else {}))

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return (cross_entropy(logits, labels, reduction="none") * self.batch["weights"]).mean()


OBJECTIVES = {each.name: each for each in (Fgm, RDrop, DoubtedLabels)}
