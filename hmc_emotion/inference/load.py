"""`load`: any MODEL to a classifier."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from hmc_emotion.errors import UserError
from hmc_emotion.inference.classifier import Classifier, Source
from hmc_emotion.inference.ready import fastest_folder
from hmc_emotion.integrity import check_whole
from hmc_emotion.model_folder import damaged_config, find_model, is_ready, read_config

# By a configuration's model type or, failing that, its runtime. Each is imported when needed.
LOADERS = {
    "hmc-bose": "bose_classifier:BoseClassifier",
    "hmc-ensemble": "ensemble_classifier:EnsembleClassifier",
    "hmc-features": "feature_classifier:FeatureClassifier",
    "onnx": "onnx_classifier:OnnxClassifier",
    "transformers": "torch_classifier:TorchClassifier",
}


def load(
    model: str | Path | Classifier,
    revision: str | None = None,
    token: str | None = None,
    device: str | None = None,
    lexicon: str | Path | None = None,
    word_vectors: str | Path | None = None,
    metamap: list[str] | str | Path | None = None,
    model_class: Any = None,
) -> Classifier:
    """Load a ready model, a model folder or a Hub id. No code that came with the model is run.

    Args:
        revision: A branch, tag or commit of a Hub model.
        token: For a private Hub model; by default, the one from `hf auth login`.
        device: Such as `cpu` or `cuda:1`; by default a GPU, if there is one. A ready model is
            its int8 export unless you name one.
        lexicon, word_vectors: For a `bose` model that was trained elsewhere with such a file.
        metamap: For a `features` model that reads MetaMap's output.
        model_class: For a model that was trained as a class of your own.
    """
    files = {"lexicon": lexicon, "word_vectors": word_vectors, "metamap": metamap}
    if isinstance(model, Classifier):
        classifier = model
    else:
        is_fast = is_ready(model) and not device
        folder = fastest_folder(str(model)) if is_fast else find_model(model, revision, token)
        config = read_config(folder)
        check_whole(folder)
        name = None if folder == Path(model) else str(model)
        try:
            classifier = _load(Source(folder, name, files, device, model_class), config)
        except (KeyError, TypeError, AttributeError, IndexError) as error:
            raise damaged_config(folder, error) from None
    if metamap and not classifier.needs_ids:
        raise UserError("This model was not trained on MetaMap's output. Leave out --metamap.")
    return classifier


def _load(source: Source, config: dict[str, Any]) -> Classifier:
    runtime = config.get("hmc_emotion", {}).get("runtime", "transformers")
    loader = LOADERS.get(config.get("model_type", "")) or LOADERS[runtime]
    classifier: Classifier = resolve_name(f"{__package__}.{loader}").load(source, config)
    return classifier
