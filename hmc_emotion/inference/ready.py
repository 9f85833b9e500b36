"""The ready models: adapters that the package carries, merged into the cache on first use."""

import json
import shutil
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from hmc_emotion import __version__
from hmc_emotion.errors import UserError
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.readable import languages_of
from hmc_emotion.model_folder import (
    METRICS,
    READY_MODELS,
    WEIGHTS,
    matching,
    stamp,
    stored_scores,
    task_config,
)
from hmc_emotion.notices import notice
from hmc_emotion.run_record import RunRecord
from hmc_emotion.storage import cache_dir, digest, exclusive, file_digest

PACKAGED = Path(__file__).parents[1] / "ready"
RECIPE = "ready.json"  # what is needed, beside the adapter, to put the model together
HASHES = "split_hashes.npz"


def ready_model_for(posts: Sequence[str]) -> str:
    """The multilingual one if a fifth of the posts are in one other language than English."""
    return READY_MODELS[bool(set(languages_of(posts, 1 / 5)) - {"en"})]


def merged_folder(name: str) -> Path:
    """A stock checkpoint."""
    return _cached(name, "merged", lambda: merge(PACKAGED / name))


def fastest_folder(name: str) -> Path:
    """Its int8 export, where that can be made and there is no GPU to do better."""
    if not all(map(find_spec, ("onnx", "onnxruntime", "onnxscript"))) or _has_nvidia_gpu():
        return merged_folder(name)

    def export() -> Classifier:
        from hmc_emotion.inference.export import in_int8
        from hmc_emotion.inference.load import load

        return in_int8(load(merged_folder(name), device="cpu"))

    return _cached(name, "int8", export)


def merge(packaged: Path) -> Classifier:
    from peft import PeftModel

    from hmc_emotion.encoders import Encoder
    from hmc_emotion.inference.torch_classifier import TorchClassifier

    recipe = json.loads((packaged / RECIPE).read_bytes())
    encoder = Encoder(recipe["encoder"])
    if file_digest(*matching(encoder.folder, WEIGHTS)) != recipe["encoder_weights"]:
        raise UserError(
            f"{encoder.folder} does not hold the weights that {packaged.name} was made for. "
            "Delete it to download them again, or upgrade hmc-emotion."
        )
    task = task_config(recipe["labels"], multi_label=False) | {"hmc_emotion": stamp("baseline")}
    adapted = PeftModel.from_pretrained(
        encoder.with_new_head(None, **task), packaged, torch_device="cpu"
    )
    return TorchClassifier(
        adapted.merge_and_unload(), encoder.tokenizer("short", recipe["max_length"])
    )


def _cached(name: str, form: str, make: Callable[[], Classifier]) -> Path:
    packaged = PACKAGED / name
    version = digest(__version__, file_digest(*matching(packaged, ("*",))))
    folder = cache_dir("ready") / version / form / name
    if not (folder / METRICS).exists():
        with exclusive(folder.with_suffix(".lock"), folder, wait=True):
            if not (folder / METRICS).exists():  # another process may have been first
                notice(f"Preparing {name} ({form}). This happens once.")
                _save(make(), packaged, folder)
    return folder


def _save(classifier: Classifier, packaged: Path, folder: Path) -> None:
    from hmc_emotion.inference.save import save
    from hmc_emotion.output_folder import claimed

    scores = stored_scores(packaged)
    with np.load(packaged / HASHES) as hashes, claimed(folder, {}, overwrite=True):
        save(classifier, folder, RunRecord.read(packaged), scores, dict(hashes), settings=None)


def _has_nvidia_gpu() -> bool:
    """Asking torch would take longer than most jobs do, so its driver is looked for."""
    return bool(shutil.which("nvidia-smi"))
