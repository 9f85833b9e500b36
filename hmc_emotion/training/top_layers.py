"""Fine-tuning the upper half of a classifier whose head is fitted, with no post held out."""

import tempfile
from typing import Any

from hmc_emotion.data.posts import Posts
from hmc_emotion.models.padding_free import supported_encoders
from hmc_emotion.training.batches import Collator, Tokens
from hmc_emotion.training.defaults import schedule, training_arguments
from hmc_emotion.training.fine_tuning import class_weights
from hmc_emotion.training.rates import freeze_lowest
from hmc_emotion.training.trainer import HealthTrainer

_SETTINGS = {"num_train_epochs": 3, "eval_strategy": "no", "save_strategy": "no"}
_RATE_FACTOR = 2  # of the usual rate, as there are few steps; from 1 to 3 it hardly matters


def tune_upper_half(model: Any, tokens: Tokens, posts: Posts, balanced: bool, seed: int) -> None:
    freeze_lowest(model, model.config.num_hidden_layers // 2)
    settings = schedule(_SETTINGS | {"seed": seed}, len(posts), model.config.hidden_size, epochs=0)
    settings["learning_rate"] *= _RATE_FACTOR
    with tempfile.TemporaryDirectory() as folder:
        trainer = HealthTrainer(
            model,
            training_arguments(settings, folder, bool(supported_encoders(model))),
            data_collator=Collator(tokens.tokenizer),
            train_dataset=tokens.dataset(posts),
            class_weights=class_weights(posts) if balanced else None,
        )
        trainer.train()
    trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False).eval()
