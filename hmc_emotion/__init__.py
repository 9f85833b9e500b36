"""Tell real reports of ill health in social-media posts from news and figures of speech.

Names are imported on first use, so that importing the package never loads torch.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hmc_emotion.app.serve import serve as serve
    from hmc_emotion.data.inspect import inspect as inspect
    from hmc_emotion.data.label_by_url import label_by_url as label_by_url
    from hmc_emotion.errors import UserError as UserError
    from hmc_emotion.experiments.compare import compare as compare
    from hmc_emotion.experiments.search import search as search
    from hmc_emotion.experiments.train import train as train
    from hmc_emotion.features.metamap import metamap_input as metamap_input
    from hmc_emotion.hub.push import push as push
    from hmc_emotion.inference.ensemble import ensemble as ensemble
    from hmc_emotion.inference.evaluate import evaluate as evaluate
    from hmc_emotion.inference.export import export as export
    from hmc_emotion.inference.load import load as load
    from hmc_emotion.inference.predict import predict as predict
    from hmc_emotion.labelling.batches import label_add as label_add
    from hmc_emotion.labelling.batches import label_next as label_next
    from hmc_emotion.labelling.start import label_start as label_start
    from hmc_emotion.labelling.status import label_status as label_status
    from hmc_emotion.model_folder import model_path as model_path
    from hmc_emotion.models import (
        FusionForSequenceClassification as FusionForSequenceClassification,
    )
    from hmc_emotion.models import MultiTaskBert as MultiTaskBert
    from hmc_emotion.options import option as option
    from hmc_emotion.risk.explain import explain as explain
    from hmc_emotion.risk.replay import risk_replay as risk_replay
    from hmc_emotion.risk.replay import risk_tune as risk_tune
    from hmc_emotion.risk.score import risk_score as risk_score
    from hmc_emotion.risk.submit import risk_submit as risk_submit
    from hmc_emotion.surveillance.trend import trend as trend
    from hmc_emotion.training.distill import distill as distill
    from hmc_emotion.training.trainer import HealthTrainer as HealthTrainer

__version__ = "0.3.0"

# An idle thread spins for milliseconds by default, on the core that another job's thread needs.
# OpenMP (GNU's, then Intel's and LLVM's) and OpenBLAS read these when they are first loaded.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    os.environ.setdefault("KMP_BLOCKTIME", "0")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "14")

_HOMES = {
    "FusionForSequenceClassification": "models",
    "HealthTrainer": "training.trainer",
    "MultiTaskBert": "models",
    "UserError": "errors",
    "model_path": "model_folder",
    "option": "options",
    "compare": "experiments.compare",
    "distill": "training.distill",
    "ensemble": "inference.ensemble",
    "evaluate": "inference.evaluate",
    "explain": "risk.explain",
    "export": "inference.export",
    "inspect": "data.inspect",
    "label_add": "labelling.batches",
    "label_by_url": "data.label_by_url",
    "label_next": "labelling.batches",
    "label_start": "labelling.start",
    "label_status": "labelling.status",
    "load": "inference.load",
    "metamap_input": "features.metamap",
    "predict": "inference.predict",
    "push": "hub.push",
    "risk_replay": "risk.replay",
    "risk_score": "risk.score",
    "risk_submit": "risk.submit",
    "risk_tune": "risk.replay",
    "search": "experiments.search",
    "serve": "app.serve",
    "train": "experiments.train",
    "trend": "surveillance.trend",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
