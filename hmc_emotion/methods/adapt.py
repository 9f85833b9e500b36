"""The method `adapt`."""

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
    from hmc_emotion.training.linear_head import Learner

_FOLDS = 10


@dataclass(frozen=True, kw_only=True)
class AdaptOptions(ClassicalOptions, TokenOptions):
    hold_out: bool = option(
        False, "adapt: score on validation and test sets, as others do, not by cross-validation"
    )


class Adapt(ClassicalMethod):
    """a new head on a ready model's frozen encoder, which needs few labels"""

    options: AdaptOptions

    def make_splits(self) -> Splits:
        from hmc_emotion.data.splits import Splits, check_two_labels

        if self.options.hold_out or self.posts.frame["split"].isin(["validation", "test"]).any():
            return super().make_splits()
        check_two_labels(self.posts)
        self.split, nothing = {}, self.posts.take(self.posts.targets < 0)
        return Splits(self.posts, nothing, nothing)

    def prepare(self) -> None:
        from hmc_emotion.inference.ready import ready_model_for

        super().prepare()
        if self.posts.of_users:
            raise UserError("adapt needs a label for each post, not for each user.")
        name = self.options.encoder or ready_model_for(self.posts.texts)
        self.encoder = self.start_from(name)
        if self.encoder.is_decoder:
            raise UserError(f"adapt needs an encoder, and {name} is a decoder. Use baseline.")
        self.settle(encoder=name, max_length=self.encoder.max_length(self.options.max_length))

    def fit(self, folder: Path) -> Fitted:
        from transformers import set_seed

        from hmc_emotion.inference.torch_classifier import TorchClassifier
        from hmc_emotion.model_folder import stamp, task_config
        from hmc_emotion.pretrained import best_device
        from hmc_emotion.training.frozen import put_head, vectors_and_logits
        from hmc_emotion.training.hardware import describe
        from hmc_emotion.training.heads import divide_logits, last_layer
        from hmc_emotion.training.linear_head import Learner

        posts, options = self.splits.train, self.options
        set_seed(self.trainer["seed"])
        task = task_config(posts.label_names, False) | {"hmc_emotion": stamp(self.name)}
        model = self.encoder.with_new_head(None, **task).to(best_device())
        tokens = self.shelf.tokens(self.encoder, options.masking, options.max_length or 0)
        classifier = TorchClassifier(model, tokens.tokenizer)
        vectors = vectors_and_logits(classifier, posts.texts)[0]
        learner = Learner(
            len(posts.label_names), options.regularization, bool(options.class_weights)
        )
        put_head(model, learner.fit(vectors, posts.targets))

        temperature, scores = self._cross_validate(learner, vectors)
        divide_logits(last_layer(model), temperature)
        facts = {"temperature": temperature, "hardware": describe(best_device()), "processes": 1}
        if len(validation := self.splits.validation):
            from hmc_emotion.inference.evaluate import macro_f1_of

            outputs = classifier.outputs(validation.texts, every_post=True)
            return Fitted(classifier, macro_f1_of(validation, outputs), facts)
        score = scores["test"]["macro_f1"] if scores else 0.0
        return Fitted(classifier, score, facts | {"cross_validated": _FOLDS}, scores=scores)

    def _cross_validate(self, learner: Learner, vectors: Array) -> tuple[float, dict[str, Any]]:
        """The temperature and the scores, from the posts that may stand for all others."""
        import numpy as np

        from hmc_emotion.data.splits import MIN_SCORED_POSTS, fold_numbers
        from hmc_emotion.evaluation.calibration import fit_temperature, log_probabilities
        from hmc_emotion.evaluation.moments import Moments
        from hmc_emotion.evaluation.scores import as_cross_validated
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
        folds = fold_numbers(posts, _FOLDS, self.settings.split_seed)
        logits = learner.cross_validated(vectors, posts.targets, folds)[is_scored]
        temperature = fit_temperature(logits, scored.targets, weights=scored.weights)
        probabilities = np.exp(log_probabilities(logits / temperature, False))
        report = as_cross_validated(scores_of(scored, probabilities, cautious=True))
        moments = Moments.of(scored.targets, probabilities, weights=scored.weights)
        return temperature, {"validation": report, "test": report, "held_out": moments.record()}
