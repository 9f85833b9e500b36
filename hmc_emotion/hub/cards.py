"""A model's card, made only from its configuration and its public record."""

import json
import re
import shlex
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData

from hmc_emotion.hub.licences import combined_licence
from hmc_emotion.markup import markdown_text, one_line
from hmc_emotion.model_folder import CARD, CONFUSION_PICTURE, read_config, read_metrics
from hmc_emotion.storage import write_text

# The card's example loads the folder that the card is in. A push puts the repository's id here.
LOCAL_MODEL_LINE = 'MODEL = "."  # this folder'
_EXAMPLES = ("my flu is back and I feel awful", "Bieber fever has hit the whole school")


def write_card(folder: Path) -> None:
    metrics = read_metrics(folder)
    if "confusion_matrix" in (scores := _reportable_scores(metrics)):
        from hmc_emotion.hub.confusion_picture import draw_confusion

        draw_confusion(
            scores["confusion_matrix"], list(scores["per_class"]), folder / CONFUSION_PICTURE
        )
    write_text(folder / CARD, card_text(read_config(folder), metrics))


def card_text(config: Mapping[str, Any], metrics: Mapping[str, Any]) -> str:
    """Without `metrics`, as for a model that was trained elsewhere, the card claims no scores."""
    run, scores = metrics.get("run", {}), _reportable_scores(metrics)
    sources = [*run.get("base_models", ()), *run.get("data", ()), *run.get("other_sources", ())]
    if run.get("vocabulary") not in (None, "bundled terms"):
        sources.append({"licence": None})
    own = [each["name"] for each in run.get("data", ()) if each["role"].startswith("training")]
    made = f"{run['method']} on {' + '.join(own)}" if own else "Health mention classifier"
    title = one_line(run.get("ready") or made)
    runtime = config.get("hmc_emotion", {}).get("runtime", "transformers")
    metadata = ModelCardData(
        model_name=title,
        base_model=[base["hub_id"] for base in run.get("base_models", ()) if base["hub_id"]]
        or None,
        datasets=[data["dataset_id"] for data in run.get("data", ()) if data["dataset_id"]] or None,
        library_name=runtime,
        pipeline_tag="text-classification",
        license=combined_licence(source["licence"] for source in sources),
        tags=["hmc-emotion", "health-mention-classification"],
        eval_results=None
        if "inherits_scores" in run.get("export", {})
        else _eval_results(run, scores) or None,
        widget=[{"text": text} for text in _EXAMPLES],
    )
    command = _command(run) if run else ""
    card = ModelCard.from_template(
        metadata,
        template_str=files("hmc_emotion.model_cards").joinpath("template.md").read_text("utf-8"),
        text=markdown_text,
        title=title,
        runtime=runtime,
        licence=metadata.license,
        config=config,
        labels=list(config.get("id2label", {}).values()),
        metrics=metrics,
        run=run,
        scores=scores,
        model_line=LOCAL_MODEL_LINE,
        examples=json.dumps(_EXAMPLES),
        picture=CONFUSION_PICTURE,
        command=command,
        fence="`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", command))]),
    )
    return f"{str(card).rstrip()}\n"


def _reportable_scores(metrics: Mapping[str, Any]) -> dict[str, Any]:
    """Scores on the bundled sample are not results."""
    return (
        dict(metrics.get("test", {}))
        if metrics and not metrics["run"]["scored_on"]["sample"]
        else {}
    )


def _eval_results(run: Mapping[str, Any], scores: Mapping[str, Any]) -> list[EvalResult]:
    kinds = {
        "macro_f1": ("f1", "Macro-F1"),
        "accuracy": ("accuracy", "Accuracy"),
        "jaccard": ("jaccard", "Jaccard"),
    }
    return [
        EvalResult(
            task_type="text-classification",
            dataset_type=run["scored_on"]["dataset_id"] or "private",
            dataset_name=one_line(run["scored_on"]["name"]),
            dataset_split="test",
            metric_type=kind,
            metric_name=name,
            metric_value=round(scores[key], 4),
        )
        for key, (kind, name) in kinds.items()
        if key in scores
    ]


def _command(run: Mapping[str, Any]) -> str:
    """The lines that repeat the run, with files under their bare names."""
    commands = []
    if "ready" in run and not run.get("export"):
        return f"python recipes/ready/rebuild.py {run['ready']}"
    if "members" in run:
        return _command_line(["ensemble", *run["members"]], run["settings"], "model")
    if "teacher" in run:
        sample = {"unlabelled": run["unlabelled"], "unlabelled_posts": run["unlabelled_posts"]}
        commands.append(
            (
                ["distill", run["teacher"]],
                run["settings"] | (sample if run["unlabelled"] else {}),
                "model",
            )
        )
    elif run["data"]:
        commands.append((["train", run["method"]], run["settings"], "model"))
    if export := run.get("export"):
        given = ("data", "precision", "preset", "unlabelled")
        settings = {name: export[name] for name in given if export.get(name)}
        commands.append(
            (["export", "model" if commands else export["source"]], settings, "exported")
        )
    return "\n".join(_command_line(*command) for command in commands)


def _command_line(start: list[str], settings: Mapping[str, Any], folder: str) -> str:
    words = ["hmc-emotion", *start]
    for name, value in settings.items():
        values = value if isinstance(value, list) else [] if value is True else [value]
        words += [
            f"--{name}",
            *(each if isinstance(each, str) else json.dumps(each) for each in values),
        ]
    return re.sub(r"[\r\n]", " ", shlex.join([*words, "--output_dir", folder]))
