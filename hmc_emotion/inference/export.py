"""`export`: a neural model as ONNX, in int8 as far as its accuracy allows."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from tokenizers import Tokenizer

from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.posts import Posts
from hmc_emotion.data.seen import ROLES, read_hashes
from hmc_emotion.data.splits import Splits
from hmc_emotion.errors import UserError, require_extra
from hmc_emotion.evaluation.scores import summary
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.held_out import inherited_splits, load_posts_for
from hmc_emotion.inference.load import load
from hmc_emotion.inference.save import Run, held_out_scores, save
from hmc_emotion.inference.streaming import outputs_with_progress
from hmc_emotion.inference.torch_classifier import TorchClassifier
from hmc_emotion.model_folder import (
    SETTINGS,
    current_metrics,
    stamp,
    stored_scores,
)
from hmc_emotion.notices import notice
from hmc_emotion.options import build, convert
from hmc_emotion.output_folder import check_free, claimed
from hmc_emotion.run_record import RunRecord, credit, public_value

MAX_F1_LOSS = 0.005
Precision = Literal["int8", "fp32"]


def export(
    model: str | Path,
    data: Any,
    output_dir: str | Path,
    precision: Precision = "int8",
    overwrite_output_dir: bool = False,
    **options: Any,
) -> Run:
    """Write `model` as ONNX, if that loses at most 0.5 points of validation macro-F1.

    Args:
        data: Labelled posts; usually those that the model was trained from.
        options: How to read `data`, such as `text_column`.
    """
    require_extra("onnx", "onnx", "onnxruntime", "onnxscript")
    from hmc_emotion.inference import onnx_graph

    folder, precision = Path(output_dir), convert("precision", precision, Precision)
    check_free(folder, overwrite_output_dir, source=model)
    source = load(model, device="cpu")
    if not (isinstance(source, TorchClassifier) and source.folder and source.tokenizer.is_fast):
        raise UserError(
            f"{model} cannot be exported: it must be a neural model with a tokenizer.json, "
            "not yet exported."
        )
    posts = load_posts_for(source, data, build(DataOptions, options))
    # Such a model held nothing out. Any posts can show that the export agrees with it.
    is_whole = "cross_validated" in source.record.facts
    splits = Splits(posts, posts, posts) if is_whole else inherited_splits(source, posts)

    notice("Tracing the model.")
    traced = onnx_graph.trace(source.model, source.max_length)
    layers, expected = onnx_graph.layers(traced), _predictions(source, splits.validation)
    for chosen in _int8_choices(layers) if precision == "int8" else [[]]:
        exported = _as_classifier(source, onnx_graph.quantize(traced, chosen))
        check = _agreement(expected, _predictions(exported, splits.validation), splits.validation)
        notice(
            f"With {len(chosen)} of {len(layers)} layers in int8: "
            f"{check['agreement']:.1%} of the {'training' if is_whole else 'validation'} labels "
            f"agree, and macro-F1 changes by {check['macro_f1'] - check['source_macro_f1']:+.3f}."
        )
        if check["source_macro_f1"] - check["macro_f1"] <= MAX_F1_LOSS:
            break
    else:
        raise UserError(
            f"The export loses more than {100 * MAX_F1_LOSS} points of macro-F1 on "
            f"{len(splits.validation):,} "
            "validation posts, so nothing was written. Give --precision fp32, or more --data."
        )

    check |= {"source": public_value(str(model)), "data": posts.origin.name, "precision": precision}
    check |= {"int8_layers": len(chosen), "layers": len(layers)}
    # Weights that were changed after their run have no record.
    record = source.record if current_metrics(source.folder) else RunRecord()
    scored_on = record.scored_on if is_whole else credit(posts.origin, "scores")
    record = replace(record, export=check, scored_on=scored_on)
    hashes = {role: read_hashes(source.folder, [role]) for role in ROLES}
    if is_whole:
        scores = stored_scores(source.folder)
    else:
        hashes["validation"] = np.union1d(hashes["validation"], splits.validation.keys)
        scores = held_out_scores(exported, splits)
    kept = source.folder / SETTINGS
    settings = kept.read_text("utf-8") if kept.exists() else None
    with claimed(folder, {"export": precision}, overwrite_output_dir):
        return save(exported, folder, record, scores, hashes, settings)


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


def _int8_choices(layers: dict[str, tuple[int, ...]]) -> Iterator[list[str]]:
    """From fastest to safest. Layers that narrow a feed-forward block see the worst outliers."""
    robust = [name for name, (inputs, outputs) in layers.items() if inputs <= outputs]
    yield from (list(layers), robust, robust[len(robust) // 2 :])


def _predictions(classifier: Classifier, posts: Posts) -> Any:
    return posts.decide(outputs_with_progress(classifier, posts.texts, "Checking"))


def _agreement(expected: Any, found: Any, posts: Posts) -> dict[str, Any]:
    targets, classes = posts.merged().targets, len(posts.label_names)
    source_score, score = (
        summary(targets, each, classes)["macro_f1"] for each in (expected, found)
    )
    same = (expected == found).reshape(len(posts), -1).all(axis=1)
    return {
        "rows": len(posts),
        "agreement": float(same.mean()),
        "source_macro_f1": source_score,
        "macro_f1": score,
    }
