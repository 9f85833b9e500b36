"""The files of a model folder, and how to get one from a MODEL argument."""

import json
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hmc_emotion.errors import UserError, first_line, is_disk_full
from hmc_emotion.hub_errors import hub_cause, hub_remedy
from hmc_emotion.storage import FORMAT_VERSION, check_format, file_digest, read_record, write_text

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
READY_MODELS = ("general", "general-multilingual")
DEFAULT_LEXICON = "empath"

CONFIG = "config.json"
METRICS = "metrics.json"
CARD = "README.md"
CONFUSION_PICTURE = "confusion_matrix.png"
# These three stay on the machine that trained the model.
SETTINGS = "run.yaml"
SPLIT_HASHES = "split_hashes.json"
UNFINISHED = "unfinished.json"

ADAPTER = "adapter"  # a subfolder
ADAPTER_WEIGHTS = "adapter_model.safetensors"
ONNX_WEIGHTS = "model.onnx"
CLASSICAL_WEIGHTS = "classifier.safetensors"
TERMS = "terms.json"
WEIGHTS = (
    "model.safetensors",
    "model-*.safetensors",
    "model.safetensors.index.json",
    ONNX_WEIGHTS,
    CLASSICAL_WEIGHTS,
    TERMS,
)
TOKENIZER = (
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    *("vocab.txt", "vocab.json", "merges.txt", "bpe.codes"),
    *("spiece.model", "spm.model", "sentencepiece.bpe.model", "tokenizer.model"),
)
MODEL_CODE = (
    *("configuration_fusion.py", "modeling_fusion.py", "modeling_common.py"),
    *("configuration_multitask.py", "modeling_multitask.py"),
)
# An ensemble has a subfolder for each member: this, and its number.
MEMBER = "member-"
MEMBER_FILES = (CONFIG, *WEIGHTS, *TOKENIZER, METRICS)
MEMBERS = tuple(f"{MEMBER}*/{name}" for name in MEMBER_FILES)
# All that may be uploaded.
PUBLIC_FILES = (*MEMBER_FILES, *MEMBERS, *MODEL_CODE, CARD, CONFUSION_PICTURE)
# What a model would take for its own, if it lay in its folder.
_PARTS = (*PUBLIC_FILES, SETTINGS, SPLIT_HASHES, UNFINISHED, ADAPTER, f"{MEMBER}*")
_DOWNLOAD_ADVICE = "Check the name and your connection; for a private model, run `hf auth login`."


