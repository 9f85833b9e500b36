"""The base of the methods that need no Trainer: fixed features, and a classical classifier."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any

from annotated_types import Gt

from hmc_emotion.errors import UserError
from hmc_emotion.options import option, option_names
from hmc_emotion.training.method import Fitted, Method
from hmc_emotion.training.neural import EncoderOptions
from hmc_emotion.training.settings import Settings

if TYPE_CHECKING:
    from hmc_emotion.arrays import Array
    from hmc_emotion.data.posts import Posts


@dataclass(frozen=True, kw_only=True)
class ClassicalOptions(EncoderOptions):
    regularization: Annotated[float, Gt(0)] = option(
        1.0, "features, bose, adapt: more gives a smoother classifier"
    )


class ClassicalMethod(Method):
    options: ClassicalOptions
    presets = {"best": {"encoder": None, "max_length": None}}  # that was chosen for fine-tuning

    @classmethod
    def unused(cls, options: Any, given: Collection[str]) -> set[str]:
        from transformers import TrainingArguments

        trainers = {each.name for each in fields(TrainingArguments)}
        return trainers - {"seed", "hub_revision", *option_names(Settings)}

    def prepare(self) -> None:
        if absent := [name for name, rows in self.splits.train.label_counts().items() if not rows]:
            raise UserError(
                f"{self.posts.origin.name} has no training post labelled {absent[0]!r}."
            )
        if self.posts.label_sets:
            raise UserError(f"{self.name} needs one label for each post: map none to a set.")
        for name in self.settings.code.given:
            raise UserError(f"{self.name} has no Trainer, so it cannot take {name}.")
        self.trainer = {"seed": self.trainer.get("seed", 42)}
        self.settle(class_weights=self.options.class_weights is not False)

    def space(self, paper: bool) -> dict[str, Any]:
        return {"regularization": {"low": 0.01, "high": 100, "log": True}}

    def learn(
        self, learner: str, blocks: Mapping[str, Any], posts: Posts, strength: float = 1
    ) -> dict[str, Array]:
        from sklearn.utils.class_weight import compute_sample_weight

        from hmc_emotion.features.learners import LEARNERS, Examples

        balance = "balanced" if self.options.class_weights else None
        examples = Examples(blocks, posts.targets, compute_sample_weight(balance, posts.targets))
        strength *= self.options.regularization
        return LEARNERS[learner](examples, strength, self.trainer["seed"])

    def config(self, **entries: Any) -> dict[str, Any]:
        from hmc_emotion.model_folder import stamp, task_config

        kind = {"model_type": f"hmc-{self.name}", "hmc_emotion": stamp(self.name, "sklearn")}
        return kind | task_config(self.posts.label_names, multi_label=False) | entries

    def calibrated(self, classifier: Any, posts: Posts, facts: dict[str, Any]) -> Fitted:
        """With the temperature that suits these validation `posts`, or their users' histories."""
        from hmc_emotion.evaluation.calibration import fit_temperature
        from hmc_emotion.inference.evaluate import macro_f1_of
        from hmc_emotion.pretrained import best_device
        from hmc_emotion.training.hardware import describe

        logits, validation = classifier.logits(posts.texts), self.splits.validation
        temperature = classifier.config["temperature"] = fit_temperature(logits, posts.targets)
        outputs = classifier.outputs(validation.texts, every_post=True)
        score = macro_f1_of(validation, outputs)
        machine = {"hardware": describe(best_device()), "processes": 1}
        return Fitted(classifier, score, {"temperature": temperature, **machine, **facts})
