"""What `serve` shows. Users' words go only into components that show plain text."""

import uuid
from functools import partial
from pathlib import Path
from typing import Any

import gradio

from hmc_emotion.data.formats.files import format_suffix
from hmc_emotion.errors import UserError
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.predict import predict
from hmc_emotion.inference.word_weights import MAX_WORDS, word_weights
from hmc_emotion.notices import count

MAX_UPLOAD_MEGABYTES = 50
MAX_POST_CHARACTERS = 5_000
_KEPT_SECONDS = 3_600
_KEPT_FORMATS = (".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx")
_COLOURS = {"strongly for": "#fb923c", "for": "#fed7aa", "against": "#bfdbfe"}


def try_page(classifier: Classifier, results: Path) -> Any:
    sweep = (_KEPT_SECONDS // 10, _KEPT_SECONDS)
    with gradio.Blocks(title="hmc-emotion", analytics_enabled=False, delete_cache=sweep) as page:
        gradio.Markdown(
            "# Try the model\nFor research on populations: a label is not a diagnosis. "
            "Nothing that you type or upload leaves this machine."
        )
        post = gradio.Textbox(label="A post", max_length=MAX_POST_CHARACTERS, elem_id="post")
        button = gradio.Button("Label it", variant="primary", elem_id="label-it")
        with gradio.Row():
            labels = gradio.Label(label="Labels", elem_id="labels")
            has_emotions = bool(classifier.emotion_labels)
            emotions = gradio.Label(
                label="Emotions", visible=has_emotions, show_heading=False, elem_id="emotions"
            )
        words = gradio.HighlightedText(
            label=f"Words for and against the likeliest label, among the first {MAX_WORDS}",
            color_map=_COLOURS,
            show_legend=True,
            elem_id="words",
        )
        gradio.Markdown(f"## Label a file\nA table of posts, of up to {MAX_UPLOAD_MEGABYTES} MB.")
        column = gradio.Textbox(label="Column with the posts", placeholder="text", elem_id="column")
        upload = gradio.File(label="Posts", elem_id="upload", height=140)
        status = gradio.Textbox(label="Result", interactive=False, elem_id="status")
        download = gradio.File(label="Labelled posts", interactive=False, elem_id="download")

        # One at a time, as a model swaps its `forward` while it runs.
        event: dict[str, Any] = {"concurrency_id": "model", "api_visibility": "private"}
        typed = [post.submit, button.click]
        gradio.on(typed, partial(_label_post, classifier), post, [labels, emotions, words], **event)
        label_file = partial(_label_file, classifier, results)
        upload.upload(label_file, [upload, column], [upload, status, download], **event)
    return page


def _label_post(classifier: Classifier, post: str | None) -> tuple[Any, Any, Any]:
    if not (post := (post or "").strip()[:MAX_POST_CHARACTERS]):
        return None, None, None
    outputs, split = classifier.outputs([post])[0].tolist(), len(classifier.labels)
    weights = word_weights(classifier, post)
    scale = max(0.5, *(abs(weight or 0) for _, weight in weights))
    return (
        dict(zip(classifier.labels, outputs[:split], strict=True)),
        dict(zip(classifier.emotion_labels, outputs[split:], strict=True)) or None,
        [(piece, _strength((weight or 0) / scale)) for piece, weight in weights],
    )


def _strength(weight: float) -> str | None:
    if abs(weight) < 0.15:
        return None
    return "against" if weight < 0 else "for" if weight < 0.5 else "strongly for"


def _label_file(
    classifier: Classifier, results: Path, upload: str, column: str | None
) -> tuple[None, str, str | None]:
    source = Path(upload)
    suffix = format_suffix(source) if format_suffix(source) in _KEPT_FORMATS else ".csv"
    output = results / uuid.uuid4().hex / f"labelled{suffix}"
    try:
        rows = predict(classifier, source, output, text_column=(column or "").strip() or None)
    except UserError as error:
        cause = str(error).replace(str(source), source.name)
        cause = cause.replace("with --text_column", "in the field above, and upload it again")
        return None, f"Not labelled: {cause}", None
    finally:
        source.unlink(missing_ok=True)
    return None, f"Labelled {count(rows, 'row')} of {source.name}.", str(output)
