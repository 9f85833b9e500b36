"""`export`: a neural model as ONNX, in int8 as far as its accuracy allows."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge
from tokenizers import Tokenizer

from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.sampling import source_names, unlabelled_sample
from hmc_emotion.data.seen import ROLES, read_hashes
from hmc_emotion.data.splits import Splits
from hmc_emotion.data.stream import Sources
from hmc_emotion.errors import UserError, require_extra
from hmc_emotion.evaluation.moments import Moments
from hmc_emotion.inference.agreement import Check
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.held_out import inherited_splits, load_posts_for, training_columns
from hmc_emotion.inference.load import load
from hmc_emotion.inference.save import Run, held_out_scores, save
from hmc_emotion.inference.torch_classifier import TorchClassifier
from hmc_emotion.model_folder import SETTINGS, current_metrics, stamp, stored_scores
from hmc_emotion.notices import notice
from hmc_emotion.options import build, convert
from hmc_emotion.output_folder import check_free, claimed
from hmc_emotion.run_record import RunRecord, credit, public_value

MAX_F1_LOSS = 0.005
_RANGE_POSTS = 100  # that fixed scales are measured on
_MAX_DRIFT = 0.01  # by which they may move a probability, on average
_CHECKED_POSTS = 2_000  # of the unlabelled ones, or a fifth of them
_FEWEST_UNLABELLED = 100
Precision = Literal["int8", "fp32"]
Preset = Literal["fastest"] | None


def export(
    model: str | Path,
    data: Any = None,
    output_dir: str | Path | None = None,
    precision: Precision = "int8",
    overwrite_output_dir: bool = False,
    preset: Preset = None,
    unlabelled: Sources | None = None,
    unlabelled_posts: int = 20_000,
    **options: Any,
) -> Run:
    """Write `model` as ONNX, if that loses at most 0.5 points of validation macro-F1.

    Args:
        data: Labelled posts; usually those that the model was trained from.
        preset: `fastest` adds a bag of words for the easy posts, and may lose 1 point in all.
        unlabelled: Files of posts like those that it will label. They can stand in for `data`.
        unlabelled_posts: How many of them to sample.
        options: How to read `data`, such as `text_column`.
    """
    require_extra("onnx", "onnx", "onnxruntime", "onnxscript")
    if not output_dir:
        raise UserError("Give a folder for the result with --output_dir.")
    if data is None and not unlabelled:
        raise UserError("Give --data or --unlabelled posts, to check the export on.")
    folder, reading = Path(output_dir), build(DataOptions, options)
    precision, preset = (
        convert("precision", precision, Precision),
        convert("preset", preset, Preset),
    )
    size = convert("unlabelled_posts", unlabelled_posts, Annotated[int, Ge(1)])
    check_free(folder, overwrite_output_dir, source=model)
    source = _source(model, preset)
    splits = None if data is None else _splits(source, load_posts_for(source, data, reading))
    hashes = {role: read_hashes(source.folder, [role]) for role in ROLES}
    extra: list[str] = []
    if unlabelled:
        known = [hashes["validation"], hashes["test"], *([splits.held_out_keys] if splits else [])]
        trained = training_columns(source)
        extra = unlabelled_sample(unlabelled, reading, trained, size, np.concatenate(known))
        extra = list(filter(source.can_read, extra))
    if not splits and len(extra) < _FEWEST_UNLABELLED:
        raise UserError(f"--unlabelled needs {_FEWEST_UNLABELLED} distinct posts, or --data too.")
    spare = min(_CHECKED_POSTS, len(extra) // 5)
    check = Check(source, splits.validation if splits else extra[:spare])

    exported, facts = _in_onnx(source, precision, check)
    if preset:
        from hmc_emotion.inference.first_stage_fitting import with_first_stage

        taught = [*(splits.train.texts if splits else ()), *extra[spare:]]
        exported, more = with_first_stage(exported, taught, extra[:spare], check)
        facts |= more | {"preset": preset, "unlabelled": source_names(unlabelled)}
    facts |= {"source": public_value(str(model)), "precision": precision}
    facts |= {"data": splits.train.origin.name if splits else None}

    # Weights that were changed after their run have no record.
    assert source.folder
    record = source.record if current_metrics(source.folder) else RunRecord()
    if splits and splits.test is not splits.train:
        record = replace(record, scored_on=credit(splits.train.origin, "scores"))
        hashes["validation"] = np.union1d(hashes["validation"], splits.validation.keys)
        scores = held_out_scores(exported, splits)
    else:
        scores = _inherited_scores(source, exported, check) if record.method else {}
        record = replace(record, scored_on=record.scored_on or {"sample": False})
        facts["inherits_scores"] = True
    kept = source.folder / SETTINGS
    settings = kept.read_text("utf-8") if kept.exists() else None
    with claimed(folder, {"export": precision}, overwrite_output_dir):
        return save(exported, folder, replace(record, export=facts), scores, hashes, settings)


def _source(model: str | Path, preset: Preset) -> TorchClassifier:
    source = load(model, device="cpu")
    if not (isinstance(source, TorchClassifier) and source.folder and source.tokenizer.is_fast):
        raise UserError(
            f"{model} cannot be exported: it must be one neural model with a tokenizer.json, "
            "not yet exported. `distill` makes such a model of any other."
        )
    if preset and (source.multi_label or source.emotion_labels or source.record.unit != "posts"):
        raise UserError("--preset fastest is for one label a post, without emotions or histories.")
    return source


def _splits(source: Classifier, posts: Any) -> Splits:
    if "cross_validated" in source.record.facts:  # it held nothing out, so any posts will do
        return Splits(posts, posts, posts)
    return inherited_splits(source, posts)


def _in_onnx(source: Any, precision: Precision, check: Check) -> tuple[Any, dict[str, Any]]:
    from hmc_emotion.inference import onnx_graph

    notice("Tracing the model.")
    traced = onnx_graph.trace(source.model, source.max_length)
    layers = onnx_graph.layers(traced)
    tokens = source.tokenize(check.texts[:: len(check.texts) // _RANGE_POSTS + 1])
    for chosen, fixed in _int8_choices(layers) if precision == "int8" else [([], [])]:
        ranges = onnx_graph.input_ranges(traced, fixed, tokens) if fixed else {}
        exported = _as_classifier(source, onnx_graph.quantize(traced, chosen, ranges))
        scales = f", {len(fixed)} with fixed scales" * bool(fixed)
        found = check.of(exported, f"With {len(chosen)} of {len(layers)} layers in int8{scales}")
        is_close = not fixed or found["drift"] <= _MAX_DRIFT
        if is_close and found["source_macro_f1"] - found["macro_f1"] <= MAX_F1_LOSS:
            return exported, found | {"int8_layers": len(chosen), "layers": len(layers)}
    raise UserError(
        f"The export loses more than {100 * MAX_F1_LOSS} points of macro-F1 on {found['rows']:,} "
        "posts, so nothing was written. Give --precision fp32, or more --data."
    )


def _inherited_scores(source: Any, exported: Classifier, check: Check) -> dict[str, Any]:
    """The source's, but with the error rates for `trend` moved as the probabilities have."""
    scores = stored_scores(source.folder)
    if "held_out" in scores:
        moved = Moments.from_record(scores["held_out"]).moved(
            check.expected, check.outputs(exported)
        )
        scores["held_out"] = moved.record()
    return scores


