"""The method `adapt`."""

import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hmc_emotion.errors import UserError
from hmc_emotion.notices import count, notice
from hmc_emotion.options import option
from hmc_emotion.training.classical import ClassicalMethod, ClassicalOptions
from hmc_emotion.training.method import Fitted
from hmc_emotion.training.neural import TokenOptions

if TYPE_CHECKING:
    from hmc_emotion.arrays import Array
    from hmc_emotion.data.splits import Splits
    from hmc_emotion.inference.torch_classifier import TorchClassifier

_LABELS_TO_FINE_TUNE = 200  # with fewer it gains about a point, in three times as long
_TYPO_ROWS = 2


@dataclass(frozen=True, kw_only=True)
class AdaptOptions(ClassicalOptions, TokenOptions):
    fine_tune: bool | None = option(
        None, f"adapt: train the upper layers too (default: from {_LABELS_TO_FINE_TUNE} labels)"
    )
    hold_out: bool = option(
        False, "adapt: score on validation and test sets, as others do, not by cross-validation"
    )


class Adapt(ClassicalMethod):
    """a ready model with a new head, adapted to few labels"""

    options: AdaptOptions
    version = 2

    def make_splits(self) -> Splits:
        from hmc_emotion.data.splits import Splits, check_two_labels

        has_splits = self.posts.frame["split"].isin(["validation", "test"]).any()
        # The seed also draws the folds of cross-validation, and a preset is no request for a split.
        asks_for_split = self.settings.split_flags - {"split_seed", "preset"}
        if self.options.hold_out or asks_for_split or has_splits:
            return super().make_splits()
        check_two_labels(self.posts)
        self.split, nothing = {}, self.posts.take(self.posts.targets < 0)
        return Splits(self.posts, nothing, nothing)

    def prepare(self) -> None:
        from hmc_emotion.inference.ready import ready_model_for

        super().prepare()
        if self.posts.of_users:
            raise UserError("adapt needs a label for each post, not for each user.")
        for label, rows in self.posts.label_counts().items():
            if rows <= _TYPO_ROWS:
                notice(
                    f"The label {label!r} has only {count(rows, 'post')}. Mend it if it is a typo."
                )
        name = self.options.encoder or ready_model_for(self.posts.texts)
        self.encoder = self.start_from(name)
        if self.encoder.is_decoder:
            raise UserError(f"adapt needs an encoder, and {name} is a decoder. Use baseline.")
        self.settle(encoder=name, max_length=self.encoder.max_length(self.options.max_length))
        if self.options.fine_tune is None:
            self.settle(fine_tune=len(self.splits.train) >= _LABELS_TO_FINE_TUNE)

    def fit(self, folder: Path) -> Fitted:
        from transformers import set_seed

        from hmc_emotion.inference.torch_classifier import TorchClassifier
        from hmc_emotion.model_folder import stamp, task_config
        from hmc_emotion.pretrained import best_device
        from hmc_emotion.training.frozen import vectors_and_logits
        from hmc_emotion.training.hardware import describe
        from hmc_emotion.training.heads import divide_logits, last_layer
        from hmc_emotion.training.linear_head import Learner

        posts, options = self.splits.train, self.options
        set_seed(self.trainer["seed"])
        task = task_config(posts.label_names, False) | {"hmc_emotion": stamp(self.name)}
        self._start = self.encoder.with_new_head(None, **task).to(best_device())
        self._tokens = self.shelf.tokens(self.encoder, options.masking, options.max_length or 0)
        untrained = TorchClassifier(self._start, self._tokens.tokenizer)
        self._vectors = vectors_and_logits(untrained, posts.texts)[0]
        self._learner = Learner(
            len(posts.label_names), options.regularization, bool(options.class_weights)
        )
        classifier = self._learn(posts.targets >= 0)

        validation = self.splits.validation
        temperature, scores = self._cross_validate()
        divide_logits(last_layer(classifier.model), temperature)
        facts = {"temperature": temperature, "hardware": describe(best_device()), "processes": 1}
        if len(validation):
            from hmc_emotion.inference.evaluate import macro_f1_of

            outputs = classifier.outputs(validation.texts, every_post=True)
            return Fitted(classifier, macro_f1_of(validation, outputs), facts)
        score = scores["test"]["macro_f1"] if scores else 0.0
        return Fitted(classifier, score, facts | {"cross_validated": self._folds}, scores=scores)

    def seconds(self) -> float:
        return super().seconds() * (100 if self.options.fine_tune else 1)

    @property
    def _folds(self) -> int:
        return 4 if self.options.fine_tune else 10

    def _learn(self, rows: Array) -> TorchClassifier:
        """The head comes first, so that a new one's errors do not undo what the encoder knows."""
        from hmc_emotion.inference.torch_classifier import TorchClassifier
        from hmc_emotion.training.frozen import put_head
        from hmc_emotion.training.top_layers import tune_upper_half

        model, posts = copy.deepcopy(self._start), self.splits.train.take(rows)
        put_head(model, self._learner.fit(self._vectors[rows], posts.targets))
        if self.options.fine_tune:
            tune_upper_half(
                model, self._tokens, posts, self._learner.balanced, self.trainer["seed"]
            )
        return TorchClassifier(model, self._tokens.tokenizer)

    def _held_out_logits(self, folds: Array) -> Array:
        import numpy as np

        posts = self.splits.train
        if not self.options.fine_tune:
            return self._learner.cross_validated(self._vectors, posts.targets, folds)
        logits = np.full((len(posts), len(posts.label_names)), np.nan)
        for fold in np.unique(folds[folds >= 0]):
            notice(f"Cross-validation: fold {fold + 1} of {self._folds}.")
            texts = posts.take(folds == fold).texts
            logits[folds == fold] = self._learn(folds != fold).logits(texts)
        return logits

    def _cross_validate(self) -> tuple[float, dict[str, Any]]:
        """The temperature and the scores, from the posts that may stand for all others."""
        import numpy as np

        from hmc_emotion.data.splits import MIN_SCORED_POSTS, fold_numbers
        from hmc_emotion.evaluation.calibration import fit_temperature, log_probabilities
        from hmc_emotion.evaluation.moments import Moments
        from hmc_emotion.evaluation.scores import as_cross_validated
        from hmc_emotion.evaluation.vocabulary import Vocabulary
        from hmc_emotion.inference.evaluate import scores_of

        posts = self.splits.train
        is_known = posts.among(self.encoder.learned_posts)
        posts = replace(posts, frame=posts.frame.assign(weight=posts.weights * ~is_known))
        if is_known.any():
            notice(
                f"Not scored: {count(int(is_known.sum()), 'post')} that the encoder has learned."
            )
        scored = posts.take(is_scored := posts.weights > 0)
        if len(scored) < MIN_SCORED_POSTS:
            notice(
                f"No scores: they need {MIN_SCORED_POSTS} posts that were drawn at random, and "
                f"there are {len(scored)}. In a project, draw some with `label next --audit`."
            )
            return 1.0, {}
        folds = fold_numbers(posts, self._folds, self.settings.split_seed)
        logits = self._held_out_logits(folds)[is_scored]
        temperature = fit_temperature(logits, scored.targets, weights=scored.weights)
        probabilities = np.exp(log_probabilities(logits / temperature, False))
        report = as_cross_validated(scores_of(scored, probabilities, cautious=True))
        moments = Moments.of(scored.targets, probabilities, weights=scored.weights)
        words = Vocabulary.of(scored.texts, scored.targets)
        for_trend = {"held_out": moments.record(), "vocabulary": words.record()}
        return temperature, {"validation": report, "test": report, **for_trend}
