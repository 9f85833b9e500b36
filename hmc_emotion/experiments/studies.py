"""A study file, and the runs that it asks for."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, ValidationError

from hmc_emotion.data.corpora.catalogue import find_corpus
from hmc_emotion.data.options import FILE_OPTIONS
from hmc_emotion.errors import UserError, suggestion
from hmc_emotion.model_folder import DEFAULT_ENCODER
from hmc_emotion.options import read_yaml
from hmc_emotion.run_record import public_value
from hmc_emotion.storage import FORMAT_VERSION, check_format, digest
from hmc_emotion.training.method import Method
from hmc_emotion.training.settings import DESTINATION, PRESETS

_PATH_SETTINGS = {
    *("data", "emotion_data", "source_data", "emotion_model", "encoder", "terms", "space"),
    *FILE_OPTIONS,
}
_STUDYS_OWN = {"seed", "validation_seed", "folds", "fold", *DESTINATION}


class SearchPlan(BaseModel, extra="forbid"):
    trials: PositiveInt
    space: str | dict[str, Any] = "default"


class Variant(BaseModel, extra="allow"):
    """A row of the table. Keys other than these are settings of `train`."""

    method: str | type[Method] | None = None  # by default, the row's name
    search: SearchPlan | None = None
    tuned_as: str | None = None  # an earlier row, whose search this one takes its settings from


class Study(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    format_version: int = FORMAT_VERSION
    title: str = "Comparison"
    corpora: list[str] | dict[str, dict[str, Any] | None] = Field(min_length=1)
    methods: list[str | type[Method]] | dict[str, Variant | None] = Field(min_length=1)
    encoders: list[str] = []
    seeds: PositiveInt | list[NonNegativeInt] = 5
    splits: Literal["fixed_test", "fixed", "redrawn", "folds"] = "fixed_test"
    baseline: str | None = None  # by default, the first row
    settings: dict[str, Any] = {}

    @property
    def variants(self) -> dict[str, Variant]:
        if isinstance(self.methods, list):
            return {getattr(each, "name", str(each)): Variant(method=each) for each in self.methods}
        return {name: variant or Variant() for name, variant in self.methods.items()}

    @property
    def seed_list(self) -> list[int]:
        return list(range(self.seeds) if isinstance(self.seeds, int) else dict.fromkeys(self.seeds))


@dataclass(frozen=True)
class Cell:
    """One run."""

    corpus: str
    study_encoder: str  # rows under the same one are compared, though a row may bring its own
    name: str
    seed: int
    method: str | type[Method]
    values: dict[str, Any]
    search: SearchPlan | None
    tuned_by: Cell | None  # another run, whose search settles this one's settings

    @property
    def request(self) -> str:
        """What was asked for, as it reads on any machine."""
        search = self.search and self.search.model_dump()
        return digest(
            self.method, public_value(self.values), search, self.tuned_by and self.tuned_by.request
        )


def read_study(source: str | Path | Mapping[str, Any], seeds: int | None) -> Study:
    name = "The study" if isinstance(source, Mapping) else source
    described = dict(source) if isinstance(source, Mapping) else read_yaml(source)
    try:
        study = Study.model_validate(described | ({} if seeds is None else {"seeds": seeds}))
    except ValidationError as error:
        worst = max(
            error.errors(), key=lambda each: (each["type"] == "extra_forbidden", len(each["loc"]))
        )
        path = ".".join(str(part) for part in worst["loc"] if "[" not in str(part))
        hint = suggestion(str(worst["loc"][-1]), [*Study.model_fields, *SearchPlan.model_fields])
        is_unknown = worst["type"] == "extra_forbidden"
        cause = f"unknown key.{hint}" if is_unknown else f"{worst['msg']}."
        raise UserError(f"{name}, {path}: {cause}") from None
    check_format(study.format_version, name)
    if study.splits == "folds" and len(study.seed_list) < 2:
        raise UserError(f"{name}: `splits: folds` makes a fold for each seed, so give two or more.")
    rows = list(study.variants)
    if study.baseline not in (None, *rows):
        raise UserError(f"{name}: the baseline {study.baseline!r} is not among the methods.")
    for position, (row, variant) in enumerate(study.variants.items()):
        if variant.tuned_as and not (
            variant.tuned_as in rows[:position] and study.variants[variant.tuned_as].search
        ):
            raise UserError(
                f"{name}, {row}: tuned_as must name an earlier method that has a search."
            )
    return study


def cells(
    study: Study, folder: Path, overrides: Mapping[str, Any], trials: int | None
) -> Iterator[Cell]:
    """In the order in which they run. Paths are looked for in `folder` first."""
    corpora = study.corpora if isinstance(study.corpora, dict) else dict.fromkeys(study.corpora)
    encoders: list[Any] = [None] if "encoder" in overrides or not study.encoders else study.encoders
    for (corpus, own), encoder in product(corpora.items(), encoders):
        made: dict[tuple[str, int], Cell] = {}
        shared = {**study.settings, "data": corpus, **(own or {})}
        shared |= {"encoder": encoder} if encoder else {}
        for (name, variant), (turn, seed) in product(
            study.variants.items(), enumerate(study.seed_list)
        ):
            values = _beside(folder, shared | (variant.model_extra or {})) | dict(overrides)
            for key in values.keys() & _STUDYS_OWN:
                raise UserError(
                    f"A study cannot set {key}: its seeds, splits and --output_dir decide that."
                )
            if values.get("source_data") == values["data"]:  # the diagonal of a transfer matrix
                continue
            # A search is repeated wherever the test set changes: otherwise it would have seen it.
            is_searched = turn == 0 or study.splits in ("redrawn", "folds")
            searched_seed = seed if is_searched else study.seed_list[0]
            source = name if variant.search and not is_searched else variant.tuned_as
            made[name, seed] = Cell(
                corpus=public_value(corpus),
                study_encoder=_encoder_of(shared | dict(overrides)),
                name=name,
                seed=seed,
                method=variant.method or name,
                values=values | {"seed": seed} | _split_settings(study, turn, seed),
                search=_search_plan(variant.search, folder, trials) if is_searched else None,
                tuned_by=made.get((source, searched_seed)) if source else None,
            )
        yield from made.values()


def _encoder_of(values: Mapping[str, Any]) -> str:
    preset = PRESETS.get(str(values.get("preset")), {})
    return str(public_value(str(values.get("encoder") or preset.get("encoder", DEFAULT_ENCODER))))


def _split_settings(study: Study, turn: int, seed: int) -> dict[str, int]:
    return {
        "fixed": {},
        "fixed_test": {"validation_seed": seed},
        "redrawn": {"split_seed": seed},
        "folds": {"folds": len(study.seed_list), "fold": turn},
    }[study.splits]


def _search_plan(plan: SearchPlan | None, folder: Path, trials: int | None) -> SearchPlan | None:
    if plan is None:
        return None
    space = plan.space
    if isinstance(space, str) and space not in ("default", "paper"):
        space = read_yaml(_beside(folder, {"space": space})["space"])
    return SearchPlan(trials=trials or plan.trials, space=space)


def _beside(folder: Path, values: Mapping[str, Any]) -> dict[str, Any]:
    def located(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(located, value))
        is_path = isinstance(value, str) and not find_corpus(value) and (folder / value).exists()
        return str(folder / value) if is_path else value

    return {
        name: located(value) if name in _PATH_SETTINGS else value for name, value in values.items()
    }