def in_int8(source: Any) -> Classifier:
    """With every layer in int8, for a model that is known to bear that."""
    from hmc_emotion.inference import onnx_graph

    traced = onnx_graph.trace(source.model, source.max_length)
    return _as_classifier(source, onnx_graph.quantize(traced, onnx_graph.layers(traced)))


def _as_classifier(source: TorchClassifier, graph: Any) -> Classifier:
    from hmc_emotion.inference.onnx_classifier import OnnxClassifier

    # An export runs no Python code, and names no local path.
    config = {k: v for k, v in source.config.items() if k not in ("auto_map", "_name_or_path")}
    method = config.get("hmc_emotion", {}).get("method", "baseline")
    config["hmc_emotion"] = stamp(method, "onnx") | {"max_length": source.max_length}
    tokenizer = Tokenizer.from_str(source.backend_tokenizer().to_str())
    return OnnxClassifier(config, graph.SerializeToString(), tokenizer)


def _int8_choices(layers: dict[str, tuple[int, ...]]) -> Iterator[tuple[list[str], list[str]]]:
    """The layers in int8, and those of them with fixed scales, from fastest to safest.

    Layers that narrow a feed-forward block see the worst outliers.
    """
    robust = [name for name, (inputs, outputs) in layers.items() if inputs <= outputs]
    yield list(layers), robust
    yield from ((chosen, []) for chosen in (list(layers), robust, robust[len(robust) // 2 :]))