def matching(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    return sorted(path for pattern in patterns for path in folder.glob(pattern) if path.is_file())


def check_outside_models(path: Path) -> None:
    """Refuse an output that a model in the same folder would take for a part of itself."""
    for place in (path.parent.resolve() / path.name, path.resolve()):  # a link, and its target
        config = place.with_name(CONFIG) if any(map(place.match, _PARTS)) else None
        if config and config.is_file() and b'"model_type"' in config.read_bytes():
            raise UserError(f"{path} would be part of the model around it. Write somewhere else.")


def saved_files(config: Mapping[str, Any]) -> set[str]:
    """What we write for a model with this configuration. Any other file beside it is not ours."""
    runtime = config.get("hmc_emotion", {}).get("runtime")
    files = {CONFIG, METRICS, CONFUSION_PICTURE, *TOKENIZER[:2]}
    files |= {"onnx": {ONNX_WEIGHTS}, "sklearn": {CLASSICAL_WEIGHTS, TERMS}}.get(runtime, set())
    files |= {CLASSICAL_WEIGHTS} if "first_stage" in config.get("hmc_emotion", {}) else set()
    members = range(config.get("members", 0))
    files |= {f"{MEMBER}{number}/{name}" for number in members for name in MEMBER_FILES}
    has_encoder = not runtime or "embeddings" in str(config.get("features"))
    files |= {WEIGHTS[0]} if has_encoder else set()
    return files | {*MODEL_CODE} if "auto_map" in config else files


def weights_digest(folder: Path) -> str:
    others = {ONNX_WEIGHTS, CLASSICAL_WEIGHTS, TERMS} - saved_files(read_config(folder))
    own = (name for name in WEIGHTS if name not in others)
    # A member's metrics hold the digest of its weights.
    return file_digest(*matching(folder, (*own, f"{MEMBER}*/{METRICS}")))


def stamp(method: str, runtime: str | None = None) -> dict[str, Any]:
    """The `hmc_emotion` entry of a model's configuration."""
    entry = {"format_version": FORMAT_VERSION, "method": method}
    return entry | {"runtime": runtime} if runtime else entry


def task_config(labels: Sequence[str], multi_label: bool) -> dict[str, Any]:
    return {
        "id2label": dict(enumerate(labels)),
        "label2id": {name: position for position, name in enumerate(labels)},
        "problem_type": f"{'multi' if multi_label else 'single'}_label_classification",
    }


def read_config(folder: Path) -> dict[str, Any]:
    try:
        config: dict[str, Any] = {**json.loads((folder / CONFIG).read_bytes())}
        check_format(int(config.get("hmc_emotion", {}).get("format_version", 1)), folder)
    except UserError:
        raise
    except (ValueError, TypeError, AttributeError) as error:
        raise damaged_config(folder, error) from None
    return config


def damaged_config(folder: Path, error: Exception) -> UserError:
    cause = f"it lacks {error}" if isinstance(error, KeyError) else first_line(error)
    return UserError(f"{folder / CONFIG} is damaged ({cause}). Restore it from a copy.")


def write_config(folder: Path, config: Mapping[str, Any]) -> None:
    write_text(folder / CONFIG, json.dumps(config, indent=2))


def read_metrics(folder: Path) -> dict[str, Any]:
    """The record of the run that made the folder, or nothing if it was not one of ours."""
    path = folder / METRICS
    return read_record(path) if path.is_file() and b'"fingerprints"' in path.read_bytes() else {}


def stored_scores(folder: Path) -> dict[str, Any]:
    return {name: each for name, each in read_metrics(folder).items() if name != "run"}


def current_metrics(folder: Path) -> dict[str, Any]:
    """As `read_metrics`, but nothing if the weights have changed since they were scored."""
    metrics = read_metrics(folder)
    is_current = metrics and metrics["run"]["fingerprints"]["weights"] == weights_digest(folder)
    return metrics if is_current else {}


def fingerprint(folder: Path) -> str:
    """Changes with anything that could change the model's answers."""
    return file_digest(
        *matching(folder, (CONFIG, *WEIGHTS, "pytorch_model*", *TOKENIZER, *MEMBERS))
    )


def is_ready(model: object) -> bool:
    """A local folder of the same name wins."""
    return isinstance(model, str) and model in READY_MODELS and not Path(model).is_dir()


def model_path(model: str | Path, revision: str | None = None, token: str | None = None) -> str:
    """The folder of any MODEL, such as `general`, for `from_pretrained` and `pipeline`."""
    return str(find_model(model, revision, token))


def find_model(
    model: str | Path, revision: str | None = None, token: str | None = None, pickles: bool = False
) -> Path:
    """The folder itself, or a Hub model's folder in the cache, downloaded if need be."""
    folder = Path(model)
    if is_ready(model):
        from hmc_emotion.inference.ready import merged_folder  # it is made from other models

        return merged_folder(str(model))
    if not folder.is_dir():
        folder = _download(model, revision, token, PUBLIC_FILES)
        if pickles and not matching(folder, WEIGHTS):  # many older encoders have nothing else
            _download(model, revision, token, ("pytorch_model*.bin*",))
    if (folder / UNFINISHED).exists() and not (folder / METRICS).exists():
        raise UserError(f"{model} holds an unfinished run. Run its command again to finish it.")
    if not (folder / CONFIG).is_file():
        remedy = "" if folder == Path(model) else " If it is private, run `hf auth login`."
        if (folder / "best" / CONFIG).is_file():
            remedy = f" The winner of that search is {folder / 'best'}."
        raise UserError(f"{model} is not a model: found no {CONFIG}.{remedy}")
    return folder


def find_tokenizer(model: str) -> Path:
    """A model's `tokenizer.json`, without downloading its weights."""
    is_here = Path(model).is_dir() or is_ready(model)
    folder = find_model(model) if is_here else _download(model, None, None, TOKENIZER[:1])
    if not (folder / TOKENIZER[0]).is_file():
        raise UserError(f"{model} has no {TOKENIZER[0]}.")
    return folder / TOKENIZER[0]


def _download(
    repo: str | Path, revision: str | None, token: str | None, files: tuple[str, ...]
) -> Path:
    if not isinstance(repo, str) or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", repo):
        raise UserError(f"{repo}: no such model folder.")
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HTTPError
    from huggingface_hub.utils import tqdm

    class BarIfSlow(tqdm):  # a model that is in the cache needs none
        def __init__(self, *arguments: Any, **options: Any) -> None:
            hidden = {} if sys.stderr.isatty() else {"disable": True}
            super().__init__(*arguments, **options | hidden, delay=1)

    try:
        return Path(
            snapshot_download(
                repo,
                revision=revision,
                token=token,
                allow_patterns=list(files),
                tqdm_class=BarIfSlow,
            )
        )
    except (OSError, ValueError, HTTPError) as error:
        if is_disk_full(error):
            raise
        raise UserError(
            f"{repo} is not a folder here, and could not be downloaded from the Hub "
            f"({hub_cause(error)}). {hub_remedy(error) or _DOWNLOAD_ADVICE}"
        ) from None
