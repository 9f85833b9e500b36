"""`load`: any MODEL to a classifier."""

from pathlib import Path

from hmc_emotion.errors import require_extra
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.model_folder import find_model, read_config


def load(
    model: str | Path | Classifier,
    revision: str | None = None,
    token: str | None = None,
    device: str | None = None,
    lexicon: str | Path | None = None,
    word_vectors: str | Path | None = None,
) -> Classifier:
    """Load a model folder or a Hub id. No code that came with the model is run.

    Args:
        revision: A branch, tag or commit of a Hub model.
        token: For a private Hub model; by default, the one from `hf auth login`.
        device: Such as `cpu` or `cuda:1`; by default a GPU, if there is one.
        lexicon, word_vectors: For a `bose` model that was trained elsewhere with such a file.
    """
    if isinstance(model, Classifier):
        return model
    folder = find_model(model, revision, token)
    config = read_config(folder)
    classifier: Classifier
    runtime = config.get("hmc_emotion", {}).get("runtime")
    if runtime == "onnx":
        require_extra("onnx", "onnxruntime")
        from hmc_emotion.inference.onnx_classifier import OnnxClassifier

        classifier = OnnxClassifier.load(folder, config)
    elif config.get("model_type") == "hmc-bose":
        from hmc_emotion.inference.bose_classifier import BoseClassifier

        classifier = BoseClassifier.load(folder, config)
    elif runtime == "sklearn":
        from hmc_emotion.inference.feature_classifier import FeatureClassifier

        classifier = FeatureClassifier.load(folder, config, device)
    else:
        from hmc_emotion.inference.torch_classifier import TorchClassifier

        classifier = TorchClassifier.load(folder, device)
    classifier.folder = folder
    classifier.outside_files = {"lexicon": lexicon, "word_vectors": word_vectors}
    is_local = folder == Path(model)
    classifier.source = (str(folder.resolve()), None) if is_local else (str(model), folder.name)
    return classifier
