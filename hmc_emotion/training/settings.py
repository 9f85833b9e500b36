"""The settings that all methods have. Importing this is cheap, so that `--help` is quick."""

import dataclasses
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_type_hints

from annotated_types import Ge, Le

from hmc_emotion.data.options import DataOptions
from hmc_emotion.errors import UserError, suggestion
from hmc_emotion.notices import notice
from hmc_emotion.options import build, convert, option, option_names, read_yaml
from hmc_emotion.storage import check_format
from hmc_emotion.training.own_code import OwnCode

if TYPE_CHECKING:
    from hmc_emotion.training.method import Method

Count = Annotated[int, Ge(0)]

# A method takes those of these that it has, and may have others in its own `presets`.
PRESETS: dict[str, dict[str, Any]] = {
    # Chosen on validation data, with results/explore.py.
    "best": {
        "encoder": "sentence-transformers/all-mpnet-base-v2",
        "learning_rate": 4e-5,
        "max_length": 128,  # scores as well as 512, in less time
    },
    # Aduragba, Yu and Cristea, "Incorporating Emotions into Health Mention Classification Task on
    # Social Media", and its code.
    "paper": {
        "encoder": "google-bert/bert-base-uncased",
        "max_length": 128,
        "masking": "paper",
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
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Settings(DataOptions):
    """A method's own go in `options`, and the fields of `TrainingArguments` in `trainer`."""

    data: Any = option(
        None, "labelled posts: corpus names, files, folders or Hub dataset ids", is_input=True
    )
    output_dir: str | None = option(None, "folder for the model")
    overwrite_output_dir: bool = option(False, "replace an earlier run in that folder")
    preset: Literal["best", "paper"] | None = option(
        None, "best: the most accurate we know; paper: the published set-up, naive split and all"
    )

    split_seed: Count = option(0, "draws the split; --seed draws everything else")
    validation_seed: Count | None = option(None, "redraws the validation set, keeping the test set")
    folds: Annotated[int, Ge(2), Le(100)] | None = option(None, "test on one of this many folds")
    fold: Count = option(0, "which fold, counted from 0")
    balanced_test: bool = option(False, "test on equally many posts of each label")
    train_size: Annotated[int, Ge(1)] | None = option(
        None, "learn from only so many of the training posts, as for a learning curve"
    )

    push_to_hub: bool = option(False, "publish the finished model")
    hub_model_id: str | None = option(None, "its repository (default: the name of output_dir)")
    hub_token: str | None = option(None, "Hub token (default: from `hf auth login`); never saved")
    public: bool = option(False, "make the repository public")

    options: Any = None
    trainer: Mapping[str, Any] = field(default_factory=dict)
    code: OwnCode = field(default_factory=OwnCode)
    given: Mapping[str, Any] = field(default_factory=dict)  # what the user set, less their code

    def __repr__(self) -> str:
        return "Settings(…)"  # the token and the posts stay out of tracebacks

    @property
    def split(self) -> dict[str, Any]:
        """The arguments of `split_posts`."""
        return {
            "seed": self.split_seed,
            "validation_seed": self.validation_seed,
            "folds": self.folds,
            "fold": self.fold,
            "balanced_test": self.balanced_test,
            "train_size": self.train_size,
            "naive": self.preset == "paper",
        }

    @property
    def split_flags(self) -> set[str]:
        """Those of `SPLITTING` that are not at their defaults."""
        return {name for name in SPLITTING if getattr(self, name) != getattr(Settings, name)}

    @property
    def folder(self) -> Path:
        if not self.output_dir:
            raise UserError("Give a folder for the result with --output_dir.")
        return Path(self.output_dir)


# These decide which posts are learned from and tested on.
SPLITTING = frozenset(
    {"preset", "split_seed", "validation_seed", "folds", "fold", "balanced_test", "train_size"}
)
# These say where a result goes, not what it is, so no record holds them.
DESTINATION = frozenset(
    {"output_dir", "overwrite_output_dir", "push_to_hub", "hub_model_id", "hub_token", "public"}
    | {"hub_private_repo", "hub_revision", "hub_strategy", "hub_always_push"}
)


def make_settings(
    method: type[Method],
    values: Mapping[str, Any],
    config: str | Path | None = None,
    of_other_methods: Collection[str] = (),
) -> Settings:
    """Later sources win: the preset, the YAML file `config`, then `values`.

    Settings that mean nothing to this method are named and dropped, so that no record claims them.
    """
    given = _read_config(config, method.name) if config else {}
    given = {name: value for name, value in [*given.items(), *values.items()] if value is not None}
    code = OwnCode(**{name: given.pop(name) for name in vars(OwnCode()) if name in given})
    common, own, types = (
        option_names(Settings),
        option_names(method.options_class),
        _trainer_types(),
    )
    known = [*common, *own, *types, *of_other_methods]
    for name in sorted(given.keys() - known):
        place = f"Unknown flag --{name}" if name in values else f"{config}: unknown key {name!r}"
        raise UserError(f"{place}.{suggestion(name, known, '--')}")

    options = build(method.options_class, _only(given, own))
    unused = {*of_other_methods} - {*own, *method.reads} | method.unused(options, given.keys())
    if ignored := sorted(unused & given.keys()):
        notice(f"Not used by this {method.name} run: --{', --'.join(ignored)}.")
    given, preset = _only(given, given.keys() - unused), str(given.get("preset"))
    merged = PRESETS.get(preset, {}) | method.presets.get(preset, {}) | given
    options = build(method.options_class, _only(merged, own))
    trainer = {
        name: convert(name, value, types[name])
        for name, value in _only(merged, types.keys() - {*common, *own}).items()
    }
    settings = build(Settings, _only(merged, common), options=options, trainer=trainer, code=code)
    _check(settings)
    checked = vars(settings) | vars(options) | trainer
    return dataclasses.replace(settings, given={name: checked[name] for name in given})


def _only(values: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in names}


def _read_config(config: str | Path, method: str) -> dict[str, Any]:
    values = read_yaml(config)
    # These three let a run's own run.yaml serve as a config.
    check_format(convert("format_version", values.pop("format_version", 1), int), config)
    recorded = values.pop("recorded", None)
    if (named := values.pop("method", method)) != method:
        raise UserError(f"{config} is for the method {named}, not {method}.")
    if isinstance(recorded, dict) and recorded.get("own_code"):
        notice(f"{config} is of a run that also had {', '.join(recorded['own_code'])}.")
    return values


@cache
def _trainer_types() -> dict[str, Any]:
    from transformers import TrainingArguments

    types = get_type_hints(TrainingArguments)
    return {
        each.name: types[each.name] for each in dataclasses.fields(TrainingArguments) if each.init
    }


def _check(settings: Settings) -> None:
    if not 0 <= settings.trainer.get("seed", 0) < 2**32:
        raise UserError("--seed must be from 0 to 2^32 - 1.")
    if settings.fold >= (settings.folds or 1):
        raise UserError("--fold counts from 0, and must be less than --folds.")
    if settings.trainer.get("hub_private_repo") is False and not settings.public:
        raise UserError("To make the repository public, give --public.")
    for name in (
        "learning_rate",
        "num_train_epochs",
        "gradient_accumulation_steps",
        "per_device_train_batch_size",
        "per_device_eval_batch_size",
    ):
        if not settings.trainer.get(name, 1) > 0:
            raise UserError(f"--{name} must be above 0.")
