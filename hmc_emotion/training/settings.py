"""The settings of `train`. Importing this is cheap, so that `--help` is quick."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_type_hints

from annotated_types import Ge, Gt, Le

from hmc_emotion.data.options import DataOptions
from hmc_emotion.errors import UserError, suggestion
from hmc_emotion.options import build, convert, option, option_names, read_yaml
from hmc_emotion.storage import check_format

MethodName = Literal[
    "baseline", "emotion", "intermediate", "fusion", "multitask", "features", "bose"
]
METHOD_NAMES: tuple[str, ...] = get_args(MethodName)
Count = Annotated[int, Ge(0)]

PRESETS: dict[str, dict[str, Any]] = {
    # Chosen on validation data, with results/explore.py.
    "best": {
        "encoder": "sentence-transformers/all-mpnet-base-v2",
        "learning_rate": 4e-5,
        "max_length": 128,  # scores as well as 512, which can take MPNet over 20 GB
    },
    # These two never fine-tune, and it is fine-tuning that the preset was chosen for.
    "best/features": {"encoder": None, "max_length": None},
    "best/bose": {"encoder": None, "max_length": None},
    # Aduragba, Yu and Cristea, "Incorporating Emotions into Health Mention Classification Task on
    # Social Media", and its code.
    "paper": {
        "encoder": "google-bert/bert-base-uncased",
        "max_length": 128,
        "masking": "paper",
        "pooling": "pooler",
        "dropout": 0.2,
        "head_rate_factor": 1.0,
        "learning_rate": 2e-5,
        "warmup_steps": 0,
        "weight_decay": 0.0,
        "max_grad_norm": 0.0,
        "num_train_epochs": 3,
        "per_device_train_batch_size": 128,
        "load_best_model_at_end": False,
    },
    "paper/multitask": {"pooling": "first_token"},  # that method has a paper of its own
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Settings(DataOptions):
    """Ours. Any field of `transformers.TrainingArguments` is one too, and goes in `trainer`."""

    data: Any = option(None, "labelled posts: a corpus name, file, folder or Hub dataset id")
    output_dir: str | None = option(None, "folder for the model")
    overwrite_output_dir: bool = option(False, "replace an earlier run in that folder")
    preset: Literal["best", "paper"] | None = option(
        None, "best: the most accurate we know; paper: the published set-up, naive split and all"
    )

    encoder: str | None = option(None, "Hub id or folder (default: all-MiniLM-L6-v2)")
    max_length: Annotated[int, Ge(4)] | None = option(None, "tokens kept of a post (default: 512)")
    masking: Literal["short", "paper", "none"] = option(
        "short", "links and handles become http and @user (short), or <url> and <user> (paper)"
    )
    dropout: Annotated[float, Ge(0), Le(1)] | None = option(None, "dropout before the head")
    head_rate_factor: Annotated[float, Gt(0)] = option(
        30.0, "the new head learns this many times as fast as the encoder"
    )
    layer_rate_decay: Annotated[float, Gt(0), Le(1)] = option(
        1.0, "each layer of the encoder learns this many times as fast as the one above"
    )
    class_weights: bool | None = option(
        None, "make rare labels count as much as others (default: for features and bose)"
    )

    emotion_data: Any = option(None, "posts with emotions (default: goemotions)")
    emotion_model: str | None = option(None, "a trained emotion model, in place of emotion_data")
    emotions: Literal["all", "negative"] = option("all", "which emotions, and their posts, to use")
    emotion_epochs: Annotated[float, Ge(0.001)] | None = option(None, "epochs of the emotion stage")
    source_data: Any = option(None, "intermediate: health posts to train on first, not emotions")
    pooling: Literal["first_token", "pooler", "mean"] = option(
        "first_token", "fusion, multitask: the vector that the head reads"
    )
    freeze_emotion_encoder: bool = option(False, "fusion: train the health encoder only")
    control: bool = option(False, "fusion: a second encoder that has had no emotion training")
    emotion_weight: Annotated[float, Ge(0)] = option(
        0.5, "multitask: lambda, the emotion loss's weight"
    )

    features: list[str] | str | None = option(
        None, "features: any of embeddings, concepts and tfidf (default: embeddings concepts)"
    )
    classifier: Literal["logistic_regression", "random_forest", "naive_bayes", "svm"] = option(
        "logistic_regression", "features: what learns from them"
    )
    regularization: Annotated[float, Gt(0)] = option(
        1.0, "features, bose: more gives a smoother classifier"
    )
    terms: str | None = option(None, "features: the matcher's term table or PubTator file")
    bag: Literal["sub_emotions", "emotions", "words"] = option(
        "sub_emotions", "bose: what stands for a word; the last two are the paper's baselines"
    )
    ngram: Annotated[int, Ge(1), Le(3)] = option(2, "bose: the longest n-grams")
    selected_features: Annotated[int, Ge(1), Le(100_000)] = option(
        10_000, "bose: how many n-grams chi-squared selects"
    )

    split_seed: Count = option(0, "draws the split; --seed draws everything else")
    validation_seed: Count | None = option(None, "redraws the validation set, keeping the test set")
    folds: Annotated[int, Ge(2), Le(100)] | None = option(None, "test on one of this many folds")
    fold: Count = option(0, "which fold, counted from 0")
    balanced_test: bool = option(False, "test on equally many posts of each label")

    push_to_hub: bool = option(False, "publish the finished model")
    hub_model_id: str | None = option(None, "its repository (default: the name of output_dir)")
    hub_token: str | None = option(None, "Hub token (default: from `hf auth login`); never saved")
    public: bool = option(False, "make the repository public")

    method: str = "baseline"
    trainer: Mapping[str, Any] = field(default_factory=dict)
    given: Mapping[str, Any] = field(default_factory=dict)  # what the user set, of both kinds

    def __repr__(self) -> str:
        return f"Settings({self.method})"  # the token and the posts stay out of tracebacks

    @property
    def split(self) -> dict[str, Any]:
        """The arguments of `split_posts`."""
        return {
            "seed": self.split_seed,
            "validation_seed": self.validation_seed,
            "folds": self.folds,
            "fold": self.fold,
            "balanced_test": self.balanced_test,
            "naive": self.preset == "paper",
        }


# Each method names those of these that it uses.
METHOD_SPECIFIC = frozenset(
    {"encoder", "max_length", "masking", "dropout", "class_weights", "pooling", "source_data"}
    | {"emotion_data", "emotion_model", "emotions", "emotion_columns", "emotion_epochs"}
    | {"freeze_emotion_encoder", "control", "emotion_weight"}
    | {"head_rate_factor", "layer_rate_decay"}
    | {"features", "classifier", "regularization", "terms", "metamap", "id_column"}
    | {"bag", "lexicon", "word_vectors", "ngram", "selected_features"}
)
# These say where a result goes, not what it is, so no record holds them.
DESTINATION = frozenset(
    {"output_dir", "overwrite_output_dir", "push_to_hub", "hub_model_id", "hub_token", "public"}
    | {"hub_private_repo", "hub_revision", "hub_strategy", "hub_always_push"}
)


def make_settings(
    method: str, values: Mapping[str, Any], config: str | Path | None = None
) -> Settings:
    """Later sources win: the preset, the YAML file `config`, then `values`."""
    given = _read_config(config, method) if config else {}
    given = {name: value for name, value in [*given.items(), *values.items()] if value is not None}
    own_names, trainer_types = option_names(Settings), _trainer_types()
    for name in sorted(given.keys() - {*own_names, *trainer_types}):
        hint = suggestion(name, [*own_names, *trainer_types], "--")
        place = (
            f"{config}: unknown key {name!r}" if name not in values else f"Unknown flag --{name}"
        )
        raise UserError(f"{place}.{hint}")

    preset = str(given.get("preset"))
    merged = {**PRESETS.get(preset, {}), **PRESETS.get(f"{preset}/{method}", {}), **given}
    trainer = {
        name: convert(name, value, trainer_types[name])
        for name, value in merged.items()
        if name not in own_names
    }
    own = {name: value for name, value in merged.items() if name in own_names}
    settings = build(Settings, own, method=method, trainer=trainer)
    checked = {
        name: trainer[name] if name in trainer else getattr(settings, name) for name in given
    }
    _check(settings)
    return dataclasses.replace(settings, given=checked)


def _read_config(config: str | Path, method: str) -> dict[str, Any]:
    values = read_yaml(config)
    # These three let a run's own run.yaml serve as a config.
    check_format(convert("format_version", values.pop("format_version", 1), int), config)
    values.pop("recorded", None)
    if (named := values.pop("method", method)) != method:
        raise UserError(f"{config} is for the method {named}, not {method}.")
    return values


def _trainer_types() -> dict[str, Any]:
    from transformers import TrainingArguments

    types = get_type_hints(TrainingArguments)
    return {
        each.name: types[each.name] for each in dataclasses.fields(TrainingArguments) if each.init
    }


def _check(settings: Settings) -> None:
    first_tasks = [
        name
        for name in ("emotion_data", "emotion_model", "source_data")
        if getattr(settings, name) is not None
    ]
    if len(first_tasks) > 1:
        raise UserError(f"Give only one of --{' and --'.join(first_tasks)}.")
    if settings.method == "multitask" and settings.emotion_model:
        raise UserError("multitask learns from posts: give --emotion_data, not --emotion_model.")
    if not 0 <= settings.trainer.get("seed", 0) < 2**32:
        raise UserError("--seed must be from 0 to 2^32 - 1.")
    if settings.fold >= (settings.folds or 1):
        raise UserError("--fold counts from 0, and must be less than --folds.")
    if settings.trainer.get("hub_private_repo") is False and not settings.public:
        raise UserError("To make the repository public, give --public.")
    if settings.trainer.get("resume_from_checkpoint"):
        raise UserError("Leave out --resume_from_checkpoint: the same command resumes by itself.")
    for name in (
        "learning_rate",
        "num_train_epochs",
        "gradient_accumulation_steps",
        "per_device_train_batch_size",
        "per_device_eval_batch_size",
    ):
        if not settings.trainer.get(name, 1) > 0:
            raise UserError(f"--{name} must be above 0.")
